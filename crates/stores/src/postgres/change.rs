//! A batch's writes as the rows that store them, each with its whole bytes or with a patch.

use std::borrow::Cow;
use std::collections::HashMap;

use soulfs_vault::VaultName;
use soulfs_vault::storage::{StoredChange, Write};
use soulfs_vfs::Result;
use tokio_postgres::Row;

use super::ahead::Ahead;
use super::chain::{PatchChain, StoredPatch, WHOLE_BYTES, chain_of};
use super::connection::{Params, column};
use super::rows::get;
use crate::format::signed;

/// How many notes to fetch at once.
const NOTES_AT_ONCE: usize = 64;

/// The rows of those notes that are worth patching. One that shrinks to under a quarter is not worth fetching.
const CURRENT: &str = concat!(
    "SELECT asked.path, chain.* FROM unnest($2::text[], $3::bigint[]) AS asked (path, new_size),
     LATERAL (
         SELECT seq FROM soulfs.notes
         WHERE vault = $1 AND path = asked.path AND size > $4 AND size <= 4 * asked.new_size LIMIT 1
     ) note,
     LATERAL ",
    chain_of!("$1", "asked.path", "note.seq"),
    " chain"
);

/// What a batch stores for one path.
pub(super) struct NewRow<'a> {
    pub(super) written: StoredChange,
    /// The length of the note.
    pub(super) size: usize,
    /// `None` for a deletion.
    whole: Option<Cow<'a, [u8]>>,
    /// Stored in the place of the whole bytes.
    pub(super) patch: Option<StoredPatch>,
}

impl<'a> NewRow<'a> {
    fn new(write: &'a Write<'_>, chain: Option<&PatchChain>) -> Self {
        let bytes = write.content.as_ref().map(|content| &*content.bytes);
        let patch = chain.and_then(|chain| chain.patch_to(write.previous?, bytes?));
        let whole = bytes.filter(|_| patch.is_none()).map(Cow::Borrowed);
        Self { written: write.written(), size: size_of_note(write), whole, patch }
    }

    /// What goes in the column `content`.
    pub(super) fn content(&self) -> Option<&[u8]> {
        self.patch.as_ref().map(|patch| &patch.bytes[..]).or(self.whole.as_deref())
    }

    pub(super) fn into_owned(self) -> NewRow<'static> {
        let whole = self.whole.map(|bytes| Cow::Owned(bytes.into_owned()));
        NewRow { written: self.written, size: self.size, whole, patch: self.patch }
    }
}

/// The rows for `writes`, whose vault is locked. The revisions that they replace come from `ahead` or from `query`.
pub(super) fn new_rows<'a>(
    vault: &VaultName,
    writes: &'a [Write<'_>],
    ahead: Option<&Ahead>,
    query: impl Fn(&'static str, Params<'_>) -> Result<Vec<Row>>,
) -> Result<Vec<NewRow<'a>>> {
    let fetched_ahead = |write: &Write<'_>| ahead.and_then(|ahead| ahead.chain(vault, &write.path));
    let is_worth_a_patch = |write: &Write<'_>| {
        let old = ahead.and_then(|ahead| ahead.stat(vault, &write.path)).flatten();
        let was_small = old.is_some_and(|old| old.size <= WHOLE_BYTES as u64);
        write.previous.is_some() && !was_small && size_of_note(write) > WHOLE_BYTES
    };
    let mut rows = Vec::with_capacity(writes.len());
    for some in writes.chunks(NOTES_AT_ONCE) {
        let missing: Vec<_> =
            some.iter().filter(|write| is_worth_a_patch(write) && fetched_ahead(write).is_none()).collect();
        let mut fetched = HashMap::new();
        if !missing.is_empty() {
            let paths = column(&missing, |write| &*write.path);
            let sizes = column(&missing, |write| signed(size_of_note(write) as u64));
            for row in query(CURRENT, &[&vault.as_str(), &paths, &sizes, &signed(WHOLE_BYTES as u64)])? {
                if let Some(chain) = PatchChain::from_row(&row)? {
                    fetched.insert(get::<String>(&row, "path")?, chain);
                }
            }
        }
        for write in some {
            let chain = fetched_ahead(write).or(fetched.get(&write.path));
            rows.push(NewRow::new(write, chain.filter(|_| is_worth_a_patch(write))));
        }
    }
    Ok(rows)
}

fn size_of_note(write: &Write<'_>) -> usize {
    write.content.as_ref().map_or(0, |content| content.bytes.len())
}
