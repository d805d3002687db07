//! The processes above this one. They tie a command to its conversation where the harness sets no variable for that.

use std::fs;
use std::process::Command;

/// A process above this one.
pub(crate) struct Ancestor {
    /// Its number and when it started, so that a later process with that number has another id.
    pub(crate) id: String,
    pid: u32,
    parent: u32,
    pub(crate) is_shell: bool,
}

impl Ancestor {
    /// The parent of this process, its parent, and so on. In a sandbox these may end early.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let mut next = std::os::unix::process::parent_id();
        std::iter::from_fn(move || {
            let process = if cfg!(target_os = "linux") { Self::from_proc(next) } else { Self::from_ps(next) }?;
            next = process.parent;
            Some(process)
        })
    }

    /// Its command line. `ps` does not tell a space in a word from one between words.
    pub(crate) fn words(&self) -> Vec<String> {
        let from_ps = |_| {
            let mut ps = Command::new("/bin/ps");
            let line = ps.args(["-ww", "-o", "args=", "-p", &self.pid.to_string()]).env_clear().output()?.stdout;
            std::io::Result::Ok((line, ' '))
        };
        let line = fs::read(format!("/proc/{}/cmdline", self.pid)).map(|line| (line, '\0')).or_else(from_ps);
        let (line, separator) = line.unwrap_or_default();
        String::from_utf8_lossy(&line).trim_end().split(separator).map(str::to_owned).collect()
    }

    /// The file holds `PID (NAME) STATE PARENT`, 17 other fields, and the start.
    fn from_proc(pid: u32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let (name, fields) = stat.rsplit_once(") ")?;
        let fields: Vec<_> = fields.split(' ').collect();
        Self::new(pid, fields.get(1)?, fields.get(19)?, name)
    }

    /// `ps` prints the parent, the start in five words, and the name.
    fn from_ps(pid: u32) -> Option<Self> {
        let mut ps = Command::new("/bin/ps");
        ps.args(["-o", "ppid=", "-o", "lstart=", "-o", "comm=", "-p", &pid.to_string()]).env_clear();
        let line = String::from_utf8(ps.output().ok()?.stdout).ok()?;
        let words: Vec<_> = line.split_whitespace().collect();
        Self::new(pid, words.first()?, &words.get(1..6)?.join(" "), words.last()?)
    }

    fn new(pid: u32, parent: &str, start: &str, name: &str) -> Option<Self> {
        // The first process has the parent 0, which on macOS is its own parent.
        let parent = parent.parse().ok().filter(|parent| *parent != pid)?;
        Some(Self { id: format!("{pid} {start}"), pid, parent, is_shell: name.ends_with("sh") })
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::process::Stdio;

    use super::*;

    #[test]
    fn each_way_of_asking_knows_a_parent_and_a_shell() {
        let mut shell = Command::new("/bin/sh");
        let mut shell =
            shell.args(["-c", "echo; read _"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        shell.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let ways: &[fn(u32) -> _] =
            if cfg!(target_os = "linux") { &[Ancestor::from_proc, Ancestor::from_ps] } else { &[Ancestor::from_ps] };
        for find in ways {
            let (child, own) = (find(shell.id()).unwrap(), find(std::process::id()).unwrap());
            assert!(child.is_shell && !own.is_shell && child.id != own.id);
            assert_eq!((child.parent, own.id), (std::process::id(), find(child.parent).unwrap().id));
        }
        shell.wait().unwrap();
    }
}
