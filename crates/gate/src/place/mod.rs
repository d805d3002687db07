//! Where things are: links followed as the system would, dots folded, and the project that a folder belongs to.

mod second_paths;

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub use self::second_paths::SecondPaths;

/// More than any system follows.
const MAX_LINKS: usize = 64;

pub(crate) const NOTES: &str = "soul://";
/// What a path or a command has in place of a part that could not be worked out.
pub(crate) const UNKNOWN_PART: &str = "${...}";
/// The file at a project's root that holds its own rules.
pub const PROJECT_POLICY: &str = ".soulfs.toml";

/// Where `path` leads from the folder `start`, which has no links in it. Dangling links are followed too, and what does
/// not exist is taken as written.
pub fn follow_links(start: &Path, path: &Path) -> PathBuf {
    let mut pending: VecDeque<OsString> = path.iter().map(Into::into).collect();
    let (mut resolved, mut links, mut is_missing) = (start.to_owned(), 0, false);
    while let Some(name) = pending.pop_front() {
        if name == ".." {
            resolved.pop();
            is_missing = false;
        } else if name != "." {
            resolved.push(&name);
            // In a loop of links nothing can be opened, so it does not matter where following stops.
            if is_missing || name == "/" || links == MAX_LINKS {
                continue;
            }
            match fs::read_link(&resolved) {
                Ok(target) => {
                    links += 1;
                    resolved.pop();
                    target.iter().rev().for_each(|name| pending.push_front(name.into()));
                }
                // That is what something other than a link gives.
                Err(cause) => is_missing = cause.kind() != ErrorKind::InvalidInput,
            }
        }
    }
    resolved
}

pub(crate) fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// `path` from `folder`, with its dots still in it.
pub(crate) fn join(folder: &str, path: &str) -> String {
    match path {
        "" => folder.to_owned(),
        _ if path.starts_with('/') => path.to_owned(),
        _ => format!("{}/{path}", folder.trim_end_matches('/')),
    }
}

/// An absolute path without `.`, `..` and repeated slashes, by its text alone.
pub(crate) fn fold_dots(path: &str) -> String {
    let mut folded = String::with_capacity(path.len());
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => folded.truncate(folded.rfind('/').unwrap_or(0)),
            _ => folded.extend(["/", name]),
        }
    }
    if folded.is_empty() { "/".to_owned() } else { folded }
}

/// Whether an operand that may also be a vault's name is a folder: `.`, `..`, or what starts with `./`, `../`, `~` or `/`.
pub fn is_folder_operand(text: &str) -> bool {
    matches!(text, "." | "..") || ["./", "../", "~", "/"].iter().any(|start| text.starts_with(start))
}

pub(crate) fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || folder == "/")
}

/// A folder as it was named and where that leads, which is what a pattern's fixed prefix is made of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Folder {
    pub(crate) named: String,
    pub(crate) real: String,
}

impl Folder {
    pub(crate) fn at(path: &Path) -> Self {
        Self { named: fold_dots(&text(path)), real: text(&follow_links(Path::new("/"), path)) }
    }

    pub(crate) fn root() -> Self {
        Self { named: "/".to_owned(), real: "/".to_owned() }
    }

    /// Each spelling of `rest` below it, following the links in `rest` too if `follow`.
    pub(crate) fn spellings(&self, rest: &str, follow: bool) -> Vec<String> {
        let followed = follow.then(|| text(&follow_links(Path::new(&self.real), Path::new(rest))));
        let mut spellings: Vec<_> = [&self.named, &self.real].map(|it| fold_dots(&join(it, rest))).into();
        spellings.extend(followed);
        spellings.dedup();
        spellings
    }

    pub(crate) fn holds(&self, path: &str) -> bool {
        is_within(path, &self.real) || is_within(path, &self.named)
    }
}

fn has(folder: &Path, name: &str) -> bool {
    folder.join(name).symlink_metadata().is_ok()
}

/// Codex's sandbox leaves an empty `.git` in the temporary folder, which makes no repository of all that lies there.
fn is_repository(folder: &Path) -> bool {
    has(folder, ".git") && !["/tmp", "/private/tmp"].map(Path::new).contains(&folder)
}

fn is_root(folder: &Path) -> bool {
    is_repository(folder) || has(folder, PROJECT_POLICY)
}

/// The top of the git work tree that `folder` is in.
pub(crate) fn repository_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| is_repository(above))
}

/// `real`, or its first path if it goes by a second path to the user's home.
fn by_first_path(real: &Path) -> PathBuf {
    let user_home = std::env::home_dir().filter(|home| home.is_absolute() && !real.starts_with(home));
    let first = user_home.and_then(|home| SecondPaths::of(vec![home]).first_path(real));
    first.unwrap_or_else(|| real.to_owned())
}

/// The nearest folder with `.git` or `.soulfs.toml`, else the working directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Project(pub(crate) Folder);

impl Project {
    /// The project of the absolute folder `cwd`, under the one name that its mode and its trust are saved by.
    pub fn of(cwd: &Path) -> Self {
        let Self(Folder { named, real }) = Self::around(cwd);
        Self(Folder { named, real: text(&soulfs_host::stored_path(Path::new(&real))) })
    }

    /// The same, with the case that `cwd` has. A hook cannot afford to ask the volume about each name.
    pub(crate) fn around(cwd: &Path) -> Self {
        let start = Folder::at(cwd);
        let Some(real) = Path::new(&start.real).ancestors().find(|it| is_root(it)) else {
            return Self(Folder { real: text(&by_first_path(Path::new(&start.real))), named: start.named });
        };
        let is_same = |named: &&Path| *named == real || follow_links(Path::new("/"), named) == real;
        let named = if start.named == start.real { None } else { Path::new(&start.named).ancestors().find(is_same) };
        Self(Folder { named: text(named.unwrap_or(real)), real: text(&by_first_path(real)) })
    }

    /// The nearest project that this one lies in.
    pub(crate) fn enclosing(&self) -> Option<Self> {
        // A repository of dotfiles is not the project of all that lies below it.
        let is_dotfiles =
            |folder: &Path| std::env::home_dir().as_deref() == Some(folder) && !has(folder, PROJECT_POLICY);
        let is_project = |folder: &&Path| is_root(folder) && !is_dotfiles(folder);
        Path::new(self.root()).ancestors().skip(1).find(is_project).map(Self::around)
    }

    /// Whether it is a project in its own right, and not just a folder that something runs in.
    pub fn has_root(&self) -> bool {
        is_root(Path::new(self.root()))
    }

    /// Its folder, with no links in it.
    pub fn root(&self) -> &str {
        &self.0.real
    }

    /// Its own policy file, which need not exist.
    pub fn policy_file(&self) -> PathBuf {
        Path::new(self.root()).join(PROJECT_POLICY)
    }
}
