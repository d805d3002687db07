//! The spelling that rules and modes know, for a path that reaches a known folder under another one with no link.

use std::path::{Path, PathBuf};

use soulfs_host::{path_below, stored_path};
use soulfs_rules::{Case, Pattern, Text};

use crate::Surroundings;
use crate::place::{Folder, NOTES, Project, SecondPaths, is_within, join, text};
use crate::state::Settings;

pub(super) struct Aliases {
    /// The real user's home and project. Almost every path is in one, and then no second path is looked for.
    familiar: Vec<String>,
    user_home: Option<PathBuf>,
    second_paths: SecondPaths,
    roots: Roots,
}

/// The folders of projects, the deepest first. A Mac's volume takes each in any case and Unicode form.
struct Roots(Vec<(String, Pattern)>);

impl Roots {
    fn new<'a>(folders: impl Iterator<Item = &'a str>) -> Self {
        let with_pattern = |root: &str| Some((root.to_owned(), Pattern::glob(root, "**", Case::Folded).ok()?));
        let mut roots: Vec<_> = folders.filter_map(with_pattern).collect();
        roots.sort_by_key(|(root, _)| std::cmp::Reverse(root.matches('/').count()));
        Self(roots)
    }

    /// `path` from one of the roots, if it spells that root in another way. Only then is the volume asked.
    fn respelled(&self, path: &str) -> Option<String> {
        let folded = Text::new(path);
        let mut candidates = self.0.iter().filter(|(root, pattern)| !is_within(path, root) && pattern.matches(&folded));
        candidates.find_map(|(root, _)| {
            let rest = path_below(&stored_path(Path::new(root)), Path::new(path), true)?;
            Some(join(root, &rest))
        })
    }
}

/// `project` under the name that its mode and its trust were saved by.
pub(super) fn as_saved(project: Project, settings: &Settings) -> Project {
    match Roots::new(settings.projects()).respelled(project.root()) {
        Some(real) => Project(Folder { real, ..project.0 }),
        None => project,
    }
}

impl Aliases {
    pub(super) fn new(
        around: &Surroundings,
        project: &Project,
        user_home: Option<&Folder>,
        settings: &Settings,
    ) -> Self {
        let user_home = user_home.map(|home| home.real.as_str());
        // A project above the home may hold the home's second path too.
        let is_above_home = user_home.is_some_and(|home| is_within(home, project.root()));
        let familiar = user_home.into_iter().chain((!is_above_home).then(|| project.root()));
        let familiar: Vec<_> = familiar.map(str::to_owned).collect();
        let own = around.stores.iter().chain([&around.home]).cloned();
        Self {
            second_paths: SecondPaths::of(familiar.iter().map(PathBuf::from).chain(own).collect()),
            familiar,
            user_home: user_home.map(PathBuf::from),
            roots: Roots::new(settings.projects().chain([project.root()])),
        }
    }

    fn may_be_second(&self, real: &str) -> bool {
        !real.starts_with(NOTES) && !self.familiar.iter().any(|folder| is_within(real, folder))
    }

    /// Adds to a path's spellings, of which the last has no links in it.
    pub(super) fn add_to(&self, values: &mut Vec<String>) {
        let second = values.last().filter(|real| self.may_be_second(real));
        let first = second.and_then(|real| self.second_paths.first_path(Path::new(real)));
        values.extend(first.as_deref().map(text));
        let respelled = values.last().and_then(|real| self.roots.respelled(real));
        values.extend(respelled);
    }

    /// The user's home, if its second path lies below the folder `real`, and how many levels down.
    pub(super) fn home_below(&self, real: &str) -> Option<(String, usize)> {
        let home = self.user_home.as_deref().filter(|_| self.may_be_second(real))?;
        SecondPaths::depth_below(Path::new(real), home).map(|depth| (text(home), depth))
    }
}
