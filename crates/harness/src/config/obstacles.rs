//! What keeps a harness from using our entries though they are there. These are the user's to change.

use std::path::Path;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use soulfs_door::{Error, ErrorCode, Result};

use super::{Plan, SERVER, codex_trust, json, toml, user_home};
use crate::Harness;

/// As things will be once `plan` is applied.
pub(super) fn find(harness: Harness, plan: &Plan) -> Result<Vec<Error>> {
    let files = harness.user_files(&user_home()?);
    let value_of = |file: &Path| {
        let parse = if file.extension().is_some_and(|it| it == "toml") { toml::value } else { json::value };
        plan.text_of(file).and_then(|text| parse(&text).map_err(|error| error.about(file.display())))
    };
    let obstacle = |message: String, hint| Error::new(ErrorCode::InvalidConfig, message, hint);
    let mut found = Vec::new();

    let project = harness.project_files().iter().filter_map(|file| std::path::absolute(file).ok());
    let mut all: Vec<_> = [files.settings.clone(), files.servers.clone()].into_iter().chain(project).collect();
    all.sort();
    all.dedup();
    for file in all {
        let Ok(root) = value_of(&file) else { continue };
        for (pointer, off) in switches(harness) {
            let is_off = |it: &Value| *it == off || it.as_array().is_some_and(|items| items.contains(&off));
            if root.pointer(pointer).is_some_and(is_off) {
                let message = format!("{} in {} switches soulfs off", pointer[1..].replace('/', "."), file.display());
                found.push(obstacle(message, "remove that setting"));
            }
        }
    }
    // Gemini CLI takes comments, and refuses to start on what it cannot read.
    let plain_json =
        [&files.hooks, &files.servers].into_iter().filter(|file| file.extension().is_some_and(|it| it == "json"));
    for file in plain_json.filter(|_| harness != Harness::GeminiCli) {
        let text = plan.text_of(file)?;
        let text = text.strip_prefix('\u{feff}').filter(|_| harness != Harness::Codex).unwrap_or(&text);
        if !text.is_empty() && serde_json::from_str::<IgnoredAny>(text).is_err() {
            let message = format!("{harness} ignores {}, since it is not plain JSON", file.display());
            found.push(obstacle(message, "remove its comments, trailing commas or byte order mark"));
        }
    }
    if harness == Harness::Codex {
        let skipped = codex_trust::skipped_events(&files.hooks, &value_of(&files.hooks)?, &value_of(&files.settings)?);
        if !skipped.is_empty() {
            let message = format!("Codex silently skips hooks that you have not trusted: {}", skipped.join(", "));
            found
                .push(obstacle(message, "start codex, type /hooks and trust soulfs's; `soulfs doctor` then checks it"));
        }
    }
    Ok(found)
}

/// Each setting with the value, or the item of a list, that does the harm.
fn switches(harness: Harness) -> Vec<(&'static str, Value)> {
    match harness {
        Harness::ClaudeCode => vec![("/disableAllHooks", json!(true))],
        Harness::Codex => ["/features/hooks", "/features/codex_hooks", "/mcp_servers/soulfs/enabled"]
            .map(|it| (it, json!(false)))
            .into(),
        Harness::GeminiCli => vec![
            ("/hooksConfig/enabled", json!(false)),
            ("/hooksConfig/disabled", json!(SERVER)),
            ("/mcp/excluded", json!(SERVER)),
        ],
        Harness::Pi => vec![
            ("/extensions", json!("-extensions/soulfs.ts")),
            ("/extensions", json!("-builtin:mcp")),
            ("/mcpServers/soulfs/enabled", json!(false)),
        ],
    }
}
