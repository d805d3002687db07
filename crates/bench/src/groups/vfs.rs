//! What policy and claims add to a read from memory, and whether readers hold each other up.

use std::collections::HashMap;
use std::hint::black_box;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use soulfs_door::vfs::{Memory, Mode, ModePolicy, VfsRef};

use crate::bench::Bench;
use crate::corpus;
use crate::measure::{interleave, timed};
use crate::prose::Prose;
use crate::row::{Row, Target};

/// Few enough to stay in the processor's cache, whose misses would hide the difference.
const FILES: usize = 32;
const FILE_BYTES: usize = 3_000;

type Files = HashMap<String, Vec<u8>>;

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let file = |number| {
        let mut bytes = Prose::new(number).markdown(2 * FILE_BYTES).into_bytes();
        bytes.truncate(FILE_BYTES);
        (format!("/notes/{}", corpus::note_path(number)), bytes)
    };
    let files: Files = (0..FILES).map(file).collect();
    let (vfs, rounds) = (holding(&files)?, bench.sizes.many_samples * 25);
    let read_from = |vfs: &VfsRef| {
        let access = vfs.acquire("reader");
        read_all(&files, rounds, |path| Ok(access.read(path)?))
    };
    let (shared, apart) = (|| read_from(&vfs), || read_from(&holding(&files)?));
    let from_map = || read_all(&files, rounds, |path| files.get(path).cloned().context("a file is missing"));
    let sample = |threads, work| Ok(time_on_threads(threads, work)? / (threads * rounds * FILES) as u32);
    let [one, two, two_apart, map] = interleave(
        bench.sizes.few_samples * 25,
        [&mut || sample(1, &shared), &mut || sample(2, &shared), &mut || sample(2, &apart), &mut || {
            sample(1, &from_map)
        }],
    )?;
    let read = "VFS read through policy and claims, memory backend";
    Ok(vec![
        Row::new(read, one, "`HashMap` look-up and copy", map, Target::AtMost(8.0)),
        Row::new("The same on two threads, per read", two, "one thread", one, Target::Faster(1.7)),
        // The most that this machine gives to a second thread just now.
        Row::new("The same, with a VFS for each thread", two_apart, "one thread", one, Target::AnyFaster),
    ])
}

fn holding(files: &Files) -> Result<VfsRef> {
    let vfs = VfsRef::builder().mount("/notes", Memory::new()).policy(ModePolicy::new(Mode::Agent)).build()?;
    for (path, bytes) in files {
        vfs.acquire("writer").write(path, bytes)?;
    }
    Ok(vfs)
}

/// Compares bytes in the first round only, since that costs as much as the copy.
fn read_all(files: &Files, rounds: usize, read: impl Fn(&str) -> Result<Vec<u8>>) -> Result<()> {
    for round in 0..rounds {
        for (path, expected) in files {
            let bytes = black_box(read(black_box(path))?);
            ensure!(bytes.len() == FILE_BYTES && (round > 0 || bytes == *expected), "{path} reads wrongly");
        }
    }
    Ok(())
}

/// The time until each of this many threads has done all of `work`.
fn time_on_threads(threads: usize, work: &(dyn Fn() -> Result<()> + Sync)) -> Result<Duration> {
    let run = || {
        thread::scope(|scope| {
            let running: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            running.into_iter().try_for_each(|thread| thread.join().map_err(|_| anyhow!("a reader panicked"))?)
        })
    };
    Ok(timed(run)?.0)
}
