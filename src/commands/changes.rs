//! A project's steps, and a file's versions.

use std::path::{Path, PathBuf};

use serde_json::json;
use soulfs_door::changes::{Author, FileVersion, History, HistorySettings, Recorder, Step, StepFilter, Viewer};
use soulfs_door::operations::ListVaults;
use soulfs_door::{Result, absolute};

use super::files::expand_home;
use crate::args::changes::ChangesArgs;
use crate::context::Context;
use crate::output::{self, lines, one_line};
use crate::time;

/// Whether an operand that may also be a note's id is a file's path.
pub(super) fn is_path(context: &Context, operand: &str) -> bool {
    let has_scheme = operand.to_ascii_lowercase().starts_with("soul:") || operand.contains("://");
    // `ada/plan.md`, where no folder but a vault has that name, is an id that lacks its start.
    let starts_with_vault = || {
        let Some((first, _)) = operand.split_once('/').filter(|(first, _)| !Path::new(first).exists()) else {
            return false;
        };
        context.run(ListVaults {}).is_ok_and(|listed| listed.vaults.iter().any(|vault| vault.as_str() == first))
    };
    !has_scheme && !starts_with_vault()
}

impl Context {
    /// Whom a project's history records this command as.
    pub(crate) fn author(&self) -> Result<Author> {
        Ok(if self.agent()?.is_some() { Author::agent(self.actor()?) } else { Author::owner(self.actor()?) })
    }

    /// Does `work` on the history of `path`, as far as whoever runs this may see and change it.
    pub(super) fn in_history<T>(&self, path: &Path, work: impl FnOnce(&History<'_>) -> Result<T>) -> Result<T> {
        let (home, path) = (absolute(&self.home()?)?, absolute(&expand_home(path))?);
        let Some(agent) = self.agent()? else {
            if self.is_relayed() {
                let (gate, author) = (&self.gate(None)?, self.author()?);
                return work(&History::of(&home, &path, Viewer::Agent { author, harness: "", gate })?);
            }
            return work(&History::of(&home, &path, Viewer::Owner(self.author()?))?);
        };
        // An agent has its own steps whatever `--actor` says, so that no name gives it another's.
        let (gate, author) = (self.gate(agent.soul.clone())?, Author::agent(agent.actor()));
        work(&History::of(&home, &path, Viewer::Agent { author, harness: agent.harness.name, gate: &gate })?)
    }
}

pub(super) fn run(context: &Context, args: ChangesArgs) -> Result<()> {
    let dir = args.dir.clone().unwrap_or_else(|| PathBuf::from("."));
    if args.tend {
        return Recorder::of(&absolute(&context.home()?)?, None)?.map_or(Ok(()), |recorder| recorder.tend(&dir));
    }
    if args.on || args.off || args.keep_days.is_some() || args.keep_mib.is_some() {
        return set(context, &dir, &args);
    }
    let since = args.since.as_deref().map(time::parse).transpose()?;
    let filter = StepFilter { by: args.by, since, ..StepFilter::default() };
    context.in_history(&dir, |history| {
        // A slip must not look like a project in which nothing has happened.
        let is_known = history.project().exists() || expand_home(&dir).exists();
        if !is_known {
            soulfs_door::working_folder(Some(expand_home(&dir)))?;
        }
        let (fault, steps) = (history.project().fault(), history.steps(&filter)?);
        fault.iter().for_each(|why| output::warn(&format!("a call was not recorded: {why}")));
        let project = history.project().root.to_string_lossy();
        if !history.is_on() {
            output::warn(&format!("no history is being kept of {project}; `soulfs changes --on` starts it"));
        }
        context.out.result(
            || json!({ "project": project, "steps": steps.iter().map(Step::to_json).collect::<Vec<_>>() }),
            || {
                if steps.is_empty() {
                    format!("no steps in {}", one_line(&project))
                } else {
                    steps.iter().map(step_text).collect()
                }
            },
        )
    })
}

fn set(context: &Context, dir: &Path, args: &ChangesArgs) -> Result<()> {
    let home = context.door()?.home().to_owned();
    let root = context.in_history(dir, |history| Ok(history.project().root.clone()))?;
    let mut settings = HistorySettings::read(&home)?;
    if args.everywhere {
        settings.switch_everywhere(args.on);
    } else if args.on || args.off {
        soulfs_door::working_folder(Some(root.clone()))?;
        settings.switch(&root, args.on)?;
    }
    settings.keep_days = args.keep_days.unwrap_or(settings.keep_days);
    settings.keep_mib = args.keep_mib.unwrap_or(settings.keep_mib);
    settings.clone().put_in_force(&home)?;
    let place = if settings.is_off || args.everywhere { "every project".into() } else { root.to_string_lossy() };
    let state = if settings.is_on_in(&root) { "on" } else { "off" };
    let HistorySettings { keep_days, keep_mib, .. } = settings;
    context.out.result(
        || json!(settings),
        || {
            format!(
                "the history is {state} for {}; steps are kept for {keep_days} days, in {keep_mib} MiB",
                one_line(&place)
            )
        },
    )
}

fn step_text(step: &Step) -> String {
    let heading = format!("{:>5}  {}  {}\n", step.id, time::format(step.time()), one_line(&step.heading()));
    heading + &lines(step.details(), |line| format!("{:7}{}", "", one_line(&line)))
}

pub(super) fn history(context: &Context, path: &str, limit: Option<usize>) -> Result<()> {
    let mut versions = context.in_history(Path::new(path), |history| history.versions())?;
    versions.truncate(limit.unwrap_or(usize::MAX));
    let as_text = |FileVersion { step, entry }: &FileVersion| {
        let revision = match entry {
            None => "removed".to_owned(),
            Some(entry) if entry.is_unsaved() => "unsaved".to_owned(),
            Some(entry) => entry.revision().map_or("folder".to_owned(), |revision| revision.short()),
        };
        match step {
            Some(step) => {
                format!("{:>5}  {revision:12}  {}  {}", step.id, time::format(step.time()), one_line(&step.heading()))
            }
            None => format!("{:>5}  {revision:12}  as it was found", "-"),
        }
    };
    let entries = || versions.iter().map(FileVersion::to_json).collect::<Vec<_>>();
    context.out.result(|| json!({ "entries": entries() }), || lines(&versions, as_text))
}

pub(super) fn diff(context: &Context, path: &str, from: Option<&str>, to: Option<&str>) -> Result<()> {
    let (from, to) = (from.map(str::parse).transpose()?, to.map(str::parse).transpose()?);
    let shown = context.in_history(Path::new(path), |history| history.diff(from.as_ref(), to.as_ref()))?;
    let [from, to] = [shown.change.before, shown.change.after].map(|entry| entry.and_then(|entry| entry.revision()));
    let path = shown.change.path.to_string_lossy();
    context.out.result(|| json!({ "path": path, "from": from, "to": to, "diff": shown.diff }), || shown.diff.clone())
}
