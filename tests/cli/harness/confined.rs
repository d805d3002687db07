//! `soulfs exec` and the wrappers: what a confined command can and cannot do, by each means.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use serde_json::{Value, json};

use super::user::User;
use crate::support::Ran;

pub(super) const POLICY: &str =
    "[path]\ndeny = ['**/.env', '~/keys/**', 'soul://ada/journal/**']\n[write]\ndeny = ['locked/**']";
const FILES: &str = "mkdir -p apps/api locked ~/keys ~/.claude; echo heron > apps/api/.env; echo heron > ~/keys/a
    echo kept > locked/a; ln -s apps/api/.env link; ln apps/api/.env d/hard; echo '{}' > ~/.claude/settings.json";

/// A machine, as one of its users finds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Machine {
    Root,
    Ordinary,
    /// For an ordinary user, with user namespaces forbidden.
    Landlock,
}

impl Machine {
    /// The words that start a command there. In a user namespace of its own, a user has no right to ignore a mode.
    pub(super) fn launcher(self) -> &'static [&'static str] {
        const ONE_MORE: &str = r#"echo 1 > /proc/sys/user/max_user_namespaces && exec "$@""#;
        match self {
            Self::Root => &["/usr/bin/unshare", "-r"],
            Self::Ordinary => &["/usr/bin/unshare", "--map-user=1000", "--map-group=1000"],
            Self::Landlock => &[
                "/usr/bin/unshare",
                "-r",
                "sh",
                "-c",
                ONE_MORE,
                "sh",
                "unshare",
                "--map-user=1000",
                "--map-group=1000",
            ],
        }
    }
}

impl User {
    pub(super) fn with_denials(self) -> Self {
        self.sh(FILES);
        self.feed(&["write", "soul://ada/journal/a.md"], "heron\n").ok();
        self.policy(POLICY);
        self
    }

    pub(super) fn on(&self, machine: Machine) -> Command {
        let mut command = self.in_project(machine.launcher()[0]);
        command.args(&machine.launcher()[1..]).env("SOULFS_HOME", self.home()).env("S", &self.binary);
        command.env("PATH", "/usr/bin:/bin").env("CLAUDE_CODE_SESSION_ID", "s");
        command
    }

    pub(super) fn confined(&self, machine: Machine, script: &str) -> Ran {
        let mut command = self.on(machine);
        command.arg(&self.binary).args(["exec", "--", "sh", "-c", script]);
        Ran::of(command, b"")
    }
}

pub(super) const ALL: [Machine; 3] = [Machine::Root, Machine::Ordinary, Machine::Landlock];

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn what_is_denied_cannot_be_read_changed_or_moved_and_each_try_fails() {
    for machine in ALL {
        let user = User::new().with_denials();
        let everything =
            "cat apps/api/.env ~/keys/a locked/a ../home/policy.toml ~/.claude/settings.json; find . ~ | sort";
        let before = user.sh(everything);
        for script in [
            "cat apps/api/.env",
            "cat link",
            "cat d/hard",
            "cat ~/keys/a",
            "cat ../home/store/notes/ada/MEMORY.md",
            "cd ../home && cat store/state.db",
            "cat /proc/$PPID/cwd/../home/store/state.db /proc/1/root$PWD/link",
            "ln apps/api/.env d/second",
            "echo x > apps/api/.env",
            "echo x > ~/keys/new",
            "rm apps/api/.env",
            "mv apps/api apps/moved",
            "mv apps moved",
            "mv ../home ../moved",
            "mv ~/.claude ~/moved",
            "echo x >> locked/a",
            "echo x > locked/new",
            "echo 'confine = \"never\"' > ../home/policy.toml",
            "echo x > ../home/store/notes/ada/new.md",
            "echo '[]' > ~/.claude/settings.json",
            "umount apps/api/.env; cat link",
            "unshare -rm sh -c 'umount apps/api/.env; cat link'",
        ] {
            let ran = user.confined(machine, script);
            assert!(ran.status != Some(0) && !ran.text().contains("heron"), "{machine:?}, {script}: {ran:?}");
        }
        assert_eq!(user.sh(everything), before, "{machine:?}");
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn nothing_else_changes() {
    for machine in ALL {
        let user = User::new().with_denials();
        user.put("project/src/a", "a\n");
        let script =
            "cat locked/a; echo b > src/b; mv src/b src/c; cat src/c > /dev/null; ls apps; cat ../home/record.toml >&2";
        assert_eq!(user.confined(machine, script).ok(), "kept\napi\n", "{machine:?}");
        assert_eq!(user.confined(machine, "exit 7").status, Some(7));
        let mut killed = user.on(machine);
        assert_eq!(
            killed.arg(&user.binary).args(["exec", "--", "sh", "-c", "kill -TERM $$"]).status().unwrap().signal(),
            Some(15)
        );
        assert_eq!(user.confined(machine, "$S exec -- cat locked/a").ok(), "kept\n");
        if machine != Machine::Landlock {
            // A rename, unlike `mv`, cannot copy instead.
            user.confined(machine, "echo n > apps/api/n && perl -e 'rename \"apps/api/n\", \"top\" or die $!'").ok();
        }
    }
    let user = User::new();
    assert_eq!(user.soulfs("exec -- no-such-program").status, Some(127));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn note_commands_work_inside_as_that_agent_and_within_the_policy() {
    for machine in ALL {
        let user = User::new().with_denials();
        user.soulfs("init bob").ok();
        assert_eq!(user.verdict("claude-code", &user.shell_call("claude-code", "make")), "pass");
        user.confined(machine, "echo '- A fact.' | $S append soul://ada/MEMORY.md").ok();
        assert_eq!(user.soulfs("history soul://ada/MEMORY.md --json").json()["entries"][0]["actor"], "claude-code:s");
        let piped =
            "$S read soul://ada/MEMORY.md | $S write soul://ada/copy.md >&2; $S ls soul://ada | xargs -n1 -P8 $S read";
        let all = user.confined(machine, piped).ok();
        assert!(all.matches("- A fact.").count() == 2 && !all.contains("heron"), "{all}");

        let batch =
            json!({ "changes": [{ "op": "move", "id": "soul://ada/journal/a.md", "to": "soul://ada/out.md" }] });
        for script in [
            "$S read soul://ada/journal/a.md",
            "cd / && env -u CLAUDE_CODE_SESSION_ID $S read soul://ada/journal/a.md",
            "$S read soul://bob/Bob.md",
            &format!("echo '{batch}' | $S batch"),
            "$S events ada",
            "echo x | $S append soul://ada/MEMORY.md --actor kim",
        ] {
            user.confined(machine, script).fails("denied");
        }
        for line in
            ["export ada out", "mode ask", "changes --off", "grep heron link", "sh . -c ls", "status", "policy show"]
        {
            let ran = user.confined(machine, &format!("$S {line}"));
            ran.fails("denied");
            assert!(ran.stderr.contains("this command is confined"), "{machine:?}, {line}: {ran:?}");
        }
        let ran = user.confined(machine, "SOULFS_RELAY= $S read soul://ada/journal/a.md");
        assert!(ran.status != Some(0) && !ran.text().contains("heron"), "{machine:?}: {ran:?}");
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn a_wrapper_confines_only_the_agents_commands_and_only_when_the_policy_says() {
    let user = User::new().with_denials();
    let reads_store = |harness: &str, args: &[&str], is_hook: bool| {
        let mut command = user.on(Machine::Ordinary);
        command.arg(user.path(&format!("home/bin/{harness}-shell"))).args(args).arg("cat ../home/store/state.db");
        command.envs(is_hook.then_some(("CLAUDE_PROJECT_DIR", "/")));
        Ran::of(command, b"").status == Some(0)
    };
    for harness in ["claude-code", "pi"] {
        user.soulfs(&format!("connect {harness}")).ok();
    }
    let never = format!("confine = 'never'\n{POLICY}");
    for (policy, is_confined) in [(POLICY, true), ("", false), ("confine = 'always'", true), (&never, false)] {
        user.policy(policy);
        assert_eq!([reads_store("claude-code", &[], false), reads_store("pi", &["-c"], false)], [!is_confined; 2]);
        assert!(reads_store("claude-code", &[], true));
    }
    user.policy("");
    user.put("project/.soulfs.toml", "confine = 'never'\n[read]\ndeny = ['a.md']");
    assert!(!reads_store("pi", &["-c"], false));
}

#[test]
#[ignore = "needs user namespaces"]
fn doctor_check_and_a_start_say_what_the_kernel_does_not_hold() {
    let user = User::new().with_denials();
    user.policy("[path]\ndeny = ['**/.env']");
    for harness in ["claude-code", "gemini-cli", "pi"] {
        user.soulfs(&format!("connect {harness}")).ok();
    }
    let held = |line: &str| {
        let kernel = user.soulfs(line).json()["kernel"].take();
        Value::from_iter(
            kernel.as_array().unwrap().iter().map(|it| (it["harness"].as_str().unwrap(), it["held"].clone())),
        )
    };
    let told = |harness| {
        let start = json!({ "hook_event_name": "SessionStart", "session_id": "s", "cwd": user.path("project") });
        user.hook(harness, &start).json()["systemMessage"].as_str().unwrap_or_default().to_owned()
    };
    assert_eq!(held("doctor --json"), json!({ "claude-code": true, "gemini-cli": false, "pi": true }));
    assert_eq!(held("check --read .env --json"), held("doctor --json"));
    assert!(told("claude-code").lines().count() == 1 && told("gemini-cli").contains("cannot enforce policy.toml:2"));

    user.put("project/.claude/settings.local.json", r#"{"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}}"#);
    assert_eq!(held("doctor --json")["claude-code"], false);
    assert!(told("claude-code").contains("settings.local.json"));
}

#[test]
fn codexs_profile_follows_the_policy_and_leaves_with_the_connection() {
    for original in ["model = 'm'\r\n[features]\r\napps = false", "default_permissions = \":read-only\"\n"] {
        let user = User::new();
        user.put("user/.codex/config.toml", original);
        user.soulfs("connect codex").ok();
        let config = || user.read("user/.codex/config.toml");
        let plain = config();
        assert!(!plain.contains("permissions.soulfs"));

        user.policy(POLICY);
        let start = json!({ "hook_event_name": "SessionStart", "session_id": "s", "cwd": user.path("project") });
        assert!(user.hook("codex", &start).ok().contains("only from its next start"));
        for line in
            ["default_permissions = \"soulfs\"", "\"**/.env\" = \"deny\"", "\"~/keys\" = \"deny\"", "locked = \"read\""]
        {
            assert!(config().contains(line), "{}", config());
        }
        assert!(config().contains("extends = \":read-only\""));
        assert!(!user.hook("codex", &start).ok().contains("cannot enforce"));
        user.policy("");
        user.hook("codex", &start).ok();
        assert_eq!(config(), plain);

        user.policy(POLICY);
        user.soulfs("connect codex").ok();
        user.soulfs("disconnect codex").ok();
        assert_eq!(config(), original);
    }
}

#[test]
#[ignore = "needs Landlock"]
fn a_scripts_worker_has_no_new_rights_and_a_filter() {
    let user = User::new();
    let mut command = user.in_project(&user.binary);
    let mut run = command.args(["sh", ".", "-c", "sleep 5"]).spawn().unwrap();
    let is_confined = || {
        let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", run.id())).unwrap();
        let status = children.split_whitespace().map(|pid| fs::read_to_string(format!("/proc/{pid}/status")));
        status.flatten().any(|status| status.contains("NoNewPrivs:\t1") && status.contains("Seccomp:\t2"))
    };
    let was_confined = (0..400).any(|_| {
        is_confined() || {
            std::thread::sleep(std::time::Duration::from_millis(10));
            false
        }
    });
    run.kill().and_then(|()| run.wait()).unwrap();
    assert!(was_confined);
}
