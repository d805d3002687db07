//! The `message` and the `request_id` of the file tools. Only a note has a history that can keep them.

use std::collections::VecDeque;

use serde_json::Value;
use soulfs_door::operations::RequestBody;
use soulfs_door::{Error, ErrorCode};

use super::notes::{SentBatch, write_changes};
use super::work::{Answer, Work, is_note};
use super::{edit, moving, write};
use crate::reply::Failure;
use crate::sent_change::Fields;

const MESSAGE_NOT_KEPT: &str = "\nThe message was not recorded, since only a note has a history of messages.";

/// Calls `tool`, which is one of the five that write, edit, append to, move or delete a file.
pub(super) fn change_file(work: &mut Work<'_>, tool: &str, recent: &mut VecDeque<SentBatch>) -> Answer {
    let takes_expect = matches!(tool, "write_file" | "delete_file");
    if work.is_over_http() && !takes_expect && work.args.optional::<String>("expect")?.is_some() {
        return Err(work.args.wrong("it has no `expect`, so nothing was done; leave that out, or use write_notes"));
    }
    let message = work.args.optional::<String>("message")?;
    if let Some(message) = &message {
        work.access.explain(message);
    }
    // Looked at before the tool takes its arguments, and only if there is a message.
    let reaches_no_note = message.is_some() && !names_a_note(work);
    let remark = if reaches_no_note { MESSAGE_NOT_KEPT } else { "" };
    work.budget = work.budget.after(remark);
    let reply = match tool {
        "edit_file" => edit::edit_file(work),
        "move_file" => moving::move_file(work),
        _ if let Some(id) = work.args.optional("request_id")? => {
            apply_once(work, tool, recent, RequestBody { request_id: Some(id), actor: None, message })
        }
        // Only a batch can expect a revision.
        _ if takes_expect && work.is_over_http() => {
            apply_once(work, tool, recent, RequestBody { request_id: None, actor: None, message })
        }
        "write_file" => write::write_file(work),
        "append_file" => write::append_file(work),
        _ => write::delete_file(work),
    };
    Ok(reply? + remark)
}

fn names_a_note(work: &Work<'_>) -> bool {
    let paths = ["path", "source", "destination"].into_iter().filter_map(|name| work.args.peek(name)?.as_str());
    let mut resolved = paths.filter_map(|typed| work.access.resolve(&work.namespace.absolute(typed).ok()?).ok());
    resolved.any(|path| is_note(&path))
}

/// Makes the call as a batch of one change, since it is a batch that a vault remembers by its request id.
fn apply_once(work: &mut Work<'_>, tool: &str, recent: &mut VecDeque<SentBatch>, request: RequestBody) -> Answer {
    let place = work.place("path")?;
    let mut change = change_of(work, tool)?;
    if work.is_over_http()
        && let Some(revision) = work.args.optional::<String>("expect")?
    {
        change.insert("expect".to_owned(), revision.into());
    }
    work.args.finish()?;
    let id = work.resolve(&place)?;
    let is_one_note = is_note(&id) && id.ends_with(".md");
    if work.is_over_http() && !is_one_note {
        let hint = "give the id of one note, which ends in .md; write_notes changes several at once";
        return Err(Error::new(ErrorCode::InvalidNoteId, format!("{id} is not a note"), hint).into());
    }
    let Some(door) = work.namespace.door().filter(|_| is_one_note) else {
        let message = format!("{id} is not a note, and only a note's vault remembers a request_id");
        let hint = "nothing was changed; leave request_id out, and look at the file before any retry";
        return Err(Error::new(ErrorCode::Unsupported, message, hint).into());
    };
    change.insert("id".to_owned(), id.into());
    write_changes(work, door, recent, &[change], request)
}

/// The change of `write_notes` that does what the call asks for, still without its id.
fn change_of(work: &mut Work<'_>, tool: &str) -> Result<Fields, Failure> {
    let fields: Vec<(&str, Value)> = match tool {
        "write_file" => vec![("op", "put".into()), ("text", work.args.required::<String>("content")?.into())],
        "append_file" => {
            let text: String = work.args.required("content")?;
            let is_raw: bool = work.args.or_default("raw")?;
            vec![("op", "append".into()), ("text", text.into()), ("raw", is_raw.into())]
        }
        _ => {
            // A note holds nothing, so this makes no difference.
            work.args.optional::<bool>("recursive")?;
            vec![("op", "delete".into())]
        }
    };
    Ok(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}
