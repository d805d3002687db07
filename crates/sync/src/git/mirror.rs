//! Running git on the local mirror of a remote.

use std::cell::RefCell;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::Duration;

use soulfs_stores::disk;
use soulfs_vault::limits;
use soulfs_vfs::{Error, ErrorCode, Result};

/// The ref on which new commits are made.
pub(super) const OUTGOING: &str = "refs/soulfs/outgoing";
/// A caller's git hook may have set these for another repository.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_QUARANTINE_PATH",
];
/// The user's hooks are for their projects. The refs are read as files, and a stalled transfer must end.
const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "init.defaultRefFormat=files",
    "i18n.logOutputEncoding=UTF-8",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
];
const NO_PROMPTS: [(&str, &str); 4] =
    [("GIT_TERMINAL_PROMPT", "0"), ("GIT_ASKPASS", ""), ("SSH_ASKPASS_REQUIRE", "never"), ("GCM_INTERACTIVE", "never")];

pub(super) struct Mirror {
    url: String,
    dir: PathBuf,
    may_prompt: bool,
    /// A running `git cat-file --batch`.
    reader: RefCell<Option<(Running, BufReader<std::process::ChildStdout>)>>,
}

/// A child that is waited for when it is dropped, once its input is closed.
pub(super) struct Running(pub(super) Child);

impl Drop for Running {
    fn drop(&mut self) {
        drop((self.0.stdin.take(), self.0.stdout.take()));
        let _ = self.0.wait();
    }
}

fn not_started(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::NotFound => {
            Error::new(ErrorCode::Unsupported, "a git remote needs git, and none is on PATH", "install git")
        }
        _ => Error::io("run git", &cause),
    }
}

/// What git has said of a failure, on one line.
fn complaint(output: &Output) -> String {
    let text = String::from_utf8_lossy(&output.stderr);
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("hint:"));
    let line = Vec::from_iter(lines.take(4)).join(" ");
    line[..line.floor_char_boundary(400)].replace(char::is_control, " ")
}

fn out_of_reach(action: &str, output: &Output) -> Error {
    let hint = "check the network, and that `git ls-remote` works on that URL with no question asked; all is kept here meanwhile";
    Error::new(ErrorCode::BackendUnavailable, format!("git could not {action}: {}", complaint(output)), hint)
}

/// Where the mirror in `dir` lies until it has been cloned whole.
fn unfinished(dir: &Path) -> PathBuf {
    dir.with_extension("new")
}

/// Removes the mirror in `dir`, and any clone that was cut off. `HEAD` goes first, so that a kill leaves no half of a mirror
/// that passes for a whole one.
pub(super) fn remove(dir: &Path) -> Result<()> {
    let failed = |cause| Error::io("remove the copy of the remote", &cause);
    disk::if_present(fs::remove_file(dir.join("HEAD"))).map_err(failed)?;
    for folder in [dir, &unfinished(dir)] {
        disk::if_present(fs::remove_dir_all(folder)).map_err(failed)?;
    }
    Ok(())
}

impl Mirror {
    pub(super) fn new(url: &str, dir: &Path, may_prompt: bool) -> Self {
        Self { url: url.to_owned(), dir: dir.to_owned(), may_prompt, reader: RefCell::default() }
    }

    fn bare_git(&self) -> Command {
        let mut git = Command::new("git");
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).current_dir("/").stdin(Stdio::null());
        for variable in REPOSITORY_VARIABLES {
            git.env_remove(variable);
        }
        if !self.may_prompt {
            git.envs(NO_PROMPTS);
        }
        git.env("GIT_LITERAL_PATHSPECS", "1");
        git
    }

    fn git(&self, args: &[&str]) -> Command {
        let mut git = self.bare_git();
        git.arg("--git-dir").arg(&self.dir).args(args);
        git
    }

    /// Starts git with pipes for its input and its output.
    pub(super) fn start(&self, args: &[&str]) -> Result<Running> {
        let child = self.git(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        child.map(Running).map_err(not_started)
    }

    /// Runs git on the mirror alone, and gives its output. `None` if it fails.
    pub(super) fn try_run(&self, args: &[&str], input: &[u8]) -> Result<Option<Vec<u8>>> {
        let mut git = self.git(args);
        let mut child =
            git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(not_started)?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // If git stops reading, its status says so.
            scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        });
        let output = output.map_err(not_started)?;
        Ok(output.status.success().then_some(output.stdout))
    }

    pub(super) fn run(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.try_run(args, input)?.ok_or_else(|| self.damaged(&format!("`git {}` has failed", args[0])))
    }

    /// The error for a mirror that cannot be used. It is removed, so that the next sync makes it again.
    pub(super) fn damaged(&self, why: &str) -> Error {
        let _ = remove(&self.dir);
        Error::new(
            ErrorCode::BackendUnavailable,
            format!("the copy of the remote could not be used: {why}"),
            "sync again",
        )
    }

    pub(super) fn discard(&self) -> Result<()> {
        self.reader.take();
        remove(&self.dir)
    }

    /// Brings the mirror up to date, and gives the branch's newest commit, or nothing if it has none.
    pub(super) fn fetch(&self) -> Result<String> {
        self.reader.take();
        if !self.dir.join("HEAD").exists() {
            self.discard()?;
            self.make()?;
            return self.commit_of(&self.branch()?);
        }
        // Only a process that was killed can have left these, since one at a time syncs with a peer.
        for name in [self.branch()?.as_str(), OUTGOING, "packed-refs"] {
            let _ = fs::remove_file(self.dir.join(format!("{name}.lock")));
        }
        let fetch =
            ["fetch", "--quiet", "--prune", "--no-tags", "--no-auto-gc", "--", &self.url, "+refs/heads/*:refs/heads/*"];
        let (before, output) = (self.commit_of(&self.branch()?)?, self.git(&fetch).output().map_err(not_started)?);
        if output.status.success() {
            let head = self.commit_of(&self.branch()?)?;
            // One commit in sixteen is often enough to tidy the mirror.
            if head != before && head.starts_with('0') {
                self.try_run(&["-c", "gc.autoDetach=false", "gc", "--auto", "--quiet"], b"")?;
            }
            return Ok(head);
        }
        self.run(&["rev-list", "--max-count=1", "--all"], b"")?;
        Err(out_of_reach("fetch", &output))
    }

    /// A clone learns the remote's default branch, even if that has no commit yet. A local one would also copy the objects
    /// that a redaction has left behind there.
    fn make(&self) -> Result<()> {
        let unfinished = unfinished(&self.dir);
        let mut clone = self.bare_git();
        clone.args([
            "-c",
            "init.defaultBranch=main",
            "clone",
            "--quiet",
            "--bare",
            "--no-local",
            "--no-tags",
            "--template=",
            "--",
            &self.url,
        ]);
        let output = clone.arg(&unfinished).output().map_err(not_started)?;
        if !output.status.success() {
            return Err(out_of_reach("clone", &output));
        }
        fs::rename(&unfinished, &self.dir).map_err(|cause| Error::io("make a copy of the remote", &cause))
    }

    /// The ref of the branch that is synced: the remote's default one, or `main` if only that has commits.
    fn branch(&self) -> Result<String> {
        const MAIN: &str = "refs/heads/main";
        let head = fs::read_to_string(self.dir.join("HEAD")).map_err(|_| self.damaged("it has no HEAD"))?;
        let default = head.trim().strip_prefix("ref: ").unwrap_or(MAIN);
        let is_unborn = self.commit_of(default)?.is_empty() && !self.commit_of(MAIN)?.is_empty();
        Ok(if is_unborn { MAIN } else { default }.to_owned())
    }

    fn commit_of(&self, name: &str) -> Result<String> {
        let read = |file: &str| {
            disk::if_present(fs::read(self.dir.join(file))).map_err(|cause| Error::io("read a git ref", &cause))
        };
        if let Some(loose) = read(name)? {
            return Ok(String::from_utf8_lossy(&loose).trim().to_owned());
        }
        let packed = String::from_utf8_lossy(&read("packed-refs")?.unwrap_or_default()).into_owned();
        let commit = packed.lines().filter_map(|line| line.split_once(' ')).find(|(_, other)| *other == name);
        Ok(commit.map(|(commit, _)| commit.to_owned()).unwrap_or_default())
    }

    /// Moves the remote's branch from `old` to `new`. Says `false` if it is no longer at `old`.
    pub(super) fn push(&self, old: &str, new: &str) -> Result<bool> {
        let branch = self.branch()?;
        let (lease, refspec) = (format!("--force-with-lease={branch}:{old}"), format!("{new}:{branch}"));
        let attempt = || self.git(&["push", "--quiet", "--no-follow-tags", &lease, "--", &self.url, &refspec]).output();
        if attempt().map_err(not_started)?.status.success() {
            return Ok(true);
        }
        if self.fetch()? != old {
            return Ok(false);
        }
        // The winner of a race may still have been at work.
        std::thread::sleep(Duration::from_millis(100));
        let output = attempt().map_err(not_started)?;
        if output.status.success() || self.fetch()? != old {
            Ok(output.status.success())
        } else {
            Err(out_of_reach("push", &output))
        }
    }

    /// The paths of the folders in `parent` at `commit`.
    pub(super) fn folders(&self, commit: &str, parent: &str) -> Result<Vec<String>> {
        let inside = format!("{parent}/");
        let args = ["ls-tree", "-d", "-z", "--name-only", commit, "--", &inside];
        let listed = self.run(if parent.is_empty() { &args[..5] } else { &args }, b"")?;
        Ok(String::from_utf8_lossy(&listed).split_terminator('\0').map(str::to_owned).collect())
    }

    /// The bytes of an object, unless it is missing or larger than a note.
    pub(super) fn object(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let mut reader = self.reader.borrow_mut();
        if reader.is_none() {
            let mut git = self.start(&["cat-file", "--batch"])?;
            *reader = git.0.stdout.take().map(|output| (git, BufReader::new(output)));
        }
        let mut ask = || {
            let (git, output) = reader.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
            git.0.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(format!("{name}\n").as_bytes())?;
            let mut header = String::new();
            output.read_line(&mut header)?;
            let Ok(size) = header.trim_end().rsplit(' ').next().unwrap_or_default().parse::<usize>() else {
                return Ok(None);
            };
            if size > limits::NOTE_BYTES {
                return io::copy(&mut output.take(size as u64 + 1), &mut io::sink()).map(|_| None);
            }
            let mut bytes = vec![0; size + 1];
            output.read_exact(&mut bytes)?;
            bytes.pop();
            Ok(Some(bytes))
        };
        ask().map_err(|cause: io::Error| self.damaged(&cause.to_string()))
    }
}
