//! The receipts in the home's `runs/`, by which a script that is retried applies once.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use soulfs_home::files::create_private_dir;
use soulfs_home::paths;
use soulfs_script::Job;
use soulfs_stores::disk;
use soulfs_vfs::{Detail, Error, ErrorCode, FileLock, Result};

use crate::digests::{self, format_1};
use crate::mounts::Workspace;

/// What has become of a request id on these mounts, locked for the length of a run.
///
/// A vault cannot tell: it knows nothing of host files, and a retry works on top of its first try, so its changes differ.
/// The file is empty, or holds a heading, which gets the run's status once everything is applied.
pub(crate) struct RunReceipt<'a> {
    lock: FileLock,
    id: &'a str,
    /// The format, and the run's fingerprint.
    heading: String,
    /// The heading that soulfs 0.1.0 gave the same run.
    first_heading: String,
}

impl<'a> RunReceipt<'a> {
    pub(crate) fn take(home: &Path, id: &'a str, namespace: &Workspace, job: &Job<'_>) -> Result<Self> {
        let home = &paths::absolute(home)?;
        let folder = home.join("runs");
        let first_file = folder.join(format_1::receipt_name(namespace, id));
        let path = if first_file.exists() { first_file } else { folder.join(digests::receipt_name(namespace, id)) };
        create_private_dir(home).and_then(|()| create_private_dir(&folder))?;
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let lock = file.and_then(|file| {
            disk::sync(&File::open(&folder)?).and_then(|()| FileLock::take(file, true, job.limits.time))
        });
        let busy = || Error::new(ErrorCode::Busy, format!("the request {id:?} is still running"), "try again later");
        Ok(Self {
            lock: lock.map_err(unkept)?.ok_or_else(busy)?,
            id,
            heading: format!("format 2 {} ", digests::fingerprint(namespace, job)),
            first_heading: format!("format 1 {} ", format_1::fingerprint(namespace, job)),
        })
    }

    /// The status that the run ended with, if it has been applied.
    pub(crate) fn status(&self) -> Result<Option<u8>> {
        let (id, mut text) = (self.id, String::new());
        if self.lock.file().read_to_string(&mut text).map_err(unkept)? == 0 {
            return Ok(None);
        }
        if text.strip_prefix("format ").is_some_and(|rest| !matches!(rest.split_once(' '), Some(("1" | "2", _)))) {
            let message =
                format!("the receipt of the request {id:?} has a format that is newer than this soulfs knows");
            return Err(Error::new(ErrorCode::Unsupported, message, "upgrade soulfs; nothing was run"));
        }
        let Some(rest) = text.strip_prefix(&self.heading).or_else(|| text.strip_prefix(&self.first_heading)) else {
            let message = format!("the request {id:?} has been used for another script, or other arguments");
            return Err(Error::new(ErrorCode::RequestReused, message, "use a new request id"));
        };
        rest.parse().map(Some).map_err(|_| {
            let message = format!("the request {id:?} was cut short while its changes were being applied");
            Error::new(
                ErrorCode::OutcomeUnknown,
                message,
                "see what it changed, and do the rest under a new request id",
            )
        })
    }

    /// Runs `apply` for a script that has ended with status 0, and keeps how far it got.
    pub(crate) fn record(self, apply: impl FnOnce() -> Result<()>) -> Result<()> {
        let (file, heading) = (self.lock.file(), &self.heading);
        let write = |text: &str| file.write_all_at(text.as_bytes(), 0).and_then(|()| disk::sync(file));
        write(heading).map_err(unkept)?;
        match apply() {
            Ok(()) => write(&format!("{heading}0")).map_err(|cause| unkept(cause).about("it has all been applied")),
            Err(error) => {
                let is_partly = matches!(error.detail("applied"), Some(Detail::List(paths)) if !paths.is_empty());
                if !is_partly && error.code() != ErrorCode::OutcomeUnknown {
                    file.set_len(0).map_err(unkept)?;
                }
                Err(error)
            }
        }
    }
}

fn unkept(cause: io::Error) -> Error {
    Error::io("keep the request's receipt", &cause)
}
