//! A folder can have a second path that is no link: a Mac's `/Users` is also `/System/Volumes/Data/Users`, and a bind
//! mount does the same on Linux. Only the folder's device and inode tell.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use soulfs_vfs::locked;

use super::follow_links;

/// Where a Mac shows the volume that holds `/Users`.
const DATA_VOLUME: &str = "System/Volumes/Data";

type FolderId = (u64, u64);

/// Tells the second paths of some folders, and of those above them. It looks at nothing until it is asked.
pub struct SecondPaths {
    folders: Vec<PathBuf>,
    /// The first path of each of them, and of each folder above one.
    known: OnceLock<HashMap<FolderId, PathBuf>>,
    /// The answer for each folder that held a path which was asked about.
    answers: Mutex<HashMap<PathBuf, Option<PathBuf>>>,
}

fn id(folder: &Path) -> Option<FolderId> {
    fs::symlink_metadata(folder).ok().filter(fs::Metadata::is_dir).map(|meta| (meta.dev(), meta.ino()))
}

fn real(path: &Path) -> PathBuf {
    follow_links(Path::new("/"), path)
}

/// The path without its first name, without its first two, and so on, after the path itself.
fn endings(path: &Path) -> impl Iterator<Item = PathBuf> {
    (0..=path.iter().count()).map(|skipped| path.iter().skip(skipped).collect())
}

impl SecondPaths {
    /// The folders are absolute, and need not exist.
    pub fn of(folders: Vec<PathBuf>) -> Self {
        Self { folders, known: OnceLock::new(), answers: Mutex::default() }
    }

    fn known(&self) -> &HashMap<FolderId, PathBuf> {
        self.known.get_or_init(|| {
            let mut known = HashMap::new();
            for folder in &self.folders {
                for above in real(folder).ancestors() {
                    let Some(id) = id(above) else { continue };
                    known.entry(id).or_insert_with(|| above.to_owned());
                }
            }
            known
        })
    }

    /// The first path of `path`, if that is a second one. It has no links in it, and need not exist.
    pub fn first_path(&self, path: &Path) -> Option<PathBuf> {
        if let Some(first) = id(path).and_then(|id| self.known().get(&id)) {
            return (first != path).then(|| first.clone());
        }
        let (folder, name) = path.parent().zip(path.file_name())?;
        let answers = || locked(&self.answers);
        let earlier = answers().get(folder).cloned();
        let first = earlier.unwrap_or_else(|| {
            let first = self.first_path_of_folder(folder);
            answers().insert(folder.to_owned(), first.clone());
            first
        });
        Some(first?.join(name))
    }

    fn first_path_of_folder(&self, folder: &Path) -> Option<PathBuf> {
        let (above, first) = folder.ancestors().find_map(|above| Some((above, self.known().get(&id(above)?)?)))?;
        let rest = folder.strip_prefix(above).ok()?;
        (first != above).then(|| first.iter().chain(rest).collect())
    }

    /// How many levels below `folder` a second path of `wanted` lies, if one does there. Neither has links in it.
    ///
    /// It tries the places that end as the first path does, which is where a Mac has them.
    pub fn depth_below(folder: &Path, wanted: &Path) -> Option<usize> {
        let wanted_id = id(wanted)?;
        for volume in endings(Path::new(DATA_VOLUME)).filter(|volume| id(&folder.join(volume)).is_some()) {
            for ending in endings(wanted.strip_prefix("/").ok()?).filter(|ending| *ending != Path::new("")) {
                let place = folder.join(&volume).join(&ending);
                if place != wanted && id(&place) == Some(wanted_id) && real(&place) == place {
                    return Some(volume.iter().count() + ending.iter().count());
                }
            }
        }
        None
    }
}
