//! `grep` as a whole process, of a folder and of a vault, beside ripgrep on the same files.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::bench::Bench;
use crate::corpus::{self, SOUL};
use crate::home::Home;
use crate::measure::{interleave, timed};
use crate::process::{self, output};
use crate::row::{Row, Target, count};

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let notes = bench.sizes.usual;
    let home = Home::with_notes(bench, notes)?;
    let (dir, vault) = (bench.corpus(notes)?.display().to_string(), format!("soul://{SOUL}"));
    // The long words are the rare ones.
    let text = corpus::note_text(0);
    let word = text.split(|c: char| !c.is_alphabetic()).max_by_key(|word| word.len()).context("a note is empty")?;

    let rg = || {
        let mut rg = process::command("rg");
        rg.arg("-n");
        rg
    };
    let expected = matches(&output(rg().args([word, &dir]))?, &dir);
    let sample = |mut command: Command, root: &str| {
        let (time, printed) = timed(|| output(command.args([word, root])))?;
        ensure!(matches(&printed, root) == expected, "{command:?} printed other matches than rg:\n{printed}");
        Ok(time)
    };
    let grep = |root| sample(home.command(&["grep"]), root);
    let [of_folder, of_vault, theirs] = interleave(
        bench.sizes.few_samples * 7,
        [&mut || grep(&dir), &mut || grep(&vault), &mut || sample(rg(), &dir)],
    )?;

    let row = |(what, ours)| {
        let work = format!("`grep` of {what}, {} files, {} matches", count(notes), count(expected.len()));
        Row::new(&work, ours, "`rg -n`", theirs, Target::AtMost(1.1))
    };
    Ok([("a host folder", of_folder), ("a vault", of_vault)].map(row).into())
}

/// Each match's path below `root` and its line number, sorted. Its text is left out, since soulfs clips long lines.
fn matches(printed: &str, root: &str) -> Vec<String> {
    let place = |line: &str| line.strip_prefix(root).unwrap_or(line).split_inclusive(':').take(2).collect();
    let mut places: Vec<String> = printed.lines().map(place).collect();
    places.sort();
    places
}
