//! Removing, moving and copying: the operations that can reach many files, or two mounts.

use std::sync::Arc;

use super::{Access, Op, Target};
use crate::backend::{self, if_found};
use crate::claims::Region;
use crate::commit::set_mode;
use crate::{Error, ErrorCode, FileType, Operation, Result, Step, Update, Written};

/// Entries by their paths below a folder, parents first.
type Contents = Vec<(String, FileType)>;

/// A move that the policy allows, and whose claims are held.
pub(super) struct ClaimedMove<'a> {
    op: Op<'a>,
    from: Arc<Target>,
    to: Arc<Target>,
    contents: Contents,
    /// Whether `to` is only another spelling of `from`.
    is_respelling: bool,
}

impl Access {
    /// Removes a file, a link and never its target, or a folder. One that holds anything needs `recursive`.
    ///
    /// If the policy refuses any entry in the folder, nothing is removed.
    pub fn remove(&self, path: &str, recursive: bool) -> Result<()> {
        let (mut op, target, contents) = self.begin_remove(path, recursive)?;
        op.on_file(&target, |backend, path| backend.remove(path, recursive))?;
        if let Some(mut ledger) = self.ledger() {
            ledger.note_removal(&target.real);
            for path in contents.iter().flat_map(|(rest, _)| target.real.join(rest)) {
                ledger.note_removal(&path);
            }
        }
        Ok(())
    }

    /// Starts a removal. Also gives what lies below its target.
    pub(super) fn begin_remove(&self, path: &str, recursive: bool) -> Result<(Op<'_>, Arc<Target>, Contents)> {
        let mut op = self.begin()?;
        let target = op.target(path, Operation::Remove, false)?;
        op.refuse_mount_point(&target)?;
        let contents = if recursive { op.contents(&target)? } else { Contents::new() };
        for (rest, _) in &contents {
            self.judge_below(&target, rest, Operation::Remove)?;
        }
        op.claim(&[(&target, if recursive { Region::Subtree } else { Region::Path }, true)])?;
        Ok((op, target, contents))
    }

    /// Moves a file, link or folder, creating the new parents. A file takes the place of a file that is there.
    ///
    /// Across mounts, each file is removed only once its copy is durable. Where a volume takes `to` for another
    /// spelling of `from`, the entry gets that spelling.
    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.move_entry(from, to, true)
    }

    /// [`rename`](Self::rename), failing with `already_exists` rather than replace anything.
    pub fn rename_new(&self, from: &str, to: &str) -> Result<()> {
        self.move_entry(from, to, false)
    }

    /// Copies one file, as [`write`](Self::write) would write it.
    pub fn copy(&self, from: &str, to: &str) -> Result<Written> {
        let (mut op, from, to) = self.begin_copy(from, to)?;
        let stat = op.stat(&from)?;
        backend::expect_file(stat.kind).map_err(|error| op.name(&from, error))?;
        let there = if_found(op.stat(&to))?;
        op.expect_writable(&to)?;
        let written = match (&from.place, &to.place) {
            (Some((a, source)), Some((b, _))) if a == b => op.on_file(&to, |backend, path| backend.copy(source, path)),
            _ => {
                let bytes = op.on_file(&from, |backend, path| backend.read(path))?;
                op.on_file(&to, |backend, path| match stat.mode {
                    Some(mode) if there.is_none() => {
                        backend.update_with_mode(path, mode & 0o777, &mut |_| Ok(Update::Write(bytes.clone())))
                    }
                    _ => backend.write(path, &bytes),
                })
            }
        }?;
        self.note(|ledger| ledger.note_copy(&from.real, &stat, &to.real, there.as_ref()));
        Ok(written)
    }

    /// Starts a copy, and gives its source and its destination.
    pub(super) fn begin_copy(&self, from: &str, to: &str) -> Result<(Op<'_>, Arc<Target>, Arc<Target>)> {
        let mut op = self.begin()?;
        let from = op.target(from, Operation::Read, true)?;
        let to = op.target(to, Operation::Write, true)?;
        op.claim(&[(&from, Region::Path, false), (&to, Region::Path, true)])?;
        Ok((op, from, to))
    }

    /// Starts a move: asks the policy about every entry that it takes along, and claims both places.
    pub(super) fn begin_move(&self, from: &str, to: &str) -> Result<ClaimedMove<'_>> {
        let mut op = self.begin()?;
        let from = op.target(from, Operation::Remove, false)?;
        let to = op.target(to, Operation::Write, false)?;
        op.refuse_mount_point(&from)?;
        op.refuse_mount_point(&to)?;
        let respelled = op.respelling(&from, &to)?.map(Arc::new);
        let is_respelling = respelled.is_some();
        let to = respelled.unwrap_or(to);
        if is_respelling {
            op.permit(&to, Operation::Write)?;
        }
        if to.real.below(&from.real).is_some_and(|rest| !rest.is_empty()) {
            return Err(op.name(
                &from,
                Error::new(ErrorCode::InvalidPath, "it cannot move into itself", "choose another place"),
            ));
        }
        // What is moved can be read under its new name, so it must be readable under its old.
        op.permit(&from, Operation::Read)?;
        let contents = op.contents(&from)?;
        for (rest, kind) in &contents {
            self.judge_below(&from, rest, Operation::Read).and(self.judge_below(&from, rest, Operation::Remove))?;
            self.judge_below(
                &to,
                rest,
                if *kind == FileType::Directory { Operation::Mkdir } else { Operation::Write },
            )?;
        }
        op.claim(&[(&from, Region::Subtree, true), (&to, Region::Subtree, true)])?;
        Ok(ClaimedMove { op, from, to, contents, is_respelling })
    }

    fn move_entry(&self, from: &str, to: &str, replace: bool) -> Result<()> {
        let ClaimedMove { mut op, from, to, contents, is_respelling } = self.begin_move(from, to)?;
        let kind = op.stat(&from)?.kind;
        if from.real.below(&to.real).is_some() {
            return if replace && from.real == to.real { Ok(()) } else { Err(op.name(&to, backend::already_exists())) };
        }
        let entries: Contents = [(String::new(), kind)].into_iter().chain(contents).collect();
        if self.namespace.ledger.is_none() {
            return op.move_entries(&from, &to, &entries, replace);
        }
        let mut described = Vec::new();
        for (rest, _) in &entries {
            let source = from.below(rest)?;
            described.push((op.stat(&source)?, source.real, to.real.join(rest)?));
        }
        let there = if is_respelling { None } else { if_found(op.stat(&to))? };
        op.move_entries(&from, &to, &entries, replace)?;
        for (stat, from, to) in &described {
            self.note(|ledger| ledger.note_move(from, stat, to, there.as_ref()));
        }
        Ok(())
    }
}

impl Target {
    /// Whether the two are spellings of one name, so that a copy from one to the other would be the file itself.
    fn is_same_name_as(&self, other: &Self) -> bool {
        self.identity.is_some() && self.identity == other.identity
    }

    pub(super) fn below(&self, rest: &str) -> Result<Self> {
        let place = self.place.as_ref().map(|(mount, path)| path.join(rest).map(|path| (*mount, path))).transpose()?;
        Ok(Self { given: self.given.join(rest)?, real: self.real.join(rest)?, identity: None, via: Vec::new(), place })
    }
}

impl Op<'_> {
    fn move_entries(&mut self, from: &Target, to: &Target, entries: &Contents, replace: bool) -> Result<()> {
        if let (Some((a, source)), Some((b, _))) = (&from.place, &to.place)
            && a == b
        {
            match self.on_file(to, |backend, path| backend.rename(source, path, replace)) {
                Err(error) if error.code() == ErrorCode::Unsupported && !from.is_same_name_as(to) => {}
                moved => return moved,
            }
        }
        self.move_by_copying(from, to, entries, replace)
    }

    fn refuse_mount_point(&self, target: &Target) -> Result<()> {
        if self.holds_mounts(target) || target.is_mount_point() {
            let error = Error::new(ErrorCode::Denied, "it is, or holds, a mount point", "work on what is inside it");
            return Err(self.name(target, error));
        }
        Ok(())
    }

    /// Everything below `target`, if it is a folder.
    fn contents(&mut self, target: &Target) -> Result<Contents> {
        if if_found(self.stat(target))?.is_none_or(|stat| stat.kind != FileType::Directory) {
            return Ok(Contents::new());
        }
        let found = if_found(self.find(target, &|_, _| Step::Take, false))?.unwrap_or_default();
        if found.unreadable > 0 {
            let error = Error::new(ErrorCode::IoError, "a folder in it cannot be read", "check its permissions");
            return Err(self.name(target, error));
        }
        Ok(found.entries)
    }

    fn move_by_copying(&mut self, from: &Target, to: &Target, entries: &Contents, replace: bool) -> Result<()> {
        if entries.iter().any(|(_, kind)| !matches!(kind, FileType::File | FileType::Directory)) {
            let message = "links and special files cannot move to another mount or volume";
            return Err(self.name(from, Error::new(ErrorCode::Unsupported, message, "move the files one by one")));
        }
        let there = if_found(self.stat(to))?.map(|stat| stat.kind);
        backend::expect_free(entries[0].1, there, replace).map_err(|error| self.name(to, error))?;
        let pairs = entries
            .iter()
            .map(|(rest, kind)| Ok((from.below(rest)?, to.below(rest)?, *kind)))
            .collect::<Result<Vec<_>>>()?;
        // Everything is copied before anything is removed, so that a failure leaves the source whole.
        for (index, (source, copy, kind)) in pairs.iter().enumerate() {
            // Two names in a folder may be one on the new volume, so nothing inside it may be replaced.
            if let Err(error) = self.copy_entry(source, copy, *kind, replace && index == 0) {
                for (_, made, _) in pairs[..index].iter().rev() {
                    let _ = self.on_file(made, |backend, path| backend.remove(path, false));
                }
                return Err(error);
            }
        }
        for (source, copy, kind) in pairs.iter().rev() {
            let removed = match kind {
                FileType::Directory => self.on_file(source, |backend, path| backend.remove(path, false)),
                _ => self.on_file(copy, |backend, path| backend.read(path)).and_then(|copied| {
                    let mut modify = |now: Option<&[u8]>| match now {
                        Some(now) if now != copied => Err(backend::changed_meanwhile()),
                        _ => Ok(Update::Remove),
                    };
                    self.on_file(source, |backend, path| backend.update(path, &mut modify).map(drop))
                }),
            };
            removed.map_err(|error| error.about("the copy is complete, but its source remains"))?;
        }
        Ok(())
    }

    fn copy_entry(&mut self, from: &Target, to: &Target, kind: FileType, replace: bool) -> Result<()> {
        let mode = self.stat(from)?.mode;
        if kind == FileType::Directory {
            self.on_file(to, |backend, path| backend.mkdir(path, true))?;
            // It has yet to be filled.
            return self.on_file(to, |backend, path| set_mode(backend, path, |now| mode.map_or(now, |it| it | 0o700)));
        }
        let bytes = self.on_file(from, |backend, path| backend.read(path))?;
        let mut modify = |there: Option<&[u8]>| match there {
            Some(_) if !replace => Err(backend::already_exists()),
            _ => Ok(Update::Write(bytes.clone())),
        };
        let copied = self.on_file(to, |backend, path| match mode {
            Some(mode) => backend.update_with_mode(path, mode, &mut modify),
            None => backend.update(path, &mut modify),
        });
        copied.map(drop)
    }
}
