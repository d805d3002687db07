//! Git as a peer: stock settings, and none of the user's.

use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::{self, output};

/// The upkeep that a commit leaves running in the background would slow whatever is timed next. Git gains by this.
const SETTINGS: [&str; 3] = ["maintenance.auto=false", "user.name=bench", "user.email=bench@example.com"];

pub(crate) struct Git {
    dir: PathBuf,
    work_tree: Option<PathBuf>,
}

impl Git {
    pub(crate) fn bare(dir: &Path) -> Self {
        Self { dir: dir.into(), work_tree: None }
    }

    /// A new repository in `dir`, which leaves `work_tree` untouched.
    pub(crate) fn init(dir: &Path, work_tree: &Path) -> Result<Self> {
        let git = Self { dir: dir.into(), work_tree: Some(work_tree.into()) };
        git.run(&["init"])?;
        Ok(git)
    }

    /// A bare copy in `dir` that shares no file with this one.
    pub(crate) fn copy_to(&self, dir: &Path) -> Result<Self> {
        output(stock_git().args(["clone", "--mirror", "--no-hardlinks", "--template="]).args([&self.dir, dir]))?;
        Ok(Self::bare(dir))
    }

    /// A new repository in `dir` with no work tree, as a remote is.
    pub(crate) fn init_bare(dir: &Path) -> Result<Self> {
        output(stock_git().args(["init", "--bare", "--initial-branch=main"]).arg(dir)).map(|_| Self::bare(dir))
    }

    /// A clone of `url` in `dir`, with its files.
    pub(crate) fn clone_of(url: &str, dir: &Path) -> Result<Self> {
        output(stock_git().args(["clone", "--quiet", url]).arg(dir))?;
        Ok(Self { dir: dir.join(".git"), work_tree: Some(dir.into()) })
    }

    pub(crate) fn run(&self, args: &[&str]) -> Result<String> {
        let mut git = stock_git();
        if let Some(work_tree) = &self.work_tree {
            git.current_dir(work_tree).env("GIT_WORK_TREE", work_tree);
        }
        output(git.env("GIT_DIR", &self.dir).args(args))
    }

    /// Takes in a stream for `git fast-import`.
    pub(crate) fn import(&self, mut stream: File) -> Result<()> {
        stream.rewind()?;
        output(stock_git().env("GIT_DIR", &self.dir).args(["fast-import", "--quiet"]).stdin(stream)).map(drop)
    }

    /// Commits one path, or everything for `-A`.
    pub(crate) fn add_and_commit(&self, what: &str) -> Result<()> {
        self.run(&["add", what])?;
        self.run(&["commit", "--quiet", "--message", "Save"]).map(drop)
    }

    pub(crate) fn commits(&self) -> Result<usize> {
        Ok(self.run(&["rev-list", "--count", "HEAD"])?.trim().parse()?)
    }

    pub(crate) fn check_commits(&self, expected: usize) -> Result<()> {
        self.check_count("commits", self.commits()?, expected)
    }

    pub(crate) fn check_files(&self, expected: usize) -> Result<()> {
        // One byte a file, to keep this process small.
        self.check_count("files", self.run(&["ls-tree", "-r", "--format=", "HEAD"])?.lines().count(), expected)
    }

    fn check_count(&self, what: &str, found: usize, expected: usize) -> Result<()> {
        ensure!(found == expected, "{} has {found} {what}, not {expected}", self.dir.display());
        Ok(())
    }
}

/// With no `HOME` in its environment, git finds no user config.
fn stock_git() -> Command {
    let mut git = process::command("git");
    git.env("GIT_CONFIG_NOSYSTEM", "1").args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    git
}
