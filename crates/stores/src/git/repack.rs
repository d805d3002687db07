//! Keeping the packs few and small, by merging them.
//!
//! Revisions are spaced by their batch's number. A tree is patched against its previous version in the same pack, at
//! most 50 deep. Objects are compressed at zlib level 1, except the blobs of a **large batch**, one of 256 changes or
//! more, which are also whole. So a fresh import takes as much room in git as its notes do.
//!
//! Git wants a patch's base in the same pack, so each seal's pack has one whole copy of each note that it changes.
//! Merging packs turns those copies into patches:
//!
//! | When | What is merged |
//! |---|---|
//! | There are more than eight packs | The smallest, until each is larger than all smaller ones together |
//! | A seal has stored another copy of a large note, one of 16 KiB or more when compressed | The same, and as many packs as fit in 4 times those copies, or 32 times for `soulfs seal`, up to 64 MiB |
//! | `soulfs doctor --repair` finds that patches would at least halve the history | All of them |
//!
//! A merge after a large batch only copies. Any other also compresses up to 32 MiB of uncompressed blobs, and checks
//! each entry against its CRC. It makes no chain longer than 250 patches. Packs that git wrote itself are left alone.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use soulfs_vfs::Result;

use super::deflate::Effort;
use super::pack_file::{IndexEntry, PREFIX, PackFile};
use super::rejoin::{Candidates, FindBlobs, NewEntries, rejoin};
use super::source_pack::{ACTION, SourcePack};
use super::{HASH, Repo, damaged};
use crate::disk::{self, NameFailure};

/// Up to this many packs are left as they are.
const FEW: usize = 8;
const CHECKSUM_BYTES: u64 = 20;
/// The most that one merge compresses, since a write may be waiting for it.
const DEFLATE_BYTES: usize = 32 << 20;

/// The packs that one merge replaces.
#[derive(Default)]
struct Merge {
    /// No two have an object in common.
    parts: Vec<SourcePack>,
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
            let mut entries: Vec<_> = index
                .iter()
                .map(|entry| IndexEntry {
                    id: entry.oid,
                    offset: entry.pack_offset,
                    crc: entry.crc32.unwrap_or_default(),
                })
                .collect();
            let known = entries.iter().filter(|entry| ids.contains(&entry.id)).count();
            if known == entries.len() {
                merge.redundant.push(path);
            } else if known == 0 {
                ids.extend(entries.iter().map(|entry| entry.id));
                entries.sort_unstable_by_key(|entry| entry.offset);
                merge.parts.push(SourcePack { path, end: size.saturating_sub(CHECKSUM_BYTES), entries });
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
                    part.copy_deflating(&new_entries.by_blob, &mut merged, &mut budget)?;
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
            Effort::Deflate => rejoin(self, &merge.parts, find, Candidates::AcrossPacks)?,
        };
        merge.finish(&self.pack_dir(), effort, &new_entries)
    }

    /// Merges all packs, if storing every revision as a patch would at least halve them. Gives the bytes saved.
    pub(crate) fn shrink(&self, find: FindBlobs<'_>) -> Result<Option<u64>> {
        let merge = Merge::of(&self.own_packs().doing(ACTION)?)?;
        let new_entries = rejoin(self, &merge.parts, find, Candidates::Everything)?;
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
