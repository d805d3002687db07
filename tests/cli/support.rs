//! A scratch home, and the binary run against it with an empty environment.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::remote::served::Served;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_soulfs");
pub(crate) const ADA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/ada");

pub(crate) struct Scratch {
    /// The server that holds its notes, if it has one of its own, and that server's folder.
    pub(crate) server: Option<Box<(Served, Scratch)>>,
    dir: tempfile::TempDir,
    /// In MiB.
    memory_cap: Option<usize>,
}

impl Scratch {
    /// An empty folder, with no home in it yet.
    pub(crate) fn new() -> Self {
        Self { server: None, dir: tempfile::tempdir().unwrap(), memory_cap: None }
    }

    /// An empty folder on the test volume.
    pub(crate) fn on(volume: &soulfs_contract::Volume) -> Self {
        Self { dir: tempfile::tempdir_in(volume.path()).unwrap(), ..Self::new() }
    }

    /// From now on, each program dies if it takes more memory than this, or five minutes of a processor.
    pub(crate) fn capped(self, mebibytes: usize) -> Self {
        Self { memory_cap: Some(mebibytes), ..self }
    }

    /// A delta home that holds the example soul.
    pub(crate) fn with_ada() -> Self {
        let scratch = Self::new();
        scratch.run(&["init", "ada", "--from", ADA]).ok();
        scratch
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.dir.path().join(relative)
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.path("home")
    }

    /// Writes a file below the scratch folder, making its folders.
    pub(crate) fn put(&self, relative: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let file = self.path(relative);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, bytes).unwrap();
        file
    }

    /// `program` with an empty environment, in the scratch folder.
    pub(crate) fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(if self.memory_cap.is_some() { Path::new("/bin/sh") } else { program.as_ref() });
        if let Some(mebibytes) = self.memory_cap {
            let script = format!("ulimit -S -d {} && ulimit -S -t 300 && exec \"$0\" \"$@\"", mebibytes << 10);
            command.args(["-c", &script]).arg(program.as_ref());
        }
        command.env_clear().current_dir(self.dir.path());
        command
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.arg("--home").arg(self.home()).args(args);
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Ran {
        self.feed(args, "")
    }

    pub(crate) fn feed(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> Ran {
        Ran::of(self.command(args), stdin.as_ref())
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(mut command: Command, stdin: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // The command may refuse its input without reading it.
            scope.spawn(move || drop(pipe.write_all(stdin)));
            child.wait_with_output().unwrap()
        });
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        Self { status: output.status.code(), stdout: output.stdout, stderr }
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Asserts success, and gives stdout.
    #[track_caller]
    pub(crate) fn ok(&self) -> String {
        assert_eq!(self.status, Some(0), "{}{}", self.text(), self.stderr);
        self.text()
    }

    /// Asserts success, and gives stdout as JSON.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Asserts the named error with a hint, and gives stderr.
    #[track_caller]
    pub(crate) fn fails(&self, code: &str) -> &str {
        assert_eq!(self.status, Some(1), "{}{}", self.text(), self.stderr);
        assert!(
            self.stderr.contains(&format!("error[{code}]: ")) && self.stderr.contains("\nhint: "),
            "{}",
            self.stderr
        );
        &self.stderr
    }
}
