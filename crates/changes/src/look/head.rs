//! The commit that a repository's `HEAD` is at, read without git.

use std::fs;
use std::path::{Path, PathBuf};

use soulfs_gate::git_folder;

/// Where the refs of the repository at `git` are, which a linked work tree shares with the main one.
pub(super) fn common_folder(git: &Path) -> PathBuf {
    fs::read_to_string(git.join("commondir")).map_or_else(|_| git.to_owned(), |named| git.join(named.trim()))
}

/// A text that changes when `HEAD` moves to another commit. There is none before the first commit.
pub(super) fn head_of(work_tree: &Path) -> Option<String> {
    let git = git_folder(work_tree)?;
    let head = fs::read_to_string(git.join("HEAD")).ok()?;
    let Some(branch) = head.trim().strip_prefix("ref: ") else { return Some(head.trim().to_owned()) };
    let common = common_folder(&git);
    let loose = || Some(fs::read_to_string(common.join(branch)).ok()?.trim().to_owned());
    let packed = || {
        let refs = fs::read_to_string(common.join("packed-refs")).ok()?;
        refs.lines().find_map(|line| line.strip_suffix(branch)?.strip_suffix(' ')).map(str::to_owned)
    };
    // With the reftable format this changes for any ref, which errs towards passing a step over.
    let tables = || fs::read_to_string(common.join("reftable/tables.list")).ok();
    loose().or_else(packed).or_else(tables)
}
