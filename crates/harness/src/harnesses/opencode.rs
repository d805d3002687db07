//! OpenCode. It has no command hooks, so it gets a plugin that runs ours, and that also sets its server and its shell.
//!
//! # Settings that shut soulfs out
//!
//! | Of | Settings that `doctor` reports |
//! |---|---|
//! | The plugin | The variable `OPENCODE_PURE` |
//! | The server | `mcp.soulfs.enabled`; `soulfs_*` or `*` switched off in `tools` or denied in `permission`; a server of yours named `soulfs` |

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use soulfs_rules::Verdict;
use soulfs_vfs::Result;

use crate::action::Action;
use crate::config::connection::Connection;
use crate::config::entry::{ConfigEntry, UserFiles, in_the_way, moved_by};
use crate::config::plugin::Plugin;
use crate::config::portable::user_home;
use crate::config::survey::{NO_HOOKS, NO_SERVER, SettingsSurvey, ShellSurvey};
use crate::config::{SERVER, file, json};
use crate::confining::{Wrapped, usual_shell};
use crate::description::{
    AgentShell, BuiltInTools, Config, Confining, Harness, HookDialect, McpClient, Ruling, ShellMark, StartDialect,
    context_reply, print_reply,
};
use crate::own_context::{OwnContext, OwnFile};
use crate::payload::{EventNames, Payload, PayloadFields, rename_fields};
use crate::sought::Sought;
use crate::tools::ToolCall;
use crate::tools::spellings::fold_dots;

pub(super) const HARNESS: Harness = Harness {
    name: NAME,
    tools: BuiltInTools {
        shell: "bash",
        reading: &["read", "grep", "glob", "bash"],
        writing: &["write", "edit", "apply_patch", "bash"],
        actions,
        sought: |input| Sought::by_pattern(input, false, false),
        spellings: |typed| vec![fold_dots(typed, false), fold_dots(typed, true)],
    },
    shell: AgentShell {
        // The plugin sets the first. The second is there without it, and is the same in every conversation.
        mark: ShellMark::Hint(&["SOULFS_OPENCODE_SESSION", "OPENCODE"]),
        lacks_mark: |_| false,
        folder_variables: &[],
        program: "opencode",
        config_commands: &[],
    },
    dialect: HookDialect {
        events: EventNames {
            before_tool: "tool.execute.before",
            after_tool: &["tool.execute.after"],
            after_batch: &[],
            between_turns: &["session.idle"],
            prompt: "chat.message",
            // The plugin puts the identity into each request.
            compacting: None,
            starts: &["session.start"],
        },
        translate,
        borrowing: None,
        // A plugin has no way to put a question.
        can_ask: false,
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
    client: McpClient { name: NAME, reply_bytes: 50_000, escapes_replies: false },
    config: Config {
        user_files,
        // The plugin has the last word over a project's settings.
        project_files: &[],
        logins: &["~/.local/share/opencode/*auth.json"],
        instructions: &[
            "AGENTS.md",
            "agent*/**",
            "command*/**",
            "plugin*/**",
            "skill*/**",
            "tool*/**",
            "**/.opencode/plugin*/**",
            "**/.opencode/tool*/**",
            "**/opencode.json",
            "**/opencode.jsonc",
        ],
        scratch: &["~/.local/share/opencode/plans/**"],
        layout: |files| {
            vec![(files.hooks, &[&PLUGIN]), (files.servers, &[&NoNamesake]), (files.settings, &[&NoNamesake])]
        },
        expands_variables: false,
        check,
        after_disconnecting: |_| None,
    },
    confining: Confining::Wrapper { unwrap, obstacle },
    context: OwnContext {
        files: |folder| vec![OwnFile::loaded(folder.join("AGENTS.md"))],
        project_file: |folder| {
            ["AGENTS.md", "CLAUDE.md"].map(|name| folder.join(name)).into_iter().find(|it| it.is_file())
        },
        follows_imports: false,
        memory: None,
    },
};

const NAME: &str = "opencode";
const PLUGIN: Plugin = Plugin { harness: NAME, template: include_str!("opencode-plugin.ts") };
/// In this the plugin passes on the `shell` of the user's settings, whose place the wrapper has taken.
const USERS_SHELL_VARIABLE: &str = "SOULFS_OPENCODE_SHELL";

/// The plugin would replace a server of our name in the user's settings, so connecting refuses one. It writes nothing.
struct NoNamesake;

impl ConfigEntry for NoNamesake {
    fn find(&self, _: &str) -> Result<Option<Connection>> {
        Ok(None)
    }

    fn install(&self, _: &Connection, text: &mut String, _: &str) -> Result<()> {
        let root = json::value(text).unwrap_or_default();
        if ["command", "url"].iter().all(|key| root["mcp"][SERVER][key].is_null()) {
            return Ok(());
        }
        Err(in_the_way(&format!("it has an MCP server named {SERVER} that `soulfs connect` did not write")))
    }

    fn remove(&self, _: &mut String, _: &str) -> Result<()> {
        Ok(())
    }
}

fn actions(call: &ToolCall<'_>) -> Result<Vec<Action>> {
    Ok(match call.tool {
        "read" => call.each(Action::Read, call.text("filePath")?),
        "write" => call.each(Action::Write, call.text("filePath")?),
        "edit" => call.each(Action::Edit, call.text("filePath")?),
        "apply_patch" => vec![Action::Patch(call.text("command")?.to_owned())],
        "lsp" => call.each(Action::Read, call.folder("filePath")?),
        // It runs ripgrep, whose globs match at any depth.
        "glob" => call.glob(call.folder("path")?, &format!("**/{}", call.text("pattern")?.trim_start_matches("**/"))),
        "grep" => call.grep(call.folder("path")?, call.optional("include")?),
        "bash" => call.shell(call.text("command")?, call.optional("workdir")?),
        // Their arguments are prose. The `command` of a task is one of OpenCode's own, and not a shell's.
        "question" | "skill" | "task" | "todowrite" | "websearch" => Vec::new(),
        _ => call.unknown(),
    })
}

/// The plugin sends the usual names, but leaves a tool's arguments as they are.
fn translate(fields: &mut PayloadFields) {
    let is_patch = fields.get("tool_name").is_some_and(|tool| tool == "apply_patch");
    if is_patch && let Some(Value::Object(arguments)) = fields.get_mut("tool_input") {
        rename_fields(arguments, &[("patchText", "command")]);
    }
}

fn own_server<'a>(payload: &'a Payload, _: &Path) -> Option<(&'a str, Connection)> {
    let tool = payload.tool_of_our_server()?;
    let plugin = file::read(&user_files(&user_home().ok()?).hooks).ok()??;
    Some((tool, Plugin::server_in(&plugin)?))
}

/// For the plugin. OpenCode's own rules decide about whatever is not blocked.
fn reply(Ruling { verdict, reason, .. }: Ruling<'_>) -> Option<Value> {
    (verdict >= Verdict::Ask).then(|| json!({ "block": true, "reason": reason }))
}

fn user_files(user_home: &Path) -> UserFiles {
    let folder = moved_by("XDG_CONFIG_HOME").unwrap_or_else(|| user_home.join(".config")).join(NAME);
    UserFiles::in_folder(&folder, "plugins/soulfs.ts", "opencode.jsonc", "opencode.json")
}

/// The wrapper gets the arguments for a shell. Without a command it is a terminal that the person has opened.
fn unwrap(args: Vec<OsString>) -> Wrapped {
    let chosen = moved_by(USERS_SHELL_VARIABLE).map(PathBuf::into_os_string);
    let shell = chosen.unwrap_or_else(|| usual_shell(|name| !["fish", "nu"].contains(&name)));
    Wrapped { is_agents: args.iter().any(|word| word == "-c"), words: [vec![shell], args].concat() }
}

/// OpenCode passes over a shell that is not there.
fn obstacle(shell: &ShellSurvey<'_>) -> Option<String> {
    let is_in_place = shell.settings.user.hooks.is_file() && shell.wrapper.is_file();
    (!is_in_place).then(|| format!("its shell is not behind soulfs; run `soulfs connect {NAME}`"))
}

fn check(survey: &mut SettingsSurvey<'_>) {
    if std::env::var("OPENCODE_PURE").is_ok_and(|value| ["1", "true"].contains(&value.to_lowercase().as_str())) {
        survey.report(format_args!("the variable OPENCODE_PURE {NO_HOOKS}"), "unset it");
    }
    let of_projects =
        survey.folders.iter().flat_map(|it| ["opencode.json", "opencode.jsonc"].map(|name| it.join(name)));
    for settings in &survey.all_settings(of_projects) {
        survey.check_switch(settings, "mcp.soulfs.enabled", false, NO_SERVER);
        survey.check_switch(settings, "tools.soulfs_*", false, NO_SERVER);
        survey.check_switch(settings, "permission.soulfs_*", "deny", NO_SERVER);
        for (table, off) in [("tools", json!(false)), ("permission", json!("deny"))] {
            let rules = settings.get(table);
            let names_our_tools = rules.as_object().is_some_and(|it| it.keys().any(|key| key.starts_with(SERVER)));
            if (*rules == off || rules["*"] == off) && !names_our_tools {
                survey.report_setting(settings, &format!("{table}.*"), NO_SERVER, "add a rule for `soulfs_*` after it");
            }
        }
    }
}
