//! The links out of a note, into it, and to nowhere.

use std::collections::BTreeMap;
use std::path::PathBuf;

use soulfs_vault::storage::{Scope, Snapshot};
use soulfs_vault::{Note, NoteId, Vault, VaultName};
use soulfs_vfs::{Encoding, Error, ErrorCode, Result};

use crate::find::{WrittenLink, find};
use crate::index::KeyIndex;
use crate::resolve::{NameIndex, id_in, is_meant_for_a_note};
use crate::scene::{Nearby, Scene};
use crate::text::searchable;
use crate::{Dialect, Link, NoteLinks};

const SHOWN_BYTES: usize = 2048;

/// The links among the notes that one caller can see. Each answer is about one state of the store.
pub struct Graph<'a, I> {
    pub(crate) vault: &'a Vault,
    index: &'a I,
    /// The folder that has a subfolder of files for each vault, if the store keeps one.
    pub(crate) notes_dir: Option<PathBuf>,
}

/// A note's text, and the links in it.
pub(crate) struct LinkedNote {
    pub(crate) id: NoteId,
    pub(crate) dialect: Dialect,
    pub(crate) encoding: Encoding,
    /// If not, as in a legacy encoding, `text` only resembles the note and must not be written back.
    pub(crate) is_text: bool,
    pub(crate) text: String,
    pub(crate) links: Vec<WrittenLink>,
    /// The line of each link.
    lines: Vec<u64>,
}

impl LinkedNote {
    /// `None` if there is no such note.
    pub(crate) fn read(snapshot: &dyn Snapshot, id: &NoteId, dialect: Dialect) -> Result<Option<Self>> {
        match Vault::read_in(snapshot, id) {
            Err(error) if error.code() == ErrorCode::NoteNotFound => Ok(None),
            note => Ok(Some(Self::of(&note?, dialect))),
        }
    }

    pub(crate) fn of(note: &Note, dialect: Dialect) -> Self {
        let page = Self::new(&note.id, Encoding::of(&note.bytes), searchable(&note.bytes).into_owned(), dialect);
        Self { is_text: note.text().is_ok(), ..page }
    }

    fn new(id: &NoteId, encoding: Encoding, text: String, dialect: Dialect) -> Self {
        let (links, mut line, mut counted) = (find(&text, dialect), 1, 0);
        let lines = links.iter().map(|link| {
            let since = std::mem::replace(&mut counted, link.range.start);
            line += memchr::memchr_iter(b'\n', &text.as_bytes()[since..counted]).count() as u64;
            line
        });
        Self { id: id.clone(), dialect, encoding, is_text: true, lines: lines.collect(), links, text }
    }

    pub(crate) fn describe(&self, index: usize, reading: usize, target: Option<NoteId>) -> Link {
        let link = &self.links[index];
        let text = &self.text[link.range.clone()];
        Link {
            source: self.id.clone(),
            line: self.lines[index],
            range: link.range.clone(),
            text: text[..text.floor_char_boundary(SHOWN_BYTES)].to_owned(),
            kind: link.kind,
            embed: link.embed,
            target,
            heading: link.readings[reading].heading.clone(),
        }
    }
}

/// The links to notes that `text` would have at `id`. No other note is looked at, so none has a target.
pub fn written_links(id: &NoteId, text: &str) -> Vec<Link> {
    let page = LinkedNote::new(id, Encoding::Utf8, text.to_owned(), Dialect::default());
    let to_notes = page.links.iter().enumerate().filter(|(_, link)| is_meant_for_a_note(link));
    to_notes.map(|(index, _)| page.describe(index, 0, None)).collect()
}

impl<'a, I: KeyIndex> Graph<'a, I> {
    /// The links in `vault`, found with the help of `index`.
    pub fn new(vault: &'a Vault, index: &'a I) -> Self {
        Self { vault, index, notes_dir: None }
    }

    /// Looks for attachments below `notes_dir`, which has a subfolder for each vault.
    #[must_use]
    pub fn with_attachments_in(self, notes_dir: Option<PathBuf>) -> Self {
        Self { notes_dir, ..self }
    }

    /// The links out of and into a note.
    pub fn links(&self, id: &NoteId) -> Result<NoteLinks> {
        let _still = self.vault.hold_still(id.vault())?;
        self.in_one_state(id.vault(), |scene| {
            let note = Vault::read_in(scene.snapshot(), id)?;
            let page = LinkedNote::of(&note, scene.dialect);
            let Nearby { sources, paths } = scene.nearby(&[id.path()], &page.links)?;
            let names = NameIndex::of_notes(scene.snapshot(), id.vault(), paths, scene.dialect)?;
            let mut incoming = Vec::new();
            for source in sources.iter().filter(|source| *source != id) {
                let Some(page) = scene.read(source)? else { continue };
                incoming.extend(page.links.iter().enumerate().filter_map(|(index, link)| {
                    let found = names.resolve(source, link).filter(|found| found.path == id.path())?;
                    Some(page.describe(index, found.reading, Some(id.clone())))
                }));
            }
            let outgoing = Targets::new(scene.snapshot(), scene.vaults(), names).of(&page)?;
            Ok(NoteLinks { id: id.clone(), revision: note.revision, outgoing, incoming })
        })
    }

    /// The links that lead to no note, in the notes that `filter` selects as [`Vault::list`] does.
    pub fn broken(&self, vault: &VaultName, filter: &str) -> Result<Vec<Link>> {
        let _still = self.vault.hold_still(vault)?;
        self.vault.check_vault(vault)?;
        self.vault.refresh(vault, &Scope::all())?;
        let (broken, elsewhere) = self.broken_now(vault, filter)?;
        // Only now is it known which notes of other vaults matter, and so where else to look for hand edits.
        let mut is_outdated = false;
        for ids in elsewhere.chunk_by(|a, b| a.vault() == b.vault()) {
            let scope = Scope::paths(ids.iter().map(NoteId::path));
            is_outdated |= self.vault.has_outside_changes(ids[0].vault(), &scope)?;
            self.vault.refresh(ids[0].vault(), &scope)?;
        }
        if is_outdated { Ok(self.broken_now(vault, filter)?.0) } else { Ok(broken) }
    }

    /// The broken links in one snapshot, and the notes of other vaults that were looked for.
    fn broken_now(&self, vault: &VaultName, filter: &str) -> Result<(Vec<Link>, Vec<NoteId>)> {
        let snapshot = self.vault.snapshot_of(vault)?;
        let all = Vault::list_in(&*snapshot, vault, "")?;
        let (paths, dialect) = (all.iter().map(|note| note.id.path().to_owned()), Dialect::of(&*snapshot, vault)?);
        let names = NameIndex::of_notes(&*snapshot, vault, paths.collect(), dialect)?;
        let selected = if filter.is_empty() { all } else { Vault::list_in(&*snapshot, vault, filter)? };
        if selected.is_empty() && !filter.is_empty() {
            // No broken link there would pass for good news.
            let hint = format!("`soulfs ls soul://{vault}` lists the notes");
            return Err(Error::new(ErrorCode::NotFound, format!("no note is in soul://{vault}/{filter}"), hint));
        }
        let mut targets = Targets::new(&*snapshot, self.vault.vaults_in(&*snapshot)?, names);
        let mut broken = Vec::new();
        for note in &selected {
            let Some(page) = LinkedNote::read(&*snapshot, &note.id, dialect)? else { continue };
            broken.extend(targets.of(&page)?.into_iter().filter(|link| link.target.is_none()));
        }
        Ok((broken, targets.elsewhere.into_keys().collect()))
    }

    /// Deals with hand edits, and then gives `work` the notes and their index as they are at one moment.
    ///
    /// It is called again if the index turns out to be damaged.
    pub(crate) fn in_one_state<T>(&self, own: &VaultName, mut work: impl FnMut(&Scene<'_>) -> Result<T>) -> Result<T> {
        self.vault.check_vault(own)?;
        let mut vaults = self.vault.vaults()?;
        vaults.retain(|vault| vault != own);
        vaults.insert(0, own.clone());
        self.index.with_vaults(self.vault, &vaults, |views| work(&Scene::new(views)?))
    }
}

/// Finds where the links of one vault's notes lead, in one snapshot.
struct Targets<'a> {
    snapshot: &'a dyn Snapshot,
    /// Those that the caller can see.
    vaults: Vec<VaultName>,
    names: NameIndex,
    /// The notes of other vaults that have been looked for, and whether each exists.
    elsewhere: BTreeMap<NoteId, bool>,
}

impl<'a> Targets<'a> {
    fn new(snapshot: &'a dyn Snapshot, vaults: Vec<VaultName>, names: NameIndex) -> Self {
        Self { snapshot, vaults, names, elsewhere: BTreeMap::new() }
    }

    /// The page's links to notes, broken ones too.
    fn of(&mut self, page: &LinkedNote) -> Result<Vec<Link>> {
        let mut links = Vec::new();
        for (index, link) in page.links.iter().enumerate() {
            let found = match self.names.resolve(&page.id, link) {
                Some(found) => Some((found.reading, self.names.vault.note(found.path)?)),
                None => self.in_another_vault(link)?,
            };
            match found {
                Some((reading, target)) => links.push(page.describe(index, reading, Some(target))),
                None if is_meant_for_a_note(link) => links.push(page.describe(index, 0, None)),
                None => {}
            }
        }
        Ok(links)
    }

    fn in_another_vault(&mut self, link: &WrittenLink) -> Result<Option<(usize, NoteId)>> {
        for (reading, target) in link.readings.iter().map(|it| &it.target).enumerate() {
            let is_elsewhere = |id: &NoteId| *id.vault() != self.names.vault && self.vaults.contains(id.vault());
            let Some(id) = id_in(target).filter(is_elsewhere) else { continue };
            if !self.elsewhere.contains_key(&id) {
                let exists = self.snapshot.stat(id.vault(), id.path())?.is_some();
                self.elsewhere.insert(id.clone(), exists);
            }
            if self.elsewhere[&id] {
                return Ok(Some((reading, id)));
            }
        }
        Ok(None)
    }
}
