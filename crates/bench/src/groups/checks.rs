//! `doctor` and `probe`, whose cost must grow no faster than the notes and the vaults do.

use anyhow::Result;
use soulfs_door::{Change, Request};

use crate::bench::{Bench, Sizes};
use crate::corpus::SOUL;
use crate::home::Home;
use crate::measure::interleave;
use crate::process::{self, output};
use crate::row::{Row, Target, count};

type MakeHome = fn(&Bench, usize) -> Result<Home<'_>>;

pub(super) fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let Sizes { small, usual, few_samples, .. } = bench.sizes;
    let stores: [(&str, usize, MakeHome); 2] = [("notes", usual, with_notes), ("souls", small, with_souls)];
    let mut rows = Vec::new();
    for (what, many, make_home) in stores {
        let few = many / 10;
        let homes = [make_home(bench, many)?, make_home(bench, few)?];
        for command in ["doctor", "probe"] {
            let time = |home: &Home| process::time(&mut home.command(&[command]), "");
            let [own, peer] = interleave(few_samples, [&mut || time(&homes[0]), &mut || time(&homes[1])])?;
            let work = format!("`{command}` among {} {what}", count(many));
            rows.push(Row::new(&work, own, &format!("among {}", count(few)), peer, Target::AtMost(12.0)));
        }
    }
    Ok(rows)
}

fn with_notes(bench: &Bench, notes: usize) -> Result<Home<'_>> {
    Home::with_soul(bench, notes)
}

/// A home with this many vaults, each of which has just its identity note.
fn with_souls(bench: &Bench, souls: usize) -> Result<Home<'_>> {
    let home = Home::empty(bench)?;
    output(&mut home.command(&["init", SOUL]))?;
    let door = home.door()?;
    for number in 1..souls {
        let identity = Change::put(format!("soul://s{number}/s{number}.md").parse()?, "# A soul\n");
        door.vault().create_vault(&format!("s{number}").parse()?)?;
        door.vault().write_batch(&Request::new("bench")?, &[identity])?;
    }
    door.vault().seal(None)?;
    Ok(home)
}
