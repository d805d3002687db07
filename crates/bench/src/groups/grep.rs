//! `grep` as a whole process, of a folder and of a vault, beside ripgrep and rust-mcp-filesystem on the same files.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::bench::Bench;
use crate::corpus::{self, SOUL};
use crate::home::Home;
use crate::mcp::Server;
use crate::measure::{interleave, timed};
use crate::peers::{RUST_MCP_FILESYSTEM, rust_mcp_filesystem};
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
    // Its start is off the clock, which favours it.
    let mut server = Server::start(rust_mcp_filesystem(Path::new(&dir)))?;
    let mut by_server = || {
        let (time, text) =
            server.call("search_files_content", json!({ "path": dir, "pattern": "*.md", "query": word }))?;
        // It also ignores case, so it may find more.
        let found = matches(&with_paths(&text), &dir);
        ensure!(expected.iter().all(|it| found.contains(it)), "{RUST_MCP_FILESYSTEM} missed a match:\n{text}");
        Ok(time)
    };
    let [of_folder, of_vault, theirs, servers] = interleave(
        bench.sizes.few_samples * 7,
        [&mut || grep(&dir), &mut || grep(&vault), &mut || sample(rg(), &dir), &mut by_server],
    )?;

    let work = |what| format!("`grep` of {what}, {} files, {} matches", count(notes), count(expected.len()));
    Ok(vec![
        Row::new(&work("a host folder"), of_folder, "`rg -n`", theirs, Target::AtMost(1.1)),
        Row::new(&work("a host folder"), of_folder, RUST_MCP_FILESYSTEM, servers, Target::AnyFaster),
        Row::new(&work("a vault"), of_vault, "`rg -n`", theirs, Target::AtMost(1.1)),
    ])
}

/// Puts each file's path before its matches, which rust-mcp-filesystem indents below it.
fn with_paths(reply: &str) -> String {
    let (mut file, mut lines) = ("", String::new());
    for line in reply.lines() {
        match line.strip_prefix("  ") {
            Some(found) => lines += &format!("{file}:{found}\n"),
            None => file = line,
        }
    }
    lines
}

/// Each match's path below `root` and its line number, sorted. Its text is left out, since soulfs clips long lines.
fn matches(printed: &str, root: &str) -> Vec<String> {
    let place = |line: &str| line.strip_prefix(root).unwrap_or(line).split_inclusive(':').take(2).collect();
    let mut places: Vec<String> = printed.lines().map(place).collect();
    places.sort();
    places
}
