//! A sealed import beside git's first commit of the same files.

use anyhow::Result;

use crate::bench::Bench;
use crate::git::Git;
use crate::home::Home;
use crate::measure::{interleave, time_settled};
use crate::process::output;
use crate::row::{Row, Target, count};

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    [bench.sizes.usual / 2, bench.sizes.usual].into_iter().map(|notes| row_for(bench, notes)).collect()
}

fn row_for(bench: &Bench, notes: usize) -> Result<Row> {
    let corpus = bench.corpus(notes)?;
    // Kept to the end, since a file system can be slow to create files just after many were deleted.
    let (mut homes, mut repositories) = (Vec::new(), Vec::new());
    let mut import = || {
        let home = homes.push_mut(Home::empty(bench)?);
        let time = time_settled(|| output(&mut home.import(notes)?).map(drop))?;
        home.check_holds_sealed(notes).map(|()| time)
    };
    let mut commit = || {
        let git = Git::init(repositories.push_mut(bench.scratch()?).path(), &corpus)?;
        let time = time_settled(|| git.add_and_commit("-A"))?;
        git.check_files(notes).map(|()| time)
    };
    let [import, commit] = interleave(bench.sizes.few_samples, [&mut import, &mut commit])?;
    let work = format!("`import` of {} notes, sealed", count(notes));
    Ok(Row::new(&work, import, "`git add -A` and `commit`", commit, Target::Faster(3.0)))
}
