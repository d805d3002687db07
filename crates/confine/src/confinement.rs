//! What a process is to be kept from.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::way::Way;

/// The one argument that makes a program call [`probe`](crate::probe).
pub const PROBE_COMMAND: &str = "namespace-probe";

/// Paths that exist, with no links in them.
#[derive(Debug, Default)]
pub struct Confinement {
    pub(crate) hidden: BTreeSet<PathBuf>,
    pub(crate) unchangeable: BTreeSet<PathBuf>,
    /// Hidden files whose size, times and inode number are to be seen as they are.
    pub(crate) with_true_stat: BTreeSet<PathBuf>,
    /// What the names of the guarded paths lead through.
    pub(crate) way: Way,
    /// A folder directly in a hidden one, whose files can still be read and whose pipes can be written to.
    pub(crate) hatch: Option<PathBuf>,
}

/// How a kernel holds a confinement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Means {
    /// Linux's user and mount namespaces.
    Namespaces,
    /// Linux's Landlock.
    Landlock,
    /// The sandbox of macOS.
    Seatbelt,
}

impl Means {
    /// Its name for people and programs.
    pub fn as_str(self) -> &'static str {
        ["namespaces", "landlock", "seatbelt"][self as usize]
    }
}

/// Where `path` leads, if that is a file or a folder. A link to a device must not take the device away.
fn real(path: &Path) -> Option<PathBuf> {
    let real = fs::canonicalize(path).ok().filter(|real| real.parent().is_some())?;
    fs::metadata(&real).is_ok_and(|meta| meta.is_file() || meta.is_dir()).then_some(real)
}

/// Those of `paths` that lie in none of the others.
fn outermost(paths: &BTreeSet<PathBuf>) -> impl Iterator<Item = &Path> {
    paths.iter().map(PathBuf::as_path).filter(|path| !path.ancestors().skip(1).any(|above| paths.contains(above)))
}

impl Confinement {
    /// Keeps `path`, and all below it, from being read or changed. One that is not there is left out, as for the next.
    pub fn hide(&mut self, path: &Path) {
        let real = self.follow(path);
        self.hidden.extend(real);
    }

    /// Lets the hidden `file` keep its size, times and inode number, by which git knows that it has not changed.
    pub fn keep_stat(&mut self, file: &Path) {
        self.with_true_stat.extend(real(file));
    }

    /// Keeps `path`, and all below it, from being changed.
    pub fn keep_unchanged(&mut self, path: &Path) {
        let real = self.follow(path);
        self.unchangeable.extend(real);
    }

    /// Where `path` leads. The links on the way are kept in place, or the next command would find something else by it.
    fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let real = real(path);
        if real.as_deref() != Some(path) {
            self.way.add(path);
        }
        real
    }

    /// Leaves the way open to the pipes in `folder`, which lies directly in a hidden one.
    pub fn leave_hatch(&mut self, folder: &Path) {
        self.hatch = real(folder);
    }

    pub(crate) fn outermost_hidden(&self) -> impl Iterator<Item = &Path> {
        outermost(&self.hidden)
    }

    /// Leaves out those that are hidden anyway.
    pub(crate) fn outermost_unchangeable(&self) -> impl Iterator<Item = &Path> {
        outermost(&self.unchangeable).filter(|path| !path.ancestors().any(|above| self.hidden.contains(above)))
    }

    /// Each folder that leads to a guarded path. If one were renamed, the next command would not find that path.
    pub fn folders_above(&self) -> BTreeSet<&Path> {
        let links = self.way.links.iter().map(PathBuf::as_path);
        let guarded = self.outermost_hidden().chain(self.outermost_unchangeable()).chain(links);
        let detours = self.way.detours.iter().flat_map(|folder| folder.ancestors());
        guarded.flat_map(|path| path.ancestors().skip(1)).chain(detours).collect()
    }
}
