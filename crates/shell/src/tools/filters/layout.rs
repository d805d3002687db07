//! `nl`, `fold` and `expand`. As in GNU's, each byte takes one column.

use bstr::ByteSlice;

use super::input::{convert_each, lines, sole_value, whole_lines, width_option};
use crate::bytes::{decimal, push_terminated};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, unsupported};

pub(super) static COMMANDS: &[Command] = &[
    Command {
        name: "nl",
        syntax: Syntax::Anywhere,
        options: "-b,--body-numbering= -n,--number-format= -w,--number-width= -s,--number-separator= \
            -v,--starting-line-number= -i,--line-increment=",
        run: nl,
    },
    Command { name: "fold", syntax: Syntax::Anywhere, options: "-w,--width= -s,--spaces -b,--bytes", run: fold },
    Command { name: "expand", syntax: Syntax::Anywhere, options: "-t,--tabs= -i,--initial", run: expand },
];

const BACKSPACE: u8 = 8;
const TAB_WIDTH: usize = 8;

fn nl(shell: &mut Shell, args: &Args) -> Result<u8> {
    let style = sole_value(args, "-b")?.map_or(&b"t"[..], |text| text);
    let format = sole_value(args, "-n")?.map_or(&b"rn"[..], |text| text);
    if !matches!(style, b"a" | b"t" | b"n") || !matches!(format, b"ln" | b"rn" | b"rz") {
        return Err(args.refuse(format!("-b {} -n {}", style.as_bstr(), format.as_bstr())));
    }
    let width = width_option(args, "-w")?.unwrap_or(6);
    if width > usize::from(u16::MAX) {
        return Err(args.refuse(format!("-w {width}")));
    }
    let separator = args.value("-s").map_or(&b"\t"[..], |text| text);
    let mut number = u64::from(args.number::<u32>("-v")?.unwrap_or(1));
    let step = u64::from(args.number::<u32>("-i")?.unwrap_or(1));
    convert_each(shell, args, |bytes, output| {
        for line in lines(bytes, b'\n') {
            if matches!(line, br"\:" | br"\:\:" | br"\:\:\:") {
                return Err(unsupported("`nl` on text with sections"));
            }
            if style == b"a" || (style == b"t" && !line.is_empty()) {
                let digits = match format {
                    b"ln" => format!("{number:<width$}"),
                    b"rz" => format!("{number:0width$}"),
                    _ => format!("{number:width$}"),
                };
                output.extend(digits.bytes().chain(separator.iter().copied()));
                number += step;
            } else {
                output.resize(output.len() + width + separator.len(), b' ');
            }
            push_terminated(output, line, b'\n');
        }
        Ok(())
    })
}

fn fold(shell: &mut Shell, args: &Args) -> Result<u8> {
    let width = width_option(args, "-w")?.unwrap_or(80);
    let (counts_bytes, breaks_at_blanks) = (args.has("-b"), args.has("-s"));
    let advance = |column: &mut usize, byte: &u8| {
        *column = match *byte {
            _ if counts_bytes => *column + 1,
            BACKSPACE => column.saturating_sub(1),
            b'\r' => 0,
            b'\t' => (*column + 1).next_multiple_of(TAB_WIDTH),
            _ => *column + 1,
        };
        Some(*column)
    };
    convert_each(shell, args, |bytes, output| {
        for mut rest in whole_lines(bytes, b'\n') {
            loop {
                let text = rest.strip_suffix(b"\n").unwrap_or(rest);
                // The first byte of a line stays there even if it is too wide.
                let fitting = text.iter().scan(0, advance).skip(1).position(|column| column > width);
                let Some(fitting) = fitting.map(|count| count + 1) else { break };
                let length = match text[..fitting].rfind_byteset(" \t") {
                    Some(blank) if breaks_at_blanks => blank + 1,
                    _ => fitting,
                };
                push_terminated(output, &rest[..length], b'\n');
                rest = &rest[length..];
            }
            output.extend_from_slice(rest);
        }
        Ok(())
    })
}

fn expand(shell: &mut Shell, args: &Args) -> Result<u8> {
    let list = args.value("-t").map_or(&b"8"[..], |list| list);
    let stops: Option<Vec<usize>> = list.split_str(",").map(decimal).collect();
    let are_valid = |stops: &Vec<usize>| stops[0] > 0 && stops.is_sorted_by(|one, next| one < next);
    let stops = stops
        .filter(|stops| are_valid(stops) && args.count("-t") <= 1)
        .ok_or_else(|| args.refuse(format!("-t {}", list.as_bstr())))?;
    let next_stop = |column: usize| match stops[..] {
        [distance] => (column + 1).next_multiple_of(distance),
        _ => stops.iter().copied().find(|stop| *stop > column).unwrap_or(column + 1),
    };
    let only_indents = args.has("-i");
    // A line may go on from one file into the next.
    let mut column = 0;
    let mut is_indent = true;
    convert_each(shell, args, |bytes, output| {
        for &byte in bytes {
            if byte == b'\t' && (is_indent || !only_indents) {
                let stop = next_stop(column);
                output.resize(output.len() + stop - column, b' ');
                column = stop;
                continue;
            }
            output.push(byte);
            is_indent = byte == b'\n' || (is_indent && byte == b' ');
            column = match byte {
                b'\n' => 0,
                BACKSPACE => column.saturating_sub(1),
                _ => column + 1,
            };
        }
        Ok(())
    })
}
