//! A throwaway volume that treats names as a Mac's does. The program in `tests/volume` serves it.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

/// A mounted volume, empty at first, that ignores case and Unicode form. Dropping it unmounts it.
pub struct Volume {
    server: Child,
    answers: BufReader<ChildStdout>,
    path: PathBuf,
}

impl Volume {
    /// A character that the volume refuses in a name, since Unicode has not assigned it.
    pub const REFUSED: char = '\u{378}';

    /// Mounts one. That needs root, and `soulfs-volume` on the `PATH`.
    pub fn mount() -> Self {
        let server = Command::new("soulfs-volume").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut server = server.expect("build tests/volume, and put soulfs-volume on the PATH");
        let (mut answers, mut path) = (BufReader::new(server.stdout.take().unwrap()), String::new());
        answers.read_line(&mut path).unwrap();
        assert!(!path.is_empty(), "the volume could not be mounted");
        Self { server, answers, path: path.trim_end().into() }
    }

    /// Where it is mounted.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// From now on, syncs of files and of folders fail with these error numbers. With 0 they succeed.
    pub fn fail_syncs(&mut self, of_files: i32, of_folders: i32) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{of_files} {of_folders}").unwrap();
        assert!(self.answers.read_line(&mut String::new()).unwrap() > 0, "the volume has stopped");
    }
}

impl Drop for Volume {
    fn drop(&mut self) {
        // Waiting closes the server's input, upon which it unmounts.
        let _ = self.server.wait();
    }
}
