//! Joining a note's revisions across the packs of a merge.
//!
//! Git wants each patch's base in the same pack. So every pack starts each of its notes with a whole copy, and some of
//! its patches have a nearer base than they should. Once the packs are one, those get the base that they lacked.

use std::collections::{HashMap, HashSet};
use std::io::{BufReader, Seek};

use gix_pack::data::Entry;
use gix_pack::data::entry::Header;
use soulfs_vfs::Result;

use super::deflate::{Deflater, Effort};
use super::pack::NoteBlob;
use super::source_pack::SourcePack;
use super::{HASH, ObjectId, Repo, damaged};
use crate::disk::NameFailure;
use crate::patch::{self, Bases};

/// No chain gets longer than this. The choice of bases keeps well below it, unless notes return to earlier contents.
const MAX_DEPTH: usize = 250;
/// The most that an ordinary merge reads for new patches, since a write may be waiting for it.
const READ_BYTES: usize = 256 << 20;

/// Gives the places of these blobs, oldest first.
pub(crate) type FindBlobs<'a> = &'a dyn Fn(&HashSet<ObjectId>) -> Result<Vec<NoteBlob>>;

/// Which blobs to try a new patch for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Candidates {
    /// Those whose base is in another pack. A base in their own was tried when that pack was written.
    AcrossPacks,
    Everything,
}

/// The entries that take the place of some in the merged packs.
#[derive(Default)]
pub(super) struct NewEntries {
    pub(super) by_blob: HashMap<ObjectId, Vec<u8>>,
    /// How many bytes smaller they are than those.
    pub(super) saved: u64,
}

/// Makes the patches that join the revisions in `parts`.
pub(super) fn rejoin(repo: &Repo, parts: &[SourcePack], find: FindBlobs<'_>, reach: Candidates) -> Result<NewEntries> {
    let mut blobs = Blobs::read(parts)?;
    let mut budget = if reach == Candidates::Everything { usize::MAX } else { READ_BYTES };
    let (mut new_entries, mut deflater) = (NewEntries::default(), Deflater::new());
    let mut bases_by_note = HashMap::<String, Bases<usize>>::new();
    for NoteBlob { note, seq, blob } in find(&blobs.by_id.keys().copied().collect())? {
        let Some(&own) = blobs.by_id.get(&blob) else { continue };
        // A blob comes again when its note moves or returns to it. Only its first place decides its base.
        let is_first_place = !std::mem::replace(&mut blobs.all[own].is_placed, true);
        let Some(bases) = bases_by_note.get_mut(&note) else {
            bases_by_note.insert(note, Bases::new(seq, own));
            continue;
        };
        let base = *bases.base_for(seq);
        let is_untried = reach == Candidates::Everything || blobs.all[base].part != blobs.all[own].part;
        if is_first_place && is_untried && budget > 0 && blobs.can_rebase(own, base) {
            let base_id = blobs.all[base].id;
            let (old, new) = (repo.blob(&base_id)?, repo.blob(&blob)?);
            budget = budget.saturating_sub(old.len() + new.len());
            if let Some(patch) = patch::make(&old, &new) {
                // Named by its id, the base may lie anywhere in the merged pack.
                let entry = deflater
                    .entry(Header::RefDelta { base_id }, &patch, Effort::Deflate)
                    .doing("compress the git history")?;
                new_entries.saved += blobs.all[own].stored_size.saturating_sub(entry.len() as u64);
                new_entries.by_blob.insert(blob, entry.to_vec());
                blobs.set_base(own, base);
            }
        }
        match blobs.all[own].base {
            Some(_) => bases.push(seq, own),
            None => *bases = Bases::new(seq, own),
        }
    }
    Ok(new_entries)
}

/// The blobs in the packs of a merge, and which is patched against which.
#[derive(Default)]
struct Blobs {
    all: Vec<Blob>,
    by_id: HashMap<ObjectId, usize>,
}

struct Blob {
    id: ObjectId,
    /// Which of the packs has it.
    part: usize,
    stored_size: u64,
    base: Option<usize>,
    /// At least the length of the longest chain of patches on top of it.
    height: usize,
    is_placed: bool,
}

impl Blobs {
    fn read(parts: &[SourcePack]) -> Result<Self> {
        let (mut blobs, mut links) = (Self::default(), Vec::new());
        for (number, part) in parts.iter().enumerate() {
            let mut file = BufReader::new(part.open()?);
            let mut position = file.stream_position().reading("the git history")?;
            let mut by_offset = HashMap::new();
            for (entry, stored_size) in part.entries_with_sizes() {
                file.seek_relative(entry.offset.wrapping_sub(position) as i64).reading("the git history")?;
                let head = Entry::from_read(&mut file, entry.offset, HASH.len_in_bytes())
                    .map_err(|_| damaged("a pack does not match its index"))?;
                position = head.data_offset;
                let base_id = match head.header {
                    Header::Blob => None,
                    // Only blobs ever name their base by its id.
                    Header::RefDelta { base_id } => Some(base_id),
                    Header::OfsDelta { base_distance } => {
                        match by_offset.get(&entry.offset.wrapping_sub(base_distance)) {
                            Some(&base_id) => Some(base_id),
                            None => continue,
                        }
                    }
                    Header::Commit | Header::Tree | Header::Tag => continue,
                };
                let own = blobs.all.len();
                blobs.all.push(Blob {
                    id: entry.id,
                    part: number,
                    stored_size,
                    base: None,
                    height: 0,
                    is_placed: false,
                });
                blobs.by_id.insert(entry.id, own);
                by_offset.insert(entry.offset, entry.id);
                links.extend(base_id.map(|base_id| (own, base_id)));
            }
        }
        // Latest first, so that a chain's heights are mostly set in one step each.
        for (own, base_id) in links.into_iter().rev() {
            let base = *blobs.by_id.get(&base_id).ok_or_else(|| damaged("a pack lacks the base of a patch"))?;
            blobs.set_base(own, base);
        }
        Ok(blobs)
    }

    /// Whether `base` would be a new base for `own`, and one that makes neither a loop nor too long a chain.
    fn can_rebase(&self, own: usize, base: usize) -> bool {
        if self.all[own].base == Some(base) {
            return false;
        }
        let below = std::iter::successors(Some(base), |&blob| self.all[blob].base);
        (1..).zip(below).all(|(depth, blob)| blob != own && depth + self.all[own].height <= MAX_DEPTH)
    }

    fn set_base(&mut self, own: usize, base: usize) {
        self.all[own].base = Some(base);
        let mut upper = own;
        // The bound also ends a loop in a damaged pack.
        while let Some(lower) = self.all[upper].base
            && (self.all[lower].height..=MAX_DEPTH).contains(&self.all[upper].height)
        {
            self.all[lower].height = self.all[upper].height + 1;
            upper = lower;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Chains of these lengths, whose blobs are numbered in order. Each starts with a whole one.
    fn chains(lengths: &[usize]) -> Blobs {
        let mut blobs = Blobs::default();
        for place in lengths.iter().flat_map(|&length| 0..length) {
            let own = blobs.all.len();
            blobs.all.push(Blob { id: HASH.null(), part: 0, stored_size: 0, base: None, height: 0, is_placed: false });
            if place > 0 {
                blobs.set_base(own, own - 1);
            }
        }
        blobs
    }

    #[test]
    fn no_blob_gets_a_base_that_rests_on_it() {
        let mut blobs = chains(&[3, 3]);
        assert!(!blobs.can_rebase(0, 0) && !blobs.can_rebase(0, 2));
        assert!(blobs.can_rebase(0, 5) && blobs.can_rebase(3, 2));
        blobs.set_base(3, 2);
        assert!(!blobs.can_rebase(0, 5));
    }

    #[test]
    fn two_chains_are_not_joined_into_one_that_is_too_long() {
        let blobs = chains(&[200, 101]);
        assert!(blobs.can_rebase(200, MAX_DEPTH - 101));
        assert!(!blobs.can_rebase(200, MAX_DEPTH - 100));
    }
}
