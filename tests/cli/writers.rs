//! Several processes writing at once.

use serde_json::Value;

use crate::fixtures::{STORES, files_below};
use crate::support::{ADA, Scratch};

const LOG: &str = "soul://ada/log.md";

fn eight_at_once<T: Send>(work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let work = &work;
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..8).map(|writer| scope.spawn(move || work(writer))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn eight_processes_appending_to_one_note_lose_nothing() {
    for store in STORES {
        let scratch = Scratch::new();
        let sent = eight_at_once(|writer| {
            scratch.run(&["init", "ada", "--from", ADA, "--store", store]).ok();
            let lines: Vec<_> = (0..10).map(|turn| format!("{writer} {turn}\n")).collect();
            lines.iter().for_each(|line| drop(scratch.feed(&["append", LOG], line).ok()));
            lines.concat()
        });
        let stored = scratch.run(&["read", LOG]).ok();
        let mut lines: Vec<_> = stored.split_inclusive('\n').collect();
        // Stable, so each writer's own order is checked too.
        lines.sort_by_key(|line| &line[..1]);
        assert_eq!(lines.concat(), sent.concat(), "{store}");
    }
}

#[test]
fn a_retried_request_applies_once() {
    let scratch = Scratch::with_ada();
    let send = |text| scratch.feed(&["append", LOG, "--request-id", "r", "--json"], text);
    let mut receipts = eight_at_once(|_| send("once\n").json());
    scratch.line("seal").ok();
    receipts.push(send("once\n").json());
    let replayed: Vec<Value> = receipts.iter_mut().map(|receipt| receipt["replayed"].take()).collect();
    assert_eq!(replayed.iter().filter(|it| **it == false).count(), 1);
    assert!(receipts.iter().all(|receipt| *receipt == receipts[0]), "{receipts:?}");
    send("twice\n").fails_as_json("request_reused");
    assert_eq!(scratch.run(&["read", LOG]).ok(), "once\n");
}

#[test]
fn exports_to_one_folder_never_mix_up_notes() {
    let scratch = Scratch::new();
    for number in 0..300 {
        scratch.put(&format!("src/{number}.md"), number.to_string());
    }
    scratch.line("import src box").ok();
    eight_at_once(|_| scratch.line("export box out --force").ok());
    assert_eq!(files_below(&scratch.path("out")), files_below(&scratch.path("src")));
}
