//! Making one note of two here, because they are one at the peer.
//!
//! A copied home has the unsent batches of its original. If one of those makes a note under a name that the peer has too, the
//! first of the two homes to sync joins the two notes. The other may have renamed its own by then, and so has them apart.

use soulfs_vault::replica::{BatchLabel, NoteWrite};
use soulfs_vault::{Vault, VaultName};
use soulfs_vfs::Result;

use crate::ACTOR;
use crate::local::{Anchor, Fate, LocalHistory};
use crate::peer::{Peer, PeerBatch};
use crate::peer_notes::{PeerNotes, Sides};
use crate::reconcile::reconcile;

/// A batch of the peer's line that was made here, as the batch `seq`.
pub(crate) struct OwnBatch<'a> {
    pub(crate) notes: &'a Vault,
    pub(crate) vault: &'a VaultName,
    pub(crate) peer: &'a dyn Peer,
    /// The peer's notes before it.
    pub(crate) peer_notes: &'a PeerNotes,
    pub(crate) batch: &'a PeerBatch,
    pub(crate) seq: u64,
}

impl OwnBatch<'_> {
    /// Joins each note that it has made here with the one into which it has gone at the peer.
    pub(crate) fn join_notes(&self, history: &mut LocalHistory) -> Result<()> {
        let pairs = self.notes_apart(history)?;
        if pairs.is_empty() {
            return Ok(());
        }
        let mut replica = self.notes.replica(self.vault)?;
        replica.adopt_edits(pairs.iter().flatten().map(String::as_str))?;
        let (snapshot, mut writes) = (self.notes.snapshot_of(self.vault)?, Vec::new());
        // Someone may have moved one before the lock was had.
        history.catch_up(&*snapshot, self.vault)?;
        for [ours, theirs] in self.notes_apart(history)? {
            let both = snapshot.read(self.vault, &ours)?.zip(snapshot.read(self.vault, &theirs)?);
            if let Some(joined) = both.and_then(|(ours, theirs)| reconcile(b"", &ours.bytes, &theirs.bytes)) {
                writes.extend([NoteWrite::new(ours, Some(joined.bytes)), NoteWrite::new(theirs, None)]);
            }
        }
        drop(snapshot);
        writes.sort_by(|one, other| one.path.cmp(&other.path));
        replica.apply(&BatchLabel::new(ACTOR, "join two notes that a copy of this home has joined")?, &writes).map(drop)
    }

    /// The local paths of each such pair: of our note, and of the peer's.
    fn notes_apart(&self, history: &LocalHistory) -> Result<Vec<[String; 2]>> {
        let snapshot = self.notes.snapshot_of(self.vault)?;
        let sides = Sides { vault: self.vault, local: &*snapshot, peer: self.peer };
        let mut pairs = Vec::new();
        for change in self.batch.changes.iter().filter(|it| it.blob().is_some() && it.moved_from.is_none()) {
            let path = &change.path;
            let Some(earlier) = self.peer_notes.get(sides, path)?.filter(|it| it.anchor.seq > self.seq) else {
                continue;
            };
            let fates = [&Anchor { path: path.clone(), seq: self.seq }, &earlier.anchor].map(|it| history.fate_of(it));
            let [Fate::At(ours), Fate::At(theirs)] = fates else { continue };
            let has_made_it =
                sides.local_at(path, self.seq - 1)?.is_none() && sides.local_at(path, self.seq)?.is_some();
            let is_identity = [&ours, &theirs].iter().any(|path| self.notes.is_identity(self.vault, path));
            if has_made_it && ours != theirs && !is_identity {
                pairs.push([ours, theirs]);
            }
        }
        Ok(pairs)
    }
}
