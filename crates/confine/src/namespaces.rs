//! Confinement by mounts. The process keeps its id, its network and its terminal: only its view of some paths changes.

use std::fs::{self, DirBuilder, File};
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;
use std::{env, io, thread};

use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use rustix::fs::{CWD, StatVfsMountFlags, statvfs};
use rustix::mount::{
    MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, mount, mount_bind, mount_bind_recursive,
    mount_change, mount_remount, move_mount, open_tree,
};
use rustix::process::{getegid, geteuid};
use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};

use crate::confinement::Confinement;

/// The work is laid out here, and then covered with what was here before. It is a mount point on every system.
const BACKSTAGE: &str = "/dev";
const SECOND_VIEW: &str = "/dev/view";
const LOCKED_FOLDER: &str = "/dev/masks/folder";
/// Only what is known by name can be reached in it.
const FOLDER_WITH_HATCH: &str = "/dev/masks/hatch";
/// A device on a mount that allows none. Not even root can open it.
const LOCKED_FILE: &str = "/dev/null";
const SEALED: MountFlags = MountFlags::RDONLY.union(MountFlags::NODEV).union(MountFlags::NOSUID);
/// With one of these, root could get past the mounts.
const ESCAPES: [CapabilitySet; 4] =
    [CapabilitySet::SYS_ADMIN, CapabilitySet::SYS_PTRACE, CapabilitySet::DAC_READ_SEARCH, CapabilitySet::SYS_RAWIO];

/// Gives this process mounts of its own. Root needs no user namespace for that, and would lose others' files in one.
pub(crate) fn enter() -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    if user == 0 {
        return Ok(unshare(CloneFlags::CLONE_NEWNS)?);
    }
    // A thread that has just been joined may not have left the kernel's list yet.
    let mut tries = 0..100;
    while let Err(cause) = unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS) {
        if cause != Errno::EINVAL || tries.next().is_none() {
            return Err(cause.into());
        }
        thread::sleep(Duration::from_micros(200));
    }
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// Needs [`enter`] first. The next program that this process runs has no right to undo it.
pub(crate) fn apply(confinement: &Confinement) -> io::Result<()> {
    let cwd = env::current_dir();
    mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
    let (whole_tree, devices) = (detached_copy("/".as_ref())?, detached_copy(BACKSTAGE.as_ref())?);
    let null_device = detached_copy(LOCKED_FILE.as_ref())?;
    mount("soulfs", BACKSTAGE, "tmpfs", MountFlags::empty(), None)?;

    make_masks(confinement, &null_device)?;
    pin_folders(confinement, &whole_tree)?;
    for path in confinement.outermost_unchangeable() {
        about(path, mount_bind_recursive(path, path).map_err(io::Error::from).and_then(|()| make_read_only(path)))?;
    }
    let hatch = confinement.hatch.as_deref().map(|hatch| io::Result::Ok((hatch, detached_copy(hatch)?))).transpose()?;
    for path in confinement.outermost_hidden() {
        let mask = match &hatch {
            Some((hatch, _)) if hatch.parent() == Some(path) => FOLDER_WITH_HATCH,
            _ if path.is_dir() => LOCKED_FOLDER,
            _ => LOCKED_FILE,
        };
        about(path, mount_bind(mask, path).map_err(io::Error::from))?;
    }
    hatch.iter().try_for_each(|(hatch, copy)| about(hatch, attach(copy, hatch)))?;
    attach(&devices, BACKSTAGE.as_ref())?;

    // The old working directory lies under the new mounts.
    cwd.map_or(Ok(()), env::set_current_dir)?;
    Ok(ESCAPES.into_iter().try_for_each(remove_capability_from_bounding_set)?)
}

/// A path that has gone since it was found needs no guard.
fn about(path: &Path, done: io::Result<()>) -> io::Result<()> {
    match done {
        Err(cause) if path.exists() => Err(io::Error::new(cause.kind(), format!("{}: {cause}", path.display()))),
        _ => Ok(()),
    }
}

fn detached_copy(path: &Path) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    Ok(open_tree(CWD, path, flags)?)
}

fn attach(copy: &OwnedFd, path: &Path) -> io::Result<()> {
    Ok(move_mount(copy, "", CWD, path, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}

/// What is mounted over a hidden path. Opening or writing to any of them is an error.
fn make_masks(confinement: &Confinement, null_device: &OwnedFd) -> io::Result<()> {
    let masks = Path::new("/dev/masks");
    fs::create_dir(masks)?;
    mount("soulfs", masks, "tmpfs", MountFlags::empty(), None)?;
    DirBuilder::new().mode(0).create(LOCKED_FOLDER)?;
    DirBuilder::new().mode(0o100).create(FOLDER_WITH_HATCH)?;
    let hatch_name = confinement.hatch.as_ref().and_then(|hatch| hatch.file_name());
    hatch_name.map_or(Ok(()), |name| fs::create_dir(Path::new(FOLDER_WITH_HATCH).join(name)))?;
    mount_remount(masks, MountFlags::BIND | SEALED, "")?;

    File::create(LOCKED_FILE)?;
    attach(null_device, LOCKED_FILE.as_ref())?;
    remount(LOCKED_FILE.as_ref(), SEALED)
}

/// Linux refuses to rename a folder that is a mount point anywhere in the namespace. Making it one in a second view of the
/// tree, which nobody can reach, leaves it an ordinary folder in the first: files can still be moved in and out of it.
fn pin_folders(confinement: &Confinement, whole_tree: &OwnedFd) -> io::Result<()> {
    fs::create_dir(SECOND_VIEW)?;
    attach(whole_tree, SECOND_VIEW.as_ref())?;
    // Innermost first, since each mount covers what lies below it.
    for folder in confinement.folders_above().into_iter().rev() {
        let in_view = Path::new(SECOND_VIEW).join(folder.strip_prefix("/").unwrap_or(folder));
        about(folder, mount_bind(LOCKED_FOLDER, in_view).map_err(io::Error::from))?;
    }
    Ok(())
}

fn make_read_only(mount_point: &Path) -> io::Result<()> {
    remount(mount_point, MountFlags::RDONLY)
}

/// Adds `flags` to a mount. A user namespace may not drop those that it has.
fn remount(mount_point: &Path, mut flags: MountFlags) -> io::Result<()> {
    let has = statvfs(mount_point)?.f_flag;
    flags.set(MountFlags::NOEXEC, has.contains(StatVfsMountFlags::NOEXEC));
    for (old, kept) in [(StatVfsMountFlags::NOSUID, MountFlags::NOSUID), (StatVfsMountFlags::NODEV, MountFlags::NODEV)]
    {
        flags.set(kept, flags.contains(kept) || has.contains(old));
    }
    Ok(mount_remount(mount_point, MountFlags::BIND | flags, "")?)
}
