//! Steering the gate, and reading its decisions.

use std::path::Path;

use serde_json::json;
use soulfs_door::gate::{
    Approvals, Log, LogEntry, PolicyFile, Project, Question, Scope, Settings, mode_name, mode_named,
};
use soulfs_door::{Error, ErrorCode, Result, absolute, working_folder};

use crate::args::gate::GateCommand;
use crate::context::Context;
use crate::output::{self, counted, lines, one_line};

pub(super) fn run(context: &Context, command: GateCommand) -> Result<()> {
    let home = || absolute(&context.home()?);
    match command {
        GateCommand::Check(args) => super::check::run(context, args),
        GateCommand::Mode { mode: wanted, cwd } => {
            mode(context, &home()?, &Project::of(&working_folder(cwd)?), wanted.as_deref())
        }
        GateCommand::Approvals => approvals(context, &home()?),
        GateCommand::Approve { id, conversation, patterns } => {
            let scope = if conversation || !patterns.is_empty() { Scope::Conversation(patterns) } else { Scope::Once };
            answer(context, &home()?, &id, Some(&scope))
        }
        GateCommand::Reject { id } => answer(context, &home()?, &id, None),
        GateCommand::Trust { dir, revoke } => trust(context, &home()?, &Project::of(&working_folder(dir)?), revoke),
        GateCommand::Log { limit } => log(context, &home()?, limit),
    }
}

fn mode(context: &Context, home: &Path, project: &Project, wanted: Option<&str>) -> Result<()> {
    if let Some(mode) = wanted.and_then(mode_named) {
        Settings::set_mode(home, project, mode)?;
    }
    let mode = mode_name(Settings::read(home)?.mode(project));
    if wanted.is_some() && !context.out.json {
        output::tell(&format!("Set for {}.", one_line(project.root())));
    }
    context.out.result(|| json!({ "mode": mode, "project": project.root() }), || mode.to_owned())
}

fn approvals(context: &Context, home: &Path) -> Result<()> {
    let waiting = Approvals::of(home).waiting()?;
    let describe = |it: &Question| {
        let who = format!("{} {} in {}", it.harness.as_deref().unwrap_or("-"), it.tool, it.project);
        let script =
            lines(it.command.iter().flat_map(|command| command.split('\n')), |line| format!("  | {}", one_line(line)));
        let (reason, patterns) = (one_line(&it.reason), it.patterns.join(", "));
        format!(
            "{}  {}  {}\n{script}  {reason}\n  --conversation covers: {}",
            it.id,
            it.time,
            one_line(&who),
            one_line(&patterns)
        )
    };
    if waiting.is_empty() && !context.out.json {
        output::tell("Nothing is waiting.");
    }
    context.out.result(
        || json!({ "approvals": waiting.iter().map(Question::to_json).collect::<Vec<_>>() }),
        || lines(&waiting, describe),
    )
}

fn answer(context: &Context, home: &Path, id: &str, scope: Option<&Scope>) -> Result<()> {
    let question = Approvals::of(home).answer(id, scope, &context.actor())?;
    let (name, text) = match scope {
        None => (None, "Rejected. The agent is told so if it tries again.".to_owned()),
        Some(Scope::Once) => (Some("once"), "Approved once. Tell the agent to try again.".to_owned()),
        Some(Scope::Conversation(_)) => {
            let patterns = question.patterns.join(", ");
            (
                Some("conversation"),
                format!("Approved for the conversation: {}. Tell the agent to try again.", one_line(&patterns)),
            )
        }
    };
    context
        .out
        .result(|| json!({ "approved": scope.is_some(), "scope": name, "approval": question.to_json() }), || text)
}

fn trust(context: &Context, home: &Path, project: &Project, revoke: bool) -> Result<()> {
    let path = project.policy_file().display().to_string();
    let missing =
        || Error::new(ErrorCode::NotFound, format!("there is no {path}"), "run this in a project that has one");
    let file = if revoke { None } else { Some(PolicyFile::of_project(project)?.ok_or_else(missing)?) };
    Settings::set_trust(home, project, file.as_ref())?;
    let rules = file.as_ref().map(PolicyFile::needs_trust).unwrap_or_default();
    context.out.result(
        || json!({ "project": project.root(), "trusted": !revoke, "rules": rules }),
        || match revoke {
            true => format!("{} can now only ask and deny.", one_line(&path)),
            false => {
                let list = lines(&rules, |rule| format!("  {}", one_line(rule)));
                format!(
                    "Trusted {} until it changes, which turns on {}.\n{list}",
                    one_line(&path),
                    counted(rules.len(), "rule")
                )
            }
        },
    )
}

fn log(context: &Context, home: &Path, limit: usize) -> Result<()> {
    let (entries, damaged) = Log::of(home).entries()?;
    if damaged > 0 {
        output::warn(&format!("left out {} that could not be understood", counted(damaged, "line")));
    }
    let entries = &entries[if limit == 0 { 0 } else { entries.len().saturating_sub(limit) }..];
    let line = |it: &LogEntry| {
        let id = it.approval.as_ref().map(|id| format!(" [{id}]")).unwrap_or_default();
        let text = format!(
            "{}  {:8}  {} {}: {}{id}",
            it.time,
            it.verdict,
            it.harness.as_deref().unwrap_or("-"),
            it.tool,
            it.reason
        );
        one_line(&text).into_owned()
    };
    context.out.result(|| json!({ "entries": entries }), || lines(entries, line))
}
