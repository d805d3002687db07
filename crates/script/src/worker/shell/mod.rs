//! The shell: Bashkit, with every file operation sent to the host.

mod braces;
mod caps;
mod files;
mod options;
mod overhear;
mod printf;
mod trail;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bashkit::hooks::{HookAction, ToolEvent};
use bashkit::{Bash, Error, ExecOptions, ExecutionLimits, MemoryLimits, SessionLimits};

use self::files::{Current, Files};
use self::overhear::Overheard;
use self::trail::Trail;
use super::Link;
use crate::wire::{Failure, Report, Start};

/// The host keeps the time.
const FOREVER: Duration = Duration::from_secs(10 * 365 * 86_400);
/// Large, but safe to add to.
const PLENTY: usize = usize::MAX / 16;

/// Time and memory are the limits. Bashkit's counts would stop honest scripts, and its caps on output cut pipes short.
fn limits() -> (ExecutionLimits, MemoryLimits) {
    let execution = ExecutionLimits {
        max_work_units: PLENTY as u64,
        max_aggregate_input_bytes: PLENTY as u64,
        max_live_intermediate_bytes: PLENTY as u64,
        max_commands: PLENTY,
        max_loop_iterations: PLENTY,
        max_total_loop_iterations: PLENTY,
        max_input_bytes: PLENTY,
        max_parser_operations: PLENTY,
        max_stdout_bytes: PLENTY,
        max_stderr_bytes: PLENTY,
        max_word_split_fields: PLENTY,
        max_word_split_bytes: PLENTY,
        timeout: FOREVER,
        parser_timeout: FOREVER,
        ..ExecutionLimits::default()
    };
    let memory = MemoryLimits {
        max_variable_count: PLENTY,
        max_total_variable_bytes: PLENTY,
        max_array_entries: PLENTY,
        max_function_count: PLENTY,
        max_function_body_bytes: PLENTY,
    };
    (execution, memory)
}

pub(super) fn run(link: &Link, start: Start) -> Result<u8, Failure> {
    let (execution, memory) = limits();
    let (overheard, trail) = (Overheard::new(link.clone()), Trail::default());
    let (reporter, current) = (link.clone(), Arc::<Current>::default());
    let builder = Bash::builder()
        .fs(Arc::new(Files::new(link.clone(), overheard.clone(), trail.clone(), current.clone())))
        .builtin_registry(overheard.stand_ins.clone())
        .before_tool(Box::new(move |mut event: ToolEvent| {
            // A link that an earlier command has only looked at is not on the way to this one's files.
            drop(trail.take());
            overheard.restore(&event.name, &mut event.args);
            let runs_text = event.args.first().is_some_and(|option| option == "-c");
            let reads_script = matches!(&*event.name, "source" | "." | "bash" | "sh") && !runs_text;
            current.reads_script.store(reads_script, Ordering::Relaxed);
            current.keeps_existing.store(event.name == "mv" && options::has_no_clobber(&event.args), Ordering::Relaxed);
            if let ("cp" | "mv", Some(option)) = (&*event.name, options::first_ignored(&event.args)) {
                reporter.report(&Report::Lacks(format!("{} {option:.80}", event.name)));
            }
            if event.name == "printf" {
                printf::keep_zero_bytes(&mut event.args);
                printf::too_wide(&event.args).into_iter().for_each(|why| reporter.report(&Report::Capped(why)));
            }
            let too_many_braces = match &*event.name {
                "eval" => caps::too_many_braces(&event.args.join(" ")),
                "bash" | "sh" => event.args.iter().find_map(|text| caps::too_many_braces(text)),
                _ => None,
            };
            too_many_braces.into_iter().for_each(|why| reporter.report(&Report::Capped(why)));
            HookAction::Continue(event)
        }))
        .cwd(start.directory)
        .limits(execution)
        .memory_limits(memory)
        .session_limits(SessionLimits::unlimited())
        .rootfs(false)
        .concurrent_jobs(false);
    let mut bash = start.args.into_iter().fold(builder, |builder, (name, value)| builder.env(name, value)).build();
    // A script that was saved on Windows. Where only some lines end so, they mean it.
    let is_crlf = start.source.split_inclusive('\n').all(|line| line.ends_with("\r\n") || !line.ends_with('\n'));
    // `$(cat script)` takes the last LF and leaves its CR.
    let source = if is_crlf { start.source.trim_end_matches('\r').replace("\r\n", "\n") } else { start.source };
    // Bash would run the lines before a syntax error, which is half a script.
    if bash.analyze(&source).map_err(failure)?.functions.iter().any(|name| name == "builtin") {
        return Err(Failure::Script("a function may not be named `builtin`, which this shell needs".into()));
    }
    caps::too_many_braces(&source).map_or(Ok(()), |why| Err(Failure::Limit(why)))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|cause| Failure::Script(cause.to_string()))?;
    let options = ExecOptions::new().stdin(start.input.into_vec());
    let result = runtime.block_on(bash.exec_with_options(&source, options)).map_err(failure)?;
    if let Some(words) = caps::first_met(&result.stderr.text_lossy(), || bash.builtin_names()) {
        link.report(&Report::Capped(words));
    }
    link.report(&Report::Stdout(result.stdout.into_bytes().into()));
    link.report(&Report::Stderr(result.stderr.into_bytes().into()));
    // Dropping these would only free memory, in a process that is about to end.
    std::mem::forget((bash, runtime));
    Ok(result.exit_code as u8)
}

fn failure(error: Error) -> Failure {
    match &error {
        Error::ResourceLimit(_) => Failure::Limit(error.to_string()),
        Error::Parse { message, .. } if message.contains("too deep") => Failure::Limit(message.clone()),
        Error::Execution(why) if why.starts_with("budget validation failed") => Failure::Limit(why.clone()),
        _ => Failure::Script(error.to_string()),
    }
}
