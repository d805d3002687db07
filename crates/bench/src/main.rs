//! Measures soulfs beside its peers, and prints a Markdown table.

mod bench;
mod corpus;
mod git;
mod groups;
mod home;
mod machine;
mod mcp;
mod measure;
mod peers;
mod process;
mod prose;
mod python_client;
mod replace;
mod row;

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clap::builder::PossibleValuesParser;
use serde_json::Value;

use crate::bench::{Bench, Sizes};
use crate::groups::GROUPS;

/// Measures soulfs beside its peers, and prints a Markdown table.
#[derive(Parser)]
struct Args {
    /// The groups of rows to measure [default: all]
    #[arg(value_parser = PossibleValuesParser::new(GROUPS.iter().map(|(name, _)| name)))]
    groups: Vec<String>,
    /// Shrink every size, only to see that the benchmark works
    #[arg(long)]
    quick: bool,
    /// Measure this soulfs instead of building one; rows that use the library still use this checkout's
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Where to keep scratch data: on a real disk, with 4 GB free, and open to every user
    #[arg(long, default_value = "/var/tmp")]
    dir: PathBuf,
}

fn main() -> Result<()> {
    let args = Args::parse();
    ensure!(
        args.quick || !cfg!(debug_assertions),
        "some rows run in this process: build with --release, or pass --quick"
    );
    let binary = args.binary.map_or_else(build_soulfs, Ok)?;
    let bench = Bench::new(&args.dir, &binary, if args.quick { Sizes::QUICK } else { Sizes::FULL })?;
    let machine = machine::describe(&bench)?;

    // On a terminal, progress lines would break up a table that was printed as it grew.
    let mut table = row::HEADER.to_owned();
    for (name, measure) in GROUPS {
        if args.groups.is_empty() || args.groups.iter().any(|chosen| chosen == name) {
            eprint!("measuring {name}... ");
            let started = Instant::now();
            let measured = measure(&bench).with_context(|| format!("cannot measure `{name}`"));
            // The rows so far have taken minutes.
            let rows = measured.inspect_err(|_| println!("{table}"))?;
            table.extend(rows.iter().map(|row| format!("\n{row}")));
            eprintln!("{:.0?}", started.elapsed());
        }
    }
    if args.quick {
        println!("**Quick run: the sizes are shrunk, so these figures say nothing about the targets.**\n");
    }
    println!("{table}\n\n{machine}");
    Ok(())
}

fn build_soulfs() -> Result<PathBuf> {
    let mut cargo = process::cargo();
    cargo.args(["build", "--profile", "dist", "--package", "soulfs", "--message-format", "json-render-diagnostics"]);
    let messages = process::output(cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit()))?;
    messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["name"] == "soulfs")
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo built no soulfs binary")
}
