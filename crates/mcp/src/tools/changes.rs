//! An agent's own steps in its project. A sandbox may keep its shell from the history, but not this server.

use soulfs_door::changes::{StepFilter, UndoChoice, UndoOptions};

use super::work::{Answer, Work};
use crate::reply::one_line;

const LISTED_STEPS: usize = 50;

pub(super) fn list_changes(work: &mut Work<'_>) -> Answer {
    work.args.finish()?;
    let filter = StepFilter { limit: Some(LISTED_STEPS), ..StepFilter::default() };
    let steps = work.namespace.in_history(work.author, false, |history| history.steps(&filter))?;
    let mut text = String::new();
    for step in &steps {
        text += &format!("Step {}: {}\n", step.id, one_line(&step.heading()));
        text.extend(step.details().iter().map(|line| format!("  {}\n", one_line(line))));
    }
    Ok(if text.is_empty() { "You have changed no file of this project.".to_owned() } else { work.budget.fit(text, "") })
}

pub(super) fn undo_changes(work: &mut Work<'_>) -> Answer {
    let (step, is_all) = (work.args.optional_from_one("step")?, work.args.or_default::<bool>("all")?);
    let options = UndoOptions { dry_run: work.args.or_default("dry_run")?, ..UndoOptions::default() };
    work.args.finish()?;
    let step = step.map(|step| i64::try_from(step).unwrap_or(i64::MAX));
    let choice = UndoChoice { step, is_last_turn: !is_all, ..UndoChoice::default() };
    soulfs_door::vfs::cancel::commit()?;
    let undone = work.namespace.in_history(work.author, !options.dry_run, |history| history.undo(&choice, &options))?;
    let mut text: String = undone.notices().iter().map(|line| format!("[{}]\n", one_line(line))).collect();
    if options.dry_run && !undone.changes.is_empty() {
        text += "[Dry run: nothing was changed.]\n";
        text.extend(undone.changes.iter().map(|change| &*change.diff));
    } else {
        text.extend(undone.summary().iter().map(|line| format!("{}\n", one_line(line))));
    }
    Ok(work.budget.fit(text, ""))
}
