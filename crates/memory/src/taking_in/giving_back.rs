//! Writing what was saved while a harness was connected into its own memory, before that is turned on again.
//!
//! Each project that the harness has worked in gets that project's lines and notes, and the new lines for every
//! project. This removes no line of `MEMORY.md`, and none that is new to soulfs. A note that the policy denies is left
//! out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use soulfs_gate::Gate;
use soulfs_harness::{Harness, MemoryOwner};
use soulfs_home::{GateOptions, Home, files, open_gate};
use soulfs_operations::Caller;
use soulfs_vault::{MARKER, NoteId, Revision};
use soulfs_vfs::{Result, append_on_new_line, decode_text};

use super::belongings::INDEX;
use super::ledger::{Followed, Ledger, LineDigests, Taken, TakenKind, digest_of};
use super::taking::{global_memory, is_telling, lacking_lines};
use crate::choices::ProjectChoices;
use crate::project::KnownProject;
use crate::sheet::Sheet;

/// Adds to the memory of `harness` what it lacks, in each project that it has worked in. Gives the files that have changed.
pub fn give_back(home: &Home, harness: &'static Harness) -> Result<Vec<PathBuf>> {
    if !Ledger::exists(home.dir()) {
        return Ok(Vec::new());
    }
    Ledger::change(home.dir(), |ledger| {
        let is_replacing = |followed: &&mut Followed| followed.harness == harness.name && followed.replaces_memory;
        let Some(followed) = ledger.followed.iter_mut().find(is_replacing) else { return Ok(Vec::new()) };
        let mut giving = Giving { home, harness, followed, changed: BTreeSet::new() };
        let mut roots = BTreeSet::new();
        for folder in harness.memory_folders() {
            let MemoryOwner::Folder(folder) = folder.owner else { continue };
            let project = KnownProject::around(home.dir(), &folder)?;
            let root = project.as_ref().and_then(|project| project.root.clone()).unwrap_or(folder);
            if roots.insert(root.clone()) {
                giving.give(&root, project.as_ref())?;
            }
        }
        (giving.followed.replaces_memory, giving.followed.global_lines) = (false, None);
        Ok(Vec::from_iter(giving.changed))
    })
}

/// Gives back to one harness.
struct Giving<'a> {
    home: &'a Home,
    harness: &'static Harness,
    followed: &'a mut Followed,
    changed: BTreeSet<PathBuf>,
}

impl Giving<'_> {
    /// Fills the memory for the folder `root`, which is that of `project` if it is in one.
    fn give(&mut self, root: &Path, project: Option<&KnownProject>) -> Result<()> {
        let Some(folder) = self.harness.memory_folder_of(root) else { return Ok(()) };
        let is_shared = folder.owner == MemoryOwner::Everywhere;
        let kind = TakenKind::Memory(project.filter(|_| !is_shared).and_then(|project| project.root.clone()));
        let soul =
            ProjectChoices::read(self.home.dir())?.of(project).soul.unwrap_or_else(|| self.followed.soul.clone());
        let gate = open_gate(self.home.dir(), root, &GateOptions::default())?;
        let mut lines = Vec::new();
        if let Some(name) = project.map(KnownProject::name_in_use) {
            let index = name.memory_note(&soul)?;
            lines.extend(self.lines_of(&gate, &index)?);
            for note in self.home.vault().notes_of_project(&soul, name)?.into_iter().filter(|note| note.id != index) {
                let name = note.id.path().strip_prefix(&name.folder()).unwrap_or_default();
                let is_new =
                    self.may_have(&gate, &note.id) && self.give_note(&note.id, folder.dir.join(name), &kind)?;
                if is_new && !lines.iter().any(|line| line.contains(name)) {
                    lines.push(format!("- [{}]({name})", name.trim_end_matches(".md")));
                }
            }
        }
        // It has no memory for every project, so each gets those that were saved meanwhile.
        let is_later =
            |line: &String| self.followed.global_lines.as_ref().is_some_and(|all| !all.contains(&digest_of(line)));
        let global = self.lines_of(&gate, &global_memory(self.home, &self.followed.soul)?)?;
        lines.extend(global.into_iter().filter(is_later));
        self.give_lines(folder.dir.join(INDEX), &lines, kind)
    }

    /// A note that the policy keeps from the agent must not reach it this way.
    fn may_have(&self, gate: &Gate, id: &NoteId) -> bool {
        !gate.denies_note(&id.to_string(), "", self.harness.name)
    }

    fn lines_of(&self, gate: &Gate, id: &NoteId) -> Result<Vec<String>> {
        let sheet = Sheet::read(&self.home.open_for(Caller::Owner), id.clone())?;
        let text =
            if self.may_have(gate, id) { sheet.text.strip_prefix(Sheet::TITLE).unwrap_or(&sheet.text) } else { "" };
        Ok(text.lines().map(str::to_owned).collect())
    }

    /// Writes the note to its own file, or else to `usual`. A file with a text that soulfs has not seen, or has erased
    /// from its own copy, only gains the lines that it lacks. Says whether the file is new.
    fn give_note(&mut self, id: &NoteId, usual: PathBuf, kind: &TakenKind) -> Result<bool> {
        let taken = self.followed.taken.iter().find(|taken| taken.note == id.path() && taken.kind == *kind).cloned();
        let (note, source) = (self.home.vault().read(id)?, taken.as_ref().map_or(usual, |taken| taken.source.clone()));
        let there = files::read(&source)?.map(|bytes| Revision::of(&bytes));
        let text = note.text().unwrap_or_default();
        let is_as_taken = there == taken.map(|taken| taken.revision) && !text.contains(MARKER);
        if there.is_some() && !is_as_taken {
            self.add_lacking(&source, &Vec::from_iter(text.lines().map(str::to_owned)))?;
        } else if there != Some(note.revision) {
            self.write(&source, &note.bytes)?;
            let (kind, lines) = (kind.clone(), LineDigests::new());
            self.followed.record(Taken { source, kind, note: id.path().to_owned(), revision: note.revision, lines });
        }
        Ok(there.is_none())
    }

    /// Appends to `file` those of `lines` that it lacks, but for erased ones, and gives them.
    fn add_lacking(&mut self, file: &Path, lines: &[String]) -> Result<Option<String>> {
        let before = files::read(file)?.unwrap_or_default();
        let whole_lines: Vec<_> = lines.iter().filter(|line| !line.contains(MARKER)).cloned().collect();
        let Some(lacking) = lacking_lines(&decode_text(&before)?, &whole_lines) else { return Ok(None) };
        self.write(file, &append_on_new_line(&before, lacking.as_bytes())?)?;
        Ok(Some(lacking))
    }

    fn give_lines(&mut self, source: PathBuf, lines: &[String], kind: TakenKind) -> Result<()> {
        let Some(lacking) = self.add_lacking(&source, lines)? else { return Ok(()) };
        // These lines are not to be taken in again as its own. Any that it has saved meanwhile still are.
        let empty = || Taken {
            source: source.clone(),
            kind: kind.clone(),
            note: INDEX.to_owned(),
            revision: Revision::of(b""),
            lines: LineDigests::new(),
        };
        let mut taken = self.followed.find(&source, &kind).cloned().unwrap_or_else(empty);
        taken.lines.extend(lacking.lines().filter(|line| is_telling(line)).map(digest_of));
        self.followed.record(taken);
        Ok(())
    }

    fn write(&mut self, file: &Path, bytes: &[u8]) -> Result<()> {
        // It may be a link into the user's dotfiles.
        files::write(&file.canonicalize().unwrap_or_else(|_| file.to_owned()), bytes)?;
        self.changed.insert(file.to_owned());
        Ok(())
    }
}
