//! The files and folders, and the rules for their names.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::time::SystemTime;

use fuser::{Errno, FileAttr, FileType, INodeNo, Owner, RenameFlags};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_public_assigned;

pub(crate) type Result<T> = std::result::Result<T, Errno>;

const LONGEST_NAME: usize = 255;

pub(crate) struct Node {
    pub(crate) attr: FileAttr,
    /// A file's contents, or a link's target.
    pub(crate) bytes: Vec<u8>,
    /// A folder's entries, by their folded names.
    pub(crate) entries: BTreeMap<String, Entry>,
    pub(crate) extended: BTreeMap<OsString, Vec<u8>>,
    /// How many references the kernel holds. A file without a name lives on while there is one.
    references: u64,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) name: OsString,
    pub(crate) node: INodeNo,
}

impl Node {
    fn new(ino: INodeNo, kind: FileType, mode: u32, uid: u32, gid: u32) -> Self {
        let now = SystemTime::now();
        let attr = FileAttr {
            ino,
            size: 0,
            blocks: 0,
            atime: now,
            mtime: now,
            ctime: now,
            crtime: now,
            kind,
            perm: (mode & 0o7777) as u16,
            nlink: 0,
            uid,
            gid,
            rdev: 0,
            blksize: 4096,
            flags: 0,
        };
        Self { attr, bytes: Vec::new(), entries: BTreeMap::new(), extended: BTreeMap::new(), references: 0 }
    }

    /// Brings the size and the times up to date after a change to the contents.
    pub(crate) fn note_change(&mut self) {
        self.attr.size = self.bytes.len() as u64;
        self.attr.blocks = self.attr.size.div_ceil(512);
        self.attr.mtime = SystemTime::now();
        self.attr.ctime = self.attr.mtime;
    }
}

/// What all spellings of `name` have in common.
fn fold(name: &OsStr) -> String {
    let name = name.to_string_lossy();
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    caseless::Caseless::default_case_fold(name.nfd()).nfd().collect()
}

fn check_new_name(name: &OsStr) -> Result<()> {
    let is_private = |c: char| ('\u{e000}'..='\u{f8ff}').contains(&c);
    match name.to_str() {
        Some(name) if name.len() > LONGEST_NAME => Err(Errno::ENAMETOOLONG),
        Some(name) if name.chars().all(|c| is_public_assigned(c) || is_private(c)) => Ok(()),
        _ => Err(Errno::EILSEQ),
    }
}

pub(crate) struct Tree {
    nodes: HashMap<INodeNo, Node>,
    last_number: u64,
}

impl Tree {
    /// An empty root in which every user may make files, as in `/tmp`.
    pub(crate) fn new() -> Self {
        let mut root = Node::new(INodeNo::ROOT, FileType::Directory, 0o1777, 0, 0);
        root.attr.nlink = 1;
        Self { nodes: HashMap::from([(INodeNo::ROOT, root)]), last_number: INodeNo::ROOT.0 }
    }

    pub(crate) fn node(&mut self, number: INodeNo) -> Result<&mut Node> {
        self.nodes.get_mut(&number).ok_or(Errno::ENOENT)
    }

    fn find(&mut self, folder: INodeNo, name: &OsStr) -> Result<INodeNo> {
        if name.len() > LONGEST_NAME {
            return Err(Errno::ENAMETOOLONG);
        }
        self.node(folder)?.entries.get(&fold(name)).map(|entry| entry.node).ok_or(Errno::ENOENT)
    }

    /// Finds an entry for the kernel, which then holds a reference to it.
    pub(crate) fn look_up(&mut self, folder: INodeNo, name: &OsStr) -> Result<FileAttr> {
        let number = self.find(folder, name)?;
        let node = self.node(number)?;
        node.references += 1;
        Ok(node.attr)
    }

    pub(crate) fn forget(&mut self, number: INodeNo, references: u64) {
        let Ok(node) = self.node(number) else { return };
        node.references = node.references.saturating_sub(references);
        if node.references == 0 && node.attr.nlink == 0 {
            self.nodes.remove(&number);
        }
    }

    /// Makes a node that has no name yet.
    pub(crate) fn make(&mut self, kind: FileType, mode: u32, owner: Owner, bytes: &[u8]) -> INodeNo {
        self.last_number += 1;
        let number = INodeNo(self.last_number);
        let mut node = Node::new(number, kind, mode, owner.uid, owner.gid);
        node.bytes = bytes.to_vec();
        node.note_change();
        self.nodes.insert(number, node);
        number
    }

    /// Gives `node` a new name, and the kernel a reference to it.
    pub(crate) fn link(&mut self, node: INodeNo, folder: INodeNo, name: &OsStr) -> Result<FileAttr> {
        check_new_name(name)?;
        if self.find(folder, name).is_ok() {
            return Err(Errno::EEXIST);
        }
        self.put(node, folder, name)?;
        self.look_up(folder, name)
    }

    pub(crate) fn unlink(&mut self, folder: INodeNo, name: &OsStr) -> Result<()> {
        let node = self.find(folder, name)?;
        if !self.node(node)?.entries.is_empty() {
            return Err(Errno::ENOTEMPTY);
        }
        self.take(folder, name).map(drop)
    }

    /// The kernel has checked the kinds of the two entries, and that a folder does not move into itself.
    pub(crate) fn rename(&mut self, from: (INodeNo, &OsStr), to: (INodeNo, &OsStr), flags: RenameFlags) -> Result<()> {
        check_new_name(to.1)?;
        if flags.contains(RenameFlags::RENAME_EXCHANGE) {
            self.find(from.0, from.1).and(self.find(to.0, to.1))?;
            let (first, second) = (self.take(from.0, from.1)?, self.take(to.0, to.1)?);
            self.put(first.node, to.0, &second.name)?;
            return self.put(second.node, from.0, &first.name);
        }
        self.find(from.0, from.1)?;
        match self.find(to.0, to.1) {
            Ok(_) if flags.contains(RenameFlags::RENAME_NOREPLACE) => return Err(Errno::EEXIST),
            Ok(_) => self.unlink(to.0, to.1)?,
            Err(_) => {}
        }
        let moved = self.take(from.0, from.1)?;
        self.put(moved.node, to.0, to.1)
    }

    fn put(&mut self, node: INodeNo, folder: INodeNo, name: &OsStr) -> Result<()> {
        let folder = self.node(folder)?;
        folder.entries.insert(fold(name), Entry { name: name.to_owned(), node });
        folder.note_change();
        let attr = &mut self.node(node)?.attr;
        attr.nlink += 1;
        attr.ctime = SystemTime::now();
        Ok(())
    }

    fn take(&mut self, folder: INodeNo, name: &OsStr) -> Result<Entry> {
        let folder = self.node(folder)?;
        let entry = folder.entries.remove(&fold(name)).ok_or(Errno::ENOENT)?;
        folder.note_change();
        let attr = &mut self.node(entry.node)?.attr;
        attr.nlink -= 1;
        attr.ctime = SystemTime::now();
        Ok(entry)
    }
}
