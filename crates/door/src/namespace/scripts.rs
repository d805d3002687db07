//! Scripts over the namespace: running one, and applying what it staged.

use std::sync::Arc;

pub use soulfs_script::{Finished, Job, Language, Limits, Output, SCRATCH, WORKER_COMMAND, run as run_staged, work};
use soulfs_vault::Request;
use soulfs_vfs::{Result, StagedView, VfsPath};

use super::Namespace;

/// What to do with a run's changes.
#[derive(Clone, Copy, Default)]
pub struct Ending<'a> {
    /// Only say what they are.
    pub dry_run: bool,
    /// The id of each vault's batch, if not a new one.
    pub request_id: Option<&'a str>,
    /// Why, for the history.
    pub message: Option<&'a str>,
}

/// A run that came to its end.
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
    let request = ending.request_id.into_iter().fold(Request::new(job.caller)?, Request::with_id);
    request.clone().with_message(ending.message.unwrap_or_default()).validate()?;
    drop(namespace.acquire(job.caller)?);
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
    if !ending.dry_run && outcome.files.len() + outcome.made.len() + outcome.removed.len() > 0 {
        view.with_request(request.id(), ending.message).apply(job.caller)?;
        let has_notes = outcome.files.iter().any(|file| file.path.starts_with("soul://"));
        outcome.request_id = has_notes.then(|| request.id().to_owned());
    }
    Ok(outcome)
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
    Outcome { status, files: files.collect(), made, removed, request_id: None }
}
