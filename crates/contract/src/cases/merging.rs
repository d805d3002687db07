//! Random merges and undos, judged by a model that knows each line's identity.

use soulfs_vault::Capability::DurableHistory;
use soulfs_vault::UndoTarget;
use soulfs_vfs::{ErrorCode, Result};

use super::line_model::{Edit, Note, Writers, changed_around_an_addition, changed_different_lines, share_a_section};
use crate::store::{Store, by, desk, overwrite};

/// How a case is made.
#[derive(Clone, Copy, Debug)]
struct Kind {
    /// Of a hundred lines, how many say something that repeats.
    repeats: usize,
    /// The most edits by one side.
    edits: usize,
    /// Whether one side moves a line or a section.
    moves: bool,
}

/// Checks what came of merging `mover`'s and `other`'s changes to `base`, and says whether they merged.
#[track_caller]
fn judge(writers: &Writers, kind: Kind, seed: u64, notes: [&Note; 3], outcome: Result<String>) -> bool {
    let [base, mover, other] = notes;
    let case = || format!("seed {seed} of {kind:?}: {:#?} gave {outcome:?}", notes.map(Note::text));
    match &outcome {
        Ok(merged) => assert!(writers.is_right(base, mover, other, merged), "a wrong result for {}", case()),
        Err(error) => {
            assert_eq!(error.code(), ErrorCode::MergeConflict, "{}", case());
            let may_mean_either_line = kind.repeats > 0 && share_a_section(base, mover, other);
            let may_go_either_way = kind.edits > 1
                && (changed_around_an_addition(base, mover, other) || changed_around_an_addition(base, other, mover));
            let has_cause =
                kind.moves || !changed_different_lines(base, mover, other) || may_mean_either_line || may_go_either_way;
            assert!(has_cause, "a needless conflict for {}", case());
        }
    }
    outcome.is_ok()
}

/// Two sides that read the same have made one change, though the model may know of two.
fn read_the_same(one: &Note, other: &Note) -> bool {
    one.text().lines().eq(other.text().lines())
}

pub(crate) fn random_undos_agree_with_a_model_of_each_line(store: Store) {
    const SEEDS: u64 = 60;
    let mut merged = 0;
    for seed in 0..SEEDS {
        let kind = Kind { repeats: [0, 60, 100][seed as usize % 3], edits: 3, moves: seed % 2 == 1 };
        let (mut writers, name) = (Writers::new(seed, kind.repeats), format!("{seed}.md"));
        let write = |note: &Note| store.apply(overwrite(&name, note.text())).request_id;
        let original = writers.note();
        write(&original);
        let mut by_agent = original.clone();
        writers.edit(&mut by_agent, Edit::IN_PLACE);
        let target = UndoTarget::Request(write(&by_agent));
        let mut latest = by_agent.clone();
        for _ in 0..writers.below(kind.edits) {
            writers.edit(&mut latest, Edit::IN_PLACE);
            write(&latest);
        }
        writers.edit(&mut latest, if kind.moves { Edit::MOVES } else { Edit::IN_PLACE });
        write(&latest);

        let undo = || store.undo(&by("owner"), &desk(), &target);
        if !store.has(DurableHistory) {
            store.given(DurableHistory, undo);
            return;
        }
        let outcome = undo().map(|_| store.text(&name));
        if !read_the_same(&latest, &original) {
            merged += u64::from(judge(&writers, kind, seed, [&by_agent, &latest, &original], outcome));
        }
    }
    assert!(merged > SEEDS / 2, "only {merged} of {SEEDS} were undone");
}

/// The merge needs no store, so this is no case of the suite.
#[test]
fn random_merges_agree_with_a_model_of_each_line() {
    use soulfs_vault::diff::merge;

    let seeds: u64 = std::env::var("MERGE_SEEDS").map_or(1500, |count| count.parse().unwrap());
    // Many edits at once among repeated lines can leave a text that fewer edits explain, which nothing could see through.
    for (repeats, edits) in [(0, 1), (0, 4), (60, 1), (100, 1)] {
        for moves in [false, true] {
            let (kind, mut merged) = (Kind { repeats, edits, moves }, 0);
            for seed in 0..seeds {
                let mut writers = Writers::new(seed, repeats);
                let base = writers.note();
                let (mut mover, mut other) = (base.clone(), base.clone());
                if moves {
                    writers.edit(&mut mover, Edit::MOVES);
                } else {
                    (0..=writers.below(edits)).for_each(|_| writers.edit(&mut mover, Edit::IN_PLACE));
                }
                (0..=writers.below(edits)).for_each(|_| writers.edit(&mut other, Edit::IN_PLACE));
                if read_the_same(&mover, &other) {
                    continue;
                }
                let (current, incoming) = if seed % 2 == 0 { (&mover, &other) } else { (&other, &mover) };
                let outcome = merge("n", base.text().as_bytes(), current.text().as_bytes(), incoming.text().as_bytes());
                let outcome = outcome.map(|bytes| String::from_utf8(bytes).unwrap());
                merged += u64::from(judge(&writers, kind, seed, [&base, &mover, &other], outcome));
            }
            assert!(merged > seeds / 3, "only {merged} of {seeds} merged for {kind:?}");
        }
    }
}
