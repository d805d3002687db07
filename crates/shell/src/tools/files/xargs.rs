//! `xargs`.

use bstr::{BStr, BString, ByteSlice};

use super::batch::{self, CommandBatch};
use super::quoting::{in_curly_quotes, quoted, quoted_if_needed};
use crate::command::Command;
use crate::escapes::{Dialect, unescape};
use crate::files::Stream;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "xargs",
    syntax: Syntax::Leading,
    options: "-0,--null -d,--delimiter= -a,--arg-file= -n,--max-args= -L= -I= -i,--replace? -r,--no-run-if-empty \
        -t,--verbose -P,--max-procs=",
    run: xargs,
}];

const STATUS_OF_FAILED_COMMAND: u8 = 123;
const STATUS_OF_ABORT: u8 = 124;

/// How much of the input one command gets.
#[derive(Clone, Copy)]
enum CommandShare<'a> {
    All,
    Items(usize),
    Lines(usize),
    /// One line, in the place of this text.
    InPlaceOf(&'a BStr),
}

/// One argument from the input.
struct Item {
    text: BString,
    ends_line: bool,
}

/// The input, as far as it can be read.
#[derive(Default)]
struct XargsInput {
    items: Vec<Item>,
    /// The quote that follows them and is never closed.
    open_quote: Option<u8>,
}

struct Runner<'a> {
    args: &'a Args,
    has_run: bool,
    status: u8,
}

fn xargs(shell: &mut Shell, args: &Args) -> Result<u8> {
    // The commands run in turn, which is one of the orders that `-P` allows.
    args.number::<u16>("-P")?;
    let share = share(shell, args)?;
    let input = read_input(shell, args, matches!(share, CommandShare::InPlaceOf(_)))?;
    let command = if args.operands.is_empty() { &["echo".into()] } else { &args.operands[..] };
    let mut runner = Runner { args, has_run: false, status: 0 };
    if let CommandShare::InPlaceOf(marker) = share {
        for item in input.items {
            let mut words = vec![command[0].clone()];
            words.extend(command[1..].iter().map(|word| BString::from(word.replace(marker, &item.text))));
            runner.run(shell, &words)?;
        }
    } else {
        let mut rest = runner.run_full_batches(shell, command, input.items, share)?;
        let runs_anyway = !runner.has_run && !args.has("-r") && input.open_quote.is_none();
        if input.open_quote.is_some() && matches!(share, CommandShare::Lines(_)) {
            return Err(args.refuse("-L with a quote that is not closed"));
        } else if rest.waiting() > 0 || runs_anyway {
            runner.run(shell, &rest.take())?;
        }
    }
    let Some(quote) = input.open_quote else { return Ok(runner.status) };
    let kind = if quote == b'"' { "double" } else { "single" };
    Err(failed(
        1,
        format!("unmatched {kind} quote; by default quotes are special to xargs unless you use the -0 option"),
    ))
}

/// Reads `-n`, `-L` and `-I`, of which the last counts.
fn share<'a>(shell: &mut Shell, args: &'a Args) -> Result<CommandShare<'a>> {
    let mut share = CommandShare::All;
    for given in &args.options {
        let value = given.value.as_ref().map_or(b"{}".as_bstr(), |value| value.as_bstr());
        let refusal = || args.refuse(format!("{} '{value}'", given.name));
        let count = || value.to_str_lossy().parse().ok().filter(|count| *count > 0).ok_or_else(refusal);
        let next = match given.name {
            "-n" => CommandShare::Items(count()?),
            "-L" => CommandShare::Lines(count()?),
            "-I" | "-i" if value.is_empty() => return Err(refusal()),
            "-I" | "-i" => CommandShare::InPlaceOf(value),
            _ => continue,
        };
        match (share, next) {
            (CommandShare::InPlaceOf(_), CommandShare::Items(1)) => continue,
            (CommandShare::Items(_), CommandShare::InPlaceOf(_)) => shell.complain(
                "warning: options --max-args and --replace/-I/-i are mutually exclusive, \
                ignoring previous --max-args value",
            ),
            (CommandShare::All, _) => {}
            _ if std::mem::discriminant(&share) == std::mem::discriminant(&next) => {}
            _ => return Err(args.refuse("with more than one of -n, -L and -I")),
        }
        share = next;
    }
    Ok(share)
}

fn read_input(shell: &mut Shell, args: &Args, takes_whole_lines: bool) -> Result<XargsInput> {
    let delimiter = delimiter(args)?;
    let file = args.value("-a").unwrap_or(b"-".as_bstr());
    let bytes = shell.read_input(file).map_err(|error| match error {
        crate::FileError::IsAFolder => args.refuse("-a with a folder"),
        error => failed(1, format!("Cannot open input file {}: {error}", in_curly_quotes(file))),
    })?;
    if delimiter != Some(0) && bytes.contains(&0) {
        return Err(args.refuse("without -0 on input that has a NUL"));
    }
    let Some(delimiter) = delimiter else { return Ok(split_words(&bytes, takes_whole_lines)) };
    let item = |text: &[u8]| Item { text: text.strip_suffix(&[delimiter]).unwrap_or(text).into(), ends_line: true };
    Ok(XargsInput { items: bytes.split_inclusive(|byte| *byte == delimiter).map(item).collect(), open_quote: None })
}

fn delimiter(args: &Args) -> Result<Option<u8>> {
    let Some(given) = args.last_of(&["-0", "-d"]) else { return Ok(None) };
    let Some(text) = &given.value else { return Ok(Some(0)) };
    let is_known_escape = matches!(text.as_bytes(), [b'\\', next, ..] if b"abfnrtv\\x01234567".contains(next));
    let bytes = if is_known_escape { unescape(text, Dialect::Format).bytes } else { text.to_vec() };
    match bytes[..] {
        [byte] if byte.is_ascii() => Ok(Some(byte)),
        _ => Err(args.refuse(format!("-d '{text}'"))),
    }
}

/// Splits at newlines and, unless `takes_whole_lines`, at blanks. Quotes and backslashes keep text together.
fn split_words(bytes: &[u8], takes_whole_lines: bool) -> XargsInput {
    let is_blank = |byte: u8| byte == b' ' || byte == b'\t';
    let mut input = XargsInput::default();
    let mut rest = bytes;
    loop {
        rest = &rest[rest.find_not_byteset(b" \t\n\r\x0b\x0c").unwrap_or(rest.len())..];
        let mut text = BString::default();
        let mut previous = 0;
        let ends_line = loop {
            let Some(&byte) = rest.split_off_first() else {
                // An empty word that only the end of the input ends does not count.
                if !text.is_empty() {
                    input.items.push(Item { text, ends_line: false });
                }
                return input;
            };
            match byte {
                // A blank at the end of a line joins the next line to it.
                b'\n' => break !is_blank(previous),
                _ if is_blank(byte) && !takes_whole_lines => break false,
                b'\\' => text.extend(rest.split_off_first()),
                b'\'' | b'"' => {
                    let end = rest.find_byteset([byte, b'\n']);
                    let Some(end) = end.filter(|end| rest[*end] == byte) else {
                        let stands_alone = text.is_empty() && rest.is_empty();
                        input.open_quote = (!stands_alone).then_some(byte);
                        return input;
                    };
                    text.extend(&rest[..end]);
                    rest = &rest[end + 1..];
                }
                _ => text.push(byte),
            }
            previous = bytes[bytes.len() - rest.len() - 1];
        };
        input.items.push(Item { text, ends_line });
    }
}

impl Runner<'_> {
    /// Runs the command for each full share of `items`, and gives what is left.
    fn run_full_batches(
        &mut self,
        shell: &mut Shell,
        command: &[BString],
        items: Vec<Item>,
        share: CommandShare,
    ) -> Result<CommandBatch> {
        let mut batch = CommandBatch::new(command);
        let mut lines = 0;
        for Item { text, ends_line } in items {
            if batch.is_too_full_for(&text) && !matches!(share, CommandShare::Lines(_)) {
                self.run(shell, &batch.take())?;
            }
            batch.push(text);
            lines += usize::from(ends_line);
            let is_full = match share {
                CommandShare::Items(count) => batch.waiting() == count,
                CommandShare::Lines(count) => lines == count,
                CommandShare::All | CommandShare::InPlaceOf(_) => false,
            };
            if is_full {
                self.run(shell, &batch.take())?;
                lines = 0;
            }
        }
        Ok(batch)
    }

    fn run(&mut self, shell: &mut Shell, words: &[BString]) -> Result<()> {
        if self.args.has("-t") {
            let show = |word: &BString| {
                // Here a colon needs no quotes.
                let plain = word.replace(":", "_");
                if quoted_if_needed(&plain).as_bytes() == plain { word.to_string() } else { quoted(word) }
            };
            shell.print_error(words.iter().map(show).collect::<Vec<_>>().join(" ") + "\n");
        }
        let has_taken_input = self.args.value("-a").is_none_or(|file| file == "-");
        let status = batch::run(shell, words, |shell| {
            if has_taken_input {
                shell.state.descriptors.insert(0, Stream::Null.into_descriptor());
            }
        })?;
        self.has_run = true;
        let name = &words[0];
        match status {
            0 => {}
            // The real one tells a script that could not start from one that ends so, and stops only at the first.
            126 | 127 if name.contains(&b'/') => return Err(self.args.refuse(format!("{name}, which may not start"))),
            255 if self.args.has("-P") => return Err(self.args.refuse("-P with a command that ends with 255")),
            255 => return Err(failed(STATUS_OF_ABORT, format!("{name}: exited with status 255; aborting"))),
            _ => self.status = STATUS_OF_FAILED_COMMAND,
        }
        Ok(())
    }
}
