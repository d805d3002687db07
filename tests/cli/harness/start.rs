//! What a conversation starts with.

use std::fs;

use serde_json::{Value, json};

use super::dialects::{Event, payload};
use super::user::{HARNESSES, User, VAULT_FILE};
use crate::support::{Ran, Scratch};

fn start(user: &User, harness: &str) -> Value {
    payload(harness, Event::Start, json!({ "cwd": user.path("project") }))
}

#[test]
fn the_bundle_is_handed_over_up_to_the_last_unit_of_the_limit_and_then_the_card() {
    for (harness, limit) in HARNESSES.into_iter().zip([10_000, 10_000, 200_000, 200_000, 200_000, 9_000, 200_000]) {
        let user = User::new();
        let printed = |command| user.soulfs(&format!("{command} --harness {harness} --project .")).ok();
        user.remember(&format!("{}\n", "語🌊".repeat(1000)));
        let bundle = printed("bundle");
        let length =
            if ["claude-code", "cursor"].contains(&harness) { bundle.encode_utf16().count() } else { bundle.len() };
        user.remember(&format!("{}\n", "x".repeat(limit - length - 1)));
        assert!(user.hook(harness, &start(&user, harness)).context() == printed("bundle"), "{harness}");
        user.remember("\n");
        assert_eq!(user.hook(harness, &start(&user, harness)).context(), printed("card"));
    }
}

#[test]
fn gemini_is_told_of_its_escaping_and_gets_the_card_where_that_cannot_be_undone() {
    let user = User::new();
    let context = || user.hook("gemini-cli", &start(&user, "gemini-cli")).context();
    user.remember("- Use Vec<u8>.\n");
    assert!(context().starts_with("In what follows, &lt; and &gt; stand for") && context().contains("Vec<u8>"));
    user.remember("- In HTML, write &lt;.\n");
    assert_eq!(context(), user.soulfs("card --harness gemini-cli --project .").ok());
}

#[test]
fn an_identity_that_cannot_load_is_explained_to_the_model_and_the_user() {
    let (user, homeless) = (User::new(), User::of(Scratch::new()));
    for harness in HARNESSES {
        for (user, options, cause) in [
            (&user, "--soul kit", "vault_not_found"),
            (&user, "--soul ../x", "invalid_note_id"),
            (&user, "--preset none --json", "unknown_preset"),
            (&homeless, "--soul ada", "soulfs init"),
        ] {
            let ran = Ran::of(
                user.soulfs_command(&format!("hook {harness} {options}")),
                start(user, harness).to_string().as_bytes(),
            );
            assert!(ran.context().contains(cause) && ran.message().contains(cause), "{}", ran.text());
        }
    }
}

#[test]
fn a_held_edit_is_reported_beside_the_whole_bundle() {
    // Only the default store holds an edit.
    let user = User::of(Scratch::with_ada());
    user.replace_in_record("\"adopt\"", "\"hold\"");
    fs::write(user.path(VAULT_FILE), "- By hand.\n").unwrap();
    let ran = user.hook("codex", &start(&user, "codex"));
    assert!(ran.context().contains("Tidewatch") && ran.context().contains("held: soul://ada/MEMORY.md"));
    assert!(ran.json()["systemMessage"].as_str().unwrap().contains("soulfs held"));
}

#[test]
fn a_resumed_codex_is_not_given_a_copy_that_it_still_has() {
    let user = User::new();
    let copy = |text: String| json!({ "role": "developer", "content": [{ "text": text }] }).to_string();
    let start = |source| {
        let log = user.path("log");
        user.hook(
            "codex",
            &json!({ "hook_event_name": "SessionStart", "session_id": "s", "source": source, "transcript_path": log }),
        )
    };
    let current = copy(start("startup").context());
    for (lines, is_sent) in [
        ([r#"{"type":"compacted"}"#, &current, "{}"], false),
        (["{}", &current, r#"{"type":"compacted"}"#], true),
        (["{}", "{}", "{}"], true),
    ] {
        user.put("log", lines.join("\n"));
        assert_eq!(start("resume").ok().contains("Tidewatch"), is_sent, "{lines:?}");
    }
}
