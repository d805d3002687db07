//! Each answer is about one state of the store, however busy a writer is.

use std::thread;

use soulfs_door::{Change, Door, DoorOptions, NoteId, Request, SearchQuery};

use crate::remote::served::CLUSTER;
use crate::support::Scratch;

const STEPS: usize = 60;

fn id(name: impl std::fmt::Display) -> NoteId {
    format!("soul://ada/{name}.md").parse().unwrap()
}

fn write(door: &Door, change: Change) {
    door.vault().write_batch(&Request::new("writer").unwrap(), &[change]).unwrap();
}

/// Asks again and again while `step` takes the link in `index` from each note `tN` to the next.
fn ask_while(scratch: &Scratch, step: impl Fn(&Door, usize) + Sync, ask_also: impl Fn(&Door)) {
    let open = || Door::open(&scratch.home(), &DoorOptions::default()).unwrap();
    let (reader, writer) = (open(), open());
    write(&writer, Change::put(id("t0"), "heron"));
    write(&writer, Change::put(id("index"), "[[t0]]"));
    thread::scope(|scope| {
        let writing = scope.spawn(|| (0..STEPS).for_each(|number| step(&writer, number)));
        while !writing.is_finished() {
            for filter in ["", "index"] {
                assert_eq!(reader.links().broken(&"ada".parse().unwrap(), filter).unwrap(), []);
            }
            let outgoing = reader.links().of(&id("index")).unwrap().outgoing;
            assert!(outgoing[0].target.is_some(), "{outgoing:?}");
            ask_also(&reader);
        }
    });
}

fn ask_during_moves(scratch: &Scratch) {
    let step = |door: &Door, number: usize| {
        let moves = [Change::rename(id(format!("t{number}")), id(format!("t{}", number + 1)))];
        door.links().move_notes(&Request::new("writer").unwrap(), &moves, None).unwrap();
    };
    ask_while(scratch, step, |door| {
        let hits = door.search(&SearchQuery::new("heron")).unwrap();
        assert_eq!(hits.len(), 1, "{hits:?}");
        // It may have moved on since, but while it is there the link leads to it.
        if let Ok(links) = door.links().of(&hits[0].id) {
            assert_eq!(links.incoming.len(), 1, "{links:?}");
        }
    });
}

#[test]
fn no_link_is_ever_broken_by_a_move_that_mends_it() {
    ask_during_moves(&Scratch::with_soul("delta", &[]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nor_is_one_on_postgres() {
    let scratch = Scratch::connected(&CLUSTER.database(), "");
    scratch.line("init ada").ok();
    ask_during_moves(&scratch);
}

#[test]
fn nor_is_one_in_a_folder_store_whose_every_state_is_whole() {
    let step = |door: &Door, number: usize| {
        write(door, Change::put(id(format!("t{}", number + 1)), "heron"));
        write(door, Change::edit(id("index"), format!("t{number}"), format!("t{}", number + 1)));
        write(door, Change::delete(id(format!("t{number}"))));
    };
    ask_while(&Scratch::with_soul("folder", &[]), step, |_| {});
}
