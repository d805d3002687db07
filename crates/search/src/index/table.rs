//! An unchanging file of sorted keys and their values: blocks, then pages that list the blocks, then a directory that
//! lists the pages. Opening one reads only the directory, which is thousands of times smaller than the file.
//!
//! Each list has the checksums of what it lists, and the manifest has the directory's, so no damaged byte is ever used.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use soulfs_vfs::Result;

use super::bytes::{ByteReader, damaged, put_bytes, put_number};

const BLOCK_BYTES: usize = 4 << 10;
/// A longer value has a block to itself. So its size is known without reading it, and no other key's reader reads it.
const SHORT_VALUE_BYTES: usize = 512;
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

/// Where a block starts, while a table is written.
struct BlockStart {
    first_key: Vec<u8>,
    offset: usize,
    is_long_value: bool,
}

#[derive(Default)]
pub(super) struct TableWriter {
    bytes: Vec<u8>,
    blocks: Vec<BlockStart>,
}

impl TableWriter {
    /// Keys must come in order.
    pub(super) fn add(&mut self, key: &[u8], value: &[u8]) {
        let (offset, is_long_value) = (self.bytes.len(), value.len() > SHORT_VALUE_BYTES);
        let has_room = |last: &BlockStart| !last.is_long_value && offset + value.len() - last.offset <= BLOCK_BYTES;
        if is_long_value || !self.blocks.last().is_some_and(has_room) {
            self.blocks.push(BlockStart { first_key: key.to_vec(), offset, is_long_value });
        }
        put_bytes(&mut self.bytes, key);
        put_bytes(&mut self.bytes, value);
    }

    pub(super) fn finish(self) -> (Vec<u8>, TableSeal) {
        let Self { mut bytes, blocks } = self;
        let mut ends = blocks.iter().skip(1).map(|block| block.offset).chain([bytes.len()]);
        let mut directory = Vec::new();
        for listed in blocks.chunks(BLOCKS_PER_PAGE) {
            let mut page = Vec::new();
            for (block, end) in listed.iter().zip(&mut ends) {
                let listing = Listing::of(&block.first_key, block.offset, &bytes[block.offset..end]);
                Listing { is_long_value: block.is_long_value, ..listing }.put(&mut page);
            }
            Listing::of(&listed[0].first_key, bytes.len(), &page).put(&mut directory);
            bytes.extend(page);
        }
        let (start, checksum) = (bytes.len() as u64, crc32fast::hash(&directory));
        bytes.extend(directory);
        let end = bytes.len() as u64;
        (bytes, TableSeal { directory: start, end, checksum })
    }
}

/// A block or a page, as a list has it.
struct Listing<'a> {
    first_key: &'a [u8],
    place: Range<u64>,
    checksum: u32,
    is_long_value: bool,
}

impl<'a> Listing<'a> {
    /// For these `bytes`, which lie at `offset` in the table.
    fn of(first_key: &'a [u8], offset: usize, bytes: &[u8]) -> Self {
        let place = offset as u64..(offset + bytes.len()) as u64;
        Self { first_key, place, checksum: crc32fast::hash(bytes), is_long_value: false }
    }

    fn put(&self, list: &mut Vec<u8>) {
        put_bytes(list, self.first_key);
        for number in [self.place.start, self.place.end, self.checksum.into(), self.is_long_value.into()] {
            put_number(list, number);
        }
    }

    fn read(list: &mut ByteReader<'a>) -> Result<Self> {
        let (first_key, place) = (list.bytes()?, list.number()?..list.number()?);
        Ok(Self { first_key, place, checksum: list.number()? as u32, is_long_value: list.number()? == 1 })
    }
}

/// Those in `list` that may hold the wanted keys, which follow each other and are no less than `from`.
fn listings<'a>(list: &'a [u8], from: &[u8], is_wanted: &impl Fn(&[u8]) -> bool) -> Result<Vec<Listing<'a>>> {
    let (mut reader, mut found) = (ByteReader(list), Vec::new());
    while !reader.is_done() {
        let listing = Listing::read(&mut reader)?;
        if listing.first_key <= from {
            found.clear();
        } else if !is_wanted(listing.first_key) {
            break;
        }
        found.push(listing);
    }
    found.retain(|listing| !listing.is_long_value || is_wanted(listing.first_key));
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

    /// About how long the value of `key` is, or 0 if it is short. It is not read.
    pub(super) fn long_value_bytes(&self, key: &[u8]) -> Result<u64> {
        let mut bytes = 0;
        self.visit_blocks(key, &|other| other == key, |block| {
            if block.is_long_value {
                bytes = block.place.end - block.place.start;
            }
            Ok(())
        })?;
        Ok(bytes)
    }

    /// Visits the blocks that may hold the wanted keys.
    fn visit_blocks(
        &self,
        from: &[u8],
        is_wanted: &impl Fn(&[u8]) -> bool,
        mut visit: impl FnMut(Listing<'_>) -> Result<()>,
    ) -> Result<()> {
        for page in listings(&self.directory, from, is_wanted)? {
            let list = self.source.read_checked(page.place, page.checksum)?;
            listings(&list, from, is_wanted)?.into_iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }

    fn visit(
        &self,
        from: &[u8],
        is_wanted: impl Fn(&[u8]) -> bool,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.visit_blocks(from, &is_wanted, |block| {
            let bytes = self.source.read_checked(block.place, block.checksum)?;
            let mut reader = ByteReader(&bytes);
            while !reader.is_done() {
                match (reader.bytes()?, reader.bytes()?) {
                    (key, value) if is_wanted(key) => visit(key, value)?,
                    (key, _) if key > from => break,
                    _ => {}
                }
            }
            Ok(())
        })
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
            assert_eq!(table.long_value_bytes(&key(number)).unwrap() > 0, stored > Some(SHORT_VALUE_BYTES));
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
