//! One note of memories as it was read, and the changes that go on top of just that.

use std::ops::Range;

use soulfs_operations::{Layer, ReadNote};
use soulfs_vault::{Change, Expect, Note, NoteId};
use soulfs_vfs::{Encoding, ErrorCode, Result};

use crate::entry::{Entry, entries};

/// How often a change is worked out again when other writers keep coming first.
const ATTEMPTS: usize = 200;

/// A note of memories, which need not exist yet.
pub(crate) struct Sheet {
    pub(crate) id: NoteId,
    pub(crate) text: String,
    stored: Option<Note>,
}

impl Sheet {
    pub(crate) fn read(notes: &Layer<'_>, id: NoteId) -> Result<Self> {
        let stored = match notes.run(ReadNote { id: id.clone(), rev: None }) {
            Err(error) if error.code() == ErrorCode::NoteNotFound => None,
            read => Some(read?),
        };
        let text = stored.as_ref().map(Note::text).transpose()?.unwrap_or_default().into_owned();
        Ok(Self { id, text, stored })
    }

    pub(crate) fn exists(&self) -> bool {
        self.stored.is_some()
    }

    pub(crate) fn entries(&self) -> Vec<Entry<'_>> {
        entries(&self.text)
    }

    pub(crate) fn as_read(&self) -> Expect {
        self.stored.as_ref().map_or(Expect::Absent, |note| note.revision.into())
    }

    /// What a new note of memories starts with. The bundle shows its id, which says whose they are.
    pub(crate) const TITLE: &str = "# Memory\n\n";

    /// Adds `lines`, making the note if need be.
    pub(crate) fn adding(&self, lines: &str) -> Change {
        let text = if self.exists() { lines.to_owned() } else { format!("{}{lines}", Self::TITLE) };
        let has_crlf = self.text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
        let text = text.replace("\r\n", "\n");
        let text = if has_crlf { text.replace('\n', "\r\n") } else { text };
        Change::append_on_new_line(self.id.clone(), text).expecting(self.as_read())
    }

    /// Its text without these `ranges`, which come in their order.
    pub(crate) fn text_without(&self, ranges: impl IntoIterator<Item = Range<usize>>) -> String {
        let (mut kept, mut from) = (String::new(), 0);
        for range in ranges {
            kept += &self.text[from..range.start];
            from = range.end;
        }
        kept + &self.text[from..]
    }

    /// Takes out these `ranges` of its text, and changes no other byte.
    pub(crate) fn removing(&self, ranges: impl IntoIterator<Item = Range<usize>>) -> Change {
        let kept = self.text_without(ranges);
        let encoding = self.stored.as_ref().map_or(Encoding::Utf8, |note| Encoding::of(&note.bytes));
        Change::put(self.id.clone(), encoding.encode(&kept)).expecting(self.as_read())
    }
}

/// Runs `attempt`, which reads notes and then writes, again for as long as another writer gets in between.
pub(crate) fn until_unraced<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let mut last_refusal = String::new();
    for _ in 1..ATTEMPTS {
        match attempt() {
            // The same refusal twice is no race.
            Err(error) if error.code() == ErrorCode::RevisionConflict && error.message() != last_refusal => {
                error.message().clone_into(&mut last_refusal);
            }
            outcome => return outcome,
        }
    }
    attempt()
}
