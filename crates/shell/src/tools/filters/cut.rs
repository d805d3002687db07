//! `cut`. As in GNU's, `-c` counts bytes.

use std::ops::Range;

use bstr::ByteSlice;

use super::input::{convert_each, line_end, lines};
use crate::bytes::{decimal, push_terminated};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::Result;
use crate::tools::files::operands::misuse;

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "cut",
    syntax: Syntax::Anywhere,
    options: "-b,--bytes= -c,--characters= -f,--fields= -d,--delimiter= -s,--only-delimited --complement \
        --output-delimiter= -z,--zero-terminated",
    run: cut,
}];

fn cut(shell: &mut Shell, args: &Args) -> Result<u8> {
    if args.values("-d").any(|delimiter| delimiter.len() > 1) {
        return Err(misuse(args, "the delimiter must be a single character"));
    }
    let lists: Vec<_> = ["-b", "-c", "-f"].into_iter().flat_map(|name| args.values(name)).collect();
    let list = match lists[..] {
        [] => return Err(misuse(args, "you must specify a list of bytes, characters, or fields")),
        [list] => list,
        _ => return Err(misuse(args, "only one list may be specified")),
    };
    let mut ranges = parse_list(list).ok_or_else(|| args.refuse(format!("with the list {list}")))?;
    if args.has("--complement") {
        ranges = complement(&ranges);
    }
    let end = line_end(args);
    let joint = args.value("--output-delimiter").map(|text| if text.is_empty() { b"\0" } else { text.as_bytes() });
    if !args.has("-f") {
        if args.has("-d") || args.has("-s") {
            return Err(args.refuse("-d or -s without -f"));
        }
        return convert_each(shell, args, |bytes, output| {
            for line in lines(bytes, end) {
                let pieces = ranges
                    .iter()
                    .filter(|range| range.start < line.len())
                    .map(|range| &line[range.start..range.end.min(line.len())]);
                push_line(output, pieces, joint.unwrap_or_default(), end);
            }
            Ok(())
        });
    }
    let delimiter = args.value("-d").map_or(b'\t', |text| text.first().copied().unwrap_or(0));
    if delimiter == end {
        return Err(args.refuse("-d with the end of a line"));
    }
    let keeps_undelimited = !args.has("-s");
    convert_each(shell, args, |bytes, output| {
        for line in lines(bytes, end) {
            if line.contains(&delimiter) {
                let fields = line.split(|byte| *byte == delimiter).enumerate();
                let chosen = fields.filter(|(index, _)| is_chosen(&ranges, *index)).map(|(_, field)| field);
                push_line(output, chosen, joint.unwrap_or(&[delimiter]), end);
            } else if keeps_undelimited {
                push_terminated(output, line, end);
            }
        }
        Ok(())
    })
}

fn is_chosen(ranges: &[Range<usize>], index: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= index)).is_some_and(|range| range.start <= index)
}

fn push_line<'a>(output: &mut Vec<u8>, pieces: impl Iterator<Item = &'a [u8]>, joint: &[u8], end: u8) {
    for (index, piece) in pieces.enumerate() {
        if index > 0 {
            output.extend_from_slice(joint);
        }
        output.extend_from_slice(piece);
    }
    output.push(end);
}

/// Reads a list such as `1,3-5,7-`. The ranges count from 0, are sorted, and do not overlap.
fn parse_list(list: &[u8]) -> Option<Vec<Range<usize>>> {
    let mut ranges = Vec::new();
    for item in list.split(|byte| b", \t".contains(byte)) {
        let (first, last) = match item.split_once_str("-") {
            None => (decimal(item)?, decimal(item)?),
            Some(([], last)) => (1, decimal(last)?),
            Some((first, [])) => (decimal(first)?, usize::MAX),
            Some((first, last)) => (decimal(first)?, decimal(last)?),
        };
        if first == 0 || last < first {
            return None;
        }
        ranges.push(first - 1..last);
    }
    ranges.sort_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match merged.last_mut() {
            Some(last) if range.start < last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    Some(merged)
}

fn complement(ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let starts = std::iter::once(0).chain(ranges.iter().map(|range| range.end));
    let ends = ranges.iter().map(|range| range.start).chain([usize::MAX]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect()
}
