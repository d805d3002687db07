//! Hooks, and connecting a harness to them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use similar::TextDiff;
use soulfs_door::{Error, ErrorCode, IdentityRequest, Result, absolute};
use soulfs_harness::{ConfigChange, ConfigPlan, Connection, Harness};
use soulfs_hook::{self as hook, HookAnswer, Kernel, PAYLOAD_BYTES, Setup};

use super::check::describe_holding;
use crate::args::IdentityArgs;
use crate::args::harness::{ConnectArgs, HarnessArgs, HarnessCommand};
use crate::context::{Context, identity_request, program, soul_or_variable};
use crate::input::read_stdin;
use crate::output::{self, lines, one_line};

pub(super) fn run(context: &Context, command: HarnessCommand) -> Result<()> {
    match command {
        HarnessCommand::Connect(args) => connect(context, args),
        HarnessCommand::Disconnect { harness } => disconnect(context, harness),
        HarnessCommand::Hook(args) => answer_hook(context, &args).or_else(|error| {
            hook::block(format_args!(
                "error[{}]: {}\nhint: {}",
                error.code(),
                one_line(error.message()),
                one_line(error.hint())
            ))
        }),
    }
}

fn answer_hook(context: &Context, args: &HarnessArgs) -> Result<()> {
    hook::block_on_failure(args.harness);
    let too_large = || Error::new(ErrorCode::TooLarge, "the payload is over 64 MiB", "do the work in smaller calls");
    let payload = read_stdin(PAYLOAD_BYTES, too_large)?;
    let setup = Setup {
        home: context.home(),
        door: context.door_options(),
        identity: identity(args),
        gate: context.gate_options(soul_or_variable(args.soul.clone())),
    };
    match hook::answer(args.harness, &payload, setup)? {
        HookAnswer::Silence => Ok(()),
        // Not through `Output`, which takes a closed pipe for success.
        HookAnswer::Reply(reply) => io::stdout()
            .write_all(format!("{reply}\n").as_bytes())
            .map_err(|cause| Error::io("give the answer", &cause)),
        HookAnswer::Refusal(reason) => hook::refuse(&reason),
    }
}

fn identity(args: &HarnessArgs) -> Result<IdentityRequest> {
    let harness = Some(args.harness.name.to_owned());
    identity_request(IdentityArgs { soul: args.soul.clone(), harness, preset: args.preset.clone(), project: None })
}

fn connect(context: &Context, ConnectArgs { to, files, dry_run }: ConnectArgs) -> Result<()> {
    let (harness, request, door) = (to.harness, identity(&to)?, context.door()?);
    let soul = door.vault().load_identity(&request)?.note.vault().to_string();
    let (program, home) = (as_text(program()?)?, as_text(absolute(&context.home()?)?)?);
    let connection = Connection { program, home, soul, preset: to.preset, files };
    // A broken policy is no reason not to connect. `doctor` names it.
    let gate = context.gate(None).ok();
    let kernel = gate.as_ref().map(|gate| Kernel::new(door.home(), gate));
    let profile = kernel.as_ref().map(|it| it.profile(harness, &connection.soul)).transpose()?.unwrap_or_default();
    let mut plan = ConfigPlan::connect(harness, &connection, &profile, &hook::working_folders())?;
    plan.warnings.extend(warning_if_cached(&connection.program));
    if !dry_run {
        // A harness may take in the folder of bundles only if that exists when it starts.
        door.card(&request)?;
        let wrapped = harness.make_wrapper(Path::new(&connection.home), Path::new(&connection.program));
        wrapped.map_err(|cause| Error::io("make the wrapper for its commands", &cause))?;
        plan.apply()?;
        if let Some(kernel) = &kernel {
            kernel.prepare_for_profile(harness)?;
            plan.warnings.extend(kernel.hindrances(harness));
        }
        let holdings = kernel.iter().flat_map(|kernel| kernel.holdings(harness));
        plan.warnings.extend(holdings.filter(|holding| !holding.held).map(|holding| describe_holding(&holding)));
    }
    let (soul, warnings) = (&connection.soul, &plan.warnings);
    warnings.iter().for_each(|warning| output::warn(warning));
    let as_json = || {
        let changes: Vec<_> = plan.changes.iter().map(change_json).collect();
        let backups = plan.backups.iter().filter(|it| it.after.is_some()).map(|it| it.path.to_string_lossy());
        json!({
            "harness": harness.name, "soul": soul, "dry_run": dry_run, "changes": changes,
            "backups": backups.collect::<Vec<_>>(), "warnings": warnings,
        })
    };
    context.out.result(as_json, || match (plan.changes.is_empty(), dry_run) {
        (true, _) => format!("{harness} is already connected to {soul}."),
        (false, true) => lines(&plan.changes, diff) + "Nothing was changed.",
        (false, false) => format!("{}Connected {harness} to {soul}, from its next start.", listing(&plan)),
    })
}

fn disconnect(context: &Context, harness: &Harness) -> Result<()> {
    let plan = ConfigPlan::disconnect(harness)?;
    plan.apply()?;
    plan.warnings.iter().for_each(|warning| output::warn(warning));
    let changes = || plan.changes.iter().map(change_json).collect::<Vec<_>>();
    context.out.result(
        || json!({ "harness": harness.name, "changes": changes(), "warnings": plan.warnings }),
        || match plan.changes.is_empty() {
            true => format!("{harness} is not connected."),
            false => format!("{}Disconnected {harness}, from its next start.", listing(&plan)),
        },
    )
}

/// `uvx`, `pipx run` and `cargo run` start the binary from a folder that is tagged as safe to delete.
fn warning_if_cached(program: &str) -> Option<String> {
    // uv also tags each virtual environment, which is no cache.
    let is_cache = |dir: &&Path| dir.join("CACHEDIR.TAG").exists() && !dir.join("pyvenv.cfg").exists();
    let cache = Path::new(program).ancestors().find(is_cache)?.display();
    Some(format!(
        "this soulfs is in the cache {cache}, and clearing that would block every tool call; install soulfs, and connect again"
    ))
}

fn as_text(path: PathBuf) -> Result<String> {
    path.into_os_string().into_string().map_err(|path| {
        Error::new(
            ErrorCode::InvalidPath,
            format!("{path:?} is not UTF-8, so no config can name it"),
            "move it elsewhere",
        )
    })
}

fn kind(change: &ConfigChange) -> &'static str {
    match (&change.before, &change.after) {
        (None, _) => "created",
        (_, None) => "removed",
        _ => "changed",
    }
}

fn change_json(change: &ConfigChange) -> Value {
    json!({ "path": change.path.to_string_lossy(), "kind": kind(change), "diff": diff(change) })
}

fn listing(plan: &ConfigPlan) -> String {
    let backups = plan.backups.iter().filter(|backup| backup.after.is_some()).map(|backup| ("backup", backup));
    let files = plan.changes.iter().map(|change| (kind(change), change)).chain(backups);
    lines(files, |(kind, file)| format!("{kind:7}  {}", one_line(&file.path.to_string_lossy())))
}

/// With no lines of context, which could hold the user's keys.
fn diff(change: &ConfigChange) -> String {
    let [before, after] = [&change.before, &change.after].map(|text| text.as_deref().unwrap_or_default());
    let path = change.path.to_string_lossy();
    let name = one_line(&path);
    TextDiff::from_lines(before, after).unified_diff().context_radius(0).header(&name, &name).to_string()
}
