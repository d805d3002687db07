//! Moves that also rewrite other notes, which is how links are kept whole.

use soulfs_vfs::{Error, ErrorCode, Result};

use crate::batch::{self, ChangeOp};
use crate::storage::{Content, Scope};
use crate::write::Begun;
use crate::{Capability, Change, NoteId, Receipt, Request, Vault, VaultName, limits};

/// A note's id before and after.
type Move<'a> = (&'a NoteId, &'a NoteId);

impl Change {
    /// The vault and the moves of a valid batch that does nothing else.
    #[doc(hidden)]
    pub fn moves_in(changes: &[Self]) -> Result<(&VaultName, Vec<Move<'_>>)> {
        let moves = changes.iter().map(|change| match &change.op {
            ChangeOp::Move { to } => Ok((&change.id, to)),
            _ => Err(Error::new(ErrorCode::InvalidBatch, "a change is not a move", "send it in a batch of its own")),
        });
        Ok((batch::validate(changes)?, moves.collect::<Result<_>>()?))
    }
}

impl Vault {
    /// Applies `moves` in one batch with the bytes that `rewrite` gives notes, by their ids after the moves.
    ///
    /// `rewrite` runs under the vault's lock, so what it reads is current. A retry is known by the moves alone.
    #[doc(hidden)]
    pub fn move_and_rewrite(
        &self,
        request: &Request,
        moves: &[Change],
        rewrite: impl FnOnce() -> Result<Vec<(NoteId, Vec<u8>)>>,
    ) -> Result<Receipt> {
        let vault = Change::moves_in(moves)?.0;
        let hash = batch::hash_words(["move with links", &hex::encode(batch::hash_changes(moves))]);
        let mut transaction = match self.begin(vault, request, hash)? {
            Begun::Finished(receipt) => return Ok(receipt),
            Begun::Open(transaction) => transaction,
        };
        self.require_room_for(moves)?;
        self.settle(&mut *transaction.writer, vault, &Scope::all())?;
        // A move that cannot be made fails for its own reason.
        self.draft(vault, |draft| self.plan(draft, moves))?;
        let notes = rewrite()?;
        if moves.len() + notes.len() > limits::BATCH_CHANGES {
            return Err(limits::too_many_changes());
        } else if !notes.is_empty() && !self.capabilities().has(Capability::AtomicBatch) {
            let refusal = Capability::AtomicBatch.refusal();
            let message = format!("links would have to be rewritten with the move, but {}", refusal.message());
            let hint = "move without updating links, or run `soulfs store migrate --to delta`";
            return Err(Error::new(refusal.code(), message, hint).with("capability", Capability::AtomicBatch.as_str()));
        }
        let summary = batch::summarize(moves) + if notes.is_empty() { "" } else { ", updating links" };
        let writes = self.draft(vault, |draft| {
            self.plan(draft, moves)?;
            notes.into_iter().try_for_each(|(id, bytes)| draft.set(id.path(), Some(Content::new(bytes))).map(drop))
        })?;
        transaction.commit(vault, &writes, summary)
    }
}
