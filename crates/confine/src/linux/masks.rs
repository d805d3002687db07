//! What is mounted over a hidden path. Opening a mask or writing to it is an error, for root too.
//!
//! Two of them rest on how an overlay file system works: it reaches its layers with the rights of the thread that made it,
//! whoever uses it later.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{io, thread};

use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MountFlags, fsconfig_create, fsconfig_set_string, fsmount, fsopen, mount,
};
use rustix::thread::{CapabilitySet, capabilities, remove_capability_from_bounding_set, set_capabilities};

use super::landlock;
use super::mounts::{attach, make_read_only};
use crate::confinement::Confinement;

const MASKS: &str = "/dev/masks";
pub(crate) const LOCKED_FOLDER: &str = "/dev/masks/folder";
pub(crate) const LOCKED_FILE: &str = "/dev/masks/file";
/// Only what is known by name can be reached in it.
const FOLDER_WITH_HATCH: &str = "/dev/masks/hatch";
/// An overlay that cannot be written needs two layers.
const EMPTY_LAYER: &str = "/dev/empty";

/// The masks for one confinement.
pub(crate) struct Masks<'a> {
    confinement: &'a Confinement,
    /// For a folder, a view in which its files look as they are, and cannot be opened.
    closed_views: BTreeMap<&'a Path, PathBuf>,
}

impl<'a> Masks<'a> {
    /// Lays them out in `/dev`, which must be a scratch mount.
    pub(crate) fn make(confinement: &'a Confinement) -> io::Result<Self> {
        fs::create_dir(EMPTY_LAYER)?;
        fs::create_dir(MASKS)?;
        mount("soulfs", MASKS, "tmpfs", MountFlags::empty(), None)?;
        File::options().write(true).create_new(true).mode(0o000).open(LOCKED_FILE)?;
        DirBuilder::new().mode(0o000).create(LOCKED_FOLDER)?;
        DirBuilder::new().mode(0o100).create(FOLDER_WITH_HATCH)?;
        if let Some(name) = confinement.hatch.as_deref().and_then(Path::file_name) {
            fs::create_dir(Path::new(FOLDER_WITH_HATCH).join(name))?;
        }
        make_read_only(MASKS.as_ref())?;
        lock_against_root()?;

        let mut closed_views = BTreeMap::new();
        for (number, folder) in confinement.with_true_stat.iter().filter_map(|file| file.parent()).enumerate() {
            // Without a view the plain mask serves, and git says that it cannot read the file.
            if !closed_views.contains_key(folder)
                && let Ok(view) = closed_view(folder, number)
            {
                closed_views.insert(folder, view);
            }
        }
        Ok(Self { confinement, closed_views })
    }

    /// The one for the hidden `path`.
    pub(crate) fn of(&self, path: &Path) -> PathBuf {
        if self.confinement.hatch.as_deref().and_then(Path::parent) == Some(path) {
            return FOLDER_WITH_HATCH.into();
        }
        if path.is_dir() {
            return LOCKED_FOLDER.into();
        }
        self.in_closed_view(path).unwrap_or_else(|| LOCKED_FILE.into())
    }

    /// `file` in the view of its folder, if the kernel does refuse to open it there.
    fn in_closed_view(&self, file: &Path) -> Option<PathBuf> {
        let mask = self.closed_views.get(file.parent()?)?.join(file.file_name()?);
        let is_closed = File::open(&mask).is_err_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied);
        (is_closed && mask.is_file()).then_some(mask)
    }
}

/// Root ignores modes, and would take the masks for empty files and folders. So would anyone in a further user namespace.
/// The masks are therefore covered with an overlay of themselves, made without that right. On a kernel that gives no
/// overlay, root loses the right everywhere.
fn lock_against_root() -> io::Result<()> {
    let all_rights = capabilities(None)?;
    let mut fewer_rights = all_rights;
    fewer_rights.effective.remove(CapabilitySet::DAC_OVERRIDE | CapabilitySet::DAC_READ_SEARCH);
    set_capabilities(None, fewer_rights)?;
    let overlay = overlay_of(MASKS);
    set_capabilities(None, all_rights)?;
    match overlay {
        Ok(overlay) => attach(&overlay, MASKS.as_ref()),
        Err(_) => Ok(remove_capability_from_bounding_set(CapabilitySet::DAC_OVERRIDE)?),
    }
}

/// Mounts an overlay of `folder`, made by a thread that Landlock lets open nothing. Gives where it is.
fn closed_view(folder: &Path, number: usize) -> io::Result<PathBuf> {
    // The folder's own name could be taken for several layers.
    let layer = format!("/dev/layer{number}");
    symlink(folder, &layer)?;
    let maker = thread::Builder::new().spawn(move || {
        landlock::allow_only_reading(&[])?;
        overlay_of(&layer)
    })?;
    let overlay = maker.join().map_err(|_| io::ErrorKind::Other)??;
    let view = PathBuf::from(format!("/dev/closed{number}"));
    fs::create_dir(&view)?;
    attach(&overlay, &view)?;
    Ok(view)
}

/// A read-only overlay that shows `layer`, and is mounted nowhere yet.
fn overlay_of(layer: &str) -> io::Result<OwnedFd> {
    let overlay = fsopen("overlay", FsOpenFlags::FSOPEN_CLOEXEC)?;
    fsconfig_set_string(&overlay, "lowerdir", format!("{layer}:{EMPTY_LAYER}"))?;
    fsconfig_create(&overlay)?;
    Ok(fsmount(&overlay, FsMountFlags::FSMOUNT_CLOEXEC, MountAttrFlags::MOUNT_ATTR_RDONLY)?)
}
