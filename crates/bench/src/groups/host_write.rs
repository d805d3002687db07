//! A durable write and edit of a host file through MCP, beside a bare durable replace.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::corpus::note_file;
use crate::home::Home;
use crate::mcp::Server;
use crate::measure::interleave;
use crate::replace::{self, mean_of};
use crate::row::{Row, Target};

const WRITES_PER_SAMPLE: usize = 32;
/// Long enough to occur only once in a note.
const EDITED_BYTES: usize = 80;

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let notes = bench.sizes.usual;
    let home = Home::empty(bench)?;
    // Each takes every third file of the same folders, since the cost of a new file depends on its folder's place.
    let (corpus, each) = (bench.own_corpus(notes)?, notes / 3);
    let dir = corpus.path();
    let (mut writer, mut editor) = (Server::start(home.mcp(dir))?, Server::start(home.mcp(dir))?);

    let mut write = mean_of(each, WRITES_PER_SAMPLE, |note, text| {
        let path = note_file(dir, 3 * note);
        change(&mut writer, "write_file", json!({ "path": path, "content": text }), &path, text)
    });
    let mut edit = mean_of(each, WRITES_PER_SAMPLE, |note, text| {
        let path = note_file(dir, 3 * note + 1);
        let before = fs::read_to_string(&path)?;
        let [old, new] = [&before, text].map(|it| &it[..it.floor_char_boundary(EDITED_BYTES)]);
        let arguments = json!({ "path": path, "edits": [{ "oldText": old, "newText": new }] });
        change(&mut editor, "edit_file", arguments, &path, &before.replacen(old, new, 1))
    });
    let mut replace = mean_of(each, WRITES_PER_SAMPLE, |note, text| replace::durably(dir, 3 * note + 2, text));
    let [write, edit, replace] = interleave(bench.sizes.few_samples * 7, [&mut write, &mut edit, &mut replace])?;

    let row = |(tool, time)| {
        Row::new(&format!("MCP `{tool}` of a host file"), time, "durable replace", replace, Target::AtMost(1.5))
    };
    Ok([("write_file", write), ("edit_file", edit)].map(row).into())
}

/// The time that a call takes, provided that the file then holds `expected`.
fn change(server: &mut Server, tool: &str, arguments: Value, path: &str, expected: &str) -> Result<Duration> {
    let (time, _) = server.call(tool, arguments)?;
    ensure!(fs::read_to_string(path)? == expected, "{tool} left the wrong text in {path}");
    Ok(time)
}
