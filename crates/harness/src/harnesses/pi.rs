//! The pi coding agent. It has no command hooks, so it gets an extension that runs ours.
//!
//! # Settings that shut soulfs out
//!
//! | Of | Settings that `doctor` reports |
//! |---|---|
//! | The extension | A `-PATH` or `!GLOB` in `extensions` that covers it |
//! | The server | `-builtin:mcp` in `extensions`; `"enabled": false` or `"exposure": "hidden"` in its entry |

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use soulfs_rules::Verdict;
use soulfs_vfs::{Glob, Result};
use unicode_normalization::UnicodeNormalization;

use crate::action::Action;
use crate::config::connection::Connection;
use crate::config::entry::{UserFiles, moved_by};
use crate::config::plugin::Plugin;
use crate::config::portable::{expanded, user_home};
use crate::config::server::{ServerEntry, ServerTable};
use crate::config::survey::{NO_HOOKS, NO_SERVER, REMOVE, SettingsFile, SettingsSurvey, ShellSurvey};
use crate::config::wrapper::WrapperSetting;
use crate::confining::{Wrapped, usual_shell};
use crate::description::{
    AgentShell, BuiltInTools, Config, Confining, Harness, HookDialect, McpClient, Ruling, ShellMark, StartDialect,
    context_reply, print_reply,
};
use crate::own_context::{OwnContext, OwnFile};
use crate::payload::{EventNames, Payload, rename_fields};
use crate::sought::Sought;
use crate::tools::ToolCall;
use crate::tools::spellings::{fold_dots, without_file_scheme};

pub(super) const HARNESS: Harness = Harness {
    name: NAME,
    tools: BuiltInTools {
        shell: "bash",
        reading: &["read", "grep", "find", "bash"],
        writing: &["write", "edit", "bash"],
        actions,
        sought: |input| Sought::by_pattern(input, input["literal"] == true, input["ignoreCase"] == true),
        spellings,
    },
    shell: AgentShell {
        mark: ShellMark::Conversation(&["PI_SESSION_ID"]),
        lacks_mark: |_| false,
        folder_variables: &[],
        program: "pi",
        config_commands: &[],
    },
    dialect: HookDialect {
        events: EventNames {
            before_tool: "tool_call",
            after_tool: &["tool_result"],
            // The extension sends this when the person says no.
            after_batch: &["tool_declined"],
            between_turns: &["agent_end"],
            prompt: "before_agent_start",
            compacting: None,
            starts: &["session_start"],
        },
        translate: |fields| rename_fields(fields, &FIELDS),
        borrowing: None,
        can_ask: true,
        passes_on_timeout: false,
        project: |_| None,
        own_server,
        goes_on: |_| false,
        may_run_unreported: false,
        ends_batches: false,
        reply,
        shows_stderr: true,
        print: print_reply,
    },
    start: StartDialect {
        limit: 200_000,
        later_limit: 200_000,
        length: str::len,
        prepare: Some,
        still_has: |_, _| false,
        prompt: Payload::prompt,
        reply: context_reply,
    },
    client: McpClient { name: "pi", reply_bytes: 19_000, escapes_replies: false },
    config: Config {
        user_files,
        project_files: &[PROJECT_SETTINGS, PROJECT_SERVERS],
        logins: &["auth.json"],
        instructions: &["AGENTS.md", "SYSTEM.md", "APPEND_SYSTEM.md", "prompts/**", "skills/**", "extensions/**"],
        scratch: &[],
        layout: |files| {
            vec![(files.hooks, &[&EXTENSION]), (files.servers, &[&OUR_SERVER]), (files.settings, &[&SHELL_PATH])]
        },
        expands_variables: true,
        check,
        after_disconnecting: |_| None,
    },
    context: OwnContext {
        files: |folder| {
            instructions_in(folder).into_iter().chain([folder.join("APPEND_SYSTEM.md")]).map(OwnFile::loaded).collect()
        },
        project_file: instructions_in,
        follows_imports: false,
        memory: None,
    },
    confining: Confining::Wrapper {
        // It starts nothing but commands this way, with the arguments for bash.
        unwrap: |args| Wrapped { words: [vec![usual_shell(|_| false)], args].concat(), is_agents: true },
        obstacle,
    },
};

const NAME: &str = "pi";
const PROJECT_SETTINGS: &str = ".pi/settings.json";
const SHELL_PATH: WrapperSetting =
    WrapperSetting { harness: NAME, pointer: "/shellPath", takes_tilde: true, is_wanted: true };
const PROJECT_SERVERS: &str = ".pi/mcp.json";
const OUR_SERVER: ServerEntry =
    ServerEntry { format: ServerTable::Json, is_hooked: true, enabling_setting: || ("exposure", json!("direct")) };
/// Its names for a payload's fields, each with the usual one.
const FIELDS: [(&str, &str); 4] =
    [("type", "hook_event_name"), ("toolName", "tool_name"), ("input", "tool_input"), ("toolCallId", "tool_use_id")];
const EXTENSION: Plugin = Plugin { harness: NAME, template: include_str!("pi-extension.ts") };

fn actions(call: &ToolCall<'_>) -> Result<Vec<Action>> {
    Ok(match call.tool {
        "read" => call.each(Action::Read, call.text("path")?),
        "write" => call.each(Action::Write, call.text("path")?),
        "edit" => call.each(Action::Edit, call.text("path")?),
        "ls" => call.each(Action::Read, call.folder("path")?),
        // It runs `fd`, which matches at any depth.
        "find" => call.glob(call.folder("path")?, &format!("**/{}", call.text("pattern")?.trim_start_matches("**/"))),
        "grep" => call.grep(call.folder("path")?, call.optional("glob")?),
        "bash" | "powershell" => call.shell(call.text("command")?, None),
        _ => call.unknown(),
    })
}

fn spellings(typed: &str) -> Vec<String> {
    // Since 1.11 it takes a path as it was typed. Before that it dropped a leading `@`.
    let each = [typed].into_iter().chain(typed.strip_prefix('@')).map(without_file_scheme);
    each.flat_map(|path| tried_for(&path)).map(|path| fold_dots(&path, true)).collect()
}

/// For a file that is missing, it tries plain spaces, and the names that macOS gives to screenshots.
fn tried_for(path: &str) -> Vec<String> {
    let is_space = |c| matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}');
    let mut tried = Vec::new();
    for path in [path.to_owned(), path.replace(is_space, " ")] {
        let mut timed = path.clone();
        for time in ["AM.", "Am.", "aM.", "am.", "PM.", "Pm.", "pM.", "pm."] {
            timed = timed.replace(&format!(" {time}"), &format!("\u{202f}{time}"));
        }
        let decomposed: String = path.nfd().collect();
        tried.extend([timed, path.replace('\'', "’"), decomposed.replace('\'', "’"), decomposed, path]);
    }
    tried
}

fn own_server<'a>(payload: &'a Payload, cwd: &Path) -> Option<(&'a str, Connection)> {
    let tool = payload.tool_of_our_server()?;
    Some((tool, OUR_SERVER.in_force(&user_files(&user_home().ok()?).servers, PROJECT_SERVERS, cwd)?))
}

/// For the extension. pi has no prompt of its own that an `allow` could skip.
fn reply(Ruling { verdict, reason, .. }: Ruling<'_>) -> Option<Value> {
    (verdict >= Verdict::Ask).then(|| json!({ "block": true, "ask": verdict == Verdict::Ask, "reason": reason }))
}

/// The instructions that it takes from `folder`.
fn instructions_in(folder: &Path) -> Option<PathBuf> {
    ["AGENTS.override.md", "AGENTS.md", "CLAUDE.md"]
        .into_iter()
        .map(|name| folder.join(name))
        .find(|file| file.is_file())
}

fn user_files(user_home: &Path) -> UserFiles {
    let folder = moved_by("PI_CODING_AGENT_DIR").unwrap_or_else(|| user_home.join(".pi/agent"));
    let folder = folder.strip_prefix("~").map_or_else(|_| folder.clone(), |rest| user_home.join(rest));
    UserFiles::in_folder(&folder, "extensions/soulfs.ts", "mcp.json", "settings.json")
}

fn obstacle(shell: &ShellSurvey<'_>) -> Option<String> {
    let of_projects = shell.settings.folders.iter().map(|folder| folder.join(PROJECT_SETTINGS));
    SHELL_PATH.obstacle(shell, [shell.settings.user.settings.clone()].into_iter().chain(of_projects).collect())
}

fn check(survey: &mut SettingsSurvey<'_>) {
    survey.check_plain_json("\u{feff}");
    for settings in &survey.all_settings([]) {
        if settings.file == survey.user.settings && leaves_out(settings, &survey.user.hooks) {
            survey.report_setting(settings, "extensions", NO_HOOKS, REMOVE);
        }
        survey.check_switch(settings, "extensions", "-builtin:mcp", NO_SERVER);
        survey.check_switch(settings, "mcpServers.soulfs.enabled", false, NO_SERVER);
        survey.check_switch(settings, "mcpServers.soulfs.exposure", "hidden", NO_SERVER);
    }
}

/// In `extensions`, `!GLOB` leaves files out, `+PATH` takes one back, and `-PATH` leaves one out whatever else is said.
fn leaves_out(settings: &SettingsFile, extension: &Path) -> bool {
    let marked = |mark| settings.texts("extensions").filter_map(move |entry| entry.strip_prefix::<char>(mark));
    let folder = settings.file.parent().unwrap_or(extension);
    let is_named = |path: &str| folder.join(expanded(path)) == extension;
    let spellings = [extension.strip_prefix(folder).ok(), extension.file_name().map(Path::new), Some(extension)];
    let is_matched = |pattern: &str| {
        let Ok(glob) = Glob::new(expanded(pattern).to_string_lossy().trim_start_matches('/')) else { return false };
        spellings.iter().flatten().any(|path| glob.matches(path.to_string_lossy().trim_start_matches('/')))
    };
    marked('-').any(is_named) || (marked('!').any(is_matched) && !marked('+').any(is_named))
}
