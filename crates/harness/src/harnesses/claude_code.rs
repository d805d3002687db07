//! Anthropic's Claude Code.
//!
//! # Settings that shut soulfs out
//!
//! | Of | Settings that `doctor` reports |
//! |---|---|
//! | The hooks | `disableAllHooks`; `CLAUDE_CODE_SIMPLE` or `CLAUDE_CODE_SAFE_MODE`, in `env` or the environment; an administrator's `allowManagedHooksOnly` or `strictPluginOnlyCustomization` |
//! | The server | `deniedMcpServers`, `allowedMcpServers`, `mcp__soulfs` in `permissions.deny`, the switch under `/mcp`, and an administrator's `managed-mcp.json` |

mod own_files;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use soulfs_rules::Verdict;
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::action::Action;
use crate::config::connection::Connection;
use crate::config::entry::{ConfigLayout, UserFiles, moved_by};
use crate::config::hooks::{Blocking, Hooks};
use crate::config::portable::user_home;
use crate::config::server::{ServerEntry, ServerTable};
use crate::config::stand_ins::StandIns;
use crate::config::survey::{NO_HOOKS, NO_SERVER, REMOVE, SettingsFile, SettingsSurvey, ShellSurvey};
use crate::config::switch::Switch;
use crate::config::wrapper::WrapperSetting;
use crate::config::{SERVER, file, json};
use crate::confining::{Wrapped, usual_shell};
use crate::description::{
    AgentShell, BuiltInTools, Config, Confining, Harness, HookDialect, McpClient, ShellMark, StartDialect,
    context_reply, permission_reply, print_reply,
};
use crate::payload::{EventNames, Payload};
use crate::sought::Sought;
use crate::tools::ToolCall;
use crate::tools::spellings::fold_dots;

pub(super) const HARNESS: Harness = Harness {
    name: NAME,
    tools: BuiltInTools {
        shell: "Bash",
        reading: &["Read", "Grep", "Glob", "Bash"],
        writing: &["Write", "Edit", "NotebookEdit", "Bash"],
        actions,
        sought: Sought::by_output_mode,
        spellings: |typed| vec![fold_dots(typed.trim(), true)],
    },
    shell: AgentShell {
        mark: MARK,
        // Its own hooks have the mark as well. Programs that borrow them set only the project's variable.
        lacks_mark: |_| moved_by(PROJECT_VARIABLE).is_some() && MARK.value().is_none(),
        folder_variables: &[PROJECT_VARIABLE],
        program: "claude",
        config_commands: &[["mcp", "add"], ["mcp", "add-json"], ["mcp", "remove"]],
    },
    dialect: HookDialect {
        events: EVENTS,
        translate: |_| {},
        borrowing: None,
        can_ask: true,
        passes_on_timeout: false,
        project: |_| moved_by(PROJECT_VARIABLE),
        own_server,
        goes_on,
        may_run_unreported: false,
        ends_batches: true,
        reply: |ruling| (ruling.verdict != Verdict::Pass).then(|| permission_reply(ruling)),
        shows_stderr: true,
        print: print_reply,
    },
    start: StartDialect {
        limit: 10_000,
        later_limit: 10_000,
        length: |text| text.encode_utf16().count(),
        prepare: Some,
        // After a compaction it starts again, and is then told everything.
        still_has: |payload, _| payload.is_resume(),
        // It sends the end of a background command as a prompt too.
        prompt: |payload| payload.prompt().filter(|prompt| !prompt.starts_with("<task-notification>")),
        reply: context_reply,
    },
    client: McpClient { name: "claude-code", reply_bytes: 48_000, escapes_replies: true },
    config: Config {
        user_files,
        project_files: &[".claude/settings.json", ".claude/settings.local.json", ".mcp.json"],
        logins: &[".credentials.json"],
        instructions: &["CLAUDE.md", "rules/**", "commands/**", "agents/**", "skills/**"],
        scratch: &["plans/**", "projects/*/memory/*.md"],
        layout,
        expands_variables: true,
        check,
        after_disconnecting: |_| None,
    },
    confining: Confining::Wrapper { unwrap, obstacle },
    context: own_files::CONTEXT,
};

const NAME: &str = "claude-code";
/// Not `CLAUDECODE`, which does not name the conversation.
const MARK: ShellMark = ShellMark::Conversation(&["CLAUDE_CODE_SESSION_ID"]);
const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";
const EVENTS: EventNames = EventNames {
    before_tool: "PreToolUse",
    after_tool: &["PostToolUse", "PostToolUseFailure"],
    after_batch: &["PostToolBatch"],
    between_turns: &["Stop"],
    prompt: "UserPromptSubmit",
    compacting: None,
    starts: &["SessionStart", "SubagentStart"],
};
const HOOKS: Hooks =
    Hooks { harness: NAME, events: EVENTS, blocking: Blocking::Setting, first_setting: || ("timeout", json!(60)) };
const OUR_SERVER: ServerEntry =
    ServerEntry { format: ServerTable::Json, is_hooked: true, enabling_setting: || ("type", json!("stdio")) };
const PREFIX_VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";
const PREFIX: WrapperSetting =
    WrapperSetting { harness: NAME, pointer: "/env/CLAUDE_CODE_SHELL_PREFIX", takes_tilde: false, is_wanted: true };
const NO_PREFIX: WrapperSetting = WrapperSetting { is_wanted: false, ..PREFIX };
const STAND_INS: StandIns = StandIns { wrapper: &PREFIX, variable: PREFIX_VARIABLE, events: EVENTS };
/// A project's settings could overrule `autoMemoryEnabled`.
const NO_OWN_MEMORY: Switch = Switch { pointer: "/env/CLAUDE_CODE_DISABLE_AUTO_MEMORY", value: "1" };
/// Where an administrator's settings are on Linux and on macOS.
const MANAGED_FOLDERS: [&str; 2] = ["etc/claude-code", "Library/Application Support/ClaudeCode"];
/// What `--bare` and `--safe-mode` set.
const MODE_VARIABLES: [&str; 2] = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

fn actions(call: &ToolCall<'_>) -> Result<Vec<Action>> {
    Ok(match call.tool {
        "Read" => call.each(Action::Read, call.text("file_path")?),
        "Write" => call.each(Action::Write, call.text("file_path")?),
        "Edit" | "MultiEdit" => call.each(Action::Edit, call.text("file_path")?),
        "NotebookEdit" => call.each(Action::Edit, call.text("notebook_path")?),
        "LSP" => call.each(Action::Read, call.folder("filePath")?),
        "Glob" => call.glob(call.folder("path")?, call.text("pattern")?),
        "Grep" => call.grep(call.folder("path")?, split_globs(call.optional("glob")?.unwrap_or_default())),
        "Bash" | "PowerShell" => call.shell(call.text("command")?, None),
        "Monitor" if !call.input["command"].is_null() => call.shell(call.text("command")?, None),
        // Their arguments are prose, in which a leading `/` is no path.
        "Agent" | "AskUserQuestion" | "CronCreate" | "ExitPlanMode" | "SendMessage" | "Skill" | "SlashCommand"
        | "Task" | "TodoWrite" | "WebSearch" => Vec::new(),
        _ => call.unknown(),
    })
}

/// `Grep` splits its globs at spaces, and at commas unless there are braces.
fn split_globs(globs: &str) -> impl Iterator<Item = &str> {
    let parts = globs.split_whitespace().flat_map(|part| {
        let has_braces = part.contains('{') && part.contains('}');
        part.split(move |c| c == ',' && !has_braces)
    });
    parts.filter(|glob| !glob.is_empty())
}

/// A command also goes to the background when it takes too long.
fn goes_on(payload: &Payload) -> bool {
    let has_task = !payload.rest["tool_response"]["backgroundTaskId"].is_null();
    has_task || payload.tool().is_ok_and(|tool| tool == "Monitor")
}

/// It says whether a server is the user's, or a project's of the same name.
fn own_server<'a>(payload: &'a Payload, _: &Path) -> Option<(&'a str, Connection)> {
    let server = &payload.rest["mcp_server"];
    let tool = payload.tool_of_our_server().filter(|_| server["name"] == SERVER && server["source"] == "user")?;
    Some((tool, OUR_SERVER.registered_in(&user_files(&user_home().ok()?).servers)?))
}

fn user_files(user_home: &Path) -> UserFiles {
    match moved_by("CLAUDE_CONFIG_DIR") {
        Some(folder) => UserFiles::in_folder(&folder, "settings.json", ".claude.json", "settings.json"),
        None => UserFiles::in_folder(user_home, ".claude/settings.json", ".claude.json", ".claude/settings.json"),
    }
}

/// The prefix must be a whole path, and another machine's would fail every command. So where the settings are shared
/// through dotfiles, it goes into the file that Claude Code keeps for this machine.
fn layout(files: UserFiles) -> ConfigLayout {
    let mut way_there = files.settings.ancestors().take(3);
    let is_shared = way_there
        .any(|path| (path.is_symlink() && Some(path) != user_home().ok().as_deref()) || path.join(".git").exists());
    match is_shared {
        true => vec![
            (files.hooks, &[&HOOKS, &STAND_INS, &NO_PREFIX, &NO_OWN_MEMORY]),
            (files.servers, &[&OUR_SERVER, &PREFIX]),
        ],
        false => vec![
            (files.hooks, &[&HOOKS, &STAND_INS, &PREFIX, &NO_OWN_MEMORY]),
            (files.servers, &[&OUR_SERVER, &NO_PREFIX]),
        ],
    }
}

/// The prefix gets one line for a shell: the agent's command, a hook's, or an MCP server's.
fn unwrap(args: Vec<OsString>) -> Wrapped {
    // It has the shell note its folder after each of the agent's commands.
    let notes_folder = args.iter().any(|line| line.to_string_lossy().contains("pwd -P >|"));
    let is_agents = notes_folder || moved_by(PROJECT_VARIABLE).is_none();
    let shell =
        if is_agents { usual_shell(|name| name.contains("bash") || name.contains("zsh")) } else { "/bin/sh".into() };
    Wrapped { words: [vec![shell, "-c".into()], args].concat(), is_agents }
}

fn obstacle(shell: &ShellSurvey<'_>) -> Option<String> {
    let SettingsSurvey { user, folders, .. } = shell.settings;
    let of_projects =
        folders.iter().flat_map(|folder| HARNESS.config.project_files[..2].iter().map(|file| folder.join(file)));
    let files = [user.servers.clone(), user.settings.clone()].into_iter().chain(of_projects);
    PREFIX.obstacle(shell, files.chain(managed_files(shell.settings)).collect())
}

/// The object `permissions` of a settings file, or with none, of the user's.
pub fn permission_rules(named: Option<PathBuf>) -> Result<Value> {
    let path = named.map_or_else(|| user_home().map(|home| user_files(&home).settings), Ok)?;
    let text = file::read(&path)?.ok_or_else(|| {
        Error::new(ErrorCode::NotFound, format!("there is no {}", path.display()), "name Claude Code's settings file")
    })?;
    let rules = json::value(&text).map_err(|error| error.about(path.display()))?["permissions"].take();
    if rules.is_object() || rules.is_null() {
        return Ok(rules);
    }
    let message = format!("`permissions` in {} is no object", path.display());
    Err(Error::new(ErrorCode::InvalidConfig, message, "correct the file; nothing was changed"))
}

fn check(survey: &mut SettingsSurvey<'_>) {
    survey.check_plain_json("\u{feff}");
    let managed = managed_files(survey);
    let own_server = survey.read(survey.user.servers.clone()).get("mcpServers.soulfs").clone();
    let all = survey.all_settings(managed.clone());
    for settings in &all {
        survey.check_switch(settings, "disableAllHooks", true, NO_HOOKS);
        survey.check_switch(settings, "permissions.deny", "mcp__soulfs", NO_SERVER);
        survey.check_switch(settings, "permissions.deny", "mcp__soulfs__*", NO_SERVER);
        if lists_server(settings, "deniedMcpServers", &own_server) {
            survey.report_setting(settings, "deniedMcpServers", NO_SERVER, REMOVE);
        }
        for key in MODE_VARIABLES.map(|variable| format!("env.{variable}")) {
            if settings.get(&key).as_str().is_some_and(is_on) {
                survey.report_setting(settings, &key, NO_HOOKS, REMOVE);
            }
        }
        if managed.contains(&settings.file) {
            survey.check_switch(settings, "allowManagedHooksOnly", true, NO_HOOKS);
            survey.check_switch(settings, "strictPluginOnlyCustomization", true, NO_HOOKS);
            survey.check_switch(settings, "strictPluginOnlyCustomization", "hooks", NO_HOOKS);
            survey.check_switch(settings, "strictPluginOnlyCustomization", "mcp", NO_SERVER);
        }
    }
    // The lists of all files count together.
    if !all.iter().any(|settings| lists_server(settings, "allowedMcpServers", &own_server)) {
        for settings in all.iter().filter(|settings| settings.get("allowedMcpServers").is_array()) {
            survey.report_setting(settings, "allowedMcpServers", NO_SERVER, r#"add {"serverName": "soulfs"} to it"#);
        }
    }
    for variable in MODE_VARIABLES.into_iter().filter(|it| std::env::var(it).is_ok_and(|value| is_on(&value))) {
        survey.report(format_args!("the variable {variable} {NO_HOOKS}"), "unset it");
    }
    check_server_switches(survey);
}

fn is_on(value: &str) -> bool {
    ["1", "true", "yes", "on"].contains(&value.trim().to_lowercase().as_str())
}

fn managed_files(survey: &SettingsSurvey<'_>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for folder in MANAGED_FOLDERS.map(|folder| survey.system.join(folder)) {
        files.push(folder.join("managed-settings.json"));
        let parts = fs::read_dir(folder.join("managed-settings.d")).into_iter().flatten().flatten();
        files.extend(parts.map(|entry| entry.path()).filter(|file| file.extension().is_some_and(|it| it == "json")));
    }
    files
}

/// Whether the list at `key` has our server, by its name or by its command line.
fn lists_server(settings: &SettingsFile, key: &str, server: &Value) -> bool {
    let words = [&server["command"]].into_iter().chain(server["args"].as_array().into_iter().flatten());
    let command = json!(words.collect::<Vec<_>>());
    let mut entries = settings.get(key).as_array().into_iter().flatten();
    entries.any(|entry| entry["serverName"] == SERVER || entry["serverCommand"] == command)
}

/// What `/mcp` has switched off for this project, and an administrator's list that replaces the user's servers.
fn check_server_switches(survey: &mut SettingsSurvey<'_>) {
    let state = survey.read(survey.user.servers.clone());
    let is_disabled_in = |folder: &PathBuf| {
        let disabled = &state.root["projects"][&*folder.to_string_lossy()]["disabledMcpServers"];
        disabled.as_array().is_some_and(|names| names.contains(&json!(SERVER)))
    };
    if survey.folders.iter().any(is_disabled_in) {
        survey.report_setting(
            &state,
            "this project's disabledMcpServers",
            NO_SERVER,
            "start claude, and enable it under /mcp",
        );
    }
    for file in MANAGED_FOLDERS.map(|folder| survey.system.join(folder).join("managed-mcp.json")) {
        let managed = survey.read(file);
        if managed.file.exists() && managed.get("mcpServers.soulfs").is_null() {
            survey.report_setting(&managed, "mcpServers", NO_SERVER, "have your administrator add soulfs to it");
        }
    }
}
