//! Keeping credentials out of notes.

use serde_json::json;

use super::user::User;
use crate::every_store::store_under_test;
use crate::mcp::client::Client;
use crate::support::Ran;

/// In two halves, so that no scanner takes this file for a leak.
pub(super) const KEY: &str = concat!("ghp", "_Zq8Lm3Vx7Tn2Rb9Kc4Wd6Hf1Jp5Sg0Ya3Ue7");

#[test]
fn no_tool_lets_an_agent_add_a_credential_and_no_refusal_repeats_it() {
    let user = User::new();
    let mut client = Client::start(&user, "--soul ada");
    let (id, text) = ("soul://ada/MEMORY.md", format!("The token is {KEY}."));
    client.read(id);
    for (tool, arguments) in [
        ("write_file", json!({ "path": "soul://ada/new.md", "content": text })),
        ("append_file", json!({ "path": id, "content": text })),
        ("edit_file", json!({ "path": id, "edits": [{ "oldText": "# Memory", "newText": text }] })),
        ("write_notes", json!({ "changes": [{ "op": "append", "id": id, "text": text }], "message": "x" })),
        ("write_notes", json!({ "changes": [{ "op": "append", "id": id, "text": "x" }], "message": text })),
        ("remember", json!({ "text": text, "scope": "global" })),
        ("bash", json!({ "command": format!("echo {text} >> {id}") })),
    ] {
        let refusal = client.fails("secret_found", tool, arguments);
        assert!(refusal.contains("GitHub token") && !refusal.contains(&KEY[4..14]), "{tool}: {refusal}");
    }
    let mut in_its_shell = user.soulfs_command("append soul://ada/MEMORY.md");
    in_its_shell.env("CODEX_THREAD_ID", "s");
    assert!(!Ran::of(in_its_shell, text.as_bytes()).fails("secret_found").contains(KEY));
    assert!(!user.soulfs("bundle").ok().contains(KEY));
}

#[test]
fn the_owner_is_warned_and_an_agent_can_still_work_on_that_note() {
    let user = User::new();
    let written = user.feed(&["write", "soul://ada/keys.md"], format!("# Keys\n{KEY}\n"));
    user.put("more/old.md", format!("{KEY}\n"));
    let imported = user.run(&["import", "more", "more"]);
    for (ran, id) in [(written, "soul://ada/keys.md"), (imported, "soul://more/old.md")] {
        ran.ok();
        assert!(
            ran.stderr.matches(&format!("warning: {id} gets")).count() == 1 && !ran.stderr.contains(KEY),
            "{ran:?}"
        );
    }
    let mut client = Client::start(&user, "--soul ada");
    client.read("soul://ada/keys.md");
    client.ok("write_file", json!({ "path": "soul://ada/keys.md", "content": format!("# Our keys\n{KEY}\n") }));

    user.run(&["rm", "soul://more/old.md"]).ok();
    let home = user.server.as_ref().map_or(&*user, |server| &server.1);
    let doctor = home.run(&["doctor"]);
    assert!(doctor.stderr.contains("soul://ada/keys.md, line 2: a GitHub token") && !doctor.stderr.contains(KEY));
    assert_eq!(doctor.stderr.contains("soul://more/old.md, in its history"), store_under_test() != "folder");
}
