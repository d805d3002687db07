//! Undoing a project's steps, and restoring a file.

use std::path::Path;

use soulfs_door::changes::{StepFilter, UndoChoice, UndoOptions, Undone};
use soulfs_door::{Error, ErrorCode, Result};

use super::changes::heading;
use crate::args::WriteArgs;
use crate::args::notes::{PreviewArgs, RestoreArgs, UndoArgs};
use crate::context::Context;
use crate::output::{self, counted, lines, one_line};
use crate::time;

/// How many paths, or steps that were passed over, are listed. `--json` has them all.
const LISTED: usize = 30;

pub(super) fn undo(context: &Context, args: UndoArgs) -> Result<()> {
    let not_a_step = |text: &String| {
        Error::new(ErrorCode::NotFound, format!("{text:?} is not a step's number"), "`soulfs changes` lists the steps")
    };
    let choice = UndoChoice {
        step: args.request.as_ref().map(|text| text.parse().map_err(|_| not_a_step(text))).transpose()?,
        filter: StepFilter { by: args.by, since: args.since.as_deref().map(time::parse).transpose()?, ..StepFilter::default() },
        is_last_turn: args.last,
        takes_uncertain: args.include_uncertain,
    };
    let options = UndoOptions { skips_conflicts: args.skip_conflicts, ..options(args.preview, args.write)? };
    print(context, &context.in_history(Path::new(&args.vault), |history| history.undo(&choice, &options))?, options.dry_run)
}

pub(super) fn restore(context: &Context, args: RestoreArgs) -> Result<()> {
    let (revision, options) = (args.rev.parse()?, options(args.preview, args.write)?);
    print(context, &context.in_history(Path::new(&args.id), |history| history.restore(&revision, &options))?, options.dry_run)
}

fn options(preview: PreviewArgs, write: WriteArgs) -> Result<UndoOptions> {
    if write.request_id.is_some() {
        let hint = "leave it out: for a project's files, a repeat does only what is left to do";
        return Err(Error::new(ErrorCode::Unsupported, "--request-id is for notes", hint));
    }
    let confirm = preview.confirm.as_deref().map(str::parse).transpose()?;
    Ok(UndoOptions { dry_run: preview.dry_run, confirm, message: write.message, skips_conflicts: false })
}

fn print(context: &Context, undone: &Undone, is_dry_run: bool) -> Result<()> {
    undone.warnings.iter().for_each(|warning| output::warn(warning));
    for clash in &undone.clashes {
        output::warn(&one_line(&format!("left {} as it is: {}", clash.path.display(), clash.why)));
    }
    if !undone.passed_over.is_empty() {
        let listed = lines(undone.passed_over.iter().take(LISTED), |step| format!("{:>5}  {}", step.id, heading(step)));
        let count = counted(undone.passed_over.len(), "step");
        output::warn(&format!("passed over {count}; --include-uncertain takes them, and --request one:\n{}", listed.trim_end()));
    }
    context.out.result(|| undone.to_json(is_dry_run), || as_text(undone))?;
    if is_dry_run && !undone.changes.is_empty() && !context.out.json {
        let confirm = undone.confirm;
        output::tell(&format!("To do just this, repeat the command with `--confirm {confirm}` in place of `--dry-run`."));
    }
    Ok(())
}

fn as_text(Undone { step, changes, .. }: &Undone) -> String {
    let Some(step) = step else {
        return if changes.is_empty() { "nothing to change".to_owned() } else { changes.iter().map(|it| &*it.diff).collect() };
    };
    let mut text = lines(changes.iter().take(LISTED), |it| format!("{:8}  {}", it.change.kind(), one_line(&it.change.shown_path())));
    if changes.len() > LISTED {
        text += &format!("and {} more\n", changes.len() - LISTED);
    }
    text + &format!("done as step {step}, which can be undone in turn")
}
