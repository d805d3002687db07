//! One of the pinned harnesses, with a scratch HOME and the scripted model, in a network that has only loopback.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use serde_json::{Value, json};

use super::model::{Model, Step, call_id};
use crate::harness::confined::Machine;
use crate::harness::user::User;
use crate::support::Ran;

const INSTALLED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/harnesses");
/// Copilot CLI unpacks itself into its cache, which the tests therefore share.
const COPILOT_CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/copilot");
const IS_ISOLATED: &str = "SOULFS_TEST_IS_ISOLATED";
const CODEX_CONFIG: &str = "user/.codex/config.toml";

/// Runs the calling test again in namespaces of its own, which also end whatever a harness leaves running.
pub(super) fn isolated(test: impl FnOnce()) {
    isolated_behind(&[], test);
}

/// The same, as a user of `machine`.
pub(super) fn isolated_on(machine: Machine, test: impl FnOnce()) {
    isolated_behind(machine.launcher(), test);
}

fn isolated_behind(launcher: &[&str], test: impl FnOnce()) {
    if std::env::var_os(IS_ISOLATED).is_some() {
        return test();
    }
    let mut again = Command::new("unshare");
    again.args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
    again.args([
        "--net",
        "--pid",
        "--mount-proc",
        "--kill-child",
        "sh",
        "-c",
        r#"ip link set lo up && timeout 300 "$@""#,
        "sh",
    ]);
    again.args(launcher);
    again.arg(std::env::current_exe().unwrap()).args(["--ignored", "--exact", std::thread::current().name().unwrap()]);
    again.env(IS_ISOLATED, "");
    assert!(Ran::of(again, b"").ok().contains(" 1 passed"));
}

pub(super) struct Agent {
    pub(super) user: Arc<User>,
    pub(super) harness: &'static str,
    /// Where its conversations are held, within the scratch folder.
    pub(super) folder: &'static str,
    /// What the person types.
    pub(super) prompt: &'static str,
    /// How many tokens Copilot CLI lets a conversation grow to.
    pub(super) context_tokens: &'static str,
    model: Model,
}

pub(super) struct Conversation {
    /// All the text in the first request.
    pub(super) opening: String,
    /// The same of each other request.
    pub(super) later: Vec<String>,
    /// What the model was told of each step.
    pub(super) results: Vec<String>,
    /// All that the person was shown.
    pub(super) shown: String,
}

impl Agent {
    /// For a new user. Nothing here is about soulfs.
    pub(super) fn new(harness: &'static str) -> Self {
        Self::for_user(User::new(), harness)
    }

    /// Connected, for a user whose policy denies some paths.
    pub(super) fn with_denials(harness: &'static str) -> Self {
        Self::for_user(User::new().with_denials(), harness).connect("")
    }

    pub(super) fn for_user(user: User, harness: &'static str) -> Self {
        let user = user.install_in("My Tool's");
        let mut git = user.in_project("git");
        git.args(["init", "-q"]);
        Ran::of(git, b"").ok();
        user.put("tmp/.keep", "");
        Self::of(Arc::new(user), harness)
    }

    /// Points the harness at a model of its own.
    pub(super) fn of(user: Arc<User>, harness: &'static str) -> Self {
        let model = Model::start();
        let url = &model.url;
        match harness {
            "codex" => drop(user.put(CODEX_CONFIG, format!(
                "model = 'gpt-5.5'\nmodel_provider = 'mock'\ncheck_for_update_on_startup = false\n\
                 analytics.enabled = false\nfeedback.enabled = false\n\
                 [features]\nplugins = false\napps = false\ndaemon_auto_start = false\n\
                 [model_providers.mock]\nname = 'mock'\nbase_url = '{url}/v1'\nenv_key = 'MOCK_KEY'\nwire_api = 'responses'\n"
            ))),
            "gemini-cli" => {
                let settings = json!({
                    "security": { "auth": { "selectedType": "gemini-api-key" } },
                    "privacy": { "usageStatisticsEnabled": false }, "model": { "disableLoopDetection": true },
                    "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
                });
                user.put("user/.gemini/settings.json", format!("// Mine.\n{settings:#}\n"));
            }
            "copilot" => {
                user.put("user/.copilot/config.json", json!({ "trustedFolders": [user.path("project")] }).to_string());
            }
            "opencode" => {
                let options = json!({ "baseURL": format!("{url}/v1"), "apiKey": "dummy" });
                let models = json!({ "m": { "limit": { "context": 1_000_000, "output": 8000 } } });
                let mock = json!({ "npm": "@ai-sdk/openai-compatible", "options": options, "models": models });
                let settings = json!({ "model": "mock/m", "enabled_providers": ["mock"], "share": "disabled", "provider": { "mock": mock } });
                user.put("user/.config/opencode/opencode.json", settings.to_string());
            }
            "pi" => {
                let models = json!([{ "id": "m", "contextWindow": 1_000_000 }]);
                let mock = json!({ "baseUrl": url, "api": "anthropic-messages", "apiKey": "dummy", "models": models });
                user.put("user/.pi/agent/models.json", json!({ "providers": { "mock": mock } }).to_string());
            }
            _ => {}
        }
        Self { user, harness, folder: "project", prompt: "hi", context_tokens: "1000000", model }
    }

    pub(super) fn connected(harness: &'static str, options: &str) -> Self {
        Self::new(harness).connect(options)
    }

    /// A second connected harness of the same user.
    pub(super) fn beside(&self, harness: &'static str) -> Self {
        Self::of(Arc::clone(&self.user), harness).connect("")
    }

    fn connect(self, options: &str) -> Self {
        self.user.soulfs(format!("connect {} {options}", self.harness).trim_end()).ok();
        if self.harness == "codex" {
            self.trust_hooks();
        }
        self
    }

    pub(super) fn command(&self) -> Command {
        let url = &*self.model.url;
        let (chat_url, folder) = (format!("{url}/v1"), self.user.text(self.folder));
        let (program, variables): (_, &[_]) = match self.harness {
            "claude-code" => (
                "claude",
                &[
                    ("ANTHROPIC_BASE_URL", url),
                    ("ANTHROPIC_API_KEY", "dummy"),
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                    ("DISABLE_AUTOUPDATER", "1"),
                ],
            ),
            "codex" => ("codex", &[("MOCK_KEY", "dummy")]),
            "copilot" => (
                "copilot",
                &[
                    ("COPILOT_OFFLINE", "true"),
                    ("COPILOT_AUTO_UPDATE", "false"),
                    ("COPILOT_MODEL", "m"),
                    ("COPILOT_PROVIDER_MAX_PROMPT_TOKENS", self.context_tokens),
                    ("COPILOT_PROVIDER_BASE_URL", &chat_url),
                    ("COPILOT_PROVIDER_API_KEY", "dummy"),
                    ("XDG_CACHE_HOME", COPILOT_CACHE),
                ],
            ),
            "opencode" => (
                "opencode",
                &[
                    ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
                    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                    ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
                    ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
                    // Otherwise it waits a minute for a package that a plugin might need.
                    ("npm_config_offline", "true"),
                    ("PWD", &folder),
                ],
            ),
            "gemini-cli" => (
                "gemini",
                &[
                    ("GOOGLE_GEMINI_BASE_URL", url),
                    ("GEMINI_API_KEY", "dummy"),
                    ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
                    ("GEMINI_CLI_NO_RELAUNCH", "true"),
                ],
            ),
            _ => ("pi", &[("PI_OFFLINE", "1"), ("PI_TELEMETRY", "0"), ("PI_SKIP_VERSION_CHECK", "1")]),
        };
        let node = format!("{INSTALLED}/node/bin");
        assert!(std::path::Path::new(&node).exists(), "run .ci/install-harnesses first");
        let by_node = |script: &str| {
            let mut command = self.user.in_project(format!("{node}/node"));
            command.arg(format!("{INSTALLED}/node_modules/{script}"));
            command
        };
        let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        // The entries in `.bin` of these two are made by install scripts, and those are not run.
        let mut command = match program {
            "claude" => by_node("@anthropic-ai/claude-code/cli-wrapper.cjs"),
            "opencode" => {
                self.user.in_project(format!("{INSTALLED}/node_modules/opencode-linux-{processor}/bin/opencode"))
            }
            _ => by_node(&format!(".bin/{program}")),
        };
        command.envs(variables.iter().copied());
        command.env("PATH", format!("{node}:/usr/bin:/bin")).env("TMPDIR", self.user.path("tmp"));
        command.current_dir(self.user.path(self.folder));
        command
    }

    /// The command for one headless conversation in which the model takes these steps.
    fn headless(&self, options: &[&str], steps: &[Step]) -> Command {
        self.model.will_call(steps);
        let mut command = self.command();
        match self.harness {
            "opencode" => command.arg("run").args(options).arg("--").arg(self.prompt),
            "claude-code" | "copilot" => command.args(["-p", self.prompt]).args(options),
            "codex" if options.iter().any(|it| it.ends_with("sandbox") || *it == "--skip-git-repo-check") => {
                command.arg("exec").args(options).arg(self.prompt)
            }
            "codex" => command.args(["exec", "-s", "workspace-write"]).args(options).arg(self.prompt),
            "gemini-cli" => command.args(["-m", "gemini-2.5-pro", "-p", self.prompt]).args(options),
            _ => command.args(["--provider", "mock", "--model", "m", "-p", self.prompt]).args(options),
        };
        command
    }

    /// A script that holds such a conversation, with the variables of whoever runs it.
    pub(super) fn script_for(&self, options: &[&str], steps: &[Step]) -> PathBuf {
        let command = self.headless(options, steps);
        let variables =
            command.get_envs().filter_map(|(name, value)| Some(format!("{}='{}'", name.display(), value?.display())));
        let words =
            [command.get_program()].into_iter().chain(command.get_args()).map(|it| format!("'{}'", it.display()));
        self.user.put("project/inner.sh", variables.chain(words).collect::<Vec<_>>().join(" ") + " < /dev/null\n")
    }

    /// Holds such a conversation.
    pub(super) fn converse(&self, options: &[&str], steps: &[Step]) -> Conversation {
        let ran = Ran::of(self.headless(options, steps), b"");
        let (shown, requests) = (ran.ok() + &ran.stderr, self.model.requests());
        assert!(requests.len() > steps.len(), "{shown}");
        let result = |turn| all_text(requests.iter().find_map(|it| result_of(it, &call_id(turn))).expect("a result"));
        let (opening, later) = (all_text(&requests[0]), requests[1..].iter().map(all_text).collect());
        Conversation { opening, later, results: (0..steps.len()).map(result).collect(), shown }
    }

    /// The text of each request in such a conversation, whatever has become of its steps.
    pub(super) fn requests_of(&self, options: &[&str], steps: &[Step]) -> Vec<String> {
        Ran::of(self.headless(options, steps), b"").ok();
        self.model.requests().iter().map(all_text).collect()
    }

    /// One conversation with pi as a front end has it, answering each dialog in turn. Gives the dialogs.
    pub(super) fn converse_with_dialogs(&self, steps: &[Step], answers: &[bool]) -> Vec<String> {
        self.model.will_call(steps);
        let mut command = self.command();
        command.args(["--provider", "mock", "--model", "m", "--mode", "rpc"]);
        let mut pi = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, mut dialogs) = (pi.stdin.take().unwrap(), Vec::new());
        writeln!(input, "{}", json!({ "type": "prompt", "message": "hi" })).unwrap();
        let mut events = json_lines(&mut pi);
        for event in events.by_ref().take_while(|it| it["type"] != "agent_end").filter(|it| it["method"] == "confirm") {
            let answer =
                json!({ "type": "extension_ui_response", "id": event["id"], "confirmed": answers[dialogs.len()] });
            writeln!(input, "{answer}").unwrap();
            dialogs.push(all_text(&event));
        }
        drop(input);
        pi.wait().unwrap();
        dialogs
    }

    /// Does what a person does under `/hooks`, with the hashes that Codex itself gives.
    pub(super) fn trust_hooks(&self) {
        let mut server = self
            .command()
            .arg("app-server")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut input = server.stdin.take().unwrap();
        let mut replies = json_lines(&mut server);
        let mut call = |id: &str, params: Value| {
            writeln!(input, "{}", json!({ "id": id, "method": id, "params": params })).unwrap();
            replies.find(|reply| reply["id"] == id).unwrap()["result"].take()
        };
        call("initialize", json!({ "clientInfo": { "name": "test", "version": "1" } }));
        let listed = call("hooks/list", json!({ "cwds": [self.user.path("project")] }));
        let trust = |hook: &Value| format!("\n[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]);
        let trusted: String = listed["data"][0]["hooks"].as_array().unwrap().iter().map(trust).collect();
        drop(input);
        server.wait().unwrap();
        self.user.put(CODEX_CONFIG, self.user.read(CODEX_CONFIG) + &trusted);
    }
}

fn json_lines(child: &mut Child) -> impl Iterator<Item = Value> + use<> {
    BufReader::new(child.stdout.take().unwrap()).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap())
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|fields| fields.values()))
}

fn all_text(value: &Value) -> String {
    value.as_str().map_or_else(|| children(value).map(all_text).collect(), |text| format!("{text}\n"))
}

fn result_of<'a>(value: &'a Value, id: &str) -> Option<&'a Value> {
    let is_result = value["tool_use_id"] == id
        || value["tool_call_id"] == id
        || value["call_id"] == id && value.get("output").is_some()
        || value["id"].as_str().is_some_and(|it| it.ends_with(id)) && value.get("response").is_some();
    if is_result { Some(value) } else { children(value).find_map(|child| result_of(child, id)) }
}
