//! The version of each file that one agent last read or wrote, known by its content and never by its time.
//!
//! Memory is bounded however many files there are. The oldest lose their text first, which costs only the diff in a
//! refusal. Then they are forgotten, but a fixed filter remembers that they were, so that they must be read again.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use soulfs_vault::Revision;
use soulfs_vfs::{Error, ErrorCode, Result, decode_text};

use crate::patch;

const FILES: usize = 4096;
const CUTS: usize = 256;
const TEXT_BYTES: usize = 1 << 20;
/// What a kept text counts for beyond its bytes, so that empty ones are bounded too.
const TEXT_OVERHEAD: usize = 256;
const FILTER_WORDS: usize = 1 << 17;

/// What one agent has seen. Each `path` is a file's [identity](soulfs_vfs::Access::identity), which all its spellings share.
#[derive(Default)]
pub struct Seen {
    files: BTreeMap<Arc<str>, SeenVersion>,
    /// The paths by age.
    order: BTreeMap<u64, Arc<str>>,
    texts: VecDeque<(Revision, Box<[u8]>)>,
    text_bytes: usize,
    clock: u64,
    /// A Bloom filter of the paths that have been dropped from `files`.
    forgotten: Vec<u64>,
    /// The latest reads that were cut short, at most one for a file.
    cuts: VecDeque<(String, CutRead)>,
    hasher: RandomState,
    /// The versions that it has learnt of since they were last taken.
    fresh: Vec<(String, Option<Revision>)>,
}

#[derive(Clone, Copy)]
struct SeenVersion {
    /// `None` for a file too large to have been hashed.
    revision: Option<Revision>,
    tick: u64,
}

/// A read that was cut short.
#[derive(Clone, Copy)]
pub struct CutRead {
    /// The version that was read; `None` for a file too large to have been hashed.
    pub revision: Option<Revision>,
    /// Where its advice goes on.
    pub line: usize,
}

impl Seen {
    /// The last read of the file, if it was cut short.
    pub fn cut(&self, path: &str) -> Option<CutRead> {
        self.cuts.iter().find(|(of, _)| of == path).map(|(_, cut)| *cut)
    }

    /// Keeps where the last read of the file was cut short, or that it was not.
    pub fn set_cut(&mut self, path: &str, cut: Option<CutRead>) {
        self.cuts.retain(|(of, _)| of != path);
        self.cuts.truncate(CUTS - 1);
        if let Some(cut) = cut {
            self.cuts.push_front((path.to_owned(), cut));
        }
    }

    /// The agent has read or written these bytes.
    pub fn record(&mut self, path: &str, bytes: &[u8]) {
        let revision = Revision::of(bytes);
        if self.revision(path) != Some(revision) && bytes.len() <= TEXT_BYTES / 2 {
            self.texts.push_back((revision, bytes.into()));
            self.text_bytes += bytes.len() + TEXT_OVERHEAD;
            while self.text_bytes > TEXT_BYTES {
                self.text_bytes -=
                    self.texts.pop_front().map_or(self.text_bytes, |(_, text)| text.len() + TEXT_OVERHEAD);
            }
        }
        self.record_revision(path, Some(revision));
    }

    /// [`record`](Self::record), without the text that a refusal could show a diff from.
    pub fn record_revision(&mut self, path: &str, revision: Option<Revision>) {
        if self.take(path).is_none_or(|earlier| earlier.revision != revision) && self.fresh.len() < FILES {
            self.fresh.push((path.to_owned(), revision));
        }
        let path: Arc<str> = path.into();
        self.clock += 1;
        self.order.insert(self.clock, Arc::clone(&path));
        self.files.insert(path, SeenVersion { revision, tick: self.clock });
        if self.files.len() > FILES
            && let Some((_, oldest)) = self.order.pop_first()
        {
            self.files.remove(&oldest);
            self.forgotten.resize(FILTER_WORDS, 0);
            let (word, bits) = self.filter_bits(&oldest);
            self.forgotten[word] |= bits;
        }
    }

    /// The versions that it has learnt of since this was last called.
    pub fn take_fresh(&mut self) -> Vec<(String, Option<Revision>)> {
        std::mem::take(&mut self.fresh)
    }

    fn filter_bits(&self, path: &str) -> (usize, u64) {
        let hash = self.hasher.hash_one(path);
        ((hash >> 32) as usize % FILTER_WORDS, (0..4).fold(0, |bits, index| bits | 1 << (hash >> (6 * index) & 63)))
    }

    fn was_forgotten(&self, path: &str) -> bool {
        let (word, bits) = self.filter_bits(path);
        self.forgotten.get(word).is_some_and(|word| word & bits == bits)
    }

    /// The version that the agent last saw, if it is known.
    pub fn revision(&self, path: &str) -> Option<Revision> {
        self.files.get(path)?.revision
    }

    /// Each file whose version is known, with that version.
    pub fn revisions(&self) -> impl Iterator<Item = (&str, Revision)> {
        self.files.iter().filter_map(|(path, seen)| Some((&**path, seen.revision?)))
    }

    /// Whether the agent has seen the file, and is still known to have.
    pub fn knows(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    fn take(&mut self, path: &str) -> Option<SeenVersion> {
        self.files.remove(path).inspect(|version| drop(self.order.remove(&version.tick)))
    }

    /// The agent has no version of the file in mind any more.
    pub(crate) fn forget(&mut self, path: &str) {
        self.take(path);
    }

    /// The files in a folder, at any depth.
    pub(crate) fn below(&self, folder: &str) -> Vec<Arc<str>> {
        let inside = format!("{folder}/");
        let below = self.files.range::<str, _>((std::ops::Bound::Included(&*inside), std::ops::Bound::Unbounded));
        below.map(|(path, _)| Arc::clone(path)).take_while(|path| path.starts_with(&inside)).collect()
    }

    /// The agent has moved `from`, with all below it, to `to`; or has learnt that it is gone.
    pub fn moved(&mut self, from: &str, to: Option<&str>) {
        for path in self.below(from).into_iter().chain([from.into()]) {
            if let Some((version, to)) = self.take(&path).zip(to) {
                self.record_revision(&format!("{to}{}", &path[from.len()..]), version.revision);
            }
        }
    }

    /// After an edit or an append. On top of someone else's change, it does not count as having seen that change.
    pub fn changed(&mut self, path: &str, before: Option<&[u8]>, after: &[u8]) {
        let was_current = match (self.files.get(path), before) {
            (Some(seen), Some(before)) => seen.revision == Some(Revision::of(before)),
            (None, Some(_)) => !must_be_read(path) && !self.was_forgotten(path),
            (_, None) => true,
        };
        if was_current {
            self.record(path, after);
        }
    }

    /// Refuses to replace or remove `now` unless that is what the agent last saw, or a host file that it has never looked at.
    pub fn check(&self, path: &str, now: Option<&[u8]>) -> Result<()> {
        let why = match (self.files.get(path), now) {
            (None, Some(_)) if must_be_read(path) => "the note exists, and you have not read it".to_owned(),
            (None, Some(_)) if self.was_forgotten(path) => "it is too long since you read it".to_owned(),
            (None, _) => return Ok(()),
            (Some(seen), Some(now)) if seen.revision == Some(Revision::of(now)) => return Ok(()),
            (Some(seen), Some(now)) => {
                format!("it has changed since you last saw it{}", self.difference(seen.revision, now))
            }
            (Some(_), None) => "it has been deleted or moved since you last saw it".to_owned(),
        };
        let hint = "nothing was changed; read it again and redo your change, or use edit_file or append_file";
        Err(Error::new(ErrorCode::StaleWrite, why, hint))
    }

    fn difference(&self, seen: Option<Revision>, now: &[u8]) -> String {
        let before =
            self.texts.iter().rev().find(|(revision, _)| Some(*revision) == seen).map(|(_, text)| decode_text(text));
        match (before, decode_text(now)) {
            (Some(Ok(before)), Ok(now)) => format!(":\n{}", patch::hunks(&before, &now)),
            _ => String::new(),
        }
    }
}

/// A note is never replaced unread. A host file may be, as the filesystem server that soulfs replaces allows.
fn must_be_read(path: &str) -> bool {
    path.starts_with("soul://")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_bounded_and_a_forgotten_file_is_still_protected() {
        let mut seen = Seen::default();
        (0..2 * FILES).for_each(|number| seen.record(&format!("/f{number}"), format!("{number:300}").as_bytes()));
        assert_eq!((seen.files.len(), seen.order.len()), (FILES, FILES));
        assert!(seen.texts.iter().map(|(_, text)| text.len()).sum::<usize>() <= TEXT_BYTES);
        assert_eq!(seen.check("/f0", Some(b"someone else's")).unwrap_err().code(), ErrorCode::StaleWrite);
        seen.record("/f0", b"someone else's");
        seen.check("/f0", Some(b"someone else's")).unwrap();
    }
}
