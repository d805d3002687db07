//! `conflicts`: the clashes that a sync has met, and settling them.

use serde_json::json;
use soulfs_door::operations::{BatchBody, Layer, ListConflicts, ListVaults, WriteBatch};
use soulfs_door::sync::{ClashKind, Conflict};
use soulfs_door::{Change, Error, ErrorCode, NoteId, Result};

use crate::args::sync::ConflictsCommand;
use crate::context::Context;
use crate::output::{counted, lines};

pub(super) fn run(context: &Context, command: Option<ConflictsCommand>) -> Result<()> {
    let door = context.door()?;
    let notes = door.open_for(context.caller()?);
    let mut conflicts = in_every_vault(&notes)?;
    let Some(ConflictsCommand::Settle { id, .. }) = command else {
        let as_text = || match conflicts.is_empty() {
            true => "There is no conflict.".to_owned(),
            false => lines(&conflicts, describe) + "Once a note is as it should be, run `soulfs conflicts settle ID`.",
        };
        return context.out.result(|| json!({ "conflicts": conflicts }), as_text);
    };
    if let Some(id) = id.map(|id| id.parse::<NoteId>()).transpose()? {
        conflicts.retain(|conflict| *conflict.subject() == id || conflict.record == id);
        if conflicts.is_empty() {
            return Err(Error::new(
                ErrorCode::NotFound,
                format!("{id} has no conflict"),
                "`soulfs conflicts` lists them",
            ));
        }
    }
    for conflict in &conflicts {
        let request = context.request(Default::default())?.with_message("settle a conflict");
        notes.run(WriteBatch { body: BatchBody::new(&request, vec![Change::delete(conflict.record.clone())]) })?;
    }
    context
        .out
        .result(|| json!({ "settled": conflicts }), || format!("Settled {}.", counted(conflicts.len(), "conflict")))
}

pub(super) fn in_every_vault(notes: &Layer<'_>) -> Result<Vec<Conflict>> {
    let mut conflicts = Vec::new();
    for vault in notes.run(ListVaults {})?.vaults {
        conflicts.extend(notes.run(ListConflicts { vault })?.conflicts);
    }
    Ok(conflicts)
}

fn describe(conflict: &Conflict) -> String {
    let more = match (&conflict.id, conflict.kind) {
        (None, _) => ". That note has since been moved or deleted".to_owned(),
        (_, ClashKind::Identity) => format!(". Any text that is held is in {}", conflict.record),
        _ => String::new(),
    };
    format!("{}: {}{more}", conflict.subject(), conflict.kind.outcome())
}
