//! An unchanging file of sorted keys and their values: blocks, and then their directory.
//!
//! The directory has each block's checksum, and the manifest has the directory's, so no damaged byte is ever used.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use soulfs_vfs::Result;

use super::bytes::{ByteReader, damaged, put_bytes, put_number};

const BLOCK_BYTES: usize = 4 << 10;
/// A file up to this size is read whole, so that a search of many small vaults holds few files open.
const SMALL_BYTES: u64 = 64 << 10;

/// What is needed to open a table, and to know it from any other.
#[derive(Clone, Copy)]
pub(super) struct TableSeal {
    pub(super) directory: u64,
    pub(super) end: u64,
    pub(super) checksum: u32,
}

#[derive(Default)]
pub(super) struct TableWriter {
    bytes: Vec<u8>,
    directory: Vec<u8>,
    block_start: usize,
}

impl TableWriter {
    /// Keys must come in order.
    pub(super) fn add(&mut self, key: &[u8], value: &[u8]) {
        if self.bytes.len() - self.block_start + value.len() > BLOCK_BYTES {
            self.end_block();
        }
        if self.bytes.len() == self.block_start {
            put_bytes(&mut self.directory, key);
        }
        put_bytes(&mut self.bytes, key);
        put_bytes(&mut self.bytes, value);
    }

    fn end_block(&mut self) {
        let block = &self.bytes[self.block_start..];
        if !block.is_empty() {
            put_number(&mut self.directory, block.len() as u64);
            put_number(&mut self.directory, crc32fast::hash(block).into());
            self.block_start = self.bytes.len();
        }
    }

    pub(super) fn finish(mut self) -> (Vec<u8>, TableSeal) {
        self.end_block();
        let (directory, checksum) = (self.bytes.len() as u64, crc32fast::hash(&self.directory));
        self.bytes.extend(self.directory);
        let end = self.bytes.len() as u64;
        (self.bytes, TableSeal { directory, end, checksum })
    }
}

pub(super) enum TableSource {
    File(File),
    Memory(Vec<u8>),
}

impl TableSource {
    fn read(&self, range: Range<u64>) -> Result<Cow<'_, [u8]>> {
        match self {
            Self::Memory(bytes) => bytes.get(range.start as usize..range.end as usize).map(Cow::Borrowed),
            Self::File(file) => {
                let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
                file.read_exact_at(&mut bytes, range.start).ok().map(|()| bytes.into())
            }
        }
        .ok_or_else(damaged)
    }

    fn read_checked(&self, range: Range<u64>, checksum: u32) -> Result<Cow<'_, [u8]>> {
        Some(self.read(range)?).filter(|bytes| crc32fast::hash(bytes) == checksum).ok_or_else(damaged)
    }
}

struct Block {
    /// Where its first key is in the directory.
    key: Range<usize>,
    place: Range<u64>,
    checksum: u32,
}

pub(super) struct Table {
    source: TableSource,
    directory: Vec<u8>,
    blocks: Vec<Block>,
}

impl Table {
    pub(super) fn open(mut source: TableSource, seal: TableSeal) -> Result<Self> {
        if seal.end <= SMALL_BYTES {
            source = TableSource::Memory(source.read(0..seal.end)?.into_owned());
        }
        let directory = source.read_checked(seal.directory..seal.end, seal.checksum)?.into_owned();
        let (mut reader, mut blocks, mut start) = (ByteReader(&directory), Vec::new(), 0);
        while !reader.is_done() {
            let (key_bytes, key_end) = (reader.bytes()?.len(), directory.len() - reader.0.len());
            let (end, checksum) = (start + reader.number()?, reader.number()? as u32);
            blocks.push(Block { key: key_end - key_bytes..key_end, place: start..end, checksum });
            start = end;
        }
        Ok(Self { source, directory, blocks })
    }

    /// Visits the value of `key`, if there is one.
    pub(super) fn get<T>(&self, key: &[u8], mut read: impl FnMut(&[u8]) -> Result<T>) -> Result<Option<T>> {
        let mut found = None;
        self.visit(key, |other| other == key, |_, value| read(value).map(|value| found = Some(value)))?;
        Ok(found)
    }

    /// Visits, in order, the entries whose keys start with `prefix`.
    pub(super) fn scan(&self, prefix: &[u8], visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        self.visit(prefix, |key| key.starts_with(prefix), visit)
    }

    fn visit(
        &self,
        from: &[u8],
        is_wanted: impl Fn(&[u8]) -> bool,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let first_key = |block: &Block| &self.directory[block.key.clone()];
        let first = self.blocks.partition_point(|block| first_key(block) <= from).saturating_sub(1);
        for block in self.blocks[first..].iter().take_while(|it| first_key(it) <= from || is_wanted(first_key(it))) {
            let bytes = self.source.read_checked(block.place.clone(), block.checksum)?;
            let mut reader = ByteReader(&bytes);
            while !reader.is_done() {
                match (reader.bytes()?, reader.bytes()?) {
                    (key, value) if is_wanted(key) => visit(key, value)?,
                    (key, _) if key > from => break,
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
