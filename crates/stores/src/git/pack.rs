//! Adding commits, trees and blobs to a new pack.
//!
//! A commit changes one entry in a tree of perhaps a thousand, and one line in a note of as many, so both are stored as
//! [patches](crate::patch). gix makes none, and indexing a pack through it would resolve every one again.

use std::collections::{HashMap, HashSet};

use gix_object::Kind;
use gix_pack::data::entry::Header;
use soulfs_vfs::Result;

use super::deflate::{Deflater, Effort};
use super::pack_file::PackFile;
use super::{ObjectId, Repo, object_id};
use crate::disk::NameFailure;
use crate::patch::{self, Bases};

const MAX_TREE_DEPTH: u8 = 50;
/// Past this many bytes of notes kept as bases, all are forgotten. Only a repair writes so much in one pack.
const BASE_BYTES: usize = 128 << 20;
const ACTION: &str = "write the git history";

/// A blob's place in the history of a note.
pub(crate) struct NoteBlob {
    /// The note's path in git.
    pub(crate) note: String,
    /// The number of the batch that wrote it.
    pub(crate) seq: u64,
    pub(crate) blob: ObjectId,
}

/// An object in this pack that a later one may be patched against.
struct PatchBase {
    bytes: Vec<u8>,
    offset: u64,
}

/// The last version of a folder's tree in this pack.
struct LastTree {
    base: PatchBase,
    /// How many patches lead to it.
    depth: u8,
}

/// Adds objects to a new pack, leaving out those that the repository has.
pub(crate) struct PackWriter<'r> {
    repo: &'r Repo,
    pack: PackFile,
    written: HashSet<ObjectId>,
    trees: HashMap<String, LastTree>,
    notes: HashMap<String, Bases<PatchBase>>,
    /// The size of all that `notes` holds.
    note_bytes: usize,
    deflater: Deflater,
}

impl<'r> PackWriter<'r> {
    pub(crate) fn new(repo: &'r Repo) -> Result<Self> {
        Ok(Self {
            repo,
            pack: PackFile::create(&repo.pack_dir()).doing(ACTION)?,
            written: HashSet::new(),
            trees: HashMap::new(),
            notes: HashMap::new(),
            note_bytes: 0,
            deflater: Deflater::new(),
        })
    }

    /// Whether neither this pack nor the repository has the object.
    pub(crate) fn lacks(&self, id: &ObjectId) -> Result<bool> {
        Ok(!self.written.contains(id) && !self.repo.contains(id)?)
    }

    /// Adds a blob that [`lacks`](Self::lacks) asked for, as a patch if this pack has a revision like it.
    ///
    /// If it is the first revision of its note in this pack, and is compressed, gives the room that it takes.
    pub(crate) fn add_blob(&mut self, place: NoteBlob, bytes: Vec<u8>, effort: Effort) -> Result<Option<u64>> {
        let NoteBlob { note, seq, blob } = place;
        if effort == Effort::Store {
            self.append(blob, Header::Blob, &bytes, effort)?;
            return Ok(None);
        }
        if self.note_bytes > BASE_BYTES {
            self.notes.clear();
            self.note_bytes = 0;
        }
        let size_of = |bases: &Bases<PatchBase>| bases.iter().map(|base| base.bytes.len()).sum::<usize>();
        let earlier = self.notes.remove(&note);
        self.note_bytes -= earlier.as_ref().map_or(0, size_of);

        let offset = self.pack.end;
        let is_patched =
            self.append_against(blob, Header::Blob, &bytes, earlier.as_ref().map(|it| it.base_for(seq)))?;
        let first_copy = earlier.is_none().then_some(self.pack.end - offset);
        let bases = match earlier {
            Some(mut bases) if is_patched => {
                bases.push(seq, PatchBase { bytes, offset });
                bases
            }
            _ => Bases::new(seq, PatchBase { bytes, offset }),
        };
        self.note_bytes += size_of(&bases);
        self.notes.insert(note, bases);
        Ok(first_copy)
    }

    pub(super) fn add_commit(&mut self, bytes: &[u8]) -> Result<ObjectId> {
        let id = object_id(Kind::Commit, bytes);
        if self.lacks(&id)? {
            self.append(id, Header::Commit, bytes, Effort::Deflate)?;
        }
        Ok(id)
    }

    pub(super) fn add_tree(&mut self, folder: &str, bytes: Vec<u8>) -> Result<ObjectId> {
        let id = object_id(Kind::Tree, &bytes);
        if self.lacks(&id)? {
            let offset = self.pack.end;
            let last = self.trees.remove(folder).filter(|last| last.depth < MAX_TREE_DEPTH);
            let is_patched = self.append_against(id, Header::Tree, &bytes, last.as_ref().map(|last| &last.base))?;
            let depth = last.filter(|_| is_patched).map_or(0, |last| last.depth + 1);
            self.trees.insert(folder.to_owned(), LastTree { base: PatchBase { bytes, offset }, depth });
        }
        Ok(id)
    }

    /// Adds an object as a patch against `base` if that saves room, and otherwise whole. Says whether it is a patch.
    fn append_against(&mut self, id: ObjectId, kind: Header, bytes: &[u8], base: Option<&PatchBase>) -> Result<bool> {
        let patched = base.and_then(|base| Some((self.pack.end - base.offset, patch::make(&base.bytes, bytes)?)));
        match &patched {
            Some((base_distance, patch)) => {
                self.append(id, Header::OfsDelta { base_distance: *base_distance }, patch, Effort::Deflate)?
            }
            None => self.append(id, kind, bytes, Effort::Deflate)?,
        }
        Ok(patched.is_some())
    }

    fn append(&mut self, id: ObjectId, header: Header, bytes: &[u8], effort: Effort) -> Result<()> {
        self.deflater.entry(header, bytes, effort).and_then(|entry| self.pack.add(id, entry)).doing(ACTION)?;
        self.written.insert(id);
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.pack.publish().map(drop).doing(ACTION)
    }
}
