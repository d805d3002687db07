//! `kill -9` at random moments, from a fixed seed.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use super::home::{Home, id};

struct Killer {
    seed: u64,
    /// The kills are spread over this, which follows how long a run takes on this machine.
    span: Duration,
    kills: usize,
}

impl Killer {
    fn new(seed: u64) -> Self {
        Self { seed, span: Duration::from_millis(20), kills: 0 }
    }

    /// Whether the command died before it could succeed.
    fn kills(&mut self, home: &Home, args: &[&str], input: &str) -> bool {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let mut command = home.command(args);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        std::thread::sleep(self.span.mul_f64((self.seed >> 40) as f64 / f64::from(1 << 24)));
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        let died = output.status.code().is_none();
        assert!(died || output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        self.span = self.span.mul_f64(if died { 1.01 } else { 0.93 });
        self.kills += usize::from(died);
        died
    }
}

/// Round `n` appends to two notes and moves a third, so that a partial or repeated batch shows.
fn round(n: usize) -> String {
    let append = |path| json!({ "op": "append", "id": id(path), "text": format!("{n}\n") });
    let step = json!({ "op": "move", "id": id(&format!("at/{n}/t.md")), "to": id(&format!("at/{}/t.md", n + 1)) });
    json!({ "changes": [append("a.md"), append("deep/b.md"), step] }).to_string()
}

fn kill_at_random(kills: usize) {
    let home = Home::new();
    home.write("at/0/t.md", "token\n");
    let (mut notes, earlier) = (home.notes(), home.requests().len());
    let (mut killer, mut rounds, mut committed) = (Killer::new(0x5eed), 0, 0);
    while killer.kills < kills {
        let mut kill = |args: &[&str], input: &str| killer.kills(&home, args, input);
        let (request, batch) = (format!("round-{rounds}"), round(rounds));
        let args = ["batch", "--request-id", &request, "--json"];
        // The second is a retry, and is often killed while it recovers from the first.
        let deaths = [kill(&args, &batch), kill(&args, &batch), rounds % 8 == 7 && kill(&["seal"], "")];
        let before = notes.clone();
        for path in ["a.md", "deep/b.md"] {
            notes.entry(path.into()).or_default().push_str(&format!("{rounds}\n"));
        }
        let token = notes.remove(&format!("at/{rounds}/t.md")).unwrap();
        rounds += 1;
        notes.insert(format!("at/{rounds}/t.md"), token);

        let seen = home.notes();
        assert!(seen == notes || (seen == before && deaths[0] && deaths[1]), "round {rounds}: {seen:?}");
        committed += usize::from(seen == notes && deaths[0] && deaths[1]);
        assert_eq!(home.feed(&args, &batch).json()["replayed"], seen == notes);
        assert_eq!(home.files(), notes);
        if rounds % 16 == 0 {
            home.assert_sound(&notes);
        }
    }
    home.assert_sound(&notes);
    assert_eq!(home.requests()[earlier..], (0..rounds).map(|n| format!("round-{n}")).collect::<Vec<_>>());
    println!("{} kills in {rounds} rounds; {committed} batches were saved but not acknowledged", killer.kills);
}

#[test]
fn a_few_random_kills_lose_nothing() {
    kill_at_random(30);
}

#[test]
#[ignore = "needs a minute"]
fn a_thousand_random_kills_lose_nothing() {
    kill_at_random(1000);
}

#[test]
#[ignore = "needs half a minute"]
fn writers_readers_and_seals_killed_side_by_side_never_take_each_other_for_an_editor() {
    const ROUNDS: usize = 100;
    let home = Home::new();
    home.run(&["init", "bea"]).ok();
    let earlier = home.requests().len();
    let write = |seed: u64, vault: &str| {
        let mut killer = Killer::new(seed);
        for round in 0..ROUNDS {
            let (request, at) = (format!("{seed}-{round}"), |path: &str| format!("soul://{vault}/{path}"));
            let append = |path| json!({ "op": "append", "id": at(path), "text": format!("{request}\n") });
            let batch = json!({ "changes": [append("core/a.md"), append("b.md")] }).to_string();
            let args = ["batch", "--request-id", &request];
            if killer.kills(&home, &args, &batch) {
                home.feed(&args, &batch).ok();
            }
        }
    };
    std::thread::scope(|scope| {
        let writers = [(1, "ada"), (2, "ada"), (3, "bea")].map(|(seed, vault)| scope.spawn(move || write(seed, vault)));
        let mut killer = Killer::new(4);
        while !writers.iter().all(|writer| writer.is_finished()) {
            killer.kills(&home, &["seal"], "");
            for args in [&["status"][..], &["doctor"], &["card", "--soul", "ada"]] {
                let ran = home.run(args);
                assert!(!(ran.ok() + &ran.stderr).contains("held"), "{}{}", ran.text(), ran.stderr);
            }
        }
    });
    let (requests, notes) = (&home.requests()[earlier..], home.notes());
    assert_eq!(requests.len(), 2 * ROUNDS);
    for path in ["core/a.md", "b.md"] {
        assert_eq!(notes[path].lines().collect::<Vec<_>>(), requests);
    }
    assert_eq!(home.run(&["read", "soul://bea/b.md"]).ok().lines().count(), ROUNDS);
    home.assert_sound(&notes);
}
