//! What a write prints.

use serde_json::json;
use soulfs_door::{NoteChange, Receipt, Result};

use crate::context::Context;
use crate::output::{lines, one_line};

pub(super) fn print_receipt(context: &Context, receipt: &Receipt) -> Result<()> {
    context.out.result(|| json!(receipt), || describe_receipt(receipt))
}

/// For a command that chooses its changes when it runs. Without a batch, nothing remembers the request id.
pub(super) fn warn_of_unused_id(given_id: Option<&str>) {
    if let Some(id) = given_id {
        crate::output::warn(&format!(
            "nothing was written, so the request id {id:?} stays unused: a repeat would act on what it finds then"
        ));
    }
}

pub(super) fn describe_receipt(receipt: &Receipt) -> String {
    let batch = receipt.seq.map(|seq| format!("batch {seq}, ")).unwrap_or_default();
    let replayed = if receipt.replayed { " (replayed: it had already been applied)" } else { "" };
    match lines(&receipt.changes, describe_change) {
        changes if changes.is_empty() => "nothing to change".to_owned(),
        changes => format!("{changes}{batch}request {}{replayed}", one_line(&receipt.request_id)),
    }
}

fn describe_change(change: &NoteChange) -> String {
    format!("{:12}  {}", change.revision.map_or("removed".to_owned(), |revision| revision.short()), change.id)
}
