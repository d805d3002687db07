//! What a Mac does differently, imitated on Linux: its volume, its sandboxes and its limit on open files.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use rustix::io::Errno;
use serde_json::json;
use soulfs_contract::Volume;
use soulfs_door::{Change, Door, DoorOptions, Request};

use crate::mcp::client::Client;
use crate::remote::served::Served;
use crate::support::{ADA, BINARY, Ran, Scratch};

fn names_in(scratch: &Scratch, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(scratch.path(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// soulfs with `args`, started by a shell once that has run `setup`.
fn after(scratch: &Scratch, setup: &str, args: &[&str]) -> Command {
    let mut command = scratch.program("/bin/sh");
    command.args(["-c", &format!("{setup} && exec \"$0\" \"$@\""), BINARY, "--home"]).arg(scratch.home()).args(args);
    command
}

#[test]
#[ignore = "needs the test volume"]
fn a_script_changes_the_case_of_a_name() {
    let volume = Volume::mount();
    let scratch = Scratch::on(&volume);
    scratch.put("work/Notes.txt", "text\n");
    scratch.put("t.lua", "fs.move('NOTES.txt', 'Notes.TXT', { replace = true })");
    let runs: [(&[&str], &str); 3] = [
        (&["sh", "-c", "mv Notes.txt notes.txt", "work"], "notes.txt"),
        (&["sh", "-c", "mv notes.txt /tmp/t && mv /tmp/t NOTES.txt", "WORK"], "NOTES.txt"),
        (&["run", "t.lua", "work"], "Notes.TXT"),
    ];
    for (args, name) in runs {
        scratch.run(args).ok();
        assert_eq!(names_in(&scratch, "work"), [name]);
        assert_eq!(fs::read_to_string(scratch.path("work/notes.txt")).unwrap(), "text\n");
    }
}

#[test]
#[ignore = "needs the test volume"]
fn a_retry_applies_once_however_it_spells_its_folder() {
    let volume = Volume::mount();
    let scratch = Scratch::on(&volume);
    let log = scratch.put("work/log", "");
    for folder in ["work", "WORK"] {
        scratch.run(&["sh", "-c", "echo x >> log", folder, "--request-id", "r1"]).ok();
    }
    assert_eq!(fs::read_to_string(log).unwrap(), "x\n");
}

#[test]
#[ignore = "needs the test volume"]
fn a_note_takes_the_name_of_its_folder_in_another_case_and_gives_it_back() {
    let volume = Volume::mount();
    let scratch = Scratch::on(&volume);
    scratch.run(&["init", "ada"]).ok();
    scratch.feed(&["write", "soul://ada/n.md/a.md"], "text").ok();
    for (from, to) in [("n.md/a.md", "N.md"), ("N.md", "n.md/a.md")] {
        scratch.run(&["mv", &format!("soul://ada/{from}"), &format!("soul://ada/{to}")]).ok();
        assert_eq!(fs::read_to_string(scratch.path("home/store/notes/ada").join(to)).unwrap(), "text");
        assert_eq!(scratch.run(&["doctor", "--json"]).json()["warnings"], json!([]));
    }
}

#[test]
#[ignore = "needs the test volume"]
fn a_persons_edit_is_not_overwritten_under_another_spelling() {
    let volume = Volume::mount();
    let scratch = Scratch::on(&volume);
    scratch.put("work/README.md", "first");
    scratch.put("work/cafe\u{301}.md", "first");
    let mut client = Client::start(&scratch, "work");
    let write = |path: &str| json!({ "path": path, "content": "agent's" });

    for (read, written) in [("README.md", "readme.md"), ("cafe\u{301}.md", "caf\u{e9}.md")] {
        client.read(read);
        scratch.put(&format!("work/{read}"), "person's");
        client.fails("stale_write", "write_file", write(written));
        client.fails("stale_write", "bash", json!({ "command": format!("echo new > {written}") }));
        client.read(written);
    }

    // What was seen stays known through a change of case, whoever makes it.
    client.ok("move_file", json!({ "source": "README.md", "destination": "Readme.md" }));
    client.ok("bash", json!({ "command": "mv Readme.md ReadMe.md" }));
    assert_eq!(names_in(&scratch, "work"), ["ReadMe.md", "cafe\u{301}.md"]);
    fs::remove_file(scratch.path("work/ReadMe.md")).unwrap();
    scratch.put("work/rEADME.md", "person's again");
    client.fails("stale_write", "write_file", write("README.md"));
    client.read("README.md");
    client.ok("bash", json!({ "command": "rm rEADME.md && echo new > readme.md" }));
    client.ok("write_file", write("README.md"));
}

#[test]
#[ignore = "needs the test volume"]
fn a_name_that_the_volume_refuses_is_not_committed() {
    let volume = Volume::mount();
    for store in ["delta", "folder"] {
        let scratch = Scratch::on(&volume);
        scratch.run(&["init", "ada", "--from", ADA, "--store", store]).ok();
        for path in [format!("a{}.md", Volume::REFUSED), format!("a{}/b.md", Volume::REFUSED)] {
            let id = format!("soul://ada/{path}");
            assert!(scratch.feed(&["write", &id], "text").fails("invalid_note_id").contains("disk"));
            scratch.run(&["read", &id]).fails("note_not_found");
        }
        scratch.feed(&["write", "soul://ada/caf\u{e9}.md"], "text").ok();
        assert_eq!(scratch.run(&["doctor", "--json"]).json()["warnings"], json!([]));
    }
}

#[test]
#[ignore = "needs the test volume"]
fn a_committed_name_that_the_volume_refuses_stops_no_other_write() {
    let (volume, elsewhere) = (Volume::mount(), Scratch::with_ada());
    let id = format!("soul://ada/a{}.md", Volume::REFUSED);
    elsewhere.feed(&["write", &id], "text").ok();
    // As a write leaves it that was committed, and then could not make its file.
    fs::remove_file(elsewhere.path(&id.replace("soul://", "home/store/notes/"))).unwrap();
    fs::remove_file(elsewhere.path("home/store/locks/vault.ada")).unwrap();
    let scratch = Scratch::on(&volume);
    assert!(Command::new("cp").arg("-R").arg(elsewhere.home()).arg(scratch.home()).status().unwrap().success());

    scratch.feed(&["write", "soul://ada/other.md"], "other").ok();
    assert!(scratch.run(&["held", "list"]).ok().contains("does not take its name"));
    assert_eq!(scratch.run(&["read", &id]).ok(), "text");
    scratch.run(&["mv", &id, "soul://ada/a.md"]).ok();
    assert_eq!(fs::read_to_string(scratch.path("home/store/notes/ada/a.md")).unwrap(), "text");
}

#[test]
#[ignore = "needs the test volume"]
fn a_folder_store_works_on_a_volume_without_sync() {
    let mut volume = Volume::mount();
    volume.fail_syncs(Errno::NOTSUP.raw_os_error(), Errno::INVAL.raw_os_error());
    let scratch = Scratch::on(&volume);
    scratch.run(&["init", "ada", "--from", ADA, "--store", "folder"]).ok();
    scratch.feed(&["write", "soul://ada/d/a.md"], "text").ok();
    scratch.run(&["mv", "soul://ada/d/a.md", "soul://ada/D/A.md"]).ok();
    assert_eq!(names_in(&scratch, "home/store/ada/D"), ["A.md"]);
}

#[test]
#[ignore = "needs root and mounts"]
fn a_hand_edit_is_adopted_where_the_boot_id_is_hidden() {
    let scratch = Scratch::with_ada();
    let sandboxed = |args: &[&str], input: &str| {
        let hidden = after(&scratch, "mount --bind /dev/null /proc/sys/kernel/random/boot_id", args);
        let mut command = scratch.program("unshare");
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.arg("--mount").arg(hidden.get_program()).args(hidden.get_args());
        Ran::of(command, input.as_bytes()).ok()
    };
    let (id, file) = ("soul://ada/n.md", "home/store/notes/ada/n.md");
    scratch.feed(&["write", id], "written outside").ok();
    scratch.put(file, "first edit");
    assert_eq!(sandboxed(&["read", id], ""), "first edit");
    sandboxed(&["write", id, "--force"], "written inside");
    scratch.put(file, "second edit");
    assert_eq!(scratch.run(&["read", id]).ok(), "second edit");
}

#[test]
fn a_migration_raises_the_limit_on_open_files_or_names_it() {
    let scratch = Scratch::with_ada();
    let door = Door::open(&scratch.home(), &DoorOptions::default()).unwrap();
    for number in 0..70 {
        door.vault().create_vault(&format!("v{number}").parse().unwrap()).unwrap();
        let note = Change::put(format!("soul://v{number}/a.md").parse().unwrap(), "text");
        door.vault().write_batch(&Request::new("test").unwrap(), &[note]).unwrap();
    }
    let migrate = |limit: &str| {
        Ran::of(after(&scratch, limit, &["store", "migrate", "--to", "delta", "--store-dir", "new"]), b"")
    };
    assert!(migrate("ulimit -n 64").fails("limit_exceeded").contains("ulimit -n 168"));
    migrate("ulimit -n 168 && ulimit -S -n 64").ok();
}

#[test]
fn a_server_raises_the_limit_on_open_files_or_lowers_its_bound() {
    for (limit, expected) in [("ulimit -S -n 256", 300), ("ulimit -n 256", 128)] {
        let scratch = Scratch::with_ada();
        let server = Served::running(&scratch, after(&scratch, limit, &["serve", "--listen", "127.0.0.1:0"]));
        let ask = |_| {
            let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
            socket.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
            socket.write_all(b"GET /v1/health HTTP/1.1\r\nhost: x\r\n\r\n").ok()?;
            socket.read_exact(&mut [0; 12]).ok().map(|()| socket)
        };
        let answered: Vec<_> = (0..300).filter_map(ask).collect();
        assert_eq!(answered.len(), expected, "{limit}");
        assert_eq!(server.log().contains("ulimit -n"), expected < 300, "{}", server.log());
    }
}
