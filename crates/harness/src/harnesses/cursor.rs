//! Cursor, the editor and its command line. This follows its documents and published payloads.
//!
//! - Cursor runs a tool whose hook has failed, unless it is told not to. So the gate's hook has `failClosed`.
//! - It does not enforce an `ask`, so that is refused with an id for `soulfs approve`.
//! - It has no answer for "no opinion", so any call that the gate does not stop gets `allow`. Its documents do not say
//!   whether that skips its own prompt.
//! - It shows you no message from a hook. So what soulfs has to tell you goes to the model, to pass on.
//! - Text that a prompt hook adds is not documented, but is reported to arrive. Recall rests on that.
//!
//! | Connected | In Cursor, Claude Code's hooks |
//! |---|---|
//! | Both | Judge and record nothing, as long as `hooks.json` has the gate and can be read. They answer `allow`, and by Cursor's documents its own hook outranks them |
//! | Only Claude Code | Answer as Cursor's own would, by the rules for `cursor`. But there is no MCP server, the identity is lost in a compaction, and a call runs if the hook is missing |

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use soulfs_rules::Verdict;
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::action::Action;
use crate::config::entry::UserFiles;
use crate::config::file;
use crate::config::flat_hooks::FlatHooks;
use crate::config::portable::{expanded, user_home};
use crate::config::server::{SERVER_FOLDER_VARIABLE, ServerEntry, ServerTable};
use crate::description::{
    AgentShell, Borrowing, BuiltInTools, Config, Confining, Harness, HookDialect, McpClient, Ruling, ShellMark,
    StartDialect, print_reply, take_message,
};
use crate::own_context::OwnContext;
use crate::payload::{EventNames, Payload, PayloadFields, rename_fields};
use crate::sought::Sought;
use crate::tools::ToolCall;
use crate::tools::spellings::fold_dots;

pub(super) const HARNESS: Harness = Harness {
    name: NAME,
    tools: BuiltInTools {
        shell: "Shell",
        reading: &["Read", "Grep", "Shell"],
        writing: &["Write", "Delete", "Shell"],
        actions,
        // How it is told to ignore case is not documented.
        sought: |input| Sought::by_pattern(input, false, true),
        spellings: |typed| vec![fold_dots(typed, true)],
    },
    shell: AgentShell {
        mark: ShellMark::Hint(&["CURSOR_CONVERSATION_ID", "CURSOR_AGENT"]),
        lacks_mark: |_| false,
        folder_variables: &[],
        program: "cursor-agent",
        config_commands: &[["mcp", "disable"]],
    },
    dialect: HookDialect {
        events: EVENTS,
        translate,
        // It runs Claude Code's hooks by default.
        borrowing: Some(Borrowing {
            has_sent: |fields| fields.contains_key("cursor_version") || fields.contains_key("workspace_roots"),
            runs_own_hooks,
        }),
        // It runs a call that this hook asks about.
        can_ask: false,
        passes_on_timeout: false,
        project,
        // It does not say which server a tool is of.
        own_server: |_, _| None,
        goes_on: |payload| payload.input["is_background"] == true,
        may_run_unreported: false,
        ends_batches: false,
        reply,
        shows_stderr: false,
        print,
    },
    start: StartDialect {
        limit: CONTEXT_UNITS - MESSAGE_BYTES,
        later_limit: CONTEXT_UNITS - MESSAGE_BYTES,
        length: |text| text.encode_utf16().count(),
        prepare: Some,
        still_has: |_, _| false,
        prompt: Payload::prompt,
        reply: |event, context| match event == EVENTS.prompt {
            true => json!({ "continue": true, "additional_context": context }),
            false => json!({ "additional_context": context }),
        },
    },
    client: McpClient { name: "cursor-vscode", reply_bytes: 40_000, escapes_replies: false },
    config: Config {
        user_files,
        // A project's hook has the last word over the user's.
        project_files: &[".cursor/hooks.json", ".cursor/mcp.json"],
        logins: &["~/.config/cursor/auth.json"],
        instructions: &["rules/**", "commands/**", "agents/**", "skills/**"],
        scratch: &["plans/**", "projects/**"],
        layout: |files| vec![(files.hooks, &[&HOOKS]), (files.servers, &[&OUR_SERVER])],
        expands_variables: true,
        check: |_| {},
        after_disconnecting: |_| None,
    },
    // Its hook can rewrite a command, but its own list of allowed commands would then no longer match.
    confining: Confining::Impossible("it has no setting for what starts its commands"),
    context: OwnContext {
        // It keeps the user's rules in their account.
        files: |_| Vec::new(),
        project_file: |folder| Some(folder.join("AGENTS.md")),
        follows_imports: false,
        memory: None,
    },
};

const NAME: &str = "cursor";
const EVENTS: EventNames = EventNames {
    before_tool: "preToolUse",
    after_tool: &["postToolUse", "postToolUseFailure"],
    after_batch: &[],
    between_turns: &["stop"],
    prompt: "beforeSubmitPrompt",
    compacting: Some("preCompact"),
    starts: &["sessionStart"],
};
const HOOKS: FlatHooks =
    FlatHooks { harness: NAME, events: EVENTS, timeout_key: "timeout", blocking_key: Some("failClosed") };
/// It does not start the user's servers in the project.
const OUR_SERVER: ServerEntry = ServerEntry {
    format: ServerTable::Json,
    is_hooked: false,
    enabling_setting: || ("env", json!({ SERVER_FOLDER_VARIABLE: "${workspaceFolder}" })),
};
/// A longer text for the model is dropped whole.
const CONTEXT_UNITS: usize = 10_000;
/// How much of that is kept for a message to the person.
const MESSAGE_BYTES: usize = 1_000;
const MESSAGE_LEAD: &str = "\nsoulfs cannot show this to the user. Pass on whatever in it needs their attention:\n";
/// The arguments by which its tools say where they work.
const PLACE_KEYS: [&str; 4] = ["file_path", "path", "cwd", "working_directory"];
/// The argument that `translate` gives a search of the whole window.
const ALL_FOLDERS: &str = "workspace_roots";
const PROJECT_POLICY: &str = ".soulfs.toml";
/// Its names for a payload's fields, each with the usual one.
const FIELDS: [(&str, &str); 3] =
    [("conversation_id", "session_id"), ("generation_id", "turn_id"), ("duration", "duration_ms")];

fn actions(call: &ToolCall<'_>) -> Result<Vec<Action>> {
    let either = |first, second| call.optional(first)?.map_or_else(|| call.optional(second), |found| Ok(Some(found)));
    Ok(match call.tool {
        "Read" => call.each(Action::Read, call.text("file_path")?),
        "Write" | "Delete" => call.each(Action::Write, call.text("file_path")?),
        "Grep" if call.input[ALL_FOLDERS].is_array() => grep_in_each_folder(call)?,
        "Grep" => call.grep(either("path", "file_path")?.unwrap_or("."), call.optional("glob")?),
        "Shell" | "Bash" => call.shell(call.text("command")?, either("cwd", "working_directory")?),
        // Its argument is prose, in which a leading `/` is no path.
        "Task" => Vec::new(),
        _ => {
            // Only our own server can open a note's id, and it applies the policy itself.
            let is_note = |action: &Action| matches!(action, Action::Mention(text) if text.starts_with("soul://"));
            call.unknown().into_iter().filter(|action| !is_note(action)).collect()
        }
    })
}

/// A call is judged by one folder's policy, so a search that would pass over another's is refused.
fn grep_in_each_folder(call: &ToolCall<'_>) -> Result<Vec<Action>> {
    let mut actions = Vec::new();
    for folder in call.input[ALL_FOLDERS].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if Path::new(folder) != call.cwd && Path::new(folder).join(PROJECT_POLICY).exists() {
            let message = format!("this search covers every folder of the window, and {folder} has rules of its own");
            return Err(Error::new(ErrorCode::Unsupported, message, "search one folder at a time, by its path"));
        }
        actions.extend(call.grep(folder, call.optional("glob")?));
    }
    Ok(actions)
}

fn translate(fields: &mut PayloadFields) {
    rename_fields(fields, &FIELDS);
    // A borrowed hook may be given Claude Code's name for the event.
    let given = fields.get("hook_event_name").and_then(Value::as_str).unwrap_or_default();
    let own = EVENTS.all().find(|own| own.eq_ignore_ascii_case(given));
    if let Some(own) = own.or((given == "UserPromptSubmit").then_some(EVENTS.prompt)) {
        fields.insert("hook_event_name".to_owned(), json!(own));
    }
    // Its hooks do not run in the project, and `cwd` may be empty. A window with no folder works in the user's home.
    let roots = window_folders(fields.get("workspace_roots").unwrap_or(&Value::Null));
    let given_folder = fields.get("cwd").and_then(Value::as_str).map(PathBuf::from).filter(|it| it.is_absolute());
    let mut cwd = given_folder.or_else(|| roots.first().cloned()).or_else(|| user_home().ok());
    if roots.len() > 1 {
        cwd = cwd.map(|cwd| aim_at_folder(fields, &roots, cwd));
    }
    fields.insert("cwd".to_owned(), json!(cwd.as_deref().map(Path::to_string_lossy)));
}

/// Gives the folder in which to judge a call of a window with several: the one that holds what the call names.
fn aim_at_folder(fields: &mut PayloadFields, roots: &[PathBuf], cwd: PathBuf) -> PathBuf {
    let is_search = fields.get("tool_name").is_some_and(|tool| tool == "Grep");
    let Some(Value::Object(input)) = fields.get_mut("tool_input") else { return cwd };
    let place_at = |key: &'static str| Some((key, input.get(key)?.as_str().filter(|place| !place.is_empty())?));
    let Some((key, place)) = PLACE_KEYS.into_iter().find_map(place_at) else {
        if is_search {
            input.insert(ALL_FOLDERS.to_owned(), roots.iter().map(|root| json!(root.to_string_lossy())).collect());
        }
        return cwd;
    };
    let from_home = place.strip_prefix("~/").zip(user_home().ok()).map(|(rest, home)| home.join(rest));
    let whole = fold_dots(&from_home.unwrap_or_else(|| cwd.join(place)).to_string_lossy(), false);
    match folder_holding(roots, Path::new(&whole)) {
        Some(root) if Some(root) != folder_holding(roots, &cwd) => {
            input.insert(key.to_owned(), json!(whole));
            root.clone()
        }
        _ => cwd,
    }
}

fn window_folders(roots: &Value) -> Vec<PathBuf> {
    let all = roots.as_array().into_iter().flatten().filter_map(Value::as_str).map(PathBuf::from);
    all.filter(|root| root.is_absolute()).collect()
}

/// The innermost of `roots` that `path` lies in.
fn folder_holding<'a>(roots: &'a [PathBuf], path: &Path) -> Option<&'a PathBuf> {
    roots.iter().filter(|root| path.starts_with(root)).max_by_key(|root| root.as_os_str().len())
}

/// Of the window's folders, the one that the call is in.
fn project(payload: &Payload) -> Option<PathBuf> {
    let roots = window_folders(&payload.rest["workspace_roots"]);
    folder_holding(&roots, &payload.cwd().ok()?).or(roots.first()).cloned()
}

/// In any doubt this says no, and the borrowed hook judges the call.
fn runs_own_hooks(home: &Path) -> bool {
    let text = user_home().ok().and_then(|user_home| file::read(&user_files(&user_home).hooks).ok()?);
    let root: Value = text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let gate = HOOKS.gate_in(&root).filter(|_| root["version"] == 1);
    gate.is_some_and(|gate| gate.has_home(home) && expanded(&gate.program).is_file())
}

/// It has no way to give no opinion: it may take silence for a failure, and block the call.
fn reply(Ruling { verdict, reason, .. }: Ruling<'_>) -> Option<Value> {
    Some(match verdict {
        Verdict::Pass | Verdict::Allow => json!({ "permission": "allow" }),
        Verdict::Ask | Verdict::Deny => {
            json!({ "permission": "deny", "user_message": reason, "agent_message": reason })
        }
    })
}

/// It shows the person nothing but a verdict's message, so any other goes by way of the model.
fn print(mut reply: Value) -> String {
    let Some(message) = take_message(&mut reply) else { return print_reply(reply) };
    let (key, addition) = match reply["permission"].is_null() {
        true => ("additional_context", format!("{MESSAGE_LEAD}{message}")),
        false => ("user_message", format!("\n{message}")),
    };
    let earlier = reply[key].as_str().unwrap_or_default();
    let text = format!("{earlier}{}", &addition[..addition.floor_char_boundary(MESSAGE_BYTES)]);
    reply[key] = json!(text.trim_start());
    print_reply(reply)
}

fn user_files(user_home: &Path) -> UserFiles {
    UserFiles::in_folder(&user_home.join(".cursor"), "hooks.json", "mcp.json", "hooks.json")
}
