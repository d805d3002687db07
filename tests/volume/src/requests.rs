//! The kernel's requests, answered from the tree. Locks, permissions and memory maps are left to the kernel.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use fuser::{
    BsdFileFlags, Errno, FileAttr, FileHandle, FileType, Filesystem, FopenFlags, Generation, INodeNo, LockOwner,
    OpenFlags, Owner, RenameFlags, ReplyAttr, ReplyData, ReplyDirectory, ReplyEmpty, ReplyEntry, ReplyOpen, ReplyWrite,
    ReplyXattr, Request, TimeOrNow, WriteFlags,
};

use crate::tree::{Result, Tree};

/// The kernel may not remember a name: it would not know that removing one spelling removes the others.
const NAMES_KEPT: Duration = Duration::ZERO;
/// Every change goes through the kernel, so it may remember attributes.
const ATTRIBUTES_KEPT: Duration = Duration::from_secs(60);

/// The error numbers with which syncs fail, or 0.
#[derive(Clone, Copy, Default)]
pub(crate) struct SyncErrors {
    pub(crate) files: i32,
    pub(crate) folders: i32,
}

type Listing = Vec<(INodeNo, FileType, OsString)>;

pub(crate) struct Volume {
    tree: Mutex<Tree>,
    /// What each open folder held when it was last read from its start.
    listings: Mutex<HashMap<u64, Listing>>,
    next_handle: AtomicU64,
    sync_errors: Arc<Mutex<SyncErrors>>,
}

impl Volume {
    pub(crate) fn new(sync_errors: Arc<Mutex<SyncErrors>>) -> Self {
        Self { tree: Mutex::new(Tree::new()), listings: Mutex::default(), next_handle: AtomicU64::new(1), sync_errors }
    }

    fn tree(&self) -> MutexGuard<'_, Tree> {
        self.tree.lock().unwrap()
    }

    fn listing(&self, folder: INodeNo) -> Result<Listing> {
        let mut tree = self.tree();
        let mut listing = vec![(folder, FileType::Directory, ".".into()), (folder, FileType::Directory, "..".into())];
        for entry in tree.node(folder)?.entries.clone().into_values() {
            listing.push((entry.node, tree.node(entry.node)?.attr.kind, entry.name));
        }
        Ok(listing)
    }
}

fn send_entry(reply: ReplyEntry, entry: Result<FileAttr>) {
    match entry {
        Ok(attr) => reply.entry_with_ttls(&ATTRIBUTES_KEPT, &NAMES_KEPT, &attr, Generation(0)),
        Err(errno) => reply.error(errno),
    }
}

fn send_attr(reply: ReplyAttr, attr: Result<FileAttr>) {
    match attr {
        Ok(attr) => reply.attr(&ATTRIBUTES_KEPT, &attr),
        Err(errno) => reply.error(errno),
    }
}

fn send_done(reply: ReplyEmpty, done: Result<()>) {
    match done {
        Ok(()) => reply.ok(),
        Err(errno) => reply.error(errno),
    }
}

fn send_synced(reply: ReplyEmpty, error: i32) {
    send_done(reply, if error == 0 { Ok(()) } else { Err(Errno::from_i32(error)) });
}

/// A `room` of 0 asks only for the size.
fn send_extended(reply: ReplyXattr, room: u32, bytes: Result<Vec<u8>>) {
    match bytes {
        Ok(bytes) if room == 0 => reply.size(bytes.len() as u32),
        Ok(bytes) if bytes.len() > room as usize => reply.error(Errno::ERANGE),
        Ok(bytes) => reply.data(&bytes),
        Err(errno) => reply.error(errno),
    }
}

impl Filesystem for Volume {
    fn lookup(&self, _: &Request, folder: INodeNo, name: &OsStr, reply: ReplyEntry) {
        send_entry(reply, self.tree().look_up(folder, name));
    }

    fn forget(&self, _: &Request, node: INodeNo, references: u64) {
        self.tree().forget(node, references);
    }

    fn getattr(&self, _: &Request, node: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        send_attr(reply, self.tree().node(node).map(|node| node.attr));
    }

    fn setattr(
        &self,
        _: &Request,
        node: INodeNo,
        mode: Option<u32>,
        uid: Option<u32>,
        gid: Option<u32>,
        size: Option<u64>,
        accessed: Option<TimeOrNow>,
        modified: Option<TimeOrNow>,
        _: Option<SystemTime>,
        _: Option<FileHandle>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<SystemTime>,
        _: Option<BsdFileFlags>,
        _: bool,
        reply: ReplyAttr,
    ) {
        let time = |time| match time {
            TimeOrNow::SpecificTime(time) => time,
            TimeOrNow::Now => SystemTime::now(),
        };
        let changed = self.tree().node(node).map(|node| {
            if let Some(size) = size {
                node.bytes.resize(size as usize, 0);
                node.note_change();
            }
            let attr = &mut node.attr;
            attr.perm = mode.map_or(attr.perm, |mode| (mode & 0o7777) as u16);
            attr.uid = uid.unwrap_or(attr.uid);
            attr.gid = gid.unwrap_or(attr.gid);
            attr.atime = accessed.map_or(attr.atime, time);
            attr.mtime = modified.map_or(attr.mtime, time);
            attr.ctime = SystemTime::now();
            *attr
        });
        send_attr(reply, changed);
    }

    fn readlink(&self, request: &Request, node: INodeNo, reply: ReplyData) {
        self.read(request, node, FileHandle(0), 0, u32::MAX, OpenFlags(0), None, reply);
    }

    /// Without a `create`, the kernel makes regular files with this too.
    fn mknod(
        &self,
        _: &Request,
        folder: INodeNo,
        name: &OsStr,
        mode: u32,
        _: u32,
        _: u32,
        owner: Owner,
        reply: ReplyEntry,
    ) {
        let kind = match mode & 0o170000 {
            0o100000 => FileType::RegularFile,
            0o010000 => FileType::NamedPipe,
            0o140000 => FileType::Socket,
            _ => return reply.error(Errno::EPERM),
        };
        let mut tree = self.tree();
        let node = tree.make(kind, mode, owner, &[]);
        send_entry(reply, tree.link(node, folder, name));
    }

    fn mkdir(&self, _: &Request, folder: INodeNo, name: &OsStr, mode: u32, _: u32, owner: Owner, reply: ReplyEntry) {
        let mut tree = self.tree();
        let node = tree.make(FileType::Directory, mode, owner, &[]);
        send_entry(reply, tree.link(node, folder, name));
    }

    fn symlink(&self, _: &Request, folder: INodeNo, name: &OsStr, target: &Path, owner: Owner, reply: ReplyEntry) {
        let mut tree = self.tree();
        let node = tree.make(FileType::Symlink, 0o777, owner, target.as_os_str().as_bytes());
        send_entry(reply, tree.link(node, folder, name));
    }

    fn link(&self, _: &Request, node: INodeNo, folder: INodeNo, name: &OsStr, reply: ReplyEntry) {
        send_entry(reply, self.tree().link(node, folder, name));
    }

    fn unlink(&self, _: &Request, folder: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        send_done(reply, self.tree().unlink(folder, name));
    }

    fn rmdir(&self, _: &Request, folder: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        send_done(reply, self.tree().unlink(folder, name));
    }

    fn rename(
        &self,
        _: &Request,
        folder: INodeNo,
        name: &OsStr,
        new_folder: INodeNo,
        new_name: &OsStr,
        flags: RenameFlags,
        _: Option<Owner>,
        reply: ReplyEmpty,
    ) {
        send_done(reply, self.tree().rename((folder, name), (new_folder, new_name), flags));
    }

    fn read(
        &self,
        _: &Request,
        node: INodeNo,
        _: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        match self.tree().node(node) {
            Ok(node) => {
                let rest = node.bytes.get(offset as usize..).unwrap_or_default();
                reply.data(&rest[..rest.len().min(size as usize)]);
            }
            Err(errno) => reply.error(errno),
        }
    }

    fn write(
        &self,
        _: &Request,
        node: INodeNo,
        _: FileHandle,
        offset: u64,
        bytes: &[u8],
        _: WriteFlags,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        let mut tree = self.tree();
        let node = match tree.node(node) {
            Ok(node) => node,
            Err(errno) => return reply.error(errno),
        };
        let (start, end) = (offset as usize, offset as usize + bytes.len());
        node.bytes.resize(node.bytes.len().max(end), 0);
        node.bytes[start..end].copy_from_slice(bytes);
        node.note_change();
        reply.written(bytes.len() as u32);
    }

    fn fsync(&self, _: &Request, _: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        send_synced(reply, self.sync_errors.lock().unwrap().files);
    }

    fn fsyncdir(&self, _: &Request, _: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        send_synced(reply, self.sync_errors.lock().unwrap().folders);
    }

    fn opendir(&self, _: &Request, _: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        reply.opened(FileHandle(self.next_handle.fetch_add(1, Ordering::Relaxed)), FopenFlags::empty());
    }

    fn readdir(&self, _: &Request, folder: INodeNo, handle: FileHandle, offset: u64, mut reply: ReplyDirectory) {
        let mut listings = self.listings.lock().unwrap();
        let listing = listings.entry(handle.0).or_default();
        if offset == 0 {
            *listing = self.listing(folder).unwrap_or_default();
        }
        for (position, (node, kind, name)) in listing.iter().enumerate().skip(offset as usize) {
            let is_full = reply.add(*node, position as u64 + 1, *kind, name);
            if is_full {
                break;
            }
        }
        reply.ok();
    }

    fn releasedir(&self, _: &Request, _: INodeNo, handle: FileHandle, _: OpenFlags, reply: ReplyEmpty) {
        self.listings.lock().unwrap().remove(&handle.0);
        reply.ok();
    }

    fn setxattr(&self, _: &Request, node: INodeNo, name: &OsStr, value: &[u8], _: i32, _: u32, reply: ReplyEmpty) {
        // APFS has no such lists. `sed -i` would set a file's mode by one, which the volume does not apply.
        if name.as_bytes().starts_with(b"system.posix_acl") {
            return reply.error(Errno::ENOTSUP);
        }
        let set = self.tree().node(node).map(|node| node.extended.insert(name.to_owned(), value.to_vec()));
        send_done(reply, set.map(drop));
    }

    fn getxattr(&self, _: &Request, node: INodeNo, name: &OsStr, room: u32, reply: ReplyXattr) {
        let value = self.tree().node(node).and_then(|node| node.extended.get(name).cloned().ok_or(Errno::NO_XATTR));
        send_extended(reply, room, value);
    }

    fn listxattr(&self, _: &Request, node: INodeNo, room: u32, reply: ReplyXattr) {
        let terminated = |name: &OsString| [name.as_bytes(), b"\0"].concat();
        let names = self.tree().node(node).map(|node| node.extended.keys().flat_map(terminated).collect());
        send_extended(reply, room, names);
    }
}
