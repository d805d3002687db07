//! One vault as a `BTreeMap`: the rules of a batch, written the slow and obvious way.

use std::collections::{BTreeMap, BTreeSet};

use soulfs_vault::{Change, Expect, Revision};
use soulfs_vfs::ErrorCode;

use crate::store::{append, create, delete, edit, rename};

type Text = &'static str;
type Notes = BTreeMap<Text, String>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
    Put(Text),
    Append(Text),
    Edit(Text, Text),
    Delete,
    Move(Text),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Expectation {
    Any,
    Absent,
    /// The revision of this text, cut to so many digits.
    Holding(Text, usize),
}

/// A change as sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sent {
    pub(crate) path: Text,
    pub(crate) op: Op,
    pub(crate) expect: Expectation,
}

impl Sent {
    pub(crate) fn change(&self) -> Change {
        let change = match self.op {
            Op::Put(text) => create(self.path, text),
            Op::Append(text) => append(self.path, text),
            Op::Edit(old, new) => edit(self.path, old, new),
            Op::Delete => delete(self.path),
            Op::Move(to) => rename(self.path, to),
        };
        change.expecting(match self.expect {
            Expectation::Any => Expect::Any,
            Expectation::Absent => Expect::Absent,
            Expectation::Holding(text, digits) => Revision::of(text.as_bytes()).to_string()[..digits].parse().unwrap(),
        })
    }

    /// Each path that it touches, with where the note there came from.
    fn touched(&self) -> Vec<(Text, Option<Text>)> {
        match self.op {
            Op::Move(to) => vec![(self.path, None), (to, Some(self.path))],
            _ => vec![(self.path, None)],
        }
    }

    fn swaps_note_and_folder(&self) -> bool {
        let is_below = |inner: Text, outer: Text| inner.starts_with(&format!("{outer}/"));
        matches!(self.op, Op::Move(to) if is_below(to, self.path) || is_below(self.path, to))
    }

    fn finds_what_it_expects(&self, notes: &Notes) -> bool {
        match self.expect {
            Expectation::Any => true,
            Expectation::Absent => !notes.contains_key(self.path),
            Expectation::Holding(text, _) => notes.get(self.path).is_some_and(|current| current == text),
        }
    }

    fn apply(&self, notes: &mut Notes) -> Result<(), ErrorCode> {
        match self.op {
            Op::Put(text) => drop(notes.insert(self.path, text.to_owned())),
            Op::Append(text) => notes.entry(self.path).or_default().push_str(text),
            Op::Edit(old, new) => {
                let text = notes.get_mut(self.path).ok_or(ErrorCode::NoteNotFound)?;
                match text.matches(old).count() {
                    0 => return Err(ErrorCode::AnchorNotFound),
                    1 => *text = text.replace(old, new),
                    _ => return Err(ErrorCode::AnchorAmbiguous),
                }
            }
            Op::Delete => drop(notes.remove(self.path).ok_or(ErrorCode::NoteNotFound)?),
            Op::Move(to) => {
                let text = notes.remove(self.path).ok_or(ErrorCode::NoteNotFound)?;
                if notes.insert(to, text).is_some() {
                    return Err(ErrorCode::AlreadyExists);
                }
            }
        }
        Ok(())
    }
}

/// What a batch left at one path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Outcome {
    pub(crate) path: String,
    pub(crate) revision: Option<Revision>,
    pub(crate) moved_from: Option<String>,
}

pub(crate) struct Batch {
    pub(crate) request_id: String,
    pub(crate) outcomes: Vec<Outcome>,
    sent: Vec<Sent>,
}

#[derive(Clone, Debug)]
pub(crate) struct Version {
    pub(crate) seq: usize,
    pub(crate) path: Text,
    pub(crate) text: Option<String>,
}

#[derive(Default)]
pub(crate) struct Model {
    pub(crate) notes: Notes,
    pub(crate) batches: Vec<Batch>,
    /// Oldest first.
    pub(crate) histories: BTreeMap<Text, Vec<Version>>,
    has_atomic_batches: bool,
}

impl Model {
    pub(crate) fn new(has_atomic_batches: bool) -> Self {
        Self { has_atomic_batches, ..Self::default() }
    }

    /// The batch's number and whether it was replayed, or the codes that it may fail with: where several changes fail
    /// at the same rule, nothing says which is reported.
    pub(crate) fn write(&mut self, request_id: &str, batch: &[Sent]) -> Result<(usize, bool), Vec<ErrorCode>> {
        let require = |holds: bool, code| if holds { Ok(()) } else { Err(vec![code]) };
        let touched: Vec<_> = batch.iter().flat_map(Sent::touched).collect();
        let distinct: BTreeSet<_> = touched.iter().map(|(path, _)| path).collect();
        require(distinct.len() == touched.len(), ErrorCode::InvalidBatch)?;
        if let Some(index) = self.batches.iter().position(|earlier| earlier.request_id == request_id) {
            require(self.batches[index].sent == batch, ErrorCode::RequestReused)?;
            return Ok((index + 1, true));
        }
        require(batch.len() == 1 || self.has_atomic_batches, ErrorCode::UnsupportedCapability)?;

        let (mut after, mut failures) = (self.notes.clone(), Vec::new());
        for change in batch {
            let conflict = (!change.finds_what_it_expects(&self.notes)).then_some(ErrorCode::RevisionConflict);
            failures.extend(conflict.or(change.apply(&mut after).err()));
        }
        require(is_soul(&after) || !is_soul(&self.notes), ErrorCode::IdentityProtected)?;
        if !failures.is_empty() {
            return Err(failures);
        }
        require(has_one_spelling(&after), ErrorCode::InvalidNoteId)?;
        require(self.has_atomic_batches || !batch[0].swaps_note_and_folder(), ErrorCode::UnsupportedCapability)?;

        self.notes = after;
        let outcomes = self.record(&touched);
        self.batches.push(Batch { request_id: request_id.to_owned(), outcomes, sent: batch.to_vec() });
        Ok((self.batches.len(), false))
    }

    fn record(&mut self, touched: &[(Text, Option<Text>)]) -> Vec<Outcome> {
        let (seq, earlier) = (self.batches.len() + 1, self.histories.clone());
        let record_one = |&(path, moved_from): &(Text, Option<Text>)| {
            let text = self.notes.get(path);
            let mut history = earlier.get(moved_from.unwrap_or(path)).cloned().unwrap_or_default();
            history.push(Version { seq, path, text: text.cloned() });
            self.histories.insert(path, history);
            let revision = text.map(|text| Revision::of(text.as_bytes()));
            Outcome { path: path.to_owned(), revision, moved_from: moved_from.map(str::to_owned) }
        };
        touched.iter().map(record_one).collect()
    }
}

fn is_soul(notes: &Notes) -> bool {
    notes.keys().any(|path| path.eq_ignore_ascii_case("desk.md"))
}

fn has_one_spelling(notes: &Notes) -> bool {
    // A folder keeps its slash, so that it differs from a note of the same name.
    let folders = notes.keys().flat_map(|path| path.match_indices('/').map(|(slash, _)| &path[..=slash]));
    let names: BTreeSet<&str> = folders.chain(notes.keys().copied()).collect();
    let folded: BTreeSet<String> = names.iter().map(|name| name.trim_end_matches('/').to_uppercase()).collect();
    folded.len() == names.len()
}
