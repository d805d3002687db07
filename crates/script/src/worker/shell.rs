//! Running the shell, with each of its file operations sent to the host.

use std::time::SystemTime;

use rustix::fs::Mode;
use soulfs_shell::{Channel, FileError, FileResult, FolderEntry, Host, Refusal, Script, Sources, Stat};

use super::link::HostLink;
use crate::wire::{ScriptFailure, ShellAnswer, ShellCall, StartMessage, WorkerReport};

pub(super) fn run(link: &HostLink, start: StartMessage) -> Result<u8, ScriptFailure> {
    // It can only be read by setting it. This process makes no file.
    #[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
    let umask = u32::from(rustix::process::umask(Mode::empty()).bits());
    let script = Script {
        source: start.source,
        directory: start.directory,
        variables: start.args,
        input: start.input.into_vec(),
        scheme: start.scheme,
        umask,
        time_zone: start.time_zone,
    };
    soulfs_shell::run(script, Box::new(LinkedHost { link: link.clone(), umask })).map_err(|refusal| match refusal {
        Refusal::Unsupported(what) => ScriptFailure::Unsupported(what),
        Refusal::Limit(message) => ScriptFailure::Limit(message),
        Refusal::Mistake(message) => ScriptFailure::Script(message),
    })
}

/// The host, at the other end of the link.
struct LinkedHost {
    link: HostLink,
    umask: u32,
}

fn unexpected<T>() -> FileResult<T> {
    Err(FileError::Refused("the host gave another kind of answer".to_owned()))
}

impl LinkedHost {
    fn ask(&self, path: &str, call: ShellCall) -> FileResult<ShellAnswer> {
        self.link.ask(&WorkerReport::Shell(path.to_owned(), call))
    }

    fn change(&self, path: &str, call: ShellCall) -> FileResult<()> {
        self.ask(path, call).map(drop)
    }

    fn text(&self, path: &str, call: ShellCall) -> FileResult<String> {
        match self.ask(path, call)? {
            ShellAnswer::Text(text) => Ok(text),
            _ => unexpected(),
        }
    }
}

impl Host for LinkedHost {
    fn stat(&mut self, path: &str, follow: bool) -> FileResult<Stat> {
        match self.ask(path, ShellCall::Stat { follow, umask: self.umask })? {
            ShellAnswer::Stat(stat) => Ok(stat),
            _ => unexpected(),
        }
    }

    fn list(&mut self, path: &str) -> FileResult<Vec<FolderEntry>> {
        match self.ask(path, ShellCall::List { umask: self.umask })? {
            ShellAnswer::Entries(entries) => Ok(entries),
            _ => unexpected(),
        }
    }

    fn read(&mut self, path: &str) -> FileResult<Vec<u8>> {
        match self.ask(path, ShellCall::Read)? {
            ShellAnswer::Bytes(bytes) => Ok(bytes.into_vec()),
            _ => unexpected(),
        }
    }

    fn read_link(&mut self, path: &str) -> FileResult<String> {
        self.text(path, ShellCall::ReadLink)
    }

    fn real_path(&mut self, path: &str) -> FileResult<String> {
        self.text(path, ShellCall::RealPath)
    }

    fn is_mounted(&mut self, path: &str) -> bool {
        self.ask(path, ShellCall::IsMounted).is_ok()
    }

    fn user_id(&mut self, name: &str) -> Option<u32> {
        match self.ask(name, ShellCall::UserId) {
            Ok(ShellAnswer::UserId(id)) => id,
            _ => None,
        }
    }

    fn write(&mut self, path: &str, bytes: &[u8], made_from: &Sources) -> FileResult<()> {
        self.change(path, ShellCall::Write(bytes.to_vec().into(), made_from.clone()))
    }

    fn append(&mut self, path: &str, bytes: &[u8], made_from: &Sources) -> FileResult<()> {
        self.change(path, ShellCall::Append(bytes.to_vec().into(), made_from.clone()))
    }

    fn make_folder(&mut self, path: &str) -> FileResult<()> {
        self.change(path, ShellCall::MakeFolder)
    }

    fn remove(&mut self, path: &str, recursive: bool) -> FileResult<()> {
        self.change(path, ShellCall::Remove { recursive })
    }

    fn rename(&mut self, from: &str, to: &str) -> FileResult<()> {
        self.change(from, ShellCall::Rename { to: to.to_owned() })
    }

    fn copy(&mut self, from: &str, to: &str) -> FileResult<()> {
        self.change(from, ShellCall::Copy { to: to.to_owned() })
    }

    fn set_mode(&mut self, path: &str, mode: u32) -> FileResult<()> {
        self.change(path, ShellCall::SetMode(mode))
    }

    fn set_modified(&mut self, path: &str, time: SystemTime) -> FileResult<()> {
        self.change(path, ShellCall::SetModified(time))
    }

    fn give_up_change(&mut self) {
        self.link.report(&WorkerReport::GaveUpChange);
    }

    fn print(&mut self, channel: Channel, bytes: &[u8]) {
        let bytes = bytes.to_vec().into();
        self.link.report(&if channel == Channel::Output {
            WorkerReport::Stdout(bytes)
        } else {
            WorkerReport::Stderr(bytes)
        });
    }
}
