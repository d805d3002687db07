//! Answering the shell's file operations, and deciding which of their failures a script may go on after.

use std::path::Path;
use std::time::SystemTime;

use soulfs_shell::{FileError, FileResult, FolderEntry, Kind, OnDisk};
use soulfs_vfs::{Access, Error, ErrorCode, FileType, Result, Stat};
use uzers::{Groups, Users, UsersCache};

use super::limits;
use super::lineage::{FileEvent, Journal};
use super::perform::DENIED;
use super::refusals::Refusals;
use crate::wire::{ShellAnswer, ShellCall};
use crate::{Job, SCRATCH};

pub(super) struct ShellCalls<'a> {
    access: Access,
    job: &'a Job<'a>,
    /// The worker is kept from every file, and so from the names of users and groups.
    accounts: UsersCache,
}

impl<'a> ShellCalls<'a> {
    pub(super) fn new(access: Access, job: &'a Job<'a>) -> Self {
        Self { access, job, accounts: UsersCache::new() }
    }

    /// Performs one call. The outer error ends the run. The inner one is for the script.
    pub(super) fn answer(
        &self,
        path: String,
        call: ShellCall,
        refusals: &mut Refusals,
        journal: &mut Journal,
    ) -> Result<FileResult<ShellAnswer>> {
        let error = match self.perform(&path, &call, refusals) {
            Ok(answer) => {
                journal.record(event(path, call));
                return Ok(Ok(answer));
            }
            Err(error) => error,
        };
        let sets_attribute = matches!(call, ShellCall::SetMode(_) | ShellCall::SetModified(_));
        Ok(Err(match error.code() {
            ErrorCode::NotFound => FileError::NotFound,
            ErrorCode::NotADirectory => FileError::NotAFolder,
            ErrorCode::IsADirectory => FileError::IsAFolder,
            ErrorCode::DirectoryNotEmpty => FileError::NotEmpty,
            ErrorCode::AlreadyExists => FileError::Exists,
            ErrorCode::Unsupported if sets_attribute => FileError::NotKept,
            ErrorCode::LimitExceeded => return Err(limits::too_many_files(self.job.limits)),
            ErrorCode::ApprovalNeeded | ErrorCode::ClaimConflict => return Err(error),
            // On a real disk this would have worked, so what the script did next would rest on nothing.
            _ if call.is_change() => return Err(error),
            _ => {
                let why = without_path(&error);
                refusals.refuse_read(error);
                FileError::Refused(why)
            }
        }))
    }

    fn perform(&self, path: &str, call: &ShellCall, refusals: &mut Refusals) -> Result<ShellAnswer> {
        let access = &self.access;
        match call {
            ShellCall::Stat { follow, umask } => {
                let stat = if *follow { access.stat(path) } else { access.lstat(path) }?;
                return Ok(ShellAnswer::Stat(describe(&stat, *umask, &self.accounts)));
            }
            ShellCall::List { umask } => {
                let listing = access.list(path)?;
                if listing.denied > 0 {
                    refusals.warn(format!("{path}: left out {} {DENIED}", listing.denied));
                }
                let entries = listing
                    .entries
                    .into_iter()
                    .map(|entry| FolderEntry { stat: describe(&entry.stat, *umask, &self.accounts), name: entry.name });
                return Ok(ShellAnswer::Entries(entries.collect()));
            }
            ShellCall::Read => return Ok(ShellAnswer::Bytes(access.read(path)?.into())),
            ShellCall::ReadLink => return self.read_link(path).map(ShellAnswer::Text),
            ShellCall::RealPath => return self.real_path(path).map(ShellAnswer::Text),
            ShellCall::UserId => {
                return Ok(ShellAnswer::UserId(self.accounts.get_user_by_name(path).map(|user| user.uid())));
            }
            ShellCall::IsMounted if access.exists(path)? => {}
            ShellCall::IsMounted => return Err(soulfs_vfs::backend::not_found()),
            ShellCall::Write(bytes, _) => drop(access.write(path, bytes)?),
            ShellCall::Append(bytes, _) => drop(access.append(path, bytes)?),
            ShellCall::MakeFolder => access.mkdir(path, true)?,
            ShellCall::Remove { recursive } => access.remove(path, *recursive)?,
            ShellCall::Rename { to } => access.rename(path, to)?,
            ShellCall::Copy { to } => drop(access.copy(path, to)?),
            ShellCall::SetMode(mode) => access.chmod(path, *mode)?,
            ShellCall::SetModified(time) => access.set_modified(path, *time)?,
        }
        Ok(ShellAnswer::Done)
    }

    /// What a link points to. A command may follow it by that text, which must not take it from the host's `/tmp` into
    /// scratch space.
    fn read_link(&self, path: &str) -> Result<String> {
        let target = self.access.read_link(path)?;
        let next = if target.starts_with('/') { target.clone() } else { format!("{path}/../{target}") };
        match (self.access.resolve(path), self.access.resolve(&next)) {
            (Err(outside), Ok(next)) if Path::new(&next).starts_with(SCRATCH) => Err(outside),
            _ => Ok(target),
        }
    }

    fn real_path(&self, path: &str) -> Result<String> {
        let shown = self.access.resolve(path)?;
        let as_path = |(scheme, folder): (&str, &str)| Some(format!("{folder}/{}", shown.strip_prefix(scheme)?));
        Ok(self.job.scheme.and_then(as_path).map_or(shown.clone(), |path| path.trim_end_matches('/').to_owned()))
    }
}

/// What a call that has succeeded means for where the run's bytes have gone.
fn event(path: String, call: ShellCall) -> Option<FileEvent> {
    match call {
        ShellCall::Read => Some(FileEvent::Read(path)),
        ShellCall::Write(_, made_from) => Some(FileEvent::Write { path, made_from, keeps_old: false }),
        ShellCall::Append(_, made_from) => Some(FileEvent::Write { path, made_from, keeps_old: true }),
        ShellCall::Remove { .. } => Some(FileEvent::Remove(path)),
        ShellCall::Rename { to } => Some(FileEvent::Move { from: path, to }),
        ShellCall::Copy { to } => Some(FileEvent::Copy { from: path, to }),
        _ => None,
    }
}

/// An error's message without the path in front, since a command names its operand itself.
fn without_path(error: &Error) -> String {
    let prefix = error.detail("path").and_then(|path| match path {
        soulfs_vfs::Detail::Text(path) => Some(format!("{path}: ")),
        _ => None,
    });
    prefix.and_then(|prefix| error.message().strip_prefix(&prefix)).unwrap_or(error.message()).to_owned()
}

fn describe(stat: &Stat, umask: u32, accounts: &UsersCache) -> soulfs_shell::Stat {
    let (kind, mode_of_new) = match stat.kind {
        FileType::File => (Kind::File, 0o666),
        FileType::Directory => (Kind::Folder, 0o777),
        FileType::Symlink => (Kind::Link, 0o777),
        _ => (Kind::Special, 0o666),
    };
    let on_disk = stat.on_disk.as_ref().map(|it| OnDisk {
        id: (it.device, it.inode),
        links: it.links,
        user: it.user,
        group: it.group,
        blocks: it.blocks,
    });
    let own_ids = || (accounts.get_effective_uid(), accounts.get_effective_gid());
    let (user, group) = on_disk.as_ref().map_or_else(own_ids, |on_disk| (on_disk.user, on_disk.group));
    soulfs_shell::Stat {
        user_name: accounts.get_user_by_uid(user).map(|user| user.name().to_string_lossy().into_owned()),
        group_name: accounts.get_group_by_gid(group).map(|group| group.name().to_string_lossy().into_owned()),
        kind,
        size: stat.size,
        mode: stat.mode.unwrap_or(mode_of_new & !umask),
        // An earlier time cannot be sent.
        modified: stat.modified.or(stat.staged_at).filter(|time| *time >= SystemTime::UNIX_EPOCH),
        on_disk,
    }
}
