//! `cat` and `tee`.

use super::input::complain_of;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, unsupported};
use crate::syntax::Opening;

pub(super) static COMMANDS: &[Command] = &[
    Command {
        name: "cat",
        syntax: Syntax::Anywhere,
        options: "-n,--number -b,--number-nonblank -s,--squeeze-blank -A,--show-all -E,--show-ends -T,--show-tabs \
            -v,--show-nonprinting -e -t -u",
        run: cat,
    },
    Command { name: "tee", syntax: Syntax::Anywhere, options: "-a,--append -i", run: tee },
];

fn cat(shell: &mut Shell, args: &Args) -> Result<u8> {
    let is_plain = args.options.iter().all(|given| given.name == "-u");
    let mut marker = Marker::new(args);
    let mut status = 0;
    for operand in args.inputs() {
        match shell.read_input(&operand) {
            Ok(bytes) if !bytes.is_empty() && shell.is_output(&operand) => {
                if operand == "-" {
                    shell.give_back_input(bytes.len());
                }
                status = complain_of(shell, &operand, "input file is output file");
            }
            Ok(bytes) if is_plain => shell.print(bytes),
            Ok(bytes) => shell.print(marker.mark(&bytes)),
            Err(error) => status = complain_of(shell, &operand, error),
        }
    }
    if marker.holds_return {
        shell.print("\r");
    }
    Ok(status)
}

/// Numbers lines and shows what cannot be seen. A line may go on from one file into the next.
#[derive(Default)]
struct Marker {
    numbers_text: bool,
    numbers_empty: bool,
    squeezes: bool,
    shows_ends: bool,
    shows_tabs: bool,
    shows_controls: bool,
    number: u64,
    is_in_line: bool,
    follows_empty_line: bool,
    /// The last byte was a carriage return, which `-E` shows only in front of a newline.
    holds_return: bool,
}

impl Marker {
    fn new(args: &Args) -> Self {
        let any = |names: &[&str]| args.last_of(names).is_some();
        Self {
            numbers_text: any(&["-n", "-b"]),
            numbers_empty: args.has("-n") && !args.has("-b"),
            squeezes: args.has("-s"),
            shows_ends: any(&["-A", "-E", "-e"]),
            shows_tabs: any(&["-A", "-T", "-t"]),
            shows_controls: any(&["-A", "-v", "-e", "-t"]),
            ..Self::default()
        }
    }

    fn mark(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut output = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            if !self.is_in_line {
                let is_empty = byte == b'\n';
                if is_empty && self.follows_empty_line && self.squeezes {
                    continue;
                }
                self.follows_empty_line = is_empty;
                let is_numbered = if is_empty { self.numbers_empty } else { self.numbers_text };
                if is_numbered {
                    self.number += 1;
                    output.extend(format!("{:6}\t", self.number).bytes());
                }
            }
            self.is_in_line = byte != b'\n';
            self.show(byte, &mut output);
        }
        output
    }

    fn show(&mut self, byte: u8, output: &mut Vec<u8>) {
        if std::mem::take(&mut self.holds_return) {
            output.extend_from_slice(if byte == b'\n' { b"^M" } else { b"\r" });
        }
        match byte {
            b'\n' if self.shows_ends => output.extend(b"$\n"),
            b'\t' if self.shows_tabs => output.extend(b"^I"),
            b'\n' | b'\t' => output.push(byte),
            _ if self.shows_controls => push_visible(output, byte),
            b'\r' if self.shows_ends => self.holds_return = true,
            _ => output.push(byte),
        }
    }
}

/// Adds `byte` to `output` in the notation with `^` and `M-`.
pub(super) fn push_visible(output: &mut Vec<u8>, byte: u8) {
    if !byte.is_ascii() {
        output.extend(b"M-");
    }
    match byte & 0x7f {
        control if control.is_ascii_control() => output.extend([b'^', control ^ 0x40]),
        plain => output.push(plain),
    }
}

fn tee(shell: &mut Shell, args: &Args) -> Result<u8> {
    let opening = if args.has("-a") { Opening::Append } else { Opening::Clobber };
    let mut files = Vec::new();
    let mut status = 0;
    for operand in &args.operands {
        match shell.open_to_write(operand, opening) {
            Ok(file) => files.push(file),
            Err(error) => status = complain_of(shell, operand, error),
        }
    }
    let bytes = shell.take_input();
    shell.print(&bytes);
    for file in &files {
        shell.write_to(file, &bytes);
    }
    if !shell.take_input().is_empty() {
        return Err(unsupported("`tee` adding to the file that it reads, which would never end"));
    }
    Ok(status)
}
