//! Line ranges: counted from 1, both ends included.

use std::str::FromStr;

use crate::{Error, ErrorCode, Result};

/// Some consecutive lines of a text.
///
/// Selected lines lose their LF or CRLF and are joined with LF, with none at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineRange {
    start: usize,
    end: Option<usize>,
}

impl LineRange {
    /// Every line.
    pub const ALL: Self = Self { start: 1, end: None };

    /// Lines `start` to `end`, or to the last line. A start of 0 is `invalid_range`.
    pub fn new(start: usize, end: Option<usize>) -> Result<Self> {
        if start == 0 {
            return Err(invalid("there is no line 0".into()));
        }
        Ok(Self { start, end })
    }

    /// The lines of `text` in this range: none if it starts past the last line.
    pub fn select(&self, text: &str) -> Result<String> {
        self.select_in_part(text, 1, false)
    }

    /// Like [`select`](Self::select), with each line after its number: ` 9| ninth`.
    pub fn select_numbered(&self, text: &str) -> Result<String> {
        self.select_in_part(text, 1, true)
    }

    /// Selects from a `part` of a long text that begins at `first_line`, which is not after this range's start.
    pub fn select_in_part(&self, part: &str, first_line: usize, numbered: bool) -> Result<String> {
        let lines = self.lines(part, first_line)?;
        if !numbered {
            return Ok(lines.join("\n"));
        }
        let width = (self.start - 1 + lines.len()).to_string().len();
        let numbered = lines.iter().enumerate().map(|(index, line)| format!("{:>width$}| {line}", self.start + index));
        Ok(numbered.collect::<Vec<_>>().join("\n"))
    }

    fn lines<'a>(&self, part: &'a str, first_line: usize) -> Result<Vec<&'a str>> {
        let mut rest = part.lines().skip(self.start.saturating_sub(first_line)).peekable();
        match self.end {
            _ if rest.peek().is_none() => Ok(Vec::new()),
            None => Ok(rest.collect()),
            Some(end) if end < self.start => {
                Err(invalid(format!("the range ends at line {end}, before its start at line {}", self.start)))
            }
            Some(end) => Ok(rest.take(end - self.start + 1).collect()),
        }
    }
}

/// Parses `A:B`, `A:`, `:B` or a single line `A`.
impl FromStr for LineRange {
    type Err = Error;

    fn from_str(range: &str) -> Result<Self> {
        let number = |part: &str| match part {
            "" if !range.is_empty() => Ok(None),
            _ => part.parse().map(Some).map_err(|_| invalid(format!("{range:?} is not a line range"))),
        };
        let (start, end) = range.split_once(':').unwrap_or((range, range));
        Self::new(number(start)?.unwrap_or(1), number(end)?)
    }
}

fn invalid(message: String) -> Error {
    Error::new(ErrorCode::InvalidRange, message, "lines count from 1 and both ends are included, as in 10:20")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(range: &str) -> Result<String> {
        range.parse::<LineRange>()?.select("ash\r\nelm\noak\n")
    }

    #[test]
    fn ranges_clip_to_the_text() {
        for (range, lines) in [("1:2", "ash\nelm"), ("2:", "elm\noak"), (":1", "ash"), ("3:99", "oak"), ("2", "elm")] {
            assert_eq!(select(range).unwrap(), lines, "{range}");
        }
        assert_eq!(select("4:9").unwrap(), "");
        assert_eq!(select("9:4").unwrap(), "");
        assert_eq!(select(&format!("{0}:{0}", usize::MAX)).unwrap(), "");
    }

    #[test]
    fn impossible_ranges_are_refused() {
        for range in ["0:2", "3:2", "a:b", "", "-1:2", "1:2:3"] {
            assert_eq!(select(range).unwrap_err().code(), ErrorCode::InvalidRange, "{range}");
        }
    }

    #[test]
    fn numbers_are_padded_to_the_widest_shown() {
        let text = "x\n".repeat(8) + "ninth\ntenth\n";
        assert_eq!(LineRange::new(9, None).unwrap().select_numbered(&text).unwrap(), " 9| ninth\n10| tenth");
        assert_eq!(LineRange::new(9, Some(9)).unwrap().select_numbered(&text).unwrap(), "9| ninth");
    }
}
