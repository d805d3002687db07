//! What git would ignore, worked out without git.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};
use soulfs_gate::{git_folder, tracked_names};

use super::head::common_folder;
use crate::journal::{key, keys_below};

/// What soulfs's own writes leave in a folder for a moment starts so.
const TEMPORARY: &str = ".soulfs-";
const IGNORE_FILE: &str = ".gitignore";

/// What is ignored in one project.
pub(crate) struct Ignoring {
    root: PathBuf,
    /// From the root: the folders that are soulfs's own.
    own_folders: Vec<PathBuf>,
    /// Git ignores no file that it tracks. Its index is read only once some rule has matched.
    tracked: OnceLock<Vec<Vec<u8>>>,
    /// For single paths, of which a call may name thousands in one folder.
    rules_by_folder: Mutex<HashMap<PathBuf, IgnoreRules>>,
}

/// The rules that hold in one folder.
#[derive(Clone, Default)]
pub(super) struct IgnoreRules {
    /// Each file with the folder that its patterns start from, outermost first.
    files: Vec<(PathBuf, Arc<Gitignore>)>,
    /// The folder is ignored, and is entered only for what git tracks in it.
    is_in_ignored: bool,
}

/// What becomes of one entry.
pub(super) enum Treatment {
    Watched,
    /// A rule matches it, but git tracks it or something in it.
    WatchedAsTracked,
    Ignored,
}

impl IgnoreRules {
    fn add(&mut self, folder: &Path, file: &Path) {
        // Opening a pipe would wait for ever.
        if !file.is_file() {
            return;
        }
        let Ok(bytes) = std::fs::read(file) else { return };
        let mut builder = GitignoreBuilder::new(".");
        for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
            // A line that git could not use ignores nothing.
            let _ = builder.add_line(None, line);
        }
        let rules = builder.build().ok().filter(|rules| !rules.is_empty());
        self.files.extend(rules.map(|rules| (folder.to_owned(), Arc::new(rules))));
    }

    /// Those with which a subfolder starts.
    pub(super) fn for_subfolder(&self, treatment: &Treatment) -> Self {
        Self { files: self.files.clone(), is_in_ignored: matches!(treatment, Treatment::WatchedAsTracked) }
    }

    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let innermost_first = self.files.iter().rev();
        let mut verdicts =
            innermost_first.map(|(at, rules)| rules.matched(path.strip_prefix(at).unwrap_or(path), is_folder));
        self.is_in_ignored || verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

impl Ignoring {
    /// `own_folders` are absolute.
    pub(crate) fn of(root: &Path, own_folders: &[PathBuf]) -> Self {
        let inside = own_folders.iter().filter_map(|folder| folder.strip_prefix(root).ok());
        Self {
            root: root.to_owned(),
            own_folders: inside.map(Path::to_owned).collect(),
            tracked: OnceLock::new(),
            rules_by_folder: Mutex::default(),
        }
    }

    /// The rules from outside the work tree: the user's, and then the repository's.
    pub(super) fn outer_rules(&self) -> IgnoreRules {
        let mut rules = IgnoreRules::default();
        if let Some(git) = git_folder(&self.root).filter(|git| git.is_dir()) {
            for file in gitconfig_excludes_path().into_iter().chain([common_folder(&git).join("info/exclude")]) {
                rules.add(Path::new(""), &file);
            }
        }
        rules
    }

    /// Adds the rules that `folder` has of its own.
    pub(super) fn enter(&self, folder: &Path, rules: &mut IgnoreRules) {
        rules.add(folder, &self.root.join(folder).join(IGNORE_FILE));
    }

    pub(super) fn treatment(&self, rules: &IgnoreRules, folder: &Path, name: &OsStr, is_folder: bool) -> Treatment {
        let is_own =
            is_folder && self.own_folders.iter().any(|own| own.file_name() == Some(name) && *own == folder.join(name));
        if is_own || name == ".git" || name.as_encoded_bytes().starts_with(TEMPORARY.as_bytes()) {
            return Treatment::Ignored;
        }
        if rules.files.is_empty() {
            return Treatment::Watched;
        }
        let path = folder.join(name);
        match rules.matches(&path, is_folder) {
            false => Treatment::Watched,
            true if self.is_tracked(&path, is_folder) => Treatment::WatchedAsTracked,
            true => Treatment::Ignored,
        }
    }

    fn is_tracked(&self, path: &Path, is_folder: bool) -> bool {
        let tracked = self.tracked.get_or_init(|| tracked_names(&self.root));
        let first_from = |start: &[u8]| tracked.get(tracked.partition_point(|name| &name[..] < start));
        let (inside, _) = keys_below(path);
        match is_folder {
            true => first_from(&inside).is_some_and(|name| name.starts_with(&inside)),
            false => first_from(key(path)).is_some_and(|name| name == key(path)),
        }
    }

    /// The outermost folder around `path` that is ignored, or else `path` itself if it is.
    pub(crate) fn first_ignored(&self, path: &Path, is_folder: bool) -> Option<PathBuf> {
        let mut known = self.rules_by_folder.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut inherited, mut folder) = (None, PathBuf::new());
        for name in path {
            let rules = known.entry(folder.clone()).or_insert_with(|| {
                let mut rules = inherited.take().unwrap_or_else(|| self.outer_rules());
                self.enter(&folder, &mut rules);
                rules
            });
            let is_last = folder.join(name) == path;
            let treatment = self.treatment(rules, &folder, name, is_folder || !is_last);
            folder.push(name);
            if matches!(treatment, Treatment::Ignored) {
                return Some(folder);
            }
            inherited = Some(rules.for_subfolder(&treatment));
        }
        None
    }

    /// Whether `path` is in a folder of soulfs's own, of which no history holds anything.
    pub(crate) fn is_own(&self, path: &Path) -> bool {
        self.own_folders.iter().any(|own| path.starts_with(own))
    }
}
