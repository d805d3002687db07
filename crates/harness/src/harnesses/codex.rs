//! OpenAI's Codex.
//!
//! # Settings that shut soulfs out
//!
//! | Of | Settings that `doctor` reports |
//! |---|---|
//! | The hooks | Hooks that are not trusted; `features.hooks`; `allow_managed_hooks_only` in `/etc/codex/requirements.toml` |
//! | The server | `enabled = false` or an empty `enabled_tools` in its table; a list of `mcp_servers` in `requirements.toml` that lacks it |

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde_json::json;
use sha2::{Digest, Sha256};
use soulfs_rules::Verdict;
use soulfs_vfs::Result;

use crate::action::Action;
use crate::config::connection::Connection;
use crate::config::entry::{UserFiles, moved_by};
use crate::config::file::ConfigChange;
use crate::config::hooks::{Blocking, HookHandler, Hooks};
use crate::config::permissions::{CHOICE, Permissions, base_profile, writing};
use crate::config::portable::user_home;
use crate::config::server::{ServerEntry, ServerTable};
use crate::config::survey::{NO_HOOKS, NO_SERVER, SettingsFile, SettingsSurvey, ShellSurvey};
use crate::config::{SERVER, file, json, toml};
use crate::description::{
    AgentShell, BuiltInTools, Config, Confining, Harness, HookDialect, McpClient, ShellMark, StartDialect,
    context_reply, permission_reply, print_reply,
};
use crate::own_context::{OwnContext, OwnFile};
use crate::payload::{EventNames, Payload};
use crate::sought::Sought;
use crate::tools::ToolCall;
use crate::tools::spellings::{fold_dots, without_file_scheme};

pub(super) const HARNESS: Harness = Harness {
    name: NAME,
    tools: BuiltInTools {
        shell: "Bash",
        reading: &["Bash", "view_image"],
        writing: &["apply_patch", "Bash"],
        actions,
        sought: |_| Sought::Everything,
        spellings: |typed| vec![without_file_scheme(typed), fold_dots(&without_file_scheme(typed), true)],
    },
    shell: AgentShell {
        // The second differs from the first only in a subagent.
        mark: ShellMark::Conversation(&["CODEX_SESSION_ID", "CODEX_THREAD_ID"]),
        lacks_mark: |_| false,
        folder_variables: &[],
        program: "codex",
        config_commands: &[["mcp", "add"], ["mcp", "remove"]],
    },
    dialect: HookDialect {
        events: EVENTS,
        translate: |_| {},
        borrowing: None,
        // It would run the tool instead.
        can_ask: false,
        passes_on_timeout: false,
        project,
        own_server,
        // A call has no end until its command has one.
        goes_on: |_| false,
        may_run_unreported: true,
        ends_batches: false,
        // It takes an `allow` for a failure of the hook.
        reply: |ruling| (ruling.verdict == Verdict::Deny).then(|| permission_reply(ruling)),
        shows_stderr: true,
        print: print_reply,
    },
    start: StartDialect {
        limit: 10_000,
        later_limit: 10_000,
        length: str::len,
        prepare: Some,
        still_has,
        prompt: Payload::prompt,
        reply: context_reply,
    },
    client: McpClient { name: "codex-mcp-client", reply_bytes: 38_000, escapes_replies: true },
    config: Config {
        user_files,
        project_files: &[PROJECT_CONFIG, ".codex/hooks.json"],
        logins: &["auth.json", ".credentials.json"],
        instructions: &["AGENTS.md", "AGENTS.override.md", "rules/**", "prompts/**", "skills/**"],
        scratch: &[],
        layout: |files| vec![(files.hooks, &[&HOOKS]), (files.servers, &[&OUR_SERVER, &Permissions])],
        expands_variables: false,
        check,
        after_disconnecting,
    },
    confining: Confining::OwnSandbox { obstacle, writing },
    context: OwnContext { files: own_files, project_file, follows_imports: false, memory: None },
};

const NAME: &str = "codex";
const PROJECT_CONFIG: &str = ".codex/config.toml";
const EVENTS: EventNames = EventNames {
    before_tool: "PreToolUse",
    after_tool: &["PostToolUse"],
    after_batch: &[],
    between_turns: &["Stop"],
    prompt: "UserPromptSubmit",
    compacting: None,
    starts: &["SessionStart", "SubagentStart"],
};
const HOOKS: Hooks =
    Hooks { harness: NAME, events: EVENTS, blocking: Blocking::Setting, first_setting: || ("timeout", json!(60)) };
const OUR_SERVER: ServerEntry = ServerEntry {
    format: ServerTable::Toml,
    is_hooked: false,
    enabling_setting: || ("default_tools_approval_mode", json!("approve")),
};
/// Either of these switches hooks off.
const FEATURES: [&str; 2] = ["features.hooks", "features.codex_hooks"];
/// Started with one of these, it uses no profile, and does not say so.
const SANDBOX_OPTIONS: [&str; 5] =
    ["-s", "--sandbox", "--full-auto", "--yolo", "--dangerously-bypass-approvals-and-sandbox"];
/// After a line of a transcript with one of these, the model may have lost what came before.
const FORGETTING: [&str; 2] = ["\"compacted\"", "rolled_back"];

fn actions(call: &ToolCall<'_>) -> Result<Vec<Action>> {
    Ok(match call.tool {
        "view_image" => call.each(Action::Read, call.text("path")?),
        "apply_patch" => vec![Action::Patch(call.text("command")?.to_owned())],
        "Bash" => call.shell(call.text("command")?, None),
        // Its arguments are prose, in which a leading `/` is no path.
        "update_plan" => Vec::new(),
        _ => call.unknown(),
    })
}

fn transcript(payload: &Payload) -> Option<&Path> {
    payload.rest["transcript_path"].as_str().map(Path::new).filter(|file| file.is_file())
}

/// It starts its hooks in the project. Without a transcript this may be a payload that is replayed from anywhere.
fn project(payload: &Payload) -> Option<PathBuf> {
    let is_real_command = payload.tool().ok()? == "Bash" && transcript(payload).is_some();
    is_real_command.then(std::env::current_dir)?.ok()
}

fn own_server<'a>(payload: &'a Payload, cwd: &Path) -> Option<(&'a str, Connection)> {
    let tool = payload.tool_of_our_server()?;
    Some((tool, OUR_SERVER.in_force(&user_files(&user_home().ok()?).servers, PROJECT_CONFIG, cwd)?))
}

/// It keeps what it was told when it resumes. In any doubt this says no: a copy too many costs little, and one too few
/// loses the identity.
fn still_has(payload: &Payload, phrases: &[&str]) -> bool {
    let resumed = transcript(payload).filter(|_| payload.is_resume());
    let Some(Ok(transcript)) = resumed.map(File::open) else { return false };
    let mut is_there = false;
    for line in BufReader::new(transcript).lines() {
        let Ok(line) = line else { return false };
        let is_copy = line.contains("\"developer\"") && phrases.iter().any(|phrase| line.contains(phrase));
        let forgets = FORGETTING.iter().any(|sign| line.contains(sign));
        is_there = (is_there || is_copy) && !forgets;
    }
    is_there
}

fn user_files(user_home: &Path) -> UserFiles {
    let folder = moved_by("CODEX_HOME").unwrap_or_else(|| user_home.join(".codex"));
    UserFiles::in_folder(&folder, "hooks.json", "config.toml", "config.toml")
}

/// The instructions that it takes from `folder`.
fn instructions_in(folder: &Path) -> PathBuf {
    let overriding = folder.join("AGENTS.override.md");
    if overriding.metadata().is_ok_and(|meta| meta.len() > 0) { overriding } else { folder.join("AGENTS.md") }
}

/// It cuts a project's instructions short, so a large one does not count as loaded.
fn project_file(folder: &Path) -> Option<PathBuf> {
    const SURELY_WHOLE: u64 = 16 << 10;
    Some(instructions_in(folder)).filter(|file| file.metadata().is_ok_and(|meta| meta.len() <= SURELY_WHOLE))
}

/// Its memories are off unless the user has asked for them. They then stay on, and are followed like instructions.
fn own_files(folder: &Path) -> Vec<OwnFile> {
    let summary = folder.join("memories/memory_summary.md");
    let uses_memories = || {
        let config = file::read(&folder.join("config.toml")).ok().flatten().and_then(|text| toml::value(&text).ok());
        config
            .is_some_and(|config| config["features"]["memories"] == true && config["memories"]["use_memories"] != false)
    };
    vec![
        OwnFile::loaded(instructions_in(folder)),
        OwnFile { always_loads: summary.exists() && uses_memories(), path: summary },
        OwnFile { path: folder.join("memories/MEMORY.md"), always_loads: false },
    ]
}

fn check(survey: &mut SettingsSurvey<'_>) {
    survey.check_plain_json("");
    let [defaults, managed, requirements] =
        ["config.toml", "managed_config.toml", "requirements.toml"].map(|it| survey.system.join("etc/codex").join(it));
    for settings in &survey.all_settings([managed, requirements.clone()]) {
        for feature in FEATURES {
            survey.check_switch(settings, feature, false, NO_HOOKS);
        }
        survey.check_switch(settings, "mcp_servers.soulfs.enabled", false, NO_SERVER);
        survey.check_switch(settings, "mcp_servers.soulfs.enabled_tools", json!([]), NO_SERVER);
    }

    let (defaults, user) = (survey.read(defaults), survey.read(survey.user.settings.clone()));
    for feature in FEATURES.into_iter().filter(|feature| user.get(feature).is_null()) {
        survey.check_switch(&defaults, feature, false, NO_HOOKS);
    }
    let requirements = survey.read(requirements);
    survey.check_switch(&requirements, "allow_managed_hooks_only", true, NO_HOOKS);
    if requirements.get("mcp_servers").is_object() && requirements.get("mcp_servers.soulfs").is_null() {
        survey.report_setting(&requirements, "mcp_servers", NO_SERVER, "have your administrator add soulfs to it");
    }

    let hooks = survey.read(survey.user.hooks.clone());
    let skipped: Vec<_> = EVENTS.all().filter(|event| !is_trusted(event, &hooks, &user)).collect();
    if !skipped.is_empty() {
        survey.report(
            format_args!("Codex skips hooks that you have not trusted: {}", skipped.join(", ")),
            "start codex, type /hooks and trust soulfs's; `soulfs doctor` then checks it",
        );
    }
}

fn obstacle(shell: &ShellSurvey<'_>) -> Option<String> {
    let chooses_sandbox = |word: &&String| {
        let name = word.split('=').next().unwrap_or_default();
        let is_joined = ["-sread-only", "-sworkspace-write", "-sdanger-full-access"].contains(&name);
        is_joined
            || SANDBOX_OPTIONS.contains(&name)
            || ["sandbox_mode", CHOICE].contains(&name.trim_start_matches("-c"))
    };
    if let Some(option) = shell.words.iter().find(chooses_sandbox) {
        return Some(format!("it was started with {option}, which sets its sandbox profile aside"));
    }
    for folder in shell.settings.folders {
        let project = shell.settings.read(folder.join(PROJECT_CONFIG));
        let chosen = ["sandbox_mode", CHOICE].into_iter().find(|key| !project.get(key).is_null());
        if let Some(key) = chosen.filter(|_| project.file != shell.settings.user.settings) {
            return Some(format!("{key} in {} sets its sandbox profile aside", project.file.display()));
        }
    }
    let user = shell.settings.read(shell.settings.user.settings.clone());
    match base_profile(&user.root) {
        None => Some(format!("{} gives it full access, and so no sandbox", user.file.display())),
        Some(_) if user.root[CHOICE] != SERVER => {
            Some("its sandbox has no profile; run `soulfs connect codex`".to_owned())
        }
        Some(_) => None,
    }
}

/// Whether it will run our hook for `event`. It skips, in silence, each whose hash the user has not put in `config.toml`.
fn is_trusted(event: &str, hooks: &SettingsFile, config: &SettingsFile) -> bool {
    // It resolves the links in a CODEX_HOME.
    let real = hooks.file.parent().and_then(|dir| dir.canonicalize().ok()).map(|dir| dir.join("hooks.json"));
    let name = snake_case(event);
    HOOKS.handlers(&hooks.root, event).iter().all(|handler| {
        [&hooks.file].into_iter().chain(&real).any(|file| {
            let key = format!("{}:{name}:{}:{}", file.display(), handler.group_at, handler.at);
            let state = &config.get("hooks.state")[key];
            state["trusted_hash"] == hash_of(handler, &name) && state["enabled"] != false
        })
    })
}

/// Of the handler with its defaults filled in, its matcher and its event.
fn hash_of(handler: &HookHandler<'_>, event: &str) -> String {
    let mut hashed = json!({ "event_name": event, "hooks": [handler.fields] });
    hashed["hooks"][0]["async"] = json!(handler.fields["async"] == true);
    hashed["hooks"][0]["timeout"] = json!(handler.fields["timeout"].as_u64().unwrap_or(600));
    if let Some(matcher) = handler.group.get("matcher") {
        hashed["matcher"] = matcher.clone();
    }
    hashed.sort_all_objects();
    format!("sha256:{}", hex::encode(Sha256::digest(hashed.to_string())))
}

/// `pre_tool_use` for `PreToolUse`.
fn snake_case(event: &str) -> String {
    let spelled = |c: char| if c.is_ascii_uppercase() { format!("_{}", c.to_ascii_lowercase()) } else { c.to_string() };
    event.chars().map(spelled).collect::<String>().trim_start_matches('_').to_owned()
}

fn after_disconnecting(change: &ConfigChange) -> Option<&'static str> {
    let root = json::value(change.before.as_deref()?).ok()?;
    let is_followed = |event, ours: &HookHandler<'_>| {
        root["hooks"][event].get(ours.group_at + 1).is_some() || ours.group["hooks"].get(ours.at + 1).is_some()
    };
    let moves_others =
        EVENTS.all().any(|event| HOOKS.handlers(&root, event).iter().any(|ours| is_followed(event, ours)));
    moves_others.then_some("Codex trusts a hook by its place, and some have moved up: trust them again with /hooks")
}
