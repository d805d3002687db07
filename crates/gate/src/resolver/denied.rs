//! The files on this disk that the `deny` rules come to, for the kernel to hold.
//!
//! A kernel knows files and not patterns, so a rule with a wildcard is searched for. One that starts with `**` could match
//! anywhere: it is searched for in the project, and directly in each folder above it.

use std::collections::BTreeSet;
use std::fs::{self, DirEntry};
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};
use std::thread;

use soulfs_harness::{Glob, Harness};
use soulfs_rules::{Pattern, Rule, Source, Surface, Text, Verdict};
use soulfs_vfs::locked;

use super::Resolver;
use crate::place::{NOTES, is_within, text};
use crate::policy::Confine;

/// How deep a project is searched that is the root of all files. All of it would be each disk, and `/proc`.
const DEPTH_FROM_ROOT: usize = 3;
const FOLDERS_PER_THREAD: usize = 4;
static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// A `deny` rule about paths, as a kernel can take it.
pub struct PathDenial<'a> {
    rule: &'a Rule,
    project: &'a str,
}

impl Resolver {
    /// The user's and the project's `deny` rules about files or notes, for the shell of `harness`.
    pub(crate) fn path_denials(&self, harness: Option<&Harness>) -> Vec<PathDenial<'_>> {
        let source = harness.map_or_else(Source::default, |it| Source { tool: it.tools.shell, harness: it.name });
        let is_about_paths = |rule: &&Rule| !matches!(rule.surfaces, [Surface::Shell | Surface::Tool]);
        let rules = self.rules.0.iter().chain(&self.untrusted.0).filter(is_about_paths);
        let denials = rules.filter(|rule| rule.verdict == Verdict::Deny && rule.holds_for(source));
        denials.map(|rule| PathDenial { rule, project: &self.outermost }).collect()
    }

    pub(crate) fn confine(&self) -> Confine {
        self.confine
    }
}

impl PathDenial<'_> {
    /// Where it is written, and what it says.
    pub fn name(&self) -> &str {
        &self.rule.name
    }

    /// Whether it denies reading, and not only changing.
    pub fn hides(&self) -> bool {
        self.rule.surfaces != [Surface::Write]
    }

    /// Why no kernel can hold it, if none can.
    pub fn obstacle(&self) -> Option<&'static str> {
        let is_around_project = |(start, _): (&str, &str)| start.is_empty() || is_within(self.project, start);
        let is_everywhere = self.rule.surfaces == [Surface::Outside] && self.globs().any(is_around_project);
        is_everywhere.then_some("it covers the programs and libraries that a command needs")
    }

    /// Whether it is held only in and around the project, though it could match anywhere.
    pub fn is_held_only_nearby(&self) -> bool {
        self.globs().any(|(start, _)| start.is_empty())
    }

    /// Whether the search for it stops short of the project's depths.
    pub fn is_searched_in_part(&self) -> bool {
        self.is_held_only_nearby() && self.project == "/"
    }

    /// Whether it denies changing a path, and so making one.
    pub fn forbids_making(&self) -> bool {
        self.rule.surfaces != [Surface::Read]
    }

    /// Whether it could match a file that appears later, by a wildcard.
    pub fn has_wildcard(&self) -> bool {
        self.globs().any(|(_, rest)| rest != "**")
    }

    /// A file or folder that it names, and that is not there.
    pub fn absent_path(&self) -> Option<&str> {
        let mut starts = self.globs().map(|(start, _)| start);
        starts.find(|start| !start.is_empty() && !Path::new(start).exists())
    }

    /// Whether a path that it matches would no longer match once a folder above it in the project is renamed.
    pub fn rests_on_folder_name(&self) -> bool {
        self.globs().any(|(start, rest)| {
            let in_project = Path::new(start).strip_prefix(self.project).map(|below| below.components().count());
            match in_project {
                Err(_) if !start.is_empty() => false,
                Ok(depth) if rest == "**" => depth > 1,
                Ok(1..) => true,
                _ => rest.trim_start_matches("**/").contains('/'),
            }
        })
    }

    /// Whether it could keep a note from being read.
    pub fn may_hide_note(&self) -> bool {
        let may_match = |(start, rest): (&str, &str)| {
            let may_end_as_note = rest.ends_with(['*', '?', ']']) || rest.to_ascii_lowercase().ends_with("md");
            start.starts_with(NOTES) || (start.is_empty() && may_end_as_note)
        };
        self.hides() && self.rule.patterns.iter().filter_map(Pattern::as_glob).any(may_match)
    }

    /// The fixed start and the rest of each of its patterns for files. Notes are hidden with their store.
    fn globs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.rule.patterns.iter().filter_map(Pattern::as_glob).filter(|(start, _)| !start.starts_with(NOTES))
    }

    /// It as globs, for a harness that searches by itself. Also gives whether those say all that it does: they have no
    /// exceptions, so a pattern that an exception may narrow is given as the files that it matches now, or not at all.
    pub fn as_globs(&self) -> (Vec<Glob>, bool) {
        let (mut globs, mut is_whole) = (Vec::new(), true);
        for (start, rest) in self.globs() {
            let name = rest.rsplit('/').next().filter(|name| !name.contains(['*', '?', '[']));
            let may_be_excepted = |except: &Pattern| name.is_none_or(|name| except.may_match_name(name));
            let is_plain = !self.rule.except.iter().any(may_be_excepted) && (self.hides() || rest == "**");
            if is_plain {
                globs.push(Glob { start: start.to_owned(), rest: rest.to_owned() });
            } else if start.is_empty() || is_within(start, self.project) {
                is_whole = false;
            } else {
                let found = search(Path::new(start), None, &[self.rule]).into_iter();
                globs.extend(found.map(|(path, _)| Glob { start: text(&path), rest: "**".to_owned() }));
            }
        }
        (globs, is_whole)
    }
}

/// What `denials` match now, each with whether it is hidden or only unchangeable.
pub fn denied_paths(denials: &[PathDenial<'_>]) -> BTreeSet<(PathBuf, bool)> {
    let denials: Vec<_> = denials.iter().filter(|denial| denial.obstacle().is_none()).collect();
    let rules: Vec<_> = denials.iter().map(|denial| denial.rule).collect();
    let Some(project) = denials.first().map(|denial| Path::new(denial.project)) else { return BTreeSet::new() };
    let mut starts = BTreeSet::new();
    for (start, _) in denials.iter().flat_map(|denial| denial.globs()) {
        if start.is_empty() {
            starts.insert((project, project.parent().is_none().then_some(DEPTH_FROM_ROOT)));
            starts.extend(project.ancestors().skip(1).map(|above| (above, Some(1))));
        } else {
            starts.insert((Path::new(start), None));
        }
    }
    let mut found: BTreeSet<_> = starts.into_iter().flat_map(|(start, depth)| search(start, depth, &rules)).collect();
    found.extend(hard_links(&found, project));
    found
}

/// Whether `rule` matches `path` and, if that is a folder, all that it holds.
fn covers(rule: &Rule, path: &str, is_folder: impl Fn() -> bool) -> bool {
    let text = Text::new(path);
    let covers_all_below = || {
        let has_exception = rule.except.iter().any(|except| except.may_match_below(&text));
        !has_exception && rule.matches(&Text::new(&format!("{path}/any/name")))
    };
    rule.matches(&text) && (!is_folder() || covers_all_below())
}

/// `None` if no rule covers `path`, and else whether one hides it.
fn verdict_on(path: &Path, rules: &[&Rule]) -> Option<bool> {
    let named = path.to_string_lossy();
    let covering = rules.iter().filter(|rule| covers(rule, &named, || path.is_dir()));
    covering.map(|rule| rule.surfaces != [Surface::Write]).max()
}

fn search(start: &Path, max_depth: Option<usize>, rules: &[&Rule]) -> Vec<(PathBuf, bool)> {
    let at_start = verdict_on(start, rules);
    let may_hide_more = |folder: &Path| {
        let named = folder.to_string_lossy();
        rules.iter().any(|rule| rule.surfaces != [Surface::Write] && rule.may_match_below(&Text::new(&named)))
    };
    let found = Mutex::new(Vec::from_iter(at_start.map(|hides| (start.to_owned(), hides))));
    let is_settled = at_start.is_some_and(|hides| hides || !may_hide_more(start));
    if !is_settled && start.is_dir() {
        let has_exceptions = rules.iter().any(|rule| !rule.except.is_empty());
        walk(start, max_depth, &|entry| {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            // Most names are told apart at a glance. Below a folder that has an exception, any name may match.
            let may_match =
                has_exceptions || rules.iter().flat_map(|it| &it.patterns).any(|it| it.may_match_name(&name));
            let verdict = may_match.then(|| verdict_on(&entry.path(), rules)).flatten();
            if let Some(hides) = verdict {
                locked(&found).push((entry.path(), hides));
            }
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let may_hold_more = || match verdict {
                Some(hides) => !hides && may_hide_more(&entry.path()),
                None => rules.iter().any(|rule| rule.may_match_below(&Text::new(&entry.path().to_string_lossy()))),
            };
            is_folder && !entry.path().ends_with(".git/objects") && may_hold_more()
        });
    }
    std::mem::take(&mut locked(&found))
}

/// Gives `visit` each entry below `start`, a level at a time. It says whether a folder is to be entered.
///
/// Each confined command waits for this, so it makes no path for an entry that `visit` passes over.
fn walk(start: &Path, max_depth: Option<usize>, visit: &(dyn Fn(&DirEntry) -> bool + Sync)) {
    let mut level = vec![start.to_owned()];
    for _ in 0..max_depth.unwrap_or(usize::MAX) {
        let (next_folder, next_level) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let read_folders = || {
            while let Some(folder) = level.get(next_folder.fetch_add(1, Ordering::Relaxed)) {
                let is_entered = |entry: &DirEntry| visit(entry) && entry.file_type().is_ok_and(|kind| kind.is_dir());
                let entries = fs::read_dir(folder).into_iter().flatten().flatten();
                let subfolders: Vec<_> = entries.filter(is_entered).map(|entry| entry.path()).collect();
                locked(&next_level).extend(subfolders);
            }
        };
        thread::scope(|scope| {
            // A thread costs more than a few folders do. If none can be started, this one reads them all.
            for _ in (1..level.len() / FOLDERS_PER_THREAD).take_while(|&thread| thread < *CORES) {
                let _ = thread::Builder::new().spawn_scoped(scope, read_folders);
            }
            read_folders();
        });
        level = std::mem::take(&mut locked(&next_level));
        if level.is_empty() {
            return;
        }
    }
}

/// The other names that the files among `found` have in the project.
fn hard_links(found: &BTreeSet<(PathBuf, bool)>, project: &Path) -> Vec<(PathBuf, bool)> {
    let files = found.iter().filter_map(|(path, hides)| Some((fs::metadata(path).ok()?, *hides)));
    let linked: Vec<_> = files.filter(|(meta, _)| meta.is_file() && meta.nlink() > 1).collect();
    let others = Mutex::new(Vec::new());
    if !linked.is_empty() {
        walk(project, None, &|entry| {
            let same = linked.iter().filter(|(meta, _)| entry.ino() == meta.ino());
            let same = same.filter(|(meta, _)| entry.metadata().is_ok_and(|own| own.dev() == meta.dev()));
            locked(&others).extend(same.map(|(_, hides)| (entry.path(), *hides)));
            true
        });
    }
    std::mem::take(&mut locked(&others))
}
