//! What every command keeps to: help, JSON, exit statuses, and needing nothing from its surroundings.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::fixtures::{column, put_change};
use crate::support::{ADA, BINARY, Ran, Scratch};

const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
const RECEIPT: &str = "request_id seq replayed changes batch_id";
const CARD: &str = "text digest documents bytes path command offline";

/// Every command that `help` lists below `parent`, at any depth.
pub(crate) fn commands(scratch: &Scratch, parent: &str) -> Vec<String> {
    let help = scratch.line(&format!("{parent}--help")).ok();
    // The program's own help has them in several groups.
    let first_heading = if parent.is_empty() { "Start:" } else { "Commands:" };
    let sections = help.split("\n\n").skip_while(|section| !section.starts_with(first_heading));
    let lists = sections.take_while(|it| !["Arguments:", "Options:"].iter().any(|heading| it.starts_with(heading)));
    let listed = lists.flat_map(|list| list.lines().skip(1));
    let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    names
        .flat_map(|name| [vec![format!("{parent}{name}")], commands(scratch, &format!("{parent}{name} "))])
        .flatten()
        .collect()
}

#[track_caller]
fn assert_keys(value: &Value, keys: &str) {
    assert!(keys.split_whitespace().all(|key| value.get(key).is_some()), "{value} lacks one of {keys}");
}

#[test]
fn every_command_has_an_example_and_answers_in_json() {
    let scratch = Scratch::with_ada();
    let restore = format!("restore soul://ada/a.md --rev {}", &ABC[..12]);
    scratch.put("none.json", "{}");
    let runs = [
        ("init ada", CARD),
        ("export ada out", "notes"),
        ("backup monday", "dir files bytes left_out"),
        ("backup restore monday --home other", "files vaults notes_dir replaced"),
        ("import out copy", RECEIPT),
        ("vaults", "vaults"),
        ("write soul://ada/a.md", RECEIPT),
        ("ls soul://ada", "notes"),
        ("grep x soul://ada", "matches truncated skipped"),
        ("search x", "hits"),
        ("stat soul://ada/a.md", "id revision size"),
        ("read soul://ada/a.md", "id revision size text"),
        ("append soul://ada/a.md --raw", RECEIPT),
        ("edit soul://ada/a.md --old ca --new -", RECEIPT),
        (&restore, RECEIPT),
        ("diff soul://ada/a.md", "diff"),
        ("mv soul://ada/a.md soul://ada/b.md", RECEIPT),
        ("links soul://ada/b.md", "outgoing incoming broken"),
        ("history soul://ada/b.md", "entries"),
        ("blame soul://ada/b.md", "id revision lines"),
        ("rm soul://ada/b.md --request-id gone", RECEIPT),
        ("undo ada --request gone", RECEIPT),
        ("batch", RECEIPT),
        ("events copy", "seq actor time message request_id changes batch_id"),
        ("seal", "sealed"),
        ("project", "project memory soul preset recall"),
        ("remember Kelp", "id line receipt close_matches"),
        ("forget Kelp", "id line receipt"),
        ("tidy", "moves confirm"),
        ("bundle", "text digest"),
        ("card", CARD),
        ("changes", "project steps"),
        ("run /dev/null", "status stdout changes"),
        ("sh -c true", "status stdout changes"),
        ("check --shell ls", "verdict reason rule"),
        ("policy show", "rules confine"),
        ("policy init", "path"),
        ("policy import none.json", "added left_out"),
        ("mode", "mode project"),
        ("approvals", "approvals"),
        ("grants", "grants"),
        ("trust --revoke", "project trusted rules"),
        ("log", "entries"),
        ("status", "held"),
        ("held list", "held"),
        ("held accept --all", ""),
        ("held discard --all", ""),
        ("probe", "ok"),
        ("doctor", ""),
        ("setup ada --dry-run", "soul harnesses next"),
        ("redact soul://ada/c.md --yes", "erased places unreached"),
        ("vault rename copy other --yes", "vault to notes"),
        ("vault remove other --yes", "vault notes"),
        ("vault removed", "removed"),
        ("vault purge other --dry-run", "vault notes"),
        ("vault restore other", "vault notes"),
        ("attach out attached", "peers"),
        ("sync", "peers"),
        ("sync status", "peers"),
        ("sync accept", "peers"),
        ("sync keep", "peers"),
        ("sync remove", "removed"),
        ("conflicts", "conflicts"),
        ("conflicts settle --all", "settled"),
        ("fence out", ""),
        ("token create laptop --all", "name token"),
        ("token list", "tokens"),
        ("token revoke laptop", "revoked"),
        ("store show", ""),
        ("store migrate --to delta --store-dir moved", ""),
        ("completions zsh", "script"),
    ];
    let batch = json!({ "changes": [put_change("c.md", "")] }).to_string();
    for (line, keys) in runs {
        let args: Vec<_> = line.split(' ').chain(["--json"]).collect();
        assert_keys(&scratch.feed(&args, if line == "batch" { &batch } else { "abc" }).json(), keys);
    }
    for line in ["held show soul://ada/b.md", "approve 0", "reject 0", "revoke 0"] {
        scratch.line(&format!("{line} --json")).fails_as_json("not_found");
    }
    let commands = commands(&scratch, "");
    assert!(commands.iter().any(|command| command == "store migrate"), "{commands:?}");
    for command in commands {
        let help = scratch.line(&format!("{command} --help")).ok();
        assert!(
            help.split_once("\nExample:\n").is_some_and(|it| it.1.contains(&format!("soulfs {command}"))),
            "{help}"
        );
        assert!(
            [
                "held show",
                "approve",
                "reject",
                "revoke",
                "serve",
                "console",
                "store connect",
                "sync add",
                "mcp",
                "hook",
                "exec",
                "connect",
                "disconnect"
            ]
            .contains(&command.as_str())
                || runs.iter().any(|(line, _)| line.starts_with(&command)),
            "run {command} above"
        );
    }
}

#[test]
fn json_holds_the_right_values() {
    let scratch = Scratch::with_soul("delta", &[]);
    let written = scratch
        .feed(&["write", "soul://ada/a.md", "--json", "--request-id", "r1", "-m", "why", "--actor", "kim"], "abc");
    let changes = json!([{ "id": "soul://ada/a.md", "revision": ABC }]);
    let batch_id = written.json()["batch_id"].as_str().unwrap().to_owned();
    assert_eq!(
        written.json(),
        json!({ "request_id": "r1", "seq": 3, "batch_id": batch_id, "replayed": false, "changes": changes })
    );
    let stat = json!({ "id": "soul://ada/a.md", "revision": ABC, "size": 3 });
    assert_eq!(scratch.line("stat soul://ada/a.md --json").json(), stat);
    assert_eq!(scratch.line("ls soul://ada/a*.md --json").json(), json!({ "notes": [stat] }));
    let event = scratch.line("events ada --since 2 --json").json();
    let time = event["time"].as_str().unwrap();
    time.parse::<jiff::Timestamp>().unwrap();
    assert_eq!(
        event,
        json!({
            "seq": 3, "batch_id": batch_id, "actor": "kim", "time": time, "message": "why", "request_id": "r1",
            "changes": changes, "token": null,
        })
    );

    assert_eq!(
        scratch.line("write soul://ada/a.md --json").fails_as_json("revision_conflict")["id"],
        "soul://ada/a.md"
    );
    let removed = scratch.line(&format!("rm soul://ada/a.md --expect {} --json", &ABC[..12])).json();
    assert_eq!(removed["changes"], json!([{ "id": "soul://ada/a.md", "revision": null }]));
    let entries = &scratch.line("history soul://ada/a.md --json").json()["entries"];
    assert_eq!(column(entries, "message"), ["delete a.md", "why"]);
    assert_keys(&entries[0], "seq revision actor time message request_id batch_id");
    assert_eq!(scratch.line(&format!("read soul://ada/a.md --rev {ABC}")).ok(), "abc");

    scratch.send_batch([json!({ "op": "put", "id": "soul://ada/b.md", "base64": "/wA=" })]).ok();
    assert_eq!(scratch.line("read soul://ada/b.md").stdout, [0xff, 0]);
}

#[test]
fn a_range_prints_each_of_its_lines_even_a_blank_one() {
    let scratch = Scratch::with_soul("folder", &[("a.md", "\none\r\n\nlast")]);
    for (range, printed) in [("1:1", "\n"), ("2:3", "one\n\n"), ("4:9", "last\n"), ("5:9", "")] {
        assert_eq!(scratch.run(&["read", "soul://ada/a.md", "--lines", range]).ok(), printed, "{range}");
    }
}

#[test]
fn wrong_usage_is_status_2_and_an_error_keeps_off_stdout() {
    let scratch = Scratch::with_ada();
    for line in ["bogus", "read", "write soul://ada/a.md --force --expect any", "init ada --attachments", "ls --json"] {
        let ran = scratch.line(line);
        assert_eq!((ran.status, &*ran.text()), (Some(2), ""), "{line}");
    }
    let ran = scratch.line("read soul://ada/none.md");
    assert!(!ran.fails("note_not_found").contains('\x1b') && ran.stdout.is_empty());
}

#[test]
fn a_closed_pipe_ends_a_command_quietly_but_hides_no_failure() {
    let scratch = Scratch::with_ada();
    for (line, status) in [
        ("bundle", 0),
        ("events ada --follow", 0),
        ("completions bash", 0),
        ("--help", 0),
        ("ls soul://none --json", 1),
    ] {
        // Another test's child can hold the reading end for a moment, so make a pipe that is shut however it is held.
        let (ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
        ours.shutdown(std::net::Shutdown::Both).unwrap();
        let mut command = scratch.command(&line.split(' ').collect::<Vec<_>>());
        let output = command.stdout(std::os::fd::OwnedFd::from(theirs)).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.is_empty()), (Some(status), status == 0), "{line}");
    }
}

#[test]
fn the_environment_gives_the_defaults_and_no_other_program_is_needed() {
    let scratch = Scratch::new();
    let run = |args: &[&str], variables: &[(&str, &str)]| {
        let mut command = scratch.program(BINARY);
        command.env("PATH", "").env("HOME", scratch.path("user")).envs(variables.iter().copied()).args(args);
        Ran::of(command, b"")
    };
    run(&["init", "ada", "--from", ADA], &[("SOULFS_HOME", "")]).ok();
    assert_eq!(fs::metadata(scratch.path("user/.soulfs")).unwrap().permissions().mode() & 0o777, 0o700);
    run(&["init", "kit"], &[("SOULFS_ACTOR", "kim")]).ok();
    run(&["seal"], &[]).ok();
    assert_eq!(column(&run(&["history", "soul://kit/Kit.md", "--json"], &[]).json()["entries"], "actor"), ["kim"]);
    assert!(run(&["card"], &[("SOULFS_SOUL", "kit")]).ok().starts_with("You are Kit "));
    assert!(run(&["card", "--soul", "ada"], &[("SOULFS_SOUL", "kit")]).ok().starts_with("You are Ada "));
    run(&["init", "bo"], &[("SOULFS_HOME", "~/other")]).ok();
    assert_eq!(run(&["vaults", "--home", "user/other"], &[("SOULFS_HOME", "none")]).ok(), "bo\nshared\n");
}

#[test]
fn notes_stay_private_in_a_home_that_was_already_there() {
    let scratch = Scratch::new();
    scratch.put("home/unrelated", "");
    scratch.line("init ada").ok();
    for dir in ["home/store", "home/bundles"] {
        assert_eq!(fs::metadata(scratch.path(dir)).unwrap().permissions().mode() & 0o777, 0o700, "{dir}");
    }
}

#[test]
fn control_characters_stay_text() {
    let scratch = Scratch::with_ada();
    let (actor, message) = ("kim\u{202e}", "a\x1b[2J\r\n    9  forged\u{9b}");
    scratch.run(&["write", "soul://ada/a.md", "--actor", actor, "-m", message]).ok();
    for line in ["history soul://ada/a.md", "events ada --since 1"] {
        let printed = scratch.line(line).ok();
        assert!(
            printed.contains(r"kim\u202e") && printed.ends_with("a\\u001b[2J\\r\\n    9  forged\\u009b\n"),
            "{printed}"
        );
    }
    let event = scratch.line("events ada --since 1 --json").json();
    assert_eq!((&event["actor"], &event["message"]), (&json!(actor), &json!(message)));
    scratch.run(&["rm", "soul://ada/a.md", "--actor", "kim\nroot"]).fails("invalid_batch");
    let refused = scratch.run(&["read", "soul://ada/\x1b[2J\nhint: forged.md"]);
    let said = refused.fails("invalid_note_id");
    assert!(!said.contains('\x1b') && said.matches("\nhint: ").count() == 1, "{said}");
}
