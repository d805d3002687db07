//! Parsing a script. A mistake in it is refused like a form that is missing.

use std::collections::HashMap;
use std::rc::Rc;

use bstr::{BString, ByteSlice};

use super::script::{Address, Instruction, RangeEnd, RegexOrLast, SedAction, SedCondition, SedScript};
use super::substitute::{ReplacementText, Substitution};
use super::text::{self, Parsed};
use crate::bytes::{eat, is_space, take_while};
use crate::regex::{Dialect, Flags, Regex};
use crate::stop::{Result, Stop, unsupported};

/// Parses a whole script. `has_nul_lines` is for `-z`.
pub(super) fn parse(whole: &[u8], dialect: Dialect, has_nul_lines: bool) -> Result<SedScript> {
    let is_quiet = whole == b"#n" || whole.starts_with(b"#n\n");
    let mut parser = SedParser {
        whole,
        rest: whole,
        dialect,
        has_nul_lines,
        script: SedScript { instructions: Vec::new(), written_files: Vec::new(), is_quiet },
        open_blocks: Vec::new(),
        labels: HashMap::new(),
        jumps: Vec::new(),
    };
    loop {
        take_while(&mut parser.rest, |byte| is_space(byte) || byte == b';');
        if parser.rest.is_empty() {
            return parser.finish();
        }
        parser.instruction()?;
    }
}

struct SedParser<'a> {
    whole: &'a [u8],
    rest: &'a [u8],
    dialect: Dialect,
    has_nul_lines: bool,
    script: SedScript,
    open_blocks: Vec<usize>,
    labels: HashMap<&'a [u8], usize>,
    /// The index of each jump, with its label.
    jumps: Vec<(usize, &'a [u8])>,
}

impl<'a> SedParser<'a> {
    fn refuse(&self, why: &str) -> Stop {
        unsupported(format!("the `sed` script `{:.80}`, which has {why}", self.whole.to_str_lossy()))
    }

    /// Runs one of the readers in `text` on what is left.
    fn take_with<T>(&mut self, take: impl FnOnce(&mut &'a [u8]) -> Parsed<T>) -> Result<T> {
        take(&mut self.rest).map_err(|why| self.refuse(why))
    }

    fn skip_blanks(&mut self) {
        take_while(&mut self.rest, |byte| byte == b' ' || byte == b'\t');
    }

    /// Takes `wanted` if it comes next after any blanks.
    fn eat(&mut self, wanted: u8) -> bool {
        self.skip_blanks();
        eat(&mut self.rest, [wanted])
    }

    fn number(&mut self) -> Result<Option<usize>> {
        self.skip_blanks();
        match take_while(&mut self.rest, |byte| byte.is_ascii_digit()) {
            [] => Ok(None),
            digits => digits.to_str_lossy().parse().map(Some).map_err(|_| self.refuse("too large a number")),
        }
    }

    fn expect_number(&mut self) -> Result<usize> {
        self.number()?.ok_or_else(|| self.refuse("an address that lacks its number"))
    }

    fn finish(mut self) -> Result<SedScript> {
        if !self.open_blocks.is_empty() {
            return Err(self.refuse("a `{` without its `}`"));
        }
        self.labels.insert(b"", self.script.instructions.len());
        for &(index, label) in &self.jumps {
            let found = *self.labels.get(label).ok_or_else(|| self.refuse("a jump to no label"))?;
            if let SedAction::Jump(target, _) = &mut self.script.instructions[index].action {
                *target = found;
            }
        }
        Ok(self.script)
    }

    fn instruction(&mut self) -> Result<()> {
        let condition = self.condition()?;
        let index = self.script.instructions.len();
        self.skip_blanks();
        let letter = *self.rest.split_off_first().ok_or_else(|| self.refuse("an address without a command"))?;
        match letter {
            b'#' | b':' | b'}' if condition.start.is_some() => return Err(self.refuse("an address before no command")),
            b'q' | b'Q' if condition.end.is_some() => return Err(self.refuse("a range before `q`")),
            b'#' => drop(take_while(&mut self.rest, |byte| byte != b'\n')),
            b':' => {
                let label = self.label();
                if label.is_empty() || self.labels.insert(label, index).is_some() {
                    return Err(self.refuse("an empty or a repeated label"));
                }
            }
            b'}' => {
                let opening = self.open_blocks.pop().ok_or_else(|| self.refuse("a `}` without its `{`"))?;
                self.script.instructions[opening].action = SedAction::Block(index);
                self.end_of_command()?;
            }
            _ => {
                let action = self.action(letter, index)?;
                self.script.instructions.push(Instruction { condition, action });
            }
        }
        Ok(())
    }

    fn action(&mut self, letter: u8, index: usize) -> Result<SedAction> {
        let action = match letter {
            b'{' => {
                self.open_blocks.push(index);
                return Ok(SedAction::Block(index));
            }
            b'b' | b't' | b'T' => {
                let label = self.label();
                self.jumps.push((index, label));
                return Ok(SedAction::Jump(index, (letter != b'b').then_some(letter == b't')));
            }
            // `$a\` adds nothing but a missing newline.
            b'a' if self.rest.trim_ascii_start() == b"\\" => {
                self.rest = &[];
                SedAction::Append(Vec::new())
            }
            b'a' => SedAction::Append(self.lines()?),
            b'i' => SedAction::Insert(self.lines()?),
            b'c' => SedAction::Change(self.lines()?),
            b'r' => SedAction::AppendFile(self.file_name()?),
            b'R' => SedAction::AppendLineOf(self.file_name()?),
            b'w' => SedAction::Write(self.written_file()?),
            b'W' => SedAction::WriteFirstLine(self.written_file()?),
            b's' => SedAction::Substitute(self.substitution()?),
            b'y' => self.translation()?,
            b'l' => SedAction::List(self.number()?),
            b'q' | b'Q' => SedAction::Quit { status: self.number()?.unwrap_or(0) as u8, prints: letter == b'q' },
            _ if b"=dDFgGhHnNpPxz".contains(&letter) => SedAction::Plain(letter),
            _ => return Err(self.refuse(&format!("the command `{}`", [letter].escape_ascii()))),
        };
        self.end_of_command()?;
        Ok(action)
    }

    fn end_of_command(&mut self) -> Result<()> {
        self.skip_blanks();
        match self.rest {
            [] | [b'\n' | b';' | b'}' | b'#', ..] => Ok(()),
            _ => Err(self.refuse("extra characters after a command")),
        }
    }

    fn condition(&mut self) -> Result<SedCondition> {
        let start = self.address()?;
        let end = if start.is_some() && self.eat(b',') { Some(self.end()?) } else { None };
        if matches!(start, Some(Address::Line(0))) && !matches!(end, Some(RangeEnd::At(Address::Matching(_)))) {
            return Err(self.refuse("the line 0"));
        }
        Ok(SedCondition { start, end, is_negated: self.eat(b'!') })
    }

    fn end(&mut self) -> Result<RangeEnd> {
        if self.eat(b'+') {
            Ok(RangeEnd::After(self.expect_number()?))
        } else if self.eat(b'~') {
            Ok(RangeEnd::AtMultipleOf(self.expect_number()?))
        } else {
            self.address()?.map(RangeEnd::At).ok_or_else(|| self.refuse("a range without an end"))
        }
    }

    fn address(&mut self) -> Result<Option<Address>> {
        if let Some(first) = self.number()? {
            let step = if self.eat(b'~') { self.expect_number()? } else { 0 };
            return Ok(Some(if step == 0 { Address::Line(first) } else { Address::Every { first, step } }));
        }
        if self.eat(b'$') {
            return Ok(Some(Address::Last));
        }
        if !self.rest.starts_with(b"/") && !self.eat(b'\\') {
            return Ok(None);
        }
        let delimiter = self.delimiter()?;
        let pattern = self.take_with(|rest| text::take_delimited(rest, delimiter, true))?;
        let mut flags = Flags::default();
        loop {
            if self.eat(b'I') {
                flags.ignores_case = true;
            } else if self.eat(b'M') {
                flags.is_multiline = true;
            } else {
                return Ok(Some(Address::Matching(self.search(&pattern, flags)?)));
            }
        }
    }

    fn delimiter(&mut self) -> Result<u8> {
        let is_usable = |byte: &u8| byte.is_ascii() && !b"\\\n[]".contains(byte);
        self.rest.split_off_first().copied().filter(is_usable).ok_or_else(|| self.refuse("no usable delimiter"))
    }

    fn search(&self, pattern: &[u8], flags: Flags) -> Result<RegexOrLast> {
        if flags.is_multiline && self.has_nul_lines {
            return Err(self.refuse("the flag `M` under -z"));
        }
        if pattern.is_empty() {
            let has_flags = flags.ignores_case || flags.is_multiline;
            return if has_flags { Err(self.refuse("flags on an empty regular expression")) } else { Ok(None) };
        }
        let keep = |byte, bytes: &mut Vec<u8>| {
            bytes.extend([b'\\', byte]);
            Ok(())
        };
        let pattern = text::unescape(pattern, keep).map_err(|why| self.refuse(why))?;
        Ok(Some(Rc::new(Regex::any_of(&[&pattern], self.dialect, flags)?)))
    }

    fn label(&mut self) -> &'a [u8] {
        self.skip_blanks();
        take_while(&mut self.rest, |byte| !b" \t\n;}#".contains(&byte))
    }

    fn lines(&mut self) -> Result<Vec<u8>> {
        self.skip_blanks();
        if matches!(self.rest, [] | [b'\n', ..] | [b'\\']) {
            return Err(self.refuse("`a`, `i` or `c` without a text"));
        }
        self.take_with(text::take_lines)
    }

    fn file_name(&mut self) -> Result<BString> {
        self.skip_blanks();
        let name = take_while(&mut self.rest, |byte| byte != b'\n');
        if name.is_empty() { Err(self.refuse("a command that lacks its file")) } else { Ok(name.into()) }
    }

    fn written_file(&mut self) -> Result<usize> {
        let name = self.file_name()?;
        let files = &mut self.script.written_files;
        Ok(files.iter().position(|file| *file == name).unwrap_or_else(|| {
            files.push(name);
            files.len() - 1
        }))
    }

    fn substitution(&mut self) -> Result<Substitution> {
        let delimiter = self.delimiter()?;
        let pattern = self.take_with(|rest| text::take_delimited(rest, delimiter, true))?;
        let replacement =
            self.take_with(|rest| ReplacementText::parse(&text::take_delimited(rest, delimiter, false)?))?;
        let mut flags = Flags::default();
        let (mut is_global, mut prints, mut first, mut file) = (false, false, None, None);
        loop {
            if !is_global && self.eat(b'g') {
                is_global = true;
            } else if !prints && self.eat(b'p') {
                prints = true;
            } else if self.eat(b'i') || self.eat(b'I') {
                flags.ignores_case = true;
            } else if self.eat(b'm') || self.eat(b'M') {
                flags.is_multiline = true;
            } else if self.eat(b'w') {
                file = Some(self.written_file()?);
            } else if self.eat(b'e') {
                return Err(self.refuse("the flag `e`"));
            } else if first.is_none() && self.rest.first().is_some_and(u8::is_ascii_digit) {
                first = self.number()?;
            } else {
                break;
            }
        }
        // A script that was saved with CRLF works where its lines end in `s`.
        if self.rest.starts_with(b"\r\n") {
            self.rest = &self.rest[1..];
        }
        let search = self.search(&pattern, flags)?;
        if first == Some(0) || search.as_ref().is_some_and(|regex| replacement.last_group > regex.groups()) {
            return Err(self.refuse("a number in `s` that names no match or no group"));
        }
        Ok(Substitution { search, replacement, first: first.unwrap_or(1), is_global, prints, file })
    }

    fn translation(&mut self) -> Result<SedAction> {
        let delimiter = self.delimiter()?;
        let from = self.take_with(|rest| text::take_characters(rest, delimiter))?;
        let to = self.take_with(|rest| text::take_characters(rest, delimiter))?;
        if from.len() != to.len() {
            return Err(self.refuse("lists of different lengths in `y`"));
        }
        Ok(SedAction::Translate(from.into_iter().zip(to).collect()))
    }
}
