//! Making a segment from notes.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use soulfs_links::searchable;
use soulfs_vault::Revision;
use soulfs_vault::storage::Content;

use super::bytes::{put_bytes, put_number};
use super::segment::{LENGTHS, NUMBER, PATH, TermKind, key};
use super::table::{TableSeal, TableWriter};
use crate::note::NoteOutline;
use crate::text::{dates, pieces, spellings, term};

/// A segment ends at this many bytes of notes, which bounds the memory for making one.
const FULL_BYTES: u64 = 32 << 20;
/// It also ends at this many terms or spellings.
const FULL_TERMS: usize = 300_000;
/// How many occurrences a word in a note's name counts for.
const NAME_COUNTS: u32 = 2;
/// How many occurrences a word in a heading counts for.
const HEADING_COUNTS: u32 = 2;
/// The position of a term that is not in the note's text.
const NOWHERE: u32 = u32::MAX;

/// One term's postings, as they grow note by note.
#[derive(Default)]
struct TermPostings {
    postings: Vec<u8>,
    last_note: u32,
    /// The rest is about the note being added.
    count: u32,
    is_name: bool,
    positions: Vec<u8>,
    last_position: u32,
}

/// Makes the bytes of one segment.
#[derive(Default)]
pub(super) struct SegmentBuilder {
    terms: Vec<TermPostings>,
    by_key: HashMap<Vec<u8>, u32, RandomState>,
    /// Spares a word that has been seen before its folding and stemming.
    by_spelling: HashMap<Box<str>, u32, RandomState>,
    in_note: Vec<u32>,
    notes: Vec<(String, Revision, u32)>,
    pub(super) note_bytes: u64,
}

impl SegmentBuilder {
    pub(super) fn is_full(&self) -> bool {
        self.note_bytes >= FULL_BYTES || self.by_spelling.len().max(self.terms.len()) >= FULL_TERMS
    }

    pub(super) fn is_empty(&self) -> bool {
        self.notes.is_empty()
    }

    /// Notes must come in order of path.
    pub(super) fn add(&mut self, path: &str, content: &Content<'_>) {
        let text = searchable(&content.bytes);
        let outline = NoteOutline::of(path, &text);
        let length = self.add_body(&text, &outline);
        let stem = path.strip_suffix(".md").unwrap_or(path);
        let (folders, file) = stem.rsplit_once('/').unwrap_or(("", stem));
        self.add_label(folders, false);
        outline.names.iter().map(String::as_str).chain([file]).for_each(|name| self.add_label(name, true));
        for (_, date) in dates::find(stem, &pieces(stem).collect::<Vec<_>>()) {
            date.terms().iter().for_each(|term| self.add_term(TermKind::Word, term, NOWHERE, true));
        }
        for tag in &outline.tags {
            // `a/b` is also tagged `a`.
            let ends = tag.match_indices('/').map(|(end, _)| end).take(16).chain([tag.len()]);
            ends.for_each(|end| self.add_term(TermKind::Tag, &tag[..end], NOWHERE, false));
        }
        soulfs_links::keys(&text).iter().for_each(|key| self.add_term(TermKind::Link, key, NOWHERE, false));
        self.add_term(TermKind::Name, &soulfs_links::name_key(path), NOWHERE, false);
        self.end_note();
        self.notes.push((path.to_owned(), content.revision, length));
        self.note_bytes += content.bytes.len() as u64;
    }

    /// Adds the words and dates of `text`, and gives the number of its pieces.
    fn add_body(&mut self, text: &str, outline: &NoteOutline) -> u32 {
        let (pieces, mut headings) = (pieces(text).collect::<Vec<_>>(), outline.headings.iter().peekable());
        for (position, piece) in pieces.iter().enumerate() {
            while headings.next_if(|heading| heading.end <= piece.start).is_some() {}
            let counts = if headings.peek().is_some_and(|it| it.start <= piece.start) { HEADING_COUNTS } else { 1 };
            for spelling in spellings(text, &pieces, position) {
                let term = self.spelled(spelling);
                self.count(term, position as u32, counts, false);
            }
        }
        for (span, date) in dates::find(text, &pieces) {
            let is_own = pieces[span.start].start < outline.dateline_end();
            date.terms().iter().for_each(|term| self.add_term(TermKind::Word, term, span.start as u32, is_own));
        }
        pieces.len() as u32
    }

    /// Adds words that are about the note, and have no place in its text.
    fn add_label(&mut self, label: &str, is_name: bool) {
        let pieces: Vec<_> = pieces(label).collect();
        for spelling in (0..pieces.len()).flat_map(|position| spellings(label, &pieces, position)) {
            let term = self.spelled(spelling);
            self.count(term, NOWHERE, if is_name { NAME_COUNTS } else { 1 }, is_name);
        }
    }

    fn add_term(&mut self, kind: TermKind, term: &str, position: u32, is_name: bool) {
        let term = self.keyed(key(kind as u8, term));
        self.count(term, position, 1, is_name);
    }

    /// The number of the term that a word, as it is written, stands for.
    fn spelled(&mut self, spelling: &str) -> u32 {
        self.by_spelling.get(spelling).copied().unwrap_or_else(|| {
            let term = self.keyed(key(TermKind::Word as u8, term(spelling)));
            self.by_spelling.insert(spelling.into(), term);
            term
        })
    }

    /// The number of the term with this key, which is added if it is new.
    fn keyed(&mut self, key: Vec<u8>) -> u32 {
        *self.by_key.entry(key).or_insert_with(|| {
            self.terms.push(TermPostings::default());
            self.terms.len() as u32 - 1
        })
    }

    /// Counts an occurrence of a term in the note being added.
    fn count(&mut self, number: u32, position: u32, counts: u32, is_name: bool) {
        let term = &mut self.terms[number as usize];
        if term.count == 0 {
            self.in_note.push(number);
        }
        (term.count, term.is_name) = (term.count + counts, term.is_name || is_name);
        if position != NOWHERE {
            put_number(&mut term.positions, (position - term.last_position).into());
            term.last_position = position;
        }
    }

    /// Writes the postings of the note being added.
    fn end_note(&mut self) {
        let note = self.notes.len() as u32;
        for number in self.in_note.drain(..) {
            let term = &mut self.terms[number as usize];
            put_number(&mut term.postings, (note - term.last_note).into());
            put_number(&mut term.postings, u64::from(term.count) << 1 | u64::from(term.is_name));
            put_bytes(&mut term.postings, &term.positions);
            term.positions.clear();
            (term.last_note, term.count, term.is_name, term.last_position) = (note, 0, false, 0);
        }
    }

    pub(super) fn finish(mut self) -> (Vec<u8>, TableSeal) {
        let mut table = TableWriter::default();
        table.add(&[LENGTHS], &self.notes.iter().flat_map(|(.., length)| length.to_le_bytes()).collect::<Vec<_>>());
        for ((path, ..), note) in self.notes.iter().zip(0u32..) {
            table.add(&key(NUMBER, note.to_be_bytes()), path.as_bytes());
        }
        for ((path, revision, _), note) in self.notes.iter().zip(0..) {
            let mut value = Vec::new();
            put_number(&mut value, note);
            value.extend(revision.digest());
            table.add(&key(PATH, path), &value);
        }
        let mut keys: Vec<_> = self.by_key.into_iter().collect();
        keys.sort_unstable();
        for (key, number) in keys {
            table.add(&key, &std::mem::take(&mut self.terms[number as usize]).postings);
        }
        table.finish()
    }
}
