//! `gzip`, `gunzip` and `zcat`. The compressed bytes are not those of GNU's `gzip`, but each reads the other's.

use std::io::{Read, Write};
use std::time::SystemTime;

use bstr::{BString, ByteSlice};
use flate2::{Compression, GzBuilder, bufread::MultiGzDecoder};

use super::input::read_streamed;
use super::output::copy_attributes;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, unsupported};
use crate::{FileError, Kind, Stat};

pub(super) static COMMANDS: &[Command] = &[
    Command {
        name: "gzip",
        syntax: Syntax::Anywhere,
        options: "-c,--stdout -d,--decompress -k,--keep -f,--force -t,--test -n,--no-name -NUM --fast --best",
        run: gzip,
    },
    Command {
        name: "gunzip",
        syntax: Syntax::Anywhere,
        options: "-c,--stdout -k,--keep -f,--force -t,--test",
        run: gzip,
    },
    Command { name: "zcat", syntax: Syntax::Anywhere, options: "-f,--force", run: gzip },
];

pub(super) const DEFAULT_LEVEL: u32 = 6;
const FAILURE: u8 = 1;
const WARNING: u8 = 2;
/// The endings of compressed files, each with what takes its place.
const SUFFIXES: [(&str, &str); 7] =
    [(".gz", ""), (".z", ""), (".taz", ".tar"), (".tgz", ".tar"), ("-gz", ""), ("-z", ""), ("_z", "")];

pub(super) fn is_compressed(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x1f\x8b")
}

/// Compresses `bytes`, with the name and the time that `header` holds.
pub(super) fn compress(bytes: &[u8], header: GzBuilder, level: u32) -> Result<Vec<u8>> {
    const UNIX: u8 = 3;
    let mut encoder = header.operating_system(UNIX).write(Vec::new(), Compression::new(level));
    encoder
        .write_all(bytes)
        .and_then(|()| encoder.finish())
        .map_err(|error| unsupported(format!("compressing this data: {error}")))
}

/// Damaged data is refused, since GNU's `gzip` would give a part of it.
pub(super) fn decompress(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    MultiGzDecoder::new(bytes)
        .read_to_end(&mut plain)
        .map_err(|error| unsupported(format!("compressed data that is damaged, or not in gzip's format: {error}")))?;
    Ok(plain)
}

fn gzip(shell: &mut Shell, args: &Args) -> Result<u8> {
    // The three commands declare different options.
    let has = |name| args.last_of(&[name]).is_some();
    let level = match args.last_of(&["-NUM", "--fast", "--best"]).map(|given| (given.name, given.value.as_deref())) {
        None => DEFAULT_LEVEL,
        Some(("--fast", _)) => 1,
        Some((_, None)) => 9,
        Some((_, Some(digits))) => match digits[..] {
            [digit @ b'1'..=b'9'] => u32::from(digit - b'0'),
            _ => return Err(args.refuse(format!("-{}", digits.as_bstr()))),
        },
    };
    if has("-t") {
        shell.only_describe();
    }
    let mut job = GzipRun {
        shell,
        level,
        unpacks: args.name() != "gzip" || has("-d") || has("-t"),
        prints: args.name() == "zcat" || has("-c") || has("-t"),
        only_tests: has("-t"),
        keeps: has("-k"),
        forces: has("-f"),
        saves_name: !has("-n"),
        status: 0,
    };
    for operand in args.inputs() {
        if operand == "-" { job.convert_input()? } else { job.convert_file(operand)? }
    }
    Ok(job.status)
}

struct GzipRun<'a> {
    shell: &'a mut Shell,
    level: u32,
    unpacks: bool,
    /// The result does not take the place of the file.
    prints: bool,
    only_tests: bool,
    keeps: bool,
    forces: bool,
    saves_name: bool,
    status: u8,
}

impl GzipRun<'_> {
    /// All three commands speak as `gzip`. A failure outranks a warning.
    fn complain(&mut self, status: u8, message: String) {
        self.shell.print_error(format!("gzip: {message}\n"));
        if self.status != FAILURE && status != 0 {
            self.status = status;
        }
    }

    fn print(&mut self, bytes: Vec<u8>) {
        if !self.only_tests {
            self.shell.print(bytes);
        }
    }

    fn convert_input(&mut self) -> Result<()> {
        let bytes = self.shell.take_input();
        if let Some(converted) = self.convert(bytes, b"stdin", None)? {
            self.print(converted);
        }
        Ok(())
    }

    fn convert_file(&mut self, mut name: BString) -> Result<()> {
        if self.unpacks && split_suffix(&name).is_none() && matches!(self.shell.lstat(&name), Err(FileError::NotFound))
        {
            name.extend(b".gz");
        }
        let stat = match self.shell.describe(&name, self.prints) {
            Ok(stat) if stat.is_folder() => {
                self.complain(WARNING, format!("{name} is a directory -- ignored"));
                return Ok(());
            }
            Ok(stat) => stat,
            Err(error) => {
                self.complain(FAILURE, format!("{name}: {error}"));
                return Ok(());
            }
        };
        let target = if self.prints {
            None
        } else {
            let Some(target) = self.target_for(&name, &stat)? else { return Ok(()) };
            Some(target)
        };
        let bytes = match read_streamed(self.shell, &name)? {
            Ok(bytes) => bytes,
            Err(error) => {
                self.complain(FAILURE, format!("{name}: {error}"));
                return Ok(());
            }
        };
        match (self.convert(bytes, &name, Some(&stat))?, target) {
            (None, _) => {}
            (Some(converted), None) => self.print(converted),
            (Some(converted), Some(target)) => self.put_in_place(&name, &stat, &target, &converted),
        }
        Ok(())
    }

    /// The name of the file that takes the place of `name`. `None`, after a complaint, if that is left alone.
    fn target_for(&mut self, name: &BString, stat: &Stat) -> Result<Option<BString>> {
        let has_other_names = stat.on_disk.as_ref().is_some_and(|on_disk| on_disk.links > 1);
        if stat.kind != Kind::File || has_other_names || stat.mode > 0o777 {
            return Err(unsupported(format!("`gzip` on {name}, which is a link or a special file")));
        }
        match split_suffix(name) {
            Some((stem, _, replacement)) if self.unpacks => return Ok(Some([stem, replacement].concat().into())),
            None if self.unpacks => self.complain(WARNING, format!("{name}: unknown suffix -- ignored")),
            Some((_, suffix, _)) if !self.forces => {
                self.complain(0, format!("{name} already has {} suffix -- unchanged", suffix.as_bstr()));
            }
            _ => return Ok(Some([name.as_bytes(), b".gz"].concat().into())),
        }
        Ok(None)
    }

    /// `None`, after a complaint, if `bytes` should be compressed and are not.
    fn convert(&mut self, bytes: Vec<u8>, name: &[u8], stat: Option<&Stat>) -> Result<Option<Vec<u8>>> {
        if !self.unpacks {
            let mut header = GzBuilder::new();
            if self.saves_name
                && let Some(stat) = stat
            {
                // In the header, 0 stands for no time.
                let age = stat.modified.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
                let seconds = age.and_then(|age| u32::try_from(age.as_secs()).ok()).unwrap_or(0);
                header = header.mtime(seconds).filename(name.rsplit_str("/").next().unwrap_or(name).replace("\0", ""));
            }
            return compress(&bytes, header, self.level).map(Some);
        }
        // GNU's `gzip` also unpacks what `zip`, `compress` and `pack` have made.
        if bytes.starts_with(b"\x1f") || bytes.starts_with(b"PK\x03\x04") {
            return decompress(&bytes).map(Some);
        }
        if self.forces && (self.prints || stat.is_none()) {
            return Ok(Some(bytes));
        }
        let is_cut_short = bytes.len() < 2;
        if is_cut_short && stat.is_some() {
            return Err(unsupported(format!("unpacking {}, which is too short to be compressed", name.as_bstr())));
        }
        let problem = if is_cut_short { "unexpected end of file" } else { "not in gzip format" };
        self.shell.print_error("\n");
        self.complain(FAILURE, format!("{}: {problem}", name.as_bstr()));
        Ok(None)
    }

    fn put_in_place(&mut self, name: &BString, stat: &Stat, target: &BString, bytes: &[u8]) {
        if !self.forces && self.shell.lstat(target).is_ok() {
            return self.complain(WARNING, format!("{target} already exists;\tnot overwritten"));
        }
        if let Err(error) = self.shell.replace(target, bytes).and_then(|()| copy_attributes(self.shell, stat, target)) {
            return self.complain(FAILURE, format!("{target}: {error}"));
        }
        if !self.keeps
            && let Err(error) = self.shell.remove_file(name)
        {
            self.complain(WARNING, format!("{name}: {error}"));
        }
    }
}

/// The stem of a compressed file's name, its suffix, and what takes the place of that.
fn split_suffix(name: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    SUFFIXES.iter().find_map(|(suffix, replacement)| {
        let (stem, end) = name.split_at(name.len().checked_sub(suffix.len())?);
        let has_stem = stem.last().is_some_and(|last| *last != b'/');
        (has_stem && end.eq_ignore_ascii_case(suffix.as_bytes())).then_some((stem, end, replacement.as_bytes()))
    })
}
