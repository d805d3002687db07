//! GitHub's Copilot CLI.
//!
//! # Settings that shut soulfs out
//!
//! | Of | Settings that `doctor` reports |
//! |---|---|
//! | The hooks | `disableAllHooks`, also in a project's `.claude/settings.json` |
//! | The server | `soulfs` in `disabledMcpServers` |

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use soulfs_rules::Verdict;
use soulfs_vfs::Result;

use crate::action::Action;
use crate::config::connection::Connection;
use crate::config::entry::{UserFiles, moved_by};
use crate::config::flat_hooks::FlatHooks;
use crate::config::portable::user_home;
use crate::config::server::{ServerEntry, ServerTable};
use crate::config::survey::{NO_HOOKS, NO_SERVER, SettingsSurvey};
use crate::config::{SERVER, file, json};
use crate::description::{
    AgentShell, BuiltInTools, Config, Confining, Harness, HookDialect, McpClient, Ruling, ShellMark, StartDialect,
    print_reply, take_message,
};
use crate::own_context::{OwnContext, OwnFile};
use crate::payload::{EventNames, Payload, PayloadFields, rename_fields};
use crate::process::Ancestor;
use crate::sought::Sought;
use crate::tools::ToolCall;
use crate::tools::spellings::fold_dots;

pub(super) const HARNESS: Harness = Harness {
    name: NAME,
    tools: BuiltInTools {
        shell: "bash",
        reading: &["view", "grep", "glob", "bash"],
        writing: &["create", "edit", "apply_patch", "bash"],
        actions,
        sought: Sought::by_output_mode,
        spellings: |typed| vec![fold_dots(typed, false), fold_dots(typed, true)],
    },
    shell: AgentShell {
        // In a subagent's commands it holds an id that no hook sees.
        mark: ShellMark::Hint(&["COPILOT_AGENT_SESSION_ID"]),
        lacks_mark: |_| false,
        folder_variables: &[],
        program: "copilot",
        config_commands: &[["mcp", "add"], ["mcp", "remove"]],
    },
    dialect: HookDialect {
        events: EVENTS,
        translate,
        borrowing: None,
        can_ask: true,
        passes_on_timeout: true,
        project: |_| moved_by("COPILOT_PROJECT_DIR"),
        own_server,
        goes_on,
        may_run_unreported: false,
        ends_batches: false,
        reply,
        shows_stderr: false,
        print,
    },
    start: StartDialect {
        limit: 200_000,
        later_limit: 10_000,
        length: str::len,
        prepare: Some,
        // A resume replaces the earlier copy.
        still_has: |_, _| false,
        prompt: Payload::prompt,
        reply: |_, context| json!({ "additionalContext": context }),
    },
    // It takes 20,480 bytes, and shows the model both the text of a result and its structured part.
    client: McpClient { name: "copilot-cli", reply_bytes: 10_000, escapes_replies: true },
    config: Config {
        user_files,
        project_files: &[
            ".github/copilot/settings.json",
            ".github/copilot/settings.local.json",
            ".claude/settings.json",
            ".claude/settings.local.json",
            PROJECT_SERVERS[0],
            PROJECT_SERVERS[1],
        ],
        // Where there is no keychain, it keeps its token among its state.
        logins: &["config.json", "mcp-oauth-config/**"],
        instructions: &[
            "copilot-instructions.md",
            "instructions/**",
            "agents/**",
            "skills/**",
            "hooks/**",
            "**/.github/hooks/**",
        ],
        scratch: &["session-state/**"],
        layout: |files| vec![(files.hooks, &[&HOOKS]), (files.servers, &[&OUR_SERVER])],
        expands_variables: true,
        check,
        after_disconnecting: |_| None,
    },
    // Its hook can rewrite a command, but its own `--deny-tool` rules would then no longer see it.
    confining: Confining::Impossible("it has no setting for what starts its commands"),
    context: OwnContext {
        files: |folder| vec![OwnFile::loaded(folder.join("copilot-instructions.md"))],
        project_file: |folder| Some(folder.join("AGENTS.md")),
        follows_imports: false,
        memory: None,
    },
};

const NAME: &str = "copilot";
const EVENTS: EventNames = EventNames {
    before_tool: "preToolUse",
    after_tool: &["postToolUse", "postToolUseFailure"],
    after_batch: &[],
    // No event follows a call that the person has declined, so the next prompt ends it.
    between_turns: &["userPromptSubmitted", "agentStop"],
    prompt: "userPromptSubmitted",
    compacting: Some("preCompact"),
    starts: &["sessionStart", "subagentStart"],
};
const HOOKS: FlatHooks = FlatHooks { harness: NAME, events: EVENTS, timeout_key: "timeoutSec", blocking_key: None };
const OUR_SERVER: ServerEntry =
    ServerEntry { format: ServerTable::Json, is_hooked: true, enabling_setting: || ("tools", json!(["*"])) };
const PROJECT_SERVERS: [&str; 2] = [".mcp.json", ".github/mcp.json"];
const BUILT_IN_SERVER: &str = "github-mcp-server";
/// Its names for a payload's fields, each with the usual one. A subagent works within its parent's conversation.
const FIELDS: [(&str, &str); 5] = [
    ("sessionId", "session_id"),
    ("parentAgentId", "session_id"),
    ("agentId", "agent_id"),
    ("toolName", "tool_name"),
    ("toolArgs", "tool_input"),
];

fn actions(call: &ToolCall<'_>) -> Result<Vec<Action>> {
    // A search that has `paths` does not look in the working directory.
    let first_root = call.input["paths"].as_str().or(call.input["paths"][0].as_str());
    let root = || Result::Ok(call.optional("path")?.or(first_root).unwrap_or("."));
    Ok(match call.tool {
        "view" => call.each(Action::Read, call.text("path")?),
        "create" => call.each(Action::Write, call.text("path")?),
        "edit" => call.each(Action::Edit, call.text("path")?),
        "apply_patch" => vec![Action::Patch(call.text("command")?.to_owned())],
        "glob" => call.glob(root()?, call.text("pattern")?),
        "grep" | "rg" => call.grep(root()?, call.optional("glob")?),
        "bash" | "powershell" => call.shell(call.text("command")?, None),
        // Their arguments are prose, in which a leading `/` is no path.
        "ask_user" | "report_intent" | "skill" | "task" | "write_agent" => Vec::new(),
        _ => call.unknown(),
    })
}

fn translate(fields: &mut PayloadFields) {
    if !fields.contains_key("hook_event_name")
        && let Some(event) = event_of(fields)
    {
        fields.insert("hook_event_name".to_owned(), json!(event));
    }
    rename_fields(fields, &FIELDS);
    let Some(tool) = fields.get("tool_name").and_then(Value::as_str).map(str::to_owned) else { return };
    match fields.get_mut("tool_input") {
        Some(input @ Value::String(_)) if tool == "apply_patch" => *input = json!({ "command": input.take() }),
        Some(Value::Object(arguments)) if tool == "create" => rename_fields(arguments, &[("file_text", "content")]),
        _ => {}
    }
    let cwd = fields.get("cwd").and_then(Value::as_str).unwrap_or(".");
    if let Some(name) = usual_name(&tool, Path::new(cwd)) {
        fields.insert("tool_name".to_owned(), json!(name));
    }
}

/// Its payloads do not name their event. In the dialect that does, the tools have other names than in the user's rules.
fn event_of(fields: &PayloadFields) -> Option<&'static str> {
    let has = |key: &str| fields.contains_key(key);
    Some(match () {
        () if has("toolName") && has("toolResult") => "postToolUse",
        () if has("toolName") && has("error") => "postToolUseFailure",
        () if has("toolName") => "preToolUse",
        // A subagent's task is not the person's prompt, and its end is not that of the turn.
        () if has("agentId") && (has("prompt") || has("stopReason")) => "subagentTurn",
        () if has("prompt") => "userPromptSubmitted",
        () if has("stopReason") => "agentStop",
        () if has("trigger") => "preCompact",
        () if has("agentName") => "subagentStart",
        () if has("source") => "sessionStart",
        () => return None,
    })
}

/// `mcp__SERVER__TOOL` for what it calls `SERVER-TOOL`. No built-in tool has a `-`, but a server's name may.
fn usual_name(tool: &str, cwd: &Path) -> Option<String> {
    let (first_word, _) = tool.split_once('-')?;
    let of_projects = cwd.ancestors().flat_map(|folder| PROJECT_SERVERS.map(|name| folder.join(name)));
    let files = user_home().ok().map(|home| user_files(&home).servers).into_iter().chain(of_projects);
    let servers = files.flat_map(server_names).chain([BUILT_IN_SERVER, first_word].map(str::to_owned));
    let owners = servers.filter(|server| tool.starts_with(&format!("{}-", server.replace('.', "-"))));
    let server = owners.max_by_key(String::len)?;
    Some(format!("mcp__{server}__{}", &tool[server.len() + 1..]))
}

fn server_names(path: PathBuf) -> Vec<String> {
    let root = file::read(&path).ok().flatten().and_then(|text| json::value(&text).ok()).unwrap_or_default();
    root["mcpServers"].as_object().into_iter().flat_map(|servers| servers.keys().cloned()).collect()
}

fn own_server<'a>(payload: &'a Payload, cwd: &Path) -> Option<(&'a str, Connection)> {
    let (tool, users) = (payload.tool_of_our_server()?, user_files(&user_home().ok()?).servers);
    let [first, second] = PROJECT_SERVERS.map(|of_project| OUR_SERVER.in_force(&users, of_project, cwd));
    Some((tool, first.and(second)?))
}

/// The result of a command that is over ends in a line that says so.
fn goes_on(payload: &Payload) -> bool {
    let Some(result) = payload.rest["toolResult"]["textResultForLlm"].as_str() else { return false };
    let is_over = result.lines().next_back().is_some_and(|line| line.contains("completed with exit code"));
    payload.tool().is_ok_and(|tool| tool == "bash") && !is_over
}

/// An `allow` beats the user's own denials. So it is sent only for what soulfs itself needs, and only if there are none.
fn reply(Ruling { verdict, reason, is_built_in }: Ruling<'_>) -> Option<Value> {
    let is_said = match verdict {
        Verdict::Pass => false,
        Verdict::Allow => is_built_in && !may_have_denials(),
        Verdict::Ask | Verdict::Deny => true,
    };
    is_said.then(|| json!({ "permissionDecision": verdict.as_str(), "permissionDecisionReason": reason }))
}

/// They are given on its command line.
fn may_have_denials() -> bool {
    let Some(copilot) = Ancestor::harness() else { return true };
    copilot.words().iter().any(|word| word.starts_with("--deny-tool"))
}

/// It shows the person a line of progress. A version that does not know such a line would ignore a verdict after it.
fn print(mut reply: Value) -> String {
    let is_stopped = ["ask", "deny"].iter().any(|verdict| reply["permissionDecision"] == *verdict);
    let message = take_message(&mut reply).filter(|_| !is_stopped);
    let progress = message.map(|message| print_reply(json!({ "type": "progress", "message": message })));
    progress.unwrap_or_default() + &print_reply(reply)
}

fn user_files(user_home: &Path) -> UserFiles {
    let folder = moved_by("COPILOT_HOME").unwrap_or_else(|| user_home.join(".copilot"));
    // It runs the files from the last name to the first, and keeps the text of only the last prompt hook. Ours goes
    // first, so that it displaces none of the user's.
    UserFiles::in_folder(&folder, "hooks/zz-soulfs.json", "mcp-config.json", "settings.json")
}

fn check(survey: &mut SettingsSurvey<'_>) {
    for settings in &survey.all_settings([]) {
        survey.check_switch(settings, "disableAllHooks", true, NO_HOOKS);
        survey.check_switch(settings, "disabledMcpServers", SERVER, NO_SERVER);
    }
    warn_of_other_prompt_hooks(survey);
}

fn warn_of_other_prompt_hooks(survey: &mut SettingsSurvey<'_>) {
    let of_projects = survey.folders.iter().map(|folder| folder.join(".github/hooks"));
    let folders = survey.user.hooks.parent().map(Path::to_owned).into_iter().chain(of_projects);
    let files =
        folders.flat_map(|folder| std::fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()));
    let others = files.filter(|file| *file != survey.user.hooks && file.extension().is_some_and(|it| it == "json"));
    for settings in survey.all_settings(others) {
        let has_hook = |event: &str| !settings.root["hooks"][event][0].is_null();
        if has_hook(EVENTS.prompt) || has_hook("UserPromptSubmit") {
            survey.found.warnings.push(format!(
                "{} has a prompt hook too; whenever that adds text, Copilot drops the notes that soulfs has recalled",
                settings.file.display()
            ));
        }
    }
}
