//! Writing one pack and its index.
//!
//! A commit changes one entry in a tree of perhaps a thousand, so trees are stored as deltas against their previous
//! version. gix makes no deltas, and indexing a pack through it would resolve every one again.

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
use super::{ObjectId, Repo, object_id};
use crate::disk::{self, Doing};

pub(super) const HEADER_BYTES: u64 = 12;
/// Only packs with this prefix are ever merged; git's own are left alone.
pub(super) const PREFIX: &str = "pack-soulfs-";
const MAX_DELTA_DEPTH: u8 = 50;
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
    pub(super) fn publish(mut self) -> io::Result<()> {
        if !self.entries.is_empty() {
            self.out.flush()?;
            let mut file = self.out.get_ref();
            file.write_all_at(&(self.entries.len() as u32).to_be_bytes(), 8)?;
            file.rewind()?;
            let checksum = checksum_of(&mut file)?;
            file.write_all(&checksum)?;
            file.sync_all()?;
            let mut index = File::create(self.dir.join("tmp_soulfs_idx"))?;
            index.write_all(&index_bytes(&mut self.entries, &checksum))?;
            index.sync_all()?;
            let name = format!("{PREFIX}{}", hex::encode(checksum));
            fs::rename(self.dir.join("tmp_soulfs_pack"), self.dir.join(format!("{name}.pack")))?;
            fs::rename(self.dir.join("tmp_soulfs_idx"), self.dir.join(format!("{name}.idx")))?;
        }
        // Also with nothing new: a killed seal may have left these very objects under names not yet synced.
        disk::sync_dir(&self.dir)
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

/// The last version of a folder's tree in this pack.
struct DeltaBase {
    bytes: Vec<u8>,
    offset: u64,
    depth: u8,
}

/// Adds objects to a new pack, leaving out those that the repository has.
pub(crate) struct PackWriter<'r> {
    repo: &'r Repo,
    pack: PackFile,
    written: HashSet<ObjectId>,
    bases: HashMap<String, DeltaBase>,
    deflater: Deflater,
}

impl<'r> PackWriter<'r> {
    pub(crate) fn new(repo: &'r Repo) -> Result<Self> {
        Ok(Self {
            repo,
            pack: PackFile::create(&repo.pack_dir()).doing(ACTION)?,
            written: HashSet::new(),
            bases: HashMap::new(),
            deflater: Deflater::new(),
        })
    }

    pub(crate) fn lacks(&self, id: &ObjectId) -> Result<bool> {
        Ok(!self.written.contains(id) && !self.repo.contains(id)?)
    }

    /// Adds a blob that [`lacks`](Self::lacks) asked for.
    pub(crate) fn add_blob(&mut self, id: ObjectId, bytes: &[u8], effort: Effort) -> Result<()> {
        self.append(id, Header::Blob, bytes, effort)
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
            let base = self.bases.remove(folder).filter(|base| base.depth < MAX_DELTA_DEPTH);
            match &base {
                Some(base) => {
                    let header = Header::OfsDelta { base_distance: offset - base.offset };
                    self.append(id, header, &delta(&base.bytes, &bytes), Effort::Deflate)?;
                }
                None => self.append(id, Header::Tree, &bytes, Effort::Deflate)?,
            }
            let depth = base.map_or(0, |base| base.depth + 1);
            self.bases.insert(folder.to_owned(), DeltaBase { bytes, offset, depth });
        }
        Ok(id)
    }

    fn append(&mut self, id: ObjectId, header: Header, bytes: &[u8], effort: Effort) -> Result<()> {
        self.deflater.entry(header, bytes, effort).and_then(|entry| self.pack.add(id, entry)).doing(ACTION)?;
        self.written.insert(id);
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.pack.publish().doing(ACTION)
    }
}

/// A git delta that copies the common prefix, inserts what differs, and copies the common suffix.
fn delta(base: &[u8], target: &[u8]) -> Vec<u8> {
    let prefix = common_length(base.chunks(64).zip(target.chunks(64)), |chunk| Box::new(chunk.iter()));
    let (base_rest, target_rest) = (&base[prefix..], &target[prefix..]);
    let suffix = common_length(base_rest.rchunks(64).zip(target_rest.rchunks(64)), |it| Box::new(it.iter().rev()));
    let mut out = Vec::new();
    for mut size in [base.len(), target.len()] {
        while size >= 0x80 {
            out.push(size as u8 | 0x80);
            size >>= 7;
        }
        out.push(size as u8);
    }
    copy(&mut out, 0, prefix);
    for literal in target[prefix..target.len() - suffix].chunks(0x7f) {
        out.push(literal.len() as u8);
        out.extend(literal);
    }
    copy(&mut out, base.len() - suffix, suffix);
    out
}

/// Compares a chunk at a time, which is many times faster than a byte at a time.
fn common_length<'a>(
    chunks: impl Iterator<Item = (&'a [u8], &'a [u8])>,
    bytes: fn(&'a [u8]) -> Box<dyn Iterator<Item = &'a u8> + 'a>,
) -> usize {
    let mut length = 0;
    for (a, b) in chunks {
        if a != b {
            return length + bytes(a).zip(bytes(b)).take_while(|(a, b)| a == b).count();
        }
        length += a.len();
    }
    length
}

fn copy(out: &mut Vec<u8>, start: usize, length: usize) {
    const MOST: usize = 0xffff;
    for done in (0..length).step_by(MOST) {
        // The flags say that four bytes of offset and two of size follow.
        out.push(0b1011_1111);
        out.extend(((start + done) as u32).to_le_bytes());
        out.extend(((length - done).min(MOST) as u16).to_le_bytes());
    }
}
