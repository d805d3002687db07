//! Compressing a pack's entries, as they are written or at a later merge.

use std::collections::HashMap;
use std::io::{self, Read};

use gix_pack::data::Entry;
use gix_pack::data::entry::Header;
use libdeflater::{CompressionLvl, Compressor, Decompressor};
use soulfs_vault::limits::NOTE_BYTES;
use soulfs_vfs::Result;

use super::pack::{IndexEntry, PackFile};
use super::rejoin::NewEntries;
use super::repack::Part;
use super::{HASH, damaged};
use crate::disk::Doing;

const ACTION: &str = "compress the git history";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effort {
    /// Leave the compressing to a merge.
    Store,
    Deflate,
}

pub(super) struct Deflater {
    store: Compressor,
    deflate: Compressor,
    buffer: Vec<u8>,
}

impl Deflater {
    pub(super) fn new() -> Self {
        // `CompressionLvl::fastest` is 0, which only stores.
        let [store, deflate] = [0, 1].map(|level| Compressor::new(CompressionLvl::new(level).unwrap_or_default()));
        Self { store, deflate, buffer: Vec::new() }
    }

    /// An object as a pack holds it.
    pub(super) fn entry(&mut self, header: Header, bytes: &[u8], effort: Effort) -> io::Result<&[u8]> {
        let compressor = match effort {
            Effort::Store => &mut self.store,
            Effort::Deflate => &mut self.deflate,
        };
        self.buffer.clear();
        let start = header.write_to(bytes.len() as u64, &mut self.buffer)?;
        self.buffer.resize(start + compressor.zlib_compress_bound(bytes.len()), 0);
        let length = compressor.zlib_compress(bytes, &mut self.buffer[start..]).map_err(io::Error::other)?;
        Ok(&self.buffer[..start + length])
    }
}

/// Copies a pack's entries from its `body`, putting the `new_entries` in the place of theirs, and compressing stored
/// blobs for as long as `budget` has bytes.
pub(super) fn copy_deflating(
    mut body: impl Read,
    part: &Part,
    new_entries: &NewEntries,
    to: &mut PackFile,
    budget: &mut usize,
) -> Result<()> {
    let unreadable = || damaged("a pack does not match its index");
    let (mut deflater, mut inflater, mut raw) = (Deflater::new(), Decompressor::new(), Vec::new());
    let mut new_offsets = HashMap::new();
    for (&IndexEntry { id, offset, crc }, length) in part.entries_with_sizes() {
        raw.clear();
        body.by_ref().take(length).read_to_end(&mut raw).doing("read the git history")?;
        // The copy gets a new checksum, which must not vouch for damage.
        if raw.is_empty() || crc32fast::hash(&raw) != crc {
            return Err(unreadable());
        }
        let entry = Entry::from_bytes(&raw, 0, HASH).map_err(|_| unreadable())?;
        let (size, stream) = (entry.decompressed_size as usize, &raw[entry.data_offset as usize..]);
        new_offsets.insert(offset, to.end);
        if let Some(new_entry) = new_entries.by_blob.get(&id) {
            to.add(id, new_entry).doing(ACTION)?;
            continue;
        }
        match entry.header {
            Header::Blob if *budget > 0 && size < stream.len() && size <= NOTE_BYTES => {
                let mut bytes = vec![0; size];
                inflater.zlib_decompress(stream, &mut bytes).ok().filter(|&it| it == size).ok_or_else(unreadable)?;
                *budget = budget.saturating_sub(size);
                deflater.entry(Header::Blob, &bytes, Effort::Deflate).and_then(|entry| to.add(id, entry))
            }
            Header::OfsDelta { base_distance } => {
                let base = offset.checked_sub(base_distance).and_then(|base| new_offsets.get(&base));
                let header = Header::OfsDelta { base_distance: to.end - base.ok_or_else(unreadable)? };
                let mut moved = Vec::new();
                header.write_to(size as u64, &mut moved).and_then(|_| to.add(id, &[&moved, stream].concat()))
            }
            _ => to.add(id, &raw),
        }
        .doing(ACTION)?;
    }
    Ok(())
}
