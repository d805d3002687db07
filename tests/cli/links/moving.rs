//! `mv`, with and without `--update-links`.

use serde_json::json;

use crate::fixtures::{STORES, column};
use crate::support::Scratch;

const LINKS: &str = "[[Owl|bird]] [[Owl#Diet]] [x](Owl.md) [[Owlet]] `[[Owl]]`\n";
const MENDED: &str = "[[Hawk|bird]] [[Hawk#Diet]] [x](Hawk.md) [[Owlet]] `[[Owl]]`\n";
const RENAME: &str = "mv soul://ada/Owl.md soul://ada/Hawk.md";

fn owls(store: &str) -> Scratch {
    Scratch::with_soul(store, &[("Owl.md", "o\n"), ("n.md", LINKS)])
}

/// The case `notes-rename-links`.
#[test]
fn a_rename_and_its_fixes_are_one_batch_that_replays_and_undoes() {
    let scratch = owls("delta");
    let (before, rename) = (scratch.exported("ada"), format!("{RENAME} --update-links --request-id r --json"));
    let first = scratch.line(&rename).json();
    assert_eq!(column(&first["changes"], "id"), ["soul://ada/Hawk.md", "soul://ada/Owl.md", "soul://ada/n.md"]);
    assert_eq!((scratch.note_text("n.md").as_str(), first["updated"].as_array().unwrap().len()), (MENDED, 3));
    assert_eq!(scratch.line("history soul://ada/Hawk.md --json").json()["entries"][1]["id"], "soul://ada/Owl.md");

    let again = scratch.line(&rename).json();
    assert_eq!(
        (&again["replayed"], &again["seq"], &again["changes"]),
        (&json!(true), &first["seq"], &first["changes"])
    );
    scratch.line(&format!("{RENAME} --request-id r")).fails("request_reused");
    scratch.line("undo ada --request r").ok();
    assert_eq!(scratch.exported("ada"), before);
}

#[test]
fn a_plain_move_lists_what_it_leaves_dangling() {
    for store in STORES {
        let scratch = owls(store);
        let dangling = scratch.line(&format!("{RENAME} --json")).json()["dangling"].take();
        assert_eq!(column(&dangling, "text"), ["[[Owl|bird]]", "[[Owl#Diet]]", "[x](Owl.md)"]);
        assert_eq!(scratch.note_text("n.md"), LINKS);
        assert!(!scratch.line("mv soul://ada/Hawk.md soul://ada/Owl.md").ok().contains("dangling"));
        // Wikilinks find a note in any folder.
        let listed = scratch.line("mv soul://ada/Owl.md soul://ada/birds/Owl.md").ok();
        assert!(listed.contains("left 1 link dangling") && listed.ends_with("  soul://ada/n.md:1: [x](Owl.md)\n"));
    }
}

#[test]
fn each_link_keeps_its_style_and_its_note() {
    // The note that moves, where to, the linking note `a/n.md` before, and it afterwards.
    let cases = [
        (
            "Owl",
            "b/Owl",
            "[[Owl]] [[/Owl]] [[../Owl]] [x](../Owl.md 't')",
            "[[Owl]] [[/b/Owl]] [[../b/Owl]] [x](../b/Owl.md 't')",
        ),
        ("b/Kit", "re: it", "[x](Kit.md) [[Kit]]", "[x](re%3A%20it.md) [[re: it]]"),
        ("Owl", "owl", "[[Owl]] [[OWL]] [x](../Owl.md)", "[[owl]] [[OWL]] [x](../owl.md)"),
        ("Owl", "Kit", "[[Owl]] [[Kit]]", "[[Kit]] [[b/Kit]]"),
        ("Owl", "c/d/Kit", "[[Owl.md]] [[Kit#h]]", "[[c/d/Kit.md]] [[b/Kit#h]]"),
        ("b/Kit", "c/b/Kit", "[[b/Kit]] [[Kit]] [x](Kit.md)", "[[c/b/Kit]] [[Kit]] [x](Kit.md)"),
        (
            "Owl",
            "a/50% (é)",
            "[[Owl]] [x](../Owl.md#h) [x](<../Owl.md>)",
            "[[50% (é)]] [x](50%25%20%28é%29.md#h) [x](<50%25 (é).md>)",
        ),
        (
            "Owl",
            "C# [1]",
            "![[Owl#My diet]] [[Owl\\|b]]",
            "![Owl](../C%23%20%5B1%5D.md#My%20diet) [b](../C%23%20%5B1%5D.md)",
        ),
        ("Owl", "a b", "soul://ada/Owl.md. [x](soul://ada/Owl.md)", "soul://ada/a b.md. [x](<soul://ada/a b.md>)"),
        ("Owl", "Hawk", "[x][r] [r]\r\n\r\n[r]: ../Owl.md\r\n", "[x][r] [r]\r\n\r\n[r]: ../Hawk.md\r\n"),
        ("Owl", "Bob's", "---\na: '[[Owl]]'\nb: \"[[Owl]]\"\n---\n", "---\na: '[[Bob''s]]'\nb: \"[[Bob's]]\"\n---\n"),
        ("Owl", "@Owl", "---\na: [[Owl]]\n---\n[[Owl]]", "---\na: \"[Owl](../@Owl.md)\"\n---\n[[@Owl]]"),
        (
            "a/n",
            "n",
            "[x](../Owl.md) [x](n.md#h) [[#h]] ![](./i.png) ![](j.png)",
            "[x](Owl.md) [x](n.md#h) [[#h]] ![](./a/i.png) ![](a/j.png)",
        ),
    ];
    let scratch = Scratch::with_soul("delta", &[("Owl.md", ""), ("b/Kit.md", "")]);
    for (number, (from, to, before, after)) in cases.into_iter().enumerate() {
        scratch.feed(&["write", "soul://ada/a/n.md", "--force"], before).ok();
        let [from, to] = [from, to].map(|stem| format!("soul://ada/{stem}.md"));
        scratch.run(&["mv", &from, &to, "--update-links", "--request-id", &number.to_string()]).ok();
        assert_eq!(scratch.note_text(if from.ends_with("/n.md") { "n.md" } else { "a/n.md" }), after);
        scratch.line(&format!("undo ada --request {number}")).ok();
    }
}

#[test]
fn a_move_that_fails_changes_nothing() {
    let scratch = owls("delta");
    scratch.feed(&["write", "soul://ada/nested.md"], "[see [[Owl]]](Ada.md)").ok();
    let before = scratch.exported("ada");
    for (code, rest) in [
        ("already_exists", "Owl.md soul://ada/n.md"),
        ("note_not_found", "Nope.md soul://ada/Hawk.md"),
        ("invalid_note_id", "Owl.md soul://ada/N.md"),
        ("vault_not_found", "Owl.md soul://nosuch/Owl.md"),
        ("identity_protected", "Ada.md soul://ada/Eve.md"),
        ("revision_conflict", "Owl.md soul://ada/Hawk.md --expect 0123456789ab"),
        ("unsupported", "Owl.md soul://ada/C#.md"),
    ] {
        scratch.line(&format!("mv --update-links soul://ada/{rest}")).fails(code);
    }
    assert_eq!(scratch.exported("ada"), before);
}

#[test]
fn a_store_without_atomic_batches_refuses_only_where_fixes_are_needed() {
    let scratch = owls("folder");
    let before = scratch.exported("ada");
    assert!(scratch.line(&format!("{RENAME} --update-links")).fails("unsupported_capability").contains("atomic_batch"));
    assert_eq!(scratch.exported("ada"), before);
    scratch.line("mv soul://ada/n.md soul://ada/m.md --update-links").ok();
}

#[test]
fn other_vaults_are_listed_and_hand_edits_are_mended() {
    let scratch = owls("delta");
    scratch.feed(&["write", "soul://shared/s.md"], "soul://ada/Owl.md").ok();
    scratch.links_of("Owl.md");
    scratch.put("home/store/notes/ada/hand.md", "[[Owl]]");
    let moved = scratch.line(&format!("{RENAME} --update-links --json")).json();
    assert_eq!(column(&moved["dangling"], "source"), ["soul://shared/s.md"]);
    assert_eq!(scratch.line("read soul://shared/s.md").ok(), "soul://ada/Owl.md");
    assert_eq!(scratch.note_text("hand.md"), "[[Hawk]]");
}

#[test]
fn a_link_that_can_be_read_two_ways_leads_to_one_note_whatever_is_asked() {
    const TEXT: &str = "[x](a%20b.md)";
    let scratch = Scratch::with_soul("delta", &[("a b.md", ""), ("a%20b.md", ""), ("n.md", TEXT)]);
    assert_eq!(scratch.targets_of("n.md"), ["a b.md"]);
    assert_eq!(scratch.links_of("a%20b.md")["incoming"], json!([]));
    scratch.line("mv soul://ada/a%20b.md soul://ada/other.md --update-links").ok();
    assert_eq!(scratch.note_text("n.md"), TEXT);
}

#[test]
fn links_are_not_lost_behind_old_line_endings_or_encodings() {
    let scratch = Scratch::with_soul("delta", &[("Owl.md", ""), ("mac.md", "```\r[[Owl]]\r```\r\r[x](Owl.md)\r")]);
    let odd: [(&str, &[u8]); 2] =
        [("soul://ada/latin.md", b"Gr\xfc\xdfe [[Owl]]"), ("soul://ada/nul.md", b"[[Owl]]\0")];
    odd.iter().for_each(|(id, bytes)| drop(scratch.feed(&["write", id], bytes).ok()));
    let moved = scratch.line(&format!("{RENAME} --update-links --json")).json();
    assert_eq!(scratch.note_text("mac.md"), "```\r[[Owl]]\r```\r\r[x](Hawk.md)\r");
    assert_eq!(column(&moved["dangling"], "source"), odd.map(|(id, _)| id));
    odd.iter().for_each(|(id, bytes)| assert_eq!(scratch.run(&["read", id]).stdout, *bytes));
}

#[test]
fn a_command_that_an_agent_may_run_shows_no_note_that_it_may_not_read() {
    let scratch = Scratch::with_soul("delta", &[("Owl.md", ""), ("n.md", "[[Owl]]")]);
    scratch.line("init bob").ok();
    for id in ["soul://bob/secret.md", "soul://shared/secret.md"] {
        scratch.feed(&["write", id], "[secret](soul://ada/Owl.md)").ok();
    }
    scratch.put("home/policy.toml", "[read]\ndeny = ['soul://shared/secret.md']");
    let verdict = |command: &str| {
        scratch.run(&["check", "--soul=ada", "--json", "--shell", &format!("soulfs {command}")]).json()["verdict"]
            .take()
    };
    for command in ["links soul://ada/Owl.md", "search owl --soul ada"] {
        let shown = scratch.line(command).ok();
        assert!(verdict(command) == "pass" && shown.contains("n.md") && !shown.contains("secret"), "{shown}");
    }
    assert_eq!(scratch.links_of("Owl.md")["unlisted"], 2);
    assert_eq!(column(&scratch.line("links soul://ada/Owl.md --all --json").json()["incoming"], "source").len(), 3);
    assert_eq!(["links soul://ada/Owl.md --all", &format!("{RENAME} --all")].map(verdict), ["ask"; 2]);

    scratch.feed(&["write", "soul://ada/secret.md"], "[[Owl]]").ok();
    scratch.put("home/policy.toml", "[read]\ndeny = ['soul://ada/secret.md']");
    assert_eq!(scratch.found("owl", &["--soul=ada", "--folder=soul://ada"]), ["Owl.md", "n.md"]);
    scratch.put("home/policy.toml", "[read]\nask = ['soul://*/secret.md']");
    let shown = scratch.line(RENAME).ok();
    assert!(verdict(RENAME) == "pass" && shown.contains("n.md:1") && !shown.contains("secret"), "{shown}");
    assert!(shown.contains("not listed: 3 dangling links"), "{shown}");
}

#[test]
fn edits_of_a_linking_note_during_renames_all_land() {
    let scratch = Scratch::with_soul("delta", &[("Owl0.md", ""), ("n.md", "[[Owl0]]\n")]);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..30).for_each(|line| drop(scratch.feed(&["append", "soul://ada/n.md"], format!("{line}\n")).ok()))
        });
        for step in 0..10 {
            scratch.line(&format!("mv soul://ada/Owl{step}.md soul://ada/Owl{}.md --update-links", step + 1)).ok();
        }
    });
    assert_eq!(
        scratch.note_text("n.md"),
        (0..30).fold("[[Owl10]]\n".to_owned(), |text, line| format!("{text}{line}\n"))
    );
}
