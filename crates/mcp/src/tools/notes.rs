//! What only notes have: atomic batches, ranked search, history, and an identity.

use std::collections::VecDeque;

use serde_json::json;
use soulfs_door::memory::bring_notes_along;
use soulfs_door::operations::{BatchBody, Caller, Layer, ReadHistory, ReadNote, RequestBody, WriteBatch};
use soulfs_door::vfs::Encoding;
use soulfs_door::{
    Change, Door, Error, ErrorCode, Expect, NoteChange, NoteId, Receipt, Result, Revision, SearchHit, SearchQuery,
    VaultName, json, limits,
};

use super::work::{Answer, Work};
use super::write::keeping_mark;
use super::{expecting, memory};
use crate::reply::{Budget, one_line};
use crate::sent_change::{Fields, discards_section, drop_blanks, field};

/// What the client has seen changes with a batch itself, so a retry must expect what the first try did.
pub(super) struct SentBatch {
    /// Of the request id and the changes.
    digest: Revision,
    expected: Vec<Option<Replaced>>,
}

/// The version that a change discards, whole or in part.
type Replaced = (Expect, Encoding);

const RETRIABLE_BATCHES: usize = 64;
/// How far back in a note's history a batch that was just written is looked for.
const LATER_WRITES: usize = 16;

fn id_of(fields: &Fields) -> Result<NoteId> {
    field(fields, "id").unwrap_or_default().parse()
}

/// Calls the tool `name`, if it is one of these.
pub(super) fn call(work: &mut Work<'_>, name: &str, recent: &mut VecDeque<SentBatch>) -> Option<Answer> {
    let door = work.namespace.door()?;
    match name {
        "remember" => Some(memory::remember(work, door)),
        "forget" => Some(memory::forget(work, door)),
        "write_notes" => Some(write_notes(work, door, recent)),
        "search_notes" => Some(search_notes(work)),
        "note_history" => Some(note_history(work, door)),
        "load_identity" => Some(load_identity(work, door)),
        _ => None,
    }
}

fn write_notes(work: &mut Work<'_>, door: &Door, recent: &mut VecDeque<SentBatch>) -> Answer {
    let mut sent: Vec<Fields> = work.args.required("changes")?;
    sent.iter_mut().for_each(drop_blanks);
    let (message, request_id) =
        (work.args.or_default::<String>("message")?, work.args.optional::<String>("request_id")?);
    work.args.finish()?;
    write_changes(work, door, recent, &sent, RequestBody { request_id, actor: None, message: Some(message) })
}

/// Writes the changes as one batch, and words its receipt.
pub(super) fn write_changes(
    work: &mut Work<'_>,
    door: &Door,
    recent: &mut VecDeque<SentBatch>,
    sent: &[Fields],
    request: RequestBody,
) -> Answer {
    if sent.len() > limits::BATCH_CHANGES {
        return Err(limits::too_many_changes().into());
    }
    let digest = request.request_id.as_ref().map(|id| Revision::of(json!([id, sent]).to_string().as_bytes()));
    let first_try = recent.iter().find(|batch| Some(batch.digest) == digest);
    let changes = each_of(sent, |fields| json::from_value::<Change>(&json!(fields)))?;
    let mut batch = WriteBatch { body: BatchBody::new(request, changes) };
    let notes = work.notes(door);
    let expected = match first_try {
        Some(batch) => batch.expected.clone(),
        // A refusal as stale shows what the note holds, so only a client that may make the change gets it.
        None => each_of(sent, |fields| expectation(work, door, fields))
            .or_else(|stale| notes.authorize(&batch).and(Err(stale)))?,
    };
    for ((change, fields), replaced) in batch.body.changes.iter_mut().zip(sent).zip(expected.clone()) {
        *change = match (replaced, field(fields, "text")) {
            (Some((expect, encoding)), Some(text)) if change.name() == "put" => {
                Change::put(id_of(fields)?, keeping_mark(encoding, text)).expecting(expect)
            }
            (Some((expect, _)), _) => change.clone().expecting(expect),
            (None, _) => continue,
        };
    }
    let receipt =
        notes.run(batch).map_err(|error| if work.is_over_http() { expecting::as_stale(error) } else { error })?;
    if !receipt.replayed {
        remember(work, sent, &expected, &receipt);
        recent.extend(digest.map(|digest| SentBatch { digest, expected }));
        recent.drain(..recent.len().saturating_sub(RETRIABLE_BATCHES));
    }

    let batch = receipt.seq.map(|seq| format!("batch {seq}, ")).unwrap_or_default();
    let done = if receipt.replayed { "Had already written (replayed)" } else { "Successfully wrote" };
    let lines = receipt.changes.iter().map(|change| receipt_line(work, sent, change));
    let text = format!("{done} {batch}request {}{}", receipt.request_id, lines.collect::<String>());
    Ok(work.budget.fit(text, "Every change was made."))
}

/// Over HTTP, a revision stands for having seen the note. So it is given only for a text that the client sent whole.
fn receipt_line(work: &Work<'_>, sent: &[Fields], change: &NoteChange) -> String {
    let puts_it = |fields: &Fields| field(fields, "op") == Some("put") && id_of(fields).is_ok_and(|id| id == change.id);
    let state = match change.revision {
        None => "removed".to_owned(),
        Some(_) if work.is_over_http() && !sent.iter().any(puts_it) => "changed".to_owned(),
        Some(revision) => revision.short(),
    };
    format!("\n{state} {}", change.id)
}

/// What `make` makes of each change. A failure says which change it is about.
fn each_of<T>(sent: &[Fields], make: impl Fn(&Fields) -> Result<T>) -> Result<Vec<T>> {
    let numbered = |(fields, number)| make(fields).map_err(|error| error.about(format!("change {number}")));
    sent.iter().zip(1..).map(numbered).collect()
}

/// Makes a change that discards text depend on what the client has seen, unless it names a revision itself.
fn expectation(work: &Work<'_>, door: &Door, sent: &Fields) -> Result<Option<Replaced>> {
    let note = id_of(sent)?;
    let (op, id) = (field(sent, "op").unwrap_or_default(), &note.to_string());
    let discards = op == "delete" || discards_section(op);
    let may_have_seen = work.seen.knows(id) || work.is_over_http();
    let is_guarded = op == "put" || (discards && may_have_seen);
    if !is_guarded || field(sent, "expect").is_some_and(|expect| expect != "any") {
        return Ok(None);
    }
    if work.is_over_http() {
        return Ok(Some((expecting::without_revision(op, &note)?, Encoding::Utf8)));
    }
    let now = match door.vault().read(&note) {
        Err(error) if error.code() == ErrorCode::NoteNotFound => None,
        read => Some(read?),
    };
    work.seen.check(id, now.as_ref().map(|note| &note.bytes[..])).map_err(|error| error.about(id))?;
    Ok(Some(now.map_or((Expect::Absent, Encoding::Utf8), |note| (note.revision.into(), Encoding::of(&note.bytes)))))
}

fn remember(work: &mut Work<'_>, sent: &[Fields], expected: &[Option<Replaced>], receipt: &Receipt) {
    for (fields, replaced) in sent.iter().zip(expected) {
        let Ok(note) = id_of(fields) else { continue };
        let Some(result) = receipt.changes.iter().rfind(|result| result.id == note) else { continue };
        let id = note.to_string();
        let expected_seen = work
            .seen
            .revision(&id)
            .zip(field(fields, "expect"))
            .is_some_and(|(seen, it)| seen.to_string().starts_with(it));
        match (field(fields, "op"), field(fields, "text")) {
            (Some("put"), Some(text)) if result.revision == Some(Revision::of(text.as_bytes())) => {
                work.seen.record(&id, text.as_bytes())
            }
            (Some("delete" | "move"), _) => work.seen.moved(&id, field(fields, "to")),
            _ if replaced.is_some() => work.seen.record_revision(&id, result.revision),
            (op, _) if op == Some("put") || expected_seen || work.was_seen_before(&result.id, receipt) => {
                work.seen.record_revision(&id, result.revision);
            }
            _ => {}
        }
    }
}

impl Work<'_> {
    /// The notes, as far as this client may have them.
    pub(super) fn notes<'a>(&'a self, door: &'a Door) -> Layer<'a> {
        door.open_for(self.caller())
    }

    pub(super) fn caller(&self) -> Caller<'_> {
        Caller::Tool { access: &self.access, policy: self.namespace.policy() }
    }

    /// Whether the batch's edit or append went on top of exactly what the client had seen.
    fn was_seen_before(&self, id: &NoteId, receipt: &Receipt) -> bool {
        let (Some(seen), Some(door)) = (self.seen.revision(&id.to_string()), self.namespace.door()) else {
            return false;
        };
        // If so many writes have come since, the client has not seen the note as it is anyway.
        let history = door.vault().recent_history(id, Some(LATER_WRITES)).unwrap_or_default();
        history.iter().find(|entry| Some(entry.seq) < receipt.seq).is_some_and(|before| before.revision == Some(seen))
    }
}

fn search_notes(work: &mut Work<'_>) -> Answer {
    let mut query = SearchQuery::new(work.args.required::<String>("query")?);
    let (vault, folder) = (work.args.optional::<String>("vault")?, work.args.or_default::<String>("folder")?);
    query.tags.extend(work.args.optional::<String>("tag")?);
    query.limit = work.args.optional_from_one("limit")?.unwrap_or(query.limit);
    work.args.finish()?;
    query.vaults.extend(vault.map(|vault| vault.parse()).transpose()?);
    let query = query.in_folder(&folder)?;
    let shown = |hit: &SearchHit| {
        // Indented, so that no line of a note can pass for another hit.
        let indented = |snippet: &str| snippet.lines().map(|line| format!("\n  {line}")).collect::<String>();
        let mut text = format!("{} lines {}-{}{}", hit.id, hit.start_line, hit.end_line, indented(&hit.snippet));
        for more in &hit.more_passages {
            text += &format!("\nand lines {}-{}{}", more.start_line, more.end_line, indented(&more.snippet));
        }
        text
    };
    match &work.namespace.search_notes(&work.access, &query)?[..] {
        [] => Ok("No notes match".to_owned()),
        hits => Ok(work.budget.fit(Vec::from_iter(hits.iter().map(shown)).join("\n\n"), "The best hits come first.")),
    }
}

fn note_history(work: &mut Work<'_>, door: &Door) -> Answer {
    // Every other tool calls it `path`.
    let typed: String = match work.args.optional("path")? {
        Some(path) => path,
        None => work.args.required("id")?,
    };
    let (revision, skip) = (work.args.optional::<String>("revision")?, work.args.or_default("skip_bytes")?);
    let limit = work.args.optional_from_one("limit")?;
    work.args.finish()?;
    let id: NoteId = work.access.resolve(&work.namespace.absolute(&typed)?)?.parse()?;
    let text = match revision {
        Some(revision) => work.notes(door).run(ReadNote { id, rev: Some(revision.parse()?) })?.text()?.into_owned(),
        None => {
            let line = |entry: &soulfs_door::HistoryEntry| {
                let revision = entry.revision.map_or("removed".to_owned(), |revision| revision.short());
                let time = jiff::Timestamp::try_from(entry.time).unwrap_or_default();
                format!("batch {}  {revision}  {time:.0}  {}  {}", entry.seq, entry.actor, one_line(&entry.message))
            };
            work.notes(door).run(ReadHistory { id, limit })?.entries.iter().map(line).collect::<Vec<_>>().join("\n")
        }
    };
    Ok(page(work.budget, &text, skip, ""))
}

fn load_identity(work: &mut Work<'_>, door: &Door) -> Answer {
    let soul = work.args.optional::<String>("soul")?.map(|soul| VaultName::new(&soul)).transpose()?;
    let (preset, harness) = (work.args.optional("preset")?, work.args.optional("harness")?);
    let (digest, skip) = (work.args.optional::<String>("digest")?, work.args.or_default("skip_bytes")?);
    work.args.finish()?;
    let mut request = work.namespace.identity_request(soul)?;
    (request.preset, request.harness) = (preset, harness);
    if let Some(project) = work.project(door)? {
        bring_notes_along(door, &project)?;
        request.project = Some(project.name);
    }
    let identity = work.notes(door).run(request)?;
    let bundle = match digest {
        Some(digest) => door.bundle_of_with_digest(&identity, &digest).map_err(|error| match error.code() {
            ErrorCode::BundleChanged => {
                Error::new(error.code(), error.message(), "start again, without digest and skip_bytes")
            }
            _ => error,
        })?,
        None => door.bundle_of(&identity)?,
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
