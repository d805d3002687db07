//! Saving and removing a memory.

use std::path::PathBuf;

use soulfs_door::memory::{Briefing, KnownProject, Memory, MemoryScope};
use soulfs_door::{Door, Request, Result};
use soulfs_harness::Harness;

use super::work::{Answer, Work};
use crate::reply::Failure;

pub(super) fn remember(work: &mut Work<'_>, door: &Door) -> Answer {
    change_memory(work, door, |memory, request, text, scope| Ok(memory.remember(request, text, scope)?.to_string()))
}

pub(super) fn forget(work: &mut Work<'_>, door: &Door) -> Answer {
    change_memory(work, door, |memory, request, text, scope| Ok(memory.forget(request, text, scope)?.to_string()))
}

fn change_memory(
    work: &mut Work<'_>,
    door: &Door,
    change: impl FnOnce(&Memory<'_>, &Request, &str, Option<MemoryScope>) -> Result<String>,
) -> Answer {
    let (text, scope) = (work.args.required::<String>("text")?, scope_of(work)?);
    work.args.finish()?;
    let briefing = work.briefing(door);
    let mut wanted = work.namespace.identity_request(briefing.as_ref().map(|briefing| briefing.soul.clone()))?;
    wanted.preset = briefing.and_then(|briefing| briefing.preset);
    wanted.harness = work.harness().map(Harness::to_string);
    let notes = work.notes(door);
    let memory = Memory::open(door, &notes, wanted, work.project(door)?.as_ref())?;
    let reply = change(&memory, &Request::new(work.access.caller().name())?, &text, scope)?;
    Ok(work.budget.fit(reply, "The change was made."))
}

fn scope_of(work: &mut Work<'_>) -> Result<Option<MemoryScope>, Failure> {
    match work.args.optional::<String>("scope")?.as_deref() {
        None => Ok(None),
        Some("project") => Ok(Some(MemoryScope::Project)),
        Some("global") => Ok(Some(MemoryScope::Global)),
        Some(_) => Err(work.args.wrong("`scope` is \"project\" or \"global\"")),
    }
}

impl Work<'_> {
    fn harness(&self) -> Option<&'static Harness> {
        Harness::named(self.author.actor.split(':').next()?)
    }

    /// What a start hook on this machine has told the client's conversation.
    fn briefing(&self, door: &Door) -> Option<Briefing> {
        if self.is_over_http() { None } else { Briefing::of(door.home(), &self.author.actor) }
    }

    /// The project that the client's conversation began in, or else that of the first folder or the working directory.
    pub(super) fn project(&self, door: &Door) -> Result<Option<KnownProject>> {
        // A server's client has only the one that it names.
        if let Some(scope) = self.namespace.token_scope() {
            return Ok(scope.project.clone().map(KnownProject::from));
        }
        let begun_in = self.briefing(door).map(|briefing| briefing.folder);
        let mounted = || self.namespace.folders().first().map(|folder| PathBuf::from(&folder.what));
        if let Some(folder) = begun_in.or_else(mounted) {
            return KnownProject::around(door.home(), &folder);
        }
        let Ok(cwd) = std::env::current_dir() else { return Ok(None) };
        // A harness starts its servers in the project. A desktop app starts them anywhere.
        Ok(KnownProject::around(door.home(), &cwd)?.filter(|project| project.is_repository || self.harness().is_some()))
    }
}
