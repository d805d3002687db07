//! The bytes of each version, stored once under their hash: deflated, and as a patch where there is an earlier version.
//!
//! A patch's base is chosen as for notes, which `soulfs_stores::patch` explains.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::Metadata;
use std::path::Path;

use libdeflater::{CompressionLvl, Compressor, Decompressor};
use soulfs_stores::patch;
use soulfs_vault::Revision;
use soulfs_vfs::{Error, ErrorCode};

use crate::entry::{self, Content, Entry, FILE_BYTES};
use crate::fault::Fallible;
use crate::journal::Journal;

/// Fewer bytes than this gain too little to repay setting up a compressor.
const LEAST_DEFLATED: usize = 256;
/// Each 32nd version is patched against the 32nd before it, and so on.
const SPAN: i64 = 32;
/// Far more than any chain of patches has. Only a damaged one is longer.
const MAX_CHAIN: usize = 1000;
/// The room that is left is measured each time this much more has been saved.
const MEASURED_EVERY: u64 = 256 << 10;

/// A stored version: whole, or a patch against the next in its chain.
struct Stored {
    id: i64,
    base: Option<i64>,
    /// How many versions came before it.
    ordinal: i64,
    bytes: Vec<u8>,
}

impl Journal {
    /// Reads what is at the absolute `path`, and saves it. `earlier` was there before.
    pub(crate) fn capture(&self, path: &Path, meta: &Metadata, earlier: Option<&Entry>) -> Fallible<Entry> {
        if meta.is_dir() {
            return Ok(Entry::new(meta, Content::None));
        }
        let Some(bytes) = entry::read_bytes(path, meta) else { return Ok(Entry::unsaved(meta)) };
        let revision = Revision::of(&bytes);
        if !self.has(revision)? {
            if !self.takes(bytes.len() as u64)? {
                return Ok(Entry::unsaved(meta));
            }
            self.store(revision, &bytes, earlier.and_then(Entry::revision))?;
        }
        Ok(Entry::new(meta, Content::Saved(revision)))
    }

    /// Whether there is room for this much more. A few small files always fit, so that a full history goes on.
    fn takes(&self, bytes: u64) -> Fallible<bool> {
        let taken = self.bytes_taken.get();
        let is_measured = (taken + bytes) / MEASURED_EVERY > taken / MEASURED_EVERY;
        if is_measured && self.is_full()? {
            return Ok(false);
        }
        self.bytes_taken.set(taken + bytes);
        Ok(true)
    }

    /// Saves bytes that are at no path yet.
    pub(crate) fn save(&self, bytes: &[u8], earlier: Option<Revision>) -> Fallible<Revision> {
        let revision = Revision::of(bytes);
        if !self.has(revision)? {
            self.store(revision, bytes, earlier)?;
        }
        Ok(revision)
    }

    fn has(&self, revision: Revision) -> Fallible<bool> {
        Ok(self.id_of(revision)?.is_some())
    }

    fn id_of(&self, revision: Revision) -> Fallible<Option<i64>> {
        self.one("SELECT id FROM contents WHERE digest = ?", [revision.digest()], |row| row.get(0))
    }

    fn store(&self, revision: Revision, bytes: &[u8], earlier: Option<Revision>) -> Fallible<()> {
        let chain = self.chain(earlier.map(|earlier| self.id_of(earlier)).transpose()?.flatten())?;
        let ordinal = chain.first().map_or(0, |last| last.ordinal + 1);
        let base_ordinal = ordinal - SPAN.pow(ordinal.max(1).trailing_zeros() / SPAN.ilog2());
        let from_base = &chain[chain.iter().position(|it| it.ordinal <= base_ordinal).unwrap_or(chain.len())..];
        let patch = put_together(from_base).and_then(|base| patch::make(&base, bytes));
        let (base, ordinal, data) = match (from_base.first(), &patch) {
            (Some(base), Some(patch)) => (Some(base.id), ordinal, &patch[..]),
            _ => (None, 0, bytes),
        };
        let sql = "INSERT INTO contents (digest, base, ordinal, size, data) VALUES (?, ?, ?, ?, ?)";
        self.run(sql, (revision.digest(), base, ordinal, data.len(), deflated(data)))
    }

    /// The version `id` and each base before it. It is empty if any of them is damaged.
    fn chain(&self, mut id: Option<i64>) -> Fallible<Vec<Stored>> {
        let mut chain = Vec::new();
        while let Some(next) = id.filter(|_| chain.len() < MAX_CHAIN) {
            let stored = self.one("SELECT base, ordinal, size, data FROM contents WHERE id = ?", [next], |row| {
                let (base, ordinal) = (row.get("base")?, row.get("ordinal")?);
                let bytes = inflated(row.get("data")?, row.get("size")?);
                Ok(bytes.map(|bytes| Stored { id: next, base, ordinal, bytes }))
            })?;
            let Some(stored) = stored.flatten() else { return Ok(Vec::new()) };
            id = stored.base;
            chain.push(stored);
        }
        Ok(chain)
    }

    /// The bytes with this hash, which are checked against it.
    pub(crate) fn bytes(&self, revision: Revision) -> Fallible<Vec<u8>> {
        let bytes = put_together(&self.chain(self.id_of(revision)?)?);
        bytes.filter(|bytes| Revision::of(bytes) == revision).ok_or_else(|| {
            let message = format!("the saved version {} is damaged or gone", revision.short());
            Error::new(ErrorCode::BackendUnavailable, message, "check the disk, and use another version").into()
        })
    }

    /// The bytes of a saved entry, and none for any other.
    pub(crate) fn bytes_of(&self, entry: Option<Entry>) -> Fallible<Option<Vec<u8>>> {
        entry.and_then(|entry| entry.revision()).map(|revision| self.bytes(revision)).transpose()
    }

    /// Removes each version that nothing refers to, and gives the room back.
    pub(crate) fn drop_unused_contents(&self) -> Fallible<()> {
        let unused = self.all(
            "SELECT id FROM contents WHERE digest NOT IN (
               SELECT substr(state, 5) FROM (
                 SELECT state FROM entries UNION ALL SELECT state FROM held
                 UNION ALL SELECT before FROM changes UNION ALL SELECT after FROM changes
               ) WHERE state IS NOT NULL)",
            [],
            |row| row.get(0),
        )?;
        let unused: HashSet<i64> = unused.into_iter().collect();
        let patches = "SELECT id, base FROM contents WHERE base IS NOT NULL ORDER BY id";
        for (id, base) in self.all(patches, [], |row| Ok((row.get("id")?, row.get("base")?)))? {
            // No text may outlive its steps as the base of a later one.
            if unused.contains(&base)
                && !unused.contains(&id)
                && let Some(bytes) = put_together(&self.chain(Some(id))?)
            {
                let sql = "UPDATE contents SET base = NULL, size = ?, data = ? WHERE id = ?";
                self.run(sql, (bytes.len(), deflated(&bytes), id))?;
            }
        }
        unused.into_iter().try_for_each(|id| self.run("DELETE FROM contents WHERE id = ?", [id]))?;
        // It frees one page for each row that is asked for.
        self.all("PRAGMA incremental_vacuum", [], |_| Ok(())).map(drop)
    }
}

/// The bytes of the first version of a chain.
fn put_together(chain: &[Stored]) -> Option<Vec<u8>> {
    let (whole, patches) = chain.split_last().filter(|(whole, _)| whole.base.is_none())?;
    patch::apply_all(&whole.bytes, patches.iter().rev().map(|patch| &patch.bytes[..]))
}

/// `bytes` deflated, unless that makes them no shorter.
fn deflated(bytes: &[u8]) -> Vec<u8> {
    // `CompressionLvl::fastest` is 0, which only stores.
    thread_local!(static COMPRESSOR: RefCell<Compressor> = RefCell::new(Compressor::new(CompressionLvl::new(1).unwrap_or_default())));
    if bytes.len() < LEAST_DEFLATED {
        return bytes.to_vec();
    }
    let mut shorter = vec![0; bytes.len() - 1];
    match COMPRESSOR.with_borrow_mut(|compressor| compressor.deflate_compress(bytes, &mut shorter)) {
        Ok(length) if length > 0 => shorter.truncate(length),
        _ => return bytes.to_vec(),
    }
    shorter
}

fn inflated(data: Vec<u8>, size: usize) -> Option<Vec<u8>> {
    if data.len() == size {
        return Some(data);
    }
    let mut bytes = vec![0; size.min(FILE_BYTES as usize)];
    let length = Decompressor::new().deflate_decompress(&data, &mut bytes).ok()?;
    (length == size).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_stored_in_fewer_bytes_and_comes_back_whole() {
        let text = "fn main() {}\n".repeat(100).into_bytes();
        assert!(deflated(&text).len() < text.len() / 4);
        assert_eq!(inflated(deflated(&text), text.len()), Some(text));
    }
}
