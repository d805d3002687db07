//! What only notes have: atomic batches, history, and an identity.

use serde_json::{Map, Value};
use soulfs_door::vfs::Operation;
use soulfs_door::{
    Change, ChangeFields, Door, Error, ErrorCode, Expect, NoteId, Receipt, Request, Result, VaultName, limits,
};

use super::list::one_line;
use super::{Answer, Work};
use crate::reply::Budget;

type Fields = Map<String, Value>;

/// The last batch that had a request id, as sent and as worked out. What the client has seen changes with the batch
/// itself, so a retry must not be worked out again.
pub(super) struct SentBatch {
    request_id: String,
    sent: Vec<Fields>,
    changes: Vec<Change>,
}

fn field<'a>(fields: &'a Fields, name: &str) -> Option<&'a str> {
    fields.get(name)?.as_str()
}

pub(super) fn write_notes(work: &mut Work<'_>, door: &Door, last: &mut Option<SentBatch>) -> Answer {
    let sent: Vec<Fields> = work.args.required("changes")?;
    let (message, request_id) =
        (work.args.or_default::<String>("message")?, work.args.optional::<String>("request_id")?);
    work.args.finish()?;
    if sent.len() > limits::BATCH_CHANGES {
        return Err(limits::too_many_changes().into());
    }
    let mut changes = sent
        .iter()
        .zip(1..)
        .map(|(fields, number)| work_out(work, door, fields).map_err(|error| error.about(format!("change {number}"))));
    let changes = match last.as_ref().filter(|last| Some(&last.request_id) == request_id.as_ref() && last.sent == sent)
    {
        Some(retried) => retried.changes.clone(),
        None => changes.by_ref().collect::<Result<Vec<_>>>()?,
    };
    let request = Request::new(work.access.caller().name())?.with_message(message);
    let request = request_id.iter().fold(request, |request, id| request.with_id(id));
    let receipt = door.vault().write_batch(&request, &changes)?;
    if !receipt.replayed {
        remember(work, &sent, &receipt);
    }
    *last = request_id.map(|request_id| SentBatch { request_id, sent, changes }).or(last.take());

    let batch = receipt.seq.map(|seq| format!("batch {seq}, ")).unwrap_or_default();
    let done = if receipt.replayed { "Had already written (replayed)" } else { "Successfully wrote" };
    let lines = receipt
        .changes
        .iter()
        .map(|it| format!("\n{} {}", it.revision.map_or("removed".into(), |it| it.short()), it.id));
    let text = format!("{done} {batch}request {}{}", receipt.request_id, lines.collect::<String>());
    Ok(work.budget.fit(text, "Every change was made."))
}

/// Checks a change against the mounts, and makes a `put` or a `delete` depend on what the client has seen.
fn work_out(work: &Work<'_>, door: &Door, sent: &Fields) -> Result<Change> {
    let mut fields = ChangeFields::default();
    for (key, value) in sent {
        fields.check_key(key)?;
        if !value.is_string() && !value.is_null() {
            return Err(Error::new(ErrorCode::InvalidBatch, format!("`{key}` is not a string"), "give it as one"));
        }
        fields.push(key.clone(), value.as_str().map(str::to_owned));
    }
    let change = fields.into_change()?;
    let (op, id) = (field(sent, "op").unwrap_or_default(), field(sent, "id").unwrap_or_default());
    work.access.authorize(id, if matches!(op, "delete" | "move") { Operation::Remove } else { Operation::Write })?;
    if matches!(op, "edit" | "move") {
        work.access.authorize(id, Operation::Read)?;
    }
    field(sent, "to").map(|to| work.access.authorize(to, Operation::Write)).transpose()?;
    let is_guarded = op == "put" || (op == "delete" && work.seen.knows(id));
    if !is_guarded || field(sent, "expect").is_some_and(|expect| expect != "any") {
        return Ok(change);
    }
    let now = match door.vault().read(&id.parse()?) {
        Err(error) if error.code() == ErrorCode::NoteNotFound => None,
        read => Some(read?),
    };
    work.seen.check(id, now.as_ref().map(|note| &note.bytes[..]), true).map_err(|error| error.about(id))?;
    Ok(change.expecting(now.map_or(Expect::Absent, |note| note.revision.into())))
}

fn remember(work: &mut Work<'_>, sent: &[Fields], receipt: &Receipt) {
    let mut results = receipt.changes.iter();
    for (fields, result) in sent.iter().filter_map(|fields| {
        Some((fields, results.by_ref().find(|it| Some(&*it.id.to_string()) == field(fields, "id"))?))
    }) {
        let id = result.id.to_string();
        let expected_seen = work
            .seen
            .revision(&id)
            .zip(field(fields, "expect"))
            .is_some_and(|(seen, it)| seen.to_string().starts_with(it));
        match (field(fields, "op"), field(fields, "text")) {
            (Some("put"), Some(text)) => work.seen.record(&id, text.as_bytes()),
            (Some("delete" | "move"), _) => work.seen.moved(&id, field(fields, "to")),
            (op, _) if op == Some("put") || expected_seen || work.was_seen_before(&result.id, receipt) => {
                work.seen.record_revision(&id, result.revision);
            }
            _ => {}
        }
    }
}

impl Work<'_> {
    /// Whether the batch's edit or append went on top of exactly what the client had seen.
    fn was_seen_before(&self, id: &NoteId, receipt: &Receipt) -> bool {
        let (Some(seen), Some(door)) = (self.seen.revision(&id.to_string()), self.namespace.door()) else {
            return false;
        };
        let history = door.vault().history(id).unwrap_or_default();
        history.iter().find(|entry| Some(entry.seq) < receipt.seq).is_some_and(|before| before.revision == Some(seen))
    }
}

pub(super) fn note_history(work: &mut Work<'_>, door: &Door) -> Answer {
    // Every other tool calls it `path`.
    let typed: String = match work.args.optional("path")? {
        Some(path) => path,
        None => work.args.required("id")?,
    };
    let (revision, skip) = (work.args.optional::<String>("revision")?, work.args.or_default("skip_bytes")?);
    work.args.finish()?;
    let id: NoteId = work.access.resolve(&work.namespace.absolute(&typed)?)?.parse()?;
    work.access.authorize(&id.to_string(), Operation::Read)?;
    let text = match revision {
        Some(revision) => door.vault().read_revision(&id, &revision.parse()?)?.text()?.into_owned(),
        None => {
            let line = |entry: &soulfs_door::HistoryEntry| {
                let revision = entry.revision.map_or("removed".to_owned(), |revision| revision.short());
                let time = jiff::Timestamp::try_from(entry.time).unwrap_or_default();
                format!("batch {}  {revision}  {time:.0}  {}  {}", entry.seq, entry.actor, one_line(&entry.message))
            };
            door.vault().history(&id)?.iter().map(line).collect::<Vec<_>>().join("\n")
        }
    };
    Ok(page(work.budget, &text, skip, ""))
}

pub(super) fn load_identity(work: &mut Work<'_>, door: &Door) -> Answer {
    let soul = work.args.optional::<String>("soul")?.map(|soul| VaultName::new(&soul)).transpose()?;
    let mut request = work.namespace.identity_request(soul)?;
    (request.preset, request.harness) = (work.args.optional("preset")?, work.args.optional("harness")?);
    let (digest, skip) = (work.args.optional::<String>("digest")?, work.args.or_default("skip_bytes")?);
    work.args.finish()?;
    let bundle = match digest {
        Some(digest) => door.bundle_with_digest(&request, &digest).map_err(|error| match error.code() {
            ErrorCode::BundleChanged => {
                Error::new(error.code(), error.message(), "start again, without digest and skip_bytes")
            }
            _ => error,
        })?,
        None => door.bundle(&request)?,
    };
    Ok(page(work.budget, &bundle.text, skip, &format!(" and digest=\"{}\"", bundle.digest)))
}

fn page(budget: Budget, text: &str, skip: usize, also: &str) -> String {
    let start = text.floor_char_boundary(skip);
    budget.fit_with(text[start..].to_owned(), |shown| {
        format!(
            "For the rest of its {} bytes, repeat this call with skip_bytes={}{also}.",
            text.len(),
            start + shown.len()
        )
    })
}
