//! `remember`, `forget` and `tidy`.

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;
use soulfs_door::memory::{Briefing, KnownProject, Memory, MemoryScope, ProjectChoices, Tidied, TidyOptions};
use soulfs_door::{IdentityRequest, Result, VaultName, working_folder};
use soulfs_harness::Harness;

use super::project::existing_project;
use super::receipt::describe_receipt;
use crate::args::memory::{FactArgs, MemoryCommand, TidyArgs, WhoseArgs};
use crate::context::{Context, soul_or_variable};
use crate::output::{self, counted, lines};
use crate::time;

pub(super) fn run(context: &Context, command: MemoryCommand) -> Result<()> {
    match command {
        MemoryCommand::Remember(FactArgs { text, more_words, whose, why }) => {
            let (request, text) = (context.request(why.into())?, [vec![text], more_words].concat().join(" "));
            let remembered = with_memory(context, whose, |memory, scope| memory.remember(&request, &text, scope))?;
            context.out.result(|| json!(remembered), || remembered.to_string())
        }
        MemoryCommand::Forget(FactArgs { text, more_words, whose, why }) => {
            let (request, text) = (context.request(why.into())?, [vec![text], more_words].concat().join(" "));
            let forgotten = with_memory(context, whose, |memory, scope| memory.forget(&request, &text, scope))?;
            context.out.result(|| json!(forgotten), || forgotten.to_string())
        }
        MemoryCommand::Tidy(args) => tidy(context, args),
    }
}

/// Does `work` on the memory that the options and the caller's conversation point to.
fn with_memory<T>(
    context: &Context,
    whose: WhoseArgs,
    work: impl FnOnce(&Memory<'_>, Option<MemoryScope>) -> Result<T>,
) -> Result<T> {
    let (door, agent) = (context.door()?, context.agent()?);
    let briefing = agent.as_ref().and_then(|agent| Briefing::of(door.home(), &agent.actor()));
    let project = match (&whose.project, &briefing) {
        (Some(named), _) => Some(existing_project(context, &door, named)?),
        (None, Some(briefing)) => KnownProject::around(door.home(), &briefing.folder)?,
        (None, None) => KnownProject::around(door.home(), &working_folder(None)?)?,
    };
    let choice = ProjectChoices::read(door.home())?.of(project.as_ref());
    let (chosen, names_soul) = (choice.soul.map(|soul| soul.to_string()), whose.soul.is_some());
    let of_agent = agent.as_ref().and_then(|agent| agent.soul.clone());
    let soul = soul_or_variable(whose.soul.or(of_agent).or(chosen));
    let mut wanted = IdentityRequest::default();
    wanted.soul = soul.map(|soul| soul.parse()).transpose()?;
    wanted.soul = wanted.soul.or_else(|| connected_soul(door.home()));
    wanted.preset = briefing.map_or(choice.preset, |briefing| briefing.preset).filter(|_| !names_soul);
    wanted.harness = agent.map(|agent| agent.harness.to_string());
    let notes = door.open_for(context.caller()?);
    work(&Memory::open(&door, &notes, wanted, project.as_ref())?, whose.global.then_some(MemoryScope::Global))
}

/// The soul that every harness on this home is connected to, if they agree.
pub(super) fn connected_soul(home: &Path) -> Option<VaultName> {
    let connections = Harness::ALL.into_iter().filter_map(|harness| harness.connection().ok().flatten());
    let mut souls: Vec<_> = connections.filter(|it| it.has_home(home)).map(|it| it.soul).collect();
    souls.dedup();
    let [only] = &souls[..] else { return None };
    only.parse().ok()
}

fn tidy(context: &Context, TidyArgs { before, whose, preview, why }: TidyArgs) -> Result<()> {
    let day_of =
        |time| Timestamp::try_from(time).unwrap_or(Timestamp::MAX).to_zoned_datetime(TimeZone::system()).date();
    let before = before.as_deref().map(time::parse).transpose()?.map(day_of);
    let (request, confirm) = (context.request(why.into())?, preview.confirm.as_deref().map(str::parse).transpose()?);
    let tidied = with_memory(context, whose, |memory, scope| {
        memory.tidy(&request, &TidyOptions { scope, before, dry_run: preview.dry_run, confirm })
    })?;
    context.out.result(|| json!(tidied), || describe(&tidied, before.is_some()))?;
    if preview.dry_run && !tidied.moves.is_empty() && !context.out.json {
        let confirm = tidied.confirm;
        output::tell(&format!(
            "To do just this, repeat the command with `--confirm {confirm}` in place of `--dry-run`."
        ));
    }
    Ok(())
}

fn describe(tidied: &Tidied, is_by_date: bool) -> String {
    let Tidied { moves, bytes_before, bytes_after, receipt, crowding, .. } = tidied;
    let verb = if receipt.is_some() { "Moved" } else { "Would move" };
    let mut text: String = moves.iter().filter(|_| receipt.is_none()).map(|it| &*it.diff).collect();
    text += &lines(moves, |it| format!("{verb} {} from {} to {}", counted(it.count, "line"), it.from, it.to));
    text += &match (moves.is_empty(), is_by_date) {
        (true, true) => "Nothing to move: no memory is dated before that.\n".to_owned(),
        (true, false) => format!("Nothing to move at {bytes_before} bytes. To archive by age, give --before.\n"),
        (false, _) => format!("The identity goes from {bytes_before} to {bytes_after} bytes.\n"),
    };
    text += &lines(receipt, describe_receipt);
    text + &lines(crowding, |crowding| crowding.finding())
}
