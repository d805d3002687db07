//! What a policy keeps from a command in one project, and what git needs in order to go on working there.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use soulfs_confine::Confinement;
use soulfs_gate::{Gate, PathDenial, denied_paths, settle_index, tracked_names};
use soulfs_harness::Harness;

pub(crate) const PROJECT_POLICY: &str = ".soulfs.toml";

/// The paths to guard, as they are now.
pub(crate) struct Guarded {
    hidden: Vec<PathBuf>,
    unchangeable: Vec<PathBuf>,
    indexes: Indexes,
}

impl Guarded {
    /// Searches for what `gate` denies to the shell of `harness`, and adds the settings.
    pub(crate) fn find(gate: &Gate, harness: Option<&Harness>) -> Self {
        let (mut hidden, mut unchangeable) = (Vec::new(), Vec::new());
        for (path, is_hidden) in denied_paths(&gate.path_denials(harness)) {
            if is_hidden { hidden.push(path) } else { unchangeable.push(path) }
        }
        unchangeable.push(gate.project().join(PROJECT_POLICY));
        unchangeable.extend(soulfs_harness::config_files().iter().map(|name| gate.project().join(name)));
        Self { hidden, unchangeable, indexes: Indexes::default() }
    }

    pub(crate) fn add_to(&self, confinement: &mut Confinement) {
        self.hidden.iter().for_each(|path| confinement.hide(path));
        self.unchangeable.iter().for_each(|path| confinement.keep_unchanged(path));
    }

    /// Lets git see that the hidden files which it tracks are unchanged, without reading them.
    pub(crate) fn spare_git(&mut self, confinement: &mut Confinement) {
        let mut by_root: BTreeMap<&Path, Vec<PathBuf>> = BTreeMap::new();
        for file in &self.hidden {
            if let Some(root) = self.indexes.tracking(file) {
                confinement.keep_stat(file);
                by_root.entry(root).or_default().push(file.clone());
            }
        }
        for (root, files) in by_root {
            // If this fails, git names the file that it cannot read.
            let _ = settle_index(root, &files);
        }
    }

    /// A guarded file that git tracks, and so may want to replace.
    pub(crate) fn tracked_file(&mut self) -> Option<&Path> {
        let mut all = self.hidden.iter().chain(&self.unchangeable);
        all.find(|file| self.indexes.tracking(file).is_some()).map(PathBuf::as_path)
    }
}

/// Whether `path` leads somewhere else, by a link.
pub(crate) fn is_linked(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real != path)
}

/// What `denials` match in `project` that is a link or lies behind one, each with whether it is hidden.
pub(crate) fn denied_links(denials: &[PathDenial<'_>], project: &Path) -> Vec<(PathBuf, bool)> {
    denied_paths(denials).into_iter().filter(|(path, _)| path.starts_with(project) && is_linked(path)).collect()
}

/// The names that each work tree tracks, read when they are first needed.
#[derive(Default)]
struct Indexes(BTreeMap<PathBuf, Vec<Vec<u8>>>);

impl Indexes {
    /// The root of the work tree that tracks `file`, if that is there.
    fn tracking<'a>(&mut self, file: &'a Path) -> Option<&'a Path> {
        file.symlink_metadata().ok().filter(|meta| !meta.is_dir())?;
        let root = file.ancestors().skip(1).find(|folder| folder.join(".git").exists())?;
        let name = file.strip_prefix(root).ok()?.as_os_str().as_bytes();
        let names = self.0.entry(root.to_owned()).or_insert_with(|| tracked_names(root));
        names.binary_search_by(|tracked| tracked.as_slice().cmp(name)).is_ok().then_some(root)
    }
}
