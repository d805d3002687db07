//! Who a conversation is, and in which project: the soul that it is connected to, unless the owner has chosen another.

use std::path::{Path, PathBuf};

use soulfs_door::memory::{Briefing, KnownProject, ProjectChoices};
use soulfs_door::{Document, Identity, IdentityRequest, Result, VaultName};
use soulfs_harness::{Harness, Payload, actor_name};

use crate::recording::conversations_folder;

/// One conversation, as a hook finds it.
pub(crate) struct Conversation {
    home: PathBuf,
    /// The name on its writes. A payload without an id has none, and nothing is kept of it.
    actor: Option<String>,
    /// Where it began.
    pub(crate) folder: PathBuf,
    /// What it has been told so far.
    pub(crate) briefing: Option<Briefing>,
}

impl Conversation {
    pub(crate) fn of(harness: &Harness, payload: &Payload, home: &Path) -> Result<Self> {
        let actor = payload.conversation.as_deref().map(|id| actor_name(harness.name, Some(id)));
        let briefing = actor.as_deref().and_then(|actor| Briefing::of(home, actor));
        // A prompt or a subagent may come wherever the conversation's shell has gone.
        let begun_in = briefing
            .as_ref()
            .filter(|_| payload.is_of_subagent() || (harness.start.prompt)(payload).is_some())
            .map(|it| it.folder.clone());
        let folder = begun_in.map_or_else(|| conversations_folder(harness, payload), Ok)?;
        Ok(Self { home: home.to_owned(), actor, folder, briefing })
    }

    pub(crate) fn project(&self) -> Result<Option<KnownProject>> {
        KnownProject::around(&self.home, &self.folder)
    }

    /// What it loads: `connected`, with its `project` and what the owner has chosen for that.
    pub(crate) fn request(
        &self,
        mut connected: IdentityRequest,
        project: Option<&KnownProject>,
    ) -> Result<IdentityRequest> {
        ProjectChoices::read(&self.home)?.of(project).apply_to(&mut connected);
        connected.project = project.map(|project| project.name.clone());
        Ok(connected)
    }

    /// Its briefing once it has the bundle of `identity`, which has this `digest`.
    pub(crate) fn briefed_on(&self, identity: &Identity, digest: &str) -> Briefing {
        let is_memory =
            |it: &&Document| it.id.path().rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case("MEMORY.md"));
        Briefing {
            soul: identity.note.vault().clone(),
            folder: self.folder.clone(),
            preset: identity.preset.clone(),
            digest: digest.to_owned(),
            updates: 0,
            loaded: identity.documents.iter().map(|document| document.id.clone()).collect(),
            memories: identity.documents.iter().filter(is_memory).map(|it| (it.id.clone(), it.revision)).collect(),
            recalled: Vec::new(),
            receipt_mark: String::new(),
            is_compacted: false,
        }
    }

    /// Drops its briefing.
    pub(crate) fn forget(&self) {
        if let Some(actor) = &self.actor {
            Briefing::discard(&self.home, actor);
        }
    }

    /// A briefing that cannot be kept only makes the next hook repeat itself.
    pub(crate) fn keep(&self, briefing: &Briefing) {
        if let Some(actor) = &self.actor {
            let _ = briefing.save(&self.home, actor);
        }
    }
}

/// The soul that a conversation is in place of the connected one, if it may be another.
///
/// It is the one that it began as, so an agent cannot become another by moving or by changing its remote.
pub(crate) fn chosen_soul(harness: &Harness, payload: &Payload, home: &Path) -> Result<Option<VaultName>> {
    let choices = ProjectChoices::read(home)?;
    if !choices.has_souls() {
        return Ok(None);
    }
    let conversation = Conversation::of(harness, payload, home)?;
    match conversation.briefing {
        Some(briefing) => Ok(Some(briefing.soul)),
        None => Ok(choices.of(conversation.project()?.as_ref()).soul),
    }
}
