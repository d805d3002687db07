//! Writing one pack and its index.
//!
//! A commit changes one entry in a tree of perhaps a thousand, and one line in a note of as many, so both are stored as
//! [patches](crate::patch). gix makes none, and indexing a pack through it would resolve every one again.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use gix_object::Kind;
use gix_pack::data::entry::Header;
use sha1::{Digest, Sha1};
use soulfs_vfs::Result;

use super::deflate::{Deflater, Effort};
use super::{NoteBlob, ObjectId, Repo, object_id};
use crate::disk::{self, Doing};
use crate::patch::{self, Bases};

pub(super) const HEADER_BYTES: u64 = 12;
/// Only packs with this prefix are ever merged; git's own are left alone.
pub(super) const PREFIX: &str = "pack-soulfs-";
const MAX_TREE_DEPTH: u8 = 50;
/// Past this many bytes of notes kept as bases, all are forgotten. Only a repair writes so much in one pack.
const BASE_BYTES: usize = 128 << 20;
const ACTION: &str = "write the git history";

pub(super) struct IndexEntry {
    pub(super) id: ObjectId,
    pub(super) offset: u64,
    pub(super) crc: u32,
}

/// A pack being written. Its temporary names are fixed, so hold the seal lock.
pub(super) struct PackFile {
    dir: PathBuf,
    pub(super) out: BufWriter<File>,
    pub(super) end: u64,
    pub(super) entries: Vec<IndexEntry>,
}

impl PackFile {
    pub(super) fn create(dir: &Path) -> io::Result<Self> {
        disk::create_dir_durably(dir)?;
        let file =
            File::options().read(true).write(true).create(true).truncate(true).open(dir.join("tmp_soulfs_pack"))?;
        let mut out = BufWriter::with_capacity(1 << 16, file);
        out.write_all(b"PACK\0\0\0\x02\0\0\0\0")?;
        Ok(Self { dir: dir.to_owned(), out, end: HEADER_BYTES, entries: Vec::new() })
    }

    pub(super) fn add(&mut self, id: ObjectId, entry: &[u8]) -> io::Result<()> {
        self.out.write_all(entry)?;
        self.entries.push(IndexEntry { id, offset: self.end, crc: crc32fast::hash(entry) });
        self.end += entry.len() as u64;
        Ok(())
    }

    /// Syncs the pack and its index and gives them their names, the index last: git sees no pack without one.
    ///
    /// Gives the pack's path, unless it has no entries.
    pub(super) fn publish(mut self) -> io::Result<Option<PathBuf>> {
        let mut published = None;
        if !self.entries.is_empty() {
            self.out.flush()?;
            let mut file = self.out.get_ref();
            file.write_all_at(&(self.entries.len() as u32).to_be_bytes(), 8)?;
            file.rewind()?;
            let checksum = checksum_of(&mut file)?;
            file.write_all(&checksum)?;
            disk::sync(file)?;
            let mut index = File::create(self.dir.join("tmp_soulfs_idx"))?;
            index.write_all(&index_bytes(&mut self.entries, &checksum))?;
            disk::sync(&index)?;
            let pack = self.dir.join(format!("{PREFIX}{}.pack", hex::encode(checksum)));
            fs::rename(self.dir.join("tmp_soulfs_pack"), &pack)?;
            fs::rename(self.dir.join("tmp_soulfs_idx"), pack.with_extension("idx"))?;
            published = Some(pack);
        }
        // Also with nothing new: a killed seal may have left these very objects under names not yet synced.
        disk::sync_dir(&self.dir)?;
        Ok(published)
    }
}

impl Drop for PackFile {
    fn drop(&mut self) {
        for name in ["tmp_soulfs_pack", "tmp_soulfs_idx"] {
            let _ = fs::remove_file(self.dir.join(name));
        }
    }
}

fn checksum_of(file: &mut impl io::Read) -> io::Result<[u8; 20]> {
    let (mut hasher, mut buffer) = (Sha1::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finalize().into()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

/// A version 2 pack index.
fn index_bytes(entries: &mut [IndexEntry], pack_checksum: &[u8]) -> Vec<u8> {
    const LARGE: u64 = 1 << 31;
    entries.sort_unstable_by_key(|entry| entry.id);
    let mut bytes = b"\xfftOc\0\0\0\x02".to_vec();
    for first in 0..=u8::MAX {
        bytes.extend((entries.partition_point(|entry| entry.id.first_byte() <= first) as u32).to_be_bytes());
    }
    bytes.extend(entries.iter().flat_map(|entry| entry.id.as_bytes()));
    bytes.extend(entries.iter().flat_map(|entry| entry.crc.to_be_bytes()));
    let mut large_offsets = Vec::new();
    for entry in entries {
        let slot = if entry.offset < LARGE { entry.offset } else { LARGE | (large_offsets.len() as u64 / 8) };
        if entry.offset >= LARGE {
            large_offsets.extend(entry.offset.to_be_bytes());
        }
        bytes.extend((slot as u32).to_be_bytes());
    }
    bytes.extend(large_offsets);
    bytes.extend(pack_checksum);
    bytes.extend(Sha1::digest(&bytes));
    bytes
}

/// An object in this pack that a later one may be patched against.
struct Base {
    bytes: Vec<u8>,
    offset: u64,
}

/// The last version of a folder's tree in this pack.
struct LastTree {
    base: Base,
    /// How many patches lead to it.
    depth: u8,
}

/// Adds objects to a new pack, leaving out those that the repository has.
pub(crate) struct PackWriter<'r> {
    repo: &'r Repo,
    pack: PackFile,
    written: HashSet<ObjectId>,
    trees: HashMap<String, LastTree>,
    notes: HashMap<String, Bases<Base>>,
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
        let size_of = |bases: &Bases<Base>| bases.iter().map(|base| base.bytes.len()).sum::<usize>();
        let earlier = self.notes.remove(&note);
        self.note_bytes -= earlier.as_ref().map_or(0, size_of);

        let offset = self.pack.end;
        let is_patched =
            self.append_against(blob, Header::Blob, &bytes, earlier.as_ref().map(|it| it.base_for(seq)))?;
        let first_copy = earlier.is_none().then_some(self.pack.end - offset);
        let bases = match earlier {
            Some(mut bases) if is_patched => {
                bases.push(seq, Base { bytes, offset });
                bases
            }
            _ => Bases::new(seq, Base { bytes, offset }),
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
            self.trees.insert(folder.to_owned(), LastTree { base: Base { bytes, offset }, depth });
        }
        Ok(id)
    }

    /// Adds an object as a patch against `base` if that saves room, and otherwise whole. Says whether it is a patch.
    fn append_against(&mut self, id: ObjectId, kind: Header, bytes: &[u8], base: Option<&Base>) -> Result<bool> {
        if let Some(base) = base
            && let Some(patch) = patch::make(&base.bytes, bytes)
        {
            let header = Header::OfsDelta { base_distance: self.pack.end - base.offset };
            self.append(id, header, &patch, Effort::Deflate)?;
            return Ok(true);
        }
        self.append(id, kind, bytes, Effort::Deflate)?;
        Ok(false)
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
