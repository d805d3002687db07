//! The index of some notes, which are numbered from 0, and which of them have since changed or gone.
//!
//! | Key | Value |
//! |---|---|
//! | `LENGTHS` | Each note's length in words, four bytes each |
//! | `NUMBER`, then a note's | Its path |
//! | `PATH`, then a note's | Its number and its revision |
//! | A [`TermKind`], then a term | For each note that has it: the step to its number, the count, the steps between positions |

use std::sync::Arc;

use soulfs_vault::Revision;
use soulfs_vfs::Result;

use super::bytes::{ByteReader, damaged, text};
use super::table::{Table, TableSeal, TableSource};

pub(super) const LENGTHS: u8 = 0;
pub(super) const NUMBER: u8 = 1;
pub(super) const PATH: u8 = 2;

/// What a term is.
#[derive(Clone, Copy)]
pub(crate) enum TermKind {
    Tag = 3,
    /// A key of a link in the note.
    Link,
    /// A key by which a link can name the note.
    Name,
    Word,
}

pub(super) fn key(first: u8, rest: impl AsRef<[u8]>) -> Vec<u8> {
    [&[first], rest.as_ref()].concat()
}

#[derive(Clone)]
pub(crate) struct Segment {
    table: Arc<Table>,
    pub(super) seal: TableSeal,
    /// Its file's name, unless it is only in memory.
    pub(super) file: Option<String>,
    /// The size of its notes, which is what it costs to make again.
    pub(crate) note_bytes: u64,
    pub(crate) lengths: Vec<u32>,
    pub(crate) is_live: Vec<bool>,
}

/// One term in one note.
#[derive(Clone, Copy)]
pub(crate) struct Posting {
    pub(crate) note: u32,
    /// Occurrences in titles and headings count several times.
    pub(crate) count: u16,
    /// Whether it is in a name of the note, and so bears on all of it.
    pub(crate) is_name: bool,
    positions: u32,
}

/// The postings of one or more terms in a segment's live notes, sorted by note.
#[derive(Clone, Default)]
pub(crate) struct Postings {
    pub(crate) list: Vec<Posting>,
    bytes: Vec<u8>,
}

impl Postings {
    fn add(&mut self, value: &[u8], is_live: &[bool]) -> Result<()> {
        let (mut reader, mut note) = (ByteReader(value), 0);
        self.bytes.extend_from_slice(value);
        while !reader.is_done() {
            note += reader.number()? as u32;
            let (count, positions) = (reader.number()?, (self.bytes.len() - reader.0.len()) as u32);
            reader.bytes()?;
            if *is_live.get(note as usize).ok_or_else(damaged)? {
                let (count, is_name) = (u16::try_from(count >> 1).unwrap_or(u16::MAX), count & 1 == 1);
                self.list.push(Posting { note, count, is_name, positions });
            }
        }
        Ok(())
    }

    pub(crate) fn of_note(&self, note: u32) -> impl Iterator<Item = &Posting> {
        self.list[self.list.partition_point(|it| it.note < note)..].iter().take_while(move |it| it.note == note)
    }

    pub(crate) fn positions(&self, posting: &Posting) -> impl Iterator<Item = u32> {
        let mut steps = ByteReader(ByteReader(&self.bytes[posting.positions as usize..]).bytes().unwrap_or_default());
        let steps = std::iter::from_fn(move || if steps.is_done() { None } else { steps.number().ok() });
        steps.scan(0, |position, step| {
            *position += step as u32;
            Some(*position)
        })
    }
}

impl Segment {
    pub(super) fn open(source: TableSource, seal: TableSeal, file: Option<String>, note_bytes: u64) -> Result<Self> {
        let table = Arc::new(Table::open(source, seal)?);
        let read = |value: &[u8]| Ok(value.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect());
        let lengths: Vec<u32> = table.get(&[LENGTHS], read)?.ok_or_else(damaged)?;
        Ok(Self { table, seal, file, note_bytes, is_live: vec![true; lengths.len()], lengths })
    }

    pub(crate) fn live_notes(&self) -> usize {
        self.is_live.iter().filter(|is_live| **is_live).count()
    }

    /// The length in words of each live note.
    pub(crate) fn live_lengths(&self) -> impl Iterator<Item = u32> {
        self.lengths.iter().zip(&self.is_live).filter(|(_, is_live)| **is_live).map(|(length, _)| *length)
    }

    pub(crate) fn path(&self, note: u32) -> Result<String> {
        self.table.get(&key(NUMBER, note.to_be_bytes()), text)?.ok_or_else(damaged)
    }

    /// The number and revision of the live note at `path`.
    pub(crate) fn find(&self, path: &str) -> Result<Option<(u32, Revision)>> {
        Ok(self.table.get(&key(PATH, path), |value| self.if_live(value))?.flatten())
    }

    /// Visits the path, number and revision of each live note whose path starts with `prefix`.
    pub(crate) fn notes(&self, prefix: &str, mut visit: impl FnMut(&str, u32, Revision)) -> Result<()> {
        self.table.scan(&key(PATH, prefix), |key, value| {
            let path = str::from_utf8(&key[1..]).map_err(|_| damaged())?;
            if let Some((note, revision)) = self.if_live(value)? {
                visit(path, note, revision);
            }
            Ok(())
        })
    }

    fn if_live(&self, value: &[u8]) -> Result<Option<(u32, Revision)>> {
        let mut reader = ByteReader(value);
        let (note, digest) = (reader.number()? as u32, reader.0.try_into().map_err(|_| damaged())?);
        Ok(self.is_live.get(note as usize).ok_or_else(damaged)?.then_some((note, Revision::from_digest(digest))))
    }

    pub(crate) fn postings(&self, kind: TermKind, terms: &[String]) -> Result<Postings> {
        let mut postings = Postings::default();
        for term in terms {
            self.table.get(&key(kind as u8, term), |value| postings.add(value, &self.is_live))?;
        }
        if terms.len() > 1 {
            postings.list.sort_by_key(|posting| posting.note);
        }
        Ok(postings)
    }

    /// About how long the postings of `word` are, or 0 if it is rare. They are not read.
    pub(crate) fn postings_bytes(&self, word: &str) -> Result<u64> {
        self.table.long_value_bytes(&key(TermKind::Word as u8, word))
    }

    /// Whether a live note has `word`.
    pub(crate) fn has_word(&self, word: &str) -> Result<bool> {
        Ok(self.table.get(&key(TermKind::Word as u8, word), |value| self.any_is_live(value))?.unwrap_or_default())
    }

    fn any_is_live(&self, postings: &[u8]) -> Result<bool> {
        let (mut reader, mut note) = (ByteReader(postings), 0);
        while !reader.is_done() {
            note += reader.number()? as usize;
            if self.is_live.get(note) == Some(&true) {
                return Ok(true);
            }
            let (_count, _positions) = (reader.number()?, reader.bytes()?);
        }
        Ok(false)
    }

    /// Visits the words of live notes that start with `prefix`.
    pub(crate) fn words(&self, prefix: &str, mut visit: impl FnMut(&str)) -> Result<()> {
        let key = key(TermKind::Word as u8, prefix);
        self.table.scan(&key, |key, value| {
            let word = str::from_utf8(&key[1..]).map_err(|_| damaged())?;
            if self.any_is_live(value)? {
                visit(word);
            }
            Ok(())
        })
    }
}
