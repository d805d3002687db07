//! Whether Codex will run our hooks. It skips, in silence, each whose hash the user has not put in `config.toml`.

use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::entries::handlers;
use super::{FileChange, json};
use crate::Harness;

/// The events whose hook is untrusted, changed since it was trusted, or switched off.
pub(super) fn skipped_events(hooks_file: &Path, hooks: &Value, config: &Value) -> Vec<&'static str> {
    // Codex resolves the links in a CODEX_HOME.
    let real = hooks_file.parent().and_then(|dir| dir.canonicalize().ok()).map(|dir| dir.join("hooks.json"));
    let runs = |event: &str| {
        let name = snake_case(event);
        handlers(Harness::Codex, hooks, event).iter().all(|handler| {
            let mut identity = json!({ "event_name": name, "hooks": [handler.fields] });
            identity["hooks"][0]["async"] = json!(handler.fields["async"] == true);
            identity["hooks"][0]["timeout"] = json!(handler.fields["timeout"].as_u64().unwrap_or(600));
            if let Some(matcher) = handler.group.get("matcher") {
                identity["matcher"] = matcher.clone();
            }
            identity.sort_all_objects();
            let hash = format!("sha256:{}", hex::encode(Sha256::digest(identity.to_string())));
            [hooks_file].into_iter().chain(real.as_deref()).any(|file| {
                let key = format!("{}:{name}:{}:{}", file.display(), handler.place.0, handler.place.1);
                let state = &config["hooks"]["state"][key];
                state["trusted_hash"] == hash && state["enabled"] != false
            })
        })
    };
    Harness::Codex.events().iter().copied().filter(|event| !runs(event)).collect()
}

/// Whether another hook follows one of ours in this file.
pub(super) fn moves_other_hooks(change: &FileChange) -> bool {
    let root = json::value(change.before.as_deref().unwrap_or_default()).unwrap_or_default();
    Harness::Codex.events().iter().any(|event| {
        handlers(Harness::Codex, &root, event).iter().any(|ours| {
            root["hooks"][event].get(ours.place.0 + 1).or(ours.group["hooks"].get(ours.place.1 + 1)).is_some()
        })
    })
}

fn snake_case(event: &str) -> String {
    let spaced = |(at, c): (usize, char)| (at > 0 && c.is_ascii_uppercase()).then_some('_').into_iter().chain([c]);
    event.char_indices().flat_map(spaced).collect::<String>().to_ascii_lowercase()
}
