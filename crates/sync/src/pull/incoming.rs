//! A batch of the peer's, note by note, with the bytes before and after.

use std::collections::HashSet;

use soulfs_vault::storage::{Verb, fold};
use soulfs_vault::{Revision, limits};
use soulfs_vfs::Result;

use crate::local::Anchor;
use crate::peer::{PeerBatch, PeerChange, PeerContent};
use crate::peer_notes::{PeerNote, PeerNotes, Sides};
use crate::reconcile::are_alike;

/// With more pairs of a deleted and a new note than this, none is taken for a rename with an edit.
const MOST_GUESSES: usize = 2500;

/// What the batch does to one note.
pub(crate) struct Incoming {
    /// `None` for a new note.
    pub(crate) earlier: Option<Earlier>,
    /// Its path and bytes afterwards; `None` if it is deleted.
    pub(crate) now: Option<(String, Vec<u8>)>,
    pub(crate) verb: Option<Verb>,
}

/// The peer's note before the batch.
pub(crate) struct Earlier {
    pub(crate) path: String,
    pub(crate) bytes: Vec<u8>,
    pub(crate) anchor: Anchor,
    /// Whether the local note was made here by itself, and only has the same name.
    pub(crate) is_joined: bool,
    /// Whether the peer had deleted it, so that the batch may be bringing it back.
    pub(crate) was_deleted: bool,
}

impl Earlier {
    fn of(sides: Sides<'_>, path: &str, note: &PeerNote, was_deleted: bool) -> Result<Self> {
        let (bytes, anchor) = (sides.bytes(&note.source)?, note.anchor.clone());
        Ok(Self { path: path.to_owned(), bytes, anchor, is_joined: note.is_joined, was_deleted })
    }
}

/// Fetches all that the merge of `batch` needs, so that no lock is held meanwhile. `batch` learns its revisions, and any
/// move that was guessed.
pub(crate) fn incoming_notes(sides: Sides<'_>, peer_notes: &PeerNotes, batch: &mut PeerBatch) -> Result<Vec<Incoming>> {
    let blobs: Vec<_> = batch.changes.iter().filter_map(PeerChange::blob).collect();
    if blobs.iter().filter_map(|blob| blob.size).sum::<u64>() > limits::BATCH_BYTES as u64 {
        return Err(limits::batch_too_large());
    }
    let mut all_bytes = sides.peer.read(sides.vault, &blobs)?.into_iter();
    let earlier =
        |path: &str| peer_notes.get(sides, path)?.map(|note| Earlier::of(sides, path, &note, false)).transpose();
    let brought_back = peer_notes.brought_back(sides, batch)?;
    let buried = |path: &str| {
        let deleted = brought_back.get(path).and_then(|number| peer_notes.deleted().get(number));
        deleted.map(|(_, note)| Earlier::of(sides, path, note, true)).transpose()
    };
    let moved_away: HashSet<_> = batch.changes.iter().filter_map(|change| change.moved_from.clone()).collect();
    let mut incoming = Vec::new();
    for change in &mut batch.changes {
        let was_here: Result<_> = if moved_away.contains(&change.path) { Ok(None) } else { earlier(&change.path) };
        let deletion = |earlier| Incoming { earlier: Some(earlier), now: None, verb: None };
        match &mut change.content {
            PeerContent::Refused(_) => {}
            PeerContent::Gone => incoming.extend(was_here?.map(deletion)),
            PeerContent::Note(blob) => {
                let bytes = all_bytes.next().unwrap_or_default();
                blob.revision.get_or_insert_with(|| Revision::of(&bytes));
                let earlier = match &change.moved_from {
                    Some(from) => {
                        incoming.extend(was_here?.map(deletion));
                        earlier(from)?
                    }
                    None => was_here?.map_or_else(|| buried(&change.path), |earlier| Ok(Some(earlier)))?,
                };
                incoming.push(Incoming { earlier, now: Some((change.path.clone(), bytes)), verb: change.verb });
            }
        }
    }
    if batch.is_outside() {
        guess_renames(&mut incoming, batch);
    }
    Ok(incoming)
}

/// Takes a new note that is much like a deleted one for that note, renamed and edited.
fn guess_renames(incoming: &mut Vec<Incoming>, batch: &mut PeerBatch) {
    let deleted: Vec<_> = (0..incoming.len()).filter(|&place| incoming[place].now.is_none()).collect();
    let new: Vec<_> = (0..incoming.len()).filter(|&place| incoming[place].earlier.is_none()).collect();
    if deleted.len() * new.len() > MOST_GUESSES {
        return;
    }
    for deletion in deleted {
        let Some(earlier) = incoming[deletion].earlier.take() else { continue };
        let is_like = |note: &Incoming| {
            note.now
                .as_ref()
                .is_some_and(|(path, bytes)| fold(path) == fold(&earlier.path) || are_alike(bytes, &earlier.bytes))
        };
        let heir = new.iter().copied().find(|&place| incoming[place].earlier.is_none() && is_like(&incoming[place]));
        if let Some((path, _)) = heir.and_then(|heir| incoming[heir].now.as_ref()) {
            let change = batch.changes.iter_mut().find(|change| change.path == *path);
            change.into_iter().for_each(|change| change.moved_from = Some(earlier.path.clone()));
        }
        incoming[heir.unwrap_or(deletion)].earlier = Some(earlier);
    }
    incoming.retain(|note| note.earlier.is_some() || note.now.is_some());
}
