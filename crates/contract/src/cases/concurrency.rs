//! Several handles on one store, at the same time.

use std::sync::Barrier;
use std::thread;

use soulfs_vault::{Capability, Change, Revision, Vault};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::store::{Store, append, by, create, desk, edit, id, overwrite, request, vault};

const WRITERS: usize = 4;
const ROUNDS: usize = 10;

/// Runs `work` on several threads at once. Each pair shares a handle, so that both kinds of contention occur.
fn race<T: Send>(store: &Store, work: impl Fn(&Vault, usize) -> T + Sync) -> Vec<T> {
    let handles: Vec<_> = (0..WRITERS / 2).map(|_| store.another_handle()).collect();
    let start = Barrier::new(WRITERS);
    let run = |writer: usize| {
        start.wait();
        work(&handles[writer / 2], writer)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..WRITERS).map(|writer| scope.spawn(move || run(writer))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn write_rounds(store: &Store, change: impl Fn(usize, usize) -> Change + Sync) {
    race(store, |handle, writer| {
        for round in 0..ROUNDS {
            handle.write_batch(&by("ann"), &[change(writer, round)]).unwrap();
        }
    });
}

#[track_caller]
fn assert_one_winner<T>(outcomes: &[Result<T>], losers_get: ErrorCode) -> usize {
    let failures: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err().map(Error::code)).collect();
    assert_eq!(failures, [losers_get; WRITERS - 1]);
    outcomes.iter().position(Result::is_ok).unwrap()
}

pub(crate) fn a_write_is_seen_at_once_through_another_handle(store: Store) {
    let other = store.another_handle();
    for text in ["one", "two", "one"] {
        store.apply(overwrite("a.md", text));
        assert_eq!(other.read(&id("a.md")).unwrap().bytes, text.as_bytes());
        assert_eq!(other.list(&desk(), "").unwrap()[0].revision, Revision::of(text.as_bytes()));
    }
}

pub(crate) fn concurrent_appends_all_land_and_are_numbered_without_gaps(store: Store) {
    write_rounds(&store, |writer, round| append("log.md", format!("{writer} {round}\n")));
    let log = store.text("log.md");
    for writer in 0..WRITERS {
        let rounds = log.lines().filter_map(|line| line.strip_prefix(&format!("{writer} "))?.parse::<usize>().ok());
        assert!(rounds.eq(0..ROUNDS), "{log}");
    }
    let Some(events) = store.given(Capability::ReplayableEvents, || store.replay(&desk(), 0)) else { return };
    assert!(events.iter().map(|event| event.seq as usize).eq(1..=WRITERS * ROUNDS), "{events:?}");
}

pub(crate) fn concurrent_edits_of_different_lines_all_land(store: Store) {
    let line = |writer, round| format!("writer {writer} is at {round}\n");
    let note = |round| (0..WRITERS).map(|writer| line(writer, round)).collect::<String>();
    store.apply(create("a.md", note(0)));
    write_rounds(&store, |writer, round| edit("a.md", &line(writer, round), &line(writer, round + 1)));
    assert_eq!(store.text("a.md"), note(ROUNDS));
}

pub(crate) fn one_of_the_writers_that_expect_a_revision_wins(store: Store) {
    store.apply(create("a.md", "base"));
    let outcomes = race(&store, |handle, writer| {
        handle.write_batch(&by("ann"), &[create("a.md", writer.to_string()).expecting(Revision::of(b"base"))])
    });
    let winner = assert_one_winner(&outcomes, ErrorCode::RevisionConflict);
    assert_eq!(store.text("a.md"), winner.to_string());
}

pub(crate) fn one_of_several_racing_spellings_wins(store: Store) {
    let names: [_; WRITERS] = ["ab/1.md", "Ab/2.md", "aB/3.md", "AB/4.md"];
    let outcomes = race(&store, |handle, writer| handle.write_batch(&by("ann"), &[create(names[writer], "x")]));
    let winner = assert_one_winner(&outcomes, ErrorCode::InvalidNoteId);
    assert_eq!(store.paths(""), [names[winner]]);
}

pub(crate) fn racing_retries_apply_once(store: Store) {
    let receipts = race(&store, |handle, _| handle.write_batch(&request("r"), &[append("a.md", "once")]).unwrap());
    assert_eq!(receipts.iter().filter(|receipt| !receipt.replayed).count(), 1);
    assert_eq!(store.text("a.md"), "once");
}

pub(crate) fn racing_creations_of_a_soul_all_succeed(store: Store) {
    let notes = race(&store, |handle, _| handle.create_soul(&by("ann"), &vault("ada")).unwrap());
    assert_eq!(notes, vec![id("soul://ada/Ada.md"); WRITERS]);
    assert_eq!(store.list(&vault("ada"), "").unwrap().len(), 2);
}

/// Calls `look` over and over while another thread writes each round's batch.
fn look_during_writes(store: &Store, batch: impl Fn(u8) -> Vec<Change> + Send, look: impl Fn()) {
    let handle = store.another_handle();
    thread::scope(|scope| {
        let writer = scope.spawn(move || (1..40).try_for_each(|n| handle.write_batch(&by("bob"), &batch(n)).map(drop)));
        while !writer.is_finished() {
            look();
        }
        writer.join().unwrap().unwrap();
    });
    look();
}

pub(crate) fn readers_never_see_part_of_a_note(store: Store) {
    const SIZE: usize = 32 << 10;
    store.apply(create("a.md", [0; SIZE]));
    let look = || {
        let note = store.read(&id("a.md")).unwrap();
        assert_eq!(note.revision, Revision::of(&note.bytes));
        assert!(note.bytes == [note.bytes[0]; SIZE]);
        assert_eq!(store.paths(""), ["a.md"]);
    };
    look_during_writes(&store, |round| vec![overwrite("a.md", [round; SIZE])], look);
}

fn three_notes_holding(round: u8) -> Vec<Change> {
    ["a.md", "m/m.md", "z.md"].map(|name| overwrite(name, [round])).into()
}

fn contents(store: &Store, mut after_each_note: impl FnMut()) -> Vec<u8> {
    let mut contents = Vec::new();
    let visit = store.for_each_note(&desk(), |note| {
        contents.extend(note.bytes);
        after_each_note();
        Ok(())
    });
    visit.unwrap();
    contents
}

pub(crate) fn readers_see_a_batch_whole_or_not_at_all(store: Store) {
    let Some(_) = store.apply_together(&three_notes_holding(0)) else { return };
    look_during_writes(&store, three_notes_holding, || {
        let seen = contents(&store, || {});
        assert_eq!(seen, [seen[0]; 3]);
    });
}

pub(crate) fn a_reader_keeps_its_snapshot_and_holds_up_no_writer(store: Store) {
    let Some(_) = store.apply_together(&three_notes_holding(0)) else { return };
    let other = store.another_handle();
    assert_eq!(contents(&store, || drop(other.write_batch(&by("bob"), &three_notes_holding(1)).unwrap())), [0; 3]);
    assert_eq!(contents(&store, || {}), [1; 3]);
}
