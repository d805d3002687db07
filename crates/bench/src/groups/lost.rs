//! Lost updates: edits of one file that a server reported as done, and that the file does not hold in the end.
//!
//! Each edit changes a line of its own, so none conflicts with another. One that is refused is not counted.

use std::path::Path;
use std::process::Command;
use std::{fs, thread};

use anyhow::{Result, ensure};
use serde_json::json;

use crate::bench::Bench;
use crate::home::Home;
use crate::mcp::Server;
use crate::peers::{RUST_MCP_FILESYSTEM, SERVER_FILESYSTEM, rust_mcp_filesystem, server_filesystem};
use crate::row::{Figure, Row, Target};

const EDITS: usize = 200;

#[derive(Clone, Copy)]
struct Load {
    processes: usize,
    /// How many calls each process is sent before it answers one.
    calls_at_once: usize,
}

const LOADS: [(&str, Load); 2] = [
    ("4 server processes", Load { processes: 4, calls_at_once: 1 }),
    ("4 parallel calls in one server", Load { processes: 1, calls_at_once: 4 }),
];

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let home = Home::empty(bench)?;
    let mut rows = Vec::new();
    for (name, load) in LOADS {
        let work = format!("Edits lost, of those reported done: {EDITS} to one file from {name}");
        let ours = count_lost(bench, load, |dir| Ok(home.mcp(dir)))?;
        let node = count_lost(bench, load, server_filesystem)?;
        let rust = count_lost(bench, load, |dir| Ok(rust_mcp_filesystem(dir)))?;
        rows.push(Row::new(&work, ours, SERVER_FILESYSTEM, node, Target::Zero));
        rows.push(Row::new(&work, ours, RUST_MCP_FILESYSTEM, rust, Target::Zero));
    }
    Ok(rows)
}

fn count_lost(bench: &Bench, load: Load, serve: impl Fn(&Path) -> Result<Command>) -> Result<Figure> {
    let dir = bench.scratch()?;
    let (file, tasks) = (dir.path().join("tasks.md"), Vec::from_iter(0..EDITS));
    fs::write(&file, tasks.iter().map(|&task| line(task, "open") + "\n").collect::<String>())?;
    let servers = (0..load.processes).map(|_| Server::start(serve(dir.path())?)).collect::<Result<Vec<_>>>()?;

    let done = thread::scope(|scope| {
        let (shares, file) = (servers.into_iter().zip(tasks.chunks(EDITS / load.processes)), &file);
        let clients =
            Vec::from_iter(shares.map(|(server, share)| scope.spawn(move || close(server, file, share, load))));
        clients.into_iter().map(|client| client.join().expect("a client does not panic")).collect::<Result<Vec<_>>>()
    })?
    .concat();
    ensure!(!done.is_empty(), "{:?} reported no edit as done", serve(dir.path())?);

    let text = fs::read_to_string(&file)?;
    let lost = done.iter().filter(|&&task| !text.contains(&line(task, "closed"))).count();
    Ok(Figure::Lost { lost, done: done.len() })
}

/// Edits the line of each task, and gives the tasks that the server reported as done.
fn close(mut server: Server, file: &Path, tasks: &[usize], load: Load) -> Result<Vec<usize>> {
    let edit = |&task: &usize| json!({ "path": file, "edits": [{ "oldText": line(task, "open"), "newText": line(task, "closed") }] });
    let mut done = Vec::new();
    for together in tasks.chunks(load.calls_at_once) {
        let reported = server.in_parallel("edit_file", together.iter().map(edit))?;
        done.extend(together.iter().zip(reported).filter_map(|(&task, is_done)| is_done.then_some(task)));
    }
    Ok(done)
}

fn line(task: usize, state: &str) -> String {
    format!("- Task {task:03} is {state}.")
}
