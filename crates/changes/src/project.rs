//! Which project a folder belongs to, and where in the home its history is.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use soulfs_gate::{CHANGES_FOLDER, follow_links};
use soulfs_host::{Privacy, Replacement, stored_path};
use soulfs_vault::Revision;

use crate::clock::{self, Nanos};
use crate::look::Ignoring;

/// In a history's folder: the project's path.
const ROOT_FILE: &str = "root";
/// In a history's folder: why a call could not be recorded. It stays until the history has caught up.
const FAULT_FILE: &str = "fault";

/// Where one project's history is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProjectHistory {
    /// The project's folder, with no links in it.
    pub root: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) home: PathBuf,
}

/// Each project that has a history in `home`.
pub fn projects(home: &Path) -> Vec<ProjectHistory> {
    let folders = fs::read_dir(home.join(CHANGES_FOLDER).join("projects")).into_iter().flatten().flatten();
    let described = |folder: PathBuf| {
        let root = OsString::from_vec(fs::read(folder.join(ROOT_FILE)).ok()?).into();
        Some(ProjectHistory { root, folder, home: home.to_owned() })
    };
    let mut projects: Vec<_> = folders.filter_map(|entry| described(entry.path())).collect();
    projects.sort_by(|one, other| one.root.cmp(&other.root));
    projects
}

pub(crate) fn make_private_folder(folder: &Path) -> io::Result<()> {
    fs::DirBuilder::new().mode(0o700).recursive(true).create(folder)
}

/// A name for a file in the home that stands for `key`.
pub(crate) fn name_for(key: &[u8]) -> String {
    hex::encode(&Revision::of(key).digest()[..12])
}

pub(crate) fn real(path: &Path) -> PathBuf {
    follow_links(Path::new("/"), path)
}

fn is_repository(folder: &Path) -> bool {
    folder.join(".git").symlink_metadata().is_ok()
}

/// Whether `folder` holds far more than a project.
fn is_too_wide(folder: &Path) -> bool {
    static USER_HOME: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::home_dir().map(|home| real(&home)));
    let is_above_home = USER_HOME.as_ref().is_some_and(|home| home.starts_with(folder));
    let is_shared = ["/", "/tmp", "/private/tmp"].iter().any(|shared| folder == Path::new(shared));
    is_shared || USER_HOME.as_deref() == Some(folder) || (is_above_home && !is_repository(folder))
}

impl ProjectHistory {
    fn at(home: &Path, root: &Path) -> Self {
        let folder = home.join(CHANGES_FOLDER).join("projects").join(name_for(root.as_os_str().as_bytes()));
        Self { root: root.to_owned(), folder, home: home.to_owned() }
    }

    /// The project of an agent that works in the real `folder`. Any folder has one.
    pub(crate) fn around(home: &Path, folder: &Path) -> Self {
        Self::known_around(home, folder).unwrap_or_else(|| Self::spelled(home, folder))
    }

    /// The repository that the real `path` is in, or else the nearest folder around it that has a history.
    pub(crate) fn known_around(home: &Path, path: &Path) -> Option<Self> {
        let folders = || path.ancestors().filter(|folder| !is_too_wide(folder));
        let mut repositories = folders().filter(|folder| is_repository(folder));
        let Some(mut root) = repositories.next() else {
            return folders().map(|folder| Self::at(home, folder)).find(Self::exists);
        };
        // A nested repository is plain files of the outer one, unless that ignores it.
        for outer in repositories {
            let inside = root.strip_prefix(outer).ok()?;
            if Ignoring::of(outer, &[]).first_ignored(inside, true).is_some() {
                break;
            }
            root = outer;
        }
        Some(Self::spelled(home, root))
    }

    /// The history that the verbs use for the real `path`.
    pub(crate) fn holding(home: &Path, path: &Path) -> Option<Self> {
        let own = Self::known_around(home, path).filter(Self::exists);
        own.or_else(|| path.ancestors().map(|folder| Self::at(home, folder)).find(Self::exists))
    }

    /// The volume is asked how it spells the names only if there is no history under the spelling given.
    pub(crate) fn spelled(home: &Path, root: &Path) -> Self {
        Some(Self::at(home, root)).filter(Self::exists).unwrap_or_else(|| Self::at(home, &stored_path(root)))
    }

    /// Whether any call has been recorded there, or any look made.
    pub fn exists(&self) -> bool {
        self.folder.join(ROOT_FILE).exists()
    }

    /// Otherwise only the files that a call names are recorded.
    pub(crate) fn is_walked(&self) -> bool {
        !is_too_wide(&self.root)
    }

    pub(crate) fn make(&self) -> io::Result<()> {
        if self.exists() {
            return Ok(());
        }
        make_private_folder(&self.folder)?;
        let file = Replacement::of(&self.folder.join(ROOT_FILE), Privacy::Private)?;
        file.holding(self.root.as_os_str().as_bytes())?.put_in_place_durably()
    }

    pub(crate) fn made_at(&self) -> Nanos {
        fs::metadata(self.folder.join(ROOT_FILE)).and_then(|meta| meta.modified()).map_or(0, clock::of)
    }

    /// The bytes that it takes in the home.
    pub fn size(&self) -> u64 {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        files.filter_map(|file| file.metadata().ok()).map(|meta| meta.len()).sum()
    }

    /// Why a call could not be recorded, if the history has not caught up since.
    pub fn fault(&self) -> Option<String> {
        let why = fs::read_to_string(self.folder.join(FAULT_FILE)).ok()?;
        Some(if why.is_empty() { "a call could not be recorded, perhaps for lack of room".to_owned() } else { why })
    }

    /// On a full disk the file may stay empty, which still marks the gap.
    pub(crate) fn note_fault(&self, why: &str) {
        let _ = fs::write(self.folder.join(FAULT_FILE), why);
    }

    pub(crate) fn clear_fault(&self) {
        let _ = fs::remove_file(self.folder.join(FAULT_FILE));
    }
}
