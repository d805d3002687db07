//! Going through a folder as a command with a [`Filter`] would.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};
use ignore::{DirEntry, Walk, WalkBuilder};
use soulfs_rules::{Case, Pattern, Rule, Text, split_fixed};

use super::look::{Look, MAX_ENTRIES, is_folder};
use super::tracked::tracked_around;
use crate::intent::Filter;
use crate::place::{file_name, follow_links, join, text};

/// `None` for what this grammar lacks, such as `[[:alpha:]]`.
fn pattern(glob: &str, case: Case) -> Option<Pattern> {
    let (fixed, rest) = split_fixed(glob);
    Pattern::glob(&fixed, rest, case).ok().filter(|_| !glob.contains("[:"))
}

/// The patterns of which one must match. If one cannot be understood, there are none.
fn demands(globs: &[String]) -> Vec<Pattern> {
    globs.iter().map(|glob| pattern(glob, Case::Folded)).collect::<Option<_>>().unwrap_or_default()
}

/// The patterns of what is left out. One that cannot be understood leaves nothing out.
pub(super) fn exclusions<'a>(globs: impl Iterator<Item = &'a String>) -> Vec<Pattern> {
    globs.filter_map(|glob| pattern(glob, Case::Exact)).collect()
}

pub(super) fn any_matches(patterns: &[Pattern], text: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(&Text::new(text)))
}

/// The tests that an entry must pass. A folder that fails them is entered all the same.
pub(super) struct Wanted<'a> {
    filter: &'a Filter,
    names: Vec<Pattern>,
    paths: Vec<Pattern>,
}

impl<'a> Wanted<'a> {
    pub(super) fn new(filter: &'a Filter) -> Self {
        Self { filter, names: demands(&filter.only_names), paths: demands(&filter.only_paths) }
    }

    /// `spellings` are those of its path.
    pub(super) fn has(&self, entry: &DirEntry, spellings: &[String]) -> bool {
        let (filter, is_start) = (self.filter, entry.depth() == 0);
        let name = entry.file_name().to_string_lossy();
        let name = if is_start && !filter.typed_start.is_empty() { file_name(&filter.typed_start) } else { &name };
        let has_name = self.names.is_empty() || any_matches(&self.names, name);
        let has_path = self.paths.is_empty() || spellings.iter().any(|path| any_matches(&self.paths, path));
        let is_of_kind = match is_folder(entry) {
            true => !(filter.skips_folders || (is_start && filter.skips_start)),
            false => !filter.skips_files || entry.path_is_symlink(),
        };
        has_name && has_path && is_of_kind && self.has_size(entry)
    }

    fn has_size(&self, entry: &DirEntry) -> bool {
        let size = || entry.metadata().ok().map(|meta| meta.len());
        let has_contents = || match is_folder(entry) {
            // What it holds is judged by itself.
            true => self.filter.inside.is_some() && fs::read_dir(entry.path()).is_ok_and(|mut it| it.next().is_some()),
            false => size().is_some_and(|size| size > 0),
        };
        let is_too_small = self.filter.larger_than.is_some_and(|least| size().is_some_and(|size| size <= least));
        !(is_too_small || (self.filter.only_empty && has_contents()))
    }
}

/// What is left out of files, or of folders.
struct Skipped {
    names: Vec<Pattern>,
    paths: Vec<Pattern>,
}

impl Skipped {
    fn new(names: &[String], paths: &[String]) -> Self {
        Self { names: exclusions(names.iter().filter(|glob| !glob.contains('/'))), paths: exclusions(paths.iter()) }
    }

    fn has(&self, entry: &DirEntry, folder: &Path, typed_start: &str) -> bool {
        let typed = || {
            let rest = text(entry.path().strip_prefix(folder).unwrap_or(entry.path()));
            if typed_start.is_empty() { rest } else { join(typed_start, &rest) }
        };
        any_matches(&self.names, &entry.file_name().to_string_lossy())
            || (!self.paths.is_empty() && any_matches(&self.paths, &typed()))
    }
}

/// The filter's `rg -g` globs, if they are understood.
fn overrides(filter: &Filter, folder: &Path) -> Option<Override> {
    let runs_in = filter.runs_in.as_ref().map(|cwd| follow_links(Path::new("/"), Path::new(cwd)));
    let mut overrides = OverrideBuilder::new(runs_in.as_deref().unwrap_or(folder));
    for glob in &filter.globs {
        // One with a folder in it starts where the command runs.
        let is_by_name = !glob.trim_start_matches("**/").contains('/') || glob.starts_with('!');
        if runs_in.is_none() && !is_by_name {
            return None;
        }
        overrides.add(glob).ok()?;
    }
    overrides.build().ok()
}

/// Enters only the folders on the way to something that one of `rules` could match, or with no rules, all.
pub(super) fn walk(look: &Look<'_>, rules: &[&Rule]) -> Walk {
    let Filter { types, skips_hidden, skips_ignored, follows_links, max_depth, .. } = look.filter;
    let mut walk = WalkBuilder::new(look.folder);
    walk.standard_filters(*skips_ignored).hidden(*skips_hidden).follow_links(*follows_links).max_depth(*max_depth);
    if *skips_ignored {
        walk.add_custom_ignore_filename(".rgignore");
    }
    match overrides(look.filter, look.folder) {
        Some(overrides) => walk.overrides(overrides),
        // Such a glob could also bring back what is skipped.
        None => walk.standard_filters(false),
    };
    if !types.is_empty() {
        let mut known = TypesBuilder::new();
        known.add_defaults();
        for name in types {
            known.select(name);
        }
        // A type that is unknown here leaves nothing out.
        walk.types(known.build().unwrap_or_else(|_| Types::empty()));
    }

    let skipped_files = Skipped::new(&look.filter.skip_names, &look.filter.skip_file_paths);
    let skipped_folders = Skipped::new(&look.filter.skip_folders, &look.filter.skip_folder_paths);
    let (folder, spellings) = (look.folder.to_owned(), look.spellings.to_vec());
    let (typed_start, goes_anywhere) = (look.filter.typed_start.clone(), look.goes_anywhere() || rules.is_empty());
    let (rules, seen): (Vec<Rule>, _) = (rules.iter().copied().cloned().collect(), Arc::clone(look.entries_seen));
    let tracked = look.filter.skips_tracked.then(|| tracked_around(look.folder));
    walk.filter_entry(move |entry| {
        let is_near = |value: &String| {
            let text = Text::new(value);
            rules.iter().any(|rule| rule.may_match_below(&text) || rule.matches(&text))
        };
        // Past the bound each entry is let through, so that the caller can stop.
        let is_spent = seen.fetch_add(1, Ordering::Relaxed) >= MAX_ENTRIES;
        match &tracked {
            _ if is_spent => true,
            Some(tracked) if entry.file_name() == ".git" || tracked.contains(entry.path()) => false,
            _ if !is_folder(entry) => !skipped_files.has(entry, &folder, &typed_start),
            _ if skipped_folders.has(entry, &folder, &typed_start) => false,
            _ => goes_anywhere || spellings_of(entry.path(), &folder, &spellings).iter().any(is_near),
        }
    });
    walk.build()
}

/// The spellings of `path`, which lies below a folder with these `spellings`.
pub(super) fn spellings_of(path: &Path, folder: &Path, spellings: &[String]) -> Vec<String> {
    let rest = text(path.strip_prefix(folder).unwrap_or(path));
    spellings.iter().map(|spelling| join(spelling, &rest)).collect()
}
