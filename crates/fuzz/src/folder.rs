//! Files in memory, for a script to work on.

use std::collections::BTreeMap;
use std::time::SystemTime;

use soulfs_shell::{Channel, FileError, FileResult, FolderEntry, Host, Kind, Sources, Stat};

/// By path, a file's bytes, or `None` for a folder.
pub(crate) struct Folder(BTreeMap<String, Option<Vec<u8>>>);

impl Folder {
    /// The folder `/work`, in which the file `in` has these bytes.
    pub(crate) fn with_input(input: &[u8]) -> Self {
        let folders = ["/", "/tmp", "/work", "/work/d"].map(|path| (path.to_owned(), None));
        let files = [("/work/in", input), ("/work/a.md", b"one\ntwo\nthree\n"), ("/work/d/b.md", b"b 2\na 10")];
        Self(folders.into_iter().chain(files.map(|(path, bytes)| (path.to_owned(), Some(bytes.to_vec())))).collect())
    }

    fn entry(&self, path: &str) -> FileResult<&Option<Vec<u8>>> {
        let is_clean = path == "/" || path.split('/').skip(1).all(|name| !matches!(name, "" | "." | ".."));
        assert!(path.starts_with('/') && is_clean, "the shell has asked for {path:?}");
        self.0.get(path).ok_or(FileError::NotFound)
    }

    /// `path`, and all that is below it.
    fn tree(&self, path: &str) -> Vec<String> {
        let folder = format!("{}/", path.trim_end_matches('/'));
        self.0.keys().filter(|other| *other == path || other.starts_with(&folder)).cloned().collect()
    }
}

impl Host for Folder {
    fn stat(&mut self, path: &str, _: bool) -> FileResult<Stat> {
        let (kind, size) = self.entry(path)?.as_ref().map_or((Kind::Folder, 0), |bytes| (Kind::File, bytes.len()));
        let modified = Some(SystemTime::UNIX_EPOCH);
        Ok(Stat { kind, size: size as u64, mode: 0o755, modified, user_name: None, group_name: None, on_disk: None })
    }

    fn list(&mut self, path: &str) -> FileResult<Vec<FolderEntry>> {
        if self.entry(path)?.is_some() {
            return Err(FileError::NotAFolder);
        }
        let mut entries = Vec::new();
        for below in self.tree(path) {
            let name = below[path.len()..].trim_start_matches('/').to_owned();
            if !name.is_empty() && !name.contains('/') {
                entries.push(FolderEntry { name, stat: self.stat(&below, false)? });
            }
        }
        Ok(entries)
    }

    fn read(&mut self, path: &str) -> FileResult<Vec<u8>> {
        self.entry(path)?.clone().ok_or(FileError::IsAFolder)
    }

    fn read_link(&mut self, _: &str) -> FileResult<String> {
        Err(FileError::Invalid)
    }

    fn real_path(&mut self, path: &str) -> FileResult<String> {
        Ok(path.to_owned())
    }

    fn write(&mut self, path: &str, bytes: &[u8], _: &Sources) -> FileResult<()> {
        if self.entry(path) == Ok(&None) {
            return Err(FileError::IsAFolder);
        }
        self.0.insert(path.to_owned(), Some(bytes.to_vec()));
        Ok(())
    }

    fn append(&mut self, path: &str, bytes: &[u8], made_from: &Sources) -> FileResult<()> {
        let before = self.read(path).unwrap_or_default();
        self.write(path, &[&before, bytes].concat(), made_from)
    }

    fn make_folder(&mut self, path: &str) -> FileResult<()> {
        if self.entry(path).is_ok() {
            return Err(FileError::Exists);
        }
        self.0.insert(path.to_owned(), None);
        Ok(())
    }

    fn remove(&mut self, path: &str, recursive: bool) -> FileResult<()> {
        self.entry(path)?;
        let tree = self.tree(path);
        if tree.len() > 1 && !recursive {
            return Err(FileError::NotEmpty);
        }
        self.0.retain(|other, _| !tree.contains(other));
        Ok(())
    }

    fn rename(&mut self, from: &str, to: &str) -> FileResult<()> {
        self.entry(from)?;
        for old_path in self.tree(from) {
            let entry = self.0.remove(&old_path).flatten();
            self.0.insert(old_path.replacen(from, to, 1), entry);
        }
        Ok(())
    }

    fn copy(&mut self, from: &str, to: &str) -> FileResult<()> {
        let bytes = self.read(from)?;
        self.write(to, &bytes, &Sources::default())
    }

    fn set_mode(&mut self, path: &str, _: u32) -> FileResult<()> {
        self.entry(path).map(drop)
    }

    fn set_modified(&mut self, path: &str, _: SystemTime) -> FileResult<()> {
        self.entry(path).map(drop)
    }

    fn give_up_change(&mut self) {}

    fn is_mounted(&mut self, _: &str) -> bool {
        true
    }

    fn user_id(&mut self, _: &str) -> Option<u32> {
        None
    }

    fn print(&mut self, _: Channel, _: &[u8]) {}
}
