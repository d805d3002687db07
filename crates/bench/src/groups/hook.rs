//! One pre-tool decision as a whole process, under a policy of 100 rules.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::corpus::SOUL;
use crate::home::Home;
use crate::measure::interleave;
use crate::process::{self, bare_spawn};
use crate::row::{Row, Target};

const SCRIPT: &str = "cd src && cargo test --lib 2>&1 | tail -n 20; git status --short && cat main.rs > ../out.txt";

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let (home, user) = (Home::with_soul(bench, bench.sizes.small)?, bench.scratch()?);
    let (project, payload) = (user.path().join("project"), user.path().join("payload.json"));
    for folder in [".git", "src"] {
        fs::create_dir_all(project.join(folder))?;
    }
    fs::write(project.join("src/main.rs"), "fn main() {}\n")?;
    fs::write(home.path().join("policy.toml"), policy())?;
    // The `changes` group has what a project's history adds to a command that writes.
    process::output(home.command(&["changes", "--off"]).arg(&project))?;
    let hook = |expected| {
        let mut command = home.command(&["hook", "claude-code", "--soul", SOUL]);
        process::time(command.env("HOME", user.path()).stdin(File::open(&payload)?), expected)
    };
    // The last rule must be in force, or this would time a hook that does nothing.
    fs::write(&payload, call(&project, "Bash", json!({ "command": "true && tool-14 destroy all" })))?;
    hook("\"deny\"")?;

    let mut rows = Vec::new();
    for (what, tool, input, expected) in [
        ("a compound command with no history kept", "Bash", json!({ "command": SCRIPT }), ""),
        ("a read", "Read", json!({ "file_path": project.join("src/main.rs") }), "\"allow\""),
    ] {
        fs::write(&payload, call(&project, tool, input))?;
        let [hook, version, spawn] = interleave(
            bench.sizes.many_samples,
            [&mut || hook(expected), &mut || process::time(&mut home.command(&["--version"]), "soulfs"), &mut || {
                process::time(&mut bare_spawn(), "")
            }],
        )?;
        let work = format!("`hook`, {what}, 100 rules");
        rows.push(Row::new(&work, hook, "spawn", spawn, Target::AtMost(2.5)));
        rows.push(Row::new(
            &work,
            hook,
            "`--version` + 1.5 × spawn",
            version + spawn.mul_f64(1.5),
            Target::AtMost(1.0),
        ));
    }
    Ok(rows)
}

pub(super) fn call(project: &Path, tool: &str, input: Value) -> String {
    let payload = json!({
        "session_id": "bench", "cwd": project, "hook_event_name": "PreToolUse", "permission_mode": "default",
        "tool_name": tool, "tool_input": input, "tool_use_id": "call",
    });
    payload.to_string()
}

fn policy() -> String {
    let rules = |count, rule: fn(usize) -> String| (0..count).map(rule).collect::<Vec<_>>().join(", ");
    [
        format!("[path]\ndeny = [{}]", rules(10, |n| format!(r#""~/.keys-{n}/**""#))),
        format!("ask = [{}]", rules(10, |n| format!(r#"{{ match = "**/.env{n}*", except = ["**/*.example"] }}"#))),
        format!("[read]\ndeny = [{}]", rules(9, |n| format!(r#""private-{n}/**""#))),
        r#"allow = ["src/**"]"#.into(),
        format!("[write]\nask = [{}]", rules(10, |n| format!(r#""db/migrations-{n}/*.sql""#))),
        format!("[outside]\nask = [{}]", rules(5, |n| format!(r#""/srv/data-{n}/**""#))),
        format!("[tool]\ndeny = [{}]", rules(10, |n| format!(r#""mcp__server{n}__delete_*""#))),
        format!("[shell]\nallow = [{}]", rules(20, |n| format!(r#""make target-{n} *""#))),
        format!("ask = [{}]", rules(10, |n| format!(r#""git push remote-{n} *""#))),
        format!("deny = [{}]", rules(15, |n| format!(r#""tool-{n} destroy *""#))),
    ]
    .join("\n")
}
