//! Taking samples.

use std::time::{Duration, Instant};

use anyhow::Result;

pub(crate) fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(Duration, T)> {
    let started = Instant::now();
    let result = work()?;
    Ok((started.elapsed(), result))
}

/// Writes out dirty pages, so that what comes next does not pay for them.
pub(crate) fn settle_disk() {
    rustix::fs::sync();
}

/// The time that `work` takes on a settled disk.
pub(crate) fn time_settled(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    settle_disk();
    Ok(timed(work)?.0)
}

/// The median of each contender's samples. They take turns, and turns at going first, so that noise hits all alike.
pub(crate) fn interleave<const N: usize>(
    samples: usize,
    contenders: [&mut dyn FnMut() -> Result<Duration>; N],
) -> Result<[Duration; N]> {
    settle_disk();
    let mut times = [const { Vec::new() }; N];
    for round in 0..samples {
        for turn in (round..round + N).map(|turn| turn % N) {
            times[turn].push(contenders[turn]()?);
        }
    }
    Ok(times.map(median))
}

pub(crate) fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
