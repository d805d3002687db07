//! Running a shell or a Lua script.

use soulfs_door::scripts::{self, Changed, Ending, Job, Language, Outcome, Output};
use soulfs_door::{Error, by_identity, decode_text, patch};

use super::work::{Answer, Work};
use crate::reply::one_line;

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
    let (ending, mut output) =
        (Ending { dry_run, request: None, message: message.as_deref(), author: Some(work.author) }, Output::default());
    let mut uses = Vec::new();
    let ran = scripts::run_reviewed(work.namespace, &job, ending, &mut output, |view| {
        uses = by_identity(&work.access, view.uses());
        work.staged.set(uses.clone());
        work.seen.check_script(&uses)
    });
    let said = [&output.stdout, &output.stderr].map(|bytes| ended(String::from_utf8_lossy(bytes).into_owned()));
    let warnings: String = output.warnings.iter().map(|warning| format!("[Warning: {warning:.300}]\n")).collect();
    let outcome = ran.map_err(|error| with_output(error, &[&*warnings, &said[1], &said[0]].concat()))?;
    work.seen.record_script(&uses, !dry_run, !output.stdout.is_empty());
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
