//! The system calls that change files. Each takes an operand as the script gave it, and fails where the kernel would.

use std::time::SystemTime;

use super::operand::{Located, is_within};
use crate::interpreter::Shell;
use crate::syntax::Opening;
use crate::{FileError, FileResult, Kind, Sources, Stat};

impl Shell {
    /// Makes a file hold `bytes`, as `> operand` would.
    pub(crate) fn write(&mut self, operand: &[u8], bytes: &[u8]) -> FileResult<()> {
        let stream = self.open_to_write(operand, Opening::Clobber)?;
        self.write_to(&stream, bytes);
        Ok(())
    }

    /// Adds `bytes` to a file, as `>> operand` would.
    pub(crate) fn append(&mut self, operand: &[u8], bytes: &[u8]) -> FileResult<()> {
        let stream = self.open_to_write(operand, Opening::Append)?;
        self.write_to(&stream, bytes);
        Ok(())
    }

    /// Puts a new file with the old one's mode in its place, as `sed -i` does. Whoever has the old one open keeps that.
    pub(crate) fn replace(&mut self, operand: &[u8], bytes: &[u8]) -> FileResult<()> {
        let located = self.locate(operand)?;
        if self.entry_to_write(&located, false)?.is_some_and(|stat| stat.kind == Kind::Link) {
            return Err(self.disk.refuse(format!("putting a file in the place of the link {}", located.path)));
        }
        let made_from = if bytes.is_empty() { Sources::default() } else { self.disk.flow.clone() };
        self.disk.host().write(&located.path, bytes, &made_from)?;
        self.detach_streams(&located.path)
    }

    /// Describes an entry that is about to be made or replaced. If even that is refused, so is the change.
    fn stat_for_change(&mut self, path: &str, follow: bool) -> FileResult<Stat> {
        let stat = self.disk.host().stat(path, follow);
        self.give_up_if_refused(stat)
    }

    /// Describes an entry that a command looks at before it changes it. If even that is refused, so is the change.
    pub(crate) fn stat_to_change(&mut self, operand: &[u8], follow: bool) -> FileResult<Stat> {
        let stat = self.describe(operand, follow);
        self.give_up_if_refused(stat)
    }

    fn give_up_if_refused(&mut self, stat: FileResult<Stat>) -> FileResult<Stat> {
        if matches!(stat, Err(FileError::Refused(_))) {
            self.disk.host().give_up_change();
        }
        stat
    }

    /// Checks that a file can be made or written at `located`, and describes the one that is there.
    pub(super) fn entry_to_write(&mut self, located: &Located, follow: bool) -> FileResult<Option<Stat>> {
        match self.stat_for_change(&located.path, follow) {
            Ok(stat) if stat.is_folder() || located.wants_folder => Err(FileError::IsAFolder),
            Ok(stat) if stat.kind == Kind::Special => {
                Err(self.disk.refuse(format!("writing to the special file {}", located.path)))
            }
            Ok(stat) => Ok(Some(stat)),
            Err(FileError::NotFound) => {
                // A link that leads nowhere makes the file that it names.
                let real = self.disk.real_path(&located.path)?;
                self.expect_parent(&real)?;
                if located.wants_folder { Err(FileError::IsAFolder) } else { Ok(None) }
            }
            Err(error) => Err(error),
        }
    }

    /// As [`entry_to_write`](Self::entry_to_write), for a write that all the file's names would show.
    pub(super) fn entry_to_overwrite(&mut self, located: &Located) -> FileResult<Option<Stat>> {
        let there = self.entry_to_write(located, true)?;
        if there.as_ref().and_then(|stat| stat.on_disk.as_ref()).is_some_and(|on_disk| on_disk.links > 1) {
            return Err(self.disk.refuse(format!("writing into {}, which has other hard links", located.path)));
        }
        Ok(there)
    }

    /// Copies a file's bytes. A new file gets the mode of `from`; one that is there keeps its own.
    pub(crate) fn copy_file(&mut self, from: &[u8], to: &[u8]) -> FileResult<()> {
        let (source, target) = (self.locate(from)?, self.locate(to)?);
        if self.device(&source.path).is_some() || self.device(&target.path).is_some() {
            let bytes = self.read(from)?;
            return self.write(to, &bytes);
        }
        if self.stat_located(&source, true)?.is_folder() {
            return Err(FileError::IsAFolder);
        }
        self.entry_to_overwrite(&target)?;
        let real = self.disk.real_path(&target.path)?;
        if self.disk.is_open(&real) {
            return Err(self.disk.refuse(format!("copying onto {}, which the script has open", target.path)));
        }
        self.disk.host().copy(&source.path, &target.path)
    }

    /// `mkdir(2)`.
    pub(crate) fn make_folder(&mut self, operand: &[u8]) -> FileResult<()> {
        let Located { path, ends_in_dots, .. } = self.locate(operand)?;
        match self.stat_for_change(&path, false) {
            Ok(_) => Err(FileError::Exists),
            Err(FileError::NotFound) if !ends_in_dots => {
                self.expect_parent(&path)?;
                self.disk.host().make_folder(&path)
            }
            Err(error) => Err(error),
        }
    }

    /// `unlink(2)`.
    pub(crate) fn remove_file(&mut self, operand: &[u8]) -> FileResult<()> {
        let located = self.locate(operand)?;
        if self.stat_located(&located, false)?.is_folder() {
            return Err(FileError::IsAFolder);
        }
        self.remove_located(&located, false)
    }

    /// `rmdir(2)`.
    pub(crate) fn remove_folder(&mut self, operand: &[u8]) -> FileResult<()> {
        let located = self.locate(operand)?;
        if !self.disk.host().stat(&located.path, false)?.is_folder() {
            return Err(FileError::NotAFolder);
        }
        self.remove_located(&located, false)
    }

    /// Removes a file, or a folder with all that it holds.
    pub(crate) fn remove_tree(&mut self, operand: &[u8]) -> FileResult<()> {
        let located = self.locate(operand)?;
        self.stat_located(&located, false)?;
        self.remove_located(&located, true)
    }

    fn remove_located(&mut self, located: &Located, recursive: bool) -> FileResult<()> {
        if located.ends_in_dots {
            return Err(FileError::Invalid);
        }
        self.disk.host().remove(&located.path, recursive)?;
        self.disk.has_removed = true;
        self.detach_streams(&located.path)
    }

    /// `rename(2)`, which here also works from one mount to another.
    pub(crate) fn rename(&mut self, from: &[u8], to: &[u8]) -> FileResult<()> {
        let (source, target) = (self.locate(from)?, self.locate(to)?);
        let moving = self.stat_located(&source, false)?;
        if source.ends_in_dots || target.ends_in_dots {
            return Err(FileError::Invalid);
        }
        self.expect_parent(&target.path)?;
        if target.wants_folder && !moving.is_folder() {
            return Err(FileError::NotAFolder);
        }
        let (real_source, real_target) = (self.real_entry(&source.path)?, self.real_entry(&target.path)?);
        if real_source != real_target {
            if is_within(&real_target, &real_source) {
                return Err(FileError::Invalid);
            }
            self.clear_the_way(&moving, &target)?;
        }
        let directory = self.state.directory.clone();
        if is_within(&self.disk.real_path(&directory)?, &real_source) {
            return Err(self.disk.refuse("moving the folder that the script is in".to_owned()));
        }
        self.disk.host().rename(&source.path, &target.path)?;
        self.disk.has_removed = true;
        self.disk.detach_streams(&real_source);
        self.disk.detach_streams(&real_target);
        // A move can change how a path is spelled.
        self.disk.real_paths.clear();
        if moving.is_folder() { Ok(()) } else { self.drop_inherited_mode(&target.path, moving.mode) }
    }

    /// Gives the file that has just come to `path` its own `mode`, if the host has left it that of an earlier file.
    ///
    /// It stays closed to whoever could not read the earlier one.
    pub(super) fn drop_inherited_mode(&mut self, path: &str, mut mode: u32) -> FileResult<()> {
        let inherited = self.disk.host().stat(path, true)?.mode;
        for (may_read, all) in [(0o040, 0o070), (0o004, 0o007)] {
            if inherited & may_read == 0 {
                mode &= !all | inherited;
            }
        }
        if mode == inherited {
            return Ok(());
        }
        match self.disk.host().set_mode(path, mode) {
            Err(FileError::NotKept) => Ok(()),
            set => set,
        }
    }

    /// Checks that `moving` may take the place of what is at `target`, and removes that if it is an empty folder.
    fn clear_the_way(&mut self, moving: &Stat, target: &Located) -> FileResult<()> {
        let there = match self.stat_for_change(&target.path, false) {
            Err(FileError::NotFound) => return Ok(()),
            there => there?,
        };
        match (moving.is_folder(), there.is_folder()) {
            (true, true) => self.disk.host().remove(&target.path, false),
            (true, false) => Err(FileError::NotAFolder),
            (false, true) => Err(FileError::IsAFolder),
            (false, false) => Ok(()),
        }
    }

    fn detach_streams(&mut self, path: &str) -> FileResult<()> {
        if self.disk.has_open_files() {
            let real = self.disk.real_path(path)?;
            self.disk.detach_streams(&real);
        }
        Ok(())
    }

    /// `chmod(2)`. It fails with `NotKept` on a note, which `cp -p` and `tar` may pass over and `chmod` may not.
    pub(crate) fn set_mode(&mut self, operand: &[u8], mode: u32) -> FileResult<()> {
        let located = self.locate(operand)?;
        if self.stat_located(&located, true)?.mode == mode {
            return Ok(());
        }
        self.disk.host().set_mode(&located.path, mode)
    }

    /// `utimes(2)`. It fails with `NotKept` as [`set_mode`](Self::set_mode) does.
    pub(crate) fn set_modified(&mut self, operand: &[u8], time: SystemTime) -> FileResult<()> {
        let located = self.locate(operand)?;
        self.stat_located(&located, true)?;
        if time < SystemTime::UNIX_EPOCH {
            return Err(self.disk.refuse("a file's time before 1970".to_owned()));
        }
        self.disk.host().set_modified(&located.path, time)
    }
}
