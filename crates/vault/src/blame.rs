//! Who saved each line of a note.
//!
//! The note's versions are gone through from the newest to the oldest. A line belongs to the first one whose
//! predecessor lacks it.
//!
//! A line that was moved within the note, or brought back by `undo` or `restore`, may belong to whoever did that, and
//! so does all of a note that was deleted and written again. None of the versions in a run of appends is read.

use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};
use soulfs_vfs::{Encoding, Error, ErrorCode, Result, decode_text};

use crate::history::lineage;
use crate::remote::{Delivery, Message};
use crate::storage::{Scope, Verb, Version};
use crate::vault::note_not_found;
use crate::{Capability, NoteId, Revision, Vault, json};

/// Lines in any version that is compared.
const LINES: usize = 200_000;
/// How long two versions may take to compare. A comparison that was cut short could name the wrong writer.
const PATIENCE: Duration = Duration::from_secs(20);

/// Who saved each line of a note.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReadBlame {
    /// The note.
    pub id: NoteId,
}

impl Message for ReadBlame {
    type Answer = Blame;
    const ROUTE: &'static str = "blame";
    const DELIVERY: Delivery = Delivery::Fresh;
}

/// A note's lines, each with the batch that saved it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Blame {
    /// The note.
    pub id: NoteId,
    /// Its revision now.
    pub revision: Revision,
    /// In order.
    pub lines: Vec<BlamedLine>,
}

/// One line, and the batch that last changed it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct BlamedLine {
    /// Its number, from 1.
    pub line: usize,
    /// Its text, without the line ending.
    pub text: String,
    /// The batch's number.
    pub seq: u64,
    /// The revision that the batch left.
    pub revision: Revision,
    /// Who wrote.
    pub actor: String,
    /// The name of the token that was used, if the batch came through a server.
    pub token: Option<String>,
    /// When.
    #[serde(with = "json::time")]
    #[schemars(with = "json::Time")]
    pub time: SystemTime,
}

impl Vault {
    /// Who saved each line of a note, following it back through moves.
    #[doc(hidden)]
    pub fn blame(&self, id: &NoteId) -> Result<Blame> {
        if let Some(remote) = self.remote() {
            return remote.send(&ReadBlame { id: id.clone() });
        }
        self.capabilities().require(Capability::DurableHistory)?;
        let snapshot = self.fresh_snapshot(id.vault(), &Scope::paths([id.path()]))?;
        let read = |version: &Version| snapshot.read_version(id.vault(), &version.change.path, version.seq);
        // What came before a deletion is another life of the note.
        let with_revision = |version: Version| Some((version.change.revision?, version));
        let life: Vec<_> = lineage(&*snapshot, id, usize::MAX)?.into_iter().map_while(with_revision).collect();
        let Some((revision, newest)) = life.first() else { return Err(note_not_found(&*snapshot, id)) };

        let bytes = read(newest)?;
        let text = decode_text(&bytes).map_err(|error| error.about(id))?;
        let ages = ages_of_lines(&bytes, &life, read).map_err(|error| error.about(id))?;
        let lines = text.lines().zip(ages).zip(1..).map(|((text, age), line)| {
            let (revision, Version { seq, origin, .. }) = &life[age];
            let (actor, token) = (origin.actor.clone(), origin.token.clone());
            BlamedLine { line, text: text.to_owned(), seq: *seq, revision: *revision, actor, token, time: origin.time }
        });
        Ok(Blame { id: id.clone(), revision: *revision, lines: lines.collect() })
    }
}

/// For each line of `newest`, the position in `life` of the version that brought it.
fn ages_of_lines(
    newest: &[u8],
    life: &[(Revision, Version)],
    read: impl Fn(&Version) -> Result<Vec<u8>>,
) -> Result<Vec<usize>> {
    let mut current = TracedText::of(newest)?;
    current.traced = (0..current.traced.len()).map(Some).collect();
    let mut open = current.traced.len();
    let mut ages = vec![life.len() - 1; open];
    for (age, [(revision, version), (older_revision, older)]) in life.array_windows().enumerate() {
        if open == 0 {
            break;
        }
        if older_revision == revision {
            continue;
        }
        let may_have_only_grown = version.change.verb != Some(Verb::Edit);
        let kept_lines = if may_have_only_grown { current.lines_of_prefix(older_revision) } else { None };
        let brought = match kept_lines {
            Some(count) => current.traced.split_off(count),
            None => current.go_back_to(TracedText::of(&read(older)?)?)?,
        };
        for line in brought.into_iter().flatten() {
            ages[line] = age;
            open -= 1;
        }
    }
    Ok(ages)
}

/// One version of the note.
struct TracedText {
    /// That of the last version to be read. This version has its first `traced.len()` lines.
    text: String,
    encoding: Encoding,
    /// For each line, the line of the newest version that it has become, if any.
    traced: Vec<Option<usize>>,
    /// The revision of each start of `text` that ends with a line, and how many lines that has. Made on first use.
    prefixes: Option<HashMap<Revision, usize>>,
}

impl TracedText {
    /// A version in which no line is traced yet. One that was not text is compared as far as it can be read.
    fn of(bytes: &[u8]) -> Result<Self> {
        let text = decode_text(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes)).into_owned();
        let count = text.lines().count();
        if count > LINES {
            return Err(beyond_blame("a version has more than 200,000 lines"));
        }
        Ok(Self { text, encoding: Encoding::of(bytes), traced: vec![None; count], prefixes: None })
    }

    /// How many lines the version with this revision has, if it is the start of this one.
    ///
    /// So a run of appends is gone through by its revisions alone, and none of its versions is read.
    fn lines_of_prefix(&mut self, revision: &Revision) -> Option<usize> {
        let prefixes = self.prefixes.get_or_insert_with(|| prefixes_of(&self.text, self.encoding));
        prefixes.get(revision).copied().filter(|&count| count <= self.traced.len())
    }

    /// Becomes the version before, and gives what was traced to the lines which that one lacks.
    fn go_back_to(&mut self, mut older: Self) -> Result<Vec<Option<usize>>> {
        let old: Vec<_> = older.text.lines().collect();
        let new: Vec<_> = self.text.lines().take(self.traced.len()).collect();
        let deadline = Instant::now() + PATIENCE;
        let steps = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline));
        if Instant::now() >= deadline {
            return Err(beyond_blame("two versions differ too much to be compared in 20 seconds"));
        }
        for step in steps {
            if let DiffOp::Equal { old_index, new_index, len } = step {
                older.traced[old_index..old_index + len].swap_with_slice(&mut self.traced[new_index..new_index + len]);
            }
        }
        Ok(std::mem::replace(self, older).traced)
    }
}

/// The revision of `text` up to the end of each line, without and with that line's ending, and the lines so far.
fn prefixes_of(text: &str, encoding: Encoding) -> HashMap<Revision, usize> {
    let mark = encoding.encode("");
    let mut hasher = Sha256::new_with_prefix(&mark);
    let mut prefixes = HashMap::new();
    for ((whole, words), count) in text.split_inclusive('\n').zip(text.lines()).zip(1..) {
        for piece in [words, &whole[words.len()..]].into_iter().filter(|piece| !piece.is_empty()) {
            hasher.update(&encoding.encode(piece)[mark.len()..]);
            prefixes.insert(Revision::from_digest(hasher.clone().finalize().into()), count);
        }
    }
    prefixes
}

fn beyond_blame(why: &str) -> Error {
    Error::new(ErrorCode::LimitExceeded, why, "look at its changes with `soulfs history` and `soulfs diff`")
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;
    use crate::storage::{Origin, StoredChange};

    /// The index in `versions`, oldest first, that brought each line of the last, and how many versions were read.
    fn blame(versions: &[Vec<u8>]) -> (Vec<usize>, usize) {
        let origin = Origin::internal(&"ada".parse().unwrap(), "r".into(), "kim", "why");
        let version = |(index, bytes): (usize, &Vec<u8>)| {
            let revision = Revision::of(bytes);
            let change = StoredChange { path: "a.md".into(), revision: Some(revision), moved_from: None, verb: None };
            (revision, Version { seq: index as u64, origin: origin.clone(), change })
        };
        let life: Vec<_> = versions.iter().enumerate().rev().map(version).collect();
        let reads = Cell::new(0);
        let read = |version: &Version| {
            reads.set(reads.get() + 1);
            Ok(versions[version.seq as usize].clone())
        };
        let ages = ages_of_lines(versions.last().unwrap(), &life, read).unwrap();
        (ages.into_iter().map(|age| versions.len() - 1 - age).collect(), reads.get())
    }

    #[test]
    fn a_line_belongs_to_the_version_that_last_changed_its_words() {
        let cases: [(&[&str], &[usize]); 8] = [
            (&["a\nb\n", "a\nx\nb\n", "a\nx\nB\n"], &[0, 1, 2]),
            (&["a", "a\nb", "a\nb\n\n"], &[0, 1, 2]),
            (&["a", "ab", "ab\nc"], &[1, 2]),
            (&["a\nb\n", "a\r\nb\r\n", "\u{feff}a\r\nb"], &[0, 0]),
            (&["a\nb\n", "a\n", "a\nb\n"], &[0, 2]),
            (&["a\n", "a\n", "a\na\n"], &[0, 2]),
            (&["a\n", "", "a\n"], &[2]),
            (&["a\n", ""], &[]),
        ];
        for (versions, expected) in cases {
            let bytes: Vec<_> = versions.iter().map(|text| text.as_bytes().to_vec()).collect();
            assert_eq!(blame(&bytes).0, expected, "{versions:?}");
        }
        assert_eq!(blame(&[b"a\nGr\xfc\xdfe\n".to_vec(), "a\nGrüße\n".into()]).0, [0, 1]);
    }

    #[test]
    fn appends_are_gone_through_without_reading_them() {
        for (encoding, piece) in [(Encoding::Utf8, "- same\n"), (Encoding::Utf16Le, "\r\n- süd")] {
            let versions: Vec<_> =
                (0..300).map(|count| encoding.encode(&format!("- top{}", piece.repeat(count)))).collect();
            let (found, reads) = blame(&versions);
            assert!(found.is_sorted() && found.last() == Some(&299), "{found:?}");
            assert!(reads <= 1, "{reads}");
        }
    }
}
