//! Scripts over the namespace: running one, and applying what it staged, once.
//!
//! # What is applied
//!
//! | The run | Applies |
//! |---|---|
//! | Ends, in the shell with status 0 | Everything |
//! | Ends with another status, which `sh` passes on | Nothing, and a warning says so |
//! | Uses a command, an option or a form that the shell lacks (`unsupported`) | Nothing |
//! | Has a syntax error (`script_error`, with its line) or an uncaught Lua error | Nothing |
//! | Meets a conflict or a limit | Nothing |
//! | Read or replaced a file that someone else has changed since (`stale_write`) | Nothing |
//! | Over MCP, replaces or removes a change that the client has not seen (`stale_write`) | Nothing |
//! | Removes, replaces or takes lines out of a mounted file while what it made from it, such as a copy or an archive, lies only in scratch space (`unsupported`) | Nothing |
//! | Needs approval (`approval_needed`): for a read at once, for changes before applying | Nothing |
//! | Changes several notes in a store without atomic batches (`unsupported_capability`) | Nothing |
//! | In the shell, is refused a change; or is refused a read and changes something (`denied`, `read_only`, `backend_unavailable`, `unauthorized`, `busy`) | Nothing |
//! | In the shell, fails to remove something, such as a link or a folder that holds one (`unsupported`), even with `rm -f` | Nothing |
//!
//! Only the files that a run reads or replaces, and the names that it finds free, are checked for staleness: listings,
//! sizes and times are not. A refusal that the script gets past, and whatever a listing leaves out, is reported as a
//! warning.
//!
//! A file that ends up with the bytes that it had is left alone, and keeps its time. A script cannot make, move or
//! remove a link. A file is always replaced whole, which parts it from its other hard links; the shell refuses where
//! bash would write through them.
//!
//! An edit keeps a file's mode, and a move or a copy carries it as `mv` and `cp` do, also across mounts and through
//! `/tmp`. Where one file lands on another, the result is closed to the group or to others if either could not be read
//! by them. Any other new file, such as an archive, has the default mode, unless it has the very bytes of a private
//! file that the run read. A folder that is moved, and a file that is moved across mounts or onto another, is made anew
//! and may then belong to whoever runs the script.
//!
//! # Retries
//!
//! A run with `--request-id` that changes something leaves a receipt in the home's `runs/` folder. With the same id and
//! mounts:
//!
//! | The next run | Result |
//! |---|---|
//! | Has the same script, arguments and input | Does not run. It has no output, and `replayed` in its JSON |
//! | Has others | `request_reused` |
//! | Follows one that failed or was killed partway through applying | `outcome_unknown` |
//!
//! Without a receipt, as from another home, a vault that knows the id refuses the run with `request_reused`.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use soulfs_changes::Author;
use soulfs_gate::{EffectKind, FileEffect};
pub use soulfs_script::{
    Finished, Job, Language, Limits, Output, SCRATCH, Standby, WORKER_COMMAND, run as run_staged, work,
};
use soulfs_vault::Request;
pub use soulfs_vfs::FileUse;
use soulfs_vfs::{Result, StagedView, VfsPath, cancel};

pub use crate::digests::fingerprint;
use crate::mounts::Workspace;
use crate::receipt::RunReceipt;
use crate::recording::OwnCall;

/// What to do with a run's changes.
#[derive(Clone, Copy, Default)]
pub struct Ending<'a> {
    /// Only say what they are.
    pub dry_run: bool,
    /// The id of each vault's batch, if not a new one, and the home that remembers it for a retry.
    pub request: Option<(&'a str, &'a Path)>,
    /// Why, for the history.
    pub message: Option<&'a str>,
    /// Whose step it is in the history of each project that it changes. Without this it is not recorded.
    pub author: Option<&'a Author>,
}

/// A run that came to its end.
#[derive(Default)]
pub struct Outcome {
    /// The shell's exit status; 0 for Lua. Unless it is 0, nothing has changed.
    pub status: u8,
    /// The files that changed, or in a dry run would.
    pub files: Vec<Changed>,
    /// The folders made.
    pub made: Vec<String>,
    /// The folders removed.
    pub removed: Vec<String>,
    /// The files and folders of which only the mode or the time changed.
    pub retouched: Vec<String>,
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
/// `review` may refuse what the script has staged before anything is asked or applied.
pub fn run_reviewed(
    namespace: &Workspace,
    job: &Job<'_>,
    ending: Ending<'_>,
    output: &mut Output,
    review: impl FnOnce(&StagedView) -> Result<()>,
) -> Result<Outcome> {
    let request = match ending.request {
        Some((id, _)) => Request::new(job.caller)?.with_id(id),
        None => Request::new(job.caller)?,
    };
    request.clone().with_message(ending.message.unwrap_or_default()).validate()?;
    // This brings the policy, the mode and the fence up to date.
    drop(namespace.acquire(job.caller)?);
    let receipt =
        ending.request.filter(|_| !ending.dry_run).map(|(id, home)| RunReceipt::take(home, id, namespace, job));
    let receipt = receipt.transpose()?;
    if let Some(status) = receipt.as_ref().map(RunReceipt::status).transpose()?.flatten() {
        return Ok(Outcome { status, request_id: Some(request.id().to_owned()), replayed: true, ..Outcome::default() });
    }
    let first_vault = || namespace.vaults.first().map(|vault| format!("/soul/{}", vault.what));
    let directory = namespace.folders.first().map(|folder| folder.what.clone()).or_else(first_vault);
    let job = Job {
        directory: directory.as_deref().unwrap_or(SCRATCH),
        scheme: Some(("soul://", "/soul")),
        locate: &|typed| namespace.absolute(typed),
        ..job.clone()
    };
    let Finished { status, view } = run_staged(&namespace.vfs, &job, output)?;
    // A run that only reads has nothing to be stale about.
    let has_changes = !view.is_unchanged();
    if has_changes && status != 0 {
        output.warnings.push(format!("the script ended with status {status}, so none of its changes was applied"));
        cancel::commit()?;
        return Ok(Outcome { status, ..Outcome::default() });
    }
    review(&view)?;
    let mut outcome = describe(namespace, &view, status);
    if has_changes && ending.dry_run {
        view.rehearse(job.caller)?;
        // Its diff shows what each file holds now, which the script itself may never have read.
        let access = namespace.acquire(job.caller)?;
        let mut shown = outcome.files.iter().filter(|file| file.before.is_some());
        shown.try_for_each(|file| access.authorize(&file.path, soulfs_vfs::Operation::Read))?;
    } else if has_changes {
        let discarded = view.uses().into_iter().filter(|file| file.is_discarded).map(|file| file.path).collect();
        let apply = || view.with_request(request.id(), ending.message).apply(job.caller);
        let apply_once = || match receipt {
            Some(receipt) => receipt.record(apply),
            None => apply(),
        };
        match ending.author {
            Some(author) => {
                let tool = if matches!(job.language, Language::Lua) { "run_lua" } else { "bash" };
                namespace.recorded(
                    OwnCall { author, tool, command: job.source },
                    || effects_of(&outcome, &discarded),
                    apply_once,
                )?;
            }
            None => apply_once()?,
        }
        let has_notes = outcome.files.iter().any(|file| file.path.starts_with("soul://"));
        outcome.request_id = has_notes.then(|| request.id().to_owned());
    }
    // The caller may act on the outcome even of a run that changed nothing, so it is either given or cancelled.
    cancel::commit()?;
    Ok(outcome)
}

/// What a run does to host files. Those that are `discarded` it replaces or removes unread.
fn effects_of(outcome: &Outcome, discarded: &HashSet<String>) -> Vec<FileEffect> {
    let files = outcome.files.iter().map(|file| &file.path);
    let paths = files.chain(&outcome.made).chain(&outcome.removed).chain(&outcome.retouched);
    let kind = |path| if discarded.contains(path) { EffectKind::Replaces } else { EffectKind::Edits };
    paths.filter(|path| path.starts_with('/')).map(|path| FileEffect { path: path.into(), kind: kind(path) }).collect()
}

fn describe(namespace: &Workspace, view: &StagedView, status: u8) -> Outcome {
    let shown = |path: &VfsPath| {
        let is_note = |rest: &&str| namespace.vaults.iter().any(|it| rest.starts_with(&format!("{}/", it.what)));
        path.as_str().strip_prefix("/soul/").filter(is_note).map_or(path.to_string(), |rest| format!("soul://{rest}"))
    };
    let files =
        view.changes().into_iter().map(|it| Changed { path: shown(&it.path), before: it.before, after: it.after });
    let (made, removed) = view.folder_changes();
    Outcome {
        status,
        files: files.collect(),
        made: made.iter().map(shown).collect(),
        removed: removed.iter().map(shown).collect(),
        retouched: view.attribute_changes().iter().map(shown).collect(),
        ..Outcome::default()
    }
}
