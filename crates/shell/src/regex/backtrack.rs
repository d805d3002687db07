//! Matching by trying the ways through a program one after another, in the order in which they are preferred.

use std::collections::HashMap;

use super::characters::{CaseFolding, Neighbour, Unit};
use super::dialect::{Captures, Parsed};
use super::program::{Label, Program, RegexStep};

/// How often a search may go back at one position. Perl's library gives up too, at a point that cannot be foretold.
const MAX_RETRIES: usize = 50_000_000;
const UNSET: usize = usize::MAX;

/// Which way through the program is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    First,
    /// The first of the longest.
    Longest,
    /// The first that ends at `end`, and unless `allows_last_look` passes no condition such as `$` there.
    EndingAt {
        end: usize,
        allows_last_look: bool,
    },
}

/// What to do when a way has failed.
enum Retry {
    From(Label, usize),
    Restore { slot: usize, value: usize },
}

pub(super) struct Backtracker {
    program: Program,
    groups: usize,
    slots: Vec<usize>,
    retries: Vec<Retry>,
    retried: usize,
    /// Whether a way that failed once fails always. Remembering those keeps the time linear.
    remembers: bool,
    /// The splits that were tried, as a bit for each position in a block of them.
    tried: HashMap<(Label, usize), u128>,
}

impl Backtracker {
    pub(super) fn new(program: Program, groups: usize, is_regular: bool) -> Self {
        Self {
            slots: vec![UNSET; program.slots],
            program,
            groups,
            retries: Vec::new(),
            retried: 0,
            remembers: is_regular,
            tried: HashMap::new(),
        }
    }

    /// Forgets what failed on another text. Tries at one position after another then share what they learn.
    pub(super) fn begin_search(&mut self) {
        self.tried.clear();
        // Clearing takes as long as the map is large.
        self.tried.shrink_to(64);
    }

    /// Matches at exactly `start`.
    pub(super) fn run(&mut self, text: &[u8], start: usize, goal: Goal) -> Parsed<Option<Captures>> {
        if matches!(goal, Goal::EndingAt { .. }) {
            self.begin_search();
        }
        self.slots.fill(UNSET);
        self.slots[0] = start;
        self.retries.clear();
        self.retried = 0;
        let Some(end) = self.search(text, self.program.start, start, goal)? else { return Ok(None) };
        self.slots[1] = end;
        let group = |slots: &[usize]| (!slots.contains(&UNSET)).then(|| slots[0]..slots[1]);
        Ok(Some(self.slots.chunks(2).take(self.groups + 1).map(group).collect()))
    }

    /// Gives the end of the way that `goal` asks for, and leaves its groups in the slots.
    fn search(&mut self, text: &[u8], label: Label, position: usize, goal: Goal) -> Parsed<Option<usize>> {
        let floor = self.retries.len();
        let mut longest: Option<(usize, Vec<usize>)> = None;
        self.retries.push(Retry::From(label, position));
        while self.retries.len() > floor {
            let (label, position) = match self.retries.pop() {
                Some(Retry::From(label, position)) => (label, position),
                Some(Retry::Restore { slot, value }) => {
                    self.slots[slot] = value;
                    continue;
                }
                None => break,
            };
            self.retried += 1;
            if self.retried > MAX_RETRIES && !self.remembers {
                return Err("too many ways to match");
            }
            match (self.walk(text, label, position, goal)?, goal) {
                (None, _) => {}
                (Some(end), Goal::EndingAt { end: wanted, .. }) if end != wanted => {}
                (Some(end), Goal::Longest) if end < text.len() => {
                    if longest.as_ref().is_none_or(|(best, _)| end > *best) {
                        longest = Some((end, self.slots.clone()));
                    }
                }
                (Some(end), _) => {
                    // A look-around or an atomic group is not entered again, but its groups may have to be undone.
                    let undoing = self.retries.split_off(floor).into_iter();
                    self.retries.extend(undoing.filter(|retry| matches!(retry, Retry::Restore { .. })));
                    return Ok(Some(end));
                }
            }
        }
        let Some((end, slots)) = longest else { return Ok(None) };
        self.slots = slots;
        Ok(Some(end))
    }

    /// Follows the preferred way until it fails or is done, and notes the others for later.
    fn walk(&mut self, text: &[u8], mut label: Label, mut position: usize, goal: Goal) -> Parsed<Option<usize>> {
        let (limit, allows_last_look) = match goal {
            Goal::EndingAt { end, allows_last_look } => (end, allows_last_look),
            _ => (text.len(), true),
        };
        loop {
            label = match self.program.steps[label as usize] {
                RegexStep::Done => return Ok(Some(position)),
                RegexStep::Take(ref test, next) => match Unit::first(&text[position..limit]) {
                    Some((unit, width)) if test.passes(unit) => {
                        position += width;
                        next
                    }
                    _ => return Ok(None),
                },
                RegexStep::Look(look, next) => {
                    let is_allowed = allows_last_look || position < limit;
                    if !is_allowed || !look.holds(Neighbour::before(text, position), Neighbour::after(text, position)) {
                        return Ok(None);
                    }
                    next
                }
                RegexStep::Split(first, second) => {
                    if self.remembers && !self.is_first_try(label, position) {
                        return Ok(None);
                    }
                    self.retries.push(Retry::From(second, position));
                    first
                }
                RegexStep::Save(slot, next) => {
                    let value = std::mem::replace(&mut self.slots[slot], position);
                    self.retries.push(Retry::Restore { slot, value });
                    next
                }
                RegexStep::Again { slot, exit, .. } if self.slots[slot] == position => exit,
                RegexStep::Again { round, .. } => round,
                RegexStep::BackReference(number, case, next) => {
                    let group = text.get(self.slots[2 * number]..self.slots[2 * number + 1]);
                    let length = group.and_then(|group| length_of_repeat(group, &text[position..], case));
                    let Some(length) = length else { return Ok(None) };
                    position += length;
                    next
                }
                RegexStep::Around { inner, behind, is_negated, next } => {
                    let start = (0..behind).try_fold(position, |at, _| Some(at - Unit::last(&text[..at])?.1));
                    let matches = match start {
                        Some(start) => self.search(text, inner, start, Goal::First)?.is_some(),
                        None => false,
                    };
                    if matches == is_negated {
                        return Ok(None);
                    }
                    next
                }
                RegexStep::Atomic(inner, next) => {
                    let Some(end) = self.search(text, inner, position, Goal::First)? else { return Ok(None) };
                    position = end;
                    next
                }
            };
        }
    }

    fn is_first_try(&mut self, label: Label, position: usize) -> bool {
        let block = self.tried.entry((label, position / 128)).or_default();
        let bit = 1 << (position % 128);
        let is_first = *block & bit == 0;
        *block |= bit;
        is_first
    }
}

/// The length of the start of `text` that says `group` again.
fn length_of_repeat(mut group: &[u8], text: &[u8], case: CaseFolding) -> Option<usize> {
    let mut length = 0;
    while let Some((wanted, width)) = Unit::first(group) {
        group = &group[width..];
        length += Unit::first(&text[length..]).filter(|(unit, _)| case.equates(wanted, *unit))?.1;
    }
    Some(length)
}
