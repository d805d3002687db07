//! Takes a change back through the versions that came after it, one at a time.
//!
//! Two texts far apart cannot show that a line was removed and a like one written later. Each step between them can.

use soulfs_vfs::Result;

use crate::draft::Draft;
use crate::merge::{FirstAtEnd, conflict, merge_in_order};
use crate::storage::Version;

/// A longer trail is not walked, so that an undo's cost does not grow with the history.
const MOST_VERSIONS: usize = 64;
const MOST_BYTES: usize = 16 << 20;

/// One batch's change to one note.
pub(super) struct Edit<'a> {
    pub(super) seq: u64,
    /// Where the batch left the note.
    pub(super) path: &'a str,
    pub(super) before: &'a [u8],
    pub(super) after: &'a [u8],
}

/// Gives the note `id`, which is now `current`, without `edit`.
///
/// `until` is the next batch at the edit's path that has been reversed in `current`, or `u64::MAX`.
pub(super) fn without(draft: &Draft<'_, '_>, edit: &Edit<'_>, until: u64, id: &str, current: &[u8]) -> Result<Vec<u8>> {
    let at_once = || merge_in_order(id, edit.after, current, edit.before, FirstAtEnd::Incoming);
    let trail = trail(draft, edit, until, current.len())?;
    let (mut base, mut undone) = (edit.after.to_vec(), edit.before.to_vec());
    for version in trail.iter().map(Some).chain([None]) {
        let next = match version {
            Some(version) => draft.snapshot.read_version(draft.vault, edit.path, version.seq)?,
            None => current.to_vec(),
        };
        match merge_in_order(id, &base, &next, &undone, FirstAtEnd::Incoming) {
            Ok(merged) => (base, undone) = (next, merged),
            Err(_) => {
                // If the texts collide too, that error has the numbers that the lines have now.
                let merged = at_once()?;
                // What collided may have been undone since, which the texts then show.
                let was_undone =
                    trail.iter().any(|later| version.is_some_and(|it| later.origin.undoes.contains(&it.seq)));
                if was_undone {
                    return Ok(merged);
                }
                let batch = version.map_or("a later batch".to_owned(), |version| format!("batch {}", version.seq));
                return Err(conflict(
                    id,
                    &format!("{batch} changed the same lines, and those there now may be others"),
                ));
            }
        }
    }
    Ok(undone)
}

/// The versions at the edit's path after it, oldest first, up to the note's first move or deletion.
///
/// Where the note came back to an earlier text, the versions in between are left out. None are given if they are many.
fn trail(draft: &Draft<'_, '_>, edit: &Edit<'_>, until: u64, note_bytes: usize) -> Result<Vec<Version>> {
    let most = MOST_VERSIONS.min(MOST_BYTES / note_bytes.max(edit.after.len()).max(1));
    let mut versions = draft.snapshot.versions(draft.vault, edit.path, until, most + 1)?;
    let Some(own) = versions.iter().position(|version| version.seq == edit.seq) else { return Ok(Vec::new()) };
    versions.truncate(own + 1);
    let mut trail: Vec<Version> = Vec::new();
    for version in versions.into_iter().rev() {
        let is_another_note = version.seq != edit.seq && version.change.moved_from.is_some();
        if version.change.revision.is_none() || is_another_note {
            break;
        }
        match trail.iter().position(|earlier| earlier.change.revision == version.change.revision) {
            Some(earlier) => trail.truncate(earlier + 1),
            None => trail.push(version),
        }
    }
    trail.retain(|version| version.seq != edit.seq);
    Ok(trail)
}
