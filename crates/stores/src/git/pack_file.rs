//! The file of a new pack and its index, from their temporary names to their durable ones.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use sha1::{Digest, Sha1};

use super::ObjectId;
use crate::disk;

pub(super) const HEADER_BYTES: u64 = 12;
/// Only packs with this prefix are ever merged; git's own are left alone.
pub(super) const PREFIX: &str = "pack-soulfs-";
/// Where the header has the number of entries.
const COUNT_OFFSET: u64 = 8;
const NEW_PACK: &str = "tmp_soulfs_pack";
const NEW_INDEX: &str = "tmp_soulfs_idx";

/// Where an object lies in its pack.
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
        let file = File::options().read(true).write(true).create(true).truncate(true).open(dir.join(NEW_PACK))?;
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
        let published = if self.entries.is_empty() { None } else { Some(self.complete()?) };
        // Also with nothing new: a killed seal may have left these very objects under names not yet synced.
        disk::sync_dir(&self.dir)?;
        Ok(published)
    }

    fn complete(&mut self) -> io::Result<PathBuf> {
        self.out.flush()?;
        let mut file = self.out.get_ref();
        file.write_all_at(&(self.entries.len() as u32).to_be_bytes(), COUNT_OFFSET)?;
        file.rewind()?;
        let checksum = checksum_of(&mut file)?;
        file.write_all(&checksum)?;
        disk::sync(file)?;
        let mut index = File::create(self.dir.join(NEW_INDEX))?;
        index.write_all(&index_bytes(&mut self.entries, &checksum))?;
        disk::sync(&index)?;
        let pack = self.dir.join(format!("{PREFIX}{}.pack", hex::encode(checksum)));
        fs::rename(self.dir.join(NEW_PACK), &pack)?;
        fs::rename(self.dir.join(NEW_INDEX), pack.with_extension("idx"))?;
        Ok(pack)
    }
}

impl Drop for PackFile {
    fn drop(&mut self) {
        for name in [NEW_PACK, NEW_INDEX] {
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
