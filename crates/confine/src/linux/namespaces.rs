//! Confinement by mounts. The process keeps its id, its network and its terminal: only its view of some paths changes.

use std::collections::BTreeSet;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io, thread};

use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind, mount_bind_recursive, mount_change};
use rustix::process::{getegid, geteuid};
use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};

use super::masks::{LOCKED_FILE, LOCKED_FOLDER, Masks};
use super::mounts::{attach, detached_copy, make_read_only};
use super::ssh;
use crate::confinement::Confinement;

/// The work is laid out here, and then covered with what was here before. It is a mount point on every system.
const BACKSTAGE: &str = "/dev";
const SECOND_VIEW: &str = "/dev/view";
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
///
/// `ssh_settings` is what [`ssh::roots_settings`] gave before that.
pub(crate) fn apply(confinement: &Confinement, ssh_settings: &BTreeSet<PathBuf>) -> io::Result<()> {
    let cwd = env::current_dir();
    mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
    let (whole_tree, devices) = (detached_copy("/".as_ref())?, detached_copy(BACKSTAGE.as_ref())?);
    mount("soulfs", BACKSTAGE, "tmpfs", MountFlags::empty(), None)?;

    let masks = Masks::make(confinement)?;
    pin_the_way(confinement, &whole_tree)?;
    ssh::cover_with_copies(ssh_settings)?;
    for path in confinement.outermost_unchangeable() {
        about(path, mount_bind_recursive(path, path).map_err(io::Error::from).and_then(|()| make_read_only(path)))?;
    }
    let hatch = confinement.hatch.as_deref().map(|hatch| io::Result::Ok((hatch, detached_copy(hatch)?))).transpose()?;
    for path in confinement.outermost_hidden() {
        about(path, mount_bind(masks.of(path), path).map_err(io::Error::from))?;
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
        Err(cause) if path.symlink_metadata().is_ok() => {
            Err(io::Error::new(cause.kind(), format!("{}: {cause}", path.display())))
        }
        _ => Ok(()),
    }
}

/// Linux refuses to rename or remove what is a mount point anywhere in the namespace. Making a folder or a link one in a
/// second view of the tree, which nobody can reach, leaves it as it was in the first: files can still be moved in and out
/// of the folder, and the link can be followed.
fn pin_the_way(confinement: &Confinement, whole_tree: &OwnedFd) -> io::Result<()> {
    fs::create_dir(SECOND_VIEW)?;
    attach(whole_tree, SECOND_VIEW.as_ref())?;
    let in_view = |path: &Path| Path::new(SECOND_VIEW).join(path.strip_prefix("/").unwrap_or(path));
    // Innermost first, since each mount covers what lies below it.
    for link in &confinement.way.links {
        about(link, attach(&detached_copy(LOCKED_FILE.as_ref())?, &in_view(link)))?;
    }
    for folder in confinement.folders_above().into_iter().rev() {
        about(folder, mount_bind(LOCKED_FOLDER, in_view(folder)).map_err(io::Error::from))?;
    }
    Ok(())
}
