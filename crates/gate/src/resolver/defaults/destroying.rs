//! The defaults against destroying a repository, or files that no project's history keeps.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use soulfs_rules::Surface;

use super::{DROPPING, DefaultRule, Defaults, OUTSIDE, is_among};
use crate::effects::{EffectKind, Effects, FileEffect};
use crate::finding::Subject;
use crate::intent::{Access, Reach};
use crate::place::{follow_links, is_within, text};
use crate::resolver::{AccessPath, Inquiry, Resolver};

const TEMPORARY_FOLDERS: [&str; 6] =
    ["/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/private/var/tmp", "/private/var/folders"];
/// From the user's home folder: what a tool fetches or makes again.
const CACHES: &str = "
    .cache/** Library/Caches/** Library/Developer/Xcode/DerivedData/** .npm/** .pnpm-store/** .local/share/pnpm/store/**
    .yarn/cache/** .yarn/berry/cache/** .bun/install/cache/** .cargo/registry/** .cargo/git/** .gradle/caches/**
    .m2/repository/** go/pkg/mod/** .nuget/packages/**";
/// The same, wherever it lies.
const REBUILT: [&str; 4] = ["node_modules", "__pycache__", ".pytest_cache", ".DS_Store"];
/// In `.git`, what holds the commits or names them.
const HISTORY: [&str; 5] = ["objects", "refs", "packed-refs", "HEAD", "logs"];
/// A question names no more paths than this.
const MAX_NAMED: usize = 1000;

/// Whether `effect` takes away a repository's history. A stale lock is no part of that.
fn drops_a_repository(FileEffect { path, kind }: &FileEffect) -> bool {
    let mut from_git = path.iter().skip_while(|name| !name.eq_ignore_ascii_case(".git"));
    match (from_git.next(), from_git.next()) {
        (None, _) => *kind == EffectKind::Discards && path.join(".git").is_dir(),
        // One that the script has yet to make is a fresh clone's.
        (Some(_), None) => path.parent().is_some_and(Path::exists),
        (Some(_), Some(part)) => {
            HISTORY.iter().any(|name| part == *name) && path.extension().is_none_or(|it| it != "lock")
        }
    }
}

impl Defaults {
    /// A home folder that lies in the temporary folder is not temporary for that.
    fn is_temporary(&self, path: &str) -> bool {
        let own = std::env::var_os("TMPDIR").map(|folder| text(&follow_links(Path::new("/"), Path::new(&folder))));
        let mut folders = TEMPORARY_FOLDERS.into_iter().chain(own.as_deref().filter(|folder| *folder != "/"));
        let is_in_home = |folder: &str| self.user_home.as_ref().is_some_and(|home| home.holds(folder));
        folders.any(|folder| is_within(path, folder) && (is_in_home(folder) || !is_in_home(path)))
    }

    fn is_made_again(&self, path: &str) -> bool {
        path.split('/').any(|name| REBUILT.contains(&name))
            || self.is_in_home_among(path, CACHES)
            || is_among(path, self.harness_files().scratch.iter().map(String::as_str))
    }
}

impl Resolver {
    /// Notes in `inquiry` each such path among `effects`. `removed` are those that go whether or not they are there yet.
    pub(crate) fn judge_destruction(&self, effects: &Effects, removed: &HashSet<PathBuf>, inquiry: &mut Inquiry<'_>) {
        let Some(defaults) = &self.defaults else { return };
        let source = inquiry.source;
        let changes = effects.files.iter().filter(|it| it.kind.destroys() || it.kind == EffectKind::Moves);
        let findings = changes.filter_map(|effect| {
            let is_removal = effect.kind.is_recursive() || removed.contains(&effect.path);
            let rule = self.rule_against(defaults, effect, is_removal)?;
            let values = self.spellings(AccessPath::as_named(text(&effect.path)));
            let access = if is_removal { Access::Remove } else { Access::Write };
            let reach = if effect.kind.is_recursive() { Reach::Below } else { Reach::Itself };
            let is_left_to_user = self.has_rule_on(Surface::Write, &values, source);
            (!is_left_to_user).then(|| rule.asks(Subject::of_path(Surface::Write, &values, access, &reach)))
        });
        inquiry.findings.extend(findings.take(MAX_NAMED));
    }

    fn rule_against(&self, defaults: &Defaults, effect: &FileEffect, is_removal: bool) -> Option<&'static DefaultRule> {
        let (path, root) = (text(&effect.path), self.project.root());
        let is_in_project = self.project.0.holds(&path);
        let holds_project = is_within(root, &path);
        let holds_home = defaults.user_home.as_ref().is_some_and(|home| is_within(&home.real, &path));
        let is_temporary = !is_in_project && !holds_project && !holds_home && defaults.is_temporary(&path);
        if is_temporary || defaults.is_made_again(&path) {
            return None;
        }
        if drops_a_repository(effect) {
            return Some(&DROPPING);
        }
        let meta = effect.path.symlink_metadata().ok();
        let loses_something = match &meta {
            _ if !effect.kind.destroys() => false,
            None => is_removal,
            // Without `-r` only an empty folder goes.
            Some(meta) if meta.is_dir() => effect.kind == EffectKind::Discards,
            Some(meta) => is_removal || (meta.is_file() && meta.len() > 0),
        };
        // The home folder is no project. Its history keeps one plain file that a call names, but not a whole folder.
        let project_is_home = defaults.user_home.as_ref().is_some_and(|home| is_within(&home.real, root));
        let is_kept_there = || {
            let is_setting = defaults.below_home(&path).is_none_or(|rest| rest.starts_with('.'));
            !is_setting && meta.as_ref().is_none_or(|meta| !meta.is_dir())
        };
        let is_outside = !is_in_project || (project_is_home && !is_kept_there());
        (loses_something && is_outside).then_some(&OUTSIDE)
    }
}
