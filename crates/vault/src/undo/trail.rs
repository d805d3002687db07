//! Takes a change back through the versions that came after it, one at a time.
//!
//! Two texts far apart cannot show that a line was removed and a like one written later. Each step between them can.

use soulfs_vfs::Result;

use crate::draft::Draft;
use crate::merge::{FirstAtEnd, conflict, merge_in_order};
use crate::storage::Version;

/// A longer trail is not walked, so that an undo's cost does not grow with the history.
const MOST_VERSIONS: usize = 1000;
const MOST_BYTES: usize = 16 << 20;

/// One batch's change to one note.
pub(super) struct Edit<'a> {
    pub(super) seq: u64,
    /// Where the batch left the note.
    pub(super) path: &'a str,
    pub(super) before: &'a [u8],
    pub(super) after: &'a [u8],
}

impl Edit<'_> {
    /// Gives `current` without this edit, if `current` is the edit's result with only more lines at its end.
    fn without_in_longer(&self, current: &[u8]) -> Option<Vec<u8>> {
        let ends_a_line = |bytes: &[u8]| bytes.last().is_none_or(|last| *last == b'\n');
        let added = current.strip_prefix(self.after)?;
        (ends_a_line(self.before) && ends_a_line(self.after)).then(|| [self.before, added].concat())
    }
}

/// Gives the note `id`, which is now `current`, without `edit`.
///
/// `until` is the next batch at the edit's path that has been reversed in `current`, or `u64::MAX`.
pub(super) fn without(draft: &Draft<'_, '_>, edit: &Edit<'_>, until: u64, id: &str, current: &[u8]) -> Result<Vec<u8>> {
    let at_once = || merge_in_order(id, edit.after, current, edit.before, FirstAtEnd::Incoming);
    let Some(versions) = later_versions(draft, edit, until, current.len())? else {
        return edit.without_in_longer(current).map_or_else(at_once, Ok);
    };
    let trail = without_loops(&versions, |version| !version.origin.undoes.is_empty());
    let undone = walk(draft, edit, &trail, id, current)?;

    // A write that brings back an earlier text may have restored the edit's lines, or written others that look alike.
    let shortest = without_loops(&versions, |_| true);
    if shortest.len() < trail.len() && walk(draft, edit, &shortest, id, current)? != undone {
        return Err(conflict(id, "its lines were taken out and written again since, so they may be someone else's"));
    }
    Ok(undone)
}

/// Takes `edit` out of each version of its `trail` in turn, and then out of `current`.
fn walk(draft: &Draft<'_, '_>, edit: &Edit<'_>, trail: &[&Version], id: &str, current: &[u8]) -> Result<Vec<u8>> {
    let at_once = || merge_in_order(id, edit.after, current, edit.before, FirstAtEnd::Incoming);
    let (mut base, mut undone) = (edit.after.to_vec(), edit.before.to_vec());
    for version in trail.iter().skip(1).map(Some).chain([None]) {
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

/// The versions at the edit's path from its own on, oldest first, up to the note's first move or deletion.
///
/// `None` if they are too many to walk.
fn later_versions(draft: &Draft<'_, '_>, edit: &Edit<'_>, until: u64, bytes: usize) -> Result<Option<Vec<Version>>> {
    let most = MOST_VERSIONS.min(MOST_BYTES / bytes.max(edit.after.len()).max(1));
    // There is at most one for each batch in between.
    let batches = until.min(draft.snapshot.cursors(draft.vault)?.last + 1) - edit.seq;
    let count = usize::try_from(batches).unwrap_or(usize::MAX).min(most + 1);
    let mut versions = draft.snapshot.versions(draft.vault, edit.path, until, count)?;
    let Some(own) = versions.iter().position(|version| version.seq == edit.seq) else { return Ok(None) };
    versions.truncate(own + 1);
    versions.reverse();
    let is_same_note = |version: &Version| {
        version.change.revision.is_some() && (version.seq == edit.seq || version.change.moved_from.is_none())
    };
    Ok(Some(versions.into_iter().take_while(is_same_note).collect()))
}

/// `versions` without those between two of the same text, wherever the second is one that `may_close` a loop.
fn without_loops(versions: &[Version], may_close: impl Fn(&Version) -> bool) -> Vec<&Version> {
    let mut trail: Vec<&Version> = Vec::new();
    for version in versions {
        match trail.iter().position(|earlier| earlier.change.revision == version.change.revision) {
            Some(earlier) if may_close(version) => trail.truncate(earlier + 1),
            _ => trail.push(version),
        }
    }
    trail
}
