//! An unchanging file of sorted keys and their values: blocks, then pages that list the blocks, then a directory that
//! lists the pages. Opening one reads only the directory, which is some 10,000 times smaller than the file.
//!
//! Each list has the checksums of what it lists, and the manifest has the directory's, so no damaged byte is ever used.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use soulfs_vfs::Result;

use super::bytes::{ByteReader, damaged, put_bytes, put_number};

/// Only a block of a single entry is larger.
const BLOCK_BYTES: usize = 4 << 10;
/// The most that the lengths of a key and its value take.
const LENGTHS_BYTES: usize = 20;
const BLOCKS_PER_PAGE: usize = 64;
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
    /// The first key of each block, and where the block starts.
    blocks: Vec<(Vec<u8>, usize)>,
}

impl TableWriter {
    /// Keys must come in order.
    pub(super) fn add(&mut self, key: &[u8], value: &[u8]) {
        let end = self.bytes.len() + LENGTHS_BYTES + key.len() + value.len();
        let fits_last_block = self.blocks.last().is_some_and(|(_, start)| end - start <= BLOCK_BYTES);
        if !fits_last_block {
            self.blocks.push((key.to_vec(), self.bytes.len()));
        }
        put_bytes(&mut self.bytes, key);
        put_bytes(&mut self.bytes, value);
    }

    pub(super) fn finish(self) -> (Vec<u8>, TableSeal) {
        let Self { mut bytes, blocks } = self;
        let mut ends = blocks.iter().skip(1).map(|(_, start)| *start).chain([bytes.len()]);
        let mut directory = Vec::new();
        for listed in blocks.chunks(BLOCKS_PER_PAGE) {
            let mut page = Vec::new();
            for ((first_key, start), end) in listed.iter().zip(&mut ends) {
                put_listing(&mut page, first_key, *start, &bytes[*start..end]);
            }
            put_listing(&mut directory, &listed[0].0, bytes.len(), &page);
            bytes.extend(page);
        }
        let (start, checksum) = (bytes.len() as u64, crc32fast::hash(&directory));
        bytes.extend(directory);
        let end = bytes.len() as u64;
        (bytes, TableSeal { directory: start, end, checksum })
    }
}

/// Adds to `list` the block or page that has these `bytes` and lies at `start`.
fn put_listing(list: &mut Vec<u8>, first_key: &[u8], start: usize, bytes: &[u8]) {
    put_bytes(list, first_key);
    put_number(list, start as u64);
    put_number(list, bytes.len() as u64);
    put_number(list, crc32fast::hash(bytes).into());
}

/// A block or a page, as a list has it.
struct Listing {
    place: Range<u64>,
    checksum: u32,
    starts_with_wanted_key: bool,
}

impl Listing {
    fn bytes(&self) -> usize {
        (self.place.end - self.place.start) as usize
    }
}

/// Those in `list` that may hold the wanted keys, which follow each other and are no less than `from`.
fn listings(list: &[u8], from: &[u8], is_wanted: &impl Fn(&[u8]) -> bool) -> Result<Vec<Listing>> {
    let (mut reader, mut found) = (ByteReader(list), Vec::new());
    while !reader.is_done() {
        let first_key = reader.bytes()?;
        let starts_with_wanted_key = is_wanted(first_key);
        if first_key <= from {
            found.clear();
        } else if !starts_with_wanted_key {
            break;
        }
        let (start, length, checksum) = (reader.number()?, reader.number()?, reader.number()? as u32);
        found.push(Listing { place: start..start + length, checksum, starts_with_wanted_key });
    }
    Ok(found)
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

pub(super) struct Table {
    source: TableSource,
    directory: Vec<u8>,
}

impl Table {
    pub(super) fn open(mut source: TableSource, seal: TableSeal) -> Result<Self> {
        if seal.end <= SMALL_BYTES {
            source = TableSource::Memory(source.read(0..seal.end)?.into_owned());
        }
        let directory = source.read_checked(seal.directory..seal.end, seal.checksum)?.into_owned();
        Ok(Self { source, directory })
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

    /// How many bytes more than an ordinary block it takes to [`get`](Self::get) `key`. It reads no block.
    pub(super) fn extra_bytes(&self, key: &[u8]) -> Result<usize> {
        let blocks = self.blocks(key, &|other| other == key)?;
        Ok(blocks.iter().map(|block| block.bytes().saturating_sub(BLOCK_BYTES)).sum())
    }

    /// The blocks that may hold the wanted keys.
    fn blocks(&self, from: &[u8], is_wanted: &impl Fn(&[u8]) -> bool) -> Result<Vec<Listing>> {
        let mut blocks = Vec::new();
        for page in listings(&self.directory, from, is_wanted)? {
            blocks.extend(listings(&self.source.read_checked(page.place, page.checksum)?, from, is_wanted)?);
        }
        // A large block has no key but its first.
        blocks.retain(|block| block.starts_with_wanted_key || block.bytes() <= BLOCK_BYTES);
        Ok(blocks)
    }

    fn visit(
        &self,
        from: &[u8],
        is_wanted: impl Fn(&[u8]) -> bool,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        for block in self.blocks(from, &is_wanted)? {
            let bytes = self.source.read_checked(block.place, block.checksum)?;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_is_found_across_pages_and_beside_large_values() {
        let key = |number: usize| format!("{number:04}").into_bytes();
        let size = |number: usize| if number.is_multiple_of(50) { 3 * BLOCK_BYTES } else { number % 1500 };
        let mut writer = TableWriter::default();
        (0..3000).step_by(2).for_each(|number| writer.add(&key(number), &vec![7; size(number)]));
        assert!(writer.blocks.len() > 3 * BLOCKS_PER_PAGE);
        let (bytes, seal) = writer.finish();
        let table = Table::open(TableSource::Memory(bytes), seal).unwrap();
        for number in 0..3001usize {
            let stored = Some(size(number)).filter(|_| number.is_multiple_of(2) && number < 3000);
            assert_eq!(table.get(&key(number), |value| Ok(value.len())).unwrap(), stored);
            assert_eq!(table.extra_bytes(&key(number)).unwrap() > 0, stored > Some(BLOCK_BYTES));
        }
        let mut scanned = Vec::new();
        let keep = |key: &[u8], _: &[u8]| {
            scanned.push(key.to_vec());
            Ok(())
        };
        table.scan(b"1", keep).unwrap();
        assert_eq!(scanned, Vec::from_iter((1000..2000).step_by(2).map(key)));
    }
}
