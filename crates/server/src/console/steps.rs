//! What has changed in a project's files, and taking it back.

use std::path::Path;

use serde_json::{Value, json};
use soulfs_door::changes::{
    Author, FileDiff, History, Step, StepFilter, UndoChoice, UndoOptions, Undone, Viewer, projects,
};
use soulfs_door::{Error, ErrorCode, Result};

use super::ask::{Ask, cut_to_size};

const STEPS_PAGE: usize = 50;
/// How many files of a step, or of an undo's preview, are shown as diffs.
const SHOWN_FILES: usize = 20;
/// How many paths name what a step changed, before it is opened.
const NAMED_PATHS: usize = 3;

/// The folders that have a history.
pub(super) fn listed_projects(ask: &Ask<'_>) -> Vec<String> {
    projects(ask.door.home()).iter().map(|project| project.root.to_string_lossy().into_owned()).collect()
}

fn history(ask: &Ask<'_>) -> Result<History<'static>> {
    let wanted = Path::new(ask.text("project")?);
    let found = projects(ask.door.home()).into_iter().find(|project| project.root == wanted);
    let project = found.ok_or_else(|| {
        Error::new(ErrorCode::NotFound, format!("no history is kept of {}", wanted.display()), "choose another project")
    })?;
    History::of(ask.door.home(), &project.root, Viewer::Owner(Author::owner(ask.owner.name.clone())))
}

fn step_number(ask: &Ask<'_>, name: &str) -> Option<i64> {
    ask.fields[name].as_i64()
}

/// A page of steps, newest first.
pub(super) fn steps(ask: &Ask<'_>) -> Result<Value> {
    let history = history(ask)?;
    // Reading the steps catches up with the disk, which clears the fault.
    let fault = history.project().fault();
    let filter =
        StepFilter { before: step_number(ask, "before"), limit: Some(STEPS_PAGE + 1), ..StepFilter::default() };
    let steps = history.steps(&filter)?;
    let has_more = steps.len() > STEPS_PAGE;
    let outlines: Vec<_> = steps.into_iter().take(STEPS_PAGE).map(outline).collect();
    Ok(json!({ "steps": outlines, "more": has_more, "is_on": history.is_on(), "fault": fault }))
}

/// A step with only its first few changes.
fn outline(mut step: Step) -> Value {
    let total = step.changes.len();
    step.changes.truncate(NAMED_PATHS);
    let mut fields = step.to_json();
    fields["total"] = json!(total);
    fields["reservation"] = json!(step.reservation());
    fields
}

fn shown_files(changes: &[FileDiff]) -> Vec<Value> {
    let shown = |FileDiff { change, diff }: &FileDiff| json!({ "path": change.path.to_string_lossy(), "kind": change.kind(), "diff": cut_to_size(diff) });
    changes.iter().take(SHOWN_FILES).map(shown).collect()
}

pub(super) fn step(ask: &Ask<'_>) -> Result<Value> {
    let diffs = history(ask)?.diffs_of(ask.number("step")?.cast_signed(), SHOWN_FILES)?;
    Ok(json!({ "files": shown_files(&diffs) }))
}

/// The preview names the files that conflict, so the owner who confirms it has chosen to leave them.
fn run_undo(ask: &Ask<'_>, dry_run: bool) -> Result<Undone> {
    let choice = match ask.optional("actor") {
        Some(actor) => UndoChoice {
            filter: StepFilter { by: Some(actor.to_owned()), ..StepFilter::default() },
            ..UndoChoice::default()
        },
        None => UndoChoice { step: Some(ask.number("step")?.cast_signed()), ..UndoChoice::default() },
    };
    let confirm = if dry_run { None } else { Some(ask.parsed("confirm")?) };
    history(ask)?.undo(&choice, &UndoOptions { dry_run, confirm, skips_conflicts: true, message: None })
}

pub(super) fn preview_undo(ask: &Ask<'_>) -> Result<Value> {
    let undone = run_undo(ask, true)?;
    Ok(json!({
        "files": shown_files(&undone.changes),
        "total": undone.changes.len(),
        "conflicts": undone.clashes.len(),
        "notices": undone.notices(),
        "confirm": undone.confirm,
    }))
}

pub(super) fn undo(ask: &Ask<'_>) -> Result<Value> {
    Ok(json!({ "changed": run_undo(ask, false)?.changes.len() }))
}
