//! Hooks that stand in for ours while the wrapper is missing.
//!
//! Claude Code starts a hook through the wrapper too, and skips it in silence if that is not there. A hook with `args` is
//! started directly. So each event that must not be missed has a second, small hook, which runs ours in just that case.

use serde_json::{Value, json};
use soulfs_vfs::Result;

use super::connection::Connection;
use super::entry::ConfigEntry;
use super::json;
use super::wrapper::WrapperSetting;
use crate::payload::EventNames;

/// The last argument, which becomes the script's name, and marks the hook as ours.
const MARK: &str = "soulfs-stand-in";
/// It only starts the shell. A program that borrows these hooks may ignore `args`, and a shell without them would run the
/// payload as a script.
const LAUNCHER: &str = "nohup";

pub(crate) struct StandIns {
    pub(crate) wrapper: &'static WrapperSetting,
    /// The variable in which a hook finds the wrapper's path.
    pub(crate) variable: &'static str,
    pub(crate) events: EventNames,
}

impl StandIns {
    fn events(&self) -> impl Iterator<Item = &'static str> {
        [self.events.before_tool].into_iter().chain(self.events.starts.iter().copied())
    }

    /// The places of the last of ours: its group's, and its own in that.
    fn last_in(root: &Value, event: &str) -> Option<(usize, usize)> {
        let is_ours = |handler: &Value| handler["args"][3] == MARK;
        let mut groups = root["hooks"][event].as_array()?.iter().enumerate().rev();
        groups.find_map(|(group_at, group)| Some((group_at, group["hooks"].as_array()?.iter().rposition(is_ours)?)))
    }

    fn args(&self, to: &Connection, event: &str) -> Value {
        let hook = to.hook_command(self.wrapper.harness, event != self.events.before_tool);
        let (variable, ending) = (self.variable, self.wrapper.ending());
        // A hook that leaves its input unread has failed.
        let script = format!(
            r#"case ${variable} in *{ending}) [ -x "${variable}" ] || exec {hook};; esac; exec cat >/dev/null"#
        );
        json!(["/bin/sh", "-c", script, MARK])
    }
}

impl ConfigEntry for StandIns {
    fn find(&self, _: &str) -> Result<Option<Connection>> {
        Ok(None)
    }

    fn is_there(&self, text: &str) -> Result<bool> {
        let root = json::value(text)?;
        Ok(self.events().any(|event| Self::last_in(&root, event).is_some()))
    }

    fn install(&self, to: &Connection, text: &mut String, _: &str) -> Result<()> {
        for event in self.events() {
            let args = self.args(to, event);
            if let Some((group_at, at)) = Self::last_in(&json::value(text)?, event) {
                json::set(text, &format!("/hooks/{event}/{group_at}/hooks/{at}/args"), &args)?;
                continue;
            }
            let mut handler = json!({ "type": "command", "command": LAUNCHER, "args": args, "timeout": 60 });
            if event == self.events.before_tool {
                handler["onFailure"] = json!("block");
            }
            json::set(text, &format!("/hooks/{event}/-"), &json!({ "hooks": [handler] }))?;
        }
        Ok(())
    }

    fn remove(&self, text: &mut String, original: &str) -> Result<()> {
        for event in self.events() {
            while let root = json::value(text)?
                && let Some((group_at, at)) = Self::last_in(&root, event)
            {
                let is_alone = root["hooks"][event][group_at]["hooks"].get(1).is_none();
                let handler = if is_alone { String::new() } else { format!("/hooks/{at}") };
                json::remove(text, &format!("/hooks/{event}/{group_at}{handler}"), original)?;
            }
        }
        Ok(())
    }
}
