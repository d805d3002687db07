//! The side that holds the namespace: it stages a view, starts a worker and answers its calls.

mod arms;
mod limits;
mod lineage;
mod perform;
mod process;
mod refusals;
mod shell_calls;

use soulfs_vfs::{Error, ErrorCode, Memory, Result, StagedView, Store, VfsRef};

use self::arms::Arms;
use self::limits::RunBudget;
use self::lineage::Journal;
use self::process::Worker;
use self::refusals::{Refusals, script_error};
use self::shell_calls::ShellCalls;
use crate::wire::{ScriptFailure, StartMessage, WorkerReport};
use crate::{Finished, Job, Language, Output, SCRATCH};

/// What the host has noted of a run.
#[derive(Default)]
struct RunRecord {
    refusals: Refusals,
    journal: Journal,
}

/// Runs a script on a staged view of `vfs`, and gives that view back unless the run fails.
///
/// `output` is replaced with what the run said, also when it fails.
pub fn run(vfs: &VfsRef, job: &Job<'_>, output: &mut Output) -> Result<Finished> {
    *output = Output::default();
    let budget = RunBudget::start(job.limits);
    let mut worker = Worker::start(job, budget.clone())?;
    let view = stage(vfs, job)?;
    let mut notes = RunRecord::default();
    let ended = serve(&mut worker, view.vfs(), job, budget, &mut notes, output);
    let checked = ended.and_then(|status| check(status, &view, job, &notes).map(|()| status));
    output.warnings = notes.refusals.into_warnings();
    if let Err(error) = &checked {
        // The error says this already.
        output.warnings.retain(|warning| *warning != error.to_string());
    }
    checked.map(|status| Finished { status, view })
}

/// Fails if the changes of a run that has come to its end cannot be trusted.
fn check(status: u8, view: &StagedView, job: &Job<'_>, notes: &RunRecord) -> Result<()> {
    if view.is_unchanged() {
        return Ok(());
    } else if let Some(doubt) = notes.refusals.doubt() {
        return Err(doubt);
    }
    // The changes of a script that has failed are never applied.
    if status == 0 { notes.journal.check_nothing_stranded(view, job.caller) } else { Ok(()) }
}

fn stage(vfs: &VfsRef, job: &Job<'_>) -> Result<StagedView> {
    let memory = || Memory::with_cap(job.limits.memory);
    let view = vfs.staged().with_cap(job.limits.memory).with_scratch(SCRATCH, memory())?;
    match job.store {
        _ if job.language == Language::Shell => Ok(view),
        Some(folder) => view.with_alias(Store::MOUNT, folder),
        None => view.with_scratch(Store::MOUNT, memory()),
    }
}

fn start_message(job: &Job<'_>) -> StartMessage {
    StartMessage {
        language: job.language,
        source: job.source.strip_prefix('\u{feff}').unwrap_or(job.source).to_owned(),
        name: job.name.to_owned(),
        args: job.args.to_vec(),
        input: job.input.to_vec().into(),
        directory: job.directory.to_owned(),
        scheme: job.scheme.map(|(scheme, folder)| (scheme.to_owned(), folder.to_owned())),
        time_zone: std::env::var("TZ").ok(),
        memory: job.limits.memory,
    }
}

fn serve(
    worker: &mut Worker,
    vfs: &VfsRef,
    job: &Job<'_>,
    budget: RunBudget,
    RunRecord { refusals, journal }: &mut RunRecord,
    output: &mut Output,
) -> Result<u8> {
    worker.send(&start_message(job))?;
    let mut arms = Arms::new(vfs, job, budget);
    let shell = ShellCalls::new(vfs.acquire(job.caller), job);
    loop {
        let room = job.limits.output.saturating_sub(output.stdout.len() + output.stderr.len());
        let keep = |kept: &mut Vec<u8>, bytes: &[u8]| {
            kept.extend_from_slice(&bytes[..bytes.len().min(room)]);
            if bytes.len() > room { Err(limits::too_much_output(job.limits)) } else { Ok(()) }
        };
        match worker.receive()? {
            WorkerReport::Stdout(bytes) => keep(&mut output.stdout, &bytes)?,
            WorkerReport::Stderr(bytes) => keep(&mut output.stderr, &bytes)?,
            WorkerReport::Calls(calls) => worker.send(&arms.answer(&calls, refusals, journal)?)?,
            WorkerReport::Shell(path, call) => worker.send(&shell.answer(path, call, refusals, journal)?)?,
            WorkerReport::GaveUpChange => return Err(refusals.last_refused_read()),
            WorkerReport::Ended(Ok(status)) => return Ok(status),
            WorkerReport::Ended(Err(ScriptFailure::File(fault))) => return Err(refusals.uncaught(fault)),
            WorkerReport::Ended(Err(ScriptFailure::Limit(message))) => return Err(limits::fixed(message)),
            WorkerReport::Ended(Err(ScriptFailure::Script(message))) => return Err(script_error(message)),
            WorkerReport::Ended(Err(ScriptFailure::Unsupported(what))) => return Err(unsupported(&what)),
        }
    }
}

fn unsupported(what: &str) -> Error {
    let hint = "nothing was changed; do it another way, or use Lua";
    Error::new(ErrorCode::Unsupported, format!("this shell does not support {what}"), hint)
}
