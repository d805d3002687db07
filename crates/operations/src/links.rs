//! Links between notes. Notes in vaults that a token may not read neither link nor can be linked to.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use soulfs_links::{AffectedLinks, Graph, Link, Moved, NoteLinks};
use soulfs_search::Index;
use soulfs_vault::json::at_most_a_batch;
use soulfs_vault::messages::{Delivery, Message, RequestBody};
use soulfs_vault::{Change, NoteId, Vault, VaultName};
use soulfs_vfs::{ErrorCode, Result};

use crate::act::{Act, Need};
use crate::caller::Caller;
use crate::layer::{FromOperation, Layer, Operation};

pub(crate) fn all<T: FromOperation>() -> Vec<T> {
    vec![T::of::<ReadLinks>(), T::of::<FindBrokenLinks>(), T::of::<MoveNotes>(), T::of::<PreviewMoves>()]
}

/// An answer about links, without those that its caller may not see.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Shown{T}")]
pub struct Shown<T> {
    /// What is left.
    #[serde(flatten)]
    pub shown: T,
    /// How many links were left out.
    #[serde(default)]
    pub unlisted: usize,
}

impl<T> Shown<T> {
    fn whole(shown: T) -> Self {
        Self { shown, unlisted: 0 }
    }
}

/// Takes out and counts the links in notes that `caller` may not read, and those to notes that it may not know of.
fn unlist(links: &mut Vec<Link>, caller: &Caller<'_>) -> usize {
    let is_open = |link: &Link| caller.may_read(&link.source) && link.target.iter().all(|id| caller.may_know_of(id));
    links.extract_if(.., |link| !is_open(link)).count()
}

impl Caller<'_> {
    /// The notes in which this caller may have all of `links` rewritten, for `moves` that it may make. If some need
    /// approval, one question covers them all.
    pub(crate) fn rewritable(&self, moves: &[Change], links: &[Link], vault: &Vault) -> Result<Vec<NoteId>> {
        let moved: BTreeSet<_> = moves.iter().flat_map(Change::ids).collect();
        let is_open = |id: &NoteId| moved.contains(id) || self.may_read(id);
        let (mut allowed, mut question) = (Vec::new(), None);
        for in_note in links.chunk_by(|a, b| a.source == b.source) {
            let (note, targets) = (&in_note[0].source, in_note.iter().flat_map(|link| &link.target));
            // A new spelling would show where its target is.
            if !targets.chain([note]).all(is_open) {
                continue;
            }
            match self.authorize(Act::Write.on(note), vault) {
                Ok(()) => allowed.push(note.clone()),
                Err(error) if matches!(error.code(), ErrorCode::Denied | ErrorCode::ReadOnly) => {}
                Err(error) => question = question.or(Some(error)),
            }
        }
        question.map_or(Ok(allowed), Err)
    }
}

impl Layer<'_> {
    /// Answers `message` from the graph of links, which a remote home leaves to its server.
    fn with_graph<M: Message>(
        &self,
        message: &M,
        here: impl FnOnce(Graph<'_, Index>) -> Result<M::Answer>,
    ) -> Result<M::Answer> {
        match self.vault.remote() {
            Some(remote) => remote.send(message),
            None => here(Graph::new(&self.vault, &*self.site.index()?).with_attachments_in(self.site.notes_dir()?)),
        }
    }
}

/// The links out of and into a note.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReadLinks {
    /// The note.
    pub id: NoteId,
}

impl Message for ReadLinks {
    type Answer = Shown<LinksOfNote>;
    const ROUTE: &'static str = "links";
    const DELIVERY: Delivery = Delivery::Cached;
}

impl Operation for ReadLinks {
    const ACT: Act = Act::Survey;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.id)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        layer.with_graph(&self, |graph| {
            let links = graph.links(&self.id)?;
            let broken = links.outgoing.iter().filter(|link| link.target.is_none()).cloned().collect();
            Ok(Shown::whole(LinksOfNote { links, broken }))
        })
    }

    fn filter(answer: &mut Self::Answer, caller: &Caller<'_>) {
        answer.unlisted = unlist(&mut answer.shown.links.incoming, caller);
    }
}

/// A note's links.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct LinksOfNote {
    /// All of them.
    #[serde(flatten)]
    pub links: NoteLinks,
    /// Those among the outgoing ones that lead to no note.
    pub broken: Vec<Link>,
}

/// The links that lead to no note.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct FindBrokenLinks {
    /// The vault.
    pub vault: VaultName,
    /// A folder, the start of a path, or a glob.
    #[serde(default)]
    pub filter: String,
}

impl Message for FindBrokenLinks {
    type Answer = BrokenLinks;
    const ROUTE: &'static str = "broken-links";
    const DELIVERY: Delivery = Delivery::Cached;
}

impl Operation for FindBrokenLinks {
    const ACT: Act = Act::Survey;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let found =
            layer.with_graph(&self, |graph| Ok(BrokenLinks { broken: graph.broken(&self.vault, &self.filter)? }))?;
        layer.caller.authorize_reached(Act::Read, found.broken.iter().map(|link| &link.source), &layer.vault)?;
        Ok(found)
    }
}

/// Links that lead to no note.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct BrokenLinks {
    /// By note, and then in order.
    pub broken: Vec<Link>,
}

/// Moves within one vault, with their request.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
#[schemars(example = serde_json::json!({
    "changes": [{ "op": "move", "id": "soul://ada/core/values.md", "to": "soul://ada/core/ethos.md" }],
}))]
pub struct MovesBody {
    /// Each has the op `move`.
    #[serde(deserialize_with = "at_most_a_batch")]
    changes: Vec<Change>,
    /// The only notes that may be rewritten, by their ids after the moves.
    #[serde(default, deserialize_with = "null_or_at_most_a_batch")]
    only: Option<Vec<NoteId>>,
    /// A retry with the same id applies once; random if left out.
    request_id: Option<String>,
    /// Who writes; the token's name if left out.
    actor: Option<String>,
    /// Why, for the history.
    message: Option<String>,
}

fn null_or_at_most_a_batch<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<NoteId>>, D::Error> {
    #[derive(Deserialize)]
    struct Ids(#[serde(deserialize_with = "at_most_a_batch")] Vec<NoteId>);

    Ok(Option::deserialize(deserializer)?.map(|Ids(ids)| ids))
}

impl MovesBody {
    /// `moves` are each a [`Change::rename`]. With `only`, no other notes than those are rewritten.
    pub fn new(request: impl Into<RequestBody>, moves: &[Change], only: Option<&[NoteId]>) -> Self {
        let RequestBody { request_id, actor, message } = request.into();
        Self { changes: moves.to_vec(), only: only.map(<[_]>::to_vec), request_id, actor, message }
    }

    /// The moves themselves, and the rewriting of the notes that link to them.
    fn needs(&self) -> Vec<Need<'_>> {
        let vault = self.changes.iter().take(1).flat_map(Change::ids).map(NoteId::vault);
        // A note that moves is read where it was and written where it goes, which the move itself needs.
        let moved: BTreeSet<_> = self.changes.iter().filter_map(|change| change.ids().nth(1)).collect();
        let rewriting: Vec<_> = match &self.only {
            Some(only) => only.iter().filter(|id| !moved.contains(id)).map(|id| Act::Edit.on(id)).collect(),
            None => vault.map(|vault| Act::Rewrite.on(vault)).collect(),
        };
        [Need::of_changes(&self.changes), rewriting].concat()
    }
}

/// Move notes and update links, as one batch.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct MoveNotes {
    /// The moves.
    pub body: MovesBody,
}

impl Message for MoveNotes {
    type Answer = Shown<Moved>;
    const ROUTE: &'static str = "moves";
    const DELIVERY: Delivery = Delivery::Once;
}

impl Operation for MoveNotes {
    const ACT: Act = Act::Rewrite;

    fn needs(&self) -> Vec<Need<'_>> {
        self.body.needs()
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let MovesBody { changes, only, request_id, actor, message } = self.body;
        let request = layer.caller.sign(RequestBody { request_id, actor, message })?;
        Change::moves_in(&changes)?;
        // Signed, so that a second attempt has the request id of the first.
        let signed = Self { body: MovesBody::new(&request, &changes, only.as_deref()) };
        layer.with_graph(&signed, |graph| graph.move_notes(&request, &changes, only.as_deref()).map(Shown::whole))
    }

    fn filter(answer: &mut Self::Answer, caller: &Caller<'_>) {
        answer.unlisted = unlist(&mut answer.shown.links.dangling, caller);
    }
}

/// What moves would do to links.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PreviewMoves {
    /// The moves.
    pub body: MovesBody,
}

impl Message for PreviewMoves {
    type Answer = Shown<AffectedLinks>;
    const ROUTE: &'static str = "move-previews";
    const DELIVERY: Delivery = Delivery::Repeatable;
}

impl Operation for PreviewMoves {
    const ACT: Act = Act::Rewrite;

    fn needs(&self) -> Vec<Need<'_>> {
        self.body.needs()
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let MovesBody { changes, only, .. } = &self.body;
        Change::moves_in(changes)?;
        layer.with_graph(&self, |graph| graph.preview(changes, only.as_deref()).map(Shown::whole))
    }

    fn filter(answer: &mut Self::Answer, caller: &Caller<'_>) {
        answer.unlisted = unlist(&mut answer.shown.dangling, caller);
    }
}
