//! Undo: reverse chosen batches as one new batch, keeping what others have done since.
//!
//! `undo --request` finds the request's batches by their ids. Of the later batches it reads only the undos, those that
//! move or delete a note, and the next write to each such path. `undo --by` reads every batch of the vault.
//!
//! What becomes of later work:
//!
//! | Since then, someone else has | Result |
//! |---|---|
//! | Changed other lines, even neighbouring ones | Merged |
//! | Changed or moved the same lines | `merge_conflict`; nothing changes |
//! | Moved the note | The edit is reversed at its new place |
//! | Deleted the note | It stays deleted, with a warning |
//! | Renamed and edited the note in one step, so that it has a new history | `merge_conflict`, which names the new note |
//! | Taken the batch's lines to another note | They stay, with a warning that names it |
//! | Added lines to a note that the batch created | The note stays, with only their lines |
//! | Taken the id that a deleted or moved note would return to | `merge_conflict` |
//! | Moved again a note that the batch moved | `merge_conflict`; undo the later move first |
//!
//! A retry with `--since 2h` is `replayed`, though that time has moved on. With a time that reaches further batches, or
//! is later than the delay explains, the id is `request_reused`.
//!
//! An undo looks closer than a merge of texts can: it follows the change through each later version of the note, if
//! there are at most 1,000 and 16 MiB of them. Lines that were taken out and then written again, other than by an undo,
//! may be someone else's, and are a conflict.

mod elsewhere;
mod reversing;
mod trail;

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vfs::{Error, ErrorCode, Result};

use self::reversing::Reversing;
use crate::bodies::RequestBody;
use crate::draft::Draft;
use crate::json::{self, Time};
use crate::remote::{Delivery, Message};
use crate::storage::{Origin, Scope, Snapshot, Write};
use crate::write::{Begun, reused};
use crate::{Capability, Confirmation, NoteId, Receipt, Request, Revision, Vault, VaultName, batch};

/// How long an undo may have taken to reach its commit, with room for clocks that differ.
const COMMIT_DELAY: Duration = Duration::from_secs(10 * 60);

/// Which batches to reverse.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UndoTarget {
    /// The batch with this request id, or every batch of the import that had it.
    Request(String),
    /// The batches of one actor.
    Actor {
        /// The actor's name. `codex` also stands for each `codex:CONVERSATION`.
        name: String,
        /// Only batches at this time or later.
        since: Option<SystemTime>,
    },
}

impl UndoTarget {
    fn selects(&self, origin: &Origin) -> bool {
        match self {
            Self::Request(id) => Request::is_or_is_part_of(&origin.request_id, id),
            Self::Actor { name, since } => {
                is_named(&origin.actor, name) && since.is_none_or(|since| origin.time >= since)
            }
        }
    }

    /// The numbers of the batches that an undo must look at, oldest first.
    ///
    /// For a request, those are its own, and the later ones that decide where its notes are now and whether it still
    /// stands. Batches that only make or change notes are left out, so the walk does not grow with them.
    fn batches_to_walk(&self, snapshot: &dyn Snapshot, vault: &VaultName) -> Result<Vec<u64>> {
        let Self::Request(id) = self else {
            return Ok((1..=snapshot.cursors(vault)?.last).collect());
        };
        let parts = Request::part_ids(id);
        let mut batches = BTreeSet::from_iter(snapshot.batches_of_request(vault, id, &parts.start..&parts.end)?);
        if let Some(&first) = batches.first() {
            batches.extend(snapshot.landmarks(vault, first)?);
        }
        Ok(Vec::from_iter(batches))
    }

    /// Whether its name may be a slip for `actor`.
    fn abbreviates(&self, actor: &str) -> bool {
        matches!(self, Self::Actor { name, .. } if actor != name && actor.starts_with(name))
    }

    fn describe(&self) -> String {
        match self {
            Self::Request(id) => format!("the request {id:?}"),
            Self::Actor { name, .. } => format!("the batches by {name:?}"),
        }
    }
}

/// Whether `name` is `actor`, or stands for all of its conversations.
fn is_named(actor: &str, name: &str) -> bool {
    // Version 0.1.0 recorded a harness under its MCP client's name, such as `codex-mcp-client:CONVERSATION`.
    let spellings = [actor, &actor.replacen("-mcp-client:", ":", 1)];
    spellings.iter().filter_map(|actor| actor.strip_prefix(name)).any(|rest| rest.is_empty() || rest.starts_with(':'))
}

/// What an undo or a restore would do to one note.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Reversal {
    /// The note.
    pub id: NoteId,
    /// Its bytes now, if it exists.
    #[serde(with = "json::optional_bytes")]
    #[schemars(with = "Option<json::Bytes>")]
    pub before: Option<Vec<u8>>,
    /// Its bytes afterwards, if it would exist.
    #[serde(with = "json::optional_bytes")]
    #[schemars(with = "Option<json::Bytes>")]
    pub after: Option<Vec<u8>>,
}

impl Confirmation {
    /// Makes the confirmation of an undo's or a restore's preview.
    pub fn of_reversals(reversals: &[Reversal]) -> Self {
        let revision = |bytes: &Option<Vec<u8>>| bytes.as_deref().map(Revision::of);
        Self::of(reversals.iter().map(|it| (it.id.to_string(), revision(&it.before), revision(&it.after))))
    }
}

/// What an undo or a restore would do.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Reversals {
    /// One for each note.
    pub reversals: Vec<Reversal>,
    /// What confirms just this.
    pub confirm: Confirmation,
}

impl From<Vec<Reversal>> for Reversals {
    fn from(reversals: Vec<Reversal>) -> Self {
        Self { confirm: Confirmation::of_reversals(&reversals), reversals }
    }
}

/// What an undo would do.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PreviewUndo {
    /// The vault.
    pub vault: VaultName,
    /// The request id of the batches.
    pub request: Option<String>,
    /// Or their actor.
    pub by: Option<String>,
    /// With `by`, only batches from this time on.
    pub since: Option<Time>,
}

impl Message for PreviewUndo {
    type Answer = Reversals;
    const ROUTE: &'static str = "undo";
    const DELIVERY: Delivery = Delivery::Fresh;
}

impl PreviewUndo {
    /// The preview of reversing `target`.
    pub fn new(vault: &VaultName, target: &UndoTarget) -> Self {
        let vault = vault.clone();
        match target.clone() {
            UndoTarget::Request(id) => Self { vault, request: Some(id), by: None, since: None },
            UndoTarget::Actor { name, since } => Self { vault, request: None, by: Some(name), since: since.map(Time) },
        }
    }

    /// The batches that it names.
    pub fn target(&self) -> Result<UndoTarget> {
        match (self.request.clone(), self.by.clone(), self.since) {
            (Some(id), None, None) => Ok(UndoTarget::Request(id)),
            (None, Some(name), since) => Ok(UndoTarget::Actor { name, since: since.map(|time| time.0) }),
            _ => Err(Error::new(
                ErrorCode::InvalidConfig,
                "the batches to undo are not named in one way",
                "give either `request`, or `by` with an optional `since`",
            )),
        }
    }

    /// The undo itself.
    pub fn carried_out(self, body: impl Into<RequestBody>, confirm: Option<Confirmation>) -> Undo {
        Undo { vault: self.vault, request: self.request, by: self.by, since: self.since, confirm, body: body.into() }
    }
}

/// Reverse batches as one new batch; a receipt without `seq` leaves the request id unused.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Undo {
    /// The vault.
    pub vault: VaultName,
    /// The request id of the batches.
    pub request: Option<String>,
    /// Or their actor.
    pub by: Option<String>,
    /// With `by`, only batches from this time on.
    pub since: Option<Time>,
    /// From a preview. Given back, it lets the call do only what that preview showed.
    pub confirm: Option<Confirmation>,
    /// Who writes, and why.
    pub body: RequestBody,
}

impl Message for Undo {
    type Answer = Receipt;
    const ROUTE: &'static str = "undo";
    const DELIVERY: Delivery = Delivery::Once;
}

impl Vault {
    /// Reverses the chosen batches as one new batch.
    ///
    /// Later changes by others are merged around. If lines collide, nothing changes and the error is
    /// `merge_conflict`. If the batches are already undone, the receipt has no changes and no `seq`, and the request
    /// id stays unused: the same call would later reverse whatever it selects by then.
    pub fn undo(&self, request: &Request, vault: &VaultName, target: &UndoTarget) -> Result<Receipt> {
        self.undo_as_shown(request, vault, target, None)
    }

    /// Undoes as [`undo`](Self::undo) does, but given a confirmation, only what that preview showed.
    pub fn undo_as_shown(
        &self,
        request: &Request,
        vault: &VaultName,
        target: &UndoTarget,
        shown: Option<Confirmation>,
    ) -> Result<Receipt> {
        if let Some(remote) = self.remote() {
            request.validate()?;
            return remote.send(&PreviewUndo::new(vault, target).carried_out(request, shown));
        }
        self.capabilities().require(Capability::DurableHistory)?;
        let hash = match target {
            UndoTarget::Request(id) => batch::hash_words(["undo request", id]),
            // Not the time itself: a retry of "the last hour" means the same request.
            UndoTarget::Actor { name, since } => batch::hash_words(["undo actor", name, &since.is_some().to_string()]),
        };
        let mut transaction = match self.begin(vault, request, hash)? {
            Begun::Finished(receipt) => {
                if let (UndoTarget::Actor { since: Some(since), .. }, Some(seq)) = (target, receipt.seq)
                    && !repeats(&*self.storage.snapshot()?, vault, seq, target, *since)?
                {
                    return Err(reused(request, receipt.seq));
                }
                return Ok(receipt);
            }
            Begun::Open(transaction) => transaction,
        };
        self.settle(&mut *transaction.writer, vault, &Scope::all())?;
        let writes = self.draft(vault, |draft| {
            transaction.undoes = self.reverse(draft, target)?;
            Ok(())
        })?;
        Confirmation::of_writes(vault, &writes).check(shown)?;
        transaction.commit(vault, &writes, format!("undo {}", target.describe()))
    }

    /// What [`undo`](Self::undo) would do, or how it would fail.
    pub fn preview_undo(&self, vault: &VaultName, target: &UndoTarget) -> Result<Vec<Reversal>> {
        if let Some(remote) = self.remote() {
            return Ok(remote.send(&PreviewUndo::new(vault, target))?.reversals);
        }
        self.capabilities().require(Capability::DurableHistory)?;
        drop(self.fresh_snapshot(vault, &Scope::all())?);
        self.preview(vault, |draft| self.reverse(draft, target).map(drop))
    }

    /// Gives both sides of each write that `fill` asks for, and changes nothing.
    pub(crate) fn preview(
        &self,
        vault: &VaultName,
        fill: impl FnOnce(&mut Draft<'_, '_>) -> Result<()>,
    ) -> Result<Vec<Reversal>> {
        let mut reversals = Vec::new();
        self.draft(vault, |draft| {
            fill(draft)?;
            for Write { path, content, .. } in draft.writes() {
                reversals.push(Reversal {
                    id: vault.note(path)?,
                    before: draft.snapshot.read(vault, path)?.map(|content| content.bytes.into_owned()),
                    after: content.as_ref().map(|content| content.bytes.to_vec()),
                });
            }
            Ok(())
        })?;
        Ok(reversals)
    }

    /// Walks the vault's batches from the newest back, reversing the chosen ones and tracking moves by the rest.
    ///
    /// Gives the numbers of those reversed. One that an earlier undo has reversed is passed over: doing so again would
    /// take away whatever others have since written that looks like it.
    fn reverse(&self, draft: &mut Draft<'_, '_>, target: &UndoTarget) -> Result<Vec<u64>> {
        let (mut reversing, mut undone, mut reversed) = (Reversing::default(), HashSet::new(), Vec::new());
        let (mut found, mut likely_actor) = (false, None);
        for seq in target.batches_to_walk(draft.snapshot, draft.vault)?.into_iter().rev() {
            let Some(batch) = draft.snapshot.batch(draft.vault, seq)? else { continue };
            let (selected, stands) = (target.selects(&batch.origin), !undone.contains(&seq));
            found |= selected;
            if likely_actor.is_none() && target.abbreviates(&batch.origin.actor) {
                likely_actor = Some(batch.origin.actor.clone());
            }
            if selected && stands {
                reversing.reverse(draft, seq, &batch.changes)?;
                reversed.push(seq);
            } else {
                reversing.step_back_over(draft, seq, &batch.changes)?;
                if stands {
                    undone.extend(batch.origin.undoes);
                }
            }
            reversing.pass(batch.changes);
        }
        if !found {
            let guess =
                likely_actor.map(|actor| format!("the newest actor like it is {actor:?}; ")).unwrap_or_default();
            let hint = format!("{guess}`soulfs events {}` shows each batch's request id, actor and time", draft.vault);
            let when = match target {
                UndoTarget::Actor { since: Some(since), .. } if *since > UNIX_EPOCH => " in that time",
                _ => "",
            };
            return Err(Error::new(ErrorCode::NotFound, format!("cannot find {}{when}", target.describe()), hint));
        }
        reversing.warn(&self.options.warnings);
        draft.drop_unchanged();
        reversed.reverse();
        Ok(reversed)
    }
}

/// Whether `target`, which starts at `since`, can be a retry of the undo in batch `undo_seq`.
///
/// It selects no older batch that the undo left standing. It may have lost some, but only as "the last hour" would
/// have in the time since.
fn repeats(
    snapshot: &dyn Snapshot,
    vault: &VaultName,
    undo_seq: u64,
    target: &UndoTarget,
    since: SystemTime,
) -> Result<bool> {
    let origin_of = |seq| snapshot.batch_outline(vault, seq, 1).map(|found| found.map(|(batch, _)| batch.origin));
    let Some(undo) = origin_of(undo_seq)? else { return Ok(true) };
    let drift = undo.time.elapsed().unwrap_or_default() + COMMIT_DELAY;
    let (reversed, mut undone) = (HashSet::<u64>::from_iter(undo.undoes), HashSet::new());
    for seq in (1..undo_seq).rev() {
        let origin = match origin_of(seq)? {
            Some(origin) if !undone.contains(&seq) => origin,
            _ => continue,
        };
        if reversed.contains(&seq) {
            if origin.time + drift < since {
                return Ok(false);
            }
        } else if target.selects(&origin) {
            return Ok(false);
        } else {
            undone.extend(origin.undoes);
        }
    }
    Ok(true)
}
