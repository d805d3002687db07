//! Keeping the packs few and small, by merging them.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use soulfs_vfs::Result;

use super::deflate::{Effort, copy_deflating};
use super::pack::{HEADER_BYTES, IndexEntry, PREFIX, PackFile};
use super::rejoin::{FindBlobs, NewEntries, Reach, rejoin};
use super::{HASH, Repo, damaged};
use crate::disk::{self, Doing};

/// Up to this many packs are left as they are.
const FEW: usize = 8;
const CHECKSUM_BYTES: u64 = 20;
/// The most that one merge compresses, since a write may be waiting for it.
const DEFLATE_BYTES: usize = 32 << 20;
const ACTION: &str = "merge the git history's packs";

/// A pack that a merge copies.
pub(super) struct Part {
    path: PathBuf,
    /// Where its last entry ends.
    end: u64,
    /// In the order in which they lie.
    entries: Vec<IndexEntry>,
}

impl Part {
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
    fn copy_to(&self, merged: &mut PackFile) -> Result<()> {
        let shift = merged.end - HEADER_BYTES;
        merged.entries.extend(self.entries.iter().map(|entry| IndexEntry { offset: entry.offset + shift, ..*entry }));
        let mut body = self.open()?.take(self.end.saturating_sub(HEADER_BYTES));
        merged.end += io::copy(&mut body, &mut merged.out).doing(ACTION)?;
        Ok(())
    }
}

/// The packs that one merge replaces.
#[derive(Default)]
struct Merge {
    /// No two have an object in common.
    parts: Vec<Part>,
    /// Packs that have nothing which the parts lack.
    redundant: Vec<PathBuf>,
}

impl Merge {
    fn of(packs: &[(u64, PathBuf)]) -> Result<Self> {
        let mut indexed = Vec::new();
        for (size, path) in packs {
            let index = gix_pack::index::File::at(path.with_extension("idx"), HASH);
            indexed.push((index.map_err(|_| damaged("a pack's index cannot be read"))?, size, path.clone()));
        }
        // Fullest first, so that the parts of a merge that was killed before it tidied up are seen to be redundant.
        indexed.sort_by_key(|(index, ..)| Reverse(index.num_objects()));
        let (mut merge, mut ids) = (Self::default(), HashSet::new());
        for (index, size, path) in indexed {
            let entries = index.iter().map(|entry| IndexEntry {
                id: entry.oid,
                offset: entry.pack_offset,
                crc: entry.crc32.unwrap_or_default(),
            });
            let mut entries: Vec<_> = entries.collect();
            let known = entries.iter().filter(|entry| ids.contains(&entry.id)).count();
            if known == entries.len() {
                merge.redundant.push(path);
            } else if known == 0 {
                ids.extend(entries.iter().map(|entry| entry.id));
                entries.sort_unstable_by_key(|entry| entry.offset);
                merge.parts.push(Part { path, end: size.saturating_sub(CHECKSUM_BYTES), entries });
            }
        }
        Ok(merge)
    }

    /// Writes the parts as one durable pack in `dir`, and then removes what that replaces.
    fn finish(mut self, dir: &Path, effort: Effort, new_entries: &NewEntries) -> Result<()> {
        if self.parts.len() > 1 || !new_entries.by_blob.is_empty() {
            let mut merged = PackFile::create(dir).doing(ACTION)?;
            let mut budget = if effort == Effort::Deflate { DEFLATE_BYTES } else { 0 };
            for part in self.parts {
                if budget == 0 && new_entries.by_blob.is_empty() {
                    part.copy_to(&mut merged)?;
                } else {
                    let body = BufReader::with_capacity(1 << 16, part.open()?);
                    copy_deflating(body, &part, new_entries, &mut merged, &mut budget)?;
                }
                self.redundant.push(part.path);
            }
            // A pack is named by its bytes, so a merge that was killed may have left this very one.
            let published = merged.publish().doing(ACTION)?;
            self.redundant.retain(|pack| Some(pack) != published.as_ref());
        } else {
            disk::sync_dir(dir).doing(ACTION)?;
        }
        for file in self.redundant.into_iter().flat_map(|pack| [pack.with_extension("idx"), pack]) {
            disk::if_present(fs::remove_file(file)).doing(ACTION)?;
        }
        Ok(())
    }
}

impl Repo {
    /// Merges the smallest packs until each is larger than all smaller ones together. So their number grows with the
    /// logarithm of the history, and so does the number of times that any byte is copied.
    ///
    /// It waits until the packs are many, unless it has an `allowance`: then it also merges as many as fit in so many
    /// bytes.
    pub(crate) fn merge_packs(&self, effort: Effort, allowance: u64, find: FindBlobs<'_>) -> Result<()> {
        let packs = self.own_packs().doing(ACTION)?;
        if packs.len() <= FEW && allowance == 0 {
            return Ok(());
        }
        let (mut smaller, mut count) = (0, 0);
        for (index, (size, _)) in packs.iter().enumerate() {
            if *size <= smaller || smaller + size <= allowance {
                count = index + 1;
            }
            smaller += size;
        }
        if count < 2 {
            return Ok(());
        }
        let merge = Merge::of(&packs[..count])?;
        let new_entries = match effort {
            Effort::Store => NewEntries::default(),
            Effort::Deflate => rejoin(self, &merge.parts, find, Reach::AcrossPacks)?,
        };
        merge.finish(&self.pack_dir(), effort, &new_entries)
    }

    /// Merges all packs, if storing every revision as a patch would at least halve them. Gives the bytes saved.
    pub(crate) fn shrink(&self, find: FindBlobs<'_>) -> Result<Option<u64>> {
        let packs = self.own_packs().doing(ACTION)?;
        let merge = Merge::of(&packs)?;
        let new_entries = rejoin(self, &merge.parts, find, Reach::Everything)?;
        let size: u64 = merge.parts.iter().map(|part| part.end).sum();
        if new_entries.saved <= size / 2 {
            return Ok(None);
        }
        merge.finish(&self.pack_dir(), Effort::Deflate, &new_entries)?;
        Ok(Some(new_entries.saved))
    }

    /// The packs that may be merged: sizes and paths, smallest first.
    ///
    /// A pack without its index is left alone, since git can still make one for it. So are all, once git's maintenance
    /// has indexed them together.
    fn own_packs(&self) -> io::Result<Vec<(u64, PathBuf)>> {
        let mut packs = Vec::new();
        if self.pack_dir().join("multi-pack-index").exists() {
            return Ok(packs);
        }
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
