//! The MCP server's resident memory: when idle, and after more paths than it could afford to remember.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::bench::{Bench, Sizes};
use crate::corpus::{note_file, note_id, note_text};
use crate::home::Home;
use crate::mcp::Server;
use crate::peers::{RUST_MCP_FILESYSTEM, SERVER_FILESYSTEM, rust_mcp_filesystem, server_filesystem};
use crate::row::{Figure, Row, Target, count};

const LIMIT: u64 = 20_000_000;
/// How many times as many paths are asked for as there are files.
const PATHS_PER_FILE: usize = 10;
/// The server queues whatever it is sent, so with no bound this would measure the queue.
const CALLS_IN_FLIGHT: usize = 100;

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Sizes { usual, large, .. } = bench.sizes;
    let (home, dir) = (Home::with_soul(bench, usual)?, bench.corpus(large)?);
    let (mut ours, mut theirs) = (home.serve(&dir)?, Server::start(server_filesystem(&dir)?)?);
    let mut rust = Server::start(rust_mcp_filesystem(&dir))?;
    // A server that has yet to open its store would look smaller than it is.
    ours.read(&note_id(0), &note_text(0))?;
    theirs.read(&note_file(&dir, 0), &note_text(0))?;
    rust.read(&note_file(&dir, 0), &note_text(0))?;
    let (idle, their_idle, rust_idle) = (ours.resident_bytes()?, theirs.resident_bytes()?, rust.resident_bytes()?);

    let paths = large * PATHS_PER_FILE;
    let early = resident_after(&mut ours, &dir, large, 0..large)?;
    let late = resident_after(&mut ours, &dir, large, large..paths)?;

    let row = |work: &str, ours, peer_name: &str, peer, target| {
        Row::new(work, Figure::Bytes(ours), peer_name, Figure::Bytes(peer), target)
    };
    let at_rest = "Idle MCP server, resident";
    let after = format!("The same after {} distinct paths, {} of them files", count(paths), count(large));
    Ok(vec![
        row(at_rest, idle, "limit", LIMIT, Target::AtMost(1.0)),
        row(at_rest, idle, SERVER_FILESYSTEM, their_idle, Target::None),
        row(at_rest, idle, RUST_MCP_FILESYSTEM, rust_idle, Target::None),
        row(&after, late, "limit", LIMIT, Target::AtMost(1.0)),
        // Flat means that ten times the paths add at most a tenth.
        row(&after, late, &format!("after {}", count(large)), early, Target::AtMost(1.1)),
    ])
}

fn resident_after(server: &mut Server, dir: &Path, files: usize, turns: Range<usize>) -> Result<u64> {
    let path = |turn| match note_at(turn, files) {
        Some(note) => note_file(dir, note),
        None => format!("{}/missing-{turn}.md", dir.display()),
    };
    for first in turns.clone().step_by(CALLS_IN_FLIGHT) {
        let batch = first..turns.end.min(first + CALLS_IN_FLIGHT);
        let replies = server.pipeline("read_text_file", batch.clone().map(|turn| json!({ "path": path(turn) })))?;
        for (turn, reply) in batch.zip(replies) {
            let is_right =
                note_at(turn, files).map_or_else(|| reply.contains("not_found"), |it| reply == note_text(it));
            ensure!(is_right, "{} gave {reply:?}", path(turn));
        }
    }
    server.resident_bytes()
}

/// The note that a turn reads, unless it asks for a missing path.
///
/// Half the notes come first, to fill every bounded cache. The rest are spread evenly, so that a leak of either kind
/// shows between the two figures.
fn note_at(turn: usize, files: usize) -> Option<usize> {
    let (half, stride) = (files / 2, 2 * PATHS_PER_FILE - 1);
    match turn.checked_sub(half) {
        None => Some(turn),
        Some(later) => later.is_multiple_of(stride).then_some(half + later / stride),
    }
}
