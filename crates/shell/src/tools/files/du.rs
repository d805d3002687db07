//! `du`.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::facts::{human_size, links, room};
use super::names::{child, with_one_end_slash};
use super::operands::{cannot, check_depth, go_on, operands_or_here};
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::pattern::Pattern;
use crate::stop::{Result, failed};
use crate::{Kind, Stat};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "du",
    syntax: Syntax::Anywhere,
    options: "-s,--summarize -a,--all -c,--total -d,--max-depth= -h,--human-readable -k -m -b,--bytes --apparent-size \
        --exclude=",
    run: du,
}];

/// What tells that two names are of one entry.
#[derive(PartialEq, Eq, Hash)]
enum EntryId {
    Inode((u64, u64)),
    RealPath(String),
}

struct Counter<'a> {
    args: &'a Args,
    /// How far down entries get a line of their own.
    max_depth: usize,
    excluded: Vec<Pattern>,
    counted: HashSet<EntryId>,
    status: u8,
}

fn du(shell: &mut Shell, args: &Args) -> Result<u8> {
    if args.has("-s") && (args.has("-a") || args.has("-d")) {
        return Err(args.refuse("-s with -a or -d"));
    }
    let max_depth = if args.has("-s") { 0 } else { args.number::<u16>("-d")?.map_or(usize::MAX, usize::from) };
    let excluded = args.values("--exclude").map(|text| Pattern::new(text)).collect::<Result<_>>()?;
    let mut counter = Counter { args, max_depth, excluded, counted: HashSet::new(), status: 0 };
    let mut total = 0;
    for operand in &operands_or_here(args) {
        let path = with_one_end_slash(operand);
        match shell.lstat(path) {
            _ if path.is_empty() => counter.status = go_on(shell, Err(failed(1, "invalid zero-length file name")))?,
            _ if counter.is_excluded(path) => {}
            Ok(stat) => total += counter.count(shell, path, &stat, 0)?,
            Err(error) => counter.status = go_on(shell, Err(cannot("access", path, error)))?,
        }
    }
    if args.has("-c") {
        counter.print(shell, total, b"total");
    }
    Ok(counter.status)
}

impl Counter<'_> {
    /// Gives the bytes of an entry and all below it, leaving out what has been counted before.
    fn count(&mut self, shell: &mut Shell, path: &[u8], stat: &Stat, depth: usize) -> Result<u64> {
        if !self.is_new(shell, path, stat) {
            return Ok(0);
        }
        let mut bytes = if self.args.has("-b") || self.args.has("--apparent-size") { stat.size } else { room(stat) };
        if stat.is_folder() {
            check_depth(depth)?;
            match shell.list(path) {
                Ok(entries) => {
                    for entry in entries {
                        let path = child(path, &entry.name);
                        if !self.is_excluded(&path) {
                            bytes = bytes.saturating_add(self.count(shell, &path, &entry.stat, depth + 1)?);
                        }
                    }
                }
                Err(error) => self.status = go_on(shell, Err(cannot("read directory", path, error)))?,
            }
        }
        if depth == 0 || (depth <= self.max_depth && (stat.is_folder() || self.args.has("-a"))) {
            self.print(shell, bytes, path);
        }
        Ok(bytes)
    }

    fn is_new(&mut self, shell: &mut Shell, path: &[u8], stat: &Stat) -> bool {
        let may_recur = self.args.operands.len() > 1 || (!stat.is_folder() && links(stat) > 1);
        match &stat.on_disk {
            _ if !may_recur => true,
            Some(on_disk) => self.counted.insert(EntryId::Inode(on_disk.id)),
            None if stat.kind == Kind::Link => true,
            None => shell.real_path(path).map_or(true, |real| self.counted.insert(EntryId::RealPath(real))),
        }
    }

    /// Whether a pattern matches `path`, or what follows one of its slashes.
    fn is_excluded(&self, path: &[u8]) -> bool {
        let mut tails = std::iter::once(path).chain(path.find_iter("/").map(|slash| &path[slash + 1..]));
        !self.excluded.is_empty() && tails.any(|tail| self.excluded.iter().any(|pattern| pattern.matches(tail)))
    }

    fn print(&self, shell: &mut Shell, bytes: u64, name: &[u8]) {
        let size = match self.args.last_of(&["-h", "-k", "-m", "-b"]).map(|given| given.name) {
            Some("-h") => human_size(bytes),
            Some("-b") => bytes.to_string(),
            Some("-m") => bytes.div_ceil(1 << 20).to_string(),
            _ => bytes.div_ceil(1 << 10).to_string(),
        };
        shell.print(size + "\t");
        shell.print_line(name);
    }
}
