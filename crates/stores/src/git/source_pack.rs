//! A pack that a merge reads, and the two ways to copy its entries into the merged one.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use gix_pack::data::Entry;
use gix_pack::data::entry::Header;
use libdeflater::Decompressor;
use soulfs_vault::limits::NOTE_BYTES;
use soulfs_vfs::Result;

use super::deflate::{Deflater, Effort};
use super::pack_file::{HEADER_BYTES, IndexEntry, PackFile};
use super::{HASH, ObjectId, damaged};
use crate::disk::NameFailure;

pub(super) const ACTION: &str = "merge the git history's packs";

/// A pack that a merge copies.
pub(super) struct SourcePack {
    pub(super) path: PathBuf,
    /// Where its last entry ends.
    pub(super) end: u64,
    /// In the order in which they lie.
    pub(super) entries: Vec<IndexEntry>,
}

impl SourcePack {
    /// The pack, positioned at its first entry.
    pub(super) fn open(&self) -> Result<File> {
        let mut file = File::open(&self.path).doing(ACTION)?;
        file.seek(SeekFrom::Start(HEADER_BYTES)).doing(ACTION)?;
        Ok(file)
    }

    /// Each entry, and how many bytes it takes.
    pub(super) fn entries_with_sizes(&self) -> impl Iterator<Item = (&IndexEntry, u64)> {
        let ends = self.entries.iter().skip(1).map(|next| next.offset).chain([self.end]);
        self.entries.iter().zip(ends).map(|(entry, end)| (entry, end.saturating_sub(entry.offset)))
    }

    /// Copies the entries as they are. Their distances to their bases stay right.
    pub(super) fn copy_to(&self, merged: &mut PackFile) -> Result<()> {
        let shift = merged.end - HEADER_BYTES;
        merged.entries.extend(self.entries.iter().map(|entry| IndexEntry { offset: entry.offset + shift, ..*entry }));
        let mut body = self.open()?.take(self.end.saturating_sub(HEADER_BYTES));
        merged.end += io::copy(&mut body, &mut merged.out).doing(ACTION)?;
        Ok(())
    }

    /// Copies the entries, but for those of the blobs in `new_entries`, and compresses stored blobs for as long as
    /// `budget` has bytes.
    pub(super) fn copy_deflating(
        &self,
        new_entries: &HashMap<ObjectId, Vec<u8>>,
        to: &mut PackFile,
        budget: &mut usize,
    ) -> Result<()> {
        let unreadable = || damaged("a pack does not match its index");
        let (mut deflater, mut inflater, mut raw) = (Deflater::new(), Decompressor::new(), Vec::new());
        let (mut body, mut new_offsets) = (BufReader::with_capacity(1 << 16, self.open()?), HashMap::new());
        for (&IndexEntry { id, offset, crc }, length) in self.entries_with_sizes() {
            raw.clear();
            body.by_ref().take(length).read_to_end(&mut raw).reading("the git history")?;
            // The copy gets a new checksum, which must not vouch for damage.
            if raw.is_empty() || crc32fast::hash(&raw) != crc {
                return Err(unreadable());
            }
            let entry = Entry::from_bytes(&raw, 0, HASH).map_err(|_| unreadable())?;
            let (size, stream) = (entry.decompressed_size as usize, &raw[entry.data_offset as usize..]);
            new_offsets.insert(offset, to.end);
            if let Some(new_entry) = new_entries.get(&id) {
                to.add(id, new_entry).doing(ACTION)?;
                continue;
            }
            match entry.header {
                Header::Blob if *budget > 0 && size < stream.len() && size <= NOTE_BYTES => {
                    let mut bytes = vec![0; size];
                    inflater
                        .zlib_decompress(stream, &mut bytes)
                        .ok()
                        .filter(|&it| it == size)
                        .ok_or_else(unreadable)?;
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
}
