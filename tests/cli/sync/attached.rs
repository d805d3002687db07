//! A folder of the person's own, kept in step with a vault.

use std::fs;

use crate::support::Scratch;

fn attached() -> Scratch {
    let home = Scratch::with_ada();
    home.put("obsidian/Owl.md", "# Owl\r\nHoots.");
    home.put("obsidian/diary/cafe\u{301}.md", "Espresso.\n");
    home.put("obsidian/.obsidian/app.json", "{}");
    home.put("obsidian/owl.png", "");
    home.line("attach obsidian work").ok();
    home
}

fn file(home: &Scratch, path: &str) -> String {
    fs::read_to_string(home.path(&format!("obsidian/{path}"))).unwrap()
}

#[test]
fn an_edit_there_is_seen_by_the_next_answer_and_a_write_is_there_at_once() {
    let home = attached();
    assert_eq!(home.line("ls soul://work").ok(), "soul://work/Owl.md\nsoul://work/diary/café.md\n");
    for (word, command) in [
        ("alpha", "read soul://work/Owl.md"),
        ("bravo", "search bravo --vault work"),
        ("delta", "grep delta soul://work"),
    ] {
        home.put("obsidian/Owl.md", format!("# Owl\n{word}\n"));
        assert!(home.line(command).ok().contains(word), "{command}");
    }
    home.put("obsidian/Owl.md", "# Owl\nBy hand.\n");
    home.feed(&["append", "soul://work/Owl.md", "--actor", "codex"], "By an agent.\n").ok();
    assert_eq!(file(&home, "Owl.md"), "# Owl\nBy hand.\nBy an agent.\n");
    home.feed(&["append", "soul://work/diary/café.md"], "Latte.\n").ok();
    assert_eq!(file(&home, "diary/cafe\u{301}.md"), "Espresso.\nLatte.\n");

    fs::rename(home.path("obsidian/Owl.md"), home.path("obsidian/Hawk.md")).unwrap();
    home.line("undo work --by codex").ok();
    assert_eq!(file(&home, "Hawk.md"), "# Owl\nBy hand.\n");
    home.line("mv soul://work/Hawk.md soul://work/birds/Kite.md").ok();
    assert!(home.path("obsidian/birds/Kite.md").exists() && !home.path("obsidian/Hawk.md").exists());
    assert_eq!([file(&home, ".obsidian/app.json"), file(&home, "owl.png")], ["{}", ""]);
    assert_eq!(home.line("fence obsidian").ok(), "none\n");
}

#[test]
fn a_folder_that_is_missing_unmounted_or_evicted_is_no_deletion() {
    let home = attached();
    let listing = home.line("ls soul://work").ok();
    fs::rename(home.path("obsidian"), home.path("away")).unwrap();
    let missing = home.line("ls soul://work");
    assert!(missing.ok() == listing && missing.stderr.contains("missing"), "{}", missing.stderr);
    fs::create_dir(home.path("obsidian")).unwrap();
    home.feed(&["append", "soul://work/Owl.md"], "Meanwhile.\n").ok();
    assert_eq!(
        (home.line("ls soul://work").ok(), fs::read_dir(home.path("obsidian")).unwrap().count()),
        (listing.clone(), 0)
    );

    home.line("attach away work").ok();
    assert!(fs::read_to_string(home.path("away/Owl.md")).unwrap().contains("Meanwhile."));
    fs::rename(home.path("away/Owl.md"), home.path("away/.Owl.md.icloud")).unwrap();
    assert_eq!(home.line("ls soul://work").ok(), listing);
    assert!(home.line("sync status").ok().contains("placeholder"));
}

#[test]
fn a_rule_for_its_notes_holds_for_its_files() {
    let home = attached();
    for rule in ["soul://work/diary/**", "soul://*/diary/**", "soul://**/diary/*.md"] {
        home.put("home/policy.toml", format!("[path]\ndeny = ['{rule}']\n"));
        let verdict = |command: &str| home.run(&["check", "--shell", command, "--json"]).json()["verdict"].take();
        assert_eq!(verdict("cat obsidian/diary/café.md"), "deny", "{rule}");
        assert_ne!(verdict("grep -r Espresso obsidian"), "pass", "{rule}");
        assert_eq!(verdict("cat obsidian/Owl.md"), "pass", "{rule}");
    }
}

#[test]
fn a_redaction_reaches_its_files() {
    let home = attached();
    home.feed(&["redact"], "Espresso").ok();
    assert_eq!(file(&home, "diary/cafe\u{301}.md"), "(redacted).\n");
    assert_eq!(home.line("read soul://work/diary/café.md").ok(), "(redacted).\n");
    assert!(home.feed(&["redact"], "Espresso").ok().contains("occurs nowhere"));
}

#[test]
fn attaching_renames_no_file() {
    let home = Scratch::with_ada();
    let twins = ["A.md", "a.md"].map(|name| home.put(&format!("obsidian/{name}"), name));
    assert!(home.line("attach obsidian work").stderr.contains("only by case"));
    assert_eq!(home.line("ls soul://work").ok(), "soul://work/A.md\n");
    assert!(twins.iter().all(|twin| twin.exists()));
}
