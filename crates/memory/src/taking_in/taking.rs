//! Writing a harness's files into a soul's vault.

use std::path::Path;

use soulfs_home::Home;
use soulfs_operations::Caller;
use soulfs_vault::diff::merge;
use soulfs_vault::{Change, Expect, IdentityRequest, Note, NoteId, Request, Revision, VaultName};
use soulfs_vfs::{ErrorCode, Result, decode_text};

use super::belongings::{Belongings, INDEX, OwnNote, ProjectMemory};
use super::ledger::{Followed, LineDigests, Taken, TakenKind, digest_of};
use crate::adopting::ACTOR;
use crate::choices::ProjectChoices;
use crate::sheet::{Sheet, until_unraced};

/// What has been taken in.
#[derive(Default)]
pub struct Intake {
    /// The notes that were made, changed or deleted.
    pub changed: Vec<NoteId>,
    /// What the person should know, a line each.
    pub notices: Vec<String>,
}

impl Intake {
    pub(super) fn add(&mut self, other: Self) {
        self.changed.extend(other.changed);
        self.notices.extend(other.notices);
    }
}

/// Takes in from one harness.
pub(super) struct Taking<'a> {
    home: &'a Home,
    followed: &'a mut Followed,
    pub(super) intake: Intake,
}

impl<'a> Taking<'a> {
    pub(super) fn new(home: &'a Home, followed: &'a mut Followed) -> Self {
        Self { home, followed, intake: Intake::default() }
    }

    /// Makes the copies of the instructions what their files are now. One whose file has gone goes too.
    pub(super) fn take_instructions(&mut self, belongings: &Belongings) -> Result<()> {
        if belongings.folder.is_none() {
            return Ok(());
        }
        let soul = self.followed.soul.clone();
        let is_gone = |taken: &Taken| {
            let is_in_use = |note: &OwnNote| note.source == taken.source && has_same_folder(&note.path, &taken.note);
            let is_unreadable = belongings.left_out.iter().any(|(source, _)| *source == taken.source);
            taken.kind == TakenKind::Instructions && !belongings.instructions.iter().any(is_in_use) && !is_unreadable
        };
        while let Some(place) = self.followed.taken.iter().position(is_gone) {
            let taken = self.followed.taken[place].clone();
            match self.read(&soul.note(&taken.note)?)? {
                Some(note) if note.revision == taken.revision => {
                    self.write(&note.id, Change::delete(note.id.clone()).expecting(note.revision))?;
                }
                Some(note) => {
                    self.tell(&taken.source, &format!("is no longer used, but {} has other text and stays", note.id))
                }
                None => {}
            }
            self.followed.taken.remove(place);
        }
        for note in &belongings.instructions {
            self.take_file(&soul, note, &note.path, TakenKind::Instructions)?;
        }
        Ok(())
    }

    pub(super) fn take_memory(&mut self, memory: &ProjectMemory) -> Result<()> {
        let chosen = ProjectChoices::read(self.home.dir())?.of(memory.project.as_ref()).soul;
        let (soul, folder) = (chosen.unwrap_or_else(|| self.followed.soul.clone()), memory.folder());
        let root = memory.project.as_ref().and_then(|project| project.root.clone());
        let kind = TakenKind::Memory(root.or_else(|| memory.outside_projects.clone()));
        // The index points to each other note by its name, which that note may not get.
        let mut new_names = Vec::new();
        let is_loading_index = |note: &&OwnNote| note.path == INDEX && memory.outside_projects.is_none();
        for note in memory.notes.iter().filter(|note| !is_loading_index(note)) {
            let path = self.take_file(&soul, note, &format!("{folder}{}", note.path), kind.clone())?;
            let name = path.strip_prefix(&folder).filter(|name| *name != note.path);
            new_names.extend(name.map(|name| (format!("({})", note.path), format!("({name})"))));
        }
        match memory.notes.iter().find(is_loading_index) {
            Some(index) => self.take_lines(&soul, memory, index, kind, &new_names),
            None => Ok(()),
        }
    }

    /// Puts on record which lines the global memory has, so that those which are saved later can be given back.
    pub(super) fn note_global_memory(&mut self) -> Result<()> {
        if self.followed.replaces_memory && self.followed.global_lines.is_none() {
            let sheet =
                Sheet::read(&self.home.open_for(Caller::Owner), global_memory(self.home, &self.followed.soul)?)?;
            self.followed.global_lines = Some(sheet.text.lines().map(digest_of).collect());
        }
        Ok(())
    }

    /// Makes or renews the note for one file, and gives its path.
    fn take_file(&mut self, soul: &VaultName, file: &OwnNote, wanted: &str, kind: TakenKind) -> Result<String> {
        let file = &self.followed.without_erased_lines(file);
        let revision = Revision::of(&file.bytes);
        let note = match self.followed.find(&file.source, &kind).cloned() {
            Some(taken) if taken.revision == revision => return Ok(taken.note),
            Some(taken) if let Some(note) = self.read(&soul.note(&taken.note)?)? => {
                self.renew(&note, taken.revision, file)?;
                taken.note
            }
            _ => self.create(soul, wanted, &file.bytes)?,
        };
        self.followed.record(Taken {
            source: file.source.clone(),
            kind,
            note: note.clone(),
            revision,
            lines: LineDigests::new(),
        });
        Ok(note)
    }

    /// Stores `bytes` at `wanted`, or with a number if another text is there, as from another machine. Gives the path.
    fn create(&mut self, soul: &VaultName, wanted: &str, bytes: &[u8]) -> Result<String> {
        let (mut path, mut number) = (wanted.to_owned(), 1);
        while let Some(stored) = self.home.vault().stored_spelling(soul, &path)? {
            if self.read(&soul.note(&stored)?)?.is_some_and(|note| note.bytes == bytes) {
                return Ok(stored);
            }
            number += 1;
            path = format!("{}-{number}.md", wanted.trim_end_matches(".md"));
        }
        let id = soul.note(&path)?;
        self.write(&id, Change::put(id.clone(), bytes)).map(|()| path)
    }

    /// Gives `note` the file's new text. What has been changed in the note since it was at `base` is then applied again.
    fn renew(&mut self, note: &Note, base: Revision, file: &OwnNote) -> Result<()> {
        if note.bytes == file.bytes {
            return Ok(());
        }
        let put = |bytes: &[u8], expect: Expect| Change::put(note.id.clone(), bytes).expecting(expect);
        if note.revision == base {
            return self.write(&note.id, put(&file.bytes, base.into()));
        }
        let base = self.home.vault().read_revision(&note.id, &base.into());
        let Ok(merged) = base.and_then(|base| merge("", &base.bytes, &note.bytes, &file.bytes)) else {
            let own = format!("imported/other/replaced/{}", note.id.path().rsplit('/').next().unwrap_or_default());
            let own = self.create(note.id.vault(), &own, &note.bytes)?;
            let notice =
                format!("and {} have both changed; that now has the file's text, and its own is in {own}", note.id);
            self.tell(&file.source, &notice);
            return self.write(&note.id, put(&file.bytes, note.revision.into()));
        };
        // The file's own text goes into history, as the base of the next merge.
        self.write(&note.id, put(&file.bytes, note.revision.into()))?;
        self.write(&note.id, put(&merged, Revision::of(&file.bytes).into()))
    }

    /// Adds to the memory note the lines of `index` that have never been taken.
    fn take_lines(
        &mut self,
        soul: &VaultName,
        memory: &ProjectMemory,
        index: &OwnNote,
        kind: TakenKind,
        new_names: &[(String, String)],
    ) -> Result<()> {
        let (revision, earlier) = (Revision::of(&index.bytes), self.followed.find(&index.source, &kind));
        if earlier.is_some_and(|taken| taken.revision == revision) {
            return Ok(());
        }
        let mut lines = earlier.map(|taken| taken.lines.clone()).unwrap_or_default();
        let id = match &memory.project {
            Some(project) => project.name_in_use().memory_note(soul)?,
            None => global_memory(self.home, soul)?,
        };
        let text = decode_text(&index.bytes)?;
        let untaken = text.lines().filter(|line| !lines.contains(&digest_of(line)));
        let with_new_names =
            |line: &str| new_names.iter().fold(line.to_owned(), |line, (old, new)| line.replace(old, new));
        let untaken: Vec<_> = untaken.map(with_new_names).collect();
        until_unraced(|| {
            let sheet = Sheet::read(&self.home.open_for(Caller::Owner), id.clone())?;
            match lacking_lines(&sheet.text, &untaken) {
                None => Ok(()),
                Some(lacking) if sheet.exists() => self.write(&id, sheet.adding(&lacking)),
                Some(lacking) => self.write(&id, Change::put(id.clone(), lacking)),
            }
        })?;
        lines.extend(text.lines().filter(|line| is_telling(line)).map(digest_of));
        self.followed.record(Taken { source: index.source.clone(), kind, note: id.path().to_owned(), revision, lines });
        Ok(())
    }

    fn read(&self, id: &NoteId) -> Result<Option<Note>> {
        match self.home.vault().read(id) {
            Err(error) if error.code() == ErrorCode::NoteNotFound => Ok(None),
            read => read.map(Some),
        }
    }

    fn write(&mut self, id: &NoteId, change: Change) -> Result<()> {
        let request = Request::new(ACTOR)?.with_message(format!("take in {}'s own file", self.followed.harness));
        self.home.vault().write_batch(&request, &[change])?;
        if !self.intake.changed.contains(id) {
            self.intake.changed.push(id.clone());
        }
        Ok(())
    }

    fn tell(&mut self, source: &Path, what: &str) {
        self.intake.notices.push(format!("{} {what}.", source.display()));
    }
}

/// Whether two paths of copies agree on whether they load, which their second folder decides.
fn has_same_folder(one: &str, other: &str) -> bool {
    one.split('/').nth(1) == other.split('/').nth(1)
}

/// The note that holds the memories of `soul` for every project.
pub(super) fn global_memory(home: &Home, soul: &VaultName) -> Result<NoteId> {
    let identity = home.vault().load_identity(&IdentityRequest::of_soul(soul.clone()))?;
    identity.memory_note().map_or_else(|| soul.note(INDEX), |id| id.parse())
}

/// Whether a line says anything by itself. A blank one, a rule or a fence only gives shape to others.
pub(super) fn is_telling(line: &str) -> bool {
    line.contains(char::is_alphanumeric) && !line.trim_start().starts_with(['`', '~'])
}

/// `lines` as a text, without the telling ones that `text` has. `None` if it has them all.
pub(super) fn lacking_lines(text: &str, lines: &[String]) -> Option<String> {
    let known: LineDigests = text.lines().map(digest_of).collect();
    let is_new = |line: &&String| is_telling(line) && !known.contains(&digest_of(line));
    let (mut lacking, mut in_fence) = (Vec::new(), false);
    // A block of code goes whole or not at all.
    for block in lines.split_inclusive(|line| {
        in_fence ^= line.trim_start().starts_with("```");
        !in_fence
    }) {
        let follows_a_new_line = lacking.last().is_some_and(|last: &&String| is_telling(last));
        if block.iter().any(|line| is_new(&line)) || (follows_a_new_line && block.len() == 1 && !is_telling(&block[0]))
        {
            lacking.extend(block);
        }
    }
    let text: String = lacking.iter().map(|line| format!("{line}\n")).collect();
    (!text.is_empty()).then(|| format!("{}\n", text.trim_end()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lacking(text: &str, lines: &str) -> Option<String> {
        lacking_lines(text, &Vec::from_iter(lines.lines().map(str::to_owned)))
    }

    #[test]
    fn only_the_lines_that_are_lacking_are_added_and_code_stays_whole() {
        assert_eq!(lacking("# Memory\r\n\r\n- a\r\n", "# Memory\n\n- a\n\n"), None);
        assert_eq!(
            lacking("# Memory\n- a\n", "# Memory\n\n- a\n- b\n\n## More\n- c\n\n").unwrap(),
            "- b\n\n## More\n- c\n"
        );
        assert_eq!(
            lacking("make\n", "```sh\nmake\nmake test\n```\n```\nmake\n```\n").unwrap(),
            "```sh\nmake\nmake test\n```\n"
        );
    }
}
