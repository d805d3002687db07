//! `tar -x`: making each member on disk.

use std::time::SystemTime;

use bstr::{BString, ByteSlice};

use super::base::Base;
use super::format::{self, Member};
use super::names::escaped;
use crate::interpreter::Shell;
use crate::options::Args;
use crate::stop::{Result, unsupported};
use crate::tools::files::names::child;
use crate::tools::files::names::without_end_slashes;
use crate::tools::filters::output::{make_parents, unless_not_kept};
use crate::{FileError, FileResult, Kind};

pub(super) struct Extractor<'a> {
    args: &'a Args,
    stripped_parts: usize,
    is_root: bool,
    /// The folders that are being filled, the innermost last. Each gets its mode and time when it is left.
    open_folders: Vec<FinalAttributes>,
    is_complete: bool,
}

/// What an entry gets once it is whole.
struct FinalAttributes {
    path: BString,
    mode: u32,
    modified: Option<SystemTime>,
}

impl FinalAttributes {
    fn apply(&self, shell: &mut Shell) -> FileResult<()> {
        if let Some(time) = self.modified {
            unless_not_kept(shell.set_modified(&self.path, time))?;
        }
        unless_not_kept(shell.set_mode(&self.path, self.mode))
    }
}

impl<'a> Extractor<'a> {
    pub(super) fn new(args: &'a Args) -> Result<Self> {
        let stripped_parts = args.number("--strip-components")?.unwrap_or(0);
        Ok(Self {
            args,
            stripped_parts,
            is_root: uzers::get_effective_uid() == 0,
            open_folders: Vec::new(),
            is_complete: true,
        })
    }

    /// Makes `member` under `name`, which does not lead out of `base`.
    pub(super) fn extract(&mut self, shell: &mut Shell, base: &Base, member: &Member, name: &[u8]) -> Result<()> {
        let Some(name) = self.without_first_parts(without_end_slashes(name)) else { return Ok(()) };
        let verbose_line = if self.args.has("-v") { format!("{}\n", escaped(&member.name)) } else { String::new() };
        if self.args.has("-O") {
            shell.print_error(verbose_line);
            shell.print(member.data);
            return Ok(());
        }
        shell.print(verbose_line);
        let refuse = |why: &str| unsupported(format!("`tar -x` on the member {}, {why}", escaped(&member.name)));
        let kind = match member.kind {
            format::FILE => Kind::File,
            format::FOLDER => Kind::Folder,
            _ => return Err(refuse("which is a link")),
        };
        // With `./` in front, a member's name cannot pass for a URL.
        let path = base.join(shell, &child(b".", name.strip_suffix(b"/.").unwrap_or(name)));
        while self.open_folders.last().is_some_and(|folder| !path.starts_with(&child(&folder.path, b""))) {
            self.leave_folder(shell);
        }
        let attributes = self.attributes(member, path, shell.umask).map_err(refuse)?;
        let there = shell.lstat(&attributes.path).ok().map(|stat| stat.kind);
        let keeps_old = self.args.has("-k") || self.args.has("--skip-old-files");
        let made = match there {
            Some(there) if there != kind => return Err(refuse("in whose place there is an entry of another kind")),
            Some(Kind::File) if self.args.has("-k") => Err(FileError::Exists),
            Some(_) if keeps_old && self.args.has("-v") && !self.args.has("-k") => {
                return Err(self.args.refuse("-v --skip-old-files"));
            }
            Some(_) if keeps_old => Ok(()),
            _ if kind == Kind::File => make_parents(shell, &attributes.path)
                .and_then(|()| shell.replace(&attributes.path, member.data))
                .and_then(|()| attributes.apply(shell)),
            Some(_) => {
                self.open_folders.push(attributes);
                Ok(())
            }
            None => make_parents(shell, &attributes.path)
                .and_then(|()| shell.make_folder(&attributes.path))
                .map(|()| self.open_folders.push(attributes)),
        };
        if let Err(error) = made {
            let action = if kind == Kind::File { "open" } else { "mkdir" };
            shell.complain(format!("{}: Cannot {action}: {error}", escaped(name)));
            self.is_complete = false;
        }
        Ok(())
    }

    /// `None` if `--strip-components` leaves nothing of the name.
    fn without_first_parts<'n>(&self, mut name: &'n [u8]) -> Option<&'n [u8]> {
        for _ in 0..self.stripped_parts {
            name = name.split_once_str("/")?.1;
            name = &name[name.find_not_byteset("/")?..];
        }
        Some(name)
    }

    /// Fails with the reason if the member cannot be given what GNU's `tar` would give it.
    fn attributes(&self, member: &Member, path: BString, umask: u32) -> Result<FinalAttributes, &'static str> {
        let keeps_modes = self.is_root || self.args.has("-p");
        if keeps_modes && member.mode > 0o777 {
            return Err("which has a set-id or sticky bit");
        }
        if self.is_root && !self.args.has("--no-same-owner") && (member.user.id, member.group.id) != (0, 0) {
            return Err("which root would give to another owner (use `--no-same-owner`)");
        }
        let mode = if keeps_modes { member.mode } else { member.mode & 0o777 & !umask };
        if self.args.has("-m") {
            return Ok(FinalAttributes { path, mode, modified: None });
        }
        let modified = SystemTime::UNIX_EPOCH.checked_add(member.modified).filter(|time| *time <= SystemTime::now());
        Ok(FinalAttributes { path, mode, modified: Some(modified.ok_or("whose time is in the future (use `-m`)")?) })
    }

    fn leave_folder(&mut self, shell: &mut Shell) {
        if let Some(folder) = self.open_folders.pop()
            && let Err(error) = folder.apply(shell)
        {
            shell.complain(format!("{}: Cannot utime: {error}", escaped(&folder.path)));
            self.is_complete = false;
        }
    }

    /// Gives whether every member was made.
    pub(super) fn finish(mut self, shell: &mut Shell) -> bool {
        while !self.open_folders.is_empty() {
            self.leave_folder(shell);
        }
        self.is_complete
    }
}
