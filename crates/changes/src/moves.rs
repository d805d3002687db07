//! Which removals and additions of one step are the same file or folder under a new name.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::Path;

use crate::entry::{Entry, hash_of};
use crate::fault::Fallible;
use crate::journal::Journal;
use crate::steps::{FileChange, Recorded};

/// The share of their bytes, in hundredths, that two texts have in common if one may be the other with an edit.
const ALIKE: usize = 40;
/// The same if it surely is.
const SURELY_ALIKE: usize = 75;
/// With more pairs of texts than this, only those of the same name are compared.
const MAX_COMPARED: usize = 10_000;

/// A file's removal, and its addition at another path.
pub(crate) struct Move<'a> {
    pub(crate) from: &'a FileChange,
    pub(crate) to: &'a FileChange,
    /// Otherwise the two only look somewhat alike.
    pub(crate) is_sure: bool,
}

/// The removals and the additions that have not been paired yet.
struct Unpaired<'a> {
    removed: Vec<&'a Recorded>,
    added: Vec<&'a Recorded>,
}

/// The entry that was removed or added.
fn entry_of(recorded: &Recorded) -> Option<Entry> {
    recorded.change.before.xor(recorded.change.after)
}

impl<'a> Unpaired<'a> {
    fn among(changes: &'a [Recorded], are_folders: bool) -> Self {
        let ends = changes.iter().filter(|it| entry_of(it).is_some_and(|entry| entry.is_folder() == are_folders));
        let (removed, added) = ends.partition(|recorded| recorded.change.after.is_none());
        Self { removed, added }
    }

    /// Takes out each removal and addition that alone have some `key`.
    fn pair_by<K: Eq + Hash>(&mut self, key: impl Fn(&'a Recorded) -> Option<K>) -> Vec<Move<'a>> {
        let mut groups = HashMap::<_, (Vec<_>, Vec<_>)>::new();
        for from in self.removed.drain(..) {
            groups.entry(key(from)).or_default().0.push(from);
        }
        for to in self.added.drain(..) {
            groups.entry(key(to)).or_default().1.push(to);
        }
        let mut moves = Vec::new();
        for (key, (removed, added)) in groups {
            if let (Some(_), [from], [to]) = (key, &removed[..], &added[..]) {
                moves.push(Move { from: &from.change, to: &to.change, is_sure: true });
            } else {
                self.removed.extend(removed);
                self.added.extend(added);
            }
        }
        moves
    }

    /// Pairs each removed text with the added ones that have many of its lines.
    fn pair_alike(&self, journal: &Journal) -> Fallible<Vec<Move<'a>>> {
        let are_many = self.removed.len().saturating_mul(self.added.len()) > MAX_COMPARED;
        let mut groups = HashMap::<_, (Vec<_>, Vec<_>)>::new();
        let group_of = |recorded: &'a Recorded| recorded.change.path.file_name().filter(|_| are_many);
        for from in &self.removed {
            groups.entry(group_of(from)).or_default().0.push(*from);
        }
        for to in &self.added {
            groups.entry(group_of(to)).or_default().1.push(*to);
        }
        let mut moves = Vec::new();
        for (removed, added) in groups.into_values() {
            if !(1..=MAX_COMPARED).contains(&removed.len().saturating_mul(added.len())) {
                continue;
            }
            let old_texts = removed.iter().map(|from| Lines::of(journal, from)).collect::<Fallible<Vec<_>>>()?;
            for to in added {
                let new_text = Lines::of(journal, to)?;
                for (from, old_text) in removed.iter().zip(&old_texts) {
                    let share = old_text.share_with(&new_text);
                    if share >= ALIKE {
                        moves.push(Move { from: &from.change, to: &to.change, is_sure: share >= SURELY_ALIKE });
                    }
                }
            }
        }
        // A file that is like two others is surely neither.
        let mut pairs_at = HashMap::<&Path, usize>::new();
        for end in moves.iter().flat_map(|moved| [moved.from, moved.to]) {
            *pairs_at.entry(&end.path).or_default() += 1;
        }
        for moved in &mut moves {
            moved.is_sure &= [moved.from, moved.to].iter().all(|end| pairs_at.get(end.path.as_path()) == Some(&1));
        }
        Ok(moves)
    }
}

/// A text, as how many of its bytes are in each kind of line.
struct Lines {
    bytes_by_hash: HashMap<i64, usize>,
    size: usize,
}

impl Lines {
    fn of(journal: &Journal, recorded: &Recorded) -> Fallible<Self> {
        let bytes = journal.bytes_of(entry_of(recorded))?.unwrap_or_default();
        let mut bytes_by_hash = HashMap::new();
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            *bytes_by_hash.entry(hash_of(line)).or_default() += line.len();
        }
        Ok(Self { bytes_by_hash, size: bytes.len() })
    }

    /// How much of the longer text is in both, in hundredths.
    fn share_with(&self, other: &Self) -> usize {
        let in_both = |(hash, bytes): (&i64, &usize)| other.bytes_by_hash.get(hash).map(|others| *bytes.min(others));
        let shared: usize = self.bytes_by_hash.iter().filter_map(in_both).sum();
        shared * 100 / self.size.max(other.size).max(1)
    }
}

/// The moves of files among `changes`, from the paths that `matter`.
///
/// A renamed file keeps its identity. One that was written anew is known by its bytes, and then by most of its lines.
pub(crate) fn moves_among<'a>(
    journal: &Journal,
    changes: &'a [Recorded],
    matter: impl Fn(&Path) -> bool,
) -> Fallible<Vec<Move<'a>>> {
    let mut unpaired = Unpaired::among(changes, false);
    if !unpaired.removed.iter().any(|from| matter(&from.change.path)) {
        return Ok(Vec::new());
    }
    let revision = |recorded: &Recorded| entry_of(recorded)?.telling_revision();
    let mut moves = unpaired.pair_by(|recorded| recorded.identity);
    moves.extend(unpaired.pair_by(revision));
    moves.extend(unpaired.pair_by(|recorded| revision(recorded).zip(recorded.change.path.file_name())));
    if unpaired.removed.iter().any(|from| matter(&from.change.path)) {
        moves.extend(unpaired.pair_alike(journal)?);
    }
    moves.retain(|moved| moved.from.path != moved.to.path && matter(&moved.from.path));
    Ok(moves)
}

/// The folders among `changes` that were renamed.
pub(crate) fn folder_moves_among(changes: &[Recorded]) -> Vec<Move<'_>> {
    Unpaired::among(changes, true).pair_by(|recorded| recorded.identity)
}
