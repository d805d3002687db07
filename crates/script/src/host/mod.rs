//! The side that holds the namespace: it stages a view, starts a worker and answers its calls.

mod arms;
mod doubts;
mod limits;
mod perform;
mod process;
mod refusals;

use soulfs_vfs::{Error, ErrorCode, Memory, Result, StagedView, Store, VfsRef};

use self::arms::Arms;
use self::limits::Budget;
pub use self::process::Standby;
use self::process::Worker;
use self::refusals::Refusals;
use crate::wire::{Failure, Report, Start};
use crate::{Finished, Job, Language, Output, SCRATCH};

/// Runs a script on a staged view of `vfs`, and gives that view back unless the run fails.
///
/// `output` is replaced with what the run said, also when it fails.
pub fn run(vfs: &VfsRef, job: &Job<'_>, output: &mut Output) -> Result<Finished> {
    *output = Output::default();
    let (budget, mut refusals) = (Budget::start(job.limits), Refusals::default());
    let mut worker = Worker::start(job, budget.clone())?;
    let view = stage(vfs, job)?;
    let ended = serve(&mut worker, Arms::new(view.vfs(), job, budget), job, &mut refusals, output);
    let (warnings, doubts) = refusals.finish();
    output.warnings = warnings;
    let said_as_error = |error: &Error| output.warnings.retain(|warning| *warning != error.to_string());
    let status = if job.language == Language::Shell { doubts.settle(ended, &view) } else { ended };
    let status = status.and_then(|status| view.check_nothing_stranded().map(|()| status));
    status.inspect_err(said_as_error).map(|status| Finished { status, view })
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

fn serve(
    worker: &mut Worker,
    mut arms: Arms<'_>,
    job: &Job<'_>,
    refusals: &mut Refusals,
    output: &mut Output,
) -> Result<u8> {
    worker.send(&Start {
        language: job.language,
        source: job.source.strip_prefix('\u{feff}').unwrap_or(job.source).to_owned(),
        name: job.name.to_owned(),
        args: job.args.to_vec(),
        input: job.input.to_vec().into(),
        directory: job.directory.to_owned(),
        memory: job.limits.memory,
    })?;
    loop {
        let room = job.limits.output.saturating_sub(output.stdout.len() + output.stderr.len());
        let keep = |kept: &mut Vec<u8>, bytes: &[u8]| {
            kept.extend_from_slice(&bytes[..bytes.len().min(room)]);
            if bytes.len() > room { Err(limits::too_much_output(job.limits)) } else { Ok(()) }
        };
        match worker.receive()? {
            Report::Stdout(bytes) => keep(&mut output.stdout, &bytes)?,
            Report::Stderr(bytes) => keep(&mut output.stderr, &bytes)?,
            Report::Warning(warning) => refusals.warn(warning),
            Report::Lacks(command) => {
                let hint = "nothing was changed; leave the option out, and test for what it would with `[ ]`";
                let error = Error::new(ErrorCode::Unsupported, format!("this shell has no `{command}`"), hint);
                refusals.doubts.refused_change.get_or_insert(error);
            }
            Report::Capped(words) => {
                refusals.warn(format!("limit_exceeded: {words}"));
                refusals.doubts.cap = Some(words);
            }
            Report::Calls(calls) => worker.send(&arms.answer(&calls, refusals)?)?,
            Report::Ended(Ok(status)) => return Ok(status),
            Report::Ended(Err(failure)) => {
                return Err(match failure {
                    Failure::File(fault) => refusals.uncaught(fault),
                    Failure::Limit(message) => limits::fixed(message),
                    Failure::Script(message) => script_error(message),
                });
            }
        }
    }
}

fn script_error(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::ScriptError, message, "nothing was changed; fix the script and run it again")
}
