//! `cp`.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::folders::is_folder;
use super::modes::{PERMISSIONS, carry_mode};
use super::names::{ancestors, folder_of, joined, last_name, without_end_slashes};
use super::operands::{announce, cannot, check_depth, go_on, is_superuser, misuse};
use super::quoting::quoted;
use super::targets::{EntryInTheWay, Placed, TransferTarget, occupant};
use super::touch::reference;
use crate::command::Command;
use crate::interpreter::Shell;
use crate::options::{Args, Syntax};
use crate::stop::{Result, failed};
use crate::{FileError, Kind, Stat};

pub(super) static COMMANDS: &[Command] = &[Command {
    name: "cp",
    syntax: Syntax::Anywhere,
    options: "-r,-R,--recursive -a,--archive -p --preserve? -f,--force -n,--no-clobber -u,--update -v,--verbose \
        -t,--target-directory= -T,--no-target-directory --parents -L,--dereference -P,--no-dereference -H",
    run: cp,
}];

const OWNER_WRITES: u32 = 0o200;
const STICKY: u32 = 0o1000;

/// What a copy has from its original besides the bytes.
#[derive(Clone, Copy, Default)]
struct Preserved {
    mode: bool,
    time: bool,
    owner: bool,
}

struct Copier<'a> {
    args: &'a Args,
    is_recursive: bool,
    kept: Preserved,
    placed: Placed,
    /// The real path and the name of each file among the operands so far.
    file_operands: HashSet<(String, BString)>,
    /// The real path of each folder among the operands so far, and where it went.
    folder_operands: HashMap<String, BString>,
    /// The real path of the operand that is being copied.
    top: String,
    /// The device and inode of each file so far that has several names.
    hard_linked: HashSet<(u64, u64)>,
    status: u8,
}

fn cp(shell: &mut Shell, args: &Args) -> Result<u8> {
    let mut copier = Copier {
        args,
        is_recursive: args.has("-r") || args.has("-a"),
        kept: Preserved::of(args)?,
        placed: Placed::default(),
        file_operands: HashSet::new(),
        folder_operands: HashMap::new(),
        top: String::new(),
        hard_linked: HashSet::new(),
        status: 0,
    };
    let (sources, target) = TransferTarget::of(shell, args)?;
    for from in sources {
        let outcome = match (&target, args.has("--parents")) {
            (TransferTarget::Folder(folder), true) => copier.copy_with_parents(shell, from, folder),
            (TransferTarget::Path(_), true) => Err(misuse(args, "with --parents, the destination must be a directory")),
            (_, false) => copier.copy(shell, from, &target.path_for(from), 0),
        };
        copier.status |= go_on(shell, outcome)?;
    }
    Ok(copier.status)
}

impl Preserved {
    const ALL: Self = Self { mode: true, time: true, owner: true };

    fn of(args: &Args) -> Result<Self> {
        let mut kept = Self::default();
        for given in args.options.iter().filter(|given| ["-a", "-p", "--preserve"].contains(&given.name)) {
            let Some(list) = &given.value else {
                kept = Self::ALL;
                continue;
            };
            for attribute in list.split_str(",") {
                match attribute {
                    b"mode" => kept.mode = true,
                    b"timestamps" => kept.time = true,
                    b"ownership" => kept.owner = true,
                    _ => return Err(args.refuse(format!("--preserve={list}"))),
                }
            }
        }
        Ok(kept)
    }
}

impl Copier<'_> {
    fn follows_links(&self, depth: usize) -> bool {
        match self.args.last_of(&["-L", "-P", "-H", "-a"]).map(|given| given.name) {
            Some("-L") => true,
            Some("-H") => depth == 0,
            Some(_) => false,
            None => !self.is_recursive,
        }
    }

    /// Copies `from` to the same path below `folder`, and makes the folders on the way like those of `from`.
    fn copy_with_parents(&mut self, shell: &mut Shell, from: &[u8], folder: &[u8]) -> Result<()> {
        let is_plain = !from.starts_with(b"/") && !from.contains_str("//") && !from.is_empty();
        if !is_plain || from.split_str("/").any(|name| name == b"..") {
            return Err(self.args.refuse(format!("--parents {}", from.as_bstr())));
        }
        let to = joined(folder, without_end_slashes(from));
        let parents = if is_folder(shell, folder_of(&to)) { Vec::new() } else { ancestors(from) };
        let mut copies = Vec::new();
        for parent in parents {
            let original = reference(shell, parent)?;
            if !original.is_folder() {
                return Err(failed(1, format!("failed to get attributes of {}: Not a directory", quoted(parent))));
            }
            let copy = joined(folder, parent);
            let is_new = !is_folder(shell, &copy);
            if is_new {
                shell.make_folder(&copy).map_err(|error| cannot("make directory", &copy, error))?;
                if self.args.has("-v") {
                    announce(shell, format!("{} -> {copy}", parent.as_bstr()))?;
                }
            }
            copies.push((copy, original, is_new));
        }
        let outcome = self.copy(shell, from, &to, 0);
        if outcome.is_err() && !copies.is_empty() && (self.kept.mode || self.kept.owner) {
            // The real one leaves them with the narrow modes that they have while it works.
            return Err(self.args.refuse("-p --parents of a file that cannot be copied"));
        }
        for (copy, original, is_new) in copies.iter().rev() {
            self.finish(shell, copy, original, *is_new)?;
        }
        outcome
    }

    fn copy(&mut self, shell: &mut Shell, from: &[u8], to: &[u8], depth: usize) -> Result<()> {
        let source = shell.describe(from, self.follows_links(depth)).map_err(|error| cannot("stat", from, error))?;
        match source.kind {
            Kind::Link => Err(self.args.refuse(format!("of the link {} as a link", from.as_bstr()))),
            Kind::Special if self.is_recursive || self.kept.mode || self.kept.time || from == to => {
                Err(self.args.refuse(format!("of the special file {}", from.as_bstr())))
            }
            Kind::Folder if self.is_recursive => self.copy_folder(shell, from, &source, to, depth),
            Kind::Folder => Err(failed(1, format!("-r not specified; omitting directory {}", quoted(from)))),
            Kind::File | Kind::Special => self.copy_file(shell, from, &source, to, depth == 0),
        }
    }

    fn copy_folder(&mut self, shell: &mut Shell, from: &[u8], source: &Stat, to: &[u8], depth: usize) -> Result<()> {
        check_depth(depth)?;
        let there = occupant(shell, to, false)?;
        if let Some(there) = &there {
            let clash = EntryInTheWay { from, source, to, there };
            if !self.args.has("-n") {
                clash.check_not_same(shell)?;
            }
            clash.check_kinds()?;
        }
        let real = shell.real_path(from).map_err(|error| cannot("stat", from, error))?;
        match self.folder_operands.get(&real) {
            Some(earlier) if earlier == to => {
                shell.complain(format!("warning: source directory {} specified more than once", quoted(from)));
                return Ok(());
            }
            Some(_) => return Err(self.args.refuse(format!("that comes to the folder {} twice", from.as_bstr()))),
            None if depth == 0 => {
                self.folder_operands.insert(real.clone(), to.into());
                self.top = real;
            }
            None => {}
        }
        if there.is_none() {
            shell.make_folder(to).map_err(|error| cannot("create directory", to, error))?;
            self.announce(shell, from, to)?;
        }
        // The real one fails only after it has copied a part, and which part is up to the file system.
        if shell.real_path(to).is_ok_and(|real| Path::new(&real).starts_with(&self.top)) {
            return Err(self.args.refuse(format!("of the folder {} into itself", from.as_bstr())));
        }
        for entry in shell.list(from).map_err(|error| cannot("access", from, error))? {
            let outcome = self.copy(shell, &joined(from, &entry.name), &joined(to, &entry.name), depth + 1);
            self.status |= go_on(shell, outcome)?;
        }
        self.finish(shell, to, source, there.is_none())
    }

    fn copy_file(&mut self, shell: &mut Shell, from: &[u8], source: &Stat, to: &[u8], is_operand: bool) -> Result<()> {
        if is_operand && source.kind == Kind::File && self.is_repeated(shell, from) {
            shell.complain(format!("warning: source file {} specified more than once", quoted(from)));
            return Ok(());
        }
        let there = occupant(shell, to, true)?;
        if let Some(there) = &there
            && !self.may_overwrite(shell, &EntryInTheWay { from, source, to, there }, is_operand)?
        {
            return Ok(());
        }
        // A new file would get the mode of the pipe or file behind the descriptor.
        if there.is_none() && from.starts_with(b"/dev/") && from != b"/dev/null" {
            return Err(self.args.refuse(format!("{} to a new file", from.as_bstr())));
        }
        self.check_hard_links(source)?;
        self.announce(shell, from, to)?;
        let is_new = self.clear_the_way(shell, to, there.as_ref())?;
        copy_bytes(shell, from, to)?;
        if there.is_some_and(|there| there.kind == Kind::Special) {
            return Ok(());
        }
        self.placed.add(shell, to, is_operand);
        if source.kind == Kind::Special { Ok(()) } else { self.finish(shell, to, source, is_new) }
    }

    /// Notes a file among the operands, and says whether it was there before.
    fn is_repeated(&mut self, shell: &mut Shell, from: &[u8]) -> bool {
        shell.real_path(from).is_ok_and(|real| !self.file_operands.insert((real, last_name(from).into())))
    }

    /// Whether the target is to be written, or passed over in silence. Fails if it must not be written.
    fn may_overwrite(&self, shell: &mut Shell, clash: &EntryInTheWay, is_operand: bool) -> Result<bool> {
        if self.args.has("-n") {
            return Ok(false);
        }
        if clash.source.kind == Kind::File && clash.there.kind == Kind::File {
            clash.check_not_same(shell)?;
        }
        if self.args.has("-u") && clash.is_up_to_date(shell)? {
            return Ok(false);
        }
        self.placed.check(shell, clash, is_operand)?;
        clash.check_kinds()?;
        Ok(true)
    }

    /// Deals with a target that cannot be opened as it is. Says whether the copy will be a new file.
    fn clear_the_way(&self, shell: &mut Shell, to: &[u8], there: Option<&Stat>) -> Result<bool> {
        match there {
            None if shell.lstat(to).is_ok() => {
                Err(failed(1, format!("not writing through dangling symlink {}", quoted(to))))
            }
            None => Ok(true),
            Some(there) if there.mode & OWNER_WRITES != 0 || is_superuser() => Ok(false),
            Some(_) if self.args.has("-f") => {
                shell.remove_file(to).map_err(|error| cannot("remove", to, error))?;
                if self.args.has("-v") {
                    announce(shell, format!("removed {}", quoted(to)))?;
                }
                Ok(true)
            }
            Some(_) => Err(cannot("create regular file", to, "Permission denied")),
        }
    }

    /// Refuses the second name of a file under `-a`, which would make it a hard link to the first one's copy.
    fn check_hard_links(&mut self, source: &Stat) -> Result<()> {
        match &source.on_disk {
            Some(on_disk) if self.args.has("-a") && on_disk.links > 1 && !self.hard_linked.insert(on_disk.id) => {
                Err(self.args.refuse("-a of files that are hard links to each other"))
            }
            _ => Ok(()),
        }
    }

    fn announce(&self, shell: &mut Shell, from: &[u8], to: &[u8]) -> Result<()> {
        if self.args.has("-v") { announce(shell, format!("{} -> {}", quoted(from), quoted(to))) } else { Ok(()) }
    }

    /// Gives the copy at `to` its mode and its time.
    fn finish(&self, shell: &mut Shell, to: &[u8], source: &Stat, is_new: bool) -> Result<()> {
        // Only the superuser's copy would get another owner.
        let is_foreign = source.on_disk.as_ref().is_some_and(|on_disk| (on_disk.user, on_disk.group) != (0, 0));
        if self.kept.owner && is_superuser() && is_foreign {
            return Err(self.args.refuse("-p or -a as root of another user's file"));
        }
        if self.kept.mode {
            carry_mode(shell, to, source.mode)?;
        } else if is_new {
            let inherited =
                shell.stat(to).map_or(0, |stat| if stat.is_folder() { stat.mode & !PERMISSIONS } else { 0 });
            let copied = if source.is_folder() { PERMISSIONS | STICKY } else { PERMISSIONS };
            carry_mode(shell, to, inherited | (source.mode & copied & !shell.umask))?;
        }
        if self.kept.time { carry_time(shell, to, source) } else { Ok(()) }
    }
}

/// Gives a copy the time of its original, unless one of them lies where no times are kept.
pub(super) fn carry_time(shell: &mut Shell, to: &[u8], source: &Stat) -> Result<()> {
    match source.modified.map(|time| shell.set_modified(to, time)) {
        None | Some(Ok(()) | Err(FileError::NotKept)) => Ok(()),
        Some(Err(error)) => Err(failed(1, format!("preserving times for {}: {error}", quoted(to)))),
    }
}

pub(super) fn copy_bytes(shell: &mut Shell, from: &[u8], to: &[u8]) -> Result<()> {
    shell.copy_file(from, to).map_err(|error| {
        // A folder at the target was ruled out before, so this is a new name with a slash at its end.
        let error = if error == FileError::IsAFolder { FileError::NotAFolder } else { error };
        cannot("create regular file", to, error)
    })
}
