//! Keeping the packs few. Offset deltas are relative, so packs can merge by plain copying.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use soulfs_vfs::Result;

use super::deflate::{Effort, copy_deflating};
use super::pack::{HEADER_BYTES, IndexEntry, PREFIX, PackFile};
use super::{HASH, Repo, damaged};
use crate::disk::{self, Doing};

/// Up to this many packs are left as they are.
const FEW: usize = 8;
const CHECKSUM_BYTES: u64 = 20;
/// The most that one merge compresses, since a write may be waiting for it.
const DEFLATE_BYTES: usize = 32 << 20;
const ACTION: &str = "merge the git history's packs";

impl Repo {
    /// Merges the smallest packs until each is larger than all smaller ones together. So their number grows with the
    /// logarithm of the history, and so does the number of times that any byte is copied.
    pub(crate) fn merge_packs(&self, effort: Effort) -> Result<()> {
        let packs = self.own_packs().doing(ACTION)?;
        // Git's maintenance has taken over if it has indexed the packs together.
        if packs.len() <= FEW || self.pack_dir().join("multi-pack-index").exists() {
            return Ok(());
        }
        let (mut smaller, mut count) = (0, 0);
        for (index, (size, _)) in packs.iter().enumerate() {
            if *size <= smaller {
                count = index + 1;
            }
            smaller += size;
        }
        let mut merged = PackFile::create(&self.pack_dir()).doing(ACTION)?;
        let (mut ids, mut copied, mut redundant) = (HashSet::new(), Vec::new(), Vec::new());
        let mut budget = if effort == Effort::Deflate { DEFLATE_BYTES } else { 0 };
        let mut parts = Vec::new();
        for (size, pack) in &packs[..count] {
            let index = gix_pack::index::File::at(pack.with_extension("idx"), HASH);
            parts.push((index.map_err(|_| damaged("a pack's index cannot be read"))?, size, pack));
        }
        // Fullest first, so that the parts of a merge that was killed before it tidied up are seen to be redundant.
        parts.sort_by_key(|(index, ..)| Reverse(index.num_objects()));
        for (index, size, pack) in parts {
            let known = index.iter().filter(|entry| ids.contains(&entry.oid)).count();
            if known == index.num_objects() as usize {
                redundant.push(pack);
            } else if known == 0 {
                ids.extend(index.iter().map(|entry| entry.oid));
                let entries = index.iter().map(|entry| IndexEntry {
                    id: entry.oid,
                    offset: entry.pack_offset,
                    crc: entry.crc32.unwrap_or_default(),
                });
                let mut source = File::open(pack).doing(ACTION)?;
                source.seek(SeekFrom::Start(HEADER_BYTES)).doing(ACTION)?;
                let mut body = source.take(size.saturating_sub(HEADER_BYTES + CHECKSUM_BYTES));
                if budget > 0 {
                    let body = BufReader::with_capacity(1 << 16, body);
                    copy_deflating(body, entries.collect(), &mut merged, &mut budget)?;
                } else {
                    let shift = merged.end - HEADER_BYTES;
                    merged.entries.extend(entries.map(|entry| IndexEntry { offset: entry.offset + shift, ..entry }));
                    merged.end += io::copy(&mut body, &mut merged.out).doing(ACTION)?;
                }
                copied.push(pack);
            }
        }
        // A merge of one pack could be that very pack, under its own name.
        if copied.len() > 1 {
            merged.publish().doing(ACTION)?;
            redundant.extend(copied);
        } else {
            disk::sync_dir(&self.pack_dir()).doing(ACTION)?;
        }
        for file in redundant.into_iter().flat_map(|pack| [pack.with_extension("idx"), pack.clone()]) {
            disk::if_present(fs::remove_file(file)).doing(ACTION)?;
        }
        Ok(())
    }

    /// Sizes and paths, smallest first. A pack without its index is left alone: git can still make one for it.
    fn own_packs(&self) -> io::Result<Vec<(u64, PathBuf)>> {
        let mut packs = Vec::new();
        for entry in disk::entries(&self.pack_dir())? {
            let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
            if name.starts_with(PREFIX) && name.ends_with(".pack") && path.with_extension("idx").try_exists()? {
                packs.push((entry.metadata()?.len(), path));
            }
        }
        packs.sort();
        Ok(packs)
    }
}
