//! Reading a folder that someone keeps: which of its files are notes, under which ids, and what is left out.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use soulfs_home::{Footprint, Location, PathRelation, paths};
use soulfs_stores::disk;
use soulfs_vault::storage::Spellings;
use soulfs_vault::{NoteId, VaultName, limits};
use soulfs_vfs::{Error, ErrorCode, Result};
use unicode_normalization::UnicodeNormalization;

use super::{Remark, collisions};

/// A folder that has been looked through and can be imported. Nothing has been written yet.
#[derive(Debug)]
pub struct ImportSource {
    pub(crate) root: PathBuf,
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
    size: usize,
}

/// Where a walk stands.
#[derive(Clone, Copy)]
struct WalkPoint<'a> {
    dir: &'a Path,
    prefix: &'a str,
    /// Links to folders are followed one deep, which rules out loops.
    through_link: bool,
}

impl ImportSource {
    /// Looks through `dir` for the notes of `vault`, stepping around the stores of `home`.
    ///
    /// Fails if names would collide, or a note is too large or may not be read.
    pub fn scan(dir: &Path, vault: &VaultName, home: &Path) -> Result<Self> {
        let root = fs::canonicalize(paths::absolute(dir)?).map_err(|cause| unreadable(dir, &cause))?;
        let footprint = Footprint::of(home)?;
        let own_home = paths::resolve(home)?;
        let holds_store = footprint.path_relation(&root)? == Some(PathRelation::Contains);
        let is_own = |dir: &Path| {
            Ok(dir == own_home || (holds_store && footprint.path_relation(dir)? == Some(PathRelation::Inside)))
        };
        let source = Self::walk_from(&root, vault, &is_own)?;
        source.check_names()?;
        Ok(source)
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
        let source = Self::walk_from(&paths::resolve(dir)?, vault, &|_| Ok(false))?;
        let is_served = |note: &SourceNote| note.file.ends_with(".md") && !source.root.join(&note.file).is_symlink();
        let strays = source.notes.iter().filter(|note| !is_served(note)).map(|note| note.file.clone());
        let left = source.skipped.iter().map(|remark| remark.path.clone()).chain(strays).collect();
        Ok((source.attachments, left))
    }

    fn walk_from(root: &Path, vault: &VaultName, is_own: &dyn Fn(&Path) -> Result<bool>) -> Result<Self> {
        let mut source = Self {
            root: root.to_owned(),
            vault: vault.clone(),
            notes: Vec::new(),
            attachments: Vec::new(),
            skipped: Vec::new(),
        };
        source.walk(WalkPoint { dir: root, prefix: "", through_link: false }, is_own).map(|()| source)
    }

    fn walk(&mut self, place: WalkPoint<'_>, is_own: &dyn Fn(&Path) -> Result<bool>) -> Result<()> {
        let mut entries = fs::read_dir(place.dir)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .map_err(|cause| unreadable(place.dir, &cause))?;
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        for entry in entries {
            let name = entry.file_name();
            let file = format!("{}{}", place.prefix, name.to_string_lossy());
            let reason = match name.to_str() {
                None => Some("its name is not UTF-8".to_owned()),
                Some(name) if name.starts_with('.') => Some("hidden".to_owned()),
                Some(_) => self.visit(&entry, &file, place, is_own)?,
            };
            if let Some(reason) = reason {
                self.skipped.push(Remark { path: file, reason });
            }
        }
        Ok(())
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
        if (is_link || meta.is_dir()) && is_own(&path)? {
            return skip("soulfs's own folder");
        } else if meta.is_dir() && is_link && (place.through_link || place.dir.starts_with(&path)) {
            return skip("a link that could lead in a circle");
        } else if meta.is_dir() {
            let inner =
                WalkPoint { dir: &path, prefix: &format!("{file}/"), through_link: place.through_link || is_link };
            return self.walk(inner, is_own).map(|()| None);
        } else if !meta.is_file() {
            return skip("not a regular file");
        }
        let normal: String = if file.is_ascii() { file.to_owned() } else { file.nfc().collect() };
        let Some(stem) = soulfs_links::markdown_stem(&normal) else {
            self.attachments.push(Attachment { path: normal, file: file.to_owned() });
            return Ok(None);
        };
        match self.vault.note(&format!("{stem}.md")) {
            Err(error) => skip(error.message()),
            Ok(_) if entry.file_name().as_encoded_bytes().starts_with(b"~$") => skip("an editor's lock file"),
            Ok(_) if meta.len() > limits::NOTE_BYTES as u64 => Err(limits::note_too_large(entry.path().display())),
            Ok(id) => {
                // Found now rather than halfway through. Few notes are not readable by all, so few are opened twice.
                if meta.mode() & 0o444 != 0o444 {
                    File::open(&path).map_err(|cause| unreadable(&path, &cause))?;
                }
                self.notes.push(SourceNote { id, file: file.to_owned(), size: meta.len() as usize });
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

pub(crate) fn unreadable(path: &Path, cause: &std::io::Error) -> Error {
    match Error::io(format!("read {}", path.display()), cause) {
        error if error.code() == ErrorCode::NotFound => {
            Error::new(error.code(), error.message(), "give a folder of notes")
        }
        error => error,
    }
}
