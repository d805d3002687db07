//! Which files a call's plan comes to, by a look at the disk and at git's index.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::WalkBuilder;

use super::git::Repository;
use super::look::{Look, Takes, is_folder};
use super::walk::{Wanted, walk};
use crate::effects::{EffectKind, Effects, FileEffect};
use crate::intent::{Filter, GitView, Versions};
use crate::place::{follow_links, repository_around, text};
use crate::plan::{Aim, FilePlan};

/// Past this many entries, the whole folder counts as reached.
const MAX_LISTED: usize = 50_000;

pub(crate) fn effects_of(plan: FilePlan) -> Effects {
    let mut files = Vec::new();
    for (path, aim) in plan.aims {
        let (kind, paths) = match aim {
            Aim::File(kind) => (kind, vec![real(&path)]),
            Aim::Entry(kind) => (kind, vec![real_entry(&path)]),
            Aim::CopyOf(source) => (EffectKind::Replaces, copied_over(&real(&source), &real(&path))),
            Aim::GitReset(view) => {
                files.extend(reset_by_git(&real(&path), &view));
                continue;
            }
            Aim::Sweep(filter) => swept(&real_entry(&path), &filter),
        };
        files.extend(paths.into_iter().map(|path| FileEffect { path, kind }));
    }
    files.sort_unstable();
    files.dedup();
    let mut writes_from: Vec<_> = plan.writes_from.iter().map(|folder| real(folder)).collect();
    writes_from.sort_unstable();
    writes_from.dedup();
    Effects { files, writes_from, goes_on: plan.goes_on }
}

/// The paths that `plan` removes by name.
pub(crate) fn removals_of(plan: &FilePlan) -> HashSet<PathBuf> {
    let removals = plan.aims.iter().filter(|(_, aim)| matches!(aim, Aim::Entry(EffectKind::Replaces) | Aim::Sweep(_)));
    removals.map(|(path, _)| real_entry(path)).collect()
}

fn real(path: &str) -> PathBuf {
    follow_links(Path::new("/"), Path::new(path))
}

/// The same, but for a link at its end.
fn real_entry(path: &str) -> PathBuf {
    match path.rsplit_once('/') {
        Some((folder, name)) if !matches!(name, "" | "." | "..") => real(folder).join(name),
        _ => real(path),
    }
}

/// The files that a copy of `source` to `target` writes.
fn copied_over(source: &Path, target: &Path) -> Vec<PathBuf> {
    if !(source.is_dir() && target.is_dir()) {
        return vec![target.to_owned()];
    }
    let entries = WalkBuilder::new(source).standard_filters(false).build().flatten().take(MAX_LISTED);
    let files = entries.filter(|entry| !is_folder(entry));
    let targets = files.filter_map(|file| Some(target.join(file.path().strip_prefix(source).ok()?)));
    targets.filter(|file| file.symlink_metadata().is_ok()).collect()
}

/// A file that differs only from the index gets the version that is there. Any other loses that one too.
fn reset_by_git(folder: &Path, view: &GitView) -> Vec<FileEffect> {
    let Some(root) = repository_around(folder) else { return Vec::new() };
    let mut effects = Vec::new();
    for versions in &view.versions {
        let kind = if *versions == Versions::Unstaged { EffectKind::Reverts } else { EffectKind::Discards };
        let view = &GitView { versions: vec![versions.clone()], pathspecs: view.pathspecs.clone() };
        let files = Repository { root, folder, view, is_protected: &|_| true }.protected_files().unwrap_or_default();
        effects.extend(files.into_iter().map(|path| FileEffect { path, kind }));
    }
    effects
}

/// What a recursive removal takes.
fn swept(start: &Path, filter: &Filter) -> (EffectKind, Vec<PathBuf>) {
    if !start.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
        let is_taken = filter.leaves_nothing_out();
        return (EffectKind::Replaces, if is_taken { vec![start.to_owned()] } else { Vec::new() });
    }
    let whole = (EffectKind::Discards, vec![start.to_owned()]);
    if filter.leaves_nothing_out() {
        return whole;
    }
    let spellings = [text(start)];
    let look =
        Look { folder: start, spellings: &spellings, filter, takes: Takes::Entries, entries_seen: &Arc::default() };
    let (wanted, mut taken) = (Wanted::new(filter), Vec::<PathBuf>::new());
    for (count, entry) in walk(&look, &[]).flatten().enumerate() {
        if count == MAX_LISTED {
            return whole;
        }
        let is_in_taken_folder = taken.last().is_some_and(|last| entry.path().starts_with(last));
        // Only a command that is run on a folder, as in `find -exec rm -r`, takes what that holds.
        let can_be_taken = !is_folder(&entry) || filter.inside.is_some();
        if !is_in_taken_folder && can_be_taken && wanted.has(&entry, &[text(entry.path())]) {
            taken.push(entry.into_path());
        }
    }
    (EffectKind::Discards, taken)
}
