//! Many appends to one note: the room that they take, and what they add to the cost of an undo.

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use soulfs_contract::Cluster;
use soulfs_door::{Change, Request};

use super::history::{bytes_below, sizes};
use crate::bench::Bench;
use crate::corpus::SOUL;
use crate::home::Home;
use crate::measure::interleave;
use crate::process::{self, output};
use crate::prose::Prose;
use crate::row::{Figure, Row, Target, count};

/// The tables with their indexes, TOAST and dead rows.
const DATABASE_BYTES: &str =
    "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname = 'soulfs'";
/// Long enough for a seal to remove the files that the last appends displaced.
const GRACE: Duration = Duration::from_secs(if cfg!(target_os = "linux") { 2 } else { 11 });

/// A delta store after some appends, and the room that it took as soon as they were sealed.
struct Delta<'a> {
    home: Home<'a>,
    whole_store: u64,
    history: u64,
    after_gc: u64,
}

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let (many, few) = (2 * bench.sizes.edits, bench.sizes.edits / 5);
    let undos = bench.sizes.many_samples.min(31);
    let dir = bench.scratch()?;
    let cluster = Cluster::start(dir.path());

    let on_postgres = |appends| {
        let (home, url) = (Home::empty(bench)?, cluster.database());
        output(&mut home.command(&["store", "connect", &url]))?;
        fill(&home, undos, appends)?;
        anyhow::Ok((home, cluster.sql(&url, DATABASE_BYTES).trim().parse::<u64>()?))
    };
    // Nothing is timed yet, so the two stores fill at once.
    let (deltas, databases) = thread::scope(|scope| {
        let databases = scope.spawn(|| anyhow::Ok([on_postgres(many)?, on_postgres(few)?]));
        let deltas = on_delta(bench, undos, many).and_then(|large| Ok([large, on_delta(bench, undos, few)?]));
        (deltas, databases.join().expect("filling the databases panicked"))
    });
    let ([large, small], [(large_database, large_bytes), (small_database, small_bytes)]) = (deltas?, databases?);

    let mut rows = Vec::new();
    for (appends, delta) in [(few, &small), (many, &large)] {
        let work = format!("`history.git` after {} appends to one note", count(appends));
        let [own, gits] = [delta.history, delta.after_gc].map(Figure::Bytes);
        rows.push(Row::new(&work, own, "after `git gc`", gits, Target::AtMost(3.0)));
    }
    let (after_many, after_few) = (format!("after {} appends", count(many)), format!("after {}", count(few)));
    for (what, own, peer) in [
        ("`history.git`", large.history, small.history),
        ("The whole delta store", large.whole_store, small.whole_store),
        ("PostgreSQL's tables", large_bytes, small_bytes),
    ] {
        let [own, peer] = [own, peer].map(Figure::Bytes);
        rows.push(Row::new(&format!("{what} {after_many}"), own, &after_few, peer, Target::AtMost(12.0)));
    }

    thread::sleep(GRACE);
    [&large.home, &small.home].into_iter().try_for_each(|home| output(&mut home.command(&["seal"])).map(drop))?;
    let ((_large_server, large_client), (_small_server, small_client)) =
        (large.home.with_client()?, small.home.with_client()?);
    for (store, first_note, homes) in [
        ("delta", 0, [&large.home, &small.home]),
        ("PostgreSQL", 0, [&large_database, &small_database]),
        ("through a server", undos, [&large_client, &small_client]),
    ] {
        let [mut on_large, mut on_small] = homes.map(|home| undo_each(home, "early", first_note));
        let [own, peer] = interleave(undos, [&mut on_large, &mut on_small])?;
        let work = format!("`undo --request` of an earlier write, {store}, {after_many}");
        rows.push(Row::new(&work, own, &after_few, peer, Target::AtMost(1.25)));
    }

    // This one reads, merges and writes the note itself, which is ten times as long.
    let [mut on_large, mut on_small] = [&large.home, &small.home].map(|home| undo_each(home, "last", 0));
    let [own, peer] = interleave(undos.min(few), [&mut on_large, &mut on_small])?;
    let work = format!("`undo --request` of one of the last appends, delta, {after_many}");
    rows.push(Row::new(&work, own, &after_few, peer, Target::None));
    Ok(rows)
}

fn on_delta(bench: &Bench, undos: usize, appends: usize) -> Result<Delta<'_>> {
    let home = Home::empty(bench)?;
    fill(&home, undos, appends)?;
    let whole_store = bytes_below(home.history_dir()?.parent().context("the history is in no store")?)?;
    let (history, after_gc) = sizes(bench, &home, home.history()?.commits()?)?;
    Ok(Delta { home, whole_store, history, after_gc })
}

/// Writes twice `undos` small notes, under the request ids `early-0` and up. Then appends to one other note, under
/// ids that count down to `last-0`, and seals.
fn fill(home: &Home, undos: usize, appends: usize) -> Result<()> {
    output(&mut home.command(&["init", SOUL]))?;
    let (door, mut prose) = (home.door()?, Prose::new(0));
    let mut append = |path: &str, request_id: String| {
        let line = Change::append(format!("soul://{SOUL}/{path}").parse()?, format!("- {}\n", prose.sentence()));
        door.vault().write_batch(&Request::new("bench")?.with_id(request_id), &[line])?;
        anyhow::Ok(())
    };
    for note in 0..2 * undos {
        append(&format!("early/{note}.md"), format!("early-{note}"))?;
    }
    for left in (0..appends).rev() {
        append("MEMORY.md", format!("last-{left}"))?;
    }
    door.vault().seal(None)?;
    Ok(())
}

/// Times the undo of another request at each call: `KIND-NUMBER`, from the number `first` up.
fn undo_each<'a>(home: &'a Home, kind: &'a str, first: usize) -> impl FnMut() -> Result<Duration> + 'a {
    let mut number = first;
    move || {
        let request_id = format!("{kind}-{number}");
        number += 1;
        process::time(&mut home.command(&["undo", SOUL, "--request", &request_id]), "soul://")
    }
}
