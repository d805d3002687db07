//! Denied paths that are easy to miss: linked, deep, copied or absent. Each is held, or the person is told that it is not.

use serde_json::{Value, json};

use super::confined::{ALL, Machine};
use super::user::User;
use crate::support::Ran;

impl User {
    /// What the person is told as a conversation starts in `folder`.
    fn told_at_start(&self, harness: &str, folder: &str) -> String {
        let start = json!({ "hook_event_name": "SessionStart", "session_id": "s", "cwd": self.path(folder) });
        let mut hook = self.soulfs_command(&format!("hook {harness} --soul ada"));
        hook.current_dir(self.path(folder));
        let reply = Ran::of(hook, start.to_string().as_bytes()).json();
        // The first line says what has loaded.
        reply["systemMessage"].as_str().unwrap().split_once('\n').unwrap_or_default().1.to_owned()
    }

    /// What `check` says of the kernel, for the one harness that is connected.
    fn holding(&self, question: &str) -> Value {
        self.soulfs(&format!("check {question} --json")).json()["kernel"][0].take()
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_link_on_the_way_to_a_guarded_path_stays_in_place() {
    for machine in ALL {
        let user = User::new();
        user.sh("mkdir -p ~/dot/aws ~/dot/detour ~/.claude; echo heron | tee ~/dot/aws/key ~/dot/vars
            ln -s dot/detour/../aws ~/hop; ln -s hop ~/.aws; ln -s ~/dot/vars .env
            echo '{}' > ~/dot/settings; ln -s ~/dot/settings ~/.claude/settings.json
            touch ~/dot/policy; ln -s ~/dot/policy .soulfs.toml; mv ../home ../real; ln -s real ../home");
        user.policy("[path]\ndeny = ['~/.aws/**', '**/.env']");
        for script in [
            "cat ~/.aws/key",
            "mv ~/.aws ~/moved",
            "rm ~/hop",
            "rmdir ~/dot/detour",
            "mv .env moved",
            "rm .soulfs.toml",
            "ln -sf /dev/null ~/.claude/settings.json",
            "mv ~/.claude ~/moved",
            "mv ../home ../moved",
        ] {
            assert_ne!(user.confined(machine, script).status, Some(0), "{machine:?}, {script}");
        }
        assert_eq!(user.confined(machine, "cat ~/.claude/settings.json").ok(), "{}\n");
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn all_of_the_users_home_is_searched_when_it_is_the_project() {
    let user = User::new();
    user.put("user/code/mono/apps/api/.env", "heron\n");
    user.policy("[path]\ndeny = ['**/.env']");
    let mut command = user.on(Machine::Ordinary);
    command.current_dir(user.path("user")).arg(&user.binary).args(["exec", "--", "cat", "code/mono/apps/api/.env"]);
    assert!(Ran::of(command, b"").stderr.contains("Permission denied"));

    user.soulfs("connect pi").ok();
    assert_eq!(user.holding("--read .env --cwd /")["held"], false);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_note_cannot_be_read_in_a_bundle_from_before_it_was_denied() {
    let user = User::new();
    user.soulfs("connect codex").ok();
    let bundle = user.sh("cd ../home/bundles/ada; ls *.md | head -1 | cut -c2-");
    let search = "grep -l 'soul://ada/core/values.md' ../home/bundles/ada/*.md";
    user.policy("[path]\ndeny = ['**/.env']");
    user.confined(Machine::Ordinary, search).ok();

    for rule in ["soul://ada/core/values.md", "**/core/**"] {
        user.policy(&format!("[path]\ndeny = ['{rule}']"));
        for machine in ALL {
            assert_ne!(user.confined(machine, search).status, Some(0), "{machine:?}, {rule}");
        }
        user.told_at_start("codex", "project");
        assert!(user.read("user/.codex/config.toml").contains(&format!("{}\" = \"deny\"", bundle.trim())), "{rule}");
    }
}

#[test]
#[ignore = "needs user namespaces"]
fn a_path_that_a_program_could_make_is_not_said_to_be_held() {
    let user = User::new();
    user.soulfs("connect claude-code").ok();
    user.policy("[write]\ndeny = ['~/.ssh/**']\n[read]\ndeny = ['~/.aws/**']");
    let question = format!("--write {}", user.text("user/.ssh/authorized_keys"));
    assert_eq!(user.holding(&question)["held"], false);
    assert!(user.told_at_start("claude-code", "project").contains(".ssh does not exist"));

    user.sh("mkdir ~/.ssh");
    assert_eq!(user.holding(&question)["held"], true);
    assert_eq!(user.told_at_start("claude-code", "project"), "");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn doctor_names_a_project_whose_top_landlock_fixes() {
    let user = User::new();
    user.soulfs("connect pi").ok();
    user.policy("confine = 'always'");
    let names_project = || {
        let mut doctor = user.on(Machine::Landlock);
        doctor.arg(&user.binary).arg("doctor");
        let warnings = Ran::of(doctor, b"").stderr;
        assert!(warnings.contains("cannot write a new file"), "{warnings}");
        warnings.contains(&user.text("project"))
    };
    assert!(!names_project());
    user.confined(Machine::Landlock, "mkdir dist && echo a > dist/a && sed -i s/one/two/ a.md && rm a.md").ok();
    user.put("project/.soulfs.toml", "");
    assert!(names_project());
}

#[test]
fn codex_writes_only_once_a_project_is_trusted_and_says_what_it_cannot_hold() {
    let user = User::new();
    user.policy("[path]\ndeny = ['secrets/**']");
    user.soulfs("connect codex").ok();
    let config = || user.read("user/.codex/config.toml");
    assert!(config().contains("extends = \":read-only\""));

    let trust = format!("\n[projects.\"{}\"]\ntrust_level = 'trusted'\n", user.text("project"));
    user.put("user/.codex/config.toml", config() + &trust);
    user.soulfs("connect codex").ok();
    assert!(config().contains("extends = \":workspace\""));
    assert_eq!(user.told_at_start("codex", "project"), "");
    user.put("untrusted/.git/HEAD", "");
    assert!(user.told_at_start("codex", "untrusted").contains("Its commands can write in this folder"));

    let choice = "sandbox_mode = 'workspace-write'\nsandbox_workspace_write.exclude_slash_tmp = true\n";
    user.put("user/.codex/config.toml", choice.to_owned() + &config());
    for (rule, path, is_held) in [
        ("config/prod.yml", "config/prod.yml", false),
        ("config/*.yml", "config/prod.yml", false),
        ("**/secrets/**", "secrets/a", false),
        ("secrets/**", "secrets/a", true),
        ("**/.env", "d/.env", true),
        ("*.pem", "a.pem", true),
    ] {
        user.policy(&format!("[path]\ndeny = ['{rule}']"));
        user.soulfs("connect codex").ok();
        assert_eq!(user.holding(&format!("--read {path}"))["held"], is_held, "{rule}");
        assert_eq!(user.told_at_start("codex", "project").is_empty(), is_held, "{rule}");
    }
    assert!(config().contains("extends = \":workspace\"") && config().contains("\":slash_tmp\" = \"read\""));
}

#[test]
fn a_path_that_is_linked_in_one_project_is_still_held_for_codex_in_another() {
    let user = User::new();
    user.sh("mkdir -p ../other/.git ../other/secrets ~/vault; ln -s ~/vault secrets");
    user.policy("[path]\ndeny = ['secrets/**']");
    user.soulfs("connect codex").ok();
    assert!(user.told_at_start("codex", "other").contains("only from its next start"));
    assert_eq!(user.told_at_start("codex", "project"), "");
    let config = user.read("user/.codex/config.toml");
    assert!(config.contains("\"~/vault\" = \"deny\"") && config.contains("/other/secrets\" = \"deny\""), "{config}");
}

#[test]
fn codexs_profile_keeps_the_whole_paths_of_a_project_that_it_was_started_inside() {
    let user = User::new();
    user.sh("mkdir -p ../other/.git ../other/sub");
    user.policy("[path]\ndeny = ['**/.env']");
    user.soulfs("connect codex").ok();
    assert_eq!(user.told_at_start("codex", "project/d"), "");
    assert_eq!(user.told_at_start("codex", "other"), "");
    assert!(user.told_at_start("codex", "other/sub").contains("only from its next start"));
    assert_eq!(user.told_at_start("codex", "project"), "");
    assert!(user.read("user/.codex/config.toml").contains("/other/**/.env\" = \"deny\""));
}
