//! The bundle and the card.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use soulfs_door::Revision;

use crate::fixtures::{STORES, sections};
use crate::remote::served::Served;
use crate::support::{BINARY, Ran, Scratch};

const IDENTITY: &str =
    "\u{feff}---\r\nload: [z.md, core/**, gone.md, z.md, Ada.md]\r\npresets:\r\n  kim's: [core/*.md]\r\n---\r\n";

fn soul_with_everything(store: &str) -> Scratch {
    let notes = ["z.md", "core/a.md", "core/B.md", "core/a/in.md", "core/a-b.md", "unlisted.md", "harness/pi.md"];
    let scratch = Scratch::with_soul(store, &notes.map(|path| (path, "no newline")));
    for (id, bytes) in [
        ("ada/Ada.md", IDENTITY.as_bytes()),
        ("ada/core/latin1.md", b"Gr\xfc\xdfe"),
        ("ada/core/utf16.md", b"\xff\xfeh\0\xe9\0"),
        ("shared/instructions.md", b"---\nload: [rules/*.md]\n---\n"),
        ("shared/rules/one.md", b""),
        ("shared/harness/pi.md", b"for pi\n"),
    ] {
        scratch.feed(&["write", &format!("soul://{id}"), "--force"], bytes).ok();
    }
    scratch
}

fn shell(scratch: &Scratch, script: &str) -> Ran {
    let mut command = scratch.program("/bin/sh");
    command.args(["-c", script]);
    Ran::of(command, b"")
}

#[test]
fn notes_load_in_order_once_each_and_alike_on_both_stores() {
    let start = "shared/instructions.md shared/rules/one.md ada/Ada.md";
    let [delta, folder] = STORES.map(soul_with_everything);
    for (options, rest) in [
        ("", "ada/z.md ada/core/B.md ada/core/a-b.md ada/core/a.md ada/core/a/in.md ada/core/utf16.md"),
        (" --preset kim's --harness codex", "ada/core/B.md ada/core/a-b.md ada/core/a.md ada/core/utf16.md"),
        (
            " --preset kim's --harness pi",
            "ada/core/B.md ada/core/a-b.md ada/core/a.md ada/core/utf16.md shared/harness/pi.md ada/harness/pi.md",
        ),
    ] {
        let bundle = delta.line(&format!("bundle{options}")).ok();
        assert_eq!(sections(&bundle).join(" "), format!("{start} {rest} Notes that did not load"));
        assert_eq!(folder.line(&format!("bundle{options}")).ok(), bundle);
        let card = folder.line(&format!("card{options} --json")).json();
        assert_eq!(card["digest"], Revision::of(bundle.as_bytes()).to_string()[..12]);
        assert!(card["bytes"] == bundle.len() && card["documents"] == sections(&bundle).len() - 1, "{card}");
    }
    let bundle = delta.line("bundle").ok();
    assert!(bundle.contains("utf16.md =====\n\nhé\n"), "{bundle}");
    assert!(bundle.ends_with("- soul://ada/core/latin1.md (not text)\n- soul://ada/gone.md (missing)\n"), "{bundle}");
    assert!(delta.line("card").ok().contains("soul://ada/core/latin1.md (not text), soul://ada/gone.md (missing)"));
    assert!(delta.line("card --preset none").fails("unknown_preset").contains("kim's"));
}

#[test]
fn a_card_that_cannot_save_gives_a_command_for_the_same_text() {
    let scratch = soul_with_everything("delta");
    fs::remove_dir_all(scratch.path("home/bundles")).unwrap();
    scratch.put("home/bundles", "in the way");
    let card = scratch.line("card --preset kim's --harness pi --json").json();
    let (text, command) = (card["text"].as_str().unwrap(), card["command"].as_str().unwrap());
    assert!(card["path"].is_null() && text.contains(&format!("{command} | sed -n '1,")), "{card}");
    assert_eq!(shell(&scratch, command).ok(), scratch.line("bundle --preset kim's --harness pi").ok());

    scratch.feed(&["append", "soul://ada/unlisted.md"], "does not load").ok();
    shell(&scratch, command).ok();
    scratch.feed(&["append", "soul://ada/core/a.md"], "loads").ok();
    let changed = shell(&scratch, command);
    let now = scratch.line("card --preset kim's --harness pi --json").json();
    assert!(changed.fails("bundle_changed").contains(&format!("--digest {}", now["digest"].as_str().unwrap())));
    assert_eq!(changed.text(), "");
}

#[test]
fn a_card_stays_under_9000_bytes_whatever_it_has_to_name() {
    let scratch = Scratch::new();
    // Quoted for the shell, each apostrophe takes four bytes.
    let quotes = |count| "'".repeat(count);
    let taken = scratch.path("").canonicalize().unwrap().as_os_str().len() + 2;
    let program = scratch.path(&format!("{}/soulfs", quotes((294 - taken).min(255))));
    fs::create_dir(program.parent().unwrap()).unwrap();
    assert_eq!(shell(&scratch, &format!("cp \"{BINARY}\" \"{}\"", program.display())).ok(), "");
    let (home, soul, preset) = (format!("{0}/{0}", quotes((400 - taken) / 2)), "a".repeat(250), quotes(64));
    let run = |args: &[&str]| {
        let mut command = scratch.program(&program);
        command.args(["--home", &home]).args(args);
        Ran::of(command, b"").ok()
    };
    let missing: Vec<_> = (0..3000).map(|number| format!("gone-{number}.md")).collect();
    let identity = format!("---\npresets:\n  \"{preset}\": [core/**, {}]\n---\n", missing.join(", "));
    scratch.put(&format!("src/{soul}.md"), identity);
    run(&["import", "src", &soul]);
    scratch.put(&format!("{home}/bundles"), "in the way");
    let record = fs::read_to_string(scratch.path(&home).join("record.toml")).unwrap();
    scratch.put(&format!("{home}/record.toml"), record.replacen("adopt", "hold", 1));
    for number in 0..50 {
        scratch.put(&format!("{home}/store/notes/{soul}/core/{number}.md"), "by hand");
    }
    let card = run(&["card", "--preset", &preset, "--harness", &"h".repeat(64)]);
    assert!(card.len() < 9000 && card.matches("not named here").count() == 2, "{}: {card}", card.len());
    assert!(run(&["bundle", "--preset", &preset]).contains("/gone-2999.md (missing)\n"));
}

#[test]
fn a_tampered_bundle_file_is_rewritten_and_unused_ones_go_after_30_days() {
    let scratch = Scratch::with_ada();
    let current = scratch.line("card --json").json()["path"].as_str().unwrap().to_owned();
    let bundle = fs::read_to_string(&current).unwrap();
    fs::write(&current, bundle.replace("Tuesdays", "Saturday")).unwrap();
    scratch.line("card").ok();
    assert_eq!(fs::read_to_string(&current).unwrap(), bundle);

    let [recent, old] =
        ["ada/000000000029.md", "kit/000000000031.md"].map(|it| scratch.put(&format!("home/bundles/{it}"), ""));
    for (file, days) in [(&recent, 29), (&old, 31), (&current.clone().into(), 90)] {
        File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
    }
    scratch.line("card").ok();
    // Another bundle's card must see that the first was just used.
    scratch.line("card --preset review").ok();
    assert!(recent.exists() && !old.exists() && fs::exists(current).unwrap());
}

#[test]
fn old_paths_are_shown_as_ids_in_the_bundle_and_only_there() {
    let note = "See /srv/old/ada/none.md, ~/souls/shared/a.md and `$HOME/souls/ada/a b.md`.\n\
                Run /srv/old/tools/x.sh, not /srv/older/ada/a.md.\n";
    let scratch = Scratch::with_soul("delta", &[("MEMORY.md", note)]);
    scratch.replace_in_record("legacy_roots = []", "legacy_roots = [\"/srv/old/\"]");
    scratch.replace_in_record("reference_roots = []", "reference_roots = [\"~/souls\"]");
    let mut command = scratch.command(&["bundle"]);
    command.env("HOME", scratch.path("user"));
    let bundle = Ran::of(command, b"").ok();
    let ending = "See soul://ada/none.md, soul://shared/a.md and `soul://ada/a b.md`.\n\
                  Run /srv/old/tools/x.sh, not /srv/older/ada/a.md.\n\n\
                  ===== References outside the soul vault =====\n\n\
                  The notes above mention these paths. They name no vault, and were not opened:\n\n\
                  - /srv/old/tools/x.sh\n";
    assert!(bundle.ends_with(ending), "{bundle}");
    assert_eq!(scratch.line("read soul://ada/MEMORY.md").ok(), note);
}

#[test]
fn a_slip_in_what_loads_is_refused_or_named() {
    for store in STORES {
        let scratch = Scratch::with_soul(store, &[("core/a.md", ""), ("b.md", "")]);
        let write = |text: &str| scratch.feed(&["write", "soul://ada/Ada.md", "--force"], text);
        for (text, said) in [
            ("---\nload: core/*.md, b.md\n---\n", "no brackets"),
            ("---\nbase: &base {load: [b.md]}\n<<: [*base]\n---\n", "merge"),
            ("---\nload: [b.md]\n--- Ada\n---\n", "line 3"),
            ("---\n  load: [b.md]\n# Ada\n", "no closing"),
        ] {
            assert!(write(text).fails("invalid_identity").contains(said), "{text}");
        }

        write("---\nbase: &base {a: b}\n<<: *base\nload: [Core/**, core/*.MD, core/z*, later/*.md]\n---\n").ok();
        let named = "Listed but not loaded: soul://ada/Core/** (missing), soul://ada/core/*.MD (missing).\n";
        assert!(scratch.line("card").ok().ends_with(named), "{store}");

        write("---\rload: [b.md]\r---\r").ok();
        scratch.feed(&["append", "soul://ada/Ada.md"], "more\n").ok();
        assert_eq!(sections(&scratch.line("bundle").ok()), ["shared/instructions.md", "ada/Ada.md", "ada/b.md"]);
        assert!(!scratch.line("card --soul shared").fails("invalid_identity").contains("soulfs init"));
    }
}

#[test]
fn a_soul_is_called_by_its_whole_name() {
    assert!(Scratch::new().line("init doc.md").ok().starts_with("You are Doc.md (soul://doc.md)."));
}

#[test]
fn a_memory_goes_to_the_note_that_loads_and_is_said_not_to_load_otherwise() {
    for (load, note, loads) in [
        ("", "MEMORY.md", true),
        ("load: ['*.md']", "MEMORY.md", true),
        ("load: [memory.md]", "memory.md", true),
        ("load: [core/**]", "MEMORY.md", false),
    ] {
        let scratch = Scratch::with_soul("folder", &[("Ada.md", &format!("---\n{load}\n---\n"))]);
        let saved = scratch.line("remember Kelp --global --json").json();
        assert!(saved["id"] == format!("soul://ada/{note}") && saved["loads"] == loads, "{saved}");
        assert_eq!(scratch.line("bundle").ok().contains("Kelp"), loads);
    }
}

#[test]
fn a_running_server_follows_a_change_of_doctrine() {
    let home = Scratch::with_ada();
    home.put("house/instructions.md", "House rules\n");
    home.line("import house house").ok();
    let (token, server) = (home.token("all --all"), Served::start(&home));
    let client = Scratch::connected(&server.url, &token);
    assert_eq!(sections(&client.line("bundle").ok())[0], "shared/instructions.md");
    home.replace_in_record("doctrine = \"shared\"", "doctrine = \"house\"");
    assert!(server.call(&token, "/v1/store", None).1.contains("\"house\""));
    assert_eq!(sections(&client.line("bundle").ok())[0], "house/instructions.md");
}

#[test]
fn a_note_that_a_script_moves_and_edits_keeps_its_history_at_the_old_id() {
    let scratch = Scratch::with_soul("delta", &[("a.md", "one\n")]);
    let script = "mv soul://ada/a.md soul://ada/b.md && echo two >> soul://ada/b.md";
    scratch.run(&["sh", "--soul", "ada", "-c", script]).ok();
    let steps = |path| scratch.line(&format!("history soul://ada/{path}")).ok().lines().count();
    assert_eq!((steps("a.md"), steps("b.md")), (2, 1));
}
