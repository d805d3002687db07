//! Connecting a harness, and disconnecting it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use similar::TextDiff;
use soulfs_door::gate::GrantedVaults;
use soulfs_door::memory::{Belongings, give_back, take_in};
use soulfs_door::{Door, Error, ErrorCode, IdentityRequest, Result, VaultName, absolute};
use soulfs_harness::{ConfigChange, ConfigPlan, Connection, Harness, expanded};
use soulfs_hook::{self as hook, Kernel};

use super::check::describe_holding;
use super::files::with_mode;
use super::lasting;
use crate::args::harness::ConnectArgs;
use crate::context::{Context, program, soul_or_variable};
use crate::output::{self, counted, lines, one_line};

/// What a harness is to be connected to.
pub(super) struct Wanted {
    /// The only one, unless given.
    pub(super) soul: Option<VaultName>,
    pub(super) preset: Option<String>,
    pub(super) files: bool,
    /// Each as `NAME` or `NAME:ro`.
    pub(super) vaults: Vec<String>,
}

/// A connected harness.
pub(super) struct Connected {
    soul: String,
    pub(super) plan: ConfigPlan,
    /// How many notes its own memory has given.
    notes_taken: usize,
}

pub(super) fn connect(context: &Context, ConnectArgs { to, files, vaults, dry_run }: ConnectArgs) -> Result<()> {
    let (harness, soul) = (to.harness, soul_or_variable(to.soul).map(|soul| soul.parse()).transpose()?);
    let wanted = Wanted { soul, preset: to.preset, files, vaults };
    let Connected { soul, plan, notes_taken } = connect_harness(context, &context.door()?, harness, &wanted, dry_run)?;
    plan.warnings.iter().for_each(|warning| output::warn(warning));
    if notes_taken > 0 {
        output::tell(&format!(
            "Took in {} of {harness}'s own memory, which is off while it is connected.",
            counted(notes_taken, "note")
        ));
    }
    let as_json = || {
        let changes: Vec<_> = plan.changes.iter().map(change_json).collect();
        let backups = plan.backups.iter().filter(|it| it.after.is_some()).map(|it| it.path.to_string_lossy());
        json!({
            "harness": harness.name, "soul": soul, "dry_run": dry_run, "changes": changes,
            "backups": backups.collect::<Vec<_>>(), "warnings": plan.warnings,
        })
    };
    context.out.result(as_json, || match (plan.changes.is_empty(), dry_run) {
        (true, _) => format!("{harness} is already connected to {soul}."),
        (false, true) => lines(&plan.changes, diff) + "Nothing was changed.",
        (false, false) => format!("{}Connected {harness} to {soul}, from its next start.", listing(&plan)),
    })
}

/// Takes in the harness's own memory, and edits its settings. A dry run only works the edits out.
pub(super) fn connect_harness(
    context: &Context,
    door: &Door,
    harness: &'static Harness,
    wanted: &Wanted,
    dry_run: bool,
) -> Result<Connected> {
    let mut request = IdentityRequest::default();
    (request.soul, request.preset) = (wanted.soul.clone(), wanted.preset.clone());
    request.harness = Some(harness.name.to_owned());
    let soul = door.vault().load_identity(&request)?.note.vault().clone();
    let (running, home) = (program()?, absolute(&context.home()?)?);
    let copy = lasting::place_of_copy(&running, &home);
    let (program, home) = (as_text(copy.clone().unwrap_or_else(|| running.clone()))?, as_text(home)?);
    let (preset, vaults) = (wanted.preset.clone(), checked_vaults(door, &soul, &wanted.vaults)?);
    let connection = Connection { program, home, soul: soul.to_string(), preset, files: wanted.files, vaults };
    // A broken policy is no reason not to connect. `doctor` names it.
    let gate = context.gate(None).ok();
    let kernel = gate.as_ref().map(|gate| Kernel::new(door.home(), gate));
    let profile = kernel.as_ref().map(|it| it.profile(harness, &connection.soul)).transpose()?.unwrap_or_default();
    let mut plan = ConfigPlan::connect(harness, &connection, &profile, &hook::working_folders())?;
    plan.warnings.extend(lasting::warning_if_built(Path::new(&connection.program)));
    if dry_run {
        return Ok(Connected { soul: connection.soul, plan, notes_taken: 0 });
    }
    let intake = take_in(door, &soul, &Belongings::memories_of(door.home(), harness)?)?;
    plan.warnings.extend(intake.notices);
    // A harness may take in the folder of bundles only if that exists when it starts.
    door.card(&request)?;
    copy.map(|place| lasting::keep_copy(&running, &place)).transpose()?;
    let wrapped = harness.make_wrapper(Path::new(&connection.home), Path::new(&connection.program));
    wrapped.map_err(|cause| Error::io("make the wrapper for its commands", &cause))?;
    plan.apply()?;
    GrantedVaults::set(door.home(), harness.name, &connection.vaults)?;
    if let Some(kernel) = &kernel {
        kernel.prepare_for_profile(harness)?;
        plan.warnings.extend(kernel.hindrances(harness));
    }
    let holdings = kernel.iter().flat_map(|kernel| kernel.holdings(harness));
    plan.warnings.extend(holdings.filter(|holding| !holding.held).map(|holding| describe_holding(&holding)));
    Ok(Connected { soul: connection.soul, plan, notes_taken: intake.changed.len() })
}

/// Each of `specs` once, if they all name another vault that exists. One that is named both ways is read-only.
fn checked_vaults(door: &Door, soul: &VaultName, specs: &[String]) -> Result<Vec<String>> {
    let mut vaults = Vec::new();
    for spec in specs {
        let name: VaultName = with_mode(spec).0.parse()?;
        door.vault().check_vault(&name)?;
        if name == *soul || name == *door.vault().doctrine() {
            let message = format!("{name} is the soul's own vault or the doctrine, which the agent has anyway");
            return Err(Error::new(ErrorCode::InvalidConfig, message, "leave that --vault out"));
        }
        let read_only = format!("{name}:ro");
        vaults.push(if specs.contains(&read_only) { read_only } else { name.to_string() });
    }
    vaults.sort();
    vaults.dedup();
    Ok(vaults)
}

/// A disconnected harness.
struct Disconnected {
    harness: &'static Harness,
    plan: ConfigPlan,
    /// The files of its own memory that have got what was saved meanwhile.
    given_back: Vec<PathBuf>,
}

/// Disconnects `harness`, or with none each harness. One that fails does not keep the others connected.
pub(super) fn disconnect(context: &Context, harness: Option<&'static Harness>) -> Result<()> {
    if let Some(harness) = harness {
        let done = disconnect_harness(context, harness)?;
        return context.out.result(|| done.as_json(), || done.describe());
    }
    let (mut all, mut failure) = (Vec::new(), None);
    for harness in Harness::ALL {
        match disconnect_harness(context, harness) {
            Ok(done) => all.extend(Some(done).filter(|done| !done.plan.changes.is_empty())),
            Err(error) => failure = failure.or(Some(error.about(format!("{harness} may still be connected")))),
        }
    }
    let as_text =
        || if all.is_empty() { "No harness is connected.".to_owned() } else { lines(&all, Disconnected::describe) };
    match failure {
        Some(error) => {
            all.iter().for_each(|done| output::tell(&done.describe()));
            Err(error)
        }
        None => context
            .out
            .result(|| json!({ "harnesses": Vec::from_iter(all.iter().map(Disconnected::as_json)) }), as_text),
    }
}

fn disconnect_harness(context: &Context, harness: &'static Harness) -> Result<Disconnected> {
    let home = harness.connection().ok().flatten().map(|connection| expanded(&connection.home));
    let (mut plan, mut given_back) = (ConfigPlan::disconnect(harness)?, Vec::new());
    // Leaving must work even if the home is broken or gone.
    if let Some(home) = home.as_deref().filter(|home| harness.has_own_memory() && home.exists()) {
        match Door::open(home, &context.door_options()).and_then(|door| give_back(&door, harness)) {
            Ok(files) => given_back = files,
            Err(error) => plan.warnings.push(format!(
                "what was saved meanwhile is still in soulfs, but not in {harness}'s own memory: {}; once that is mended, \
                 connect and disconnect again",
                error.message()
            )),
        }
    }
    plan.apply()?;
    if let Some(Err(error)) = home.map(|home| GrantedVaults::set(&home, harness.name, &[])) {
        plan.warnings.push(error.to_string());
    }
    plan.warnings.iter().for_each(|warning| output::warn(warning));
    Ok(Disconnected { harness, plan, given_back })
}

impl Disconnected {
    fn as_json(&self) -> Value {
        let changes: Vec<_> = self.plan.changes.iter().map(change_json).collect();
        let given_back: Vec<_> = self.given_back.iter().map(|file| file.to_string_lossy()).collect();
        json!({ "harness": self.harness.name, "changes": changes, "given_back": given_back, "warnings": self.plan.warnings })
    }

    fn describe(&self) -> String {
        if self.plan.changes.is_empty() {
            return format!("{} is not connected.", self.harness);
        }
        let memories = lines(&self.given_back, |file| format!("memory   {}", one_line(&file.to_string_lossy())));
        let notes = "Your notes stay in soulfs, where `soulfs export` copies them out.";
        format!("{}{memories}Disconnected {}, from its next start. {notes}", listing(&self.plan), self.harness)
    }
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
