//! `read` and `mapfile`.

use bstr::BString;

use super::declare::variable_name;
use crate::command::Command;
use crate::expand::Separators;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, unsupported};

pub(super) static COMMANDS: &[Command] = &[
    Command { name: "read", syntax: Syntax::Leading, options: "-r -a= -d= -u=", run: read },
    Command { name: "mapfile", syntax: Syntax::Leading, options: "-t -d=", run: mapfile },
    Command { name: "readarray", syntax: Syntax::Leading, options: "-t -d=", run: mapfile },
];

/// One byte of a line.
#[derive(Clone, Copy)]
struct Taken {
    byte: u8,
    /// A backslash stood before it, so that it separates nothing.
    is_escaped: bool,
}

fn delimiter(args: &Args) -> u8 {
    args.value("-d").map_or(b'\n', |text| text.first().copied().unwrap_or(0))
}

fn read(shell: &mut Shell, args: &Args) -> Result<u8> {
    if args.options.iter().any(|given| given.name != "-r") || args.operands.is_empty() {
        shell.state.grammar.only_in_bash("any form of `read` but `read -r name...`")?;
    }
    let names = args.operands.iter().map(|word| variable_name(word)).collect::<Result<Vec<_>>>()?;
    let (line, is_ended) = take_line(shell, args)?;
    let separators = shell.separators()?;
    let mut rest = Splitter { line: &line, separators: &separators };
    rest.skip_spaces();
    if let Some(array) = args.value("-a") {
        let fields: Vec<_> = std::iter::from_fn(|| (!rest.line.is_empty()).then(|| rest.field())).collect();
        shell.set_list(&variable_name(array)?, fields)?;
    } else if let Some((last, names)) = names.split_last() {
        for name in names {
            shell.set_variable(name, rest.field())?;
        }
        shell.set_variable(last, rest.remainder())?;
    } else {
        shell.set_variable("REPLY", text(&line))?;
    }
    Ok(u8::from(!is_ended))
}

/// A line without its delimiter, and whether it had one.
fn take_line(shell: &mut Shell, args: &Args) -> Result<(Vec<Taken>, bool)> {
    let descriptor = args.number("-u")?.unwrap_or(0);
    let delimiter = delimiter(args);
    let is_raw = args.has("-r");
    let mut line = Vec::new();
    loop {
        let record = shell.take_record(descriptor, delimiter);
        refuse_broken_character(&record, delimiter)?;
        let mut bytes = record.iter().copied();
        while let Some(byte) = bytes.next() {
            if byte == delimiter {
                return Ok((line, true));
            } else if byte == b'\\' && !is_raw {
                let escaped = bytes.next().filter(|next| !matches!(next, b'\n' | 0));
                line.extend(escaped.map(|byte| Taken { byte, is_escaped: true }));
            } else if byte != 0 {
                line.push(Taken { byte, is_escaped: false });
            }
        }
        if record.last() != Some(&delimiter) {
            return Ok((line, false));
        }
    }
}

/// Bash takes the byte after the start of a character for part of it, and so can read past the end of the line.
fn refuse_broken_character(record: &[u8], delimiter: u8) -> Result<()> {
    let Some(line) = record.strip_suffix(&[delimiter]) else { return Ok(()) };
    let broken_end = line.utf8_chunks().last().map(|chunk| chunk.invalid()).unwrap_or_default();
    if broken_end.first().is_some_and(|first| *first >= 0xc2) {
        return Err(unsupported("`read` of a line that ends in a byte that is not UTF-8"));
    }
    Ok(())
}

fn text(taken: &[Taken]) -> BString {
    taken.iter().map(|taken| taken.byte).collect()
}

/// What is left of a line that is being split into fields.
#[derive(Clone, Copy)]
struct Splitter<'a> {
    line: &'a [Taken],
    separators: &'a Separators,
}

impl Splitter<'_> {
    fn is_space(&self, taken: &Taken) -> bool {
        !taken.is_escaped && self.separators.has_as_space(taken.byte)
    }

    fn is_separator(&self, taken: &Taken) -> bool {
        !taken.is_escaped && self.separators.has(taken.byte)
    }

    fn skip_spaces(&mut self) {
        self.line = &self.line[self.line.iter().take_while(|taken| self.is_space(taken)).count()..];
    }

    /// Takes a field, and what separates it from the next.
    fn field(&mut self) -> BString {
        let (field, rest) = self.line.split_at(self.line.iter().take_while(|it| !self.is_separator(it)).count());
        self.line = rest;
        self.skip_spaces();
        if self.line.first().is_some_and(|taken| self.is_separator(taken)) {
            self.line = &self.line[1..];
            self.skip_spaces();
        }
        text(field)
    }

    /// What the last name gets: the one field that is left, or all of several with their separators.
    fn remainder(&self) -> BString {
        let mut ahead = *self;
        let field = ahead.field();
        if ahead.line.is_empty() {
            return field;
        }
        let trailing = self.line.iter().rev().take_while(|taken| self.is_space(taken)).count();
        text(&self.line[..self.line.len() - trailing])
    }
}

fn mapfile(shell: &mut Shell, args: &Args) -> Result<u8> {
    shell.state.grammar.only_in_bash("`mapfile`")?;
    let name = args.operands.first().map_or(Ok("MAPFILE".to_owned()), |word| variable_name(word))?;
    let (input, delimiter) = (shell.take_input(), delimiter(args));
    let mut items = Vec::new();
    for record in input.split_inclusive(|byte| *byte == delimiter) {
        let record = match record.strip_suffix(&[delimiter]) {
            Some(trimmed) if args.has("-t") => trimmed,
            _ => record,
        };
        // As in C, the text ends at a zero byte.
        items.push(record.split(|byte| *byte == 0).next().unwrap_or_default().into());
    }
    shell.set_list(&name, items)?;
    Ok(0)
}
