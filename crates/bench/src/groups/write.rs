//! A durable, versioned write of a note through MCP, beside a durable write that keeps no versions and beside git.

use std::fs;

use anyhow::Result;
use serde_json::json;

use crate::bench::Bench;
use crate::corpus::{note_id, note_path};
use crate::git::Git;
use crate::home::Home;
use crate::measure::{interleave, timed};
use crate::process::output;
use crate::replace::{self, mean_of};
use crate::row::{Row, Target};

/// As many as a store takes between seals, so that each write bears its true share of one.
const WRITES_PER_SAMPLE: usize = 256;
const COMMITS_PER_SAMPLE: usize = 8;

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let (notes, samples) = (bench.sizes.usual, bench.sizes.few_samples * 3);
    let home = Home::with_soul(bench, notes)?;
    let (mut server, history) = (home.serve(&bench.corpus(notes)?)?, home.history()?);
    let imported = history.commits()?;

    let (plain, work_tree, repository) = (bench.own_corpus(notes)?, bench.own_corpus(notes)?, bench.scratch()?);
    let git = Git::init(repository.path(), work_tree.path())?;
    git.add_and_commit("-A")?;
    git.run(&["gc"])?;

    let mut write_note = |note, text: &str| {
        let id = note_id(note);
        // The server replaces only a note that its client has read.
        server.call("read_text_file", json!({ "path": id }))?;
        let (time, _) = server.call("write_file", json!({ "path": id, "content": text }))?;
        server.read(&id, text).map(|_| time)
    };
    // A store seals on the write after it is full. This one puts that at the end of each run, where it finds the
    // run's files still unflushed.
    write_note(0, "One ahead.\n")?;
    let mut write = mean_of(notes, WRITES_PER_SAMPLE, write_note);
    let mut replace = mean_of(notes, WRITES_PER_SAMPLE, |note, text| replace::durably(plain.path(), note, text));
    let mut commit = mean_of(notes, COMMITS_PER_SAMPLE, |note, text| {
        let path = note_path(note);
        let save = || {
            fs::write(work_tree.path().join(&path), text)?;
            git.add_and_commit(&path)
        };
        Ok(timed(save)?.0)
    });
    let [write, replace, commit] = interleave(samples, [&mut write, &mut replace, &mut commit])?;

    // The timed writes alone have sealed as many as they wrote.
    let sealed = imported + samples * WRITES_PER_SAMPLE;
    history.check_commits(sealed)?;
    output(&mut home.command(&["seal"]))?;
    history.check_commits(sealed + 1)?;
    git.check_commits(1 + samples * COMMITS_PER_SAMPLE)?;
    let work = "MCP `write_file` of a note, mean with sealing";
    Ok(vec![
        Row::new(work, write, "durable replace", replace, Target::AtMost(1.8)),
        Row::new(work, write, "`git add` and `commit`", commit, Target::Faster(15.0)),
    ])
}
