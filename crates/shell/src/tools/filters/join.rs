//! `join`.

use std::cmp::Ordering;

use bstr::ByteSlice;

use super::comm::read_pair;
use super::input::{after_blanks, is_blank, lines, sole_value, width_option};
use crate::bytes::{decimal, push_terminated, split_while};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, unsupported};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "join",
    syntax: Syntax::Anywhere,
    options: "-t= -1= -2= -j= -a= -v= -e= -o= -i,--ignore-case --header --nocheck-order",
    run: join,
}];

/// The fields of one line.
type Row<'a> = Vec<&'a [u8]>;

/// One field of the output.
#[derive(Clone, Copy)]
enum Column {
    Key,
    Field { side: usize, index: usize },
}

struct Joiner<'a> {
    separator: u8,
    /// The index of the field to join on, in each file.
    keys: [usize; 2],
    ignores_case: bool,
    /// `None` for the key and then all the other fields.
    columns: Option<Vec<Column>>,
    filler: &'a [u8],
    output: Vec<u8>,
}

fn join(shell: &mut Shell, args: &Args) -> Result<u8> {
    let separator = match sole_value(args, "-t")?.map(|text| text.as_bytes()) {
        None => None,
        Some([byte]) if *byte != b'\n' => Some(*byte),
        Some(text) => return Err(args.refuse(format!("-t {}", text.as_bstr()))),
    };
    let mut shows_unpaired = [false, false];
    for number in args.values("-a").chain(args.values("-v")) {
        shows_unpaired[side_of(number).ok_or_else(|| args.refuse(format!("with the file number {number}")))?] = true;
    }
    let keys = key_indices(args)?;
    let texts = read_pair(shell, args)?;
    let files = texts.each_ref().map(|text| lines(text, b'\n').map(|it| fields(it, separator)).collect::<Vec<_>>());
    let mut joiner = Joiner {
        separator: separator.unwrap_or(b' '),
        keys,
        ignores_case: args.has("-i"),
        columns: columns(args, keys, &files)?,
        filler: sole_value(args, "-e")?.map_or(&[], |text| text),
        output: Vec::new(),
    };
    let mut rest = [&files[0][..], &files[1][..]];
    if args.has("--header") && rest.iter().any(|rows| !rows.is_empty()) {
        joiner.push(rest.each_mut().map(|rows| rows.split_off_first()));
    }
    let is_sorted =
        |side: usize| rest[side].is_sorted_by(|one, next| joiner.compare((side, one), (side, next)).is_le());
    let must_all_pair = !(args.has("--nocheck-order") || (is_sorted(0) && is_sorted(1)));
    let shows_pairs = !args.has("-v");
    while let Some(groups) = joiner.take_groups(&mut rest) {
        match groups {
            [[], _] | [_, []] if must_all_pair => return Err(unsupported("`join` on input that is not sorted")),
            [rows, []] if shows_unpaired[0] => {
                for row in rows {
                    joiner.push([Some(row), None]);
                }
            }
            [[], rows] if shows_unpaired[1] => {
                for row in rows {
                    joiner.push([None, Some(row)]);
                }
            }
            [left, right] if shows_pairs => {
                for one in left {
                    for other in right {
                        joiner.push([Some(one), Some(other)]);
                    }
                }
            }
            _ => {}
        }
    }
    shell.print(joiner.output);
    Ok(0)
}

fn side_of(number: &[u8]) -> Option<usize> {
    [b"1", b"2"].iter().position(|it| *it == number)
}

fn key_indices(args: &Args) -> Result<[usize; 2]> {
    match (width_option(args, "-j")?, width_option(args, "-1")?, width_option(args, "-2")?) {
        (Some(both), None, None) => Ok([both - 1; 2]),
        (None, one, other) => Ok([one, other].map(|number| number.unwrap_or(1) - 1)),
        _ => Err(args.refuse("-j with -1 or -2")),
    }
}

/// Reads `-o`. With `auto`, each file has as many fields as its first line.
fn columns(args: &Args, keys: [usize; 2], files: &[Vec<Row>; 2]) -> Result<Option<Vec<Column>>> {
    let Some(list) = sole_value(args, "-o")? else { return Ok(None) };
    if list == "auto" {
        return Ok(Some(all_columns(keys, files.each_ref().map(|rows| rows.first()))));
    }
    let column = |text: &[u8]| match text.split_once_str(".") {
        Some((file, field)) => Some(Column::Field { side: side_of(file)?, index: decimal(field)?.checked_sub(1)? }),
        None => (text == b"0").then_some(Column::Key),
    };
    let columns: Option<Vec<Column>> = list.split(|byte| b", ".contains(byte)).map(column).collect();
    match columns {
        Some(columns) if args.count("-o") == 1 => Ok(Some(columns)),
        _ => Err(args.refuse(format!("-o {list}"))),
    }
}

fn all_columns(keys: [usize; 2], rows: [Option<&Row>; 2]) -> Vec<Column> {
    let mut columns = vec![Column::Key];
    for (side, row) in rows.iter().enumerate() {
        let others = (0..row.map_or(0, Vec::len)).filter(|index| *index != keys[side]);
        columns.extend(others.map(|index| Column::Field { side, index }));
    }
    columns
}

/// Without a separator, blanks at the end of a line make one empty field.
fn fields(line: &[u8], separator: Option<u8>) -> Row<'_> {
    let mut rest = if separator.is_some() { line } else { after_blanks(line) };
    if rest.is_empty() {
        return Vec::new();
    }
    if let Some(separator) = separator {
        return line.split(|byte| *byte == separator).collect();
    }
    let mut fields = Vec::new();
    loop {
        let (field, after) = split_while(rest, |byte| !is_blank(byte));
        fields.push(field);
        if after.is_empty() {
            return fields;
        }
        rest = after_blanks(after);
    }
}

impl Joiner<'_> {
    /// Compares the keys of two rows, each with the side that it is from.
    fn compare(&self, one: (usize, &Row), other: (usize, &Row)) -> Ordering {
        let [one, other] = [one, other].map(|(side, row)| row.get(self.keys[side]).copied().unwrap_or_default());
        if self.ignores_case { one.to_ascii_uppercase().cmp(&other.to_ascii_uppercase()) } else { one.cmp(other) }
    }

    /// Takes from each file the next rows that have the lower of the two next keys.
    fn take_groups<'r>(&self, rest: &mut [&'r [Row<'r>]; 2]) -> Option<[&'r [Row<'r>]; 2]> {
        let heads = (0..2).filter_map(|side| Some((side, rest[side].first()?)));
        let lowest = heads.min_by(|one, other| self.compare(*one, *other))?;
        Some([0, 1].map(|side| {
            let length = rest[side].iter().take_while(|row| self.compare((side, row), lowest).is_eq()).count();
            rest[side].split_off(..length).unwrap_or_default()
        }))
    }

    fn push(&mut self, rows: [Option<&Row>; 2]) {
        let columns = self.columns.clone().unwrap_or_else(|| all_columns(self.keys, rows));
        let key_side = usize::from(rows[0].is_none());
        for column in columns {
            let (side, index) = match column {
                Column::Key => (key_side, self.keys[key_side]),
                Column::Field { side, index } => (side, index),
            };
            let field = rows[side].and_then(|row| row.get(index)).filter(|field| !field.is_empty());
            push_terminated(&mut self.output, field.unwrap_or(&self.filler), self.separator);
        }
        self.output.pop();
        self.output.push(b'\n');
    }
}
