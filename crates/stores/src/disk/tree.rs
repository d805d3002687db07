//! One vault's folder of files, addressed by note path.
//!
//! A file answers to the NFC form of its name and to no other case, whatever the volume would allow. Links are
//! never notes, and a walk does not enter them.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs::{self, DirEntry, FileType, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use soulfs_vault::VaultName;
use soulfs_vault::storage::{FileState, fold};
use soulfs_vfs::{Error, ErrorCode, Glob, Result};
use unicode_normalization::{UnicodeNormalization, is_nfc, is_nfd};

use super::{NameFailure, SeenFile, check_writable, entries, if_present, look_at, shove_aside};

/// A folder's entries by the NFC form of their names, the exact spelling first.
type FolderEntries = HashMap<String, Vec<(PathBuf, FileType)>>;

/// A file that a walk found.
pub(crate) struct Walked {
    pub(crate) file: PathBuf,
    pub(crate) meta: Metadata,
}

/// One vault's folder. It remembers the folders that it has listed, so make one for each operation.
pub(crate) struct NoteTree {
    root: PathBuf,
    /// How many folders the vault's name has, the last of which is the root.
    depth: usize,
    listings: RefCell<HashMap<PathBuf, Rc<FolderEntries>>>,
}

impl NoteTree {
    pub(crate) fn new(notes: &Path, vault: &VaultName) -> Self {
        Self {
            root: notes.join(vault.as_str()),
            depth: vault.as_str().split('/').count(),
            listings: RefCell::default(),
        }
    }

    /// The folder `root`, wherever it lies.
    pub(crate) fn at(root: &Path) -> Self {
        Self { root: root.to_owned(), depth: 1, listings: RefCell::default() }
    }

    /// Whether the vault's folder is there, and is reached through no link.
    pub(crate) fn is_real_folder(&self) -> bool {
        self.root.ancestors().take(self.depth).all(is_real_dir)
    }

    /// Whether a link stands for the vault's folder. What is behind it is not the store's.
    pub(crate) fn is_behind_link(&self) -> bool {
        self.root.ancestors().take(self.depth).any(Path::is_symlink)
    }

    /// Refuses to change files that are [behind a link](Self::is_behind_link).
    pub(crate) fn check_not_behind_link(&self) -> Result<()> {
        if self.is_behind_link() {
            let hint = "put a real folder in its place; `soulfs doctor` names it";
            return Err(Error::new(ErrorCode::NotADirectory, "a link is in the place of the vault's folder", hint));
        }
        Ok(())
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Looks at the file of `path`. If a note is `expected` there, the spelling on disk is taken on trust.
    pub(crate) fn observe(&self, path: &str, expected: bool) -> io::Result<SeenFile> {
        let seen = look_at(&self.root.join(path))?;
        let is_as_expected = match seen.found {
            FileState::Missing => !expected && !has_other_forms(path),
            _ => expected,
        };
        if is_as_expected { Ok(seen) } else { self.observe_exactly(path) }
    }

    /// Looks at the file whose name, in NFC, is exactly `path`.
    pub(crate) fn observe_exactly(&self, path: &str) -> io::Result<SeenFile> {
        self.locate(&self.root, path)?
            .map_or_else(|| Ok(SeenFile::missing(self.root.join(path))), |file| look_at(&file))
    }

    /// The entry for `path` below `dir`, or a link that stands where one of its folders should be.
    fn locate(&self, dir: &Path, path: &str) -> io::Result<Option<PathBuf>> {
        let (name, rest) = path.split_once('/').map_or((path, None), |(name, rest)| (name, Some(rest)));
        let listing = self.listing(dir)?;
        let candidates = listing.get(&name.nfc().collect::<String>()).into_iter().flatten();
        // A name that is not NFC asks for a file that its NFC twin hides.
        for (entry, kind) in candidates.filter(|(entry, _)| is_nfc(name) || entry.ends_with(name)) {
            match rest {
                Some(rest) if kind.is_dir() => match self.locate(entry, rest)? {
                    None => {}
                    found => return Ok(found),
                },
                Some(_) if !kind.is_symlink() => {}
                _ => return Ok(Some(entry.clone())),
            }
        }
        Ok(None)
    }

    fn listing(&self, dir: &Path) -> io::Result<Rc<FolderEntries>> {
        if let Some(listing) = self.listings.borrow().get(dir) {
            return Ok(Rc::clone(listing));
        }
        let mut listing = FolderEntries::new();
        for (name, kind, entry) in named_entries(dir)? {
            listing.entry(to_nfc(name)).or_default().push((entry.path(), kind));
        }
        for (name, twins) in listing.iter_mut().filter(|(_, twins)| twins.len() > 1) {
            twins.sort_by_key(|(entry, _)| (!entry.ends_with(name), entry.clone()));
        }
        Ok(Rc::clone(self.listings.borrow_mut().entry(dir.to_owned()).or_insert(Rc::new(listing))))
    }

    /// Where the entry `name` of `dir` is, or would be made.
    fn child(&self, dir: &Path, name: &str) -> io::Result<PathBuf> {
        let direct = dir.join(name);
        if !has_other_forms(name) || fs::symlink_metadata(&direct).is_ok() {
            return Ok(direct);
        }
        Ok(self.locate(dir, name)?.filter(|found| fs::symlink_metadata(found).is_ok()).unwrap_or(direct))
    }

    /// Where `path` is, or would be made.
    pub(crate) fn place_of(&self, path: &str) -> io::Result<PathBuf> {
        path.split('/').try_fold(self.root.clone(), |dir, name| self.child(&dir, name))
    }

    /// The files that look like notes and match `glob`, by path. A path need not be a valid one.
    pub(crate) fn walk(&self, glob: &Glob) -> io::Result<BTreeMap<String, Walked>> {
        let mut found = BTreeMap::new();
        match glob.literal_prefix().rsplit_once('/') {
            None => walk_folder(&self.root, "", glob, &mut found)?,
            Some((folder, _)) => {
                let dir = self.place_of(folder)?;
                if is_real_dir(&dir) {
                    walk_folder(&dir, &format!("{folder}/"), glob, &mut found)?;
                }
            }
        }
        Ok(found)
    }

    /// The paths, with their spelling on disk, of the entries that are `name` once both are folded.
    pub(crate) fn spellings_of(&self, name: &str) -> io::Result<Vec<(String, FileType)>> {
        let mut level = vec![(String::new(), self.root.clone(), None)];
        for wanted in name.split('/').map(fold) {
            let mut next = Vec::new();
            for (path, dir, _) in level.iter().filter(|(.., kind)| kind.is_none_or(|kind: FileType| kind.is_dir())) {
                let separator = if path.is_empty() { "" } else { "/" };
                for (name, twins) in self.listing(dir)?.iter().filter(|(name, _)| fold(name) == wanted) {
                    next.extend(
                        twins.iter().map(|(it, kind)| (format!("{path}{separator}{name}"), it.clone(), Some(*kind))),
                    );
                }
            }
            level = next;
        }
        let mut found: Vec<_> = level.into_iter().filter_map(|(path, _, kind)| Some((path, kind?))).collect();
        found.sort_by_key(|(path, _)| (path != name, path.clone()));
        Ok(found)
    }

    /// The names of the folders, ending in `/`, and of the files that look like notes in `folder`, sorted.
    pub(crate) fn names_in(&self, folder: &str) -> io::Result<Vec<String>> {
        let dir = match folder.strip_suffix('/') {
            Some(folder) => self.locate(&self.root, folder)?.filter(|dir| is_real_dir(dir)),
            None => Some(self.root.clone()),
        };
        let listing = dir.map(|dir| self.listing(&dir)).transpose()?.unwrap_or_default();
        let mut names = Vec::new();
        for (name, twins) in listing.iter().filter(|(name, _)| !name.starts_with('.')) {
            if twins.iter().any(|(_, kind)| kind.is_dir()) {
                names.push(format!("{name}/"));
            }
            if twins[0].1.is_file() && looks_like_note(name) {
                names.push(name.clone());
            }
        }
        names.sort_unstable();
        Ok(names)
    }

    /// The path of some file below `folder` that `counts`.
    pub(crate) fn first_note_below(&self, folder: &str, counts: &dyn Fn(&str) -> bool) -> io::Result<Option<String>> {
        for entry in if_present(fs::read_dir(self.place_of(folder)?))?.into_iter().flatten() {
            let (entry, name) = entry.map(|entry| (entry.file_type(), to_nfc(name_text(&entry.file_name()))))?;
            let path = format!("{folder}/{name}");
            let found = match if_present(entry)? {
                Some(kind) if kind.is_dir() && !name.starts_with('.') => self.first_note_below(&path, counts)?,
                kind => Some(path).filter(|path| kind.is_some_and(|kind| kind.is_file()) && counts(path)),
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Refuses, before anything is changed, a folder in which files could not be made or removed.
    ///
    /// `is_removed` says whether the same batch removes the note at a path.
    pub(crate) fn check_folder(&self, folder: &str, is_removed: &dyn Fn(&str) -> bool) -> Result<()> {
        let mut dir = self.root.clone();
        let mut end = 0;
        for name in folder.split_terminator('/') {
            end += name.len() + 1;
            let child = self.child(&dir, name).reading("a folder")?;
            match if_present(fs::symlink_metadata(&child)).reading("a folder")? {
                Some(meta) if meta.is_dir() => dir = child,
                Some(_) if !is_removed(&folder[..end - 1]) => {
                    let message = format!("{} is a link or a file, where a folder is needed", &folder[..end - 1]);
                    return Err(Error::new(ErrorCode::NotADirectory, message, "choose another id, or move it away"));
                }
                _ => break,
            }
        }
        if_present(check_writable(&dir)).map(drop).doing("write in the note's folder")
    }

    /// Refuses a new note where a folder with anything in it was `seen`.
    pub(crate) fn check_not_a_folder(&self, path: &str, seen: &SeenFile) -> Result<()> {
        if seen.meta.as_ref().is_some_and(Metadata::is_dir) && !entries(&seen.file).reading("a folder")?.is_empty() {
            let message = format!("{path} is a folder that holds other files");
            return Err(Error::new(ErrorCode::IsADirectory, message, "choose another id, or move the folder away"));
        }
        Ok(())
    }

    /// Makes a folder and its parents, spelled as given even on a volume that ignores case.
    pub(crate) fn make_folder(&self, folder: &str) -> io::Result<PathBuf> {
        let mut dir = self.root.clone();
        if !dir.is_dir() {
            fs::create_dir_all(&dir)?;
        }
        for name in folder.split_terminator('/') {
            let child = self.child(&dir, name)?;
            match if_present(fs::symlink_metadata(&child))? {
                Some(meta) if meta.is_dir() => respell_folder(&child)?,
                Some(_) => shove_aside(&child, &child).and_then(|_| fs::create_dir(&child))?,
                None => fs::create_dir_all(&child)?,
            }
            dir = child;
        }
        Ok(dir)
    }

    /// Removes the folders above a removed `file` that are now empty.
    pub(crate) fn prune_above(&self, file: &Path) {
        for dir in self.folders_above(file).take_while(|dir| *dir != self.root) {
            if fs::remove_dir(dir).is_err() {
                break;
            }
        }
    }

    /// The folders from a file's own up to the vault's.
    pub(crate) fn folders_above<'a>(&'a self, file: &'a Path) -> impl Iterator<Item = &'a Path> {
        file.ancestors().skip(1).take_while(|dir| dir.starts_with(&self.root))
    }
}

/// On a volume that ignores case, gives an existing folder the spelling that `dir` has.
fn respell_folder(dir: &Path) -> io::Result<()> {
    let (Some(parent), Some(name)) = (dir.parent(), dir.file_name().and_then(OsStr::to_str)) else { return Ok(()) };
    let other_case = [name.to_uppercase(), name.to_lowercase()].into_iter().find(|other| other != name);
    if other_case.is_none_or(|other| fs::symlink_metadata(parent.join(other)).is_err()) {
        return Ok(());
    }
    let names: Vec<String> = entries(parent)?.iter().map(|entry| to_nfc(name_text(&entry.file_name()))).collect();
    match names.iter().find(|stored| fold(stored) == fold(name)) {
        Some(stored) if !names.contains(&to_nfc(name.to_owned())) => super::respell(&parent.join(stored), dir),
        _ => Ok(()),
    }
}

/// Adds the notes below `dir` that match `glob` to `found`. Their paths start with `prefix`.
fn walk_folder(dir: &Path, prefix: &str, glob: &Glob, found: &mut BTreeMap<String, Walked>) -> io::Result<()> {
    let mut named = visible_entries(dir)?;
    // Of two names with one NFC form, the one that is NFC gets the path and the other keeps its own spelling.
    named.sort_by_cached_key(|(name, ..)| (!is_nfc(name)).then(|| name.clone()));
    for (name, kind, entry) in named {
        let path = format!("{prefix}{}", to_nfc(name.clone()));
        if kind.is_dir() {
            if glob.may_match_below(&path) {
                walk_folder(&entry.path(), &format!("{path}/"), glob, found)?;
            }
        } else if looks_like_note(&name)
            && glob.matches(&path)
            && let Some(meta) = if_present(entry.metadata())?
        {
            let file = entry.path();
            let path = if found.contains_key(&path) { spelled_on_disk(&file, &path) } else { path };
            found.insert(path, Walked { file, meta });
        }
    }
    Ok(())
}

/// `path`, whose file is `file`, with each name in the form that the disk has.
fn spelled_on_disk(file: &Path, path: &str) -> String {
    let mut names: Vec<String> = file.iter().rev().take(path.split('/').count()).map(name_text).collect();
    names.reverse();
    names.join("/")
}

/// Whether a file's name is that of Markdown. Most editors' swap, backup and lock files are hidden, or end otherwise.
pub(super) fn looks_like_note(name: &str) -> bool {
    let is_markdown = |(_, end): (&str, &str)| end.eq_ignore_ascii_case("md") || end.eq_ignore_ascii_case("markdown");
    name.rsplit_once('.').is_some_and(is_markdown)
}

/// Whether a file is named as Word's lock files are. Below a folder, so may a note be named.
pub(crate) fn looks_like_lock_file(path: &str) -> bool {
    super::split_folder(path).1.starts_with("~$")
}

/// An entry of a folder, after its [name as text](name_text) and its kind.
type NamedEntry = (String, FileType, DirEntry);

/// The entries of a folder, without those that vanish meanwhile.
pub(super) fn named_entries(dir: &Path) -> io::Result<Vec<NamedEntry>> {
    let mut named = Vec::new();
    for entry in entries(dir)? {
        named.extend(if_present(entry.file_type())?.map(|kind| (name_text(&entry.file_name()), kind, entry)));
    }
    Ok(named)
}

/// The same without the hidden ones, which are never notes and hold none.
pub(super) fn visible_entries(dir: &Path) -> io::Result<Vec<NamedEntry>> {
    Ok(named_entries(dir)?.into_iter().filter(|(name, ..)| !name.starts_with('.')).collect())
}

/// A file name as text. Bytes that are not UTF-8 become `\xNN`, which no valid id has.
fn name_text(name: &OsStr) -> String {
    name.to_str().map_or_else(|| name.as_bytes().escape_ascii().to_string(), str::to_owned)
}

fn to_nfc(name: String) -> String {
    if name.is_ascii() || is_nfc(&name) { name } else { name.nfc().collect() }
}

/// Whether the disk may have this name in another Unicode form.
fn has_other_forms(name: &str) -> bool {
    !name.is_ascii() && !is_nfd(name)
}

/// Whether `path` is a folder, and no link to one.
pub(crate) fn is_real_dir(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|meta| meta.is_dir())
}

/// The vaults that have a folder in `notes`, sorted.
pub(crate) fn vault_dirs(notes: &Path) -> io::Result<Vec<VaultName>> {
    let mut vaults = Vec::new();
    for prefix in ["", "guest-souls/"] {
        if !prefix.is_empty() && !is_real_dir(&notes.join("guest-souls")) {
            continue;
        }
        let folders = named_entries(&notes.join(prefix))?.into_iter().filter(|(_, kind, _)| kind.is_dir());
        vaults.extend(folders.filter_map(|(name, ..)| VaultName::new(&format!("{prefix}{name}")).ok()));
    }
    vaults.sort();
    Ok(vaults)
}

/// Makes a vault's folder durably, unless it is there.
pub(crate) fn create_vault_dir(notes: &Path, vault: &VaultName) -> Result<()> {
    let dir = notes.join(vault.as_str());
    if fs::symlink_metadata(&dir).is_ok_and(|meta| !meta.is_dir()) || NoteTree::new(notes, vault).is_behind_link() {
        let message = format!("a link or a file has the name of the vault {vault}");
        return Err(Error::new(ErrorCode::NotADirectory, message, "a vault is a real folder; move that one away"));
    }
    super::create_dir_durably(&dir).doing("make the vault's folder")
}
