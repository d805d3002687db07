//! Bad input gets its named error and a hint, and changes nothing.

use std::fs;

use crate::fixtures::{Files, files_below, put_change};
use crate::support::Scratch;

/// Without SQLite's shared memory, which readers write to.
fn home_files(scratch: &Scratch) -> Files {
    files_below(&scratch.home()).into_iter().filter(|(path, _)| !path.ends_with("-shm")).collect()
}

#[test]
fn every_command_refuses_a_bad_id_by_name() {
    let scratch = Scratch::with_ada();
    let before = home_files(&scratch);
    let commands = ["read", "stat", "write", "append", "rm", "history", "diff", "mv soul://ada/MEMORY.md"];
    let commands = commands.iter().chain(&["edit --old a --new b", "restore --rev 0123456789ab"]);
    let ids = [
        ("ada/a.md", "scheme", "soul://ada/a.md"),
        ("soul://Ada/a.md", "vault_name", "soul://ada/a.md"),
        ("soul://guest-souls", "guest_slug", "looks like"),
        ("soul://ada/", "empty_path", "looks like"),
        ("soul://ada/../shared/a.md", "dot_segment", "looks like"),
        ("soul://ada/.git/a.md", "hidden_segment", "looks like"),
        ("soul://ada/a//b.md", "empty_segment", "soul://ada/a/b.md"),
        ("soul://ada/a\\b.md", "backslash", "soul://ada/a/b.md"),
        ("soul://ada/e\u{301}.md", "not_nfc", "soul://ada/é.md"),
        ("soul://ada/a.txt", "extension", "soul://ada/a.md"),
    ];
    for command in commands {
        for (id, cause, hint) in ids {
            let error = scratch.line(&format!("{command} {id} --json")).fails_as_json("invalid_note_id");
            assert!(error["cause"] == cause && error["hint"].as_str().unwrap().contains(hint), "{command}: {error}");
        }
    }
    for line in
        ["init ../a", "import . Ada", "export a/b out", "events ../ada", "ls soul://ada/../*", "card --harness ../a"]
    {
        scratch.line(line).fails("invalid_note_id");
    }
    assert!(home_files(&scratch) == before);
}

#[test]
fn a_bad_batch_changes_nothing() {
    let scratch = Scratch::with_ada();
    let before = (scratch.exported("ada"), scratch.line("events ada").ok());
    let after_a_good_one = |change: &str| format!("{{\"changes\": [{},\n{change}]}}", put_change("good.md", ""));
    for (change, code, said) in [
        (r#"{"op": "put", "id": "soul://ada/a.md", "txet": ""}"#, "invalid_batch", "did you mean `text`?"),
        (r#"{"op": "Put", "id": "soul://ada/a.md", "text": ""}"#, "invalid_batch", "did you mean `put`?"),
        (r#"{"op": "put", "id": "soul://ada/a.md"}"#, "invalid_batch", "line 2"),
        (r#"{"op": "put", "id": "soul://ada/a.md", "text": 1}"#, "invalid_batch", "line 2"),
        (r#"{"op": "put", "id": "soul://ada/a.md", "text": "\ud800"}"#, "invalid_batch", "line 2"),
        (r#"{"op": "put", "id": "soul://ada/a.md", "text": "", "text": ""}"#, "invalid_batch", "twice"),
        (r#"{"op": "put", "id": "soul://ada/a.md", "base64": "?"}"#, "invalid_batch", "base64"),
        (r#"{"op": "put", "id": "soul://ada/a.md", "text": "", "expect": "abc"}"#, "invalid_batch", "12 to 64"),
        (r#"{"op": "delete", "id": "soul://ada/MEMORY.md", "to": "x"}"#, "invalid_batch", "takes no `to`"),
        (r#"{"op": "delete", "id": "soul://ada/good.md"}"#, "invalid_batch", "twice"),
        (r#"{"op": "delete", "id": "soul://shared/instructions.md"}"#, "invalid_batch", "two vaults"),
        (r#"{"op": "delete", "id": "soul://ada/a\u0000.md"}"#, "invalid_note_id", "control"),
        (r#"{"op": "delete", "id": "soul://ada/none.md"}"#, "note_not_found", "none.md"),
        (r#"{"op": "delete", "id": "soul://ada/Ada.md"}"#, "identity_protected", "Ada.md"),
        (r#"{"op": "put", "id": "soul://ada/MEMORY.md", "text": ""}"#, "revision_conflict", "MEMORY.md"),
        (r#"{"op": "edit", "id": "soul://ada/MEMORY.md", "old": "zebra", "new": ""}"#, "anchor_not_found", "MEMORY.md"),
        ("", "invalid_batch", "trailing comma"),
    ] {
        let ran = scratch.feed(&["batch"], after_a_good_one(change));
        assert!(ran.fails(code).contains(said), "{change}: {}", ran.stderr);
    }
    let (good, deep) = (after_a_good_one(&put_change("a.md", "é").to_string()), "[".repeat(100_000));
    let whole = ["", "[]", "null", "{}", r#"{"changes": []}"#, &after_a_good_one(&deep), &good.repeat(2), &good[..40]];
    for batch in whole.map(str::as_bytes).into_iter().chain([&b"\xe9"[..]]) {
        scratch.feed(&["batch"], batch).fails("invalid_batch");
    }
    assert_eq!((scratch.exported("ada"), scratch.line("events ada").ok()), before);

    let utf16 = "\u{feff}".encode_utf16().chain(good.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for batch in [format!("\u{feff}{good}\n").replace('\n', "\r\n").into_bytes(), utf16] {
        scratch.feed(&["batch"], batch).ok();
        assert_eq!(scratch.line("read soul://ada/a.md").ok(), "é");
    }
}

#[test]
fn a_bad_record_is_named_with_its_line_and_left_as_it_is() {
    let scratch = Scratch::with_ada();
    let (good, bundle) = (fs::read_to_string(scratch.path("home/record.toml")).unwrap(), scratch.line("bundle").ok());
    for (old, new, line, hint) in [
        ("format = 1", "format = 2\nfuture = true", 1, "upgrade soulfs"),
        ("format", "fromat", 1, "`format`"),
        ("generation = 1", "generation = 0", 2, "correct"),
        ("\"shared\"", "\u{201c}shared\u{201d}", 3, "straight quotes"),
        ("outside_edits", "outside_edit", 4, "`outside_edits`"),
        ("\"adopt\"", "\"Hold\"", 4, "correct"),
        ("legacy_roots = []", "legacy_roots = [\"notes\"]", 5, "correct"),
        ("\"delta\"", "\"s3\"", 8, "correct"),
        ("dir =", "dri =", 9, "`dir`"),
        ("reference_roots", "legacy_roots", 10, "move it above"),
    ] {
        scratch.replace_in_record(old, new);
        let before = home_files(&scratch);
        for command in ["card", "init ada", "write soul://ada/a.md", "doctor --repair"] {
            let error = scratch.line(&format!("{command} --json")).fails_as_json("invalid_config");
            let place = format!("record.toml, line {line}: ");
            assert!(error["message"].as_str().unwrap().contains(&place), "{command}: {error}");
            assert!(error["hint"].as_str().unwrap().contains(hint), "{command}: {error}");
        }
        assert!(home_files(&scratch) == before, "{new}");
        scratch.put("home/record.toml", &good);
    }
    scratch.put("home/record.toml", format!("\u{feff}# mine\n{good}").replace('\n', "\r\n"));
    assert_eq!(scratch.line("bundle").ok(), bundle);
}

#[test]
fn a_newer_database_or_import_ledger_is_refused_untouched() {
    let scratch = Scratch::with_soul("delta", &[("a.md", "1")]);
    scratch.put("src/a.md", "2");
    let ledger = scratch.put("home/imports/ada.json", r#"{"format": 2, "sources": ["another shape"]}"#);
    assert!(scratch.line("import src ada").fails("invalid_config").contains("upgrade soulfs"));
    fs::remove_file(ledger).unwrap();

    let database = scratch.path("home/store/state.db");
    rusqlite::Connection::open(&database).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = (fs::read(&database).unwrap(), files_below(&scratch.path("home/store/notes")));
    for command in ["card", "init ada", "write soul://ada/b.md", "doctor --repair"] {
        let ran = scratch.line(command);
        assert!(ran.status == Some(1) && ran.stderr.contains("upgrade soulfs"), "{command}: {}", ran.stderr);
    }
    assert!((fs::read(&database).unwrap(), files_below(&scratch.path("home/store/notes"))) == before);
}
