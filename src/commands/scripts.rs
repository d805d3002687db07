//! `run` and `sh`.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;

use serde_json::{Value, json};
use soulfs_door::gate::Call;
use soulfs_door::scripts::{self, Ending, Job, Language, Limits, Outcome, Output, Standby};
use soulfs_door::vfs::StagedView;
use soulfs_door::{Error, ErrorCode, Result, VaultName, decode_text};

use super::files;
use crate::args::files::MountArgs;
use crate::args::scripts::{RunArgs, ScriptArgs, ScriptCommand};
use crate::context::Context;
use crate::input;
use crate::output::{self, counted, lines, one_line};
use soulfs_door::diff;

const SCRIPT_BYTES: usize = 16 << 20;

pub(super) fn run(context: &Context, command: ScriptCommand) -> Result<()> {
    match command {
        ScriptCommand::Run(args) => lua(context, args),
        ScriptCommand::Sh(args) => {
            let most = limits(&args.common).memory;
            let too_large = || Error::new(ErrorCode::TooLarge, "the input is too large", "raise --max-memory");
            let input = if args.stdin { input::read_stdin(most, too_large)? } else { Vec::new() };
            execute(context, Job { input: &input, ..Job::new(Language::Shell, &args.script) }, args.common)
        }
        ScriptCommand::Worker => scripts::work(),
    }
}

fn lua(context: &Context, mut args: RunArgs) -> Result<()> {
    let bytes = read_script(&args.script)?;
    let source = decode_text(&bytes).map_err(|error| error.about(args.script.display()))?;
    let store = args.store.map(|store| mount_store(store, &mut args.common.mounts)).transpose()?;
    let name =
        args.script.file_name().filter(|name| *name != "-").map_or("stdin".into(), |name| name.to_string_lossy());
    let mut job = Job { name: &name, store: store.as_deref(), ..Job::new(Language::Lua, &source) };
    job.limits.arms = args.max_arms.unwrap_or(job.limits.arms);
    execute(context, job, args.common)
}

fn read_script(path: &Path) -> Result<Vec<u8>> {
    let too_large = || Error::new(ErrorCode::TooLarge, "the script is larger than 16 MiB", "keep its data in files");
    if path == "-" {
        return input::read_stdin(SCRIPT_BYTES, too_large);
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(SCRIPT_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|cause| Error::io(format!("read the script {}", path.display()), &cause))?;
    if bytes.len() > SCRIPT_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// Adds the store's folder or vault to the mounts, and gives its place among them.
fn mount_store(store: String, mounts: &mut MountArgs) -> Result<String> {
    if store.starts_with("soul:") {
        mounts.store_vault = Some(VaultName::split_url(&store)?.0);
        return Ok(store);
    }
    let real = Path::new(&store).read_dir().and_then(|_| Path::new(&store).canonicalize());
    let real = real.map_err(|cause| Error::io(format!("use {store} as the store"), &cause))?;
    let real = real.to_string_lossy().into_owned();
    // The slash keeps a name that ends in `:ro` whole.
    mounts.dirs.push(format!("{real}/"));
    Ok(real)
}

fn limits(args: &ScriptArgs) -> Limits {
    let (usual, bytes) = (Limits::default(), |mebibytes: u32| (mebibytes as usize).saturating_mul(1 << 20));
    Limits {
        time: args.timeout.unwrap_or(usual.time),
        memory: args.max_memory.map_or(usual.memory, bytes),
        output: args.max_output.map_or(usual.output, bytes),
        ..usual
    }
}

fn execute(context: &Context, job: Job<'_>, args: ScriptArgs) -> Result<()> {
    let standby = Standby::start();
    let (limits, author) = (Limits { arms: job.limits.arms, ..limits(&args) }, context.author()?);
    let job = Job { args: &args.args, caller: &author.actor, limits, standby: Some(&standby), ..job };
    let home = args.write.request_id.as_ref().map(|_| context.home()).transpose()?;
    let (request, message) = (args.write.request_id.as_deref().zip(home.as_deref()), args.write.message.as_deref());
    let (ending, mut output) =
        (Ending { dry_run: args.dry_run, request, message, author: Some(&author) }, Output::default());
    let namespace = files::namespace(context, MountArgs { is_owners: context.agent()?.is_none(), ..args.mounts })?;
    let tool = if matches!(job.language, Language::Lua) { "run_lua" } else { "bash" };
    // A preview must not use up the approval that was given for the real run.
    let input = format!("{} {}", scripts::fingerprint(&namespace, &job), args.dry_run);
    let call = Call { tool: tool.to_owned(), script: Some(job.source.to_owned()), input, ..Call::default() };
    let policy = namespace.policy();
    let tell_gate = |view: &StagedView| {
        call.staged.set(view.uses());
        Ok(())
    };
    let ran =
        policy.call(&call, None, None, || scripts::run_reviewed(&namespace, &job, ending, &mut output, tell_gate));
    let ran = ran.and_then(|done| done.map_err(|question| policy.queue(&call, *question)));
    drop(namespace);
    context.out.outlive_reader();
    let status = if context.out.json {
        let outcome = ran.map_err(|error| with_output(error, &output))?;
        context.out.result(|| as_json(&outcome, &output, args.dry_run), String::new)?;
        outcome.status
    } else {
        print(context, ran, &output, args.dry_run)?
    };
    if status == 0 { Ok(()) } else { std::process::exit(status.into()) }
}

fn print(context: &Context, ran: Result<Outcome>, output: &Output, dry_run: bool) -> Result<u8> {
    let complain = || {
        if io::stderr().is_terminal() && !output.stderr.is_empty() {
            output::tell(String::from_utf8_lossy(&output.stderr).trim_end());
        } else {
            let _ = io::stderr().write_all(&output.stderr);
        }
        output.warnings.iter().for_each(|warning| output::warn(warning));
    };
    let printed = context.out.exact(&output.stdout);
    complain();
    let outcome = ran?;
    printed?;
    let files = counted(outcome.files.len() + outcome.retouched.len(), "file");
    if dry_run {
        let is_mid_line = output.stdout.last().is_some_and(|last| *last != b'\n');
        context.out.exact([if is_mid_line { "\n" } else { "" }, &diff_of(&outcome)].concat().as_bytes())?;
        output::tell(&format!("dry run: {files} would change"));
    } else if let Some(id) = &outcome.request_id {
        let replayed = format!("request {id} had been applied already, so the script did not run again");
        output::tell(&if outcome.replayed { replayed } else { format!("changed {files} as request {id}") });
    }
    Ok(outcome.status)
}

fn diff_of(outcome: &Outcome) -> String {
    let files = outcome
        .files
        .iter()
        .map(|file| diff::unified_or_named(&one_line(&file.path), file.before.as_deref(), file.after.as_deref()));
    let made = lines(&outcome.made, |folder| format!("New folder: {}", one_line(folder)));
    let removed = lines(&outcome.removed, |folder| format!("Removed folder: {}", one_line(folder)));
    let retouched = lines(&outcome.retouched, |path| format!("New mode or time: {}", one_line(path)));
    [made, removed, retouched].into_iter().chain(files).collect()
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn with_output(error: Error, output: &Output) -> Error {
    error
        .with("stdout", text(&output.stdout))
        .with("stderr", text(&output.stderr))
        .with("warnings", output.warnings.clone())
}

fn as_json(outcome: &Outcome, output: &Output, dry_run: bool) -> Value {
    let changes: Vec<_> = outcome.files.iter().map(|file| json!({ "path": file.path, "kind": file.kind() })).collect();
    json!({
        "status": outcome.status, "stdout": text(&output.stdout), "stderr": text(&output.stderr),
        "warnings": output.warnings, "changes": changes, "new_folders": outcome.made,
        "removed_folders": outcome.removed, "retouched": outcome.retouched, "request_id": outcome.request_id,
        "replayed": outcome.replayed, "dry_run": dry_run, "diff": dry_run.then(|| diff_of(outcome)),
    })
}
