//! The system calls that only look. Each takes an operand as the script gave it.

use bstr::BString;

use super::operand::{Located, parent};
use crate::interpreter::Shell;
use crate::{FileError, FileResult, FolderEntry, Kind, Stat};

impl Shell {
    /// Describes what `operand` leads to.
    pub(crate) fn stat(&mut self, operand: &[u8]) -> FileResult<Stat> {
        self.describe(operand, true)
    }

    /// Describes `operand` itself, also if it is a link.
    pub(crate) fn lstat(&mut self, operand: &[u8]) -> FileResult<Stat> {
        self.describe(operand, false)
    }

    /// Describes `operand`, or if `follow` what a link there leads to.
    pub(crate) fn describe(&mut self, operand: &[u8], follow: bool) -> FileResult<Stat> {
        let located = self.locate(operand)?;
        match self.device(&located.path) {
            Some(device) => Ok(device?.borrow().stat()),
            None => self.stat_located(&located, follow),
        }
    }

    pub(super) fn stat_located(&mut self, located: &Located, follow: bool) -> FileResult<Stat> {
        let stat = self.disk.host().stat(&located.path, follow || located.wants_folder)?;
        if located.wants_folder && !stat.is_folder() { Err(FileError::NotAFolder) } else { Ok(stat) }
    }

    /// Whether `operand` lies where the script may look. A command asks before it looks where the script did not say.
    pub(crate) fn is_mounted(&mut self, operand: &[u8]) -> bool {
        self.locate(operand).is_ok_and(|located| self.disk.host().is_mounted(&located.path))
    }

    /// The id of the user with this name.
    pub(crate) fn user_id(&mut self, name: &str) -> Option<u32> {
        self.disk.host().user_id(name)
    }

    /// A folder's entries without `.` and `..`, sorted bytewise. Links are described, not followed.
    pub(crate) fn list(&mut self, operand: &[u8]) -> FileResult<Vec<FolderEntry>> {
        let Located { path, .. } = self.locate(operand)?;
        let mut entries = self.disk.host().list(&path)?;
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        for FolderEntry { name, .. } in &entries {
            self.disk.check_characters(name.as_bytes());
            // A host shows such a name with U+FFFD in it, and then finds no entry by what it showed.
            let may_be_mangled = name.contains(char::REPLACEMENT_CHARACTER);
            if may_be_mangled && self.lstat(format!("{path}/{name}").as_bytes()).is_err() {
                return Err(self.disk.refuse(format!("the folder {path}, where the name {name:?} is not UTF-8")));
            }
        }
        Ok(entries)
    }

    /// Reads a whole file. `/dev/null`, `/dev/stdin` and the paths of `<(...)` are files too.
    pub(crate) fn read(&mut self, operand: &[u8]) -> FileResult<Vec<u8>> {
        let stream = self.open_to_read(operand)?;
        Ok(self.take_all(&stream))
    }

    /// Reads a whole file, or what is left of standard input if `operand` is `-`.
    pub(crate) fn read_input(&mut self, operand: &[u8]) -> FileResult<Vec<u8>> {
        if operand == b"-" { Ok(self.take_input()) } else { self.read(operand) }
    }

    /// The text of a link. Anything else is `Invalid`.
    pub(crate) fn read_link(&mut self, operand: &[u8]) -> FileResult<BString> {
        let located = self.locate(operand)?;
        if self.stat_located(&located, false)?.kind != Kind::Link {
            return Err(FileError::Invalid);
        }
        self.disk.host().read_link(&located.path).map(BString::from)
    }

    /// The absolute path without links. What follows the last `..` in `operand` need not exist.
    pub(crate) fn real_path(&mut self, operand: &[u8]) -> FileResult<String> {
        let located = self.locate(operand)?;
        // The host knows nothing of the shell's own devices.
        if located.path == "/dev/null" { Ok(located.path) } else { self.disk.real_path(&located.path) }
    }

    /// Whether both operands lead to one entry that exists: through links, hard links, or another spelling.
    pub(crate) fn is_same_file(&mut self, one: &[u8], other: &[u8]) -> bool {
        let (Ok(first), Ok(second)) = (self.stat(one), self.stat(other)) else { return false };
        match (first.on_disk, second.on_disk) {
            (Some(first), Some(second)) if first.id == second.id => true,
            _ => matches!((self.real_path(one), self.real_path(other)), (Ok(first), Ok(second)) if first == second),
        }
    }

    /// Whether `to` is only another spelling of the name `from`, as `notes.txt` is of `Notes.txt` on a Mac.
    pub(crate) fn is_respelling(&mut self, from: &[u8], to: &[u8]) -> bool {
        let (Ok(from), Ok(to)) = (self.locate(from), self.locate(to)) else { return false };
        let have_other_names = from.path.rsplit('/').next() != to.path.rsplit('/').next();
        let mut is_plain = |it: &Located| {
            let is_entry = !it.ends_in_dots && self.device(&it.path).is_none();
            is_entry && self.disk.host().stat(&it.path, false).is_ok_and(|stat| stat.kind != Kind::Link)
        };
        if !have_other_names || !is_plain(&from) || !is_plain(&to) {
            return false;
        }
        matches!((self.real_entry(&from.path), self.real_entry(&to.path)), (Ok(from), Ok(to)) if from == to)
    }

    /// The real path of the entry at `path`, which is no link, or else of the link itself.
    pub(super) fn real_entry(&mut self, path: &str) -> FileResult<String> {
        if !self.disk.host().stat(path, false).is_ok_and(|stat| stat.kind == Kind::Link) {
            return self.disk.real_path(path);
        }
        let name = path.rsplit('/').next().unwrap_or_default();
        Ok(format!("{}/{name}", self.disk.real_path(parent(path))?.trim_end_matches('/')))
    }
}
