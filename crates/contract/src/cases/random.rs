//! Random batches, compared with the model.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use soulfs_vault::{Capability, NoteChange, Revision};
use soulfs_vfs::ErrorCode::{self, *};

use crate::model::{Expectation, Model, Op, Outcome, Sent};
use crate::store::{Store, desk, id, request};

/// Few enough to meet often, and colliding in every way: by case, in a parent, as note and folder, as the identity.
const PATHS: &[&str] =
    &["a.md", "A.md", "b.md", "d/x.md", "d/y.md", "D/x.md", "b.md/z.md", "maß.md", "MASS.md", "Desk.md", "desk.md"];
const TEXTS: &[&str] = &["", "x", "y\n", "y x y\n"];

#[derive(Clone, Debug)]
enum Step {
    New(Vec<Sent>),
    /// Sends an earlier step again, id and all.
    Retry(Index),
    /// Sends new changes under an earlier step's id.
    Reuse(Index, Vec<Sent>),
}

fn any_change() -> impl Strategy<Value = Sent> {
    let op = prop_oneof![
        4 => select(TEXTS).prop_map(Op::Put),
        3 => select(TEXTS).prop_map(Op::Append),
        2 => (select(&["x", "y"][..]), select(TEXTS)).prop_map(|(old, new)| Op::Edit(old, new)),
        2 => Just(Op::Delete),
        4 => select(PATHS).prop_map(Op::Move),
    ];
    let expect = prop_oneof![
        12 => Just(Expectation::Any),
        1 => Just(Expectation::Absent),
        3 => (select(TEXTS), 12..=64_usize).prop_map(|(text, digits)| Expectation::Holding(text, digits)),
    ];
    (select(PATHS), op, expect).prop_map(|(path, op, expect)| Sent { path, op, expect })
}

fn any_step() -> impl Strategy<Value = Step> {
    let batch = || prop_oneof![3 => vec(any_change(), 1), 1 => vec(any_change(), 2..4)];
    prop_oneof![
        10 => batch().prop_map(Step::New),
        1 => any::<Index>().prop_map(Step::Retry),
        1 => (any::<Index>(), batch()).prop_map(|(earlier, changes)| Step::Reuse(earlier, changes)),
    ]
}

pub(crate) fn random_batches_agree_with_a_simple_model(store: Store) {
    let config = Config { cases: 24, max_shrink_iters: 300, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let met = RefCell::new(HashSet::new());
    let verdict = runner.run(&vec(any_step(), 1..100), |steps| {
        met.borrow_mut().extend(play(&store.another_store(), &steps));
        Ok(())
    });
    verdict.unwrap_or_else(|failure| panic!("{failure}"));

    // Guards the generator: a run that never meets a rule says nothing about it.
    let batch_rules = [InvalidBatch, RequestReused, IdentityProtected, RevisionConflict, InvalidNoteId];
    for code in batch_rules.into_iter().chain([NoteNotFound, AlreadyExists, AnchorNotFound, AnchorAmbiguous]) {
        assert!(met.borrow().contains(&code), "no batch failed with {code}");
    }
}

/// Sends each step to both, and gives the codes that batches failed with.
fn play(store: &Store, steps: &[Step]) -> HashSet<ErrorCode> {
    store.create_vault(&desk()).unwrap();
    let handles = [store.another_handle(), store.another_handle()];
    let mut model = Model::new(store.has(Capability::AtomicBatch));
    let (mut sent, mut met) = (Vec::<(String, &[Sent])>::new(), HashSet::new());
    for (number, step) in steps.iter().enumerate() {
        let (request_id, batch) = match step {
            Step::New(batch) => (format!("r{number}"), &batch[..]),
            _ if sent.is_empty() => continue,
            Step::Retry(earlier) => earlier.get(&sent).clone(),
            Step::Reuse(earlier, batch) => (earlier.get(&sent).0.clone(), &batch[..]),
        };
        let changes: Vec<_> = batch.iter().map(Sent::change).collect();
        match (handles[number % 2].write_batch(&request(&request_id), &changes), model.write(&request_id, batch)) {
            (Ok(receipt), Ok((seq, replayed))) => {
                let numbered = store.has(Capability::ReplayableEvents).then_some(seq as u64);
                assert_eq!((receipt.seq, receipt.replayed), (numbered, replayed), "step {number}");
                assert_eq!(outcomes(&receipt.changes), model.batches[seq - 1].outcomes, "step {number}");
            }
            (Err(error), Err(codes)) if codes.contains(&error.code()) => drop(met.insert(error.code())),
            (found, expected) => panic!("step {number}: the store gave {found:?} and the model {expected:?}"),
        }
        compare_notes(store, &model);
        sent.push((request_id, batch));
    }
    compare_past(store, &model);
    store.given(Capability::DurableHistory, || store.seal(None));
    compare_past(store, &model);
    met
}

fn outcomes(changes: &[NoteChange]) -> Vec<Outcome> {
    let outcome = |change: &NoteChange| Outcome {
        path: change.id.path().to_owned(),
        revision: change.revision,
        moved_from: change.moved_from.as_ref().map(|from| from.path().to_owned()),
    };
    changes.iter().map(outcome).collect()
}

fn compare_notes(store: &Store, model: &Model) {
    assert_eq!(store.paths(""), model.notes.keys().copied().collect::<Vec<_>>());
    for (path, text) in &model.notes {
        assert_eq!(store.text(path), *text, "{path}");
    }
}

fn compare_past(store: &Store, model: &Model) {
    if let Some(events) = store.given(Capability::ReplayableEvents, || store.replay(&desk(), 0)) {
        let found = events.iter().map(|it| (it.seq, &it.request_id, BTreeSet::from_iter(outcomes(&it.changes))));
        let batches = (1..).zip(&model.batches);
        let expected = batches.map(|(seq, it)| (seq, &it.request_id, BTreeSet::from_iter(it.outcomes.clone())));
        assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    }
    for (path, versions) in &model.histories {
        let Some(history) = store.given(Capability::DurableHistory, || store.history(&id(path))) else { return };
        assert_eq!(history.len(), versions.len(), "{path}: {history:?} against {versions:?}");
        for (entry, version) in history.iter().zip(versions.iter().rev()) {
            let text = version.text.as_deref().map(str::as_bytes);
            let expected = (version.seq as u64, version.path, text.map(Revision::of));
            assert_eq!((entry.seq, entry.id.path(), entry.revision), expected, "{path}");
            let old = entry.revision.map(|revision| store.read_revision(&id(path), &revision.into()).unwrap().bytes);
            assert_eq!(old.as_deref(), text, "{path} at {}", entry.seq);
        }
    }
}
