//! Keeping lines under the rules that guard them, when they would go to another note.

use std::path::Path;

use soulfs_harness::{HARNESSES, Harness};
use soulfs_home::{GateOptions, Home, open_gate};
use soulfs_vault::NoteId;
use soulfs_vfs::Result;

/// Whether some agent in the project at `root` may read the note `to` more freely than the note `from`.
pub(crate) fn would_lose_a_rule(home: &Home, root: Option<&Path>, from: &NoteId, to: &NoteId) -> Result<bool> {
    let gate = open_gate(home.dir(), root.unwrap_or(Path::new("/")), &GateOptions::default())?;
    let (from, to) = (from.to_string(), to.to_string());
    let loses_for = |harness: &&str| {
        let tools = Harness::named(harness).map_or(&[][..], |harness| harness.tools.reading);
        let mut tools = [""].iter().chain(tools);
        tools.any(|tool| gate.note_verdict(&from, tool, harness) > gate.note_verdict(&to, tool, harness))
    };
    Ok(HARNESSES.iter().any(loses_for))
}
