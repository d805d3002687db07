//! Steering the gate, and reading its decisions.

use std::path::Path;

use serde_json::json;
use soulfs_door::gate::{
    Approvals, Log, LogEntry, PolicyFile, Project, Question, Scope, Settings, Standing, mode_name, mode_named,
};
use soulfs_door::{Error, ErrorCode, Result, absolute, open_gate, working_folder};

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
        GateCommand::Grants => grants(context, &home()?),
        GateCommand::Revoke { id } => revoke(context, &home()?, &id),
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

/// Who asked, and where.
fn heading(question: &Question) -> String {
    let Question { id, time, harness, conversation, tool, folder, .. } = question;
    let conversation = conversation.as_ref().map(|name| format!(", conversation {name}")).unwrap_or_default();
    format!("{id}  {time}  {} {tool} in {folder}{conversation}", harness.as_deref().unwrap_or("-"))
}

/// A heading, and indented lines below it. Tabs stay, as they are part of a diff.
fn block(heading: &str, details: &[String]) -> String {
    let keeping_tabs = |line: &String| line.split('\t').map(one_line).collect::<Vec<_>>().join("\t");
    format!("{}\n{}", one_line(heading), lines(details, |line| format!("  {}", keeping_tabs(line))).trim_end())
}

fn approvals(context: &Context, home: &Path) -> Result<()> {
    let waiting = Approvals::of(home).waiting()?;
    let describe = |question: &Question| {
        let mut details: Vec<_> = question.what_would_happen().iter().map(|line| format!("| {line}")).collect();
        details.push(question.reason.clone());
        details.extend(question.reminder());
        if question.conversation.is_some() {
            details.push(format!("--conversation covers: {}", question.coverage()));
        }
        block(&heading(question), &details)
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
    let question = Approvals::of(home).answer(id, scope, &context.actor()?)?;
    let gate = || open_gate(home, Path::new(&question.folder), &context.gate_options(None)?);
    let denied = scope.and_then(|_| question.denial(gate()));
    let next = match &denied {
        Some(why) => format!("But the call would now be denied: {why}"),
        None => "Tell the agent to try again.".to_owned(),
    };
    let text = match scope {
        None => format!("Rejected for that conversation. `soulfs revoke {id}` takes it back."),
        Some(Scope::Once) => format!("Approved once. {next}"),
        Some(Scope::Conversation(_)) => format!("Approved for the conversation: {}. {next}", question.coverage()),
    };
    let (approved, name) = (scope.is_some(), scope.map(Scope::name));
    context.out.result(
        || json!({ "approved": approved, "scope": name, "approval": question.to_json(), "denied": denied }),
        || one_line(&text).into_owned(),
    )
}

fn describe_standing(standing: &Standing) -> String {
    let question = &standing.question;
    let mut details = vec![question.reason.clone()];
    details.push(match standing.scope {
        None => "rejected for the conversation".to_owned(),
        Some(Scope::Once) => "approved once, and not used yet".to_owned(),
        Some(Scope::Conversation(_)) => format!("approved for the conversation: {}", question.coverage()),
    });
    if !standing.overruled.is_empty() {
        details.push(format!("out of force, because of a rejection: {}", standing.overruled.join(", ")));
    }
    block(&heading(question), &details)
}

fn grants(context: &Context, home: &Path) -> Result<()> {
    let standing = Approvals::of(home).standing()?;
    if standing.is_empty() && !context.out.json {
        output::tell("No approval or rejection stands.");
    }
    context.out.result(
        || json!({ "grants": standing.iter().map(Standing::to_json).collect::<Vec<_>>() }),
        || lines(&standing, describe_standing),
    )
}

fn revoke(context: &Context, home: &Path, id: &str) -> Result<()> {
    let revoked = Approvals::of(home).revoke(id, &context.actor()?)?;
    let what = if revoked.scope.is_some() { "approval" } else { "rejection" };
    context.out.result(|| json!({ "revoked": revoked.to_json() }), || format!("Revoked the {what} {id}."))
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
