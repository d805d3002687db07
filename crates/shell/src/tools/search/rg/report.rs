//! Searching one input, and printing what `rg` says of it.

use std::ops::Range;

use bstr::ByteSlice;

use super::matcher::{Patterns, span};
use crate::bytes::push_terminated;
use crate::interpreter::Shell;
use crate::options::Args;
use crate::stop::Result;
use crate::tools::search::lines::{LineMatcher, Selection, ShownLine};
use crate::tools::search::source::InputBytes;

/// ripgrep looks through this much for a NUL before it prints anything.
const FIRST_BLOCK_BYTES: usize = 64 << 10;
/// Where it reads and does not map, it first takes only enough to see a byte order mark, and searches that.
const MARK_BYTES: usize = 3;

/// How an input was come by, which decides what happens if it is binary.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InputOrigin {
    /// In a folder.
    Found,
    /// An operand that ripgrep maps into memory.
    Mapped,
    /// An operand that it reads.
    Named,
    /// Standard input.
    Stream,
}

/// What is printed for each input.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Report {
    Lines,
    LineCounts,
    MatchCounts,
    NamesWith,
    NamesWithout,
}

pub(super) struct Reporter<'a> {
    args: &'a Args,
    patterns: Patterns,
    selection: Selection,
    report: Report,
    shows_names: bool,
    /// Whether a name stands above its lines, and not before each.
    has_headings: bool,
    shows_numbers: bool,
    shows_columns: bool,
    max_columns: usize,
    has_printed: bool,
}

/// One line of output.
struct OutputLine {
    text: Vec<u8>,
    /// Where in its line the match starts, if it has one.
    column: Option<usize>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(shell: &mut Shell, args: &'a Args, patterns: Patterns, has_several: bool) -> Result<Self> {
        let last = |names: &[&str]| args.last_of(names).map(|given| given.name);
        let report = match (last(&["-c", "--count-matches"]), last(&["-l", "--files-without-match"])) {
            (Some("-c"), _) if !args.has("-o") => Report::LineCounts,
            (Some(_), _) if args.has("-v") && args.has("-o") => return Err(args.refuse("-c with both -v and -o")),
            (Some(_), _) if args.has("-v") => Report::LineCounts,
            (Some(_), _) => Report::MatchCounts,
            (None, Some("-l")) => Report::NamesWith,
            (None, Some(_)) => Report::NamesWithout,
            (None, None) => Report::Lines,
        };
        if report != Report::Lines || args.has("-q") {
            shell.only_describe();
        }
        if let Some((one, other)) = CLASHES.iter().find(|(one, other)| args.has(one) && args.has(other)) {
            return Err(args.refuse(format!("{one} with {other}")));
        }
        let is_for_vim = args.has("--vimgrep");
        let shows_columns = is_for_vim || args.has("--column");
        Ok(Self {
            args,
            patterns,
            selection: selection(args)?,
            report,
            shows_names: last(&["-H", "-I"]).map_or(has_several || is_for_vim, |name| name == "-H"),
            has_headings: last(&["--heading", "--no-heading"]) == Some("--heading") && !is_for_vim,
            shows_numbers: last(&["-n", "-N"]).map_or(shows_columns, |name| name == "-n"),
            shows_columns,
            max_columns: args.number("-M")?.filter(|columns| *columns > 0).unwrap_or(usize::MAX),
            has_printed: false,
        })
    }

    /// Gives whether the input counts as a success.
    pub(super) fn search(
        &mut self,
        shell: &mut Shell,
        source: &InputBytes,
        name: &[u8],
        origin: InputOrigin,
    ) -> Result<bool> {
        if matches!(source.bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            return Err(self.args.refuse(format!("on {}, which is in UTF-16", name.as_bstr())));
        }
        let text = source.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&source.bytes);
        let is_quiet = self.args.has("-q");
        let needs_all = !is_quiet && !matches!(self.report, Report::NamesWith | Report::NamesWithout);
        let selection = Selection { most: if needs_all { self.selection.most } else { 1 }, ..self.selection };
        let first_nul = if self.args.has("-a") { None } else { text.find_byte(0) };
        let skips_binary = origin == InputOrigin::Found && self.args.count("-u") < 3;
        let is_noticed_at_once = first_nul.is_some_and(|at| at < FIRST_BLOCK_BYTES - MARK_BYTES)
            && (origin == InputOrigin::Mapped || !text.iter().take(MARK_BYTES).any(|byte| *byte == b'\n'));
        if skips_binary && is_noticed_at_once {
            return Ok(self.report == Report::NamesWithout);
        }
        let selected = selection.select(text, &self.patterns)?;
        if selected.len() < selection.most {
            source.expect_end()?;
        }
        if let Some(first_nul) = first_nul {
            let may_come_first = !is_noticed_at_once && selected.first().is_some_and(|line| line.end < first_nul);
            let depends_on_nul = !skips_binary
                && selection.select(&text.replace([0], "\n"), &self.patterns)?.len().min(1) != selected.len().min(1);
            let is_counted = !skips_binary && !selected.is_empty() && needs_all && self.report != Report::Lines;
            if may_come_first || depends_on_nul || is_counted || self.args.has("--passthru") {
                return Err(self.args.refuse(format!("on the binary file {} (add -a)", name.as_bstr())));
            }
            if skips_binary {
                return Ok(self.report == Report::NamesWithout);
            }
        }
        let is_success = selected.is_empty() == (self.report == Report::NamesWithout);
        if !is_quiet && (is_success || (self.report == Report::Lines && self.args.has("--passthru"))) {
            let output = self.output(text, &selected, name, first_nul)?;
            self.has_printed |= !output.is_empty();
            shell.print(output);
        }
        Ok(is_success)
    }

    fn output(&self, text: &[u8], selected: &[Range<usize>], name: &[u8], first_nul: Option<usize>) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        let count = match self.report {
            Report::NamesWith | Report::NamesWithout => {
                self.add_name(&mut output, name, b'\n');
                return Ok(output);
            }
            Report::Lines => return self.lines(text, selected, name, first_nul),
            Report::LineCounts => selected.len(),
            Report::MatchCounts => {
                let count =
                    |line: &Range<usize>| Ok(self.patterns.all_in(&text[line.clone()], line.end < text.len())?.len());
                selected.iter().map(count).sum::<Result<usize>>()?
            }
        };
        if self.shows_names {
            self.add_name(&mut output, name, b':');
        }
        output.extend(format!("{count}\n").bytes());
        Ok(output)
    }

    fn lines(&self, text: &[u8], selected: &[Range<usize>], name: &[u8], first_nul: Option<usize>) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        let has_context = self.selection.before.max(self.selection.after) > 0 && !self.args.has("--passthru");
        if let Some(offset) = first_nul {
            if has_context || self.has_headings {
                return Err(self.args.refuse(format!("on the binary file {} (add -a)", name.as_bstr())));
            }
            if self.shows_names {
                output.extend([name, b": "].concat());
            }
            output.extend(format!("binary file matches (found \"\\0\" byte around offset {offset})\n").bytes());
            return Ok(output);
        }
        let mut lines = self.selection.with_context(text, selected);
        if selected.is_empty() {
            lines = all_as_context(text);
        }
        for (index, mut line) in lines.into_iter().enumerate() {
            if index == 0 && self.has_headings {
                output.extend(if self.has_printed { &b"\n"[..] } else { b"" });
                if self.shows_names {
                    self.add_name(&mut output, name, b'\n');
                }
            } else if line.starts_group && has_context && (index > 0 || self.has_printed) {
                output.extend(b"--\n");
            }
            // What matches in the context after the last line that `-m` allows is still shown as a match.
            if selected.last().is_some_and(|last| line.range.start > last.start) {
                line.is_selected = self.patterns.is_match(&text[line.range.clone()])? != self.selection.is_inverted;
            }
            for piece in self.pieces(text, &line)? {
                self.add_piece(&mut output, name, &line, &piece);
            }
        }
        Ok(output)
    }

    /// What is printed for `line`.
    fn pieces(&self, text: &[u8], line: &ShownLine) -> Result<Vec<OutputLine>> {
        let content = &text[line.range.clone()];
        let template = self.args.value("-r");
        let needs_matches = template.is_some() || self.shows_columns || self.args.has("-o");
        let has_matches = needs_matches && line.is_selected != self.selection.is_inverted;
        let matches =
            if has_matches { self.patterns.all_in(content, line.range.end < text.len())? } else { Vec::new() };
        // The line with its replacements, and where each match lies in that.
        let (mut shown, mut spans, mut copied) = (Vec::new(), Vec::new(), 0);
        for captures in &matches {
            let found = span(captures);
            shown.extend_from_slice(&content[copied..found.start]);
            copied = found.end;
            let start = shown.len();
            match template {
                Some(template) => self.patterns.expand(template, content, captures, &mut shown),
                None => shown.extend_from_slice(&content[found]),
            }
            spans.push(start..shown.len());
        }
        shown.extend_from_slice(&content[copied..]);
        let whole = |column| OutputLine { text: shown.clone(), column };
        Ok(match spans.first() {
            Some(_) if self.args.has("-o") => spans
                .into_iter()
                .map(|span| OutputLine { column: Some(span.start), text: shown[span].to_vec() })
                .collect(),
            Some(_) if self.args.has("--vimgrep") => spans.iter().map(|span| whole(Some(span.start))).collect(),
            first => vec![whole(first.map(|span| span.start))],
        })
        .map(|pieces| self.shorten(pieces, line, line.range.end < text.len()))
    }

    /// Leaves out the line if it is too long for `-M`, which counts its newline too.
    fn shorten(&self, pieces: Vec<OutputLine>, line: &ShownLine, is_terminated: bool) -> Vec<OutputLine> {
        if line.range.len() + usize::from(is_terminated) <= self.max_columns {
            return pieces;
        }
        let kind = if line.is_selected { "matching" } else { "context" };
        vec![OutputLine { text: format!("[Omitted long {kind} line]").into_bytes(), column: None }]
    }

    fn add_piece(&self, output: &mut Vec<u8>, name: &[u8], line: &ShownLine, piece: &OutputLine) {
        let mark = if line.is_selected { b':' } else { b'-' };
        if self.shows_names && !self.has_headings {
            self.add_name(output, name, mark);
        }
        let is_for_match = self.args.has("-o") || self.args.has("--vimgrep");
        let offset = match piece.column {
            Some(column) if is_for_match => line.range.start + column,
            _ => line.range.start,
        };
        let fields = [
            self.shows_numbers.then_some(line.number),
            match piece.column {
                Some(column) if self.shows_columns => Some(column + 1),
                _ => None,
            },
            self.args.has("-b").then_some(offset),
        ];
        for field in fields.into_iter().flatten() {
            push_terminated(output, field.to_string().as_bytes(), mark);
        }
        let is_trimmed = |byte: &&u8| self.args.has("--trim") && matches!(byte, b' ' | b'\t' | 11..=13);
        output.extend_from_slice(&piece.text[piece.text.iter().take_while(is_trimmed).count()..]);
        if !piece.text.ends_with(b"\n") {
            output.push(b'\n');
        }
    }

    fn add_name(&self, output: &mut Vec<u8>, name: &[u8], mark: u8) {
        push_terminated(output, name, if self.args.has("-0") { 0 } else { mark });
    }
}

/// Options that are refused together, since ripgrep 13 has ways of its own with each pair.
const CLASHES: [(&str, &str); 10] = [
    ("-M", "-o"),
    ("-M", "-r"),
    ("-M", "--column"),
    ("-M", "--vimgrep"),
    ("-M", "--trim"),
    ("--passthru", "-m"),
    ("--passthru", "-A"),
    ("--passthru", "-B"),
    ("--passthru", "-C"),
    ("-q", "--files-without-match"),
];

fn selection(args: &Args) -> Result<Selection> {
    // `-C` and the other two undo each other.
    let is_around = args.last_of(&["-A", "-B", "-C"]).is_some_and(|given| given.name == "-C");
    let since_around = args.options.rsplit(|given| given.name == "-C").next().unwrap_or_default();
    let context = |option: &str| match args.has("--passthru") {
        true => Ok(Some(usize::MAX)),
        false if is_around => args.number("-C"),
        false if since_around.iter().any(|given| given.name == option) => args.number(option),
        false => Ok(None),
    };
    let most = args.number("-m")?.unwrap_or(usize::MAX);
    if most == 0 {
        return Err(args.refuse("-m 0"));
    }
    let (before, after) = (context("-B")?.unwrap_or(0), context("-A")?.unwrap_or(0));
    Ok(Selection { is_inverted: args.has("-v"), most, before, after, terminator: b'\n' })
}

fn all_as_context(text: &[u8]) -> Vec<ShownLine> {
    let mut lines = Vec::new();
    let mut start = 0;
    for (index, line) in text.split_inclusive(|byte| *byte == b'\n').enumerate() {
        let range = start..start + line.strip_suffix(b"\n").unwrap_or(line).len();
        lines.push(ShownLine { range, number: index + 1, is_selected: false, starts_group: index == 0 });
        start += line.len();
    }
    lines
}
