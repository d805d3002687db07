//! `search_files`, the `grep` tool and `soulfs grep`.

use serde_json::json;

use super::client::Place;
use crate::support::Scratch;

#[test]
fn a_glob_means_the_same_in_folders_and_vaults() {
    for place in Place::both() {
        ["a.md", "d/b.md", "d/e/c.md"].iter().for_each(|name| place.set(name, ""));
        let mut client = place.serve();
        let found = client.ok("search_files", json!({ "path": "d", "pattern": "**/*.md" }));
        assert!(
            matches!(found.lines().collect::<Vec<_>>()[..], [b, c] if b.ends_with("/d/b.md") && c.ends_with("/c.md"))
        );
        for (pattern, count) in [("**/[abc].md", 3), ("?.md", 1), ("d/*.md", 1), ("b", 0), ("**/{a,c}.md", 2)] {
            let found = client.ok("search_files", json!({ "path": ".", "pattern": pattern }));
            assert_eq!(found.matches(".md").count(), count, "{pattern}: {found}");
        }
    }
}

#[test]
fn a_glob_sees_dot_folders_and_either_unicode_form() {
    let place = Place::folder();
    [".plans/q3.md", "Cre\u{300}me.md", "Brûlée.md"].iter().for_each(|name| place.set(name, ""));
    let mut client = place.serve();
    for (pattern, name) in [(".plans/*.md", "q3"), ("**/q3.md", "q3"), ("*Crème*", "Cre"), ("Bru\u{302}*", "Brû")] {
        assert!(client.ok("search_files", json!({ "path": ".", "pattern": pattern })).contains(name), "{pattern}");
    }
}

#[test]
fn grep_shows_a_window_of_a_long_line_and_takes_its_options() {
    for place in Place::both() {
        place.set("d/long.md", format!("{}heron{}", "ab ".repeat(40_000), " cd".repeat(40_000)));
        place.set("top.md", "Egret (1)\negret (2)\n");
        let mut client = place.serve();
        let found = client.ok("grep", json!({ "pattern": "her+on" }));
        assert!(found.len() < 2000 && found.contains("d/long.md:1:") && found.contains("ab heron cd"), "{found}");
        assert!(found.ends_with("[...]"), "{found}");
        for (arguments, says) in [
            (json!({ "pattern": "heron", "glob": "d/*.md" }), "long.md:1:"),
            (json!({ "pattern": "heron", "glob": "top.*" }), "No matches found"),
            (json!({ "pattern": "Egret", "glob": "*.txt", "path": "top.md" }), "top.md:1:"),
            (json!({ "pattern": "t (2", "literal": true, "path": "top.md" }), "top.md:2:egret (2)"),
            (json!({ "pattern": "EGRET", "ignore_case": true, "max_matches": 1 }), "(1)\n[Truncated at 1"),
        ] {
            let found = client.ok("grep", arguments);
            assert!(found.contains(says), "{says}: {found}");
        }
        client.fails("invalid_pattern", "grep", json!({ "pattern": "(" }));
    }
}

#[test]
fn ignored_files_are_never_skipped_in_silence() {
    let place = Place::folder();
    for (name, text) in [(".gitignore", "inbox/\n"), ("inbox/a.md", "heron\n"), ("b.md", "heron\n")] {
        place.set(name, text);
    }
    let mut client = place.serve();
    let found = client.ok("grep", json!({ "pattern": "heron" }));
    assert!(found.contains("b.md:1:heron\n[Skipped: 1 ignored") && !found.contains("a.md"), "{found}");
    assert!(client.ok("grep", json!({ "pattern": "heron", "include_ignored": true })).contains("inbox/a.md:1:"));
    let ran = place.scratch.line("grep heron work");
    assert_eq!(ran.ok(), "work/b.md:1:heron\n");
    assert!(ran.stderr.contains("--no-ignore"), "{}", ran.stderr);
    assert_eq!(place.scratch.line("grep heron work/ --no-ignore").ok(), "work/b.md:1:heron\nwork/inbox/a.md:1:heron\n");
    assert_eq!(place.scratch.line("grep heron work/inbox/a.md").ok(), "work/inbox/a.md:1:heron\n");
}

#[test]
fn the_grep_command_searches_a_folder_a_file_and_a_vault() {
    let scratch = Scratch::with_notes(&[("d/n.md", "x\nheron\n"), ("m.md", "Heron.\n")]);
    scratch.put("work/a.txt", "egret\negret.\n");
    for (line, output) in [
        ("egret", "work/a.txt:1:egret\nwork/a.txt:2:egret.\n"),
        ("-F t. ./work/a.txt", "./work/a.txt:2:egret.\n"),
        ("egret work --limit 1", "work/a.txt:1:egret\n"),
        ("stork work", ""),
        ("-i heron soul://ada", "soul://ada/d/n.md:2:heron\nsoul://ada/m.md:1:Heron.\n"),
        ("-i heron soul://ada/d", "soul://ada/d/n.md:2:heron\n"),
        ("-i heron soul://ada/m.md", "soul://ada/m.md:1:Heron.\n"),
    ] {
        assert_eq!(scratch.line(&format!("grep {line}")).ok(), output, "{line}");
    }
    let matches = json!([{ "path": "work/a.txt", "line": 1, "text": "egret" }]);
    assert_eq!(scratch.line("grep t$ work --json").json()["matches"], matches);
    scratch.line("grep ( work").fails("invalid_pattern");
    scratch.line("grep x nowhere").fails("not_found");
    scratch.line("grep x soul://nobody").fails("vault_not_found");
}

#[test]
fn a_glob_of_another_grammar_is_refused_and_not_left_to_match_nothing() {
    let place = Place::folder();
    ["!a.md", "c++(1).md"].iter().for_each(|name| place.set(name, "heron"));
    let mut client = place.serve();
    for glob in ["!*.txt", "*.+(md|txt)", "*.*(md|txt)", "!(x).md", "/work/*.md"] {
        client.fails("invalid_pattern", "search_files", json!({ "path": ".", "pattern": glob }));
        client.fails("invalid_pattern", "directory_tree", json!({ "path": ".", "excludePatterns": [glob] }));
        client.fails("invalid_pattern", "grep", json!({ "pattern": "heron", "glob": glob }));
    }
    for glob in ["\\!*", "c++\\(*", "*(1).md"] {
        assert!(client.ok("search_files", json!({ "path": ".", "pattern": glob })).ends_with(".md"), "{glob}");
    }
}

#[test]
fn a_relative_path_means_the_same_in_folders_and_vaults() {
    for place in Place::both() {
        place.set("d/m.md", "heron");
        let mut client = place.serve();
        for path in ["./d/m.md", "d/./m.md", "d//m.md", "e/../d/m.md"] {
            assert_eq!(client.read(path), "heron", "{path}");
        }
        assert!(client.ok("list_directory", json!({ "path": "./" })).contains("[DIR] d"));
        client.refusal("read_text_file", json!({ "path": "../../d/m.md" }));
    }
}
