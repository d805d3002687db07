//! `ls`, as it prints to a pipe.

mod rows;

use std::cmp::Ordering;
use std::time::SystemTime;

use bstr::{BString, ByteSlice};

use self::rows::Printer;
use super::folders::is_folder;
use super::names::{child, joined};
use super::operands::{check_depth, operands_or_here};
use super::quoting::quoted;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::pattern::Pattern;
use crate::stop::Result;
use crate::{FileResult, FolderEntry, Kind, Stat};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "ls",
    syntax: Syntax::Anywhere,
    options: "-a,--all -A,--almost-all -d,--directory -R,--recursive -I,--ignore= -L,--dereference -H \
        -1 -l -g -o -n,--numeric-uid-gid -G,--no-group -h,--human-readable -s,--size -p -F,--classify \
        --time-style= --full-time --color? -t -S -X --sort= -r,--reverse --group-directories-first",
    run: ls,
}];

/// The status after trouble with an operand. Trouble further down gives 1.
const STATUS_OF_BAD_OPERAND: u8 = 2;

/// One entry that is to be shown.
struct Item {
    name: BString,
    path: BString,
    /// `None` for a `.` or `..` of which only the name is needed, or which lies outside the mounts.
    stat: Option<Stat>,
}

impl Item {
    fn is_folder(&self) -> bool {
        self.stat.as_ref().is_none_or(Stat::is_folder)
    }

    fn is_link(&self) -> bool {
        self.stat.as_ref().is_some_and(|stat| stat.kind == Kind::Link)
    }

    fn extension(&self) -> &[u8] {
        &self.name[self.name.rfind_byte(b'.').unwrap_or(self.name.len())..]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Name,
    Time,
    Size,
    Extension,
}

struct Lister<'a> {
    args: &'a Args,
    printer: Printer<'a>,
    order: Order,
    ignored: Vec<Pattern>,
    has_headings: bool,
    /// Whether a blank line must come before the next heading.
    has_printed: bool,
    status: u8,
}

fn ls(shell: &mut Shell, args: &Args) -> Result<u8> {
    if args.has("--color") && !args.value("--color").is_some_and(|when| when == "never" || when == "auto") {
        return Err(args.refuse("--color=always"));
    }
    let mut lister = Lister {
        args,
        printer: Printer::new(shell, args)?,
        order: order(args)?,
        ignored: args.values("-I").map(|text| Pattern::new(text)).collect::<Result<_>>()?,
        has_headings: args.operands.len() > 1 || args.has("-R"),
        has_printed: false,
        status: 0,
    };
    lister.list_operands(shell, &operands_or_here(args))?;
    Ok(lister.status)
}

fn order(args: &Args) -> Result<Order> {
    let Some(given) = args.last_of(&["-t", "-S", "-X", "--sort"]) else { return Ok(Order::Name) };
    match given.value.as_ref().map_or(given.name.as_bytes(), |word| word.as_bytes()) {
        b"-t" | b"time" => Ok(Order::Time),
        b"-S" | b"size" => Ok(Order::Size),
        b"-X" | b"extension" => Ok(Order::Extension),
        word => Err(args.refuse(format!("--sort={}", word.as_bstr()))),
    }
}

impl Lister<'_> {
    fn list_operands(&mut self, shell: &mut Shell, operands: &[BString]) -> Result<()> {
        let mut items = Vec::new();
        for operand in operands {
            match self.describe_operand(shell, operand) {
                Ok(stat) => items.push(Item { name: operand.clone(), path: operand.clone(), stat: Some(stat) }),
                Err(error) => {
                    shell.complain(format!("cannot access {}: {error}", quoted(operand)));
                    self.status = STATUS_OF_BAD_OPERAND;
                }
            }
        }
        self.sort(shell, &mut items)?;
        let is_opened = |item: &Item| item.is_folder() && !self.args.has("-d");
        self.has_printed = !items.iter().all(is_opened);
        if self.has_printed {
            self.printer.print(shell, &items, |item| !is_opened(item))?;
        }
        for folder in items.iter().filter(|item| is_opened(item)) {
            self.list_folder(shell, &folder.path, 0)?;
        }
        Ok(())
    }

    fn describe_operand(&self, shell: &mut Shell, operand: &[u8]) -> FileResult<Stat> {
        if self.args.has("-L") || self.args.has("-H") {
            return shell.stat(operand);
        }
        let stat = shell.lstat(operand)?;
        let shows_links = self.printer.is_long || self.printer.classifies || self.args.has("-d");
        if stat.kind == Kind::Link && !shows_links && is_folder(shell, operand) {
            shell.stat(operand)
        } else {
            Ok(stat)
        }
    }

    fn list_folder(&mut self, shell: &mut Shell, folder: &[u8], depth: usize) -> Result<()> {
        check_depth(depth)?;
        let entries = match shell.list(folder) {
            Ok(entries) => entries,
            Err(error) => {
                shell.complain(format!("cannot open directory {}: {error}", quoted(folder)));
                self.status = self.status.max(if depth == 0 { STATUS_OF_BAD_OPERAND } else { 1 });
                return Ok(());
            }
        };
        if self.has_headings {
            shell.print(if self.has_printed { "\n" } else { "" });
            shell.print_line([folder, b":"].concat());
            self.has_printed = true;
        }
        let mut items = self.items(shell, folder, entries)?;
        self.sort(shell, &mut items)?;
        self.printer.print_total(shell, &items);
        self.printer.print(shell, &items, |_| true)?;
        if self.args.has("-R") {
            for item in items.iter().filter(|item| item.is_folder() && item.name != "." && item.name != "..") {
                self.list_folder(shell, &joined(folder, &item.name), depth + 1)?;
            }
        }
        Ok(())
    }

    /// Those of a folder's entries that the options show.
    fn items(&self, shell: &mut Shell, folder: &[u8], entries: Vec<FolderEntry>) -> Result<Vec<Item>> {
        let shown = self.args.last_of(&["-a", "-A"]).map(|given| given.name);
        let mut items = Vec::new();
        if shown == Some("-a") {
            let needs_facts = self.printer.has_total() || matches!(self.order, Order::Time | Order::Size);
            for name in [".", ".."].into_iter().filter(|name| !self.is_ignored(name)) {
                let path = child(folder, name);
                let stat = if needs_facts { shell.stat(&path).ok() } else { None };
                items.push(Item { name: name.into(), path, stat });
            }
        }
        let follows_links = self.args.last_of(&["-L", "-H"]).is_some_and(|given| given.name == "-L");
        for FolderEntry { name, mut stat } in entries {
            if (shown.is_none() && name.starts_with('.')) || self.is_ignored(&name) {
                continue;
            }
            let path = child(folder, &name);
            if follows_links && stat.kind == Kind::Link {
                stat = shell.stat(&path).map_err(|_| self.args.refuse(format!("-L of the broken link {path}")))?;
            }
            items.push(Item { name: name.into(), path, stat: Some(stat) });
        }
        Ok(items)
    }

    fn is_ignored(&self, name: &str) -> bool {
        let may_match = |pattern: &&Pattern| pattern.starts_with_dot() || !name.starts_with('.');
        self.ignored.iter().filter(may_match).any(|pattern| pattern.matches(name.as_bytes()))
    }

    fn sort(&self, shell: &mut Shell, items: &mut [Item]) -> Result<()> {
        if self.order == Order::Time && items.len() > 1 {
            for item in items.iter() {
                item.stat.as_ref().map(|stat| shell.modified(stat, &item.path)).transpose()?;
            }
        }
        items.sort_by(|one, other| self.compare(one, other).then_with(|| one.name.cmp(&other.name)));
        if self.args.has("-r") {
            items.reverse();
        }
        if self.args.has("--group-directories-first") {
            items.sort_by_cached_key(|item| !(item.is_folder() || (item.is_link() && is_folder(shell, &item.path))));
        }
        Ok(())
    }

    fn compare(&self, one: &Item, other: &Item) -> Ordering {
        let time = |item: &Item| -> Option<SystemTime> { item.stat.as_ref()?.modified };
        let size = |item: &Item| item.stat.as_ref().map_or(0, |stat| stat.size);
        match self.order {
            Order::Name => Ordering::Equal,
            Order::Time => time(other).cmp(&time(one)),
            Order::Size => size(other).cmp(&size(one)),
            Order::Extension => one.extension().cmp(other.extension()),
        }
    }
}
