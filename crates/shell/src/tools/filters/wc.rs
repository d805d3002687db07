//! `wc`.

use bstr::{BString, ByteSlice};

use super::characters::{is_printable, width};
use super::input::complain_of;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, unsupported};
use crate::tools::files::quoting::quoted_if_needed;
use crate::{FileError, Kind};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "wc",
    syntax: Syntax::Anywhere,
    options: "-l,--lines -w,--words -m,--chars -c,--bytes -L,--max-line-length",
    run: wc,
}];

/// One column of the output.
#[derive(Clone, Copy, PartialEq, Eq)]
enum CountColumn {
    Lines,
    Words,
    Characters,
    Bytes,
    WidestLine,
}

/// The columns in their order, each with its option.
const MEASURES: [(&str, CountColumn); 5] = [
    ("-l", CountColumn::Lines),
    ("-w", CountColumn::Words),
    ("-m", CountColumn::Characters),
    ("-c", CountColumn::Bytes),
    ("-L", CountColumn::WidestLine),
];
/// How wide a column is at least if the size of an input cannot be known beforehand.
const WIDTH_FOR_PIPES: usize = 7;

fn wc(shell: &mut Shell, args: &Args) -> Result<u8> {
    shell.only_describe();
    let mut measures: Vec<CountColumn> =
        MEASURES.iter().filter(|(name, _)| args.has(name)).map(|(_, it)| *it).collect();
    if measures.is_empty() {
        measures = vec![CountColumn::Lines, CountColumn::Words, CountColumn::Bytes];
    }
    let operands = args.inputs();
    let is_one_number = operands.len() == 1 && measures.len() == 1;
    let column_width = if is_one_number { 1 } else { column_width(shell, &operands) };
    let mut totals = vec![0; measures.len()];
    let mut status = 0;
    for operand in &operands {
        let bytes = match shell.read_input(operand) {
            Ok(bytes) => bytes,
            Err(error) => {
                status = complain_of(shell, operand, &error);
                if error != FileError::IsAFolder {
                    continue;
                }
                Vec::new()
            }
        };
        let counts = measures.iter().map(|measure| measure.take(&bytes)).collect::<Result<Vec<_>>>()?;
        for ((total, count), measure) in totals.iter_mut().zip(&counts).zip(&measures) {
            *total = if *measure == CountColumn::WidestLine { *count.max(total) } else { *total + count };
        }
        let name = if operand.contains(&b'\n') { quoted_if_needed(operand).into() } else { operand.clone() };
        let name = (!args.operands.is_empty()).then_some(name.as_bytes());
        shell.print_line(row(&counts, column_width, name));
    }
    if operands.len() > 1 {
        shell.print_line(row(&totals, column_width, Some(b"total")));
    }
    Ok(status)
}

/// Room for the sum of the inputs' sizes, which no count can pass.
fn column_width(shell: &mut Shell, operands: &[BString]) -> usize {
    let mut least = 1;
    let mut size = 0;
    for operand in operands {
        match shell.stat(if operand == "-" { b"/dev/stdin" } else { operand }) {
            Ok(stat) if stat.kind == Kind::File => size += stat.size,
            Ok(_) => least = WIDTH_FOR_PIPES,
            Err(_) => {}
        }
    }
    size.to_string().len().max(least)
}

fn row(counts: &[usize], column_width: usize, name: Option<&[u8]>) -> Vec<u8> {
    let mut cells: Vec<BString> = counts.iter().map(|count| format!("{count:column_width$}").into()).collect();
    cells.extend(name.map(BString::from));
    bstr::join(" ", cells)
}

impl CountColumn {
    fn take(self, bytes: &[u8]) -> Result<usize> {
        match self {
            Self::Lines => Ok(bytes.find_iter(b"\n").count()),
            Self::Words => Ok(count_words(bytes)),
            Self::Characters => count_characters(bytes),
            Self::Bytes => Ok(bytes.len()),
            Self::WidestLine => widest_line(bytes),
        }
    }
}

/// The characters of `bytes`, without what is not UTF-8.
fn characters(bytes: &[u8]) -> impl Iterator<Item = char> {
    <[u8]>::utf8_chunks(bytes).flat_map(|chunk| chunk.valid().chars())
}

fn count_characters(bytes: &[u8]) -> Result<usize> {
    // glibc takes these for characters past the end of Unicode.
    let is_past_unicode = |pair: &[u8]| matches!(pair, [0xf4, 0x90..=0xbf] | [0xf5..=0xfd, 0x80..=0xbf]);
    if !bytes.is_utf8() && bytes.windows(2).any(is_past_unicode) {
        return Err(unsupported("`wc -m` on binary data"));
    }
    Ok(characters(bytes).count())
}

/// A character that does not print neither starts a word nor ends one.
fn count_words(bytes: &[u8]) -> usize {
    const WORD_JOINER: char = '\u{2060}';
    let mut words = 0;
    let mut is_in_word = false;
    for character in characters(bytes) {
        let is_space = character.is_whitespace() || character == WORD_JOINER;
        if is_space && (character.is_ascii() || is_printable(character)) {
            is_in_word = false;
        } else if !is_in_word && is_printable(character) {
            is_in_word = true;
            words += 1;
        }
    }
    words
}

fn widest_line(bytes: &[u8]) -> Result<usize> {
    let mut widest = 0;
    let mut column = 0;
    for character in characters(bytes) {
        match character {
            '\n' | '\r' | '\x0c' => column = 0,
            '\t' => column += 8 - column % 8,
            _ if is_printable(character) => column += width(character)?,
            _ => {}
        }
        widest = widest.max(column);
    }
    Ok(widest)
}
