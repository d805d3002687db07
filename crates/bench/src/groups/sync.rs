//! Sync with a git remote, beside stock git on the same notes and a remote of its own.

use std::fs::{self, File};
use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::bench::{Bench, Sizes};
use crate::corpus::{self, SOUL};
use crate::git::Git;
use crate::home::Home;
use crate::measure::{interleave, settle_disk, timed};
use crate::process::{self, output};
use crate::row::{Figure, Row, Target, count};

const GITS_ROUND: &str = "`git add`, `commit`, `pull --rebase`, `push`";

/// As a URL, so that git takes the way that it takes over a network.
fn url_of(dir: &TempDir) -> String {
    format!("file://{}", dir.path().display())
}

/// A home and a clone with the same notes, each in step with its remote.
struct Pair<'a> {
    home: Home<'a>,
    clone: Git,
    /// The home's remote, the clone's, and the clone's files.
    dirs: [TempDir; 3],
    clone_time: Duration,
}

impl<'a> Pair<'a> {
    fn new(bench: &'a Bench, notes: usize) -> Result<Self> {
        let (home, dirs) = (Home::with_notes(bench, notes)?, [bench.scratch()?, bench.scratch()?, bench.scratch()?]);
        let remote = Git::init_bare(dirs[0].path())?;
        output(&mut home.command(&["sync", "add", &url_of(&dirs[0]), "--manual"]))?;
        remote.check_files(notes)?;
        remote.copy_to(dirs[1].path())?;
        settle_disk();
        let (clone_time, clone) = timed(|| Git::clone_of(&url_of(&dirs[1]), dirs[2].path()))?;
        Ok(Self { home, clone, dirs, clone_time })
    }

    fn round(&self) -> Result<Duration> {
        let line = self.home.path().join("line");
        fs::write(&line, "One more line.\n")?;
        output(self.home.command(&["append", &corpus::note_id(0)]).stdin(File::open(line)?))?;
        process::time(&mut self.home.command(&["sync"]), "sent 1")
    }

    fn idle(&self) -> Result<Duration> {
        process::time(&mut self.home.command(&["sync"]), "in step")
    }

    /// Changes a note in the clone, and gives its path.
    fn edit_clone(&self) -> Result<String> {
        let note = format!("{SOUL}/{}", corpus::note_path(0));
        File::options().append(true).open(self.dirs[2].path().join(&note))?.write_all(b"One more line.\n")?;
        Ok(note)
    }

    /// The remote checks each commit that it is given against its whole tree, whoever pushes.
    fn gits_push(&self) -> Result<Duration> {
        self.clone.add_and_commit(&self.edit_clone()?)?;
        Ok(timed(|| self.clone.run(&["push", "--quiet"]))?.0)
    }

    fn gits_round(&self) -> Result<Duration> {
        let note = self.edit_clone()?;
        let round = || {
            self.clone.add_and_commit(&note)?;
            self.clone.run(&["pull", "--rebase", "--quiet"])?;
            self.clone.run(&["push", "--quiet"])
        };
        Ok(timed(round)?.0)
    }

    fn gits_fetch(&self) -> Result<Duration> {
        Ok(timed(|| self.clone.run(&["fetch", "--quiet"]))?.0)
    }
}

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Sizes { small, large, few_samples, .. } = bench.sizes;
    let (few, many) = (Pair::new(bench, small)?, Pair::new(bench, large)?);
    let second_machine = Home::empty(bench)?;
    settle_disk();
    let first = process::usage(&mut second_machine.command(&["sync", "add", &url_of(&many.dirs[0]), "--manual"]))?;
    let last = output(&mut second_machine.command(&["read", &corpus::note_id(large - 1)]))?;
    ensure!(last == corpus::note_text(large - 1), "the last note has not come through");

    let samples = few_samples * 7;
    let [round, large_round, gits_round, gits_large_round, push, large_push] = interleave(
        samples,
        [
            &mut || few.round(),
            &mut || many.round(),
            &mut || few.gits_round(),
            &mut || many.gits_round(),
            &mut || few.gits_push(),
            &mut || many.gits_push(),
        ],
    )?;
    let (own_part, large_own_part) = (round.saturating_sub(push), large_round.saturating_sub(large_push));
    let [idle, large_idle, fetch] =
        interleave(samples, [&mut || few.idle(), &mut || many.idle(), &mut || few.gits_fetch()])?;
    let (work, at_small) =
        (|what: &str, notes| format!("`sync`, {what}, {} notes", count(notes)), format!("at {}", count(small)));
    let (peak, limit) = (Figure::Bytes(first.peak_bytes), Figure::Bytes(256_000_000));
    Ok(vec![
        Row::new(&work("one change", small), round, GITS_ROUND, gits_round, Target::AtMost(1.0)),
        Row::new(&work("one change", large), large_round, GITS_ROUND, gits_large_round, Target::AtMost(1.0)),
        Row::new(&work("one change", large), large_round, &at_small, round, Target::AtMost(1.5)),
        Row::new(
            &work("one change less a `git push`", large),
            large_own_part,
            &at_small,
            own_part,
            Target::AtMost(1.5),
        ),
        Row::new(&work("idle", small), idle, "`git fetch`", fetch, Target::AtMost(1.5)),
        Row::new(&work("idle", large), large_idle, &at_small, idle, Target::AtMost(1.5)),
        Row::new(&work("a new machine", large), first.time, "`git clone`", many.clone_time, Target::AtMost(3.0)),
        Row::new(&work("its peak memory", large), peak, "limit", limit, Target::AtMost(1.0)),
    ])
}
