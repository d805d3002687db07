//! Which lines a command applies to.

use super::machine::Machine;
use super::script::{Address, RangeEnd, SedCondition};
use crate::stop::Result;

/// How far the input has come through a range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Before,
    /// It began at this line.
    Within(usize),
    Past,
}

impl SedCondition {
    /// The progress at the start of the input. `0,/x/` has begun before the first line.
    pub(super) fn first_progress(&self) -> Progress {
        if matches!(self.start, Some(Address::Line(0))) { Progress::Within(0) } else { Progress::Before }
    }
}

impl Machine<'_> {
    /// Whether the instruction at `index`, which has this condition, applies to the current line.
    pub(super) fn applies(&mut self, condition: &SedCondition, index: usize) -> Result<bool> {
        let is_chosen = match (&condition.start, &condition.end) {
            (None, _) => true,
            (Some(address), None) => self.is_at(address)?,
            (Some(start), Some(end)) => self.is_in_range(start, end, index)?,
        };
        Ok(is_chosen != condition.is_negated)
    }

    fn is_at(&mut self, address: &Address) -> Result<bool> {
        let line = self.input.line_number;
        Ok(match address {
            Address::Line(number) => line == *number,
            Address::Every { first, step } => line >= *first && (line - first).is_multiple_of(*step),
            Address::Last => self.input.is_at_last_line(self.shell)?,
            Address::Matching(search) => self.regex(search)?.is_match(&self.pattern.text)?,
        })
    }

    /// Commands such as `n` and `d` can keep a line from a range, so a line number may be passed and never met.
    fn is_in_range(&mut self, start: &Address, end: &RangeEnd, index: usize) -> Result<bool> {
        let line = self.input.line_number;
        let (began, begins_here) = match (self.progress[index], start) {
            (Progress::Within(began), _) => (began, false),
            (Progress::Before, Address::Line(first)) if line >= *first => (line, true),
            (_, Address::Line(_)) => return Ok(false),
            _ if self.is_at(start)? => (line, true),
            _ => return Ok(false),
        };
        let is_last = match end {
            RangeEnd::At(Address::Matching(_)) if begins_here => false,
            RangeEnd::At(Address::Line(last)) => line >= *last,
            RangeEnd::At(address) => self.is_at(address)?,
            RangeEnd::After(count) => line - began >= *count,
            RangeEnd::AtMultipleOf(0) => true,
            RangeEnd::AtMultipleOf(step) => line - began >= step - began % step,
        };
        self.progress[index] = if is_last { Progress::Past } else { Progress::Within(began) };
        let is_beyond = matches!(end, RangeEnd::At(Address::Line(last)) if line > *last);
        Ok(!is_beyond || (begins_here && self.is_at(start)?))
    }
}
