//! The JSON shapes of links, which the command line, the server and its client share.

use serde::Deserialize;
use serde_json::{Value, json};
use soulfs_vault::wire::{Wire, batch_body};
use soulfs_vault::{Change, Expect, NoteId, Request, limits};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::{AffectedLinks, Link, LinkKind, Moved, NoteLinks};

const KINDS: [(LinkKind, &str); 3] = [(LinkKind::Wiki, "wiki"), (LinkKind::Markdown, "markdown"), (LinkKind::Id, "id")];
const BODY_BYTES: usize = 16 << 20;

fn field<T: Wire>(value: &Value, key: &str) -> Option<T> {
    T::from_wire(&value[key])
}

impl Wire for Link {
    fn to_wire(&self) -> Value {
        let kind = KINDS.iter().find(|(kind, _)| *kind == self.kind).map(|(_, name)| name);
        json!({
            "source": self.source.to_wire(), "target": self.target.to_wire(), "heading": self.heading,
            "text": self.text, "kind": kind, "embed": self.embed,
            "line": self.line, "start": self.range.start, "end": self.range.end,
        })
    }

    fn from_wire(value: &Value) -> Option<Self> {
        let offset = |key| usize::try_from(field::<u64>(value, key)?).ok();
        Some(Self {
            source: field(value, "source")?,
            line: field(value, "line")?,
            range: offset("start")?..offset("end")?,
            text: field(value, "text")?,
            kind: KINDS.iter().find(|(_, name)| value["kind"] == *name)?.0,
            embed: field(value, "embed")?,
            target: field(value, "target")?,
            heading: field(value, "heading")?,
        })
    }
}

impl Wire for NoteLinks {
    fn to_wire(&self) -> Value {
        let broken: Value = self.outgoing.iter().filter(|link| link.target.is_none()).map(Link::to_wire).collect();
        json!({
            "id": self.id.to_wire(), "revision": self.revision.to_wire(),
            "outgoing": self.outgoing.to_wire(), "incoming": self.incoming.to_wire(), "broken": broken,
        })
    }

    fn from_wire(value: &Value) -> Option<Self> {
        let (outgoing, incoming) = (field(value, "outgoing")?, field(value, "incoming")?);
        Some(Self { id: field(value, "id")?, revision: field(value, "revision")?, outgoing, incoming })
    }
}

impl Wire for AffectedLinks {
    fn to_wire(&self) -> Value {
        json!({ "updated": self.updated.to_wire(), "dangling": self.dangling.to_wire() })
    }

    fn from_wire(value: &Value) -> Option<Self> {
        Some(Self { updated: field(value, "updated")?, dangling: field(value, "dangling")? })
    }
}

/// A receipt with two more fields.
impl Wire for Moved {
    fn to_wire(&self) -> Value {
        let mut fields = self.receipt.to_wire();
        (fields["updated"], fields["dangling"]) = (self.links.updated.to_wire(), self.links.dangling.to_wire());
        fields
    }

    fn from_wire(value: &Value) -> Option<Self> {
        Some(Self { receipt: Wire::from_wire(value)?, links: Wire::from_wire(value)? })
    }
}

/// A batch of moves, with the only notes that may be rewritten.
pub fn moves_body(request: &Request, moves: &[Change], only: Option<&[NoteId]>) -> Value {
    let mut body = batch_body(request, moves);
    body["only"] = only.map(<[NoteId]>::to_vec).to_wire();
    body
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MovesBody {
    changes: Vec<MoveFields>,
    only: Option<Vec<String>>,
    request_id: Option<String>,
    actor: Option<String>,
    message: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase", deny_unknown_fields)]
enum MoveFields {
    Move { id: String, to: String, expect: Option<String> },
}

/// Reads what [`moves_body`] makes. Without an actor, the request is the `sender`'s.
pub fn parse_moves(bytes: &[u8], sender: &str) -> Result<(Request, Vec<Change>, Option<Vec<NoteId>>)> {
    if bytes.len() > BODY_BYTES {
        return Err(Error::new(ErrorCode::TooLarge, "the moves are larger than 16 MiB", "move fewer notes at once"));
    }
    let body: MovesBody = serde_json::from_str(&soulfs_vfs::decode_text(bytes)?).map_err(|cause| {
        let hint = r#"send {"changes": [{"op": "move", "id": "soul://ada/a.md", "to": "soul://ada/b.md"}]}"#;
        Error::new(ErrorCode::InvalidBatch, format!("the moves cannot be read: {:.300}", cause.to_string()), hint)
    })?;
    if body.only.as_ref().is_some_and(|only| only.len() > limits::BATCH_CHANGES) {
        return Err(limits::too_many_changes());
    }
    let request = Request::new(body.actor.as_deref().unwrap_or(sender))?.with_message(body.message.unwrap_or_default());
    let moves = body.changes.iter().map(|MoveFields::Move { id, to, expect }| {
        let expect = expect.as_deref().map_or(Ok(Expect::Any), str::parse)?;
        Ok(Change::rename(id.parse()?, to.parse()?).expecting(expect))
    });
    let only = body.only.map(|ids| ids.iter().map(|id| id.parse()).collect()).transpose()?;
    Ok((body.request_id.into_iter().fold(request, Request::with_id), moves.collect::<Result<_>>()?, only))
}
