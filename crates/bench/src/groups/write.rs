//! A durable, versioned write of a note, beside a durable write that keeps no versions and beside git.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use soulfs_door::{Change, Expect, Request};

use crate::bench::Bench;
use crate::corpus::{self, SOUL};
use crate::git::Git;
use crate::home::Home;
use crate::measure::{interleave, time_settled};
use crate::row::{Row, Target};

/// As many as a store takes between seals, so that each write bears its true share of one.
const WRITES_PER_SAMPLE: usize = 256;
const COMMITS_PER_SAMPLE: usize = 8;

/// A note's path and its new text.
type Replacement = (String, String);

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let (notes, samples) = (bench.sizes.usual, bench.sizes.few_samples * 3);
    let home = Home::with_notes(bench, notes)?;
    let (door, history) = (home.door()?, home.history()?);
    let imported = history.commits()?;

    let (plain, work_tree, repository) = (bench.scratch()?, bench.scratch()?, bench.scratch()?);
    corpus::write_notes(plain.path(), notes)?;
    corpus::write_notes(work_tree.path(), notes)?;
    let git = Git::init(repository.path(), work_tree.path())?;
    git.add_and_commit("-A")?;
    git.run(&["gc"])?;

    let mut write = mean_of(notes, WRITES_PER_SAMPLE, |replacements| {
        for (path, text) in replacements {
            let change = Change::put(format!("soul://{SOUL}/{path}").parse()?, text.as_str()).expecting(Expect::Any);
            door.vault().write_batch(&Request::new("bench")?, &[change])?;
        }
        door.vault().seal(None)?;
        Ok(())
    });
    let mut replace = mean_of(notes, WRITES_PER_SAMPLE, |replacements| {
        replacements.iter().try_for_each(|(path, text)| replace_durably(&plain.path().join(path), text))
    });
    let mut commit = mean_of(notes, COMMITS_PER_SAMPLE, |replacements| {
        replacements.iter().try_for_each(|(path, text)| {
            fs::write(work_tree.path().join(path), text)?;
            git.add_and_commit(path)
        })
    });
    let [write, replace, commit] = interleave(samples, [&mut write, &mut replace, &mut commit])?;

    ensure!(door.unsealed()? == Some(0), "the writes are not sealed");
    history.check_commits(imported + samples * WRITES_PER_SAMPLE)?;
    git.check_commits(1 + samples * COMMITS_PER_SAMPLE)?;
    let work = "Note write through the library, mean with sealing";
    Ok(vec![
        Row::new(work, write, "durable replace", replace, Target::AtMost(2.5)),
        Row::new(work, write, "`git add` and `commit`", commit, Target::Faster(15.0)),
    ])
}

/// Samples the mean of a run of writes. If turns were single writes, one's sync would flush the other's files.
fn mean_of(
    notes: usize,
    writes: usize,
    mut apply: impl FnMut(&[Replacement]) -> Result<()>,
) -> impl FnMut() -> Result<Duration> {
    let mut changes =
        std::iter::repeat_with(corpus::changes(notes)).map(|(note, mut prose)| (corpus::note_path(note), prose.note()));
    move || {
        let replacements: Vec<_> = changes.by_ref().take(writes).collect();
        Ok(time_settled(|| apply(&replacements))? / writes as u32)
    }
}

fn replace_durably(file: &Path, text: &str) -> Result<()> {
    let temporary = file.with_extension("tmp");
    let mut staged = File::create(&temporary)?;
    staged.write_all(text.as_bytes())?;
    staged.sync_all()?;
    fs::rename(&temporary, file)?;
    Ok(File::open(file.parent().unwrap_or(file))?.sync_all()?)
}
