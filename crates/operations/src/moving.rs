//! The one `mv`: a move that mends the links which it may, and tells of those that it leaves dangling.
//!
//! Each note to fix is put to the gate:
//!
//! | The agent | Then |
//! |---|---|
//! | May read and write the note | It is rewritten and named. The agent must read it again before replacing it |
//! | Needs approval to write it | Nothing moves until that is given |
//! | May only read it, or may not read where one of the links leads | It is left alone, and its dangling links are listed |
//! | May not read it without approval | It is left alone, and its dangling links are only counted |
//!
//! # In an agent's shell
//!
//! In a harness's own shell the gate sees only the command. It takes `soulfs links` to read the whole vault, and
//! `--update-links` to change it. So `mv` and `links` only count the links in notes that the agent may not read, as in
//! another soul's vault. In your own shell they go by this vault's agent in every harness, and `links` lists all those
//! of its own vault. `--all` lists them, and is for the owner. `links` does tell whether an id that a note spells out
//! in full exists, in any vault.

use soulfs_links::AffectedLinks;
use soulfs_vault::messages::RequestBody;
use soulfs_vault::{Change, NoteId, Receipt, Request};
use soulfs_vfs::Result;

use crate::caller::Caller;
use crate::layer::{Layer, Operation};
use crate::links::{MoveNotes, MovesBody, PreviewMoves, Shown};

impl Layer<'_> {
    /// Applies `moves`, each a [`Change::rename`], and gives the batch with what became of the links.
    ///
    /// With `update_links`, one batch also rewrites the links that the caller may. Where none is to be rewritten, the
    /// notes are moved by `move_plainly`, and that does not depend on whether the links can be listed.
    pub fn mv<R: From<Receipt>>(
        &self,
        request: &Request,
        moves: &[Change],
        update_links: bool,
        move_plainly: impl FnOnce() -> Result<R>,
    ) -> Result<(R, Result<Shown<AffectedLinks>>)> {
        let only = match self.caller {
            _ if !update_links => Some(Vec::new()),
            Caller::Tool { .. } | Caller::Agent(_) => Some(self.notes_to_mend(moves)?),
            // Every other caller may change the whole vault, or none of it.
            _ => None,
        };
        let body = MovesBody::new(request, moves, only.as_deref());
        if only.as_ref().is_some_and(Vec::is_empty) {
            let links = self.run(PreviewMoves { body });
            return Ok((move_plainly()?, links));
        }
        let Shown { shown: moved, unlisted } = self.run(MoveNotes { body })?;
        Ok((moved.receipt.into(), Ok(Shown { shown: moved.links, unlisted })))
    }

    /// The notes whose links `moves` would harm and the caller may rewrite, by their ids after the moves.
    ///
    /// If some need approval, it fails only after asking about each, so that one question covers them all.
    pub fn notes_to_mend(&self, moves: &[Change]) -> Result<Vec<NoteId>> {
        // Not filtered, since a link that the caller may not see keeps its whole note from being rewritten.
        let affected = PreviewMoves { body: MovesBody::new(RequestBody::default(), moves, None) }.perform(self)?.shown;
        self.caller.rewritable(moves, &affected.updated, &self.vault)
    }
}
