//! Running a shell or a Lua script.

use soulfs_door::scripts::{self, Changed, Ending, FileUse, Job, Language, Outcome, Output};
use soulfs_door::{Error, Result, decode_text};

use super::{Answer, Work, is_note};
use crate::patch;
use crate::reply::one_line;
use crate::seen::{self, Seen};

/// More changes than this are only counted.
const LISTED: usize = 20;

pub(super) fn bash(work: &mut Work<'_>) -> Answer {
    run(work, Language::Shell, "command")
}

pub(super) fn run_lua(work: &mut Work<'_>) -> Answer {
    run(work, Language::Lua, "script")
}

fn run(work: &mut Work<'_>, language: Language, argument: &'static str) -> Answer {
    let source: String = work.args.required(argument)?;
    let (dry_run, message): (_, Option<String>) = (work.args.or_default("dry_run")?, work.args.optional("message")?);
    work.args.finish()?;
    let job = Job { caller: work.access.caller().name(), ..Job::new(language, &source) };
    let (ending, mut output) = (Ending { dry_run, request: None, message: message.as_deref() }, Output::default());
    let mut uses = Vec::new();
    let ran = scripts::run_reviewed(work.namespace, &job, ending, &mut output, |view| {
        uses = seen::by_identity(&work.access, view.uses());
        work.staged.set(uses.clone());
        uses.iter().try_for_each(|file| check(work.seen, file))
    });
    let said = [&output.stdout, &output.stderr].map(|bytes| ended(String::from_utf8_lossy(bytes).into_owned()));
    let warnings: String = output.warnings.iter().map(|warning| format!("[Warning: {warning:.300}]\n")).collect();
    let outcome = ran.map_err(|error| with_output(error, &[&*warnings, &said[1], &said[0]].concat()))?;
    remember(work.seen, &uses, !dry_run, !output.stdout.is_empty());
    // How it ended and what it changed must outlast a cut, and so must the errors.
    let [stdout, stderr] = said;
    let quarter = work.budget.at_most(work.budget.bytes() / 4);
    let stderr = if stderr.is_empty() { stderr } else { ended(quarter.fit(format!("[stderr]\n{stderr}"), "")) };
    let closing = stderr + &ended(quarter.fit(summary(&outcome, dry_run) + &warnings, ""));
    let diffs: String = outcome.files.iter().filter(|_| dry_run).map(diff).collect();
    let shown = work.budget.after(&closing).less(1).fit(stdout + &diffs, "Have the script print or change less.");
    let reply = ended(shown) + &closing;
    Ok(if reply.is_empty() { "[No output, and nothing changed.]".to_owned() } else { reply })
}

/// What a script replaces or removes unread is held to the rules of `write_file` and `delete_file`.
fn check(seen: &Seen, file: &FileUse) -> Result<()> {
    let is_guarded = file.is_discarded && (file.after.is_some() || seen.revision(&file.path).is_some());
    let checked = if is_guarded { seen.check(&file.path, file.before.as_deref(), is_note(&file.path)) } else { Ok(()) };
    checked.map_err(|error| error.about(&file.path))
}

fn remember(seen: &mut Seen, uses: &[FileUse], is_applied: bool, has_printed: bool) {
    // A run that prints nothing, such as `sed -i`, has read the files that it changes only as an edit does.
    let is_seen = |file: &FileUse| file.is_read && (has_printed || file.before == file.after);
    let moves = uses.iter().filter(|file| is_applied && !is_seen(file));
    let moves = moves.filter_map(|file| {
        let (to, revision) = (file.moved_to.as_ref()?, seen.revision(&file.path));
        let is_current = revision.is_some() && seen.check(&file.path, file.before.as_deref(), true).is_ok();
        (!is_current).then_some((to, revision))
    });
    let moves: Vec<_> = moves.collect();
    for file in uses {
        let is_changed = is_applied && file.before != file.after;
        match if is_changed { &file.after } else { &file.before } {
            Some(bytes) if is_seen(file) || (is_changed && file.is_discarded) => seen.record(&file.path, bytes),
            Some(bytes) if is_changed => seen.changed(&file.path, file.before.as_deref(), bytes, is_note(&file.path)),
            None if is_seen(file) || is_changed => seen.forget(&file.path),
            _ => {}
        }
    }
    // Moving a file does not show it either.
    for (to, revision) in moves {
        if revision.is_some() { seen.record_revision(to, revision) } else { seen.forget(to) }
    }
}

fn ended(text: String) -> String {
    if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" }
}

fn with_output(error: Error, said: &str) -> Error {
    if said.is_empty() {
        return error;
    }
    Error::new(error.code(), format!("{}\nBefore that it said:\n{}", error.message(), said.trim_end()), error.hint())
}

fn summary(outcome: &Outcome, dry_run: bool) -> String {
    let files = outcome.files.iter().map(|file| (file.kind(), &file.path));
    let made = outcome.made.iter().map(|folder| ("made the folder", folder));
    let removed = outcome.removed.iter().map(|folder| ("removed the folder", folder));
    let retouched = outcome.retouched.iter().map(|path| ("set the mode or time of", path));
    let changes: Vec<_> = files.chain(made).chain(removed).chain(retouched).collect();
    let mut text = if outcome.status == 0 { String::new() } else { format!("[Exit status {}.]\n", outcome.status) };
    if dry_run {
        text += &format!("[Dry run: nothing was changed. Changes to apply: {}.]\n", changes.len());
    } else if !changes.is_empty() {
        let request = outcome.request_id.as_ref().map(|id| format!(", as request {id}")).unwrap_or_default();
        text += &format!("[Changes applied: {}{request}.]\n", changes.len());
    }
    text.extend(changes.iter().take(LISTED).map(|(kind, path)| format!("{kind} {}\n", one_line(path))));
    if changes.len() > LISTED { text + &format!("and {} more\n", changes.len() - LISTED) } else { text }
}

fn diff(Changed { path, before, after }: &Changed) -> String {
    match [before, after].map(|bytes| decode_text(bytes.as_deref().unwrap_or_default())) {
        [Ok(before), Ok(after)] => format!("--- {path}\n+++ {path}\n{}", patch::hunks(&before, &after)),
        _ => format!("{path} differs, and is not text\n"),
    }
}
