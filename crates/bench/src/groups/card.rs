//! `card` as a whole process, for the owner and for a reader that cannot write.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::bench::Bench;
use crate::home::{Home, card_phrase};
use crate::measure::interleave;
use crate::process::{self, bare_spawn, output};
use crate::row::{Row, Target};

const NOBODY: u32 = 65_534;

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let home = Home::with_soul(bench, bench.sizes.usual)?;
    let row = |work: &str, user: fn(Command) -> Command, has_file: bool| {
        let card: Value = serde_json::from_str(&output(&mut user(home.command(&["card", "--json"])))?)?;
        ensure!(card["path"].is_string() == has_file, "{work}: the bundle's path is {}", card["path"]);
        let [card, spawn] = interleave(
            bench.sizes.many_samples,
            [&mut || process::time(&mut user(home.command(&["card"])), &card_phrase()), &mut || {
                process::time(&mut user(bare_spawn()), "")
            }],
        )?;
        Ok(Row::new(work, card, "spawn", spawn, Target::AtMost(4.5)))
    };

    let owner = row("`card`", |command| command, true)?;
    let saved = while_read_only(home.path(), || row("`card`, read-only, bundle file exists", as_reader, true))?;
    fs::remove_dir_all(home.path().join("bundles"))?;
    let unsaved = while_read_only(home.path(), || row("`card`, read-only, no bundle file", as_reader, false))?;
    Ok(vec![owner, saved, unsaved])
}

/// Root ignores write bits, so it has to become someone else.
fn as_reader(mut command: Command) -> Command {
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

fn while_read_only(home: &Path, work: impl FnOnce() -> Result<Row>) -> Result<Row> {
    let chmod = |mode| output(process::command("chmod").args(["-R", mode]).arg(home));
    chmod("a=rX")?;
    let row = work();
    chmod("u+w")?;
    row
}
