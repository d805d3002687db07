//! `connect` and `disconnect` change what is soulfs's in a harness's files, and not a byte more.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use super::user::{HARNESSES, User};
use crate::fixtures::files_below;
use crate::support::Ran;

const JSON_FILES: [&str; 8] = [
    ".claude/settings.json",
    ".claude.json",
    ".codex/hooks.json",
    ".copilot/mcp-config.json",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".pi/agent/mcp.json",
];
const CODEX_CONFIG: &str = "user/.codex/config.toml";

const LIVED_IN: &str = r#"// Mine.
{
    "hooks": { /* first */
        "PreToolUse": [
            { "matcher": "Bash", "hooks": [{ "type": "command", "command": "audit 'é'" }] } // keep, this
        ],
        "BeforeTool": [ ],
        "SessionStart": [{ "hooks": [] },]
    },
    "context": { "includeDirectories": ["/srv/docs"] },
    "mcpServers": {
        "other": { "url": "http://localhost/x", "size": 1.50e3, "cut": "\ud83d" }
        // "old": {}
    }
}"#;
const LIVED_IN_TOML: &str = "# Mine.\nmodel  =  'm'  # why\n\n[mcp_servers.other]\ncommand = \"x\"\n\n[tui]\n# last\n";

fn for_each(user: &User, command: &str) {
    HARNESSES.iter().for_each(|harness| drop(user.soulfs(&command.replace("{}", harness)).ok()));
}

fn json_at(user: &User, file: &str) -> Value {
    serde_json::from_str(&user.read(file)).unwrap()
}

fn is_subsequence(part: &[u8], whole: &[u8]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|byte| rest.any(|it| it == byte))
}

#[test]
fn connecting_only_adds_and_disconnecting_gives_back_the_same_bytes() {
    let user = User::new().install_in("My Tool's");
    user.soulfs("init kit").ok();
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for (json, toml) in [
        (LIVED_IN, LIVED_IN_TOML),
        (&windows(LIVED_IN), &windows(LIVED_IN_TOML)),
        (&LIVED_IN.replace("    ", "\t"), LIVED_IN_TOML.trim_end()),
        (r#"{"a":1,"hooks":{},"mcpServers":{"b":{}}}"#, "mcp_servers.other.command = 'x'\n\n\n"),
        ("{\"hooks\":1,\"hooks\":{\"Stop\":[] // c\n}}", "[mcp_servers]"),
        ("{ // only this\n}\n", "\n"),
        ("{\n}", "\u{feff}"),
        ("{}", "# only this"),
        ("// only this", ""),
        ("", ""),
    ] {
        JSON_FILES.iter().for_each(|file| drop(user.put(&format!("user/{file}"), json)));
        user.put(CODEX_CONFIG, toml);
        let before = files_below(&user.path("user"));
        for_each(&user, "connect {} --soul kit --files");
        for_each(&user, "connect {} --soul ada --preset review");
        let connected = files_below(&user.path("user"));
        for (file, old) in &before {
            let new = String::from_utf8_lossy(&connected[file]);
            assert!(is_subsequence(old, new.as_bytes()) && new.contains("ada") && !new.contains("kit"), "{new}");
            assert!(!old.contains(&b'\r') || !new.replace("\r\n", "").contains('\n'), "{new:?}");
            assert_eq!(&connected[&format!("{file}.soulfs-backup")], old);
        }
        for_each(&user, "connect {} --soul ada --preset review");
        assert!(files_below(&user.path("user")) == connected);
        for_each(&user, "disconnect {}");
        for (file, bytes) in files_below(&user.path("user")) {
            assert_eq!(String::from_utf8_lossy(&bytes), String::from_utf8_lossy(&before[&file]));
        }
    }
}

#[test]
fn files_that_were_not_there_are_not_left_and_a_dry_run_makes_none() {
    let user = User::new();
    for harness in HARNESSES {
        let shown = user.soulfs(&format!("connect {harness} --dry-run")).ok();
        assert!(shown.contains("--no-roots") && fs::read_dir(user.path("user")).unwrap().next().is_none(), "{shown}");
    }
    for_each(&user, "connect {}");
    assert_eq!(files_below(&user.path("user")).len(), 13);
    let server = &json_at(&user, "user/.claude.json")["mcpServers"]["soulfs"];
    assert_eq!(server["args"], json!(["mcp", "--soul", "ada", "--no-roots", "--home", user.home(), "--hooked"]));
    assert_eq!(user.soulfs("disconnect codex --json").json()["changes"][1]["kind"], "removed");
    for_each(&user, "disconnect {}");
    assert!(files_below(&user.path("user")).is_empty());
}

#[test]
fn what_others_change_meanwhile_stays() {
    let user = User::new();
    user.put(CODEX_CONFIG, LIVED_IN_TOML);
    for_each(&user, "connect {}");
    let later = "\n[hooks.state.x]\ntrusted_hash = 'y'\n";
    user.put(CODEX_CONFIG, user.read(CODEX_CONFIG) + later + "\n[mcp_servers.soulfs.env]\nA = '''\n1'''\n");
    let (mut hooks, theirs) = (json_at(&user, "user/.codex/hooks.json"), json!({ "command": "audit" }));
    hooks["hooks"]["PreToolUse"][0]["hooks"][0]["timeout"] = json!(5);
    hooks["hooks"]["PreToolUse"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());
    user.put("user/.codex/hooks.json", hooks.to_string());
    assert!(user.soulfs("connect codex").ok().contains("already connected"));

    assert!(user.soulfs("disconnect codex").stderr.contains("trust them again"));
    assert_eq!(user.read(CODEX_CONFIG), format!("{LIVED_IN_TOML}{later}"));
    assert_eq!(json_at(&user, "user/.codex/hooks.json"), json!({ "hooks": { "PreToolUse": [{ "hooks": [theirs] }] } }));
}

#[test]
fn a_linked_config_stays_linked_and_keeps_its_mode() {
    let user = User::new();
    let real = user.put("dotfiles/claude.json", "{}\n");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("../dotfiles/claude.json", user.path("user/.claude.json")).unwrap();
    let mode = |file| fs::metadata(user.path(file)).unwrap().permissions().mode() & 0o777;
    user.soulfs("connect claude-code").ok();
    assert!(user.read("dotfiles/claude.json").contains("soulfs") && files_below(&user.path("dotfiles")).len() == 1);
    assert_eq!([mode("user/.claude.json"), mode("user/.claude.json.soulfs-backup")], [0o640, 0o600]);
    user.soulfs("disconnect claude-code").ok();
    assert!(user.path("user/.claude.json").is_symlink() && user.read("dotfiles/claude.json") == "{}\n");
}

#[test]
fn what_cannot_be_edited_safely_is_refused_by_name_and_nothing_changes() {
    let deep = format!("{{\"a\":{}", "[".repeat(100_000));
    for (harness, file, text, code) in [
        ("claude-code", ".claude.json", &b"{\"a\": 1"[..], "invalid_config"),
        ("claude-code", ".claude.json", b"{a: 1}", "invalid_config"),
        ("claude-code", ".claude.json", b"[]", "invalid_config"),
        ("claude-code", ".claude.json", deep.as_bytes(), "invalid_config"),
        ("claude-code", ".claude.json", b"\xff\xfe{\0}\0", "invalid_config"),
        ("claude-code", ".claude.json", br#"{"mcpServers":{"soulfs":{"command":"mine"}}}"#, "already_exists"),
        ("gemini-cli", ".gemini/settings.json", br#"{"hooks":{"BeforeTool":{}}}"#, "invalid_config"),
        ("gemini-cli", ".gemini/settings.json", br#"{"mcpServers":[]}"#, "invalid_config"),
        ("codex", ".codex/config.toml", b"key = \"secret", "invalid_config"),
        ("codex", ".codex/config.toml", b"mcp_servers = {}", "invalid_config"),
        ("pi", ".pi/agent/extensions/soulfs.ts", b"// Mine.", "already_exists"),
    ] {
        let user = User::new();
        user.put(&format!("user/{file}"), text);
        let ran = user.soulfs(&format!("connect {harness}"));
        assert!(ran.fails(code).contains(file) && !ran.stderr.contains("secret"), "{}", ran.stderr);
        user.soulfs(&format!("disconnect {harness}"));
        assert!(files_below(&user.path("user")) == [(file.to_owned(), text.to_vec())].into(), "{file}");
    }
    let user = User::new();
    user.soulfs("connect pi --soul kit").fails("vault_not_found");
    user.soulfs("connect pi --preset none").fails("unknown_preset");
    user.line("connect pi").fails("invalid_config");
    fs::set_permissions(user.put("user/.claude.json", "{}"), fs::Permissions::from_mode(0o444)).unwrap();
    assert!(user.soulfs("connect claude-code").fails("io_error").contains("read-only"));
    let user = user.install_in("$HOME");
    user.soulfs("connect gemini-cli").fails("invalid_path");
    assert_eq!(files_below(&user.path("user")).len(), 1);
}

#[test]
fn a_moved_config_folder_is_followed_and_guarded() {
    let user = User::new();
    let variables = [
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "GEMINI_CLI_HOME",
        "PI_CODING_AGENT_DIR",
        "COPILOT_HOME",
        "XDG_CONFIG_HOME",
    ];
    let files = [
        ".claude.json",
        "config.toml",
        ".gemini/settings.json",
        "extensions/soulfs.ts",
        "hooks/zz-soulfs.json",
        "opencode/plugins/soulfs.ts",
    ];
    let movable = HARNESSES.into_iter().filter(|harness| *harness != "cursor");
    for ((harness, variable), file) in movable.zip(variables).zip(files) {
        let run = |line: &str, input: &str| {
            let mut command = user.soulfs_command(line);
            command.env(variable, user.path(harness));
            Ran::of(command, input.as_bytes())
        };
        run(&format!("connect {harness}"), "").ok();
        assert!(user.read(&format!("{harness}/{file}")).contains("--soul"));
        let write = user.call("claude-code", "Write", json!({ "file_path": user.path(harness).join(file) }));
        assert_eq!(run("hook claude-code", &write.to_string()).decision("claude-code").0, "ask");
    }
    assert!(files_below(&user.path("user")).is_empty());
}

#[test]
fn the_binary_is_named_by_its_link_on_the_path_and_a_guest_by_its_vault() {
    let user = User::new();
    user.soulfs("init kit --guest").ok();
    symlink(&user.binary, user.path("project/d/soulfs")).unwrap();
    let mut connect = user.soulfs_command("connect pi --soul kit");
    connect.env("PATH", user.path("project/d"));
    Ran::of(connect, b"").ok();
    let server = &json_at(&user, "user/.pi/agent/mcp.json")["mcpServers"]["soulfs"];
    assert_eq!(
        [&server["command"], &server["args"][2]],
        [&json!(user.path("project/d/soulfs")), &json!("guest-souls/kit")]
    );
}

#[test]
fn a_binary_in_a_cache_is_copied_to_the_home_and_a_build_is_warned_of() {
    let user = User::new().install_in("tools");
    let connect = || {
        let is_warned = user.soulfs("connect claude-code").stderr.contains("is in the cache");
        (is_warned, user.read("user/.claude/settings.json").contains(&user.text("home/bin/soulfs")))
    };
    assert_eq!(connect(), (false, false));
    user.put("tools/CACHEDIR.TAG", "# This file is a cache directory tag created by cargo.");
    assert_eq!(connect(), (true, false));
    user.put("tools/CACHEDIR.TAG", "");
    assert_eq!(connect(), (false, true));
    user.put("tools/pyvenv.cfg", "");
    assert_eq!(connect(), (false, false));

    fs::remove_file(user.path("tools/pyvenv.cfg")).unwrap();
    connect();
    fs::remove_dir_all(user.path("tools")).unwrap();
    let mut doctor = user.in_project(user.path("home/bin/soulfs"));
    doctor.arg("--home").arg(user.home()).arg("doctor");
    Ran::of(doctor, b"").ok();
}
