//! Whether a forked program conflicts must not depend on which arm runs when.

use std::cell::Cell;
use std::collections::VecDeque;

use proptest::collection::vec;
use proptest::prelude::*;
use soulfs_contract::backends::{Action, check_seeded, tree};
use soulfs_door::ErrorCode;
use soulfs_door::vfs::{Access, Fork, Memory, VfsRef};

#[derive(Clone, Debug)]
enum Item {
    Do(Action),
    Fork(Vec<Vec<Item>>),
}

/// One arm, run a step at a time so that the test is the scheduler.
struct Arm {
    access: Option<Access>,
    forked: Option<(Fork, Vec<Arm>)>,
    rest: VecDeque<Item>,
}

impl Arm {
    fn new(access: Access, items: Vec<Item>) -> Self {
        Self { access: Some(access), forked: None, rest: items.into() }
    }

    fn is_done(&self) -> bool {
        self.forked.is_none() && self.rest.is_empty()
    }

    /// Whether the step conflicted. An arm is dropped as soon as it ends, as a thread's would be.
    fn step(&mut self, pick: &mut dyn FnMut(usize) -> usize) -> bool {
        if let Some((fork, mut arms)) = self.forked.take() {
            arms.retain(|arm| !arm.is_done());
            if arms.is_empty() {
                self.access = Some(fork.join());
                return false;
            }
            let next = pick(arms.len());
            let conflicted = arms[next].step(pick);
            self.forked = Some((fork, arms));
            return conflicted;
        }
        match self.rest.pop_front().unwrap() {
            Item::Do(action) => action.run(self.access.as_ref().unwrap()) == Err(ErrorCode::ClaimConflict),
            Item::Fork(programs) => {
                let (fork, children) = self.access.take().unwrap().fork(programs.len());
                let arms = children.into_iter().zip(programs).map(|(child, items)| Self::new(child, items));
                self.forked = Some((fork, arms.collect()));
                false
            }
        }
    }
}

fn memory() -> VfsRef {
    let vfs = VfsRef::builder().mount("/m", Memory::new()).build().unwrap();
    vfs.acquire("earlier").write("/m/a.md/b.md", b"x").unwrap();
    vfs
}

/// What the program leaves, or `None` if it conflicts.
fn outcome(program: &Item, pick: &mut dyn FnMut(usize) -> usize) -> Option<String> {
    let mut root = Arm::new(memory().acquire("root"), vec![program.clone()]);
    while !root.is_done() {
        if root.step(pick) {
            return None;
        }
    }
    Some(format!("{:?}", tree(&root.access.unwrap(), "/m")))
}

#[test]
fn a_program_ends_alike_in_every_interleaving() {
    let fork_of = |item: BoxedStrategy<Item>| vec(vec(item, 1..3), 1..3).prop_map(Item::Fork);
    let item = Action::any().prop_map(Item::Do).prop_recursive(2, 4, 2, fork_of);
    let program = vec(vec(item, 1..3), 2).prop_map(Item::Fork);
    let conflicts = Cell::new(0);
    check_seeded(1500, (program, vec(vec(0..6_usize, 16), 3)), |(program, schedules)| {
        let expected = outcome(&program, &mut |_| 0);
        assert_eq!(outcome(&program, &mut |arms| arms - 1), expected);
        for schedule in schedules {
            let mut picks = schedule.iter().cycle();
            assert_eq!(outcome(&program, &mut |arms| picks.next().unwrap() % arms), expected);
        }
        conflicts.set(conflicts.get() + usize::from(expected.is_none()));
    });
    assert!((50..1450).contains(&conflicts.get()), "{} conflicts: one verdict is hardly tested", conflicts.get());
}

#[test]
fn overlap_is_symmetric() {
    let conflict = |first: &Action, second: &Action| {
        let vfs = memory();
        let (one, other) = (vfs.acquire("one"), vfs.acquire("other"));
        let _ = first.run(&one);
        second.run(&other) == Err(ErrorCode::ClaimConflict)
    };
    check_seeded(2000, (Action::any(), Action::any()), |(a, b)| assert_eq!(conflict(&a, &b), conflict(&b, &a)));
}
