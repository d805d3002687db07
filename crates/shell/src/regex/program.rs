//! A pattern as a graph of steps.

use super::characters::{Assertion, CaseFolding, Set, Unit};
use super::tree::Node;

/// The most parts that a pattern may have once its counts are written out.
pub(super) const MAX_SIZE: usize = 4 << 20;

/// The index of a step.
pub(super) type Label = u32;

/// The step that ends a match, and also the inside of a look-around or an atomic group.
const DONE: Label = 0;

/// Who will run a program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// An automaton. What it cannot check is left out, so the program may match more than the pattern does.
    Forward,
    /// An automaton that reads from right to left.
    Backward,
    PosixGroups,
    PerlGroups,
}

/// One step. Its last label is the step that follows.
pub(super) enum RegexStep {
    Done,
    Take(Test, Label),
    Look(Assertion, Label),
    /// Goes both ways, and prefers the first.
    Split(Label, Label),
    /// Notes the position in a slot. Group `n` has the slots `2n` and `2n + 1`.
    Save(usize, Label),
    BackReference(usize, CaseFolding, Label),
    /// Starts a loop's next round, unless nothing was taken since the position in `slot`.
    Again {
        slot: usize,
        round: Label,
        exit: Label,
    },
    Around {
        inner: Label,
        behind: usize,
        is_negated: bool,
        next: Label,
    },
    Atomic(Label, Label),
}

/// Which units a step takes.
pub(super) enum Test {
    Literal(Unit, CaseFolding),
    Set(Set),
    Anything,
}

impl Test {
    pub(super) fn passes(&self, unit: Unit) -> bool {
        match self {
            Self::Literal(wanted, case) => case.equates(*wanted, unit),
            Self::Set(set) => set.holds(unit),
            Self::Anything => true,
        }
    }
}

pub(super) struct Program {
    pub(super) steps: Vec<RegexStep>,
    pub(super) start: Label,
    pub(super) purpose: Purpose,
    /// How many slots its steps use. Those of loops come after those of groups.
    pub(super) slots: usize,
}

impl Program {
    pub(super) fn new(tree: &Node, purpose: Purpose) -> Self {
        let has_group = |number: &usize| tree.has(&|node| matches!(node, Node::Group(it, _) if it == number));
        let slots = 2 * (1 + (1..).take_while(has_group).count());
        let mut program = Self { steps: vec![RegexStep::Done], start: DONE, purpose, slots };
        program.start = program.compile(tree, DONE);
        program
    }

    fn add(&mut self, step: RegexStep) -> Label {
        self.steps.push(step);
        (self.steps.len() - 1) as Label
    }

    fn is_for_automaton(&self) -> bool {
        matches!(self.purpose, Purpose::Forward | Purpose::Backward)
    }

    /// Adds the steps that match `node` and go on to `next`, and gives the first of them.
    fn compile(&mut self, node: &Node, next: Label) -> Label {
        match node {
            Node::Literal(unit, case) => self.add(RegexStep::Take(Test::Literal(*unit, *case), next)),
            Node::Set(set) => self.add(RegexStep::Take(Test::Set(set.clone()), next)),
            Node::Look(look) => self.add(RegexStep::Look(*look, next)),
            Node::Sequence(parts) if self.purpose == Purpose::Backward => {
                parts.iter().fold(next, |next, part| self.compile(part, next))
            }
            Node::Sequence(parts) => parts.iter().rfold(next, |next, part| self.compile(part, next)),
            Node::Choice(branches) => self.choose(branches, next),
            Node::Repeat { inner, least, most, is_lazy } => {
                let optional = match most {
                    Some(most) => self.repeat_up_to(inner, most - least, *is_lazy, next),
                    None => self.repeat_freely(inner, *is_lazy, next),
                };
                (0..*least).fold(optional, |next, _| self.compile(inner, next))
            }
            Node::Group(_, inner) | Node::Atomic(inner) if self.is_for_automaton() => self.compile(inner, next),
            Node::Around { .. } | Node::Keep if self.is_for_automaton() => next,
            Node::BackReference(..) if self.is_for_automaton() => {
                let split = self.add(RegexStep::Done);
                let take = self.add(RegexStep::Take(Test::Anything, split));
                self.steps[split as usize] = RegexStep::Split(take, next);
                split
            }
            Node::Group(number, inner) => {
                let close = self.add(RegexStep::Save(2 * number + 1, next));
                let inner = self.compile(inner, close);
                self.add(RegexStep::Save(2 * number, inner))
            }
            Node::Keep => self.add(RegexStep::Save(0, next)),
            Node::BackReference(number, case) => self.add(RegexStep::BackReference(*number, *case, next)),
            Node::Around { inner, behind, is_negated } => {
                let inner = self.compile(inner, DONE);
                self.add(RegexStep::Around { inner, behind: *behind, is_negated: *is_negated, next })
            }
            Node::Atomic(inner) => {
                let inner = self.compile(inner, DONE);
                self.add(RegexStep::Atomic(inner, next))
            }
        }
    }

    fn choose(&mut self, branches: &[Node], next: Label) -> Label {
        let mut starts: Vec<Label> = branches.iter().map(|branch| self.compile(branch, next)).collect();
        // The C library tries `(|a)` as `(a|)`.
        if self.purpose == Purpose::PosixGroups && starts.len() > 1 && starts[0] == next {
            starts.swap(0, 1);
        }
        let all = starts.into_iter().rev().reduce(|later, first| self.add(RegexStep::Split(first, later)));
        all.unwrap_or_else(|| self.add(RegexStep::Take(Test::Set(Set { is_negated: true, ..Set::any(true) }), next)))
    }

    fn repeat_freely(&mut self, inner: &Node, is_lazy: bool, exit: Label) -> Label {
        let round = self.add(RegexStep::Done);
        let body = if inner.may_be_empty() && !self.is_for_automaton() {
            let slot = self.slots;
            self.slots += 1;
            let again = self.add(RegexStep::Again { slot, round, exit });
            let body = self.compile(inner, again);
            self.add(RegexStep::Save(slot, body))
        } else {
            self.compile(inner, round)
        };
        self.steps[round as usize] = split(body, exit, is_lazy);
        round
    }

    fn repeat_up_to(&mut self, inner: &Node, count: usize, is_lazy: bool, exit: Label) -> Label {
        let (mut first, mut rounds) = (exit, exit);
        for _ in 0..count {
            // The C library first settles on as many rounds as can be. Perl decides after each round.
            if self.purpose == Purpose::PosixGroups {
                rounds = self.compile(inner, rounds);
                first = self.add(RegexStep::Split(rounds, first));
            } else {
                let body = self.compile(inner, first);
                first = self.add(split(body, exit, is_lazy));
            }
        }
        first
    }
}

fn split(more: Label, exit: Label, is_lazy: bool) -> RegexStep {
    if is_lazy { RegexStep::Split(exit, more) } else { RegexStep::Split(more, exit) }
}
