//! Finding where a match ends or starts by following every way through a program at once.
//!
//! Each set of ways that occurs becomes a state, and each move between states is worked out once and kept. So most
//! bytes of a text cost one look into a table.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use super::characters::{Hazard, Neighbour, Unit};
use super::dialect::Parsed;
use super::program::{Label, Program, Purpose, RegexStep};

/// A state's row of the table has a move for each ASCII character, and then one for the edge of the text.
const EDGE: usize = 128;
const ROW: usize = EDGE + 1;
/// How many numbers the states may hold before they are forgotten.
const MAX_KEPT: usize = 8 << 20;

/// Where the next state's row starts, with the flags below.
type Transition = u32;
/// A match ends before the unit that was read.
const MATCHED: Transition = 1 << 31;
/// No later match can end.
const DEAD: Transition = 1 << 30;
const UNKNOWN: Transition = Transition::MAX;

/// Stands between ways that began at different positions.
const LATER: Label = Label::MAX;

#[derive(PartialEq, Eq, Hash)]
struct State {
    /// The steps that have been reached, those of the earliest start first.
    ways: Vec<Label>,
    last_read: Neighbour,
    /// Whether a match may still begin here.
    is_open: bool,
}

pub(super) struct Automaton {
    program: Program,
    hazards: Vec<Hazard>,
    /// Whether a match can begin anywhere but at the start of the text.
    begins_anywhere: bool,
    states: Vec<Rc<State>>,
    rows: HashMap<Rc<State>, Transition>,
    first_rows: [Transition; Neighbour::COUNT],
    table: Vec<Transition>,
    moves_beyond_ascii: HashMap<(usize, Unit), Transition>,
    kept: usize,
    /// For each step, the number of the last move that reached it.
    reached_in: Vec<u64>,
    moves_made: u64,
}

impl Automaton {
    pub(super) fn new(program: Program, hazards: Vec<Hazard>) -> Self {
        Self {
            begins_anywhere: program.purpose == Purpose::Forward && !starts_with_anchor(&program),
            reached_in: vec![0; program.steps.len()],
            program,
            hazards,
            states: Vec::new(),
            rows: HashMap::new(),
            first_rows: [UNKNOWN; Neighbour::COUNT],
            table: Vec::new(),
            moves_beyond_ascii: HashMap::new(),
            kept: 0,
            moves_made: 0,
        }
    }

    /// Where the longest of the leftmost matches from `start` on ends, or if `takes_any` where some match does.
    pub(super) fn match_end(&mut self, text: &[u8], start: usize, takes_any: bool) -> Parsed<Option<usize>> {
        let mut row = self.first_row(Neighbour::before(text, start));
        let mut position = start;
        let mut end = None;
        loop {
            while position < text.len() && text[position] < EDGE as u8 {
                let next = self.table[row + text[position] as usize];
                if next >= DEAD {
                    break;
                }
                row = next as usize;
                position += 1;
            }
            let read = Unit::first(&text[position..]);
            let next = self.next(row, read.map(|(unit, _)| unit))?;
            if next & MATCHED != 0 {
                end = Some(position);
            }
            match read {
                Some((_, width)) if next & DEAD == 0 && !(takes_any && end.is_some()) => position += width,
                _ => return Ok(end),
            }
            row = (next & !MATCHED) as usize;
        }
    }

    /// Where the longest match that ends with `range` starts within it. The program must be a backward one.
    pub(super) fn match_start(&mut self, text: &[u8], range: Range<usize>) -> Parsed<Option<usize>> {
        let mut row = self.first_row(Neighbour::after(text, range.end));
        let mut position = range.end;
        let mut start = None;
        loop {
            let read = Unit::last(&text[..position]);
            let next = self.next(row, read.map(|(unit, _)| unit))?;
            if next & MATCHED != 0 {
                start = Some(position);
            }
            match read {
                Some((_, width)) if next & DEAD == 0 && position - width >= range.start => position -= width,
                _ => return Ok(start),
            }
            row = (next & !MATCHED) as usize;
        }
    }

    fn first_row(&mut self, last_read: Neighbour) -> usize {
        if self.first_rows[last_read as usize] == UNKNOWN {
            self.first_rows[last_read as usize] = self.row_of(State { ways: Vec::new(), last_read, is_open: true });
        }
        self.first_rows[last_read as usize] as usize
    }

    fn row_of(&mut self, state: State) -> Transition {
        if let Some(&row) = self.rows.get(&state) {
            return row;
        }
        let (state, row) = (Rc::new(state), self.table.len() as Transition);
        self.kept += ROW + state.ways.len();
        self.table.extend([UNKNOWN; ROW]);
        self.states.push(state.clone());
        self.rows.insert(state, row);
        row
    }

    /// The move from the state at `row` on reading `unit`, which is `None` at the edge of the text.
    fn next(&mut self, row: usize, unit: Option<Unit>) -> Parsed<Transition> {
        let column = match unit {
            Some(Unit::Character(character)) if character.is_ascii() => Ok(character as usize),
            Some(other) => Err(other),
            None => Ok(EDGE),
        };
        let known = match column {
            Ok(column) => self.table[row + column],
            Err(unit) => self.moves_beyond_ascii.get(&(row, unit)).copied().unwrap_or(UNKNOWN),
        };
        if known != UNKNOWN {
            return Ok(known);
        }
        if let Some(why) = self.hazards.iter().find_map(|hazard| hazard.met_by(unit?)) {
            return Err(why);
        }
        let (state, flags) = self.follow(&self.states[row / ROW].clone(), unit);
        if self.kept > MAX_KEPT {
            self.forget();
            return Ok(self.row_of(state) | flags);
        }
        let next = self.row_of(state) | flags;
        match column {
            Ok(column) => self.table[row + column] = next,
            Err(unit) => {
                self.moves_beyond_ascii.insert((row, unit), next);
                self.kept += 8;
            }
        }
        Ok(next)
    }

    fn forget(&mut self) {
        self.states.clear();
        self.rows.clear();
        self.table.clear();
        self.moves_beyond_ascii.clear();
        self.first_rows.fill(UNKNOWN);
        self.kept = 0;
    }

    /// Works out the state that follows `state`, and the flags of that move.
    fn follow(&mut self, state: &State, unit: Option<Unit>) -> (State, Transition) {
        let read = unit.map_or(Neighbour::Edge, Neighbour::of);
        let is_backward = self.program.purpose == Purpose::Backward;
        let (before, after) = if is_backward { (read, state.last_read) } else { (state.last_read, read) };
        let fresh = [self.program.start];
        let starts = state.ways.split(|label| *label == LATER).chain(state.is_open.then_some(&fresh[..]));
        let mut ways = Vec::new();
        let mut has_matched = false;
        self.moves_made += 1;
        for labels in starts {
            let first_new = ways.len();
            let mut pending = labels.to_vec();
            while let Some(label) = pending.pop() {
                if std::mem::replace(&mut self.reached_in[label as usize], self.moves_made) == self.moves_made {
                    continue;
                }
                match &self.program.steps[label as usize] {
                    RegexStep::Done => has_matched = true,
                    RegexStep::Take(test, next) if unit.is_some_and(|unit| test.passes(unit)) => ways.push(*next),
                    RegexStep::Look(look, next) if look.holds(before, after) => pending.push(*next),
                    RegexStep::Split(first, second) => pending.extend([*first, *second]),
                    _ => {}
                }
            }
            if ways.len() > first_new {
                ways[first_new..].sort_unstable();
                ways.push(LATER);
            }
            // What began later can no longer be the leftmost match.
            if has_matched {
                break;
            }
        }
        let is_open = state.is_open && self.begins_anywhere && !has_matched;
        let matched = if has_matched { MATCHED } else { 0 };
        let dead = if ways.is_empty() && !is_open { DEAD } else { 0 };
        (State { ways, last_read: read, is_open }, matched | dead)
    }
}

fn starts_with_anchor(program: &Program) -> bool {
    matches!(program.steps[program.start as usize], RegexStep::Look(super::Assertion::Start, _))
}
