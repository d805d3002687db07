//! The harnesses. To add one, describe it in a file of this folder, and declare its module below.
//!
//! The command line, the gate, the MCP server, the probe and the console all read `Harness::ALL`, which `build.rs`
//! makes from that folder. So a missing field or a missing line does not compile. Tests then ask for its page in
//! `docs/harnesses`, for payloads captured from it in `tests/cli/harness/payloads`, and for its name in `--help`.
//!
//! | If the harness has | Its description |
//! |---|---|
//! | Other names for a payload's fields | Renames them in `translate`, as pi's does |
//! | A setting for its shell, or a sandbox of its own | Says so in `confining`, as pi's and Codex's do |
//! | User instructions, or a memory of its own | Names their files in `context`, as Claude Code's does |
//! | Another form of reply | Writes it in the dialect's or the start's `reply`, and shows a message in `print` |
//! | Plugins in place of command hooks | Gives a `Plugin` its template, as pi's and OpenCode's do |
//! | Another shape of config | Implements `ConfigEntry` |
//! | A habit of running another's hooks | Says in `borrowing` how its payloads are known, as Cursor's does |
//! | No variable for the conversation | Gives a `ShellMark::Constant`; the harness's process then stands for the conversation |

mod claude_code;
mod codex;
mod copilot;
mod cursor;
mod gemini_cli;
mod opencode;
mod pi;

use std::path::PathBuf;

pub use self::claude_code::permission_rules;
use crate::config::entry::UserFiles;
use crate::description::Harness;

/// What a rule calls any client of the MCP server that is none of the harnesses.
const OTHER_CLIENT: &str = "mcp";

/// Makes the lists of all harnesses from each module's `HARNESS`. `build.rs` calls it with every file of this folder.
macro_rules! list {
    ($($module:ident),*) => {
        const COUNT: usize = [$(stringify!($module)),*].len();

        impl Harness {
            /// Every harness.
            pub const ALL: [&'static Self; COUNT] = [$(&$module::HARNESS),*];
        }

        /// The names that a rule's `harnesses` takes: each harness's, and one for any other client of the MCP server.
        pub const HARNESSES: [&str; COUNT + 1] = [$($module::HARNESS.name,)* OTHER_CLIENT];
    };
}

include!(concat!(env!("OUT_DIR"), "/harnesses.rs"));

impl Harness {
    /// The harness of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.into_iter().find(|harness| harness.name == name)
    }

    /// The harness whose MCP client has this name.
    pub fn of_client(client: &str) -> Option<&'static Self> {
        Self::ALL.into_iter().find(|harness| [harness.client.name, harness.name].contains(&client))
    }
}

/// Which of [`HARNESSES`] stands for the harness or the MCP client of this name.
pub fn name_in_rules(name: &str) -> &'static str {
    Harness::named(name).map_or(OTHER_CLIENT, |harness| harness.name)
}

/// Every harness's files by which an agent could get rid of the gate: the user's, absolute, and a project's, relative.
pub fn config_files() -> Vec<PathBuf> {
    let user_home = std::env::home_dir();
    let mut files = Vec::new();
    for Harness { config, .. } in Harness::ALL {
        if let Some(UserFiles { hooks, servers, settings }) = user_home.as_deref().map(config.user_files) {
            files.extend([hooks, servers, settings].iter().filter_map(|file| std::path::absolute(file).ok()));
        }
        files.extend(config.project_files.iter().map(PathBuf::from));
    }
    files.sort();
    files.dedup();
    files
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    #[test]
    fn each_has_its_page_and_its_captured_payloads() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        for name in Harness::ALL {
            for file in [format!("docs/harnesses/{name}.md"), format!("tests/cli/harness/payloads/{name}.jsonl")] {
                assert!(root.join(&file).is_file(), "add {file}");
            }
        }
    }

    #[test]
    fn an_administrators_settings_are_read() {
        let claude = "etc/claude-code/managed-settings.json";
        let gemini_defaults = "etc/gemini-cli/system-defaults.json";
        for (harness, file, text, named) in [
            ("claude-code", claude, r#"{"allowManagedHooksOnly": true}"#, "allowManagedHooksOnly"),
            ("claude-code", claude, r#"{"strictPluginOnlyCustomization": ["hooks"]}"#, "strictPlugin"),
            ("claude-code", "etc/claude-code/managed-settings.d/a.json", r#"{"disableAllHooks": true}"#, "a.json"),
            ("claude-code", "Library/Application Support/ClaudeCode/managed-mcp.json", "{}", "managed-mcp"),
            ("codex", "etc/codex/requirements.toml", "allow_managed_hooks_only = true", "managed_hooks_only"),
            ("codex", "etc/codex/requirements.toml", "[mcp_servers.docs]", "mcp_servers"),
            ("codex", "etc/codex/config.toml", "features.hooks = false", "features.hooks"),
            ("gemini-cli", "etc/gemini-cli/settings.json", r#"{"mcp": {"allowed": ["a"]}}"#, "mcp.allowed"),
            ("gemini-cli", gemini_defaults, r#"{"hooksConfig": {"enabled": false}}"#, "hooks"),
        ] {
            let system = tempfile::tempdir().unwrap();
            let problems = || {
                let [hooks, servers, settings] = ["a.json", "b.json", "c.json"].map(|name| system.path().join(name));
                let user = UserFiles { hooks, servers, settings };
                Harness::named(harness).unwrap().survey(&[], user, &[], system.path()).problems
            };
            assert!(problems().is_empty());
            let file = system.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(&file, text).unwrap();
            assert!(matches!(&problems()[..], [only] if only.message().contains(named)), "{text}: {:?}", problems());
        }
    }
}
