//! Which agent, if any, is behind this process.
//!
//! A harness marks its commands with a variable. That does not tell the soul, nor which of two nested harnesses is the
//! inner one, and some harnesses name no conversation. The hook knows all three, so before a call it leaves an
//! [`Announcement`] in the home, which the command or the MCP server then reads. Having the hook rewrite the command was
//! turned down: the harness's own permission rules would no longer match it.
//!
//! | Harness | Its commands are known by | Its MCP calls get the conversation from |
//! |---|---|---|
//! | Claude Code | `CLAUDE_CODE_SESSION_ID` | The hook, or else that variable |
//! | Codex | `CODEX_SESSION_ID` | The call itself |
//! | Copilot CLI | `COPILOT_AGENT_SESSION_ID` | The hook |
//! | Cursor | `CURSOR_CONVERSATION_ID` or `CURSOR_AGENT` | The hook, if one process has started both it and the server |
//! | Gemini CLI | `GEMINI_CLI`; the hook tells the conversation | The hook |
//! | OpenCode | `SOULFS_OPENCODE_SESSION`, which the plugin sets, or `OPENCODE` | The hook |
//! | pi | `PI_SESSION_ID` | The hook |
//!
//! - Where one harness has started another, the inner one counts. That takes its hook, so connect both.
//! - Any other MCP client is recorded under the name that it gives, with an id for its connection.
//! - A sandbox that hides Gemini CLI's process from a command leaves the actor `gemini-cli`, without a conversation.
//! - A command that you type into a harness, as after `!`, has the same variables and so counts as the agent's.

use std::fs::{self, File};
use std::io::{self};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use soulfs_host::{Privacy, Replacement};
use soulfs_vfs::{Error, Result};

use crate::description::{Harness, ShellMark};
use crate::process::Ancestor;

/// Names the actor of a command that no agent runs.
pub const ACTOR_VARIABLE: &str = "SOULFS_ACTOR";
/// Where in the home the hooks leave word of each agent. The gate keeps agents out of it.
pub const AGENTS_FOLDER: &str = "agents";
/// A conversation that goes on after its announcement is gone is seen again before its next call.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// The key of an announcement that holds for any conversation of its harness.
const ANY_CONVERSATION: &str = "";

/// An agent in one conversation.
#[derive(Clone)]
pub struct Agent {
    /// Its harness.
    pub harness: &'static Harness,
    /// The id that its hooks see. It is unknown only if neither a variable nor a hook tells it.
    pub conversation: Option<String>,
    /// The soul by which its hook judges it. There is none if no hook has seen it.
    pub soul: Option<String>,
    /// The project whose policy its hook has last judged it by.
    pub project: Option<PathBuf>,
}

/// How an agent's call reaches soulfs.
#[derive(Clone, Copy)]
pub enum Channel {
    /// By a command.
    Shell,
    /// By a tool of the MCP server.
    Server,
}

/// What a hook has seen of a conversation.
#[derive(Default, Serialize, Deserialize)]
struct Announcement {
    conversation: Option<String>,
    soul: Option<String>,
    project: Option<PathBuf>,
    /// The name and the mark of each harness within which this one was started.
    outer: Vec<(String, String)>,
    #[serde(skip)]
    time: Option<SystemTime>,
}

/// Whether a command that changes this variable changes whom soulfs takes it for.
pub fn says_who_runs(variable: &str) -> bool {
    variable == ACTOR_VARIABLE || Harness::ALL.iter().any(|it| it.shell.mark.variables().contains(&variable))
}

impl Harness {
    /// The variables by which a command is known as its agent's.
    pub fn marks(&self) -> &'static [&'static str] {
        self.shell.mark.variables()
    }
}

/// `NAME:CONVERSATION`, with each part cut to what a line of history can show.
pub fn actor_name(name: &str, conversation: Option<&str>) -> String {
    let plain = |text: &str| text.chars().filter(|c| !c.is_control()).take(40).collect::<String>().replace(' ', "-");
    conversation.map_or_else(|| plain(name), |conversation| format!("{}:{}", plain(name), plain(conversation)))
}

/// Each harness whose mark this process has, with the mark's value.
fn marks() -> impl Iterator<Item = (&'static Harness, String)> {
    Harness::ALL.into_iter().filter_map(|harness| Some((harness, harness.shell.mark.value()?)))
}

impl Agent {
    /// The agent that runs this command. Of nested harnesses it is the innermost that a hook has seen.
    pub fn of_this_command(home: &Path) -> Result<Option<Self>> {
        let candidates = marks().map(|(harness, mark)| Ok((harness, Announcement::for_command(home, harness, mark)?)));
        let candidates = candidates.collect::<Result<Vec<_>>>()?;
        // The innermost was started within all the others. Failing that, it is the one that a hook saw last.
        let innermost =
            candidates.into_iter().max_by_key(|(_, announcement)| (announcement.depth(), announcement.time));
        Ok(innermost.map(|(harness, Announcement { conversation, soul, project, .. })| Self {
            harness,
            conversation,
            soul,
            project,
        }))
    }

    /// The conversation that `harness`, which started this MCP server, is in just now.
    pub fn conversation_served(home: &Path, harness: &Harness) -> Option<String> {
        /// The harness, or a launcher such as `uvx` and then the harness.
        static STARTERS: LazyLock<Vec<String>> = LazyLock::new(|| Ancestor::all().take(2).map(|it| it.id).collect());
        match (Announcement::first(home, harness, STARTERS.iter()), &harness.shell.mark) {
            (Ok(Some(announcement)), _) => announcement.conversation,
            // It is the conversation in which the server was started. The person may have begun another since.
            (_, mark @ ShellMark::Conversation(_)) => mark.value(),
            (_, ShellMark::Constant(_) | ShellMark::Hint(_)) => None,
        }
    }

    /// The name on its writes.
    pub fn actor(&self) -> String {
        actor_name(self.harness.name, self.conversation.as_deref())
    }

    /// For its hook: leaves word for the command or the server that its call is about to reach.
    pub fn announce(&self, home: &Path, channel: Channel) -> io::Result<()> {
        let outer = marks().filter(|(outer, _)| outer.name != self.harness.name);
        let outer = outer.map(|(outer, mark)| (outer.name.to_owned(), mark)).collect();
        let Self { conversation, soul, project, .. } = self.clone();
        let announcement = Announcement { conversation, soul, project, outer, time: None };
        let process = || Ancestor::harness().map(|harness| harness.id);
        let keys = match (channel, &self.harness.shell.mark) {
            (Channel::Shell, ShellMark::Conversation(_)) => [self.conversation.clone(), None],
            (Channel::Shell, ShellMark::Hint(_)) => [self.conversation.clone(), process()],
            (Channel::Shell, ShellMark::Constant(_)) | (Channel::Server, _) => [None, process()],
        };
        keys.iter().flatten().try_for_each(|key| announcement.write(home, self.harness, key))?;
        // A command must learn its soul even if it cannot find its conversation, as when a sandbox hides the harness.
        Announcement { conversation: None, project: None, ..announcement }.write(home, self.harness, ANY_CONVERSATION)
    }
}

impl Announcement {
    /// `key` is a conversation's id or a process's.
    fn file(home: &Path, harness: &Harness, key: &str) -> PathBuf {
        home.join(AGENTS_FOLDER).join(format!("{harness}-{}.json", hex::encode(&Sha256::digest(key)[..12])))
    }

    /// What is known of a command that has this `mark` of `harness`.
    fn for_command(home: &Path, harness: &Harness, mark: String) -> Result<Self> {
        match harness.shell.mark {
            ShellMark::Conversation(_) => {
                let found = Self::first(home, harness, [&mark, ANY_CONVERSATION])?;
                Ok(Self { conversation: Some(mark), ..found.unwrap_or_default() })
            }
            ShellMark::Constant(_) | ShellMark::Hint(_) => {
                let processes = Ancestor::all().map(|process| process.id);
                let keys = [mark].into_iter().chain(processes).chain([ANY_CONVERSATION.to_owned()]);
                Ok(Self::first(home, harness, keys)?.unwrap_or_default())
            }
        }
    }

    /// The announcement of the first key that has one.
    fn first(home: &Path, harness: &Harness, keys: impl IntoIterator<Item: AsRef<str>>) -> Result<Option<Self>> {
        for key in keys {
            let file = Self::file(home, harness, key.as_ref());
            match Self::read(&file) {
                Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {}
                Err(cause) => return Err(Error::io(format!("learn from {} who runs this", file.display()), &cause)),
                Ok(announcement) => return Ok(Some(announcement)),
            }
        }
        Ok(None)
    }

    fn read(file: &Path) -> io::Result<Self> {
        Ok(Self { time: Some(file.metadata()?.modified()?), ..serde_json::from_slice(&fs::read(file)?)? })
    }

    /// It is not synced: the next call writes again whatever a crash has lost.
    fn write(&self, home: &Path, harness: &Harness, key: &str) -> io::Result<()> {
        let (file, folder, bytes) =
            (Self::file(home, harness, key), home.join(AGENTS_FOLDER), serde_json::to_vec(self)?);
        if fs::read(&file).is_ok_and(|old| old == bytes) {
            return File::open(file)?.set_modified(SystemTime::now());
        }
        fs::DirBuilder::new().mode(0o700).recursive(true).create(&folder)?;
        forget_old(&folder)?;
        let new = Replacement::of(&file, Privacy::Private)?.holding(&bytes)?;
        new.file().set_modified(SystemTime::now())?;
        new.put_in_place()
    }

    /// How many of this process's marks were there already when its harness was started.
    fn depth(&self) -> usize {
        marks().filter(|(harness, mark)| self.outer.contains(&(harness.name.to_owned(), mark.clone()))).count()
    }
}

fn forget_old(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)?.flatten() {
        let age = entry.metadata().and_then(|meta| meta.modified()).ok().and_then(|time| time.elapsed().ok());
        if age > Some(KEPT_FOR) {
            // Another hook may have removed it meanwhile.
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_learns_its_soul_whether_or_not_its_conversation_was_announced() {
        for harness in Harness::ALL {
            let home = tempfile::tempdir().unwrap();
            let soul_in = |mark: &str| Announcement::for_command(home.path(), harness, mark.to_owned()).unwrap().soul;
            assert_eq!(soul_in("c"), None);
            let agent =
                Agent { harness, conversation: Some("c".to_owned()), soul: Some("ada".to_owned()), project: None };
            agent.announce(home.path(), Channel::Shell).unwrap();
            assert_eq!([soul_in("c"), soul_in("another")], [agent.soul.clone(), agent.soul]);
        }
    }

    #[test]
    fn a_new_conversation_clears_away_only_what_is_old() {
        let (home, harness) = (tempfile::tempdir().unwrap(), Harness::ALL[0]);
        let write = |key| Announcement::default().write(home.path(), harness, key).unwrap();
        let file = |key| Announcement::file(home.path(), harness, key);
        ["old", "resumed"].into_iter().for_each(write);
        for key in ["old", "resumed"] {
            File::open(file(key)).unwrap().set_modified(SystemTime::now() - 2 * KEPT_FOR).unwrap();
        }
        ["resumed", "new"].into_iter().for_each(write);
        assert_eq!(["old", "resumed", "new"].map(|key| file(key).exists()), [false, true, true]);
    }
}
