//! A change touches the bytes that it names, and nothing else about the file.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

use serde_json::json;

use super::client::{Client, Place, at, edit, put};

const NOBODY: u32 = 65534;

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn an_edit_changes_only_its_match() {
    let cases = [
        ("kale\r\nleek\r\nokra\r\n", "kale\nleek", "kale\npeas\nleek", "kale\r\npeas\r\nleek\r\nokra\r\n"),
        ("a\r\nb\r\n", "a", "a\nz", "a\r\nz\r\nb\r\n"),
        ("a\r\nb\nc\r\n", "b", "B", "a\r\nB\nc\r\n"),
        ("\u{feff}# Süd\nold\n", "old", "new", "\u{feff}# Süd\nnew\n"),
        ("top\nSLOT\n", "SLOT", "$$x^2$$ $& `5$` $' $1 \\1", "top\n$$x^2$$ $& `5$` $' $1 \\1\n"),
        ("the cat's\n“hi” \"ho\"\n", "cat's", "cat’s", "the cat’s\n“hi” \"ho\"\n"),
        ("red\nblue", "red", "pink", "pink\nblue"),
        ("red\nblue\n\n", "red", "pink", "pink\nblue\n\n"),
        ("f\n    a\n      b\n", "a\n  b", "a\n  c\nd", "f\n    a\n      c\n    d\n"),
        ("f\r\n\ta\r\n\tb\r\n", "a\nb\n", "a\nc\n", "f\r\n\ta\r\n\tc\r\n"),
    ];
    for place in Place::both() {
        let mut client = place.serve();
        for (before, old, new, after) in cases {
            place.set("n.md", before);
            let mut dry = edit("n.md", old, new);
            dry["dryRun"] = json!(true);
            let preview = client.ok("edit_file", dry);
            assert_eq!(place.text("n.md"), before);
            assert_eq!(client.ok("edit_file", edit("n.md", old, new)), preview);
            assert_eq!(place.text("n.md"), after);
        }
    }
}

#[test]
fn an_uncertain_edit_is_refused_and_changes_nothing() {
    let cases: [(&[u8], _, _, _); 7] = [
        (b"- trip\n\t- pack\n\t\t- socks\n", "    - pack\n        - socks", "anchor_not_found", "tab"),
        (b"## Mon\n- [ ] run\n## Tue\n- [ ] run\n", "- [ ] run", "anchor_ambiguous", "2, 4"),
        (b"aaa\n", "aa", "anchor_ambiguous", "2"),
        (b"  a\n  b\n    a\n    b\n", "a\nb", "anchor_not_found", ""),
        ("“hi”\n".as_bytes(), "\"hi\"", "anchor_not_found", "“hi”"),
        (b"---\nk: v\n---\n", "", "", "empty"),
        (b"qty 3\nGr\xfc\xdfe\n", "qty 3", "not_text", "UTF-8"),
    ];
    for place in Place::both() {
        let mut client = place.serve();
        for (before, old, code, says) in cases {
            place.set("n.md", before);
            let why = client.refusal("edit_file", edit("n.md", old, "x"));
            assert!(why.contains(code) && why.contains(says), "{why}");
            assert_eq!(place.get("n.md"), before);
        }
        place.set("Budget May.md", "m\n");
        client.fails(place.missing(), "edit_file", edit("Budget Mar.md", "m", "x"));
        let edits = json!([{ "oldText": "m", "newText": "n" }, { "oldText": "q", "newText": "r" }]);
        client.fails("anchor_not_found", "edit_file", json!({ "path": "Budget May.md", "edits": edits }));
        assert_eq!(place.text("Budget May.md"), "m\n");
    }
}

#[test]
fn marks_and_encodings_are_hidden_from_reads_and_kept_by_changes() {
    let encodings: [fn(&str) -> Vec<u8>; 2] = [|text| format!("\u{feff}{text}").into(), utf16];
    for place in Place::both() {
        let mut client = place.serve();
        for encode in encodings {
            place.set("n.md", encode("plum jam\r\n"));
            assert_eq!(client.read("n.md"), "plum jam\r\n");
            for content in ["Köln\n", "\u{feff}Köln\n"] {
                client.write("n.md", content);
                assert_eq!(place.get("n.md"), encode("Köln\n"));
            }
            client.ok("edit_file", edit("n.md", "Köln", "Bonn"));
            client.ok("append_file", put("n.md", "Ulm\n"));
            assert_eq!(place.get("n.md"), encode("Bonn\nUlm\n"));
        }
        place.set("n.md", &utf16("plum")[2..]);
        assert!(client.fails("not_text", "read_text_file", at("n.md")).contains("UTF-16"));
    }
}

/// Runs `check` once for each tool that changes a file, on a file `n.md` that the tool would leave as `ab`.
fn for_each_change(check: impl Fn(&Place, &str, serde_json::Value)) {
    let calls =
        [("edit_file", edit("n.md", "a", "ab")), ("write_file", put("n.md", "ab")), ("append_file", put("n.md", "b"))];
    for (tool, arguments) in calls {
        let place = Place::folder();
        place.set("n.md", "a");
        check(&place, tool, arguments);
    }
}

#[test]
fn a_change_keeps_the_mode_and_symlinks_and_tells_of_hard_links() {
    for mode in [0o755, 0o600] {
        for_each_change(|place, tool, arguments| {
            let [link, target, twin] = ["work/n.md", "work/target", "work/twin"].map(|it| place.scratch.path(it));
            fs::rename(&link, &target).unwrap();
            symlink("target", &link).unwrap();
            fs::hard_link(&target, twin).unwrap();
            fs::set_permissions(&target, Permissions::from_mode(mode)).unwrap();
            assert!(place.serve().ok(tool, arguments).contains("hard link"));
            assert_eq!([place.text("target"), place.text("twin")], ["ab", "a"]);
            assert_eq!(target.metadata().unwrap().mode() & 0o777, mode);
            assert!(link.is_symlink());
        });
    }
}

#[test]
fn a_read_only_file_is_left_alone() {
    for_each_change(|place, tool, arguments| {
        fs::set_permissions(place.scratch.path("work/n.md"), Permissions::from_mode(0o444)).unwrap();
        assert!(place.serve().refusal(tool, arguments).contains("read-only"));
        assert_eq!(place.text("n.md"), "a");
    });
}

#[test]
#[ignore = "needs root"]
fn a_server_run_by_root_keeps_the_owner() {
    for_each_change(|place, tool, arguments| {
        let file = place.scratch.path("work/n.md");
        chown(&file, Some(NOBODY), Some(NOBODY)).unwrap();
        place.serve().ok(tool, arguments);
        let now = file.metadata().unwrap();
        assert_eq!((now.uid(), now.gid(), now.len()), (NOBODY, NOBODY, 2));
    });
}

#[test]
fn a_name_is_found_in_either_unicode_form_and_a_look_alike_is_named() {
    let place = Place::folder();
    place.set("Re\u{301}sume\u{301}.md", "v1\n");
    let mut client = place.serve();
    assert_eq!(client.read("Résumé.md"), "v1\n");
    client.write("Résumé.md", "v2\n");
    assert_eq!(client.ok("list_directory", at(".")), "[FILE] Re\u{301}sume\u{301}.md");
    place.set("Re\u{301}sume\u{301}.md", "v3\n");
    client.fails("stale_write", "write_file", put("Résumé.md", "v4\n"));
    for (hour, space) in [(9, '\u{202f}'), (11, '\u{a0}')] {
        let name = format!("Shot {hour}.15.00{space}AM.txt");
        place.set(&name, "pixels\n");
        assert!(client.fails("not_found", "read_text_file", at(&name.replace(space, " "))).contains(&name));
    }
}

#[test]
fn a_tilde_is_the_home_folder_in_a_path_and_in_a_dir() {
    let place = Place::folder();
    place.set("keep.md", "k\n");
    let mut command = place.scratch.command(&["mcp", "~"]);
    command.env("HOME", place.scratch.path("work"));
    let mut client = Client::spawn(&place.scratch, command).greet("test", json!({}));
    client.write("~/t.md", "t\n");
    client.write("~$lock.md", "l\n");
    assert_eq!(client.ok("list_directory", at("~")), "[FILE] keep.md\n[FILE] t.md\n[FILE] ~$lock.md");
}
