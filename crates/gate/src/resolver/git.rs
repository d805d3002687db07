//! The files that a git command would show.
//!
//! The index tells which are tracked or changed. For commits git itself is asked, for their names alone. A hook runs
//! outside the harness's sandbox, so git is never asked anything that reads the work tree or starts another program:
//! a repository's config can name filters and helpers.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use super::tracked::{self, GitIndex};
use crate::intent::{GitView, Versions};
use crate::patience::within;

/// Well within the time that a harness gives a hook.
const PATIENCE: Duration = Duration::from_secs(3);
const MAX_OUTPUT_BYTES: u64 = 32 << 20;
const SETTINGS: [&str; 4] =
    ["core.fsmonitor=false", "log.diffMerges=separate", "log.showSignature=false", "diff.relative=false"];
const ONLY_NAMES: [&str; 5] = ["--name-only", "--no-ext-diff", "--no-textconv", "--no-renames", "--ignore-submodules"];
/// No file can be there, and git takes a missing index for an empty one.
const NO_INDEX: &str = "/nonexistent/index";

pub(super) enum Unlisted {
    /// Neither git nor its index says.
    Unknown,
    TooMany,
}

type GitListing = Result<Vec<PathBuf>, Unlisted>;

pub(super) struct Repository<'a> {
    pub(super) root: &'a Path,
    /// Where the command runs.
    pub(super) folder: &'a Path,
    pub(super) view: &'a GitView,
    pub(super) is_protected: &'a dyn Fn(&Path) -> bool,
}

impl Repository<'_> {
    pub(super) fn protected_files(&self) -> GitListing {
        let mut files = Vec::new();
        for versions in &self.view.versions {
            files.extend(match self.files_of(versions) {
                // The script may yet make the revision that git does not know.
                Err(Unlisted::Unknown) if *versions != Versions::Tracked => self.in_index(|_| true)?,
                listing => listing?,
            });
        }
        Ok(files)
    }

    fn files_of(&self, versions: &Versions) -> GitListing {
        let changed = |start: &[&str], choices: &[String], has_index| {
            let choices = choices.iter().map(String::as_str);
            let args: Vec<_> = start.iter().copied().chain(ONLY_NAMES).chain(choices).collect();
            self.ask(&args, has_index)
        };
        match versions {
            Versions::Tracked if matches!(tracked::read(self.root), GitIndex::Missing) => Err(Unlisted::Unknown),
            Versions::Tracked => self.in_index(|_| true),
            Versions::Unstaged => self.in_index(tracked::TrackedFile::is_changed),
            Versions::Tree(revision) => {
                self.ask(&["ls-files", "--full-name", &format!("--with-tree={revision}")], false)
            }
            Versions::Staged(base) => changed(&["diff", "--cached"], base.as_slice(), true),
            // With no index, a lone revision is compared with no file of the work tree.
            Versions::Between(revisions) => changed(&["diff"], revisions, false),
            Versions::Shown(choices) => changed(&["show", "--format="], choices, false),
            Versions::Logged(choices) => changed(&["log", "--format="], choices, false),
        }
    }

    /// Git is started only if a protected file is among them, to see whether the pathspecs leave it out.
    fn in_index(&self, is_wanted: impl Fn(&tracked::TrackedFile) -> bool) -> GitListing {
        let ask_git = || self.ask(&["ls-files", "--full-name"], true);
        let tracked = match tracked::read(self.root) {
            GitIndex::Files(files) => files,
            GitIndex::Missing => return Ok(Vec::new()),
            GitIndex::Unreadable => return ask_git(),
        };
        let wanted = tracked.into_iter().filter(|file| (self.is_protected)(&file.path) && is_wanted(file));
        let mut files: Vec<_> = wanted.map(|file| file.path).collect();
        let is_narrowed = !self.view.pathspecs.is_empty();
        if is_narrowed
            && !files.is_empty()
            && let Ok(named) = ask_git()
        {
            files.retain(|file| named.contains(file));
        }
        Ok(files)
    }

    /// The protected ones among the names that git prints.
    fn ask(&self, args: &[&str], has_index: bool) -> GitListing {
        let mut git = Command::new("git");
        git.arg("-C").arg(self.folder).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        git.args(&args[..1]).arg("-z").args(&args[1..]).arg("--").args(&self.view.pathspecs);
        // A partial clone would fetch what it lacks.
        git.env("GIT_ALLOW_PROTOCOL", "").env("GIT_NO_LAZY_FETCH", "1").env("GIT_OPTIONAL_LOCKS", "0");
        if !has_index {
            git.env("GIT_INDEX_FILE", NO_INDEX);
        }
        let printed = output_of(git)?;
        let mut names = BTreeSet::new();
        for field in printed.split(|byte| *byte == 0) {
            // A tag's message comes before the first name.
            names.extend([field].into_iter().chain(field.rsplit(|byte| *byte == b'\n').next()));
        }
        let files =
            names.into_iter().filter(|name| !name.is_empty()).map(|name| self.root.join(OsStr::from_bytes(name)));
        Ok(files.filter(|file| (self.is_protected)(file)).collect())
    }
}

pub(super) fn output_of(mut command: Command) -> Result<Vec<u8>, Unlisted> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|_| Unlisted::Unknown)?;
    let mut stdout = child.stdout.take().ok_or(Unlisted::Unknown)?.take(MAX_OUTPUT_BYTES);
    let read_whole = move || {
        let mut printed = Vec::new();
        stdout.read_to_end(&mut printed).ok()?;
        (stdout.limit() > 0).then_some(printed)
    };
    let printed = within(PATIENCE, thread::Builder::new(), read_whole).flatten();
    if printed.is_none() {
        // It may have ended already.
        let _ = child.kill();
    }
    let has_succeeded = child.wait().is_ok_and(|status| status.success());
    match printed {
        None => Err(Unlisted::TooMany),
        Some(printed) if has_succeeded => Ok(printed),
        Some(_) => Err(Unlisted::Unknown),
    }
}
