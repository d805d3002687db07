//! One round for one vault: pull, push, and move the checkpoint.

use std::collections::HashSet;

use soulfs_vault::replica::{cursor_at, seq_of};
use soulfs_vault::{BatchId, Vault, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::holds::{self, Answer};
use crate::joining::OwnBatch;
use crate::local::{Fate, LocalHistory};
use crate::peer::{Peer, PeerBatch, PeerContent, PeerLog};
use crate::peer_notes::{PeerNotes, Sides};
use crate::pull::{Incoming, Merge, incoming_notes};
use crate::push::Push;
use crate::state::VaultState;

/// What has been done, by one round or by several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Counts {
    /// Batches that have come from the peer.
    pub received: usize,
    /// Batches that have gone to it.
    pub sent: usize,
    /// Clashes that have been met.
    pub clashes: usize,
}

/// How a round has ended, unless with an error.
#[derive(PartialEq, Eq)]
pub(crate) enum Ending {
    InStep,
    /// Another writer has reached the peer first.
    LostRace,
}

pub(crate) struct Round<'a> {
    pub(crate) notes: &'a Vault,
    pub(crate) vault: &'a VaultName,
    pub(crate) peer: &'a dyn Peer,
    pub(crate) answer: Option<Answer>,
    /// How many redactions the peer has listed.
    pub(crate) peer_redactions: usize,
    pub(crate) counts: &'a mut Counts,
}

impl Round<'_> {
    pub(crate) fn run(&mut self, state: &mut VaultState) -> Result<Ending> {
        self.notes.create_vault(self.vault)?;
        let (mut history, mut log) = self.read_both(state)?;
        let mut peer_notes = PeerNotes::at_checkpoint(history.since);
        let local_batches = history.batches.len();
        let is_verbatim = self.pull(&mut log, &mut history, &mut peer_notes)?;
        for change in log.batches.iter().flat_map(|batch| &batch.changes) {
            match &change.content {
                PeerContent::Refused(why) => state.refused.insert(change.path.clone(), why.clone()),
                _ => state.refused.remove(&change.path),
            };
        }

        let snapshot = self.notes.snapshot_of(self.vault)?;
        history.catch_up(&*snapshot, self.vault)?;
        let sides = Sides { vault: self.vault, local: &*snapshot, peer: self.peer };
        let has_only_pulled = is_verbatim && local_batches == 0 && history.batches.len() == log.batches.len();
        let head = match has_only_pulled {
            true => Some(log.head),
            false => self.push(sides, &history, &peer_notes, log)?,
        };
        let Some(head) = head else { return Ok(Ending::LostRace) };
        state.local_cursor = cursor_at(&*snapshot, self.vault, history.last())?;
        (state.peer_cursor, state.peer_redactions) = (head, self.peer_redactions);
        Ok(Ending::InStep)
    }

    /// What each side has done since the checkpoint. Where that is gone, the two meet again as if for the first time, which
    /// is safe because each knows the other's batches by their ids.
    fn read_both(&self, state: &mut VaultState) -> Result<(LocalHistory, PeerLog)> {
        let snapshot = self.notes.snapshot_of(self.vault)?;
        let sides = Sides { vault: self.vault, local: &*snapshot, peer: self.peer };
        let whole_log = || Ok::<_, Error>(self.peer.log(self.vault, "")?.unwrap_or_default());
        let history_after = |since| {
            let mut history = LocalHistory::after(since);
            history.catch_up(&*snapshot, self.vault).map(|()| history)
        };
        if let Some(since) = seq_of(&*snapshot, self.vault, &state.local_cursor)? {
            let is_redacted = self.peer_redactions > state.peer_redactions;
            match (self.peer.log(self.vault, &state.peer_cursor)?, self.answer) {
                (Some(log), _) => return Ok((history_after(since)?, log)),
                (None, _) if is_redacted || self.peer.is_folder() => {}
                (None, Some(Answer::Keep)) => {}
                (None, Some(Answer::Accept)) => {
                    let history = history_after(since)?;
                    let log = holds::as_one_change(sides, &history, whole_log()?)?;
                    return Ok((history, log));
                }
                (None, _) => return Err(holds::rewritten(self.vault)),
            }
        }
        (state.local_cursor, state.peer_cursor) = (String::new(), String::new());
        state.refused.clear();
        Ok((history_after(0)?, whole_log()?))
    }

    /// Merges in each batch that is new here. Says whether all were, and each has done just what it did at the peer.
    fn pull(&mut self, log: &mut PeerLog, history: &mut LocalHistory, peer_notes: &mut PeerNotes) -> Result<bool> {
        if !matches!(self.answer, Some(Answer::Accept | Answer::Keep)) {
            let snapshot = self.notes.snapshot_of(self.vault)?;
            let new = log.batches.iter().filter(|batch| history.seq_of(&batch.label.name.batch_id).is_none());
            holds::refuse_mass_deletion(Sides { vault: self.vault, local: &*snapshot, peer: self.peer }, new)?;
        }
        let keeps_notes = self.answer == Some(Answer::Keep) && self.is_mass_deletion(log, history)?;
        let mut is_verbatim = true;
        for batch in &mut log.batches {
            is_verbatim &= match history.seq_of(&batch.label.name.batch_id) {
                Some(seq) => {
                    let (notes, vault, peer) = (self.notes, self.vault, self.peer);
                    OwnBatch { notes, vault, peer, peer_notes, batch, seq }.join_notes(history)?;
                    false
                }
                None => self.merge(batch, history, peer_notes, keeps_notes)?,
            };
            let snapshot = self.notes.snapshot_of(self.vault)?;
            history.catch_up(&*snapshot, self.vault)?;
            let seq = history.seq_of(&batch.label.name.batch_id).unwrap_or(history.since);
            peer_notes.pass(Sides { vault: self.vault, local: &*snapshot, peer: self.peer }, batch, history, seq)?;
        }
        Ok(is_verbatim)
    }

    fn is_mass_deletion(&self, log: &PeerLog, history: &LocalHistory) -> Result<bool> {
        let snapshot = self.notes.snapshot_of(self.vault)?;
        let new = log.batches.iter().filter(|batch| history.seq_of(&batch.label.name.batch_id).is_none());
        match holds::refuse_mass_deletion(Sides { vault: self.vault, local: &*snapshot, peer: self.peer }, new) {
            Err(error) if error.code() == ErrorCode::ApprovalNeeded => Ok(true),
            other => other.map(|()| false),
        }
    }

    /// Stores one batch of the peer's, and says whether it has done just what it did there.
    fn merge(
        &mut self,
        batch: &mut PeerBatch,
        history: &mut LocalHistory,
        peer_notes: &PeerNotes,
        keeps_notes: bool,
    ) -> Result<bool> {
        let snapshot = self.notes.snapshot_of(self.vault)?;
        // It has come by another way, before the checkpoint.
        if batch.label.name.find(&*snapshot, self.vault)?.is_some() {
            return Ok(false);
        }
        let incoming =
            incoming_notes(Sides { vault: self.vault, local: &*snapshot, peer: self.peer }, peer_notes, batch)?;
        drop(snapshot);

        let mut replica = self.notes.replica(self.vault)?;
        history.catch_up(&*self.notes.snapshot_of(self.vault)?, self.vault)?;
        replica.adopt_edits(paths_of(&incoming, history).iter().map(String::as_str))?;
        let snapshot = self.notes.snapshot_of(self.vault)?;
        history.catch_up(&*snapshot, self.vault)?;
        let sides = Sides { vault: self.vault, local: &*snapshot, peer: self.peer };
        let merged = Merge { notes: self.notes, sides, history, peer_notes, keeps_notes }.of(&batch.label, incoming)?;
        drop(snapshot);
        replica.apply(&batch.label, &merged.writes)?;
        self.counts.received += 1;
        self.counts.clashes += merged.clashes;
        Ok(merged.is_verbatim)
    }

    /// Gives the peer's head once it has the local notes, or `None` if another writer has come first.
    fn push(
        &mut self,
        sides: Sides<'_>,
        history: &LocalHistory,
        peer_notes: &PeerNotes,
        log: PeerLog,
    ) -> Result<Option<String>> {
        let at_peer: HashSet<BatchId> = log.batches.iter().map(|batch| batch.label.name.batch_id).collect();
        let numbered = (history.since + 1..).zip(&history.batches);
        let unsent =
            numbered.filter(|(_, batch)| !batch.changes.is_empty() && !at_peer.contains(&batch.origin.batch_id));
        let unsent: Vec<u64> = unsent.map(|(seq, _)| seq).collect();
        let mut push = Push::new(self.notes, sides, history, peer_notes, &unsent)?;
        let may_write = self.peer.may_write(self.vault);
        let has_work = (may_write && push.has_unsent()) || push.has_differences()?;
        if !has_work {
            return Ok(Some(log.head));
        }
        if !may_write {
            let message = format!("{} has changes here, but the token may only read it there", self.vault);
            return Err(Error::new(ErrorCode::Unauthorized, message, "undo them, or get a token that may write it"));
        }
        if !self.peer.is_folder() && self.answer != Some(Answer::Send) {
            holds::refuse_credentials(sides, history, &unsent)?;
        }
        let mut sent = 0;
        let head = self.peer.push(self.vault, &log.head, &mut || {
            let batch = push.next_batch()?;
            sent += usize::from(batch.is_some());
            Ok(batch)
        })?;
        self.counts.sent += if head.is_some() { sent } else { 0 };
        Ok(head)
    }
}

/// The local paths that the merge of these notes looks at.
fn paths_of(incoming: &[Incoming], history: &LocalHistory) -> Vec<String> {
    let mut paths = Vec::new();
    for note in incoming {
        paths.extend(note.now.as_ref().map(|(path, _)| path.clone()));
        if let Some(Fate::At(path)) = note.earlier.as_ref().map(|earlier| history.fate_of(&earlier.anchor)) {
            paths.push(path);
        }
    }
    paths.sort();
    paths.dedup();
    paths
}
