//! Scripts over the namespace: running one, and applying what it staged, once.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

pub use soulfs_script::{
    Finished, Job, Language, Limits, Output, SCRATCH, Standby, WORKER_COMMAND, run as run_staged, work,
};
use soulfs_vault::{Request, Revision};
use soulfs_vfs::{Detail, Error, ErrorCode, FileLock, Result, StagedView, VfsPath};

use super::Namespace;
use crate::fence;
use crate::store::create_private_dir;

/// What to do with a run's changes.
#[derive(Clone, Copy, Default)]
pub struct Ending<'a> {
    /// Only say what they are.
    pub dry_run: bool,
    /// The id of each vault's batch, if not a new one, and the home that remembers it for a retry.
    pub request: Option<(&'a str, &'a Path)>,
    /// Why, for the history.
    pub message: Option<&'a str>,
}

/// A run that came to its end.
#[derive(Default)]
pub struct Outcome {
    /// The shell's exit status; 0 for Lua.
    pub status: u8,
    /// The files that changed, or in a dry run would.
    pub files: Vec<Changed>,
    /// The folders made.
    pub made: Vec<String>,
    /// The folders removed.
    pub removed: Vec<String>,
    /// What `undo` takes, if notes were changed.
    pub request_id: Option<String>,
    /// Whether this request had been applied already, so that nothing ran now.
    pub replayed: bool,
}

/// What became of one file.
pub struct Changed {
    /// Its path, or its id.
    pub path: String,
    /// Its bytes before; `None` if it is new.
    pub before: Option<Arc<[u8]>>,
    /// Its bytes afterwards; `None` if it is gone.
    pub after: Option<Arc<[u8]>>,
}

impl Changed {
    /// `added`, `modified` or `deleted`.
    pub fn kind(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "modified",
        }
    }
}

/// Runs `job` where the namespace's relative paths start, and applies its changes as its caller: one batch a vault.
///
/// `output` is replaced with what the run said, also when it fails.
pub fn run(namespace: &Namespace, job: &Job<'_>, ending: Ending<'_>, output: &mut Output) -> Result<Outcome> {
    let request = ending.request.iter().map(|(id, _)| *id).fold(Request::new(job.caller)?, Request::with_id);
    request.clone().with_message(ending.message.unwrap_or_default()).validate()?;
    drop(namespace.acquire(job.caller)?);
    let receipt = ending.request.filter(|_| !ending.dry_run).map(|(id, home)| Receipt::take(home, id, namespace, job));
    let receipt = receipt.transpose()?;
    if let Some(status) = receipt.as_ref().map(Receipt::status).transpose()?.flatten() {
        return Ok(Outcome { status, request_id: Some(request.id().to_owned()), replayed: true, ..Outcome::default() });
    }
    let first_vault = || namespace.vaults.first().map(|vault| format!("/soul/{}", vault.what));
    let directory = namespace.folders.first().map(|folder| folder.what.clone()).or_else(first_vault);
    let job = Job {
        directory: directory.as_deref().unwrap_or(SCRATCH),
        locate: &|typed| match job.language {
            Language::Shell => Ok(id_within(typed).unwrap_or_else(|| typed.to_owned())),
            Language::Lua => namespace.absolute(typed),
        },
        ..job.clone()
    };
    let Finished { status, view } = run_staged(&namespace.vfs, &job, output)?;
    let mut outcome = describe(namespace, &view, status);
    // A run that only reads has nothing to be stale about.
    let has_changes = outcome.files.len() + outcome.made.len() + outcome.removed.len() > 0;
    if has_changes && ending.dry_run {
        view.rehearse(job.caller)?;
    } else if has_changes {
        let apply = || view.with_request(request.id(), ending.message).apply(job.caller);
        match receipt {
            Some(receipt) => receipt.record(status, apply)?,
            None => apply()?,
        }
        let has_notes = outcome.files.iter().any(|file| file.path.starts_with("soul://"));
        outcome.request_id = has_notes.then(|| request.id().to_owned());
    }
    Ok(outcome)
}

/// A digest of all that makes this very run: the script, what it is given, and what it sees.
pub fn fingerprint(namespace: &Namespace, job: &Job<'_>) -> String {
    let [source, input] = [job.source.as_bytes(), job.input].map(|bytes| Revision::of(bytes).digest());
    let parts = (job.language, source, input, job.args, job.store, &namespace.folders, &namespace.vaults);
    Revision::of(format!("{parts:?}").as_bytes()).to_string()
}

/// What has become of a request id on these mounts, locked for the length of a run.
///
/// A vault cannot tell: it knows nothing of host files, and a retry works on top of its first try, so its changes differ.
/// The file is empty, or holds the run's fingerprint, which gets its status once everything is applied.
struct Receipt<'a> {
    lock: FileLock,
    id: &'a str,
    fingerprint: String,
}

impl<'a> Receipt<'a> {
    fn take(home: &Path, id: &'a str, namespace: &Namespace, job: &Job<'_>) -> Result<Self> {
        let mut mounts: Vec<_> = namespace.folders.iter().map(|folder| folder.what.as_str()).collect();
        mounts.extend(namespace.vaults.iter().map(|vault| vault.what.as_str()));
        mounts.sort_unstable();
        let home = &fence::absolute(home)?;
        let (folder, name) = (home.join("runs"), Revision::of(format!("{id:?} {mounts:?}").as_bytes()).to_string());
        create_private_dir(home).and_then(|()| create_private_dir(&folder))?;
        let file = File::options().read(true).write(true).create(true).truncate(false).open(folder.join(name));
        let lock = file.and_then(|file| {
            File::open(&folder)?.sync_all().and_then(|()| FileLock::take(file, true, job.limits.time))
        });
        let busy = || Error::new(ErrorCode::Busy, format!("the request {id:?} is still running"), "try again later");
        Ok(Self { lock: lock.map_err(unkept)?.ok_or_else(busy)?, id, fingerprint: fingerprint(namespace, job) })
    }

    /// The status that the run ended with, if it has been applied.
    fn status(&self) -> Result<Option<u8>> {
        let (id, mut text) = (self.id, String::new());
        if self.lock.file().read_to_string(&mut text).map_err(unkept)? == 0 {
            return Ok(None);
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

    fn record(self, status: u8, apply: impl FnOnce() -> Result<()>) -> Result<()> {
        let (file, heading) = (self.lock.file(), self.heading());
        let write = |text: &str| file.write_all_at(text.as_bytes(), 0).and_then(|()| file.sync_data());
        write(&heading).map_err(unkept)?;
        match apply() {
            Ok(()) => {
                write(&format!("{heading}{status}")).map_err(|cause| unkept(cause).about("it has all been applied"))
            }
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

/// The shell takes an id for a relative path, and so puts its own folder in front.
fn id_within(path: &str) -> Option<String> {
    let rest = path.rsplit_once("/soul:").map(|(_, rest)| rest).filter(|it| it.is_empty() || it.starts_with('/'))?;
    Some(format!("soul://{}", rest.trim_start_matches('/')))
}

fn describe(namespace: &Namespace, view: &StagedView, status: u8) -> Outcome {
    let shown = |path: &VfsPath| {
        let is_note = |rest: &&str| namespace.vaults.iter().any(|it| rest.starts_with(&format!("{}/", it.what)));
        path.as_str().strip_prefix("/soul/").filter(is_note).map_or(path.to_string(), |rest| format!("soul://{rest}"))
    };
    let files =
        view.changes().into_iter().map(|it| Changed { path: shown(&it.path), before: it.before, after: it.after });
    let (made, removed) = view.folder_changes();
    let [made, removed] = [made, removed].map(|folders| folders.iter().map(shown).collect());
    Outcome { status, files: files.collect(), made, removed, ..Outcome::default() }
}
