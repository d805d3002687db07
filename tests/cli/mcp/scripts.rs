//! `bash` and `run_lua`.

use serde_json::{Value, json};

use super::client::{Place, put};

fn bash(command: &str) -> Value {
    json!({ "command": command })
}

fn lua(script: &str) -> Value {
    json!({ "script": script })
}

#[test]
fn a_script_is_previewed_and_then_applied() {
    for place in Place::both() {
        place.set("n.md", "old\n");
        let mut client = place.serve();
        client.read("n.md");
        let preview = client.ok("bash", json!({ "command": "sed -i s/old/new/ n.md", "dry_run": true }));
        assert!(preview.contains("-old\n+new\n") && preview.contains("nothing was changed"), "{preview}");
        client.refusal("bash", json!({ "command": "rm n.md", "dryRun": true }));
        let failure = client.fails("script_error", "run_lua", lua("fs.delete('n.md') print('so far') error('no')"));
        assert!(failure.contains("script:1: no") && failure.contains("so far"), "{failure}");
        assert_eq!(place.text("n.md"), "old\n");

        let reply = client.ok("bash", bash("sed -i s/old/new/ n.md; cat n.md; echo oh >&2; exit 3"));
        assert!(reply.starts_with("new\n[stderr]\noh\n[Exit status 3.]\n"), "{reply}");
        assert!(reply.contains("none of its changes was applied") && place.text("n.md") == "old\n", "{reply}");
        let reply = client.ok("bash", bash("sed -i s/old/new/ n.md; cat n.md"));
        assert!(reply.starts_with("new\n[Changes applied: 1"), "{reply}");
        // Its own script's change is not someone else's.
        client.write("n.md", "mine");
        place.set("n.md", "theirs");
        client.ok("run_lua", lua("fs.append('n.md', '!')"));
        client.fails("stale_write", "write_file", put("n.md", "mine"));
    }
}

#[test]
fn a_script_waits_for_one_approval_and_is_then_applied_once() {
    for place in Place::both() {
        place.scratch.put("home/policy.toml", "[write]\nask = ['**/*.md', 'soul://ada/**']");
        place.set("a.md", "");
        let mut client = place.serve();
        let calls = [
            ("bash", bash("printf x >> a.md; echo > b.md")),
            ("run_lua", lua("fs.append('a.md', 'x') fs.delete('b.md')")),
        ];
        for (done, (tool, arguments)) in calls.into_iter().enumerate() {
            let words = client.fails("approval_needed", tool, arguments.clone());
            assert!(words.contains("a.md") && words.contains("b.md"), "{words}");
            assert_eq!(place.text("a.md").len(), done);
            place.scratch.run(&["approve", &words.split_once("`soulfs approve ").unwrap().1[..8]]).ok();
            client.ok(tool, arguments);
            assert_eq!(place.text("a.md").len(), done + 1);
        }
        client.fails("approval_needed", "bash", bash("printf x >> a.md; echo > b.md"));
    }
}

#[test]
fn a_long_reply_is_cut_and_still_says_what_changed() {
    let place = Place::folder();
    let reply = place.serve().ok("run_lua", lua("for i = 1, 99 do fs.write('f' .. i, '') print(('é'):rep(9999)) end"));
    assert!(reply.len() <= 40_000 && reply.contains("truncated here"), "{}", reply.len());
    assert!(reply.contains("[Changes applied: 99.]") && reply.ends_with("and 79 more\n"));
}

/// A server's time limit cannot be lowered, so that one is tested on the command line, which ends a worker alike.
#[test]
fn the_server_outlives_any_script() {
    let place = Place::folder();
    let mut client = place.serve();
    for (tool, arguments) in [
        ("run_lua", lua("pcall(string.rep, 'x', 1 << 30)")),
        ("run_lua", lua("while true do print(('x'):rep(99999)) end")),
        ("bash", bash("jq -n 'def f: 1 + f; f'")),
        ("bash", bash("f() { f; }; f")),
    ] {
        assert!(client.fails("limit_exceeded", tool, arguments).len() <= 40_000);
        assert_eq!(client.ok("run_lua", lua("return 6 * 7")), "42\n");
    }
    #[cfg(target_os = "linux")]
    assert_eq!(client.children(), "");
    client.finish();
}

#[test]
#[cfg(target_os = "linux")]
fn a_script_ends_with_a_server_that_is_killed() {
    fn eventually(holds: impl Fn() -> bool) -> bool {
        (0..6000).any(|_| {
            holds() || {
                std::thread::sleep(std::time::Duration::from_millis(10));
                false
            }
        })
    }
    let place = Place::folder();
    let mut client = place.serve();
    client.post(1, "run_lua", lua("while true do end"));
    assert!(eventually(|| !client.children().is_empty()));
    let status = format!("/proc/{}/status", client.children().trim());
    let status = || std::fs::read_to_string(&status).unwrap_or_default();
    assert!(eventually(|| status().contains("Threads:\t2")));
    drop(client);
    assert!(eventually(|| status().is_empty() || status().contains("zombie")));
}

#[test]
fn a_script_does_not_blindly_replace_an_unseen_change() {
    for place in Place::both() {
        let mut client = place.serve();
        client.write("d/n.md", "seen\n");
        place.set("d/n.md", "theirs\n");
        for (tool, arguments) in [
            ("bash", bash("echo mine > d/n.md")),
            ("bash", bash("echo mine > d/n.md; cat d/n.md")),
            ("bash", bash("echo x >> d/n.md; echo mine | tee d/n.md")),
            ("bash", bash("echo mine > /tmp/x; cp /tmp/x d/n.md")),
            ("bash", bash("echo mine > x.md; mv x.md d/n.md")),
            ("bash", bash("mv d/n.md x.md; rm x.md")),
            ("bash", bash("rm -r d")),
            ("bash", json!({ "command": "rm d/n.md", "dry_run": true })),
            ("run_lua", lua("fs.write('other.md', '') fs.write('d/n.md', 'mine')")),
        ] {
            let words = client.fails("stale_write", tool, arguments);
            assert!(words.contains("d/n.md") && words.contains("+theirs"), "{words}");
        }
        assert_eq!(place.text("d/n.md"), "theirs\n");

        // These build on the change without showing it.
        client.ok("bash", bash("echo a >> d/n.md"));
        client.ok("bash", bash("sed -i s/a/b/ d/n.md"));
        client.ok("bash", bash("cp d/n.md /tmp/x; sed s/b/c/ /tmp/x > d/n.md"));
        client.ok("run_lua", lua("fs.str_replace('d/n.md', 'c', 'd')"));
        client.ok("run_lua", lua("fs.write('d/n.md', fs.read('d/n.md') .. 'e')"));
        client.ok("bash", bash("mv d/n.md m.md"));
        assert_eq!(place.text("m.md"), "theirs\nd\ne");
        client.fails("stale_write", "write_file", put("m.md", "mine"));
    }
}

#[test]
fn what_a_script_reads_counts_as_seen() {
    for place in Place::both() {
        let mut client = place.serve();
        place.set("unread.md", "old");
        if place.is_vault {
            client.fails("stale_write", "bash", bash("echo mine > unread.md"));
            client.ok("bash", bash("cat unread.md"));
        }
        client.ok("bash", bash("echo mine > unread.md"));
        client.ok("bash", bash("echo again > unread.md"));

        place.set("n.md", "old");
        client.ok("bash", bash("cat n.md"));
        place.set("n.md", "theirs");
        client.fails("stale_write", "write_file", put("n.md", "mine"));
        client.ok("run_lua", lua("return fs.read('n.md')"));
        client.write("n.md", "mine");
        place.set("n.md", "theirs");
        client.ok("bash", bash("cat n.md; echo more >> n.md"));
        client.write("n.md", "mine");
    }
}
