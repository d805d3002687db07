//! A project's history when a hook or an undo is killed at any step, a disk is full, or the home cannot be written.

use std::collections::HashMap;

use super::user::User;
use crate::support::{BINARY, Ran};

const CALLS: &str = "trace=write,pwrite64,ftruncate,fsync,fdatasync,?rename,?renameat,renameat2,?unlink,unlinkat,\
                     ?mkdir,mkdirat,?rmdir,?symlink,symlinkat,fchmod,?chmod,fchmodat";
const FILL: &str = "seq 9 > d/f; chmod 750 d/f; ln -s d/f link; echo .env > .gitignore; echo K=1 > .env";
const WORK: &str = "rm -r d link .env; echo two >> a.md; mkdir new; echo n > new/n";
/// Prints all that the project holds.
const SHOW: &str = "find . -printf '%p %M %l\\n' | sort; find . -type f | sort | xargs cat";

impl User {
    /// Runs soulfs under strace, perhaps with a fault. Gives the calls by which it changed the disk, each with its count.
    fn traced(&self, line: &str, stdin: &str, inject: Option<String>) -> Vec<(String, usize)> {
        let mut command = self.in_project("strace");
        command.env("PATH", std::env::var_os("PATH").unwrap()).arg("-o").arg(self.path("trace")).args(["-e", CALLS]);
        command.args(inject).args([BINARY, "--home", &self.text("home")]).args(line.split(' '));
        Ran::of(command, stdin.as_bytes());
        let mut counts = HashMap::new();
        let counted = |line: &str| {
            let call = line.split_once('(')?.0.to_owned();
            Some((call.clone(), *counts.entry(call).and_modify(|count| *count += 1).or_insert(1)))
        };
        self.read("trace").lines().filter_map(counted).collect()
    }

    /// Breaks `line` at each of its steps in turn, in a fresh copy of what is here now, and runs `check` after each.
    fn at_each_step(&self, line: &str, stdin: &str, fault: &str, check: impl Fn()) {
        self.sh("cd ..; mkdir kept; cp -a home project kept");
        let put_back = || self.sh("cd ..; rm -r home project; cp -a kept/. .");
        put_back();
        let steps = self.traced(line, stdin, None);
        assert!(steps.len() > 5, "{steps:?}");
        for (place, (call, count)) in steps.iter().enumerate() {
            // Of SQLite's many writes in a row, the first, the last and a few between stand for all.
            let is_alike = |other: usize| steps.get(other).is_some_and(|(other, _)| other == call);
            if call == "pwrite64" && place % 16 != 0 && is_alike(place.wrapping_sub(1)) && is_alike(place + 1) {
                continue;
            }
            println!("{fault} at {call} {count}");
            put_back();
            self.traced(line, stdin, Some(format!("--inject={call}:{fault}:when={count}")));
            check();
        }
    }
}

#[test]
#[ignore = "needs strace"]
fn a_hook_that_is_broken_at_any_step_leaves_the_project_alone_and_the_history_usable() {
    for (fault, is_before) in
        [("signal=KILL", true), ("signal=KILL", false), ("error=ENOSPC", true), ("error=ENOSPC", false)]
    {
        let user = User::new();
        user.sh(FILL);
        let (mut payload, before) = (user.shell_call("codex", WORK), user.sh(SHOW));
        if !is_before {
            user.hook("codex", &payload).ok();
            user.sh(WORK);
            payload = user.after("codex", &payload);
        }
        let meanwhile = user.sh(SHOW);
        user.at_each_step("hook codex --soul ada", &payload.to_string(), fault, || {
            assert_eq!(user.sh(SHOW), meanwhile);
            if is_before {
                user.agent_runs("codex", WORK);
            }
            // The copy has given every file a new time, so a call whose end was lost may be all there is to tell by.
            let stop = serde_json::json!({ "hook_event_name": "Stop", "session_id": "s" });
            assert_eq!(user.hook("codex", &stop).ok(), "");
            user.soulfs("undo . --by codex --include-uncertain").ok();
            assert_eq!(user.sh(SHOW), before);
        });
    }
}

#[test]
#[ignore = "needs strace"]
fn an_undo_that_is_broken_at_any_step_can_be_finished_and_then_undone() {
    for fault in ["signal=KILL", "error=ENOSPC"] {
        let user = User::new();
        user.sh(FILL);
        let before = user.sh(SHOW);
        user.agent_runs("codex", WORK);
        let after = user.sh(SHOW);
        user.at_each_step("undo . --last --actor kim", "", fault, || {
            user.soulfs("undo . --last --actor kim").ok();
            assert_eq!(user.sh(SHOW), before);
            assert!(user.steps().iter().all(|step| !step.starts_with("outside")), "{:?}", user.steps());
            user.soulfs("undo . --by kim").ok();
            assert_eq!(user.sh(SHOW), after);
        });
    }
}

/// Runs `script` in the project, in a mount namespace of its own, with `soulfs` and the payloads of `command` at hand.
fn with_mounts(user: &User, command: &str, script: &str) -> String {
    let call = user.shell_call("codex", command);
    user.put("before.json", call.to_string());
    user.put("after.json", user.after("codex", &call).to_string());
    let functions = format!(
        "soulfs() {{ '{BINARY}' --home ../home \"$@\"; }}; \
         call() {{ soulfs hook codex < ../before.json; {command}; soulfs hook codex < ../after.json; }}"
    );
    let mut shell = user.in_project("unshare");
    shell.env("PATH", std::env::var_os("PATH").unwrap()).args([
        "--mount",
        "sh",
        "-ec",
        &format!("{functions}\n{script}"),
    ]);
    Ran::of(shell, b"").ok()
}

#[test]
#[ignore = "needs root"]
fn a_full_disk_under_the_home_blocks_no_call_and_the_history_goes_on_afterwards() {
    let user = User::new();
    let printed = with_mounts(
        &user,
        "seq 50000 >> a.md",
        "mkdir ../home/changes; mount -t tmpfs -o size=2m none ../home/changes; call
         cat /dev/zero > ../home/changes/filler || true
         call; rm ../home/changes/filler; cp a.md ../kept; call
         soulfs undo . --request $(soulfs changes | awk 'NR == 1 { print $1 }'); cmp a.md ../kept; soulfs changes",
    );
    assert!(printed.contains("may not be able to undo this") && printed.contains("[uncertain"), "{printed}");
}

#[test]
#[ignore = "needs root"]
fn an_undo_that_finds_no_room_in_the_project_changes_nothing() {
    let user = User::new();
    let printed = with_mounts(
        &user,
        "rm d/large; echo two >> a.md",
        "mount -t tmpfs -o size=256k none d; seq 30000 > d/large; call; cat /dev/zero > d/.soulfs-filler || true
         soulfs undo . --last 2>&1 || true; cat a.md; ls -A . d
         rm d/.soulfs-filler; soulfs undo . --last > /dev/null; cat a.md; wc -l < d/large",
    );
    assert!(
        printed.ends_with("nothing was changed\none\ntwo\n.:\n.git\na.md\nd\n\nd:\n.soulfs-filler\none\n30000\n"),
        "{printed}"
    );
}

#[test]
#[ignore = "needs root"]
fn a_sandbox_that_may_only_read_the_home_can_list_the_steps_and_is_refused_an_undo() {
    let user = User::new();
    let printed = with_mounts(
        &user,
        "echo two >> a.md",
        "call; mount --bind ../home ../home; mount -o remount,bind,ro ../home
         soulfs changes; soulfs undo . --last 2>&1 || cat a.md",
    );
    assert!(
        printed.contains("modified  a.md") && printed.contains("error[read_only]") && printed.ends_with("one\ntwo\n"),
        "{printed}"
    );
}
