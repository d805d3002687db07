//! What git ignores in a folder that is being imported.

use std::path::Path;
use std::rc::Rc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// The rules that hold in one folder, the strongest last.
#[derive(Clone, Default)]
pub(super) struct Ignoring(Vec<Rc<Gitignore>>);

impl Ignoring {
    /// Those that reach `root` from the repository around it. A folder that is itself ignored was asked for by name, and
    /// so gets none.
    pub(super) fn around(root: &Path) -> Self {
        let Some(repository) = root.ancestors().find(|folder| folder.join(".git").exists()) else {
            return Self::default();
        };
        let global = GitignoreBuilder::new(repository).build_global().0;
        let mut rules = Self(vec![Rc::new(global)]).with_file(repository, ".git/info/exclude");
        let mut folder = repository.to_owned();
        for name in root.strip_prefix(repository).unwrap_or(root) {
            rules = rules.entering(&folder);
            folder.push(name);
            if rules.ignores(&folder, true) {
                return Self::default();
            }
        }
        rules
    }

    /// These, and those of `folder` itself.
    pub(super) fn entering(&self, folder: &Path) -> Self {
        self.clone().with_file(folder, ".gitignore")
    }

    /// A file that is missing has no rules, and a line that is no rule is passed over, as git does.
    fn with_file(mut self, folder: &Path, name: &str) -> Self {
        if folder.join(name).is_file() {
            let mut builder = GitignoreBuilder::new(folder);
            builder.add(folder.join(name));
            self.0.extend(builder.build().map(Rc::new));
        }
        self
    }

    pub(super) fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let mut answers = self.0.iter().rev().map(|rules| rules.matched(path, is_folder));
        answers.find(|answer| !answer.is_none()).is_some_and(|answer| answer.is_ignore())
    }
}
