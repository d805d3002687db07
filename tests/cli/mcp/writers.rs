//! Nothing that is reported done is lost, and nobody's change is overwritten unseen.

use std::fs::{self, File};

use serde_json::json;

use super::client::{Place, at, edit, put};
use crate::every_store::is_versioned;

#[test]
fn two_servers_make_200_edits_and_lose_none() {
    let slots = |word: &str| (0..200).map(|number| format!("{word} {number};\n")).collect::<String>();
    for place in Place::both() {
        place.set("n.md", slots("todo"));
        let mut clients = [place.serve(), place.serve()];
        for number in 0..200 {
            let change = edit("n.md", &format!("todo {number};"), &format!("done {number};"));
            clients[number % 2].post(number, "edit_file", change);
        }
        (0..200).for_each(|number| drop(clients[number % 2].outcome().unwrap()));
        assert_eq!(place.text("n.md"), slots("done"));
    }
}

#[test]
fn calls_take_effect_in_arrival_order_though_the_input_closes_at_once() {
    for place in Place::both() {
        let mut client = place.serve();
        client.post(0, "write_file", put("n.md", "<0>"));
        for step in 1..=50 {
            client.post(step, "edit_file", edit("n.md", &format!("<{}>", step - 1), &format!("<{step}>")));
        }
        client.post(51, "read_text_file", at("n.md"));
        client.close_input();
        assert_eq!((0..=51).map(|_| client.outcome().unwrap()).collect::<Vec<_>>()[51], "<50>");
        client.finish();
    }
}

#[test]
fn a_killed_server_leaves_a_whole_version_no_older_than_its_last_answer() {
    let version = |number: usize| format!("{number:07}\n").repeat(4000);
    for place in Place::both() {
        for answers in 1..=8 {
            place.set("n.md", version(0));
            let mut client = place.serve();
            client.read("n.md");
            (1..=12).for_each(|number| client.post(number, "write_file", put("n.md", &version(number))));
            (0..answers).for_each(|_| drop(client.outcome().unwrap()));
            // Lands the kill at another point of a write each time.
            std::thread::sleep(std::time::Duration::from_micros(answers as u64 * 400));
            drop(client);
            let left = place.text("n.md");
            assert!((answers..=12).any(|number| left == version(number)), "{} bytes", left.len());
        }
    }
}

#[test]
fn a_write_over_an_unseen_change_is_refused_and_shows_it() {
    for place in Place::both() {
        place.set("n.md", "- 9:00\n");
        let mut client = place.serve();
        client.read("n.md");
        place.set("n.md", "- 9:00\n- by hand\n");
        assert!(client.fails("stale_write", "write_file", put("n.md", "mine\n")).contains("\n+- by hand\n"));
        client.fails("stale_write", "delete_file", at("n.md"));

        // These succeed on top of the change, without counting as having seen it.
        client.ok("edit_file", edit("n.md", "9:00", "9:30"));
        client.ok("append_file", put("n.md", "- more\n"));
        client.fails("invalid_range", "read_text_file", json!({ "path": "n.md", "start_line": 2, "end_line": 1 }));
        client.ok("move_file", json!({ "source": "n.md", "destination": "m.md" }));
        client.fails("stale_write", "write_file", put("m.md", "mine\n"));
        assert_eq!(client.read("m.md"), "- 9:30\n- by hand\n- more\n");

        // The client's own changes never make it stale.
        client.write("m.md", "a\n");
        client.ok("edit_file", edit("m.md", "a", "b"));
        client.ok("append_file", put("m.md", "c\n"));
        client.write("m.md", "d\n");
        client.ok("delete_file", at("m.md"));
        client.write("m.md", "e\n");
        client.write("n.md", "f\n");
    }
}

#[test]
fn staleness_goes_by_content_and_never_by_time() {
    let place = Place::folder();
    let (mut client, file) = (place.serve(), place.scratch.path("work/d/n.md"));
    client.write("d/n.md", "aaa");
    place.set("d/n.md", "aaa");
    client.write("d/n.md", "bbb");
    let time = file.metadata().unwrap().modified().unwrap();
    place.set("d/n.md", "ccc");
    File::open(&file).unwrap().set_modified(time).unwrap();
    client.fails("stale_write", "write_file", put("d/n.md", "ddd"));

    fs::remove_dir_all(place.scratch.path("work/d")).unwrap();
    assert!(client.fails("stale_write", "write_file", put("d/n.md", "ddd")).contains("deleted"));
    client.fails("not_found", "read_text_file", at("d/n.md"));
    client.write("d/n.md", "ddd");
}

#[test]
fn only_a_note_must_be_read_before_it_is_replaced() {
    let [folder, vault] = Place::both();
    folder.set("n.md", "theirs");
    folder.serve().write("n.md", "mine");
    vault.set("n.md", "theirs");
    let mut client = vault.serve();
    client.ok("append_file", put("n.md", "!"));
    client.fails("stale_write", "write_file", put("n.md", "mine"));
    client.ok("read_multiple_files", json!({ "paths": ["/soul/ada/n.md"] }));
    client.write("soul://ada/n.md", "mine");
    assert_eq!([folder.text("n.md"), vault.text("n.md")], ["mine", "mine"]);
}

#[test]
fn a_later_page_does_not_count_as_seeing_a_change_to_an_earlier_one() {
    for place in Place::both() {
        place.set("n.md", "first half, second half");
        let mut client = place.serve();
        client.read("n.md");
        place.set("n.md", "FIRST half, second half");
        let page = client.ok("read_text_file", json!({ "path": "n.md", "skip_bytes": 12 }));
        assert!(page.starts_with("[The file has changed") && page.ends_with("]\nsecond half"), "{page}");
        client.fails("stale_write", "write_file", put("n.md", "mine"));
        client.read("n.md");
        client.write("n.md", "mine");
    }
}

#[test]
fn deleting_a_folder_loses_no_change_to_a_file_that_was_read() {
    for place in Place::both() {
        ["d/e/a.md", "d/b.md", "d2/c.md"].iter().for_each(|name| place.set(name, "ash\n"));
        let (mut client, folder) = (place.serve(), json!({ "path": "d", "recursive": true }));
        for name in ["d/e/a.md", "d2/c.md"] {
            client.read(name);
            place.set(name, "ash\nelm\n");
        }
        let refusal = client.fails("stale_write", "delete_file", folder.clone());
        assert!(refusal.contains("d/e/a.md") && refusal.contains("+elm"), "{refusal}");
        assert_eq!(place.text("d/b.md"), "ash\n");
        client.read("d/e/a.md");
        if place.is_vault && !is_versioned() {
            client.fails("unsupported_capability", "delete_file", folder.clone());
            client.ok("delete_file", at("d/b.md"));
        }
        client.ok("delete_file", folder);
        client.fails(place.missing(), "read_text_file", at("d/b.md"));
    }
}
