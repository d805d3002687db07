//! The receipts in the home's `runs/`, by which a script that is retried applies once.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use soulfs_home::files::create_private_dir;
use soulfs_home::paths;
use soulfs_script::Job;
use soulfs_stores::disk;
use soulfs_vault::Revision;
use soulfs_vfs::{Detail, Error, ErrorCode, FileLock, Result};

use crate::mounts::Workspace;
use crate::scripts::fingerprint;

/// What has become of a request id on these mounts, locked for the length of a run.
///
/// A vault cannot tell: it knows nothing of host files, and a retry works on top of its first try, so its changes differ.
/// The file is empty, or holds the run's fingerprint, which gets its status once everything is applied.
pub(crate) struct Receipt<'a> {
    lock: FileLock,
    id: &'a str,
    fingerprint: String,
}

impl<'a> Receipt<'a> {
    pub(crate) fn take(home: &Path, id: &'a str, namespace: &Workspace, job: &Job<'_>) -> Result<Self> {
        let mut mounts: Vec<_> = namespace.folders.iter().map(|folder| folder.what.as_str()).collect();
        mounts.extend(namespace.vaults.iter().map(|vault| vault.what.as_str()));
        mounts.sort_unstable();
        let home = &paths::absolute(home)?;
        let (folder, name) = (home.join("runs"), Revision::of(format!("{id:?} {mounts:?}").as_bytes()).to_string());
        create_private_dir(home).and_then(|()| create_private_dir(&folder))?;
        let file = File::options().read(true).write(true).create(true).truncate(false).open(folder.join(name));
        let lock = file.and_then(|file| {
            disk::sync(&File::open(&folder)?).and_then(|()| FileLock::take(file, true, job.limits.time))
        });
        let busy = || Error::new(ErrorCode::Busy, format!("the request {id:?} is still running"), "try again later");
        Ok(Self { lock: lock.map_err(unkept)?.ok_or_else(busy)?, id, fingerprint: fingerprint(namespace, job) })
    }

    /// The status that the run ended with, if it has been applied.
    pub(crate) fn status(&self) -> Result<Option<u8>> {
        let (id, mut text) = (self.id, String::new());
        if self.lock.file().read_to_string(&mut text).map_err(unkept)? == 0 {
            return Ok(None);
        }
        if text.strip_prefix("format ").is_some_and(|rest| !rest.starts_with("1 ")) {
            let message =
                format!("the receipt of the request {id:?} has a format that is newer than this soulfs knows");
            return Err(Error::new(ErrorCode::Unsupported, message, "upgrade soulfs; nothing was run"));
        }
        let Some(rest) = text.strip_prefix(&self.heading()) else {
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

    fn heading(&self) -> String {
        format!("format 1 {} ", self.fingerprint)
    }

    /// Runs `apply` for a script that has ended with status 0, and keeps how far it got.
    pub(crate) fn record(self, apply: impl FnOnce() -> Result<()>) -> Result<()> {
        let (file, heading) = (self.lock.file(), self.heading());
        let write = |text: &str| file.write_all_at(text.as_bytes(), 0).and_then(|()| disk::sync(file));
        write(&heading).map_err(unkept)?;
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
