//! What a run is given, and what comes of it.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use soulfs_vfs::{Result, StagedView};

use crate::Standby;

/// Where a run has memory of its own.
pub const SCRATCH: &str = "/tmp";

/// What a script is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    /// Lua 5.4.
    Lua,
    /// Bash.
    Shell,
}

/// What a run may use. Past any of these it ends with `limit_exceeded`.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// By the clock.
    pub time: Duration,
    /// Bytes for the interpreter, and as many each for the staged files and for scratch space.
    pub memory: usize,
    /// Arms at one time.
    pub arms: usize,
    /// Bytes of output.
    pub output: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(30), memory: 256 << 20, arms: 10_000, output: 16 << 20 }
    }
}

/// From a path as a script gives it to one that an `Access` takes.
pub type Locate<'a> = &'a (dyn Fn(&str) -> Result<String> + Sync);

/// One script to run.
#[derive(Clone)]
pub struct Job<'a> {
    /// What it is written in.
    pub language: Language,
    /// Its text.
    pub source: &'a str,
    /// What errors call it.
    pub name: &'a str,
    /// Lua's `args`, or the shell's variables.
    pub args: &'a [(String, String)],
    /// The shell's standard input.
    pub input: &'a [u8],
    /// The folder that Lua's `store` works in, instead of memory.
    pub store: Option<&'a str>,
    /// What it may use.
    pub limits: Limits,
    /// Who the policy is told is calling.
    pub caller: &'a str,
    /// Where the shell starts.
    pub directory: &'a str,
    /// A URL scheme that the shell takes in place of a path, and the folder that it stands for.
    pub scheme: Option<(&'a str, &'a str)>,
    /// How Lua's paths are read.
    pub locate: Locate<'a>,
    /// The program that interprets it, if not this one.
    pub worker: Option<PathBuf>,
    /// A worker that has been started already, for the first run that is given it.
    pub standby: Option<&'a Standby>,
}

impl<'a> Job<'a> {
    /// With the usual limits, and taking only absolute paths.
    pub fn new(language: Language, source: &'a str) -> Self {
        Self {
            language,
            source,
            name: "script",
            args: &[],
            input: &[],
            store: None,
            limits: Limits::default(),
            caller: "script",
            directory: SCRATCH,
            scheme: None,
            locate: &|path| Ok(path.to_owned()),
            worker: None,
            standby: None,
        }
    }
}

/// What a run said, whether or not it finished.
#[derive(Debug, Default)]
pub struct Output {
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
    /// What it was refused or not shown, and may have taken for absent.
    pub warnings: Vec<String>,
}

/// A run that came to its end.
pub struct Finished {
    /// The shell's exit status; 0 for Lua.
    pub status: u8,
    /// Its changes, none of which has been applied. They are meant to be only if the status is 0.
    pub view: StagedView,
}
