//! Which project a folder belongs to.
//!
//! A project is known by its git remote, so that its clones and worktrees agree on every machine. Without a remote it is
//! known by its folder. No file that a clone brings along has a say.
//!
//! | Folder | Known by |
//! |---|---|
//! | In a git repository with a remote | The remote `origin`, else `upstream`, else the first on another machine: `github.com+acme+shop` |
//! | In a clone of a folder on this machine | Whatever that folder is known by |
//! | In a repository without a remote | Its main work tree: `local+shop+1f0c22ab`, with a hash of the path from `~` |
//! | In no repository | The folder in which the conversation began, named in the same way |
//! | Your home folder, `/` or `/tmp` | Nothing: it is no project |
//!
//! The scheme, user, port, case and `.git` of a remote do not count. A shorthand by git's `insteadOf` and an alias in
//! `~/.ssh/config` are followed. So clones, worktrees and other machines agree.
//!
//! When a folder without a remote gains one, or is moved, its notes follow at the next start or save. A note that a
//! rule hides by its id stays where it is. Lines that join another clone's memory in this way are credited to `soulfs`.
//! When a remote changes, other clones may still have the old one, so the next start only tells you;
//! `soulfs project --take NAME` then moves the notes.

pub(crate) mod acquaintance;
mod remote;
mod repository;
mod ssh;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use soulfs_gate::follow_links;
use soulfs_host::stored_path;
use soulfs_vault::{ProjectName, Revision};
use soulfs_vfs::Result;
use unicode_normalization::UnicodeNormalization;

use self::acquaintance::Acquaintance;
use self::remote::Remote;
use self::repository::Repository;

/// How many clones of a clone are followed.
const MOST_HOPS: usize = 8;
/// Folders that many unrelated conversations start in.
const SHARED_FOLDERS: [&str; 3] = ["/", "/tmp", "/private/tmp"];

/// A project, as it was found on this machine or named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnownProject {
    /// Its name now.
    pub name: ProjectName,
    /// Whether it is a git repository, and not just a folder.
    pub is_repository: bool,
    /// Its main work tree or its folder, unless it was only named.
    pub(crate) root: Option<PathBuf>,
    /// Whether its name is made from that folder's path.
    pub(crate) is_named_by_root: bool,
    /// How this home last knew that folder, if that was by another name.
    pub(crate) before: Option<Acquaintance>,
}

impl From<ProjectName> for KnownProject {
    fn from(name: ProjectName) -> Self {
        Self { name, is_repository: false, root: None, is_named_by_root: false, before: None }
    }
}

impl KnownProject {
    /// The project that the absolute `folder` is in. The user's home folder, `/` and `/tmp` are none.
    pub fn around(home: &Path, folder: &Path) -> Result<Option<Self>> {
        Self::for_user(home, folder, std::env::home_dir().as_deref())
    }

    /// [`around`](Self::around), for the user who has this home folder.
    pub fn for_user(home: &Path, folder: &Path, user_home: Option<&Path>) -> Result<Option<Self>> {
        let user_home = user_home.filter(|home| home.is_absolute()).map(real);
        let user_home = user_home.as_deref();
        let folder = real(folder);
        // A repository of dotfiles in the home folder does not make one project of everything below it.
        let is_too_wide = |folder: &Path| {
            user_home == Some(folder) || SHARED_FOLDERS.iter().any(|shared| folder == Path::new(shared))
        };
        if is_too_wide(&folder) {
            return Ok(None);
        }
        let mut folders_above = folder.ancestors().take_while(|above| !is_too_wide(above));
        let repository = folders_above.find_map(Repository::of_work_tree);
        let (root, is_repository) = (repository.as_ref().map_or(folder, Repository::folder), repository.is_some());
        let by_root = name_by_folder(&root, user_home)?;
        let by_remote = repository.map(|repository| name_by_remote(repository, user_home)).transpose()?.flatten();
        let name = by_remote.unwrap_or_else(|| by_root.clone());
        let before = Acquaintance::with(home, &root).filter(|before| before.name != name);
        Ok(Some(Self { is_named_by_root: name == by_root, name, is_repository, root: Some(root), before }))
    }

    /// The name under which its notes lie until they have been [brought along](crate::bring_notes_along).
    pub fn name_in_use(&self) -> &ProjectName {
        self.own_earlier_name().unwrap_or(&self.name)
    }

    /// What this very folder was called before it was moved or gained a remote. No other project has that name.
    pub(crate) fn own_earlier_name(&self) -> Option<&ProjectName> {
        self.before.as_ref().filter(|before| before.was_named_by_root).map(|before| &before.name)
    }
}

/// A clone of a folder on this machine is the same project as that folder.
fn name_by_remote(mut repository: Repository, user_home: Option<&Path>) -> Result<Option<ProjectName>> {
    let mut visited = vec![repository.folder()];
    while visited.len() <= MOST_HOPS {
        match repository.remote(user_home)? {
            None if visited.len() == 1 => return Ok(None),
            None => return name_by_folder(&repository.folder(), user_home).map(Some),
            Some(Remote::Hosted(parts)) => return name_of_parts(&parts).map(Some),
            Some(Remote::Folder(path)) => repository = Repository::at(&real(&repository.folder().join(path))),
        }
        // Two clones may each have the other as their remote.
        if visited.contains(&repository.folder()) {
            break;
        }
        visited.push(repository.folder());
    }
    visited.iter().min().map(|first| name_by_folder(first, user_home)).transpose()
}

fn real(path: &Path) -> PathBuf {
    follow_links(Path::new("/"), path)
}

/// `local+FOLDER+HASH`. The hash is of the path from the user's home folder, so two machines that are laid out alike agree.
fn name_by_folder(folder: &Path, user_home: Option<&Path>) -> Result<ProjectName> {
    let folder = stored_path(folder);
    let from_home = user_home.and_then(|home| folder.strip_prefix(stored_path(home)).ok());
    let path = from_home.unwrap_or(&folder);
    // A Mac may give a name with its accents apart.
    let path_bytes: Vec<u8> = match path.to_str() {
        Some(text) => text.nfc().collect::<String>().into(),
        None => path.as_os_str().as_bytes().into(),
    };
    let last_name = folder.file_name().unwrap_or_default().to_string_lossy();
    local_name(&last_name, &path_bytes)
}

/// The name of a project without a remote, which people know as `name` and which `key` tells from others.
pub(crate) fn local_name(name: &str, key: &[u8]) -> Result<ProjectName> {
    ProjectName::new(&format!("{}+{}+{}", ProjectName::NO_HOST, readable(name), short_hash(key)))
}

/// The host and the path of a remote. A hash is added where they cannot be written as they are.
fn name_of_parts(parts: &[String]) -> Result<ProjectName> {
    let whole = parts.join("+");
    let is_unambiguous = parts[0] != ProjectName::NO_HOST && parts.iter().all(|part| !part.contains('+'));
    if let Some(name) = ProjectName::new(&whole).ok().filter(|_| is_unambiguous) {
        return Ok(name);
    }
    let (host, last_name) = (readable(&parts[0]), readable(&parts[parts.len() - 1]));
    let host = if host.contains('.') { host } else { format!("{host}.host") };
    ProjectName::new(&format!("{host}+{last_name}+{}", short_hash(parts.join("/").as_bytes())))
}

/// As much of `text` as a part of a name can hold.
fn readable(text: &str) -> String {
    const MOST_CHARACTERS: usize = 60;
    let is_kept = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_');
    let unaccented = text.nfkd().filter(|c| !unicode_normalization::char::is_combining_mark(*c));
    let plain = unaccented.map(|c| if is_kept(c) { c.to_ascii_lowercase() } else { '-' });
    let plain: String = plain.take(MOST_CHARACTERS).collect();
    match plain.trim_matches(['-', '.', '_']) {
        "" => "project".to_owned(),
        trimmed => trimmed.to_owned(),
    }
}

fn short_hash(bytes: &[u8]) -> String {
    hex::encode(&Revision::of(bytes).digest()[..4])
}
