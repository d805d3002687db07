//! Reading someone else's config file, and replacing it without losing its link, mode or owner.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};

use soulfs_host::{Privacy, Replacement, sync};
use soulfs_vfs::{Error, ErrorCode, Result};

const MAX_BYTES: u64 = 256 << 20;
/// More than any system follows.
const MAX_LINKS: usize = 64;

/// A file as it is, and as it is to be. `None` is no file.
#[derive(Clone, Debug)]
pub struct ConfigChange {
    /// Where the harness looks for it.
    pub path: PathBuf,
    /// Its text now.
    pub before: Option<String>,
    /// Its text afterwards.
    pub after: Option<String>,
}

pub(super) fn broken(why: impl Display) -> Error {
    Error::new(ErrorCode::InvalidConfig, why.to_string(), "correct the file and try again; nothing was changed")
}

pub(super) fn line_ending(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

pub(crate) fn backup_of(path: &Path) -> PathBuf {
    path.with_added_extension("soulfs-backup")
}

pub(crate) fn read(path: &Path) -> Result<Option<String>> {
    let failed = |cause| Error::io(format!("read {}", path.display()), &cause);
    let refused = |why| broken(why).about(path.display());
    match fs::metadata(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(failed(cause)),
        Ok(meta) if !meta.is_file() => Err(refused("it is not a regular file")),
        Ok(meta) if meta.len() > MAX_BYTES => Err(refused("it is larger than 256 MiB")),
        Ok(_) => String::from_utf8(fs::read(path).map_err(failed)?).map(Some).map_err(|_| refused("it is not UTF-8")),
    }
}

/// Writes every new text before it renames any, so that a full disk or a read-only folder changes nothing.
pub(crate) fn apply<'a>(changes: impl Iterator<Item = &'a ConfigChange>) -> Result<()> {
    let failed = |path: &Path, cause| Error::io(format!("change {}", path.display()), &cause);
    let mut staged = Vec::new();
    for change in changes {
        let target = follow_links(&change.path);
        let file = stage(&target, change.after.as_deref()).map_err(|cause| failed(&change.path, cause))?;
        staged.push((change, target, file));
    }
    for (change, ..) in &staged {
        if read(&change.path)? != change.before {
            let message = format!("{} was changed meanwhile by another program", change.path.display());
            return Err(Error::new(ErrorCode::StaleWrite, message, "try again; nothing was changed"));
        }
    }
    for (change, target, file) in staged {
        let done = match file {
            Some(new) => new.put_in_place(),
            None => fs::remove_file(&target),
        };
        done.and_then(|()| sync(&File::open(folder_of(&target))?)).map_err(|cause| failed(&change.path, cause))?;
    }
    Ok(())
}

/// A new file is private, as its harness may come to keep keys in it.
fn stage(target: &Path, text: Option<&str>) -> io::Result<Option<Replacement<'static>>> {
    let old = fs::metadata(target).ok();
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    let Some(text) = text else { return Ok(None) };
    fs::DirBuilder::new().mode(0o700).recursive(true).create(folder_of(target))?;
    let new = Replacement::of(target, Privacy::Private)?.holding(text.as_bytes())?;
    if let Some(old) = old {
        let own = new.file().metadata()?;
        if (own.uid(), own.gid()) != (old.uid(), old.gid()) {
            fchown(new.file(), Some(old.uid()), Some(old.gid()))?;
        }
        new.file().set_permissions(old.permissions())?;
    }
    sync(new.file()).map(|()| Some(new))
}

/// Dotfile managers link a config into their own folder, sometimes before the file exists.
fn follow_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| fs::read_link(link).ok().map(|target| folder_of(link).join(target));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last().unwrap_or_default()
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
