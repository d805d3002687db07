//! Undoing a project's steps, and restoring a file.

use std::path::Path;

use soulfs_door::changes::{StepFilter, UndoChoice, UndoOptions, Undone};
use soulfs_door::{Error, ErrorCode, Result};

use crate::args::WriteArgs;
use crate::args::notes::{PreviewArgs, RestoreArgs, UndoArgs};
use crate::context::Context;
use crate::output::{self, lines, one_line};
use crate::time;

pub(super) fn undo(context: &Context, args: UndoArgs) -> Result<()> {
    let not_a_step = |text: &String| {
        Error::new(ErrorCode::NotFound, format!("{text:?} is not a step's number"), "`soulfs changes` lists the steps")
    };
    let choice = UndoChoice {
        step: args.request.as_ref().map(|text| text.parse().map_err(|_| not_a_step(text))).transpose()?,
        filter: StepFilter {
            by: args.by,
            since: args.since.as_deref().map(time::parse).transpose()?,
            ..StepFilter::default()
        },
        is_last_turn: args.last,
        takes_uncertain: args.include_uncertain,
    };
    let options = UndoOptions { skips_conflicts: args.skip_conflicts, ..options(args.preview, args.write)? };
    print(
        context,
        &context.in_history(Path::new(&args.vault), |history| history.undo(&choice, &options))?,
        options.dry_run,
    )
}

pub(super) fn restore(context: &Context, args: RestoreArgs) -> Result<()> {
    let (revision, options) = (args.rev.parse()?, options(args.preview, args.write)?);
    print(
        context,
        &context.in_history(Path::new(&args.id), |history| history.restore(&revision, &options))?,
        options.dry_run,
    )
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
    undone.notices().iter().for_each(|notice| output::warn(&one_line(notice)));
    if !undone.passed_over.is_empty() && !context.out.json {
        output::tell("To take those too, add --include-uncertain; to take one, give its number to --request.");
    }
    let has_diffs = is_dry_run && !undone.changes.is_empty();
    let as_text = || match has_diffs {
        true => undone.changes.iter().map(|change| &*change.diff).collect(),
        false => lines(undone.summary(), |line| one_line(&line).into_owned()),
    };
    context.out.result(|| undone.to_json(is_dry_run), as_text)?;
    if has_diffs && !context.out.json {
        let confirm = undone.confirm;
        output::tell(&format!(
            "To do just this, repeat the command with `--confirm {confirm}` in place of `--dry-run`."
        ));
    }
    Ok(())
}
