//! `sort`. In `C.UTF-8`, text is ordered by its bytes.

mod key;
mod value;
mod version;

use std::cmp::Ordering;

use bstr::ByteSlice;

use self::key::Key;
use self::value::SortValue;
use super::input::{line_end, lines, sole_value};
use crate::FileError;
use crate::bytes::push_terminated;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};
use crate::tools::files::quoting::quoted_if_needed;

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "sort",
    syntax: Syntax::Anywhere,
    options: "-b,--ignore-leading-blanks -d,--dictionary-order -f,--ignore-case -g,--general-numeric-sort \
        -h,--human-numeric-sort -i,--ignore-nonprinting -M,--month-sort -n,--numeric-sort -r,--reverse \
        -V,--version-sort -k,--key= -t,--field-separator= -s,--stable -u,--unique -o,--output= -c,--check -C \
        -m,--merge -z,--zero-terminated",
    run: sort,
}];

const TROUBLE: u8 = 2;

fn sort(shell: &mut Shell, args: &Args) -> Result<u8> {
    let order = Order::of(args)?;
    let output = sole_value(args, "-o")?;
    let checks = args.has("-c") || args.has("-C");
    if checks && (output.is_some() || args.operands.len() > 1 || args.has("-c") == args.has("-C")) {
        return Err(args.refuse("-c with other files"));
    }
    let inputs = read_inputs(shell, args)?;
    let end = line_end(args);
    let mut table = KeyedLines { order: &order, lines: Vec::new(), values: Vec::new() };
    for input in &inputs {
        let first = table.lines.len();
        table.add(lines(input, end))?;
        if args.has("-m") && !checks && table.first_disorder(first, false).is_some() {
            return Err(args.refuse("-m on input that is not sorted"));
        }
    }
    if checks {
        let Some(index) = table.first_disorder(0, args.has("-u")) else { return Ok(0) };
        if args.has("-c") {
            shell.complain(format!("{}:{}: disorder: {}", args.inputs()[0], index + 1, table.lines[index].as_bstr()));
        }
        return Ok(1);
    }
    let mut indices: Vec<usize> = (0..table.lines.len()).collect();
    indices.sort_by(|one, other| table.compare(*one, *other));
    if args.has("-u") {
        indices.dedup_by(|one, other| table.compare(*one, *other).is_eq());
    }
    let mut sorted = Vec::with_capacity(inputs.iter().map(|input| input.len() + 1).sum());
    for index in indices {
        push_terminated(&mut sorted, table.lines[index], end);
    }
    match output {
        Some(name) => shell
            .write(name, &sorted)
            .map_err(|error| failed(TROUBLE, format!("open failed: {}: {error}", quoted_if_needed(name))))?,
        None => shell.print(sorted),
    }
    Ok(0)
}

fn read_inputs(shell: &mut Shell, args: &Args) -> Result<Vec<Vec<u8>>> {
    let mut inputs = Vec::new();
    for operand in args.inputs() {
        let name = quoted_if_needed(&operand);
        match shell.read_input(&operand) {
            Ok(bytes) => inputs.push(bytes),
            Err(FileError::IsAFolder) if args.has("-o") => return Err(args.refuse("-o on a folder")),
            Err(error @ FileError::IsAFolder) => return Err(failed(TROUBLE, format!("read failed: {name}: {error}"))),
            Err(error) => return Err(failed(TROUBLE, format!("cannot read: {name}: {error}"))),
        }
    }
    Ok(inputs)
}

/// How two lines compare.
struct Order {
    keys: Vec<Key>,
    separator: Option<u8>,
    /// Whether the bytes of the whole lines decide where the keys do not.
    compares_lines: bool,
    reverses_lines: bool,
}

impl Order {
    fn of(args: &Args) -> Result<Self> {
        let separator = match sole_value(args, "-t")?.map(|text| text.as_bytes()) {
            None => None,
            Some(b"\\0") => Some(0),
            Some(b"") => return Err(failed(TROUBLE, "empty tab")),
            Some([byte]) => Some(*byte),
            Some(text) => {
                return Err(failed(TROUBLE, format!("multi-character tab ‘{}’", text.replace("\\", "\\\\").as_bstr())));
            }
        };
        let keys = Key::all_of(args)?;
        let compares_lines = keys.is_empty() || !(args.has("-s") || args.has("-u"));
        Ok(Self { keys, separator, compares_lines, reverses_lines: args.has("-r") })
    }
}

/// The lines, with the value of each key worked out once.
struct KeyedLines<'a> {
    order: &'a Order,
    lines: Vec<&'a [u8]>,
    /// The values of the first line, then those of the second, and so on.
    values: Vec<SortValue<'a>>,
}

impl<'a> KeyedLines<'a> {
    fn add(&mut self, lines: impl Iterator<Item = &'a [u8]>) -> Result<()> {
        for line in lines {
            self.lines.push(line);
            for key in &self.order.keys {
                self.values.push(key.value(line, self.order.separator)?);
            }
        }
        Ok(())
    }

    fn compare(&self, one: usize, other: usize) -> Ordering {
        let keys = &self.order.keys;
        for (index, key) in keys.iter().enumerate() {
            let ordering = self.values[one * keys.len() + index].compare(&self.values[other * keys.len() + index]);
            if ordering.is_ne() {
                return if key.is_reversed() { ordering.reverse() } else { ordering };
            }
        }
        if !self.order.compares_lines {
            return Ordering::Equal;
        }
        let ordering = self.lines[one].cmp(self.lines[other]);
        if self.order.reverses_lines { ordering.reverse() } else { ordering }
    }

    /// The first line after the line `first` that should not follow the one before it.
    fn first_disorder(&self, first: usize, is_strict: bool) -> Option<usize> {
        (first + 1..self.lines.len()).find(|index| {
            let ordering = self.compare(index - 1, *index);
            ordering.is_gt() || (is_strict && ordering.is_eq())
        })
    }
}
