//! `uniq`.

use bstr::ByteSlice;

use super::input::{after_field, line_end, lines, read_or_fail};
use crate::bytes::push_terminated;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};
use crate::tools::files::quoting::quoted_if_needed;

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "uniq",
    syntax: Syntax::Anywhere,
    options: "-c,--count -d,--repeated -D -u,--unique -i,--ignore-case -f,--skip-fields= -s,--skip-chars= \
        -w,--check-chars= -z,--zero-terminated",
    run: uniq,
}];

/// The part of a line that is compared.
struct ComparedPart {
    skipped_fields: usize,
    skipped_bytes: usize,
    length: usize,
}

impl ComparedPart {
    fn of<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        let mut rest = line;
        for _ in 0..self.skipped_fields.min(line.len()) {
            rest = after_field(rest);
        }
        let rest = rest.get(self.skipped_bytes..).unwrap_or_default();
        rest.get(..self.length).unwrap_or(rest)
    }
}

fn uniq(shell: &mut Shell, args: &Args) -> Result<u8> {
    let operands = args.inputs();
    if operands.len() > 2 || operands.iter().any(|operand| operand.starts_with(b"+")) {
        return Err(args.refuse(bstr::join(" ", &operands).as_bstr()));
    }
    if args.has("-D") && (args.has("-c") || args.has("-u")) {
        return Err(args.refuse("-D with -c or -u"));
    }
    let part = ComparedPart {
        skipped_fields: args.number("-f")?.unwrap_or(0),
        skipped_bytes: args.number("-s")?.unwrap_or(0),
        length: args.number("-w")?.unwrap_or(usize::MAX),
    };
    let target = operands.get(1).filter(|name| *name != "-");
    if let Some(target) = target {
        let source: &[u8] = if operands[0] == "-" { b"/dev/stdin" } else { &operands[0] };
        let may_be_source = shell.is_same_file(source, target) || (operands[0] == "-" && shell.input_is_file());
        if may_be_source || shell.stat(source).is_ok_and(|stat| stat.is_folder()) {
            return Err(args.refuse(format!("{} {target}", operands[0])));
        }
    }
    let output = without_repeats(&read_or_fail(shell, &operands[0], 1)?, &part, args);
    match target {
        Some(name) => {
            shell.write(name, &output).map_err(|error| failed(1, format!("{}: {error}", quoted_if_needed(name))))?
        }
        None => shell.print(output),
    }
    Ok(0)
}

fn without_repeats(bytes: &[u8], part: &ComparedPart, args: &Args) -> Vec<u8> {
    let (ignores_case, counts, shows_all) = (args.has("-i"), args.has("-c"), args.has("-D"));
    let (shows_single, shows_repeated) = (!args.has("-d") && !shows_all, !args.has("-u"));
    let end = line_end(args);
    let all: Vec<&[u8]> = lines(bytes, end).collect();
    let are_alike = |one: &&[u8], other: &&[u8]| {
        let (one, other) = (part.of(one), part.of(other));
        if ignores_case { one.eq_ignore_ascii_case(other) } else { one == other }
    };
    let mut output = Vec::new();
    for group in all.chunk_by(are_alike) {
        let is_shown = if group.len() == 1 { shows_single } else { shows_repeated };
        if !is_shown {
            continue;
        }
        if counts {
            output.extend(format!("{:7} ", group.len()).bytes());
        }
        for line in if shows_all { group } else { &group[..1] } {
            push_terminated(&mut output, line, end);
        }
    }
    output
}
