//! Searching one input, and printing what `grep` says of it.

use std::ops::Range;

use bstr::ByteSlice;

use crate::bytes::push_terminated;
use crate::interpreter::Shell;
use crate::options::Args;
use crate::regex::Regex;
use crate::stop::Result;
use crate::tools::search::lines::{Selection, ShownLine};
use crate::tools::search::source::InputBytes;

/// `grep` reads at least this much before it prints anything, so a NUL in it makes the whole input binary.
const FIRST_BLOCK_BYTES: usize = 32 << 10;

/// What is printed for each input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Report {
    Lines,
    Counts,
    NamesWith,
    NamesWithout,
    Nothing,
}

/// What is done with input that is not text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binary {
    /// It is said to match, and its lines are not printed.
    Announce,
    AsText,
    Skip,
}

pub(super) struct InputOutcome {
    pub(super) has_match: bool,
    /// How many bytes follow the line at which `-m` stopped.
    pub(super) unread: usize,
}

pub(super) struct Reporter<'a> {
    args: &'a Args,
    regex: Regex,
    selection: Selection,
    report: Report,
    binary: Binary,
    shows_numbers: bool,
    shows_offsets: bool,
    shows_only_matches: bool,
    ends_names_with_nul: bool,
    /// The line that stands between groups, if context was asked for.
    separator: Option<&'a [u8]>,
    has_shown_group: bool,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(args: &'a Args, regex: Regex, selection: Selection, report: Report, binary: Binary) -> Self {
        let has_context = args.last_of(&["-A", "-B", "-C", "-NUM"]).is_some();
        let separator = match args.last_of(&["--group-separator", "--no-group-separator"]) {
            Some(given) => given.value.as_ref().map(|value| value.as_bytes()),
            None => Some(&b"--"[..]),
        };
        Self {
            args,
            regex,
            selection,
            report,
            binary,
            shows_numbers: args.has("-n"),
            shows_offsets: args.has("-b"),
            shows_only_matches: args.has("-o"),
            ends_names_with_nul: args.has("-Z"),
            separator: if has_context { separator } else { None },
            has_shown_group: false,
        }
    }

    /// Whether reading its own output could keep it going for ever.
    pub(super) fn may_feed_itself(&self) -> bool {
        self.report == Report::Lines && self.selection.most > 1
    }

    pub(super) fn search(
        &mut self,
        shell: &mut Shell,
        source: &InputBytes,
        name: &[u8],
        shows_name: bool,
    ) -> Result<InputOutcome> {
        let text = &source.bytes[..];
        let heeds_nul = self.binary != Binary::AsText && self.selection.terminator != 0;
        let first_nul = if heeds_nul { text.find_byte(0) } else { None };
        let needs_all = self.report == Report::Counts || (self.report == Report::Lines && first_nul.is_none());
        let most = if needs_all { self.selection.most } else { self.selection.most.min(1) };
        let selection = Selection { most, ..self.selection };
        let selected = match first_nul {
            Some(first_nul) => self.select_in_binary(text, first_nul, selection)?,
            None => selection.select(text, &self.regex)?,
        };
        if selected.len() < most {
            source.expect_end()?;
        }
        let has_match = !selected.is_empty();
        let shown_name = shows_name.then_some(name);
        let mut output = Vec::new();
        let mut has_hidden = false;
        match self.report {
            Report::Lines if first_nul.is_some() => has_hidden = has_match,
            Report::Lines => {
                for line in selection.with_context(text, &selected) {
                    has_hidden |= !self.add_line(&mut output, text, &line, shown_name)?;
                }
            }
            Report::Counts => {
                self.add_name(&mut output, shown_name, b':');
                output.extend(format!("{}\n", selected.len()).bytes());
            }
            Report::NamesWith if has_match => self.add_name(&mut output, Some(name), b'\n'),
            Report::NamesWithout if !has_match => self.add_name(&mut output, Some(name), b'\n'),
            _ => {}
        }
        self.has_shown_group |= has_match;
        if !output.is_empty() {
            shell.print(output);
        }
        if has_hidden && self.binary == Binary::Announce {
            shell.complain(format!("{}: binary file matches", name.as_bstr()));
        }
        let unread = match selected.last() {
            Some(last) if selected.len() == self.selection.most => text.len().saturating_sub(last.end + 1),
            _ => 0,
        };
        Ok(InputOutcome { has_match, unread })
    }

    /// Selects in a text that has a NUL, where each NUL ends a line.
    fn select_in_binary(&self, text: &[u8], first_nul: usize, selection: Selection) -> Result<Vec<Range<usize>>> {
        let is_noticed_at_once = first_nul < FIRST_BLOCK_BYTES;
        if self.binary == Binary::Skip && is_noticed_at_once {
            return Ok(Vec::new());
        }
        let selected = selection.select(&text.replace([0], "\n"), &self.regex)?;
        let may_come_first = !is_noticed_at_once && selected.first().is_some_and(|line| line.end < first_nul);
        if may_come_first && (self.report == Report::Lines || self.binary == Binary::Skip) {
            return Err(self.args.refuse("on a file that turns binary long after a match (add -a)"));
        }
        Ok(if self.binary == Binary::Skip { Vec::new() } else { selected })
    }

    /// Adds a line or its matches to `output`. Gives `false` if something was held back since it is not text.
    fn add_line(&mut self, output: &mut Vec<u8>, text: &[u8], line: &ShownLine, name: Option<&[u8]>) -> Result<bool> {
        if line.starts_group
            && self.has_shown_group
            && let Some(separator) = self.separator
        {
            push_terminated(output, separator, b'\n');
        }
        self.has_shown_group = true;
        let content = &text[line.range.clone()];
        let parts = match self.shows_only_matches {
            true if line.is_selected == self.selection.is_inverted => Vec::new(),
            true => self.matches_in(content)?,
            false => std::iter::once(0..content.len()).collect(),
        };
        let mark = if line.is_selected { b':' } else { b'-' };
        for part in parts {
            if self.binary != Binary::AsText && !content[part.clone()].is_utf8() {
                let has_context = self.separator.is_some() || self.selection.before > 0 || self.selection.after > 0;
                let refusal = || self.args.refuse("with context, on a line that is not UTF-8 (add -a)");
                return if has_context { Err(refusal()) } else { Ok(false) };
            }
            self.add_name(output, name, mark);
            for (is_shown, number) in
                [(self.shows_numbers, line.number), (self.shows_offsets, line.range.start + part.start)]
            {
                if is_shown {
                    push_terminated(output, number.to_string().as_bytes(), mark);
                }
            }
            push_terminated(output, &content[part], self.selection.terminator);
        }
        Ok(true)
    }

    /// The matches in `line` that are not empty.
    fn matches_in(&self, line: &[u8]) -> Result<Vec<Range<usize>>> {
        let mut matches = Vec::new();
        let mut start = 0;
        while start < line.len()
            && let Some(found) = self.regex.find_at(line, start)?
        {
            start = found.end;
            if found.is_empty() {
                start += bstr::decode_utf8(&line[start..]).1;
            } else {
                matches.push(found);
            }
        }
        Ok(matches)
    }

    fn add_name(&self, output: &mut Vec<u8>, name: Option<&[u8]>, mark: u8) {
        if let Some(name) = name {
            push_terminated(output, name, if self.ends_names_with_nul { 0 } else { mark });
        }
    }
}
