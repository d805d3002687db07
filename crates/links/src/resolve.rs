//! Which note a link leads to.
//!
//! | Target | Tried in order |
//! |---|---|
//! | `./x`, `../x` | From the linking note's folder |
//! | `/x` | From the top of the vault |
//! | Any other in a wikilink | From the top; from the note's folder; any note whose path ends so |
//! | Any other in a Markdown link | From the note's folder; from the top; any note whose path ends so |
//!
//! Of several notes whose paths end alike, those below the linking note's folder come first, and then the shallowest.
//! Only an id leads to another vault. Through a server, vaults that the token may not read do not exist.

use std::collections::{BTreeMap, HashMap};

use soulfs_vault::storage::{Snapshot, fold};
use soulfs_vault::{NoteId, VaultName};
use soulfs_vfs::Result;
use unicode_normalization::UnicodeNormalization;

use crate::find::WrittenLink;
use crate::keys::name_key;
use crate::logseq::PageProperties;
use crate::paths::{folder_of, join, last_name, starts_with_dots, without_ending};
use crate::text::searchable;
use crate::{Dialect, ID_SCHEME, LinkKind};

/// What a wikilink can name that is no note.
const ATTACHMENTS: &str = "3gp avif base bmp canvas csv doc docx epub excalidraw flac gif heic htm html jpeg jpg json \
    m4a mkv mov mp3 mp4 ogg ogv opus pdf png ppt pptx svg tif tiff txt wav webm webp xls xlsx zip";

/// How a target was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    Id,
    /// By a name of its page in Logseq.
    Page,
    /// From the linking note's folder.
    Relative,
    /// From the top of the vault.
    Top,
    /// As the one note whose path ends so.
    Only,
    /// As the nearest of several.
    Nearest,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Destination<'a> {
    pub(crate) path: &'a str,
    pub(crate) way: Way,
    /// Which of the link's readings it was.
    pub(crate) reading: usize,
}

/// The notes of one vault, or at least all that have the last names which will be asked about.
pub(crate) struct NameIndex {
    pub(crate) vault: VaultName,
    /// By folded path, without the ending.
    paths: HashMap<String, String>,
    /// Those folded paths by their last name, shallowest first.
    namesakes: HashMap<String, Vec<String>>,
    /// In a vault of Logseq's: what each page says of its names, by its path.
    properties: BTreeMap<String, PageProperties>,
    /// The paths of those pages, by each folded name.
    pages: HashMap<String, String>,
}

impl NameIndex {
    pub(crate) fn new(vault: &VaultName, paths: impl IntoIterator<Item = String>) -> Self {
        let paths: HashMap<_, _> = paths.into_iter().map(|path| (fold(without_ending(&path)), path)).collect();
        let mut namesakes = HashMap::<_, Vec<_>>::new();
        for (folded, path) in &paths {
            namesakes.entry(name_key(path)).or_default().push(folded.clone());
        }
        for group in namesakes.values_mut().filter(|group| group.len() > 1) {
            group.sort_by_cached_key(|path| (path.matches('/').count(), path.len(), path.clone()));
        }
        Self { vault: vault.clone(), paths, namesakes, properties: BTreeMap::new(), pages: HashMap::new() }
    }

    /// That of the notes at `paths`, which in a vault of Logseq's are read for their names.
    pub(crate) fn of_notes(
        snapshot: &dyn Snapshot,
        vault: &VaultName,
        paths: Vec<String>,
        dialect: Dialect,
    ) -> Result<Self> {
        let mut properties = BTreeMap::new();
        for path in paths.iter().filter(|_| dialect == Dialect::Logseq) {
            let bytes = snapshot.read(vault, path)?.map(|content| content.bytes).unwrap_or_default();
            properties.insert(path.clone(), PageProperties::of(&searchable(&bytes)));
        }
        Ok(Self::new(vault, paths).with_pages(properties))
    }

    /// This index once each path has become the one that `moved` gives for it.
    pub(crate) fn after(&self, moved: impl Fn(&str) -> String) -> Self {
        let properties = self.properties.iter().map(|(path, properties)| (moved(path), properties.clone()));
        Self::new(&self.vault, self.paths.values().map(|path| moved(path))).with_pages(properties.collect())
    }

    /// A page's own name comes before another's alias.
    fn with_pages(self, properties: BTreeMap<String, PageProperties>) -> Self {
        let aliases = properties.iter().flat_map(|(path, page)| page.aliases.iter().map(|it| (fold(it), path.clone())));
        let names = properties.iter().map(|(path, page)| (fold(&page.name(path)), path.clone()));
        Self { pages: aliases.chain(names).collect(), properties, ..self }
    }

    /// The name of the page at `path`, in a vault of Logseq's.
    pub(crate) fn page_name(&self, path: &str) -> Option<String> {
        self.properties.get(path).map(|page| page.name(path))
    }

    /// The note of this vault that a link in `source` leads to.
    pub(crate) fn resolve<'a>(&'a self, source: &'a NoteId, link: &WrittenLink) -> Option<Destination<'a>> {
        link.readings.iter().enumerate().find_map(|(reading, it)| {
            self.find(source, link.kind, &it.target).map(|(path, way)| Destination { path, way, reading })
        })
    }

    /// The path that `target` leads to from `source`, and how. A wikilink is tried from the top first, as Obsidian does.
    pub(crate) fn find<'a>(&'a self, source: &'a NoteId, kind: LinkKind, target: &str) -> Option<(&'a str, Way)> {
        let at = |folded: &str, way| self.paths.get(folded).map(|path| (path.as_str(), way));
        if target.starts_with(ID_SCHEME) {
            let id = id_in(target).filter(|id| *id.vault() == self.vault)?;
            return at(&fold(without_ending(id.path())), Way::Id).filter(|(path, _)| *path == id.path());
        } else if *source.vault() != self.vault {
            return None;
        } else if kind == LinkKind::Wiki
            && !self.pages.is_empty()
            && let Some(path) = self.pages.get(&fold(target))
        {
            return Some((path, Way::Page));
        } else if names_a_folder(target) {
            return None;
        } else if target.is_empty() {
            return Some((source.path(), Way::Relative));
        }
        let (name, folder) = (fold(without_ending(target)), fold(folder_of(source.path())));
        let (beside, top) = (|| at(&join(&folder, &name), Way::Relative), || at(&join("", &name), Way::Top));
        match kind {
            _ if name.starts_with('/') => top(),
            _ if starts_with_dots(&name) => beside(),
            LinkKind::Wiki => top().or_else(beside).or_else(|| self.by_end(&folder, &name)),
            _ => beside().or_else(top).or_else(|| self.by_end(&folder, &name)),
        }
    }

    /// The note whose path ends in `name`, first among those below `folder`.
    fn by_end(&self, folder: &str, name: &str) -> Option<(&str, Way)> {
        let namesakes = self.namesakes.get(last_name(name))?.iter();
        let mut found = namesakes.filter(|path| path.strip_suffix(name).is_some_and(|start| start.ends_with('/')));
        let way = if found.clone().nth(1).is_some() { Way::Nearest } else { Way::Only };
        let below = found.clone().find(|path| path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')));
        Some((self.paths.get(below.or(found.next())?)?, way))
    }
}

/// Whether `target` can only be a folder. `..` in `birds/owls` must not lead to `birds.md`, since the index knows a link
/// only by its last name.
fn names_a_folder(target: &str) -> bool {
    !target.is_empty() && matches!(without_ending(last_name(target)), "" | "." | "..")
}

pub(crate) fn nfc(text: &str) -> String {
    if text.is_ascii() { text.to_owned() } else { text.nfc().collect() }
}

/// The id that `target` spells, if it is one.
pub(crate) fn id_in(target: &str) -> Option<NoteId> {
    if target.starts_with(ID_SCHEME) { NoteId::new(&nfc(target)).ok() } else { None }
}

/// Whether a link that leads to no note was meant to, and so is broken. Others name attachments or folders, or are
/// prose that looks like an id.
pub(crate) fn is_meant_for_a_note(link: &WrittenLink) -> bool {
    link.readings.iter().any(|reading| {
        let name = last_name(&reading.target);
        let ending = name.rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase());
        match link.kind {
            LinkKind::Id => !reading.target.contains([' ', '\t', '*', '<', '{', '$']),
            _ if without_ending(name) != name => true,
            _ if name.is_empty() || reading.target.starts_with(ID_SCHEME) => false,
            LinkKind::Wiki => ending.is_none_or(|ending| ATTACHMENTS.split(' ').all(|known| known != ending)),
            LinkKind::Markdown => ending.is_none() && !link.embed,
        }
    })
}

/// Whether a link that was found as `was`, and is now found as `now`, fails for some of its readers.
pub(crate) fn dangles(link: &WrittenLink, was: &Destination<'_>, now: Option<&Destination<'_>>) -> bool {
    // Only Obsidian looks further for a Markdown link.
    let is_portable = |it: &Destination<'_>| link.kind == LinkKind::Markdown && it.way == Way::Relative;
    now.is_none_or(|now| is_portable(was) && !is_portable(now))
}

/// Whether a link that leads to the same file as before does so less surely.
pub(crate) fn is_weakened(link: &WrittenLink, was: &Destination<'_>, now: &Destination<'_>) -> bool {
    if was.way == Way::Page {
        // Logseq itself finds a page in no other way.
        return now.way != Way::Page;
    }
    let target = &link.readings[was.reading].target;
    let is_whole = |it: &Destination<'_>| matches!(it.way, Way::Relative | Way::Top);
    let has_its_case = |it: &Destination<'_>| {
        let written = nfc(without_ending(target));
        let names = written.rsplit('/').take_while(|name| !matches!(*name, "" | "." | ".."));
        names.zip(without_ending(it.path).rsplit('/')).all(|(written, stored)| written == stored)
    };
    (now.way == Way::Nearest && was.way != Way::Nearest)
        || (target.contains('/') && is_whole(was) && !is_whole(now))
        || (has_its_case(was) && !has_its_case(now))
}
