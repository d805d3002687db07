//! Running the binary where it cannot write, or where the disk is tiny.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::home::{Home, tree};
use crate::support::{BINARY, Ran};

const NOBODY: u32 = 65534;

pub(super) struct Sandbox<'a> {
    home: &'a Home,
    binary: PathBuf,
    /// Keeps a private mount namespace alive until its input is closed.
    mounts: Option<Child>,
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Sets the mode of `path` and all below it; files get no right to execute.
pub(super) fn set_modes(path: &Path, mode: u32) {
    for path in tree(path) {
        let mode = if path.is_dir() { mode } else { mode & 0o666 };
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    }
}

impl<'a> Sandbox<'a> {
    /// A user who may read the home but does not own it.
    pub(super) fn other_user(home: &'a Home) -> Self {
        assert!(is_root(), "this test needs root");
        set_modes(&home.path(""), 0o755);
        // The build folder may be closed to others. A copy made by this process could be busy when it is run.
        let binary = home.path("soulfs");
        if fs::hard_link(BINARY, &binary).is_err() {
            assert!(Command::new("cp").arg(BINARY).arg(&binary).status().unwrap().success());
        }
        Self { home, binary, mounts: None }
    }

    /// The home's owner, who is bound by permissions as root is not.
    pub(super) fn ordinary_owner(home: &'a Home) -> Self {
        if !is_root() {
            return Self { home, binary: BINARY.into(), mounts: None };
        }
        tree(&home.home()).iter().for_each(|path| std::os::unix::fs::chown(path, Some(NOBODY), None).unwrap());
        Self::other_user(home)
    }

    /// The home as Codex's sandbox has it.
    pub(super) fn read_only_mount(home: &'a Home) -> Self {
        Self::mounting(home, "mount --bind home home && mount -o remount,bind,ro home")
    }

    /// A copy of the home on a volume of 2 MiB.
    pub(super) fn small_disk(home: &'a Home) -> Self {
        Self::mounting(home, "cp -a home copy && mount -t tmpfs -o size=2m none home && cp -a copy/. home")
    }

    fn mounting(home: &'a Home, script: &str) -> Self {
        let mut holder = Command::new("unshare");
        holder.current_dir(home.path("")).args(["--mount", "sh", "-c", &format!("{script} && echo && read -r _")]);
        let mut holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        holder.stdout.take().unwrap().read_exact(&mut [0]).expect("this test needs to mount");
        Self { home, binary: BINARY.into(), mounts: Some(holder) }
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = self.home.program(if self.mounts.is_some() { Path::new("nsenter") } else { program });
        command.env("PATH", "/usr/bin:/bin");
        if let Some(holder) = &self.mounts {
            command.args(["--mount", "--wd", "--target", &holder.id().to_string()]).arg(program);
        } else if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub(super) fn feed(&self, args: &[&str], stdin: &str) -> Ran {
        let mut command = self.command(&self.binary);
        command.arg("--home").arg(self.home.home()).args(args);
        Ran::of(command, stdin.as_bytes())
    }

    pub(super) fn run(&self, args: &[&str]) -> Ran {
        self.feed(args, "")
    }

    pub(super) fn shell(&self, script: &str) -> Ran {
        let mut command = self.command(Path::new("sh"));
        command.args(["-c", script]);
        Ran::of(command, b"")
    }
}

impl Drop for Sandbox<'_> {
    fn drop(&mut self) {
        // Waiting closes its input.
        self.mounts.iter_mut().for_each(|holder| drop(holder.wait()));
        // Otherwise an ordinary user could not remove the scratch folder.
        set_modes(&self.home.home(), 0o755);
    }
}
