//! How the time and memory of import and migration grow with the store.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::bench::{Bench, Sizes};
use crate::home::Home;
use crate::measure::{median, settle_disk};
use crate::process::{output, usage};
use crate::row::{Figure, Row, Target, count};

pub(super) const MEMORY_LIMIT: Figure = Figure::Bytes(256_000_000);

/// Gives the command to time, for a home of this many notes.
type Step = fn(&Home, usize) -> Result<Command>;

/// Each step starts from what the one before it left.
const STEPS: [(&str, Step); 3] = [
    ("`import`", |home, notes| home.import(notes)),
    ("`store migrate`, delta → delta", |home, _| Ok(migrate_to_delta(home, "from-delta"))),
    ("`store migrate`, folder → delta", |home, _| {
        output(&mut home.command(&["store", "migrate", "--to", "folder", "--drop-history"]))?;
        Ok(migrate_to_delta(home, "from-folder"))
    }),
];

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Sizes { usual, large, few_samples, .. } = bench.sizes;
    // The large size is too slow to repeat, so its one run goes amid those at the usual size.
    let (mut sizes, large_turn) = (vec![usual; few_samples], few_samples / 2);
    sizes.insert(large_turn, large);
    let homes = sizes.iter().map(|_| Home::empty(bench)).collect::<Result<Vec<_>>>()?;

    let mut rows = Vec::new();
    for (name, step) in STEPS {
        let mut runs = Vec::new();
        for (home, &notes) in homes.iter().zip(&sizes) {
            let (mut command, store_before) = (step(home, notes)?, home.history_dir().ok());
            settle_disk();
            runs.push(usage(&mut command)?);
            ensure!(Some(home.history_dir()?) != store_before, "{name} made no new store");
            home.check_holds_sealed(notes)?;
        }
        let at_large = runs.remove(large_turn);
        let at_usual = median(runs.iter().map(|run| run.time).collect());
        let (work, peer) = (format!("{name}, {} notes", count(large)), format!("at {}", count(usual)));
        rows.push(Row::new(&work, at_large.time, &peer, at_usual, Target::AtMost(12.0)));
        let peak = Figure::Bytes(at_large.peak_bytes);
        rows.push(Row::new(&format!("{work}, peak memory"), peak, "limit", MEMORY_LIMIT, Target::AtMost(1.0)));
    }
    Ok(rows)
}

fn migrate_to_delta(home: &Home, folder: &str) -> Command {
    let mut command = home.command(&["store", "migrate", "--to", "delta", "--store-dir"]);
    command.arg(home.path().join(folder));
    command
}
