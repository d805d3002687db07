//! One vault's index on disk: segments, and a manifest that is replaced whole. Reading takes no lock.
//!
//! Nothing is synced. What a crash leaves fails its checksum, and is made again from the notes.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use soulfs_host::{Privacy, Replacement};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{FileLock, Result};

use super::VaultIndex;
use super::bytes::{ByteReader, damaged, put_bytes, put_number};
use super::cursor::Cursor;
use super::segment::Segment;
use super::table::{TableSeal, TableSource};

/// Each format has a folder of its own, so a release never touches another's index.
const FORMAT: &str = "v3";
const MANIFEST: &str = "manifest";
/// An empty file whose time is that of the last look through the vault's files for hand edits.
const LOOKED: &str = "looked";

pub(super) struct Shelf {
    dir: PathBuf,
}

/// The right to change a shelf.
pub(super) struct LockedShelf<'a> {
    dir: &'a Path,
    _lock: FileLock,
}

impl Shelf {
    pub(super) fn new(root: &Path, vault: &VaultName) -> Self {
        Self { dir: root.join(FORMAT).join(format!("{:.32}", Revision::of(vault.as_str().as_bytes()))) }
    }

    /// `None` if it is missing or damaged.
    pub(super) fn load(&self) -> Option<VaultIndex> {
        // A writer may remove a segment just after the manifest was read.
        (0..2).find_map(|_| self.read(&fs::read(self.dir.join(MANIFEST)).ok()?).ok())
    }

    fn read(&self, manifest: &[u8]) -> Result<VaultIndex> {
        let checked = manifest.split_last_chunk().filter(|(body, sum)| crc32fast::hash(body).to_le_bytes() == **sum);
        let mut reader = ByteReader(checked.ok_or_else(damaged)?.0);
        let cursor = Cursor { seq: reader.number()?, witness: reader.text()?, fingerprint: reader.text()? };
        let mut state = VaultIndex { cursor: Some(cursor).filter(|cursor| cursor.seq > 0), segments: Vec::new() };
        while !reader.is_done() {
            let (name, note_bytes) = (reader.text()?, reader.number()?);
            let seal =
                TableSeal { directory: reader.number()?, end: reader.number()?, checksum: reader.number()? as u32 };
            let file = File::open(self.dir.join(&name)).map_err(|_| damaged())?;
            let mut segment = Segment::open(TableSource::File(file), seal, Some(name), note_bytes)?;
            let mut gone = ByteReader(reader.bytes()?);
            while !gone.is_done() {
                *segment.is_live.get_mut(gone.number()? as usize).ok_or_else(damaged)? = false;
            }
            state.segments.push(segment);
        }
        Ok(state)
    }

    pub(super) fn check_writable(&self) -> io::Result<()> {
        let nearest = self.dir.ancestors().find(|folder| folder.is_dir()).unwrap_or(&self.dir);
        Ok(rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK)?)
    }

    /// Has the next process make the index anew.
    pub(super) fn discard(&self) -> io::Result<()> {
        fs::remove_file(self.dir.join(MANIFEST))
    }

    pub(super) fn record_look(&self) -> io::Result<()> {
        File::create(self.dir.join(LOOKED))?.set_modified(SystemTime::now())
    }

    /// How long ago a look was recorded; `None` if that is not known.
    pub(super) fn since_look(&self) -> Option<Duration> {
        fs::metadata(self.dir.join(LOOKED)).ok()?.modified().ok()?.elapsed().ok()
    }

    /// Waits for another process's work on the index for as long as it has `patience`.
    pub(super) fn hold(&self, patience: Duration) -> io::Result<LockedShelf<'_>> {
        // A file may stand where one of the index's three folders should be.
        for folder in self.dir.ancestors().take(3).filter(|folder| folder.is_file()) {
            fs::remove_file(folder)?;
        }
        DirBuilder::new().mode(0o700).recursive(true).create(&self.dir)?;
        self.check_writable()?;
        let lock = FileLock::take(File::open(&self.dir)?, true, patience)?.ok_or(io::ErrorKind::ResourceBusy)?;
        Ok(LockedShelf { dir: &self.dir, _lock: lock })
    }
}

impl LockedShelf<'_> {
    /// Gives the segment's name and its open file.
    pub(super) fn put(&self, bytes: &[u8], seal: TableSeal) -> io::Result<(String, File)> {
        let name = format!("{:.32}.segment", Revision::of(&bytes[seal.directory as usize..]));
        self.replace(&name, bytes)?;
        File::open(self.dir.join(&name)).map(|file| (name, file))
    }

    /// Makes `state` the one that others load, and removes what it does not use.
    pub(super) fn save(&self, state: &VaultIndex) -> io::Result<()> {
        let (mut manifest, cursor) = (Vec::new(), state.cursor.as_ref());
        put_number(&mut manifest, cursor.map_or(0, |cursor| cursor.seq));
        put_bytes(&mut manifest, cursor.map_or(b"", |cursor| cursor.witness.as_bytes()));
        put_bytes(&mut manifest, cursor.map_or(b"", |cursor| cursor.fingerprint.as_bytes()));
        let mut used = vec![MANIFEST, LOOKED];
        for Segment { file, note_bytes, seal, is_live, .. } in &state.segments {
            let name = file.as_deref().ok_or(io::ErrorKind::NotFound)?;
            put_bytes(&mut manifest, name.as_bytes());
            for number in [*note_bytes, seal.directory, seal.end, seal.checksum.into()] {
                put_number(&mut manifest, number);
            }
            let mut gone = Vec::new();
            (0..).zip(is_live).filter(|(_, is_live)| !**is_live).for_each(|(note, _)| put_number(&mut gone, note));
            put_bytes(&mut manifest, &gone);
            used.push(name);
        }
        manifest.extend(crc32fast::hash(&manifest).to_le_bytes());
        self.replace(MANIFEST, &manifest)?;
        for entry in fs::read_dir(self.dir)?.flatten().filter(|entry| used.iter().all(|it| entry.file_name() != *it)) {
            let _ = fs::remove_file(entry.path());
        }
        Ok(())
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        Replacement::of(&self.dir.join(name), Privacy::Ordinary)?.holding(bytes)?.put_in_place()
    }
}

#[cfg(test)]
mod tests {
    use soulfs_vault::storage::Content;

    use super::*;
    use crate::index::build::SegmentBuilder;

    /// An index made by other rules would be trusted, and a move would miss the links that it lacks.
    #[test]
    fn what_is_indexed_changes_only_with_the_format() {
        let text = "---\ntitle: Cafés\ntags: [a/b]\nup: '[[Bob''s]]'\n---\n# 9 April 2031\n#tag We bought 图书馆 Straße \
            [[a/Owl#x|y]] [x](../C#.md) [x](<a%20b.MD>) [r] `[[No]]` \
            soul://ada/Kit.md getHTTPServer v1.0.21 C++\n\n[r]: r.md\n";
        let irregular = include_str!("../text/english.txt").split("\n\n").find(|it| it.starts_with("[irregular]"));
        let mut builder = SegmentBuilder::default();
        builder.add("log/2031-04-09.md", &Content::new([text, irregular.unwrap()].concat().into_bytes()));
        assert_eq!((FORMAT, builder.finish().1.checksum), ("v3", 0xb85a_8f86));
    }
}
