//! Merging one batch of the peer's into the local notes, as one local batch with the same label.

mod incoming;
mod outcome;

use soulfs_vault::replica::{BatchLabel, NoteWrite};
use soulfs_vault::storage::Version;
use soulfs_vault::{ClashKind, Revision, Vault};
use soulfs_vfs::Result;

pub(crate) use self::incoming::{Incoming, incoming_notes};
use self::outcome::{Outcome, Placed};
use crate::local::{Fate, LocalHistory};
use crate::peer_notes::{PeerNotes, Sides};
use crate::reconcile::reconcile;

/// How far back to look for the text that two notes have started from.
const EARLIER_VERSIONS: usize = 10_000;

/// The merge of one batch, under the vault's lock.
pub(crate) struct Merge<'a> {
    pub(crate) notes: &'a Vault,
    pub(crate) sides: Sides<'a>,
    pub(crate) history: &'a LocalHistory,
    /// The peer's notes before the batch.
    pub(crate) peer_notes: &'a PeerNotes,
    /// Whether the owner has chosen to keep the notes that the peer deletes or empties.
    pub(crate) keeps_notes: bool,
}

/// The local batch that stands for one of the peer's.
pub(crate) struct Merged {
    pub(crate) writes: Vec<NoteWrite>,
    /// Whether it does just what the peer's did.
    pub(crate) is_verbatim: bool,
    pub(crate) clashes: usize,
}

/// A note in the local vault.
struct LocalNote {
    path: String,
    bytes: Vec<u8>,
}

impl Merge<'_> {
    pub(crate) fn of(&self, label: &BatchLabel, incoming: Vec<Incoming>) -> Result<Merged> {
        let mut outcome = Outcome::default();
        // Those that the peer had before go first, so that a new note finds the names that they have left.
        let (known, new): (Vec<_>, Vec<_>) = incoming.into_iter().partition(|note| note.earlier.is_some());
        for note in known.into_iter().chain(new) {
            self.merge_note(note, &mut outcome)?;
        }
        outcome.into_batch(self, label)
    }

    fn merge_note(&self, mut note: Incoming, outcome: &mut Outcome) -> Result<()> {
        if !self.may_be_brought_back(&note) {
            note.earlier = None;
        }
        let is_joined = note.earlier.as_ref().is_some_and(|earlier| earlier.is_joined);
        let was_deleted_there = note.earlier.as_ref().is_some_and(|earlier| earlier.was_deleted);
        let (earlier_path, base) = match &note.earlier {
            Some(earlier) => (Some(earlier.path.as_str()), Some(earlier.bytes.as_slice())),
            None => (None, None),
        };
        let fate = note.earlier.as_ref().map(|earlier| self.history.fate_of(&earlier.anchor));
        let local = match &fate {
            Some(Fate::At(path)) => self.local_note(path, outcome)?,
            _ => None,
        };
        let Some((path, bytes)) = note.now else {
            return self.delete(local, base.unwrap_or_default(), is_joined, outcome);
        };
        if self.keeps_notes && bytes.is_empty() && local.is_some() {
            outcome.is_altered = true;
            return Ok(());
        }
        let is_unchanged = base == Some(&bytes) && !was_deleted_there;
        let local = match local {
            Some(local) => Some(local),
            // It has been deleted here, and the peer has at most moved it.
            None if is_unchanged => return Ok(()),
            // A note that was made here under the same name is the same note. One that was moved there is another.
            None if !self.history.has_moved_to(&path) => self.local_note(&path, outcome)?,
            None => None,
        };
        let mut placed = Placed::new(path, bytes, note.verb);
        if let Some((base, Fate::Deleted { path, seq })) =
            base.zip(fate.as_ref()).filter(|_| local.is_none() || was_deleted_there)
        {
            self.keep_last_edits(&mut placed, base, path, *seq)?;
        }
        let Some(local) = local else {
            placed.clashes.extend(base.filter(|_| !was_deleted_there).map(|_| ClashKind::Deleted));
            self.keep_identity_valid(&mut placed, None, None, outcome)?;
            outcome.place(placed);
            return Ok(());
        };

        let is_moved_there = earlier_path.is_some_and(|earlier| earlier != placed.path);
        if is_joined && is_moved_there && base != Some(&local.bytes) && !self.is_identity(&local.path) {
            self.leave_own_text(local, base.unwrap_or_default(), outcome);
            outcome.place(placed);
            return Ok(());
        }
        let loses_identity = self.is_identity(&local.path) && !self.is_identity(&placed.path);
        if is_moved_there && loses_identity {
            placed.clashes.push(ClashKind::Identity);
        } else if is_moved_there && earlier_path != Some(&local.path) && local.path != placed.path {
            placed.clashes.push(ClashKind::Renamed);
        }
        if earlier_path.is_some() && (!is_moved_there || loses_identity) {
            placed.path.clone_from(&local.path);
        }
        let peer_bytes = std::mem::take(&mut placed.bytes);
        let is_the_same_note = !was_deleted_there || matches!(fate, Some(Fate::At(_)));
        let base = match base.filter(|_| is_the_same_note) {
            Some(base) => base,
            None => &peer_bytes[..self.common_start(&local.path, &peer_bytes)?],
        };
        let Some(merged) = reconcile(base, &local.bytes, &peer_bytes) else {
            // The local note stays beside the peer's, and gets a number if it has the same name.
            outcome.is_altered = true;
            outcome.place(Placed { bytes: peer_bytes, ..placed });
            return Ok(());
        };
        placed.clashes.extend(merged.has_clash.then_some(ClashKind::Line));
        placed.bytes = merged.bytes;
        self.keep_identity_valid(&mut placed, Some(&local.bytes), Some(peer_bytes), outcome)?;
        placed.from = Some(local.path);
        outcome.place(placed);
        Ok(())
    }

    /// Whether a note at a path where the peer has deleted one can be that one: it has its text, or that one is still there.
    fn may_be_brought_back(&self, note: &Incoming) -> bool {
        let Some((earlier, (path, bytes))) = note.earlier.as_ref().zip(note.now.as_ref()) else { return true };
        !earlier.was_deleted
            || earlier.bytes == *bytes
            || self.history.fate_of(&earlier.anchor) == Fate::At(path.clone())
    }

    /// Gives a note that comes back what had been done to it here before batch `seq` deleted it from `path`.
    fn keep_last_edits(&self, placed: &mut Placed, base: &[u8], path: &str, seq: u64) -> Result<()> {
        let Some(last) = self.sides.local_at(path, seq - 1)? else { return Ok(()) };
        if let Some(merged) = reconcile(base, &self.sides.bytes(&last)?, &placed.bytes) {
            placed.bytes = merged.bytes;
        }
        Ok(())
    }

    fn delete(&self, local: Option<LocalNote>, base: &[u8], is_joined: bool, outcome: &mut Outcome) -> Result<()> {
        let Some(local) = local else { return Ok(()) };
        if self.keeps_notes {
            outcome.is_altered = true;
        } else if self.is_identity(&local.path) {
            outcome.note_clash(local.path, ClashKind::Identity, None);
        } else if is_joined && local.bytes != base {
            self.leave_own_text(local, base, outcome);
        } else if local.bytes != base {
            outcome.note_clash(local.path, ClashKind::Deleted, None);
        } else {
            outcome.remove(local.path);
        }
        Ok(())
    }

    /// Takes the peer's text, `base`, out of a note that was made here under the same name, when the peer's note goes elsewhere.
    fn leave_own_text(&self, local: LocalNote, base: &[u8], outcome: &mut Outcome) {
        let own_text = reconcile(base, &local.bytes, b"").map_or(local.bytes, |merged| merged.bytes);
        outcome.is_altered = true;
        outcome.place(Placed { from: Some(local.path.clone()), ..Placed::new(local.path, own_text, None) });
    }

    /// Where `placed` would keep a soul from loading, gives it the peer's text or else the local one, and holds the other.
    fn keep_identity_valid(
        &self,
        placed: &mut Placed,
        local: Option<&[u8]>,
        peer: Option<Vec<u8>>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let id = self.sides.vault.note(&placed.path)?;
        let is_valid = |bytes: &[u8]| self.notes.check_identity(&id, || Ok(bytes.to_vec())).is_ok();
        if is_valid(&placed.bytes) {
            return Ok(());
        }
        let peer = peer.unwrap_or_else(|| placed.bytes.clone());
        let local = local.unwrap_or_default().to_vec();
        let (kept, held) = if is_valid(&peer) { (peer, local) } else { (local, peer) };
        placed.bytes = if is_valid(&kept) { kept } else { Vec::new() };
        placed.clashes.retain(|kind| *kind != ClashKind::Line);
        outcome.note_clash(placed.path.clone(), ClashKind::Identity, Some(held));
        Ok(())
    }

    fn is_identity(&self, path: &str) -> bool {
        self.notes.is_identity(self.sides.vault, path)
    }

    /// The note at `path`, unless this batch has dealt with it.
    fn local_note(&self, path: &str, outcome: &Outcome) -> Result<Option<LocalNote>> {
        if outcome.has_lifted(path) {
            return Ok(None);
        }
        let content = self.sides.local.read(self.sides.vault, path)?;
        Ok(content.map(|content| LocalNote { path: path.to_owned(), bytes: content.bytes.into_owned() }))
    }

    /// How many of the first `bytes` of a new note of the peer's are a text that the local note at `path` has had too, as
    /// when both machines have made the same soul.
    fn common_start(&self, path: &str, bytes: &[u8]) -> Result<usize> {
        let mut versions = self.sides.local.versions(self.sides.vault, path, u64::MAX, EARLIER_VERSIONS)?;
        let is_of_this_note = |version: &Version| version.seq > self.history.since && version.change.revision.is_some();
        versions.truncate(versions.iter().take_while(|version| is_of_this_note(version)).count());
        let revision = Some(Revision::of(bytes));
        if versions.iter().any(|version| version.change.revision == revision) {
            return Ok(bytes.len());
        }
        let Some(oldest) = versions.last() else { return Ok(0) };
        let first_text = self.sides.local.read_version(self.sides.vault, path, oldest.seq)?;
        Ok(if first_text.ends_with(b"\n") && bytes.starts_with(&first_text) { first_text.len() } else { 0 })
    }
}
