//! A revision as the rows that make it up: a whole one, and the patches that lead from there.
//!
//! Only an erasure rewrites a row, and no copy of the current note is kept beside them. So a write leaves no dead bytes.

use soulfs_vault::Revision;
use soulfs_vault::storage::Content;
use soulfs_vfs::Result;
use tokio_postgres::Row;

use super::failure::damaged;
use super::rows::get;
use crate::patch;

/// A note of up to this size is always stored whole. A patch would save it little, and cost each write a read.
pub(super) const WHOLE_BYTES: usize = 4096;

/// A subquery with the three columns that [`PatchChain::from_row`] reads, given SQL for a vault, a path and a batch's
/// number.
macro_rules! chain_of {
    ($vault:literal, $path:literal, $seq:literal) => {
        concat!(
            "(WITH RECURSIVE link AS (
                SELECT seq, base, step, content FROM soulfs.changes
                WHERE vault = ",
            $vault,
            " AND path = ",
            $path,
            " AND seq = ",
            $seq,
            "
                UNION ALL
                SELECT earlier.* FROM link, LATERAL (
                    SELECT seq, base, step, content FROM soulfs.changes
                    WHERE vault = ",
            $vault,
            " AND path = ",
            $path,
            " AND seq = link.base LIMIT 1
                ) earlier WHERE link.base < link.seq
            ) SELECT array_agg(seq) AS seqs, array_agg(content) AS contents, max(step) AS step FROM link)"
        )
    };
}
pub(super) use chain_of;

/// A patch, and where it goes in a note's history.
pub(super) struct StoredPatch {
    pub(super) bytes: Vec<u8>,
    /// The batch that stored its base.
    pub(super) base: i64,
    /// How many revisions it comes after the last whole one.
    pub(super) step: i64,
}

/// One stored row of a note.
struct ChainRow {
    seq: i64,
    content: Vec<u8>,
}

/// The rows of one revision.
pub(super) struct PatchChain {
    /// The whole revision first, and then each patch.
    links: Vec<ChainRow>,
    /// The step of the last.
    step: i64,
}

impl PatchChain {
    /// The revision that batch `seq` stored whole.
    pub(super) fn whole(seq: i64, content: Vec<u8>) -> Self {
        Self { links: vec![ChainRow { seq, content }], step: 0 }
    }

    /// Reads the columns of [`chain_of`]. `None` if they name no row.
    pub(super) fn from_row(row: &Row) -> Result<Option<Self>> {
        let Some(seqs) = get::<Option<Vec<i64>>>(row, "seqs")? else { return Ok(None) };
        let contents: Vec<Option<Vec<u8>>> = get(row, "contents")?;
        let mut links = Vec::new();
        for (seq, content) in seqs.into_iter().zip(contents) {
            links.push(ChainRow { seq, content: content.ok_or_else(|| damaged("a revision has lost its bytes"))? });
        }
        links.sort_by_key(|link| link.seq);
        Ok(Some(Self { links, step: get::<Option<i64>>(row, "step")?.unwrap_or(0) }))
    }

    /// The revision's bytes, if they hash to `expected`.
    pub(super) fn content(&self, expected: Revision) -> Option<Content<'static>> {
        Some(Content::new(put_together(&self.links)?)).filter(|content| content.revision == expected)
    }

    /// The patch that stores `bytes` as the next revision after this one, which is `previous`.
    ///
    /// `None` if they are better stored whole: they are too different, the rows to read would add up to over twice
    /// the note, or these rows are damaged.
    pub(super) fn patch_to(&self, previous: Revision, bytes: &[u8]) -> Option<StoredPatch> {
        let current = self.content(previous)?;
        let step = self.step.checked_add(1)?;
        // The new patch is the last of those that lead to its step. So this many rows lie below it, with the whole one.
        let below = self.links.get(..patch::patches_up_to(step.unsigned_abs()))?;
        let base = if below.len() == self.links.len() { current.bytes.into_owned() } else { put_together(below)? };
        let patch = patch::make(&base, bytes)?;
        let to_read = patch.len() + below.iter().map(|link| link.content.len()).sum::<usize>();
        let patch = StoredPatch { bytes: patch, base: below.last()?.seq, step };
        (to_read <= 2 * bytes.len()).then_some(patch)
    }

    /// Goes on to the revision that batch `seq` stored as `patch`. Says whether it could: the base must be here.
    pub(super) fn advance(&mut self, seq: i64, patch: StoredPatch) -> bool {
        let Some(base) = self.links.iter().position(|link| link.seq == patch.base) else { return false };
        self.links.truncate(base + 1);
        self.links.push(ChainRow { seq, content: patch.bytes });
        self.step = patch.step;
        true
    }
}

fn put_together(links: &[ChainRow]) -> Option<Vec<u8>> {
    let (whole, patches) = links.split_first()?;
    patch::apply_all(&whole.content, patches.iter().map(|link| &link.content[..]))
}
