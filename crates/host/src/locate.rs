//! Telling a mounted folder under another of its paths: through a link, in another case, or where it is mounted twice,
//! as a Mac's `/Users` also is at `/System/Volumes/Data/Users`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::spelling::{Speller, fold};

/// The absolute `path` with each name, as far as its first link, as its volume has stored it.
pub fn stored_path(path: &Path) -> PathBuf {
    let relative = path.to_str().and_then(|path| path.strip_prefix('/'));
    match relative.and_then(|relative| Speller::default().spell(Path::new("/"), relative)) {
        Some(spelling) => Path::new("/").join(spelling.stored),
        None => path.to_owned(),
    }
}

/// The rest of `path` below the folder `root`, if it leads there in any way. `root` is a [`stored_path`].
///
/// Only links to folders are followed, so `/dev/stdout` never stands for the file that it happens to lead to.
pub fn path_below(root: &Path, path: &Path, follow_last: bool) -> Option<String> {
    let is_folder = |place: &&Path| {
        let meta = if follow_last || *place != path { fs::metadata(place) } else { fs::symlink_metadata(place) };
        meta.is_ok_and(|meta| meta.is_dir())
    };
    let folder = path.ancestors().find(is_folder)?;
    let real_folder = fs::canonicalize(folder).ok()?;

    let id = |place: &Path| fs::metadata(place).ok().map(|meta| (meta.dev(), meta.ino()));
    let folded = |place: &Path| fold(&place.to_string_lossy());
    let (root_id, folded_root) = (id(root)?, folded(root));
    // Some volumes give each spelling an inode number of its own.
    let is_root =
        |place: &&Path| id(place) == Some(root_id) || (folded(place) == folded_root && stored_path(place) == root);
    let same_as_root = real_folder.ancestors().find(is_root)?;

    let names = real_folder.strip_prefix(same_as_root).ok()?.iter().chain(path.strip_prefix(folder).ok()?);
    names.collect::<PathBuf>().into_os_string().into_string().ok()
}
