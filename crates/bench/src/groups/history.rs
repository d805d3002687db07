//! The size of `history.git` after many small edits, beside what git makes of the same history.

use std::path::Path;

use anyhow::Result;
use soulfs_door::{Change, Request};
use walkdir::WalkDir;

use crate::bench::{Bench, Sizes};
use crate::corpus;
use crate::home::Home;
use crate::row::{Figure, Row, Target, count};

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Sizes { usual, edits, .. } = bench.sizes;
    let home = Home::with_notes(bench, usual)?;
    let (door, history) = (home.door()?, home.history()?);
    let imported = history.commits()?;
    let (ours_before, gits_before) = sizes(bench, &home, imported)?;

    for (note, mut prose) in std::iter::repeat_with(corpus::changes(usual)).take(edits) {
        let line = Change::append(corpus::note_id(note).parse()?, prose.sentence() + "\n");
        door.vault().write_batch(&Request::new("bench")?, &[line])?;
    }
    door.vault().seal(None)?;
    let (ours, gits) = sizes(bench, &home, imported + edits)?;

    let row = |work: &str, ours, gits, target| {
        Row::new(work, Figure::Bytes(ours), "after `git gc`", Figure::Bytes(gits), target)
    };
    let work = format!("`history.git` of {} notes after {} small edits", count(usual), count(edits));
    Ok(vec![
        row(&work, ours, gits, Target::AtMost(2.5)),
        // The imported notes weigh the same on both sides, which flatters the ratio above.
        row("The part of it that the edits added", ours - ours_before, gits - gits_before, Target::None),
    ])
}

/// The bytes of the history as soulfs keeps it, and of a copy that git has packed.
pub(super) fn sizes(bench: &Bench, home: &Home, commits: usize) -> Result<(u64, u64)> {
    let dir = bench.scratch()?;
    let copy = home.history()?.copy_to(dir.path())?;
    // Alone, gc would reuse what soulfs packed. With -F git deltas and compresses every object afresh, with gc's
    // own window and depth, as it does for loose objects.
    copy.run(&["repack", "-a", "-d", "-F"])?;
    copy.run(&["gc"])?;
    copy.check_commits(commits)?;
    Ok((bytes_below(&home.history_dir()?)?, bytes_below(dir.path())?))
}

pub(super) fn bytes_below(dir: &Path) -> Result<u64> {
    WalkDir::new(dir).into_iter().try_fold(0, |total, entry| {
        let metadata = entry?.metadata()?;
        Ok(total + if metadata.is_file() { metadata.len() } else { 0 })
    })
}
