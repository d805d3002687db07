//! `md5sum`, `sha1sum`, `sha256sum` and `sha512sum`.

use bstr::ByteSlice;
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::input::{complain_of, lines};
use crate::FileError;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, unsupported};
use crate::tools::files::quoting::quoted_if_needed;

const OPTIONS: &str = "-b -c,--check --quiet --status --ignore-missing";

pub(super) static COMMANDS: &[Command] = &[
    Command { name: "md5sum", syntax: Syntax::Anywhere, options: OPTIONS, run: sum::<Md5> },
    Command { name: "sha1sum", syntax: Syntax::Anywhere, options: OPTIONS, run: sum::<Sha1> },
    Command { name: "sha256sum", syntax: Syntax::Anywhere, options: OPTIONS, run: sum::<Sha256> },
    Command { name: "sha512sum", syntax: Syntax::Anywhere, options: OPTIONS, run: sum::<Sha512> },
];

/// Gives a checksum in hexadecimal digits.
type Hasher = fn(&[u8]) -> String;

fn sum<Algorithm: Digest>(shell: &mut Shell, args: &Args) -> Result<u8> {
    shell.only_describe();
    let hash: Hasher = |bytes| hex::encode(Algorithm::digest(bytes));
    let misplaced: &[&str] = if args.has("-c") { &["-b"] } else { &["--quiet", "--status", "--ignore-missing"] };
    if let Some(given) = args.last_of(misplaced) {
        return Err(args.refuse(given.name));
    }
    let mut status = 0;
    for operand in args.inputs() {
        match shell.read_input(&operand) {
            Ok(list) if args.has("-c") => status |= check(shell, args, hash, &operand, &list)?,
            Ok(bytes) => {
                let name = escaped(&operand);
                let start = if name == *operand { "" } else { "\\" };
                let mode = if args.has("-b") { '*' } else { ' ' };
                shell.print_line([format!("{start}{} {mode}", hash(&bytes)).as_bytes(), &name].concat());
            }
            Err(error) => status = complain_of(shell, &operand, error),
        }
    }
    Ok(status)
}

fn escaped(name: &[u8]) -> Vec<u8> {
    name.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
}

/// Checks the files in one list, and gives the exit status.
fn check(shell: &mut Shell, args: &Args, hash: Hasher, list_name: &[u8], list: &[u8]) -> Result<u8> {
    let loudness = args.last_of(&["--quiet", "--status"]).map(|given| given.name);
    let is_silent = loudness == Some("--status");
    let (mut matched, mut mismatched, mut unreadable) = (0, 0, 0);
    for (wanted, name) in entries(args, list, hash(b"").len())? {
        let (count, verdict, is_shown) = match shell.read(name) {
            Ok(bytes) if hash(&bytes).as_bytes().eq_ignore_ascii_case(wanted) => {
                (&mut matched, "OK", loudness.is_none())
            }
            Ok(_) => (&mut mismatched, "FAILED", !is_silent),
            Err(FileError::NotFound) if args.has("--ignore-missing") => continue,
            Err(error) => {
                complain_of(shell, name, error);
                (&mut unreadable, "FAILED open or read", !is_silent)
            }
        };
        *count += 1;
        if is_shown {
            shell.print_line([name, b": ", verdict.as_bytes()].concat());
        }
    }
    if !is_silent {
        for (count, subject, problem) in
            [(unreadable, "listed file", "could not be read"), (mismatched, "computed checksum", "did NOT match")]
        {
            if count > 0 {
                shell.complain(format!("WARNING: {count} {subject}{} {problem}", if count == 1 { "" } else { "s" }));
            }
        }
        if matched == 0 && args.has("--ignore-missing") {
            shell.complain(format!("{}: no file was verified", quoted_if_needed(list_name)));
        }
    }
    Ok(u8::from(matched == 0 || mismatched + unreadable > 0))
}

/// The checksums in a list, each with its file's name. A list with any other line but a comment is refused.
fn entries<'a>(args: &Args, list: &'a [u8], digits: usize) -> Result<Vec<(&'a [u8], &'a [u8])>> {
    let entry = |line: &'a [u8]| {
        let (checksum, rest) = line.split_at_checked(digits)?;
        let name = rest.strip_prefix(b"  ").or(rest.strip_prefix(b" *"))?;
        let is_plain_name = !name.is_empty() && name != b"-" && !name.contains(&0);
        (is_plain_name && checksum.iter().all(u8::is_ascii_hexdigit)).then_some((checksum, name))
    };
    let lines = lines(list, b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    let entries: Option<Vec<_>> = lines.filter(|line| !line.is_empty() && !line.starts_with(b"#")).map(entry).collect();
    let refusal =
        || unsupported(format!("`{} -c` on other than lines of a checksum, two spaces and a name", args.name()));
    entries.filter(|entries| !entries.is_empty()).ok_or_else(refusal)
}
