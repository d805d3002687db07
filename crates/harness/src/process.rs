//! The processes above this one. They tie a command to its conversation where the harness sets no variable for that.

use soulfs_platform::Process;

/// A process above this one.
pub(crate) struct Ancestor {
    /// Its number and when it started, so that a later process with that number has another id.
    pub(crate) id: String,
    pid: u32,
    is_shell: bool,
}

impl Ancestor {
    /// The parent of this process, its parent, and so on. In a sandbox these may end early.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let mut next = std::os::unix::process::parent_id();
        std::iter::from_fn(move || {
            let pid = next;
            // The first process has the parent 0, which on macOS is its own parent.
            let Process { parent, start, name } = soulfs_platform::process(pid).filter(|it| it.parent != pid)?;
            next = parent;
            Some(Self { id: format!("{pid} {start}"), pid, is_shell: name.ends_with("sh") })
        })
    }

    /// For a hook: the harness that has started it, perhaps through a shell.
    pub(crate) fn harness() -> Option<Self> {
        Self::all().find(|process| !process.is_shell)
    }

    /// Its command line.
    pub(crate) fn words(&self) -> Vec<String> {
        soulfs_platform::command_line(self.pid)
    }
}
