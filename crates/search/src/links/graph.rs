//! The links out of a note, into it, and to nowhere.

use std::collections::{BTreeSet, HashMap};

use soulfs_vault::{Note, NoteId, Vault, VaultName};
use soulfs_vfs::{Encoding, Error, ErrorCode, Result};

use super::find::{Written, find};
use super::keys::{id_key, name_key};
use super::resolve::{Names, id_in, is_meant_for_a_note};
use super::{Link, NoteLinks};
use crate::index::{Index, Kind, View};
use crate::note::searchable;

const SHOWN_BYTES: usize = 2048;

/// The links among the notes that one caller can see.
pub struct Graph<'a> {
    pub(super) vault: &'a Vault,
    pub(super) index: &'a Index,
}

/// A note's text, and the links in it.
pub(super) struct Page {
    pub(super) id: NoteId,
    pub(super) encoding: Encoding,
    /// If not, as in a legacy encoding, `text` only resembles the note and must not be written back.
    pub(super) is_text: bool,
    pub(super) text: String,
    pub(super) links: Vec<Written>,
    /// The line of each link.
    lines: Vec<u64>,
}

impl Page {
    fn of(note: &Note) -> Self {
        let page = Self::new(&note.id, Encoding::of(&note.bytes), searchable(&note.bytes).into_owned());
        Self { is_text: note.text().is_ok(), ..page }
    }

    fn new(id: &NoteId, encoding: Encoding, text: String) -> Self {
        let (links, mut line, mut counted) = (find(&text), 1, 0);
        let lines = links.iter().map(|link| {
            let since = std::mem::replace(&mut counted, link.range.start);
            line += memchr::memchr_iter(b'\n', &text.as_bytes()[since..counted]).count() as u64;
            line
        });
        Self { id: id.clone(), encoding, is_text: true, lines: lines.collect(), links, text }
    }

    pub(super) fn describe(&self, index: usize, reading: usize, target: Option<NoteId>) -> Link {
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

/// The notes that bear on some links into a vault.
pub(super) struct Nearby {
    /// The notes, in any vault, that may hold such a link.
    pub(super) sources: BTreeSet<NoteId>,
    /// The notes of the vault that such a link could lead to.
    pub(super) paths: Vec<String>,
}

/// The links to notes that `text` would have at `id`. No other note is looked at, so none has a target.
pub fn written_links(id: &NoteId, text: &str) -> Vec<Link> {
    let page = Page::new(id, Encoding::Utf8, text.to_owned());
    let to_notes = page.links.iter().enumerate().filter(|(_, link)| is_meant_for_a_note(link));
    to_notes.map(|(index, _)| page.describe(index, 0, None)).collect()
}

impl<'a> Graph<'a> {
    /// The links in `vault`, found with the help of `index`.
    pub fn new(vault: &'a Vault, index: &'a Index) -> Self {
        Self { vault, index }
    }

    /// The links out of and into a note.
    pub fn links(&self, id: &NoteId) -> Result<NoteLinks> {
        let note = self.vault.read(id)?;
        let page = Page::of(&note);
        let Nearby { sources, paths } = self.nearby(id.vault(), &[id.path()], &page.links)?;
        let (names, mut incoming) = (Names::new(id.vault(), paths), Vec::new());
        for source in sources.iter().filter(|source| *source != id) {
            let Some(page) = self.page(source)? else { continue };
            incoming.extend(page.links.iter().enumerate().filter_map(|(index, link)| {
                let found = names.resolve(source, link).filter(|found| found.path == id.path())?;
                Some(page.describe(index, found.reading, Some(id.clone())))
            }));
        }
        let outgoing = self.outgoing(&page, &names, &mut HashMap::new())?;
        Ok(NoteLinks { id: id.clone(), revision: note.revision, outgoing, incoming })
    }

    /// The links that lead to no note, in the notes that `filter` selects as [`Vault::list`] does.
    pub fn broken(&self, vault: &VaultName, filter: &str) -> Result<Vec<Link>> {
        let names = Names::new(vault, self.vault.list(vault, "")?.iter().map(|note| note.id.path().to_owned()));
        let (mut broken, mut elsewhere) = (Vec::new(), HashMap::new());
        let mut check = |page: Page| {
            let links = self.outgoing(&page, &names, &mut elsewhere)?;
            broken.extend(links.into_iter().filter(|link| link.target.is_none()));
            Ok(())
        };
        if filter.is_empty() {
            self.vault.for_each_note(vault, |note| check(Page::of(&note)))?;
            return Ok(broken);
        }
        let notes = self.vault.list(vault, filter)?;
        if notes.is_empty() {
            // No broken link there would pass for good news.
            let hint = format!("`soulfs ls soul://{vault}` lists the notes");
            return Err(Error::new(ErrorCode::NotFound, format!("no note is in soul://{vault}/{filter}"), hint));
        }
        notes.iter().try_for_each(|note| self.page(&note.id)?.map_or(Ok(()), &mut check))?;
        Ok(broken)
    }

    /// `elsewhere` remembers which notes of other vaults exist.
    fn outgoing(&self, page: &Page, names: &Names, elsewhere: &mut HashMap<NoteId, bool>) -> Result<Vec<Link>> {
        let mut links = Vec::new();
        for (index, link) in page.links.iter().enumerate() {
            let found = match names.resolve(&page.id, link) {
                Some(found) => Some((found.reading, names.vault.note(found.path)?)),
                None => self.in_another_vault(link, &names.vault, elsewhere)?,
            };
            match found {
                Some((reading, target)) => links.push(page.describe(index, reading, Some(target))),
                None if is_meant_for_a_note(link) => links.push(page.describe(index, 0, None)),
                None => {}
            }
        }
        Ok(links)
    }

    fn in_another_vault(
        &self,
        link: &Written,
        own: &VaultName,
        known: &mut HashMap<NoteId, bool>,
    ) -> Result<Option<(usize, NoteId)>> {
        for (reading, target) in link.readings.iter().map(|it| &it.target).enumerate() {
            let Some(id) = id_in(target).filter(|id| id.vault() != own) else { continue };
            if !known.contains_key(&id) {
                // Asked first, since looking for a note adopts hand edits and warns of held ones.
                let exists = if_there(self.vault.check_vault(id.vault()).and_then(|()| self.vault.stat(&id)))?;
                known.insert(id.clone(), exists.is_some());
            }
            if known[&id] {
                return Ok(Some((reading, id)));
            }
        }
        Ok(None)
    }

    /// For the links that end in the last name of one of `paths`, and for the `others`.
    pub(super) fn nearby(&self, vault: &VaultName, paths: &[&str], others: &[Written]) -> Result<Nearby> {
        let names: BTreeSet<_> = paths.iter().map(|path| name_key(path)).collect();
        let ids: BTreeSet<_> = paths.iter().map(|path| id_key(vault, path)).collect();
        let mut sources = BTreeSet::new();
        for holder in self.vault.vaults()? {
            let keys: Vec<_> = ids.iter().chain(names.iter().filter(|_| holder == *vault)).cloned().collect();
            for path in self.index.notes_with(self.vault, &holder, Kind::Link, &keys)? {
                sources.insert(holder.note(&path)?);
            }
        }
        let names_in = |link: &Written| Vec::from_iter(link.readings.iter().map(|it| name_key(&it.target)));
        let mut wanted = names.clone();
        wanted.extend(others.iter().flat_map(names_in));
        // Where `C#.md` leads depends on whether there is a `C.md`.
        for source in &sources {
            let links = self.page(source)?.map(|page| page.links).unwrap_or_default();
            wanted.extend(links.iter().map(names_in).filter(|its| its.iter().any(|it| names.contains(it))).flatten());
        }
        // The hand edits have just been looked for.
        let wanted = Vec::from_iter(wanted);
        let named = |views: &[View<'_>]| views[0].paths_with(Kind::Name, &wanted);
        Ok(Nearby { sources, paths: self.index.read(self.vault, std::slice::from_ref(vault), named)? })
    }

    /// `None` if the note has just gone.
    pub(super) fn page(&self, id: &NoteId) -> Result<Option<Page>> {
        Ok(if_there(self.vault.read(id))?.as_ref().map(Page::of))
    }
}

fn if_there<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.code(), ErrorCode::NoteNotFound | ErrorCode::VaultNotFound) => Ok(None),
        other => other.map(Some),
    }
}
