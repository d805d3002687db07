//! The default rules. They hold wherever there is a home, only ever ask, and only about what cannot be undone.
//!
//! A default speaks only where none of the user's rules does, so an `allow` or a `pass` lifts it. Most of them need more
//! than a pattern can say, such as whether git tracks a file, and so they are code and no policy file.
//!
//! | Rule | Asks about | Not about |
//! |---|---|---|
//! | credentials | Showing a `.env` file that git does not track, a private key, or the login of a cloud, a registry or a harness | Handing the file to a program (`--env-file`, `ssh -i`, `source`), a template, or a search that would print no line of it |
//! | force push | A push that forces, or deletes an unmerged branch | A dry run |
//! | publishing | `npm publish`, `cargo publish`, `docker push`, `gh release create` and their kin | A dry run |
//! | dropping work | Dropping a stash or an unmerged branch, and removing `.git` | A merged branch |
//! | running a download | `curl ... \| sh`, in its many spellings | A download that is saved, or read as data |
//! | destroying outside | Removing or replacing files outside the project and the temporary folder | Moving them, caches, `node_modules` |
//! | loads elsewhere | Changing a shell's start files, git's hooks and config, a harness's user instructions or plugins, the identity note or `core/` | Reading them |

mod commands;
mod credentials;
mod destroying;
mod loading;

use std::sync::OnceLock;

use soulfs_harness::HarnessFiles;
use soulfs_rules::{Case, Pattern, Source, Surface, Text, Verdict, split_fixed};

pub(crate) use self::commands::lifted_by;
use super::Resolver;
use crate::finding::{Finding, Subject};
use crate::place::{Folder, file_name, join};
use crate::shell::Simple;

/// How the name of a default rule starts.
const DEFAULT: &str = "default: ";

/// One default rule.
pub(crate) struct DefaultRule {
    name: &'static str,
    /// What it asks about, for `soulfs policy show`.
    pub(crate) about: &'static str,
    /// Why, for whoever is asked.
    why: &'static str,
}

const CREDENTIALS: DefaultRule = DefaultRule {
    name: "credentials",
    about: "showing a .env file that git does not track, a private key, or the login of a cloud, a registry or a harness",
    why: "the model would be shown a credential, and that cannot be taken back",
};
const FORCE_PUSH: DefaultRule = DefaultRule {
    name: "force push",
    about: "a push that forces, or that deletes an unmerged branch",
    why: "it can discard commits on the remote",
};
const PUBLISHING: DefaultRule = DefaultRule {
    name: "publishing",
    about: "publishing a package, an image or a release",
    why: "what is published cannot be taken back",
};
const DROPPING: DefaultRule = DefaultRule {
    name: "dropping work",
    about: "dropping a stash or an unmerged branch, and removing .git",
    why: "it can discard work that is nowhere else",
};
const DOWNLOAD: DefaultRule = DefaultRule {
    name: "running a download",
    about: "running a download through a shell or an interpreter",
    why: "it runs code that nobody has seen",
};
const OUTSIDE: DefaultRule = DefaultRule {
    name: "destroying outside",
    about: "removing or replacing files outside the project and the temporary folder",
    why: "it is outside any project, where this may not be undone",
};
const LOADING: DefaultRule = DefaultRule {
    name: "loads elsewhere",
    about: "changing a shell's start files, git's hooks, a harness's user instructions, the identity note or core/",
    why: "it runs or loads outside this conversation",
};

impl DefaultRule {
    pub(crate) const ALL: [Self; 7] = [CREDENTIALS, FORCE_PUSH, PUBLISHING, DROPPING, DOWNLOAD, OUTSIDE, LOADING];

    pub(crate) fn full_name(&self) -> String {
        format!("{DEFAULT}{}", self.name)
    }

    fn asks(&self, subject: Subject) -> Finding {
        Finding { verdict: Verdict::Ask, rule: Some(self.full_name()), ..Finding::pass(self.why, subject) }
    }
}

/// What the default rules know of this user.
pub(crate) struct Defaults {
    user_home: Option<Folder>,
    harness_files: OnceLock<HarnessFiles>,
}

impl Defaults {
    pub(super) fn new(user_home: Option<Folder>) -> Self {
        Self { user_home, harness_files: OnceLock::new() }
    }

    fn harness_files(&self) -> &HarnessFiles {
        self.harness_files.get_or_init(HarnessFiles::of_this_user)
    }

    /// `path` from the user's home folder, if it lies there.
    fn below_home<'p>(&self, path: &'p str) -> Option<&'p str> {
        let home = self.user_home.as_ref()?;
        let below = |home: &String| path.strip_prefix(home.trim_end_matches('/'))?.strip_prefix('/');
        [&home.named, &home.real].into_iter().find_map(below)
    }

    /// Whether `path` lies in the user's home folder, and from there matches one of `globs`.
    fn is_in_home_among(&self, path: &str, globs: &str) -> bool {
        self.below_home(path).is_some_and(|rest| is_among(rest, globs.split_whitespace()))
    }
}

/// Whether `path` matches one of `globs`, whatever its case.
fn is_among<'g>(path: &str, mut globs: impl Iterator<Item = &'g str>) -> bool {
    let text = Text::new(path);
    globs.any(|glob| {
        // Most differ in their first few letters, which spares reading them.
        let letters = glob.bytes().take_while(|byte| !b"*?[\\".contains(byte) && byte.is_ascii());
        if letters.zip(path.bytes()).any(|(wanted, given)| !wanted.eq_ignore_ascii_case(&given)) {
            return false;
        }
        let (fixed, rest) = split_fixed(glob);
        Pattern::glob(&fixed, rest, Case::Folded).is_ok_and(|pattern| pattern.matches(&text))
    })
}

impl Resolver {
    /// Whether one of the user's rules speaks of a path with these spellings, so that no default does.
    fn has_rule_on(&self, surface: Surface, values: &[String], source: Source<'_>) -> bool {
        let texts: Vec<_> = values.iter().map(|value| Text::new(value)).collect();
        let is_outside = values.last().is_some_and(|real| real.starts_with('/') && !self.project.0.holds(real));
        let mut surfaces = [surface].into_iter().chain(is_outside.then_some(Surface::Outside));
        surfaces.any(|surface| self.rules.judge(surface, &texts, source).is_some())
    }

    /// Whether `finding` is a default's about a file, which a `[shell]` rule that lets one of `commands` through names.
    /// So `cat .env` as a rule lifts the question about that file, and `cat *` does not.
    pub(crate) fn is_lifted_by_command(&self, finding: &Finding, commands: &[Simple], source: Source<'_>) -> bool {
        let is_default = finding.rule.as_ref().is_some_and(|rule| rule.starts_with(DEFAULT));
        if !is_default || finding.subject.surface == Surface::Shell {
            return false;
        }
        let names_file = |command: &Simple, word: &str| {
            let is_specific = file_name(word) != "*" || word.contains('/');
            let pattern = Pattern::wildcard(&crate::place::fold_dots(&join(&command.folder, word)));
            is_specific && finding.subject.values.iter().any(|path| pattern.matches(&Text::new(path)))
        };
        let loosening = || self.rules.on(Surface::Shell, source).filter(|rule| rule.verdict < Verdict::Ask);
        commands.iter().any(|command| {
            let Some(typed) = command.forms.first().map(|form| Text::new(form)) else { return false };
            let patterns = loosening().filter(|rule| rule.matches(&typed)).flat_map(|rule| &rule.patterns);
            let mut words = patterns.filter_map(Pattern::as_wildcard).flat_map(|written| written.split(' ').skip(1));
            words.any(|word| names_file(command, word))
        })
    }
}
