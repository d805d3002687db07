//! Reading a folder that someone keeps: which of its files are notes, under which ids, and what is left out.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use soulfs_home::{Footprint, Location, PathRelation, paths};
use soulfs_links::{Dialect, markdown_stem};
use soulfs_stores::disk;
use soulfs_vault::start_files::is_start_file;
use soulfs_vault::storage::Spellings;
use soulfs_vault::{NoteId, VaultName, limits};
use soulfs_vfs::{Error, ErrorCode, Result};
use unicode_normalization::UnicodeNormalization;

use super::ignoring::Ignoring;
use super::{Remark, collisions};

/// Where Logseq keeps earlier copies of pages, which would pass for the pages themselves.
const LOGSEQ_BACKUPS: [&str; 2] = ["logseq/bak", "logseq/version-files"];

/// How to look through what is imported.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScanOptions {
    /// The folder in the vault that the notes go to, or for one file perhaps its note's path. Empty for the top.
    pub place: String,
    /// Also take what git ignores.
    pub take_ignored: bool,
}

/// A folder that has been looked through and can be imported. Nothing has been written yet.
#[derive(Debug)]
pub struct ImportSource {
    /// The folder or the one file that is imported.
    pub(crate) origin: PathBuf,
    /// That folder, or the one that the file is in.
    pub(crate) root: PathBuf,
    /// The folder in the vault that the notes go to: empty, or ending in `/`.
    pub(crate) place: String,
    /// Whose rules its links follow, if that is not Obsidian.
    pub(crate) dialect: Option<Dialect>,
    /// How many notes are hidden or ignored.
    pub(crate) notes_skipped: usize,
    pub(crate) vault: VaultName,
    pub(crate) notes: Vec<SourceNote>,
    pub(crate) attachments: Vec<Attachment>,
    pub(crate) skipped: Vec<Remark>,
}

/// A file that is not Markdown.
#[derive(Debug)]
pub(crate) struct Attachment {
    /// Where it would go in the vault.
    pub(crate) path: String,
    /// Its path below the root, as spelled there.
    pub(crate) file: String,
}

#[derive(Debug)]
pub(crate) struct SourceNote {
    pub(crate) id: NoteId,
    /// Its path below the root, as spelled there.
    pub(crate) file: String,
    /// Whether its id has another Unicode form or ending than that.
    pub(crate) is_respelled: bool,
    size: usize,
}

/// Where a walk stands.
#[derive(Clone, Copy)]
struct WalkPoint<'a> {
    dir: &'a Path,
    prefix: &'a str,
    /// Links to folders are followed one deep, which rules out loops.
    through_link: bool,
    /// What git ignores in the folder above, unless that does not count.
    ignoring: Option<&'a Ignoring>,
}

impl ImportSource {
    /// Looks through `dir` for the notes of `vault`, stepping around the stores of `home`.
    ///
    /// Fails if names would collide, or a note is too large or may not be read.
    pub fn scan(dir: &Path, vault: &VaultName, home: &Path) -> Result<Self> {
        Self::scan_with(dir, vault, home, &ScanOptions::default())
    }

    /// [`scan`](Self::scan) with `options`. `path` may also be one Markdown file.
    pub fn scan_with(path: &Path, vault: &VaultName, home: &Path, options: &ScanOptions) -> Result<Self> {
        let root = fs::canonicalize(paths::absolute(path)?).map_err(|cause| unreadable(path, &cause))?;
        let place: String = options.place.trim_end_matches('/').nfc().collect();
        if root.is_file() {
            return Self::of_file(path, &root, vault, &place);
        }
        if markdown_stem(&place).is_some() {
            let message = format!("{} is a folder, and soul://{vault}/{place} is a note's id", path.display());
            return Err(Error::new(ErrorCode::InvalidPath, message, "name a folder in the vault, or import one file"));
        }
        let mut source = Self::empty(&root, vault, &place)?;
        let kinds = [
            ("logseq/config.edn", Dialect::Logseq),
            ("dendron.yml", Dialect::Dendron),
            (".dendron.cache.json", Dialect::Dendron),
        ];
        source.dialect = kinds.into_iter().find(|(sign, _)| root.join(sign).is_file()).map(|(_, dialect)| dialect);
        // A Dendron workspace keeps its settings above its vaults.
        if root.join("root.schema.yml").is_file() {
            source.dialect = Some(Dialect::Dendron);
        }
        let footprint = Footprint::of(home)?;
        let own_home = paths::resolve(home)?;
        let holds_store = footprint.path_relation(&root)? == Some(PathRelation::Contains);
        let is_own = |dir: &Path| {
            Ok(dir == own_home || (holds_store && footprint.path_relation(dir)? == Some(PathRelation::Inside)))
        };
        let ignoring = (!options.take_ignored).then(|| Ignoring::around(&root));
        source.walk(WalkPoint { dir: &root, prefix: "", through_link: false, ignoring: ignoring.as_ref() }, &is_own)?;
        source.check_names()?;
        Ok(source)
    }

    fn empty(root: &Path, vault: &VaultName, folder: &str) -> Result<Self> {
        let place = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        vault.note(&format!("{place}note.md"))?;
        Ok(Self {
            origin: root.to_owned(),
            root: root.to_owned(),
            place,
            dialect: None,
            notes_skipped: 0,
            vault: vault.clone(),
            notes: Vec::new(),
            attachments: Vec::new(),
            skipped: Vec::new(),
        })
    }

    /// The one file that was `named`, and is at `real`. `place` is its note's path, or the folder of that.
    fn of_file(named: &Path, real: &Path, vault: &VaultName, place: &str) -> Result<Self> {
        let name: String = named.file_name().unwrap_or_default().to_string_lossy().nfc().collect();
        let (folder, name) = match (markdown_stem(place), markdown_stem(&name)) {
            (Some(stem), _) => stem.rsplit_once('/').unwrap_or(("", stem)),
            (None, Some(stem)) => (place, stem),
            (None, None) => {
                let message = format!("{} is neither a folder nor a Markdown file", named.display());
                let hint = format!("to import it all the same, give its note's id, such as soul://{vault}/notes.md");
                return Err(Error::new(ErrorCode::InvalidPath, message, hint));
            }
        };
        let mut source = Self::empty(real.parent().unwrap_or(real), vault, folder)?;
        let id = vault.note(&format!("{}{name}.md", source.place))?;
        let file = real.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let note = SourceNote { id, file, is_respelled: false, size: 0 };
        source.read(&note)?;
        source.notes.push(note);
        Ok(Self { origin: real.to_owned(), ..source })
    }

    /// Refuses a folder that the import would itself write to, and then take its own copies from next time.
    pub(crate) fn check_apart(&self, home: &Path, store: &Location) -> Result<()> {
        let vault_dir =
            paths::resolve(&store.notes_dir(home).unwrap_or_else(|| store.path(home)).join(self.vault.as_str()))?;
        if self.root.starts_with(&vault_dir) {
            let message =
                format!("{} is part of the vault {}, so importing would alter it", self.root.display(), self.vault);
            let hint = "its notes need no import: run `soulfs init` without --from, or import a copy of the folder";
            return Err(Error::new(ErrorCode::InvalidPath, message, hint));
        }
        let holds_vault = vault_dir.parent().is_some_and(|above| above.starts_with(&self.root));
        if self.root == paths::resolve(home)?
            || (holds_vault && self.root.starts_with(paths::resolve(&store.path(home))?))
        {
            let message =
                format!("{} is the home or the store itself, so importing would alter it", self.root.display());
            return Err(Error::new(
                ErrorCode::InvalidPath,
                message,
                "keep the home and the store in folders of their own",
            ));
        }
        Ok(())
    }

    /// The attachments in a store's own vault folder, and the names of whatever else there is no note.
    pub(crate) fn other_files(dir: &Path, vault: &VaultName) -> Result<(Vec<Attachment>, Vec<String>)> {
        let root = paths::resolve(dir)?;
        let mut source = Self::empty(&root, vault, "")?;
        source.walk(WalkPoint { dir: &root, prefix: "", through_link: false, ignoring: None }, &|_| Ok(false))?;
        let is_served = |note: &SourceNote| note.file.ends_with(".md") && !source.root.join(&note.file).is_symlink();
        let strays = source.notes.iter().filter(|note| !is_served(note)).map(|note| note.file.clone());
        let left = source.skipped.iter().map(|remark| remark.path.clone()).chain(strays).collect();
        Ok((source.attachments, left))
    }

    fn walk(&mut self, place: WalkPoint<'_>, is_own: &dyn Fn(&Path) -> Result<bool>) -> Result<()> {
        let mut entries = fs::read_dir(place.dir)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .map_err(|cause| unreadable(place.dir, &cause))?;
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        let ignoring = place.ignoring.map(|above| above.entering(&self.root.join(place.prefix)));
        let place = WalkPoint { ignoring: ignoring.as_ref(), ..place };
        for entry in entries {
            let name = entry.file_name();
            let file = format!("{}{}", place.prefix, name.to_string_lossy());
            let reason = match name.to_str() {
                None => Some("its name is not UTF-8".to_owned()),
                Some(name) if name.starts_with('.') => Some(self.counting_notes(&entry, "hidden", is_own)?),
                Some(_) if self.dialect == Some(Dialect::Logseq) && LOGSEQ_BACKUPS.contains(&file.as_str()) => {
                    Some(self.counting_notes(&entry, "Logseq's backups", is_own)?)
                }
                Some(_)
                    if place.ignoring.is_some_and(|rules| rules.ignores(&self.root.join(&file), is_folder(&entry))) =>
                {
                    Some(self.counting_notes(&entry, "ignored by git", is_own)?)
                }
                Some(_) => self.visit(&entry, &file, place, is_own)?,
            };
            if let Some(reason) = reason {
                self.skipped.push(Remark { path: file, reason });
            }
        }
        Ok(())
    }

    /// Counts the notes that are left out with `entry`, and adds their number to the `reason` for a folder.
    fn counting_notes(
        &mut self,
        entry: &fs::DirEntry,
        reason: &str,
        is_own: &dyn Fn(&Path) -> Result<bool>,
    ) -> Result<String> {
        let notes = if is_folder(entry) && is_own(&entry.path())? { 0 } else { notes_in(entry) };
        self.notes_skipped += notes;
        Ok(match notes {
            1 if is_folder(entry) => format!("{reason}, with 1 note"),
            2.. => format!("{reason}, with {notes} notes"),
            _ => reason.to_owned(),
        })
    }

    /// Takes in one entry, or gives the reason to leave it out.
    fn visit(
        &mut self,
        entry: &fs::DirEntry,
        file: &str,
        place: WalkPoint<'_>,
        is_own: &dyn Fn(&Path) -> Result<bool>,
    ) -> Result<Option<String>> {
        let skip = |reason: &str| Ok(Some(reason.to_owned()));
        let mut path = entry.path();
        let Some(mut meta) = disk::if_present(entry.metadata()).map_err(|cause| unreadable(&path, &cause))? else {
            return Ok(None);
        };
        let is_link = meta.is_symlink();
        if is_link {
            match fs::canonicalize(&path).and_then(|target| Ok((fs::metadata(&target)?, target))) {
                Ok((target_meta, target)) if target.starts_with(&self.root) => (meta, path) = (target_meta, target),
                Ok(_) => return skip("a link that leaves the folder"),
                Err(_) => return skip("a link that leads nowhere"),
            }
        }
        let linked_name = path.strip_prefix(&self.root).ok().and_then(Path::to_str).filter(|_| is_link);
        if let Some(other) = linked_name.filter(|other| is_start_file(file) && is_start_file(other)) {
            return skip(&format!("a link to {other}, which loads in its place"));
        }
        if (is_link || meta.is_dir()) && is_own(&path)? {
            return skip("soulfs's own folder");
        } else if meta.is_dir() && is_link && (place.through_link || place.dir.starts_with(&path)) {
            return skip("a link that could lead in a circle");
        } else if meta.is_dir() {
            let inner = WalkPoint {
                dir: &path,
                prefix: &format!("{file}/"),
                through_link: place.through_link || is_link,
                ..place
            };
            return self.walk(inner, is_own).map(|()| None);
        } else if !meta.is_file() {
            return skip("not a regular file");
        }
        let normal: String = if file.is_ascii() { file.to_owned() } else { file.nfc().collect() };
        let Some(stem) = markdown_stem(&normal) else {
            self.attachments.push(Attachment { path: format!("{}{normal}", self.place), file: file.to_owned() });
            return Ok(None);
        };
        let name = format!("{stem}.md");
        match self.vault.note(&format!("{}{name}", self.place)) {
            Err(error) => skip(error.message()),
            Ok(_) if entry.file_name().as_encoded_bytes().starts_with(b"~$") => skip("an editor's lock file"),
            Ok(_) if meta.len() > limits::NOTE_BYTES as u64 => Err(limits::note_too_large(entry.path().display())),
            Ok(id) => {
                // Found now rather than halfway through. Few notes are not readable by all, so few are opened twice.
                if meta.mode() & 0o444 != 0o444 {
                    File::open(&path).map_err(|cause| unreadable(&path, &cause))?;
                }
                self.notes.push(SourceNote {
                    id,
                    file: file.to_owned(),
                    is_respelled: name != file,
                    size: meta.len() as usize,
                });
                Ok(None)
            }
        }
    }

    fn check_names(&self) -> Result<()> {
        let (mut spellings, mut files, mut clashes) = (Spellings::empty(&self.vault), HashMap::new(), Vec::new());
        for SourceNote { id, file, .. } in &self.notes {
            if let Some(twin) = files.insert(id.path(), file) {
                clashes.push(format!("{twin} and {file}"));
            } else if let Some(clash) = spellings.add(id.path())? {
                clashes.push(format!("{} and {file}", files.get(&*clash.with).unwrap_or(&&clash.with)));
            }
        }
        collisions(clashes)
    }

    pub(crate) fn read(&self, note: &SourceNote) -> Result<Vec<u8>> {
        let (path, mut bytes) = (self.root.join(&note.file), Vec::with_capacity(note.size + 1));
        let read = File::open(&path).and_then(|file| file.take(limits::NOTE_BYTES as u64 + 1).read_to_end(&mut bytes));
        if read.map_err(|cause| unreadable(&path, &cause))? > limits::NOTE_BYTES {
            return Err(limits::note_too_large(path.display()));
        }
        Ok(bytes)
    }
}

fn is_folder(entry: &fs::DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}

/// How many Markdown files `entry` is or holds, as far as it can be read.
fn notes_in(entry: &fs::DirEntry) -> usize {
    match is_folder(entry) {
        true if entry.file_name() == ".git" => 0,
        true => fs::read_dir(entry.path()).into_iter().flatten().flatten().map(|inner| notes_in(&inner)).sum(),
        false => usize::from(markdown_stem(&entry.file_name().to_string_lossy()).is_some()),
    }
}

pub(crate) fn unreadable(path: &Path, cause: &std::io::Error) -> Error {
    match Error::io(format!("read {}", path.display()), cause) {
        error if error.code() == ErrorCode::NotFound => {
            Error::new(error.code(), error.message(), "give a folder of notes")
        }
        error => error,
    }
}
