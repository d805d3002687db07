//! How a harness's shell is put behind the kernel: by a wrapper that starts each command, or by its own sandbox.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;

/// Where in the home the wrappers are. Each is a link to the binary, which knows by that name what to do.
pub const WRAPPERS_FOLDER: &str = "bin";
pub(crate) const WRAPPER_ENDING: &str = "-shell";

/// The paths that match `rest` below the folder `start`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Glob {
    /// Plain text. Unless it is absolute, it starts in the project.
    pub start: String,
    /// `**` is `start` itself, with all below it.
    pub rest: String,
}

/// What a harness's own sandbox is to keep from a command.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SandboxProfile {
    /// Neither read nor changed.
    pub hidden: BTreeSet<Glob>,
    /// Not changed.
    pub unchangeable: BTreeSet<Glob>,
}

/// What a command can write in a harness's own sandbox, with our profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SandboxWriting {
    /// The project, as far as is known.
    Project,
    /// Nothing, as without the profile.
    Nothing,
    /// The project, though without the profile it could write nothing there. The user has chosen no sandbox.
    Widened,
}

/// What a harness has started through its wrapper.
pub struct Wrapped {
    /// The program and its arguments.
    pub words: Vec<OsString>,
    /// Whether it is the agent's command, and no hook or MCP server.
    pub is_agents: bool,
}

/// The shell that a harness would have used: the user's if `is_usable` takes its name, and else bash, or sh.
pub(crate) fn usual_shell(is_usable: fn(&str) -> bool) -> OsString {
    let users = std::env::var("SHELL").ok().filter(|shell| shell.rsplit('/').next().is_some_and(is_usable));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).map(|folder| folder.join("bash"));
    let mut candidates = users.map(PathBuf::from).into_iter().chain(["/bin/bash".into()]).chain(on_path);
    candidates.find(|shell| shell.is_file()).map_or_else(|| "/bin/sh".into(), PathBuf::into_os_string)
}
