//! Google's Gemini CLI.
//!
//! # Settings that shut soulfs out
//!
//! | Of | Settings that `doctor` reports |
//! |---|---|
//! | The hooks | `hooksConfig.enabled` and `hooksConfig.disabled` |
//! | The server | `mcp.excluded`, an `mcp.allowed` that lacks `soulfs`, and `gemini mcp disable` |
//! | Both | A folder that is marked as untrusted. Of one that you have not decided on yet, `doctor` warns |

use std::collections::VecDeque;
use std::fs;
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use soulfs_rules::Verdict;
use soulfs_vfs::Result;

use crate::action::Action;
use crate::config::connection::Connection;
use crate::config::entry::{ConfigEntry, UserFiles, moved_by};
use crate::config::hooks::{Blocking, Hooks};
use crate::config::server::{ServerEntry, ServerTable};
use crate::config::survey::{NO_HOOKS, NO_SERVER, REMOVE, SettingsFile, SettingsSurvey};
use crate::config::{SERVER, json};
use crate::description::{
    AgentShell, BuiltInTools, Config, Confining, Harness, HookDialect, McpClient, Ruling, ShellMark, StartDialect,
    context_reply, print_reply,
};
use crate::own_context::{OwnContext, OwnFile};
use crate::payload::{EventNames, Payload, garbled};
use crate::sought::Sought;
use crate::tools::spellings::{fold_dots, without_file_scheme};
use crate::tools::{ToolCall, search};

pub(super) const HARNESS: Harness = Harness {
    name: NAME,
    tools: BuiltInTools {
        shell: "run_shell_command",
        reading: &["read_file", "grep_search", "glob", "run_shell_command"],
        writing: &["write_file", "replace", "run_shell_command"],
        actions,
        sought: |input| Sought::by_pattern(input, input["fixed_strings"] == true, input["case_sensitive"] != true),
        spellings,
    },
    shell: AgentShell {
        mark: ShellMark::Constant(&["GEMINI_CLI"]),
        lacks_mark: |_| false,
        folder_variables: &[],
        program: "gemini",
        config_commands: &[["mcp", "add"], ["mcp", "remove"]],
    },
    dialect: HookDialect {
        events: EVENTS,
        translate: |_| {},
        borrowing: None,
        // A headless run would hang.
        can_ask: false,
        passes_on_timeout: true,
        project: |_| None,
        own_server,
        goes_on: |payload| payload.input["is_background"] == true,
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
        prepare,
        still_has: |_, _| false,
        prompt: Payload::prompt,
        reply: context_reply,
    },
    client: McpClient { name: "gemini-cli-mcp-client", reply_bytes: 39_000, escapes_replies: false },
    config: Config {
        user_files,
        project_files: &[".gemini/settings.json"],
        logins: &["oauth_creds.json", "mcp-oauth-tokens*.json", "gemini-credentials.json"],
        instructions: &["GEMINI.md", "commands/**", "skills/**"],
        scratch: &["tmp/**"],
        layout: |files| vec![(files.settings, &[&BundleFolder, &HOOKS, &OUR_SERVER])],
        expands_variables: true,
        check,
        after_disconnecting: |_| None,
    },
    confining: Confining::Impossible("it has no setting for what starts its commands"),
    context: OwnContext {
        // It saves its own memories there too.
        files: |folder| vec![OwnFile::loaded(folder.join("GEMINI.md"))],
        // It loads a project's only if the folder is trusted.
        project_file: |_| None,
        follows_imports: true,
        memory: None,
    },
};

const NAME: &str = "gemini-cli";
const EVENTS: EventNames = EventNames {
    before_tool: "BeforeTool",
    after_tool: &["AfterTool"],
    after_batch: &[],
    // A turn that is interrupted has no `AfterAgent`.
    between_turns: &["BeforeAgent", "AfterAgent"],
    prompt: "BeforeAgent",
    compacting: None,
    starts: &["SessionStart"],
};
const HOOKS: Hooks = Hooks {
    harness: NAME,
    events: EVENTS,
    // It runs the tool when its hook is killed, and has no setting to stop that.
    blocking: Blocking::Suffix("|| { echo 'The soulfs hook failed, so the call is blocked.' >&2; exit 2; }"),
    first_setting: || ("name", json!(SERVER)),
};
const OUR_SERVER: ServerEntry =
    ServerEntry { format: ServerTable::Json, is_hooked: false, enabling_setting: || ("trust", json!(true)) };
/// Where its settings list the other folders of the workspace.
const READABLE_FOLDERS: &str = "/context/includeDirectories";
/// For a file that is missing it looks in 50 folders, but skips those that git ignores.
const FOLDERS_SEARCHED: usize = 2000;
/// It escapes these two, and only these, in what a hook hands over.
const ESCAPES: &str = "In what follows, &lt; and &gt; stand for the less-than and greater-than signs.\n\n";
/// Where an administrator's settings are.
const SYSTEM_FOLDER: &str =
    if soulfs_platform::IS_MACOS && !cfg!(test) { "Library/Application Support/GeminiCli" } else { "etc/gemini-cli" };
const UNTRUSTED: &str = "and in such a folder it runs neither soulfs's hooks nor its MCP server";

fn actions(call: &ToolCall<'_>) -> Result<Vec<Action>> {
    let folder = || call.optional("dir_path")?.map_or_else(|| call.folder("path"), Ok);
    Ok(match call.tool {
        "read_file" => call.each(Action::Read, call.text("file_path")?),
        "write_file" => call.each(Action::Write, call.text("file_path")?),
        "replace" => {
            let paths = call.paths(call.text("file_path")?);
            let existing = paths.iter().filter(|_| call.input["old_string"] != "");
            let guessed: Vec<_> = existing.flat_map(|path| ending_in(path, call.cwd)).collect();
            paths.into_iter().chain(guessed).map(Action::Edit).collect()
        }
        "list_directory" => call.each(Action::Read, folder()?),
        "glob" => call.glob(folder()?, call.text("pattern")?),
        "grep_search" | "search_file_content" => {
            let searches = call.grep(folder()?, call.optional("include_pattern")?);
            widened(call, searches, call.optional("dir_path")?.is_none())
        }
        "read_many_files" => read_many(call)?,
        "run_shell_command" => call.shell(call.text("command")?, call.optional("dir_path")?),
        // Their arguments are prose, in which a leading `/` is no path.
        "ask_user" | "google_web_search" | "invoke_agent" | "write_todos" => Vec::new(),
        _ => call.unknown(),
    })
}

fn read_many(call: &ToolCall<'_>) -> Result<Vec<Action>> {
    let patterns = call.input["include"].as_array().and_then(|all| all.iter().map(Value::as_str).collect());
    let patterns: Vec<_> = patterns.ok_or_else(|| garbled("read_many_files has no list of texts as its include"))?;
    let mut actions = Vec::new();
    for pattern in patterns.iter().map(|pattern| pattern.replace('\\', "/")) {
        match pattern.find(['*', '?', '[', '{', '(']).filter(|_| !call.cwd.join(&pattern).is_file()) {
            None => actions.extend(call.each(Action::Read, &pattern)),
            Some(wild) => {
                let (folder, glob) = pattern.split_at(pattern[..wild].rfind('/').map_or(0, |at| at + 1));
                // `rg` has no groups such as +(a|b), and takes a glob for everything to include what git ignores.
                let only = Some(glob).filter(|glob| !glob.contains('(') && !["**", "**/*"].contains(glob));
                actions.extend(call.paths(folder).iter().map(|path| search(path, only, None)));
            }
        }
    }
    // The folder of bundles has no subfolders.
    let names_no_folder = |pattern: &&str| !pattern.trim_start_matches("./").trim_start_matches("**/").contains('/');
    Ok(widened(call, actions, patterns.iter().any(names_no_folder)))
}

/// Adds what else these searches read: the files that git ignores if the call says so, and in a search of the whole
/// workspace the bundles, which [`BundleFolder`] has made part of that.
fn widened(call: &ToolCall<'_>, mut actions: Vec<Action>, is_of_workspace: bool) -> Vec<Action> {
    if call.input["no_ignore"] == true || call.input["file_filtering_options"]["respect_git_ignore"] == false {
        actions.extend(actions.clone().iter().filter_map(without_ignoring));
    }
    if is_of_workspace {
        actions.push(search(&call.bundles.to_string_lossy(), None, None));
    }
    actions
}

/// The `rg` command that does what a search does, and also reads what git ignores.
fn without_ignoring(action: &Action) -> Option<Action> {
    let Action::Search { path, only, .. } = action else { return None };
    let glob = only.iter().flat_map(|glob| ["--glob", glob]);
    let words = ["rg", "--no-ignore", "--hidden"].into_iter().chain(glob).chain(["-e", ".", "--", path]);
    Some(Action::Shell { command: shlex::Quoter::new().allow_nul(true).join(words).ok()?, folder: None })
}

fn spellings(typed: &str) -> Vec<String> {
    let plain = typed.replace('\0', "");
    let bare = plain.strip_prefix('@').map(|rest| rest.trim_start_matches(['/', '\\']).to_owned());
    // It decodes a path each time that it resolves it.
    let decoded = |path: &String| Some(percent_decode_str(path).decode_utf8().ok()?.into_owned());
    let each = [without_file_scheme(&plain)].into_iter().chain(bare);
    each.flat_map(|path| std::iter::successors(Some(path), decoded).take(4)).map(|it| fold_dots(&it, false)).collect()
}

/// Where it is to edit a relative path that does not exist, it edits a nearby file whose path ends so.
fn ending_in(path: &str, cwd: &Path) -> Vec<String> {
    let (mut folders, mut found) = (VecDeque::from([cwd.to_owned()]), Vec::new());
    if Path::new(path).is_absolute() || cwd.join(path).exists() {
        return found;
    }
    for _ in 0..FOLDERS_SEARCHED {
        let Some(folder) = folders.pop_front() else { break };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (name, is_folder) = (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
            if is_folder && name != ".git" && name != "node_modules" {
                folders.push_back(entry.path());
            } else if !is_folder && Path::new(path).file_name() == Some(&name) {
                found.extend(entry.path().to_str().filter(|it| it.ends_with(path)).map(str::to_owned));
            }
        }
    }
    found
}

/// Its payload has the server's command line.
fn own_server<'a>(payload: &'a Payload, _: &Path) -> Option<(&'a str, Connection)> {
    let server = &payload.rest["mcp_context"];
    Some((server["tool_name"].as_str()?, Connection::of_server(server, OUR_SERVER.is_hooked)?))
}

/// soulfs's own allowances are not needed here: its server is trusted, and its bundles are in the workspace.
fn reply(Ruling { verdict, reason, is_built_in }: Ruling<'_>) -> Option<Value> {
    let is_silent = verdict == Verdict::Pass || (verdict == Verdict::Allow && is_built_in);
    (!is_silent).then(|| json!({ "decision": verdict.as_str(), "reason": reason }))
}

fn prepare(text: String) -> Option<String> {
    if !text.contains(['<', '>']) {
        return Some(text);
    }
    let would_be_ambiguous = text.contains("&lt;") || text.contains("&gt;");
    (!would_be_ambiguous).then(|| format!("{ESCAPES}{text}"))
}

fn user_files(user_home: &Path) -> UserFiles {
    let folder = moved_by("GEMINI_CLI_HOME").unwrap_or_else(|| user_home.into()).join(".gemini");
    UserFiles::in_folder(&folder, "settings.json", "settings.json", "settings.json")
}

/// Its tools refuse a path outside its workspace, so the soul's bundles are made part of that.
struct BundleFolder;

impl BundleFolder {
    fn of(connection: &Connection) -> Value {
        json!(Path::new(&connection.home).join("bundles").join(&connection.soul).to_string_lossy())
    }

    /// That of the soul which the file's other entries name.
    fn current(text: &str) -> Result<Option<Value>> {
        Ok(HOOKS.find(text)?.or(OUR_SERVER.find(text)?).as_ref().map(Self::of))
    }

    fn place(folder: &Value, text: &str) -> Result<Option<usize>> {
        let root = json::value(text)?;
        Ok(root.pointer(READABLE_FOLDERS).and_then(|folders| folders.as_array()?.iter().position(|it| it == folder)))
    }
}

impl ConfigEntry for BundleFolder {
    fn find(&self, _: &str) -> Result<Option<Connection>> {
        Ok(None)
    }

    fn install(&self, to: &Connection, text: &mut String, original: &str) -> Result<()> {
        if Self::current(text)?.is_some_and(|old| old != Self::of(to)) {
            self.remove(text, original)?;
        }
        match Self::place(&Self::of(to), text)? {
            Some(_) => Ok(()),
            None => json::set(text, &format!("{READABLE_FOLDERS}/-"), &Self::of(to)),
        }
    }

    fn remove(&self, text: &mut String, original: &str) -> Result<()> {
        // The user may have listed it before soulfs did.
        let ours = Self::current(text)?.filter(|folder| !matches!(Self::place(folder, original), Ok(Some(_))));
        let at = ours.map(|folder| Self::place(&folder, text)).transpose()?.flatten();
        at.map_or(Ok(()), |at| json::remove(text, &format!("{READABLE_FOLDERS}/{at}"), original))
    }
}

fn check(survey: &mut SettingsSurvey<'_>) {
    let in_system = |name| survey.system.join(SYSTEM_FOLDER).join(name);
    let system = moved_by("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or_else(|| in_system("settings.json"));
    let defaults = moved_by("GEMINI_CLI_SYSTEM_DEFAULTS_PATH").unwrap_or_else(|| in_system("system-defaults.json"));
    let user = survey.read(survey.user.settings.clone());
    for settings in &survey.all_settings([system.clone(), defaults.clone()]) {
        let is_overridden = |key| settings.file == defaults && !user.get(key).is_null();
        if !is_overridden("hooksConfig.enabled") {
            survey.check_switch(settings, "hooksConfig.enabled", false, NO_HOOKS);
        }
        survey.check_switch(settings, "hooksConfig.disabled", SERVER, NO_HOOKS);
        let lists_ours = |key| settings.texts(key).any(|name| name.trim().eq_ignore_ascii_case(SERVER));
        if lists_ours("mcp.excluded") {
            survey.report_setting(settings, "mcp.excluded", NO_SERVER, REMOVE);
        }
        // An empty list allows every server.
        if settings.texts("mcp.allowed").next().is_some() && !lists_ours("mcp.allowed") {
            survey.report_setting(settings, "mcp.allowed", NO_SERVER, "add \"soulfs\" to it");
        }
    }
    let enablement = survey.read(user.file.with_file_name("mcp-server-enablement.json"));
    if *enablement.get("soulfs.enabled") == false {
        survey.report_setting(&enablement, "soulfs.enabled", NO_SERVER, "run `gemini mcp enable soulfs`");
    }
    let layers = [&survey.read(system), &user, &survey.read(defaults)];
    let has_folder_trust = layers.iter().find_map(|it| it.get("security.folderTrust.enabled").as_bool());
    check_trust(survey, has_folder_trust.unwrap_or(true));
}

fn check_trust(survey: &mut SettingsSurvey<'_>, has_folder_trust: bool) {
    let is_set = |variable: &str, value: &str| std::env::var(variable).is_ok_and(|it| it == value);
    for (variable, value) in [("GEMINI_RESTRICTED_MODE", "true"), ("GEMINI_CLI_TRUST_WORKSPACE", "false")] {
        if is_set(variable, value) {
            return survey.report(format_args!("with {variable}={value} it trusts no folder, {UNTRUSTED}"), "unset it");
        }
    }
    let Some(cwd) = survey.folders.first().cloned() else { return };
    if !has_folder_trust || is_set("GEMINI_CLI_TRUST_WORKSPACE", "true") {
        return;
    }
    let file = moved_by("GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    let folders = survey.read(file.unwrap_or_else(|| survey.user.settings.with_file_name("trustedFolders.json")));
    let (here, file) = (cwd.display(), folders.file.display());
    match trust_in(&cwd, &folders) {
        Some("TRUST_FOLDER" | "TRUST_PARENT") => {}
        Some(_) => survey.report(
            format_args!("{file} marks {here} as untrusted, {UNTRUSTED}"),
            "start gemini there, and trust the folder under /permissions",
        ),
        None => survey.found.warnings.push(format!("it does not trust {here} yet, {UNTRUSTED}; say yes when it asks")),
    }
}

/// The level of the longest entry that covers `folder`.
fn trust_in<'a>(folder: &Path, folders: &'a SettingsFile) -> Option<&'a str> {
    let covers = |path: &str, level: &str| {
        let path = Path::new(path);
        let covered = path.parent().filter(|_| level == "TRUST_PARENT").unwrap_or(path);
        folder.starts_with(covered.canonicalize().unwrap_or_else(|_| covered.to_owned()))
    };
    let entries = folders.root.as_object()?.iter().filter_map(|(path, level)| Some((path, level.as_str()?)));
    entries.filter(|(path, level)| covers(path, level)).max_by_key(|(path, _)| path.len()).map(|(_, level)| level)
}
