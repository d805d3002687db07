//! The look below a folder: what would a recursive command really reach?

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use ignore::types::TypesBuilder;
use soulfs_rules::{Case, Pattern, Rule, Text};

use super::built_in::is_built_in;
use super::tracked::tracked_around;
use crate::config::read_if_present;
use crate::intent::Filter;
use crate::place::{follow_links, join, text};

/// For all the looks of one call.
pub(crate) const MAX_ENTRIES: usize = 200_000;

pub(super) enum Seen<'a> {
    Nothing,
    /// The strictest rule that matches something, and that thing.
    Match(&'a Rule, String),
    TooMany,
}

pub(super) struct Look<'a> {
    /// Where it is on disk.
    pub(super) folder: &'a Path,
    /// How rules name it.
    pub(super) spellings: &'a [String],
    pub(super) filter: &'a Filter,
    /// Whether an empty folder counts too.
    pub(super) takes_folders: bool,
    pub(super) entries_seen: &'a Arc<AtomicUsize>,
}

/// A glob that cannot be understood leaves nothing out.
fn name_patterns(globs: &[String], case: Case) -> Option<Vec<Pattern>> {
    globs.iter().map(|glob| Pattern::glob("", glob.trim_start_matches("./"), case).ok()).collect()
}

fn any_matches(patterns: &[Pattern], name: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(&Text::new(name)))
}

impl Look<'_> {
    pub(super) fn find<'r>(&self, rules: impl Iterator<Item = &'r Rule>) -> Seen<'r> {
        let is_near = |rule: &&Rule| self.spellings.iter().any(|it| rule.may_match_below(&Text::new(it)));
        let rules: Vec<&Rule> = rules.filter(|rule| self.filter.follows_links || is_near(rule)).collect();
        let Some(strictest) = rules.iter().map(|rule| rule.verdict).max().filter(|_| self.folder.is_dir()) else {
            return Seen::Nothing;
        };
        let (mut found, mut links) = (Seen::Nothing, Vec::<PathBuf>::new());
        let only = name_patterns(&self.filter.only_names, Case::Folded).unwrap_or_default();
        // What this process cannot read, the command cannot read either.
        for entry in self.walk(&rules).build().flatten() {
            if self.entries_seen.load(Ordering::Relaxed) > MAX_ENTRIES {
                break;
            }
            let (path, is_folder) = (entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()));
            let is_followed = entry.path_is_symlink() && self.filter.follows_links;
            if is_followed {
                links.retain(|link| path.starts_with(link));
                links.push(path.to_owned());
            }
            let mut names = path.iter().rev().take(if self.filter.takes_whole_folders { entry.depth() } else { 1 });
            let is_wanted = only.is_empty() || names.any(|name| any_matches(&only, &name.to_string_lossy()));
            if !is_wanted || (!self.takes_folders && (is_folder || entry.path_is_symlink() && !is_followed)) {
                continue;
            }
            // A folder goes only if all that it holds does.
            if self.filter.skips_tracked && is_folder {
                continue;
            }
            let is_left_out =
                self.filter.skips_files || self.filter.only_empty && entry.metadata().is_ok_and(|meta| meta.len() > 0);
            if is_left_out && !self.filter.takes_whole_folders && !is_folder && !entry.path_is_symlink() {
                continue;
            }
            let mut values = spellings_of(path, self.folder, self.spellings);
            if links.iter().any(|link| path.starts_with(link)) {
                values.push(text(&follow_links(Path::new("/"), path)));
            }
            for value in &values {
                let text = Text::new(value);
                // For a user's rule the file is not opened, or the verdict would tell what it holds.
                let counts = |rule: &&&Rule| rule.matches(&text) && (!is_built_in(rule) || self.may_hold_word(path));
                let Some(rule) = rules.iter().filter(counts).max_by_key(|it| it.verdict) else {
                    continue;
                };
                if rule.verdict == strictest {
                    return Seen::Match(rule, value.clone());
                }
                found = Seen::Match(rule, value.clone());
            }
        }
        if self.entries_seen.load(Ordering::Relaxed) > MAX_ENTRIES { Seen::TooMany } else { found }
    }

    fn may_hold_word(&self, file: &Path) -> bool {
        let Some(word) = &self.filter.holding else { return true };
        let Ok(Some(bytes)) = read_if_present(file, 1 << 20) else { return true };
        bytes.windows(word.len()).any(|it| it.eq_ignore_ascii_case(word.as_bytes()))
    }

    fn walk(&self, rules: &[&Rule]) -> WalkBuilder {
        let Filter { globs, types, skips_hidden, skips_ignored, follows_links, max_depth, .. } = self.filter;
        let mut walk = WalkBuilder::new(self.folder);
        walk.standard_filters(*skips_ignored).hidden(*skips_hidden).follow_links(*follows_links).max_depth(*max_depth);
        if *skips_ignored {
            walk.add_custom_ignore_filename(".rgignore");
        }
        let mut overrides = OverrideBuilder::new(self.folder);
        // One with a folder in it is anchored where the command runs, which may not be here.
        let is_by_name = |glob: &String| !glob.trim_start_matches("**/").contains('/') || glob.starts_with('!');
        if globs.iter().all(|glob| is_by_name(glob) && overrides.add(glob).is_ok())
            && let Ok(overrides) = overrides.build()
        {
            walk.overrides(overrides);
        } else {
            // Such a glob could also bring back what is skipped.
            walk.standard_filters(false);
        }
        if !types.is_empty() {
            let mut known = TypesBuilder::new();
            types.iter().fold(known.add_defaults(), |known, name| known.select(name));
            known.build().into_iter().for_each(|types| _ = walk.types(types));
        }

        let [skip, skip_folders] = [&self.filter.skip_names, &self.filter.skip_folders]
            .map(|globs| name_patterns(globs, Case::Exact).unwrap_or_default());
        let (folder, spellings, seen) =
            (self.folder.to_owned(), self.spellings.to_vec(), Arc::clone(self.entries_seen));
        let (rules, follows_links): (Vec<Rule>, _) = (rules.iter().copied().cloned().collect(), *follows_links);
        let tracked = self.filter.skips_tracked.then(|| tracked_around(self.folder).unwrap_or_default());
        walk.filter_entry(move |entry| {
            let name = entry.file_name().to_string_lossy();
            let is_near = |value: &String| {
                let text = Text::new(value);
                rules.iter().any(|rule| rule.may_match_below(&text) || rule.matches(&text))
            };
            if seen.fetch_add(1, Ordering::Relaxed) >= MAX_ENTRIES {
                // Let through, so that the caller can stop.
                true
            } else if tracked.as_ref().is_some_and(|tracked| name == ".git" || tracked.contains(entry.path())) {
                false
            } else if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                !any_matches(&skip_folders, &name)
                    && (follows_links || spellings_of(entry.path(), &folder, &spellings).iter().any(is_near))
            } else {
                !any_matches(&skip, &name)
            }
        });
        walk
    }
}

fn spellings_of(path: &Path, folder: &Path, spellings: &[String]) -> Vec<String> {
    let rest = text(path.strip_prefix(folder).unwrap_or(path));
    spellings.iter().map(|spelling| join(spelling, &rest)).collect()
}
