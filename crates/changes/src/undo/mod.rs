//! Undo and restore: working out what each path should hold, and putting that there as a step of its own.
//!
//! - A renamed file is followed, also if it was edited on the way, and a moved folder takes its ignored files back with
//!   it. If a new file only may be a removed one, a later change to it is a conflict.
//! - An undo does not remove what may be the only copy of a file: one that a step moved in from outside the project, or
//!   from an ignored place that was not saved. That is a conflict too.

mod apply;
mod choose;
mod fit;
mod ignored;
mod only_copies;
mod replay;

use std::collections::BTreeMap;
use std::path::PathBuf;

use soulfs_vault::{Confirmation, Revision, RevisionPrefix};
use soulfs_vfs::{Error, ErrorCode, Result};

pub use self::choose::UndoChoice;
use self::replay::Replay;
use crate::conversation::Conversation;
use crate::credit::Sitting;
use crate::entry::Entry;
use crate::fault::Fallible;
use crate::history::{FileDiff, History};
use crate::steps::{FileChange, Step};
use crate::unseen::{Guard, some_of};

/// How to undo or restore.
#[derive(Clone, Debug, Default)]
pub struct UndoOptions {
    /// Change nothing, and give the diffs.
    pub dry_run: bool,
    /// Leave the files that clash as they are, and do the rest.
    pub skips_conflicts: bool,
    /// Go ahead only if that does just what the dry run with this code showed.
    pub confirm: Option<Confirmation>,
    /// Why, for the new step.
    pub message: Option<String>,
}

/// What an undo or a restore did, or would do.
pub struct Undone {
    /// The new step, unless nothing was changed.
    pub step: Option<i64>,
    /// The steps that were chosen.
    pub reversed: Vec<Step>,
    /// The steps that would have been, but for their [`reservation`](Step::reservation).
    pub passed_over: Vec<Step>,
    /// Each change. Only a dry run has their diffs.
    pub changes: Vec<FileDiff>,
    /// The files that were left as they are.
    pub clashes: Vec<Clash>,
    /// What else stays as it is, and why.
    pub warnings: Vec<String>,
    /// What confirms just these changes.
    pub confirm: Confirmation,
}

/// A file that cannot be put back.
#[derive(Clone, Debug)]
pub struct Clash {
    /// From the project's root.
    pub path: PathBuf,
    /// Why not.
    pub why: String,
}

/// What each path should come to hold, and those for which that cannot be told or done.
#[derive(Default)]
struct Plan {
    changes: BTreeMap<PathBuf, FileChange>,
    clashes: BTreeMap<PathBuf, String>,
    /// The two ends of each move that is taken back. One is never done without the other.
    moves: Vec<(PathBuf, PathBuf)>,
    warnings: Vec<String>,
}

impl History<'_> {
    /// Reverses what the chosen steps did here, and keeps what anyone else has done since.
    ///
    /// If it is stopped midway, the same call does the rest.
    pub fn undo(&self, choice: &UndoChoice, options: &UndoOptions) -> Result<Undone> {
        self.sit(|sitting| {
            let chosen = choice.apply(sitting.journal, &self.viewer, &self.inside)?;
            let mut plan = Replay::of(sitting.journal, &chosen.with_their_undoing)?.plan(&mut sitting.look)?;
            plan.keep_within(&self.inside);
            for step in chosen.steps.iter().filter(|step| !step.unsaved.is_empty()) {
                let names = some_of(step.unsaved.iter().cloned());
                plan.warnings.push(format!("step {} cannot be undone in what was not saved: {names}", step.id));
            }
            let step = Step {
                tool: "undo".to_owned(),
                undoes: chosen.steps.iter().map(|it| it.id).collect(),
                ..Step::default()
            };
            let undone = self.carry_out(sitting, plan, step, options)?;
            Ok(Undone { reversed: chosen.steps, passed_over: chosen.passed_over, ..undone })
        })
    }

    /// Puts an earlier version of the file back, with its mode.
    pub fn restore(&self, revision: &RevisionPrefix, options: &UndoOptions) -> Result<Undone> {
        self.sit(|sitting| {
            let (path, after) = (self.inside.clone(), Some(self.version(sitting.journal, revision)?));
            let before = sitting.look.current(&path)?;
            sitting.credit(None)?;
            let author = self.viewer.author();
            let conversation = Conversation::of(&self.histories.home, author);
            let guard = Guard::new(sitting.journal, &author.reader, &conversation, &sitting.calls);
            if let Some(work) = guard.recorded_in(&path)?.first().filter(|_| author.is_agent && !options.dry_run) {
                let why = guard.denial(work)?.why;
                return Err(Error::new(ErrorCode::StaleWrite, why, "nothing was changed").about(path.display()).into());
            }
            let mut plan = Plan::default();
            if before != after {
                plan.changes.insert(path.clone(), FileChange { path, before, after });
            }
            self.carry_out(sitting, plan, Step { tool: "restore".to_owned(), ..Step::default() }, options)
        })
    }

    fn carry_out(
        &self,
        sitting: &mut Sitting<'_>,
        mut plan: Plan,
        step: Step,
        options: &UndoOptions,
    ) -> Fallible<Undone> {
        plan.fit(&sitting.look)?;
        sitting.credit(None)?;
        for path in plan.changes.keys().chain(plan.clashes.keys()) {
            self.viewer.check_change(&self.project.root.join(path))?;
        }
        let clashes: Vec<_> = plan.clashes.into_iter().map(|(path, why)| Clash { path, why }).collect();
        if !clashes.is_empty() && !options.skips_conflicts {
            return Err(conflict(&clashes, !plan.changes.is_empty()).into());
        }
        let changes: Vec<_> = plan.changes.into_values().collect();
        let confirm = confirmation_of(&changes);
        confirm.check(options.confirm)?;

        let mut new_step = None;
        if !options.dry_run && !changes.is_empty() {
            let author = self.viewer.author();
            let step =
                Step { actor: author.actor.clone(), command: options.message.clone().unwrap_or_default(), ..step };
            new_step = Some(apply::apply(sitting, step, author, &changes)?);
        }
        let described = |change| match options.dry_run {
            true => self.diff_of(sitting.journal, change),
            false => Ok(FileDiff { change, diff: String::new() }),
        };
        let changes = changes.into_iter().map(described).collect::<Fallible<_>>()?;
        let (reversed, passed_over) = (Vec::new(), Vec::new());
        Ok(Undone { step: new_step, reversed, passed_over, changes, clashes, warnings: plan.warnings, confirm })
    }
}

fn confirmation_of(changes: &[FileChange]) -> Confirmation {
    let digest = |entry: Option<Entry>| entry.map(|entry| Revision::of(&entry.to_bytes()));
    Confirmation::of(
        changes.iter().map(|it| (it.path.to_string_lossy().into_owned(), digest(it.before), digest(it.after))),
    )
}

fn conflict(clashes: &[Clash], can_do_rest: bool) -> Error {
    const LISTED: usize = 20;
    let mut lines: Vec<_> =
        clashes.iter().take(LISTED).map(|it| format!("{}: {}", it.path.display(), it.why)).collect();
    if clashes.len() > LISTED {
        lines.push(format!("and {} more files", clashes.len() - LISTED));
    }
    let hint = match can_do_rest {
        true => {
            "nothing was changed; --skip-conflicts does the rest, and `soulfs history FILE` lists a file's versions"
        }
        false => "nothing was changed; `soulfs history FILE` lists a file's versions",
    };
    let files: Vec<_> = clashes.iter().map(|clash| clash.path.to_string_lossy().into_owned()).collect();
    Error::new(ErrorCode::MergeConflict, lines.join("\n"), hint).with("files", files)
}
