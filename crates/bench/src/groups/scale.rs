//! Commands whose cost must not depend on the size of the store.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::bench::{Bench, Sizes};
use crate::corpus::{self, note_id};
use crate::home::{Home, card_phrase};
use crate::measure::interleave;
use crate::process::{self, output};
use crate::prose::Prose;
use crate::row::{Row, Target, count};

/// Times one command, given a note and a writer of new text for it.
type Sample = fn(&Home, (usize, Prose)) -> Result<Duration>;

/// `write` comes last, since `read` expects the corpus as it was imported.
const COMMANDS: [(&str, Sample); 3] = [("card", card), ("read", read), ("write", write)];

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Sizes { small, large, many_samples, .. } = bench.sizes;
    let (large_home, small_home) = (Home::with_soul(bench, large)?, Home::with_soul(bench, small)?);
    let row = |(name, sample): (&str, Sample)| {
        let (mut large_change, mut small_change) = (corpus::changes(large), corpus::changes(small));
        let mut on_large = || sample(&large_home, large_change());
        let mut on_small = || sample(&small_home, small_change());
        let [at_large, at_small] = interleave(many_samples, [&mut on_large, &mut on_small])?;
        let work = format!("`{name}` among {} notes", count(large));
        Ok(Row::new(&work, at_large, &format!("among {}", count(small)), at_small, Target::AtMost(1.25)))
    };
    COMMANDS.into_iter().map(row).collect()
}

fn card(home: &Home, _: (usize, Prose)) -> Result<Duration> {
    process::time(&mut home.command(&["card"]), &card_phrase())
}

fn read(home: &Home, (note, _): (usize, Prose)) -> Result<Duration> {
    process::time(&mut home.command(&["read", &note_id(note)]), &corpus::note_text(note))
}

fn write(home: &Home, (note, mut prose): (usize, Prose)) -> Result<Duration> {
    let (id, text) = (note_id(note), prose.note());
    // A note fits in a pipe's buffer.
    let (stdin, mut feed) = io::pipe()?;
    feed.write_all(text.as_bytes())?;
    drop(feed);
    let time = process::time(home.command(&["write", &id, "--force"]).stdin(stdin), "")?;
    ensure!(output(&mut home.command(&["read", &id]))? == text, "{id} was not written");
    Ok(time)
}
