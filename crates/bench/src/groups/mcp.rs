//! The MCP server's start, reads and search by name, beside the two other servers on the same files.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::bench::{Bench, Sizes};
use crate::corpus::{self, note_file, note_id, note_text};
use crate::home::Home;
use crate::mcp::Server;
use crate::measure::interleave;
use crate::peers::{RUST_MCP_FILESYSTEM, SERVER_FILESYSTEM, rust_mcp_filesystem, server_filesystem};
use crate::python_client::PythonClient;
use crate::row::{Row, Target, count};

/// A hundredth of the notes have names that end so.
const NAME_ENDING: &str = "42.md";

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Sizes { usual, many_samples, few_samples, .. } = bench.sizes;
    let (home, dir) = (Home::with_soul(bench, usual)?, bench.corpus(usual)?);
    let (start_ours, start_theirs) = (|| home.serve(&dir), || Server::start(server_filesystem(&dir)?));
    let [start, their_start] =
        interleave(few_samples * 5, [&mut || Ok(start_ours()?.start_time), &mut || Ok(start_theirs()?.start_time)])?;
    // Apart from Node, after which the next process finds the caches cold.
    let start_rust = || Server::start(rust_mcp_filesystem(&dir));
    let [start_beside_rust, rust_start] =
        interleave(many_samples, [&mut || Ok(start_ours()?.start_time), &mut || Ok(start_rust()?.start_time)])?;

    let reader = |mut server: Server, in_vault: bool| {
        let (mut pick, dir) = (corpus::changes(usual), &dir);
        move || {
            let (note, _) = pick();
            server.read(&if in_vault { note_id(note) } else { note_file(dir, note) }, &note_text(note))
        }
    };
    // Enough that Node has compiled its hot code long before the median.
    let [file, note, their_file, rust_file] = interleave(
        many_samples * 15,
        [
            &mut reader(start_ours()?, false),
            &mut reader(start_ours()?, true),
            &mut reader(start_theirs()?, false),
            &mut reader(start_rust()?, false),
        ],
    )?;

    let python_reader = |mut client: PythonClient| {
        let (mut pick, dir) = (corpus::changes(usual), &dir);
        move || {
            let (note, _) = pick();
            client.read(&note_file(dir, note), &note_text(note))
        }
    };
    let [from_python, theirs_from_python] = interleave(
        many_samples * 15,
        [
            &mut python_reader(PythonClient::of(&home.server_command(&dir))?),
            &mut python_reader(PythonClient::of(&server_filesystem(&dir)?)?),
        ],
    )?;

    let mut wanted: Vec<_> =
        (0..usual).map(|note| note_file(&dir, note)).filter(|it| it.ends_with(NAME_ENDING)).collect();
    wanted.sort();
    let searcher = |mut server: Server| {
        let (query, wanted) = (json!({ "path": dir, "pattern": format!("**/*{NAME_ENDING}") }), &wanted);
        move || {
            let (time, text) = server.call("search_files", query.clone())?;
            let mut found: Vec<_> = text.lines().collect();
            found.sort();
            ensure!(found == *wanted, "search_files found other files than the {} wanted:\n{text}", wanted.len());
            Ok(time)
        }
    };
    let [search, their_search] =
        interleave(few_samples * 2 + 1, [&mut searcher(start_ours()?), &mut searcher(start_theirs()?)])?;

    let row = |work: &str, ours, theirs, least| Row::new(work, ours, SERVER_FILESYSTEM, theirs, Target::Faster(least));
    Ok(vec![
        row("MCP start to first reply", start, their_start, 40.0),
        Row::new("MCP start to first reply", start_beside_rust, RUST_MCP_FILESYSTEM, rust_start, Target::AtMost(1.0)),
        row("MCP read of a host file", file, their_file, 5.0),
        Row::new("MCP read of a host file", file, RUST_MCP_FILESYSTEM, rust_file, Target::AtMost(1.0)),
        row("MCP read of a host file, from a Python client", from_python, theirs_from_python, 3.0),
        row("MCP read of a note", note, their_file, 5.0),
        Row::new("MCP read of a note", note, RUST_MCP_FILESYSTEM, rust_file, Target::AtMost(1.0)),
        row(&format!("`search_files` among {} files", count(usual)), search, their_search, 20.0),
    ])
}
