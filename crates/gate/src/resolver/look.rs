//! The look below a folder: what would a recursive command really reach?

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ignore::DirEntry;
use soulfs_rules::{Rule, Text};

use super::git::{Repository, Unlisted};
use super::survey::Survey;
use super::walk::{Wanted, spellings_of, walk};
use crate::config::read_if_present;
use crate::intent::{Filter, GitView};
use crate::place::{follow_links, repository_around, text};

/// For all the looks of one call.
pub(crate) const MAX_ENTRIES: usize = 200_000;

pub(super) enum Reached<'a> {
    Nothing,
    /// The strictest rule that matches something, and that thing.
    Match(&'a Rule, String),
    TooMany,
}

/// What a command does with the entries that it reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    /// It shows their names. That tells something only of the folder that holds one.
    Names,
    Files,
    /// Also an empty folder, or a link itself.
    Entries,
}

#[derive(Clone, Copy)]
pub(super) struct Look<'a> {
    /// Where it is on disk.
    pub(super) folder: &'a Path,
    /// How rules name it.
    pub(super) spellings: &'a [String],
    pub(super) filter: &'a Filter,
    pub(super) takes: Takes,
    pub(super) entries_seen: &'a Arc<AtomicUsize>,
}

impl Reached<'_> {
    fn or_stricter(self, other: Self) -> Self {
        match (&self, &other) {
            (_, Self::Nothing) => self,
            (Self::Match(rule, _), Self::Match(other_rule, _)) if rule.verdict >= other_rule.verdict => self,
            _ => other,
        }
    }
}

impl Look<'_> {
    pub(super) fn find<'r>(&self, rules: &[&'r Rule]) -> Reached<'r> {
        if let Some(seen) = self.filter.git.as_ref().and_then(|view| self.in_repository(view, rules)) {
            return seen;
        }
        let is_near = |rule: &&Rule| self.spellings.iter().any(|it| rule.may_match_below(&Text::new(it)));
        let rules: Vec<&Rule> = rules.iter().copied().filter(|rule| self.goes_anywhere() || is_near(rule)).collect();
        let is_clear = rules.is_empty() || !self.folder.is_dir() || self.is_clear_by_names(&rules);
        if is_clear { Reached::Nothing } else { self.on_disk(&rules) }
    }

    /// Whether a survey shows that no rule matches anything here.
    ///
    /// A pattern matches an entry either for its own name or because it matches the entry's folder. So it is enough to try
    /// the folder where the look starts, and each entry whose name may matter.
    fn is_clear_by_names(&self, rules: &[&Rule]) -> bool {
        let patterns = || rules.iter().flat_map(|rule| &rule.patterns);
        let any_spelling = |path: &Path, holds: &dyn Fn(&Text<'_>) -> bool| {
            spellings_of(path, self.folder, self.spellings).iter().any(|value| holds(&Text::new(value)))
        };
        // A rule's exception for a folder need not hold for what is in it.
        let matches_a_folder = |text: &Text<'_>| patterns().any(|pattern| pattern.matches(text));
        let matches_a_file = |text: &Text<'_>| rules.iter().any(|rule| rule.matches(text));
        if self.spellings.iter().any(|value| matches_a_folder(&Text::new(value))) {
            return false;
        }
        let survey = Survey {
            look: self,
            enters: &|folder| any_spelling(folder, &|text| rules.iter().any(|rule| rule.may_match_below(text))),
            is_suspect: &|name| patterns().any(|pattern| pattern.may_match_name(name)),
        };
        let is_matched = |path: &PathBuf| {
            any_spelling(path, &matches_a_file) || (any_spelling(path, &matches_a_folder) && path.is_dir())
        };
        let seen_before = self.entries_seen.load(Ordering::Relaxed);
        let is_clear = survey.suspects().is_some_and(|suspects| !suspects.iter().any(is_matched));
        if !is_clear {
            // The walk that follows may go as far as it could without a survey.
            self.entries_seen.store(seen_before, Ordering::Relaxed);
        }
        is_clear
    }

    /// Whether a link in any folder may lead to a protected file. For names alone, that is not worth a whole walk.
    pub(super) fn goes_anywhere(&self) -> bool {
        self.filter.follows_links && self.takes != Takes::Names
    }

    /// `None` if git cannot tell.
    fn in_repository<'r>(&self, view: &GitView, rules: &[&'r Rule]) -> Option<Reached<'r>> {
        let Some(root) = repository_around(self.folder) else { return Some(Reached::Nothing) };
        let is_near = |rule: &&Rule| rule.may_match_below(&Text::new(&text(root)));
        let rules: Vec<&Rule> = rules.iter().copied().filter(is_near).collect();
        if rules.is_empty() {
            return Some(Reached::Nothing);
        }
        let judge = |file: &Path| self.judge(file, &[text(file)], &rules);
        let is_protected = |file: &Path| matches!(judge(file), Reached::Match(..));
        match (Repository { root, folder: self.folder, view, is_protected: &is_protected }).protected_files() {
            Ok(files) => Some(files.iter().map(|file| judge(file)).fold(Reached::Nothing, Reached::or_stricter)),
            Err(Unlisted::TooMany) => Some(Reached::TooMany),
            Err(Unlisted::Unknown) => None,
        }
    }

    fn on_disk<'r>(&self, rules: &[&'r Rule]) -> Reached<'r> {
        let strictest = rules.iter().map(|rule| rule.verdict).max();
        let is_spent = || self.entries_seen.load(Ordering::Relaxed) > MAX_ENTRIES;
        let (wanted, mut found) = (Wanted::new(self.filter), Reached::Nothing);
        let (mut links, mut taken_whole) = (Vec::<PathBuf>::new(), None::<PathBuf>);
        // What this process cannot read, the command cannot read either.
        for entry in walk(self, rules).flatten().take_while(|_| !is_spent()) {
            let path = entry.path();
            links.retain(|link| path.starts_with(link));
            if entry.path_is_symlink() && self.filter.follows_links {
                links.push(path.to_owned());
            }
            let mut values = spellings_of(path, self.folder, self.spellings);
            if taken_whole.as_ref().is_some_and(|folder| path.starts_with(folder)) || !wanted.has(&entry, &values) {
                continue;
            }
            if !links.is_empty() {
                values.push(text(&follow_links(Path::new("/"), path)));
            }
            if self.counts(&entry) {
                found = found.or_stricter(self.judge(path, &values, rules));
            }
            if let Some(inside) = self.filter.inside.as_deref().filter(|_| is_folder(&entry)) {
                found =
                    found.or_stricter(Look { folder: path, spellings: &values, filter: inside, ..*self }.find(rules));
                taken_whole = inside.leaves_nothing_out().then(|| path.to_owned());
            }
            if matches!(found, Reached::Match(rule, _) if Some(rule.verdict) == strictest) {
                return found;
            }
        }
        if is_spent() { Reached::TooMany } else { found }
    }

    fn counts(&self, entry: &DirEntry) -> bool {
        let is_unfollowed_link = entry.path_is_symlink() && !self.filter.follows_links;
        match self.takes {
            Takes::Names => true,
            Takes::Files => !is_folder(entry) && !is_unfollowed_link,
            // With `git clean`, a folder goes only if all that it holds does.
            Takes::Entries => !(self.filter.skips_tracked && is_folder(entry)),
        }
    }

    /// `values` are the spellings of `path`.
    fn judge<'r>(&self, path: &Path, values: &[String], rules: &[&'r Rule]) -> Reached<'r> {
        let mut found = Reached::Nothing;
        for value in values {
            let folder = value.rsplit_once('/').map_or("", |(folder, _)| folder);
            let text = Text::new(if self.takes == Takes::Names { folder } else { value });
            // For a user's rule the file is not opened, or the verdict would tell what it holds.
            let holds = |rule: &&&Rule| rule.matches(&text) && (!rule.is_built_in || self.may_hold_word(path));
            if let Some(rule) = rules.iter().filter(holds).max_by_key(|rule| rule.verdict) {
                found = found.or_stricter(Reached::Match(rule, value.clone()));
            }
        }
        found
    }

    pub(super) fn may_hold_word(&self, file: &Path) -> bool {
        let Some(word) = &self.filter.holding else { return true };
        let Ok(Some(bytes)) = read_if_present(file, 1 << 20) else { return true };
        bytes.windows(word.len()).any(|it| it.eq_ignore_ascii_case(word.as_bytes()))
    }
}

pub(super) fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}
