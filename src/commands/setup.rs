//! `setup`: from the harnesses that a person already uses to one soul that they all share.

use std::path::Path;

use serde_json::{Value, json};
use soulfs_door::memory::{Belongings, take_in};
use soulfs_door::{Door, Error, ErrorCode, Result, StoreChoice, VaultName, absolute};
use soulfs_harness::{Connection, Harness};

use super::connecting::{Wanted, connect_harness};
use super::memory::connected_soul;
use crate::args::harness::SetupArgs;
use crate::confirm::{ask, confirm};
use crate::context::{Context, soul_or_variable};
use crate::output::{self, counted, lines, one_line};

/// The soul's name if nobody gives one.
const USUAL_NAME: &str = "assistant";

/// What is to be done for one harness.
struct Step {
    belongings: Belongings,
    wanted: Wanted,
    soul: VaultName,
    /// The soul that the harness has now, if it is to get another.
    left_soul: Option<String>,
}

/// How it has gone.
#[derive(Default)]
struct Outcome {
    connected: Vec<&'static Harness>,
    notes_changed: usize,
    /// What is left for the person to do, or to know.
    next: Vec<String>,
    problems: Vec<Error>,
}

pub(super) fn run(context: &Context, SetupArgs { soul, agreement }: SetupArgs) -> Result<()> {
    let (home, named) = (absolute(&context.home()?)?, soul_or_variable(soul));
    let is_named = named.is_some();
    let soul = choose_soul(context, &home, named, !agreement.yes && !agreement.dry_run)?;
    Door::check_before_create(&home, &StoreChoice::default(), Some(&soul), None)?;
    let found = Harness::ALL.into_iter().filter(|harness| harness.settings_folder().is_some());
    let steps = found.map(|harness| step_for(&home, harness, &soul, is_named)).collect::<Result<Vec<_>>>()?;
    refuse_stranding(context, &soul, &steps)?;
    let plan = describe_plan(&soul, &steps);
    if agreement.dry_run {
        return context.out.result(|| as_json(&soul, &steps, None), || plan + "\nNothing was changed.");
    }
    output::tell(&plan);
    confirm("Go ahead?", agreement.yes)?;

    let door = Door::create(&home, &StoreChoice::default(), &context.door_options())?;
    if door.vault().find_soul(Some(&soul)).is_err() {
        door.vault().create_soul(&context.request(Default::default())?, &soul)?;
    }
    let mut outcome = Outcome::default();
    for step in &steps {
        if let Err(error) = take_step(context, &door, step, &mut outcome) {
            outcome.problems.push(error.about(step.belongings.harness));
        }
    }
    check(&door, &mut outcome)?;
    let Some(first) = outcome.problems.first() else {
        return context
            .out
            .result(|| as_json(&soul, &steps, Some(&outcome)), || describe_outcome(&soul, &steps, &outcome));
    };
    output::tell(&describe_outcome(&soul, &steps, &outcome));
    let problems: Vec<_> =
        outcome.problems.iter().map(|problem| format!("{}; {}", problem.message(), problem.hint())).collect();
    Err(Error::new(first.code(), problems.join("\n  "), "mend that, and run `soulfs setup` again")
        .with("problems", problems))
}

/// The soul that is named, else the one that is in use, else the one that the person wants.
fn choose_soul(context: &Context, home: &Path, named: Option<String>, may_ask: bool) -> Result<VaultName> {
    let door = match context.door() {
        Err(error) if error.code() == ErrorCode::VaultNotFound => None,
        opened => Some(opened?),
    };
    let existing = |name: Option<&VaultName>| door.as_ref().map(|door| door.vault().find_soul(name));
    // People write a name with a capital, and a vault's has none.
    let parse = |name: &str| name.to_lowercase().parse::<VaultName>();
    if let Some(name) = named.as_deref().map(parse).transpose()?.or_else(|| connected_soul(home)) {
        return Ok(existing(Some(&name)).and_then(Result::ok).unwrap_or(name));
    }
    match existing(None) {
        Some(Ok(only)) => Ok(only),
        Some(Err(error)) if error.code() != ErrorCode::VaultNotFound => {
            Err(Error::new(error.code(), error.message(), "name the one to set up: `soulfs setup SOUL`"))
        }
        _ => {
            let answer = may_ask.then(|| ask(&format!("What shall your agent be called? [{USUAL_NAME}]"))).flatten();
            parse(answer.as_deref().filter(|name| !name.is_empty()).unwrap_or(USUAL_NAME))
        }
    }
}

/// A harness that is connected to this home keeps its options, and its soul too unless another is named.
fn step_for(home: &Path, harness: &'static Harness, soul: &VaultName, is_named: bool) -> Result<Step> {
    let connection = harness.connection().ok().flatten().filter(|connection| connection.has_home(home));
    let Connection { soul: earlier, preset, files, vaults, .. } = connection.unwrap_or_default();
    let soul = if is_named || earlier.is_empty() { soul.clone() } else { earlier.parse()? };
    let preset = preset.filter(|_| earlier == soul.as_str());
    let wanted = Wanted { soul: Some(soul.clone()), preset, files, vaults };
    let left_soul = Some(earlier).filter(|earlier| !earlier.is_empty() && earlier != soul.as_str());
    Ok(Step { belongings: Belongings::all_of(home, harness)?, wanted, soul, left_soul })
}

/// Someone who has mistyped a name runs `setup` again with the right one, and must not lose what was saved.
fn refuse_stranding(context: &Context, soul: &VaultName, steps: &[Step]) -> Result<()> {
    let Some(left) = steps.iter().find_map(|step| step.left_soul.as_ref()) else { return Ok(()) };
    let door = context.door()?;
    let exists = |name: &VaultName| door.vault().find_soul(Some(name)).is_ok();
    if exists(soul) || !exists(&left.parse()?) {
        return Ok(());
    }
    let message = format!("your agent is called {left} now, and a new soul {soul} would lack what it has remembered");
    let hint = format!(
        "to change its name, run `soulfs vault rename {left} {soul}`; for a second soul, run `soulfs init {soul}` first"
    );
    Err(Error::new(ErrorCode::AlreadyExists, message, hint))
}

fn take_step(context: &Context, door: &Door, step: &Step, outcome: &mut Outcome) -> Result<()> {
    let harness = step.belongings.harness;
    let intake = take_in(door, &step.soul, &step.belongings)?;
    outcome.notes_changed += intake.changed.len();
    outcome.next.extend(intake.notices);
    let connected = connect_harness(context, door, harness, &step.wanted, false)?;
    outcome.next.extend(connected.plan.warnings);
    outcome.connected.push(harness);
    Ok(())
}

/// Runs the doctor. A setting that the person must change is among the next steps already, and is no failure.
fn check(door: &Door, outcome: &mut Outcome) -> Result<()> {
    let mut diagnosis = door.doctor()?;
    soulfs_hook::check_policy(door.home(), &mut diagnosis);
    for harness in &outcome.connected {
        let problems = harness.connection()?.map(|connection| soulfs_hook::connection_problems(harness, &connection));
        diagnosis.problems.extend(problems.into_iter().flatten().map(|problem| problem.about(harness)));
    }
    outcome.problems.extend(diagnosis.problems);
    outcome.next.extend(diagnosis.warnings);
    Ok(())
}

/// A path as the person would type it.
fn short(path: &Path) -> String {
    let below_home = std::env::home_dir().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    one_line(&below_home.as_deref().unwrap_or(path).to_string_lossy()).into_owned()
}

/// A line for each thing that was found in a harness.
fn findings(belongings: &Belongings) -> Vec<String> {
    let mut found = Vec::new();
    for note in &belongings.instructions {
        let what = if note.always_loads() { "your instructions in" } else { "for search and recall," };
        found.push(format!("{what} {}", short(&note.source)));
    }
    for memory in &belongings.memories {
        let whose = match &memory.project {
            Some(project) if memory.is_gone => format!("{}, a project whose folder is gone", project.name.readable()),
            Some(project) => project.name.readable(),
            None => match &memory.outside_projects {
                Some(folder) => format!("{}, for search and recall since that is no project", short(folder)),
                None => "every project".to_owned(),
            },
        };
        found.push(format!("its memory of {whose} ({})", counted(memory.notes.len(), "file")));
    }
    found
}

fn describe_plan(soul: &VaultName, steps: &[Step]) -> String {
    let mut text = format!(
        "Your agent's name is {soul}. That is its soul: the instructions and the memory that it has in every harness.\n"
    );
    if steps.is_empty() {
        let names = Harness::ALL.map(|harness| harness.name).join(", ");
        text += &format!("\nFound no harness's settings folder ({names}), so only the soul will be made.\n");
    }
    for Step { belongings, soul, left_soul, .. } in steps {
        let harness = belongings.harness;
        text +=
            &format!("\nFound {harness} in {}:\n", harness.settings_folder().as_deref().map(short).unwrap_or_default());
        text += &lines(findings(belongings), |finding| format!("  copy {finding}"));
        text += &lines(&belongings.left_out, |(file, why)| format!("  leave out {}: {}", short(file), one_line(why)));
        let memory = if harness.has_own_memory() { ", and turn its own memory off" } else { "" };
        text += &format!("  connect it to {soul} by editing its settings{memory}\n");
        text += &lines(left_soul, |left| format!("  what it has remembered as {left} stays with {left}"));
    }
    text + "\nYour instruction and memory files stay as they are.\n"
}

fn describe_outcome(soul: &VaultName, steps: &[Step], outcome: &Outcome) -> String {
    let names = outcome.connected.iter().map(|harness| harness.name).collect::<Vec<_>>().join(", ");
    let mut text = match outcome.connected.is_empty() {
        true => format!("Your agent is called {soul}. No harness is connected to it yet.\n"),
        false => format!("Your agent is called {soul}, in {names}.\n"),
    };
    for Step { belongings, .. } in
        steps.iter().filter(|step| outcome.connected.iter().any(|it| it.name == step.belongings.harness.name))
    {
        text += &lines(findings(belongings), |finding| format!("  from {}: {finding}", belongings.harness));
        text += &lines(&belongings.left_out, |(file, why)| format!("  left out {}: {}", short(file), one_line(why)));
    }
    let is_gone = |step: &Step| {
        Vec::from_iter(step.belongings.memories.iter().filter(|it| it.is_gone).filter_map(|it| it.project.clone()))
    };
    let gone = steps.iter().flat_map(is_gone).map(|project| {
        format!(
            "If {} has only moved, run `soulfs project --take {}` in it to get its memory.",
            project.name.readable(),
            project.name
        )
    });
    let start = match outcome.connected.is_empty() {
        true => "Install a harness and start it once, then run `soulfs setup` again.",
        false => {
            "Start a new conversation, and work as usual. What your agent remembers in one harness, it knows in the others."
        }
    };
    let next = outcome.next.iter().cloned().chain(gone).chain([start.to_owned()]);
    text += &format!("\nWhat to do next:\n{}", lines(next, |step| format!("  - {}", step.replace('\n', "\n    "))));
    text + &format!(
        "\n`soulfs vault rename {soul} NAME` gives your agent another name, and `soulfs disconnect --all` puts your settings back."
    )
}

fn as_json(soul: &VaultName, steps: &[Step], outcome: Option<&Outcome>) -> Value {
    let of_step = |Step { belongings, soul, .. }: &Step| {
        let instructions = belongings.instructions.iter().map(|note| note.source.to_string_lossy());
        let memories = belongings.memories.iter().map(|memory| {
            json!({ "project": memory.project.as_ref().map(|project| &project.name), "files": memory.notes.len(), "gone": memory.is_gone })
        });
        let left_out =
            belongings.left_out.iter().map(|(file, why)| json!({ "path": file.to_string_lossy(), "reason": why }));
        json!({
            "harness": belongings.harness.name, "soul": soul, "instructions": Vec::from_iter(instructions),
            "memories": Vec::from_iter(memories), "left_out": Vec::from_iter(left_out),
        })
    };
    json!({
        "soul": soul, "dry_run": outcome.is_none(), "harnesses": Vec::from_iter(steps.iter().map(of_step)),
        "notes_changed": outcome.map_or(0, |outcome| outcome.notes_changed), "next": outcome.map_or(&[][..], |outcome| &outcome.next),
    })
}
