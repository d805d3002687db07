//! Looking back, and going back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use soulfs_vault::messages::{
    Delivery, HeldChanges, ListHeld, Message, NoteHistory, PreviewRestore, PreviewUndo, ReadBlame, ReadEvents,
    ReadHistory, ReadSides, ReadTimeline, Restore, Reversals, Timeline, Undo,
};
use soulfs_vault::{Event, Events};
use soulfs_vfs::Result;

use crate::act::{Act, ActTarget, Need};
use crate::caller::Caller;
use crate::layer::{FromOperation, Layer, Operation};
use crate::notes::PAGE;

pub(crate) fn all<T: FromOperation>() -> Vec<T> {
    vec![
        T::of::<ReadHistory>(),
        T::of::<ReadBlame>(),
        T::of::<ListHeld>(),
        T::of::<ReadEvents>(),
        T::of::<ReadTimeline>(),
        T::of::<ReadSides>(),
        T::of::<PreviewRestore>(),
        T::of::<Restore>(),
        T::of::<PreviewUndo>(),
        T::of::<Undo>(),
        T::of::<Seal>(),
    ]
}

impl Operation for ReadHistory {
    const ACT: Act = Act::Recall;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.id)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        Ok(NoteHistory { entries: layer.vault.recent_history(&self.id, self.limit)? })
    }
}

impl Operation for ReadBlame {
    const ACT: Act = Act::Recall;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.id)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        layer.vault.blame(&self.id)
    }
}

impl Operation for ListHeld {
    const ACT: Act = Act::Review;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        Ok(HeldChanges { held: layer.vault.held(&self.vault)? })
    }
}

impl Operation for ReadEvents {
    const ACT: Act = Act::Review;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        layer.vault.events(&self.vault, self.since)?.next_page()
    }
}

impl Layer<'_> {
    /// The batches that `events` asks for, and then each one that is written later.
    pub fn follow(&self, events: &ReadEvents) -> Result<Events> {
        self.authorize(events)?;
        self.vault.events(&events.vault, events.since)
    }

    /// Fails if the caller may not be told of this one among them.
    pub fn authorize_event(&self, event: &Event) -> Result<()> {
        self.caller.authorize_reached(Act::Look, event.changes.iter().map(|change| &change.id), &self.vault)
    }
}

impl Operation for ReadTimeline {
    const ACT: Act = Act::Review;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let before = self.before.unwrap_or(u64::MAX);
        Ok(Timeline { batches: layer.vault.timeline(&self.vault, before, self.count.unwrap_or(PAGE))? })
    }
}

impl Operation for ReadSides {
    const ACT: Act = Act::Recall;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.id)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        layer.vault.sides(&self.id, self.seq)
    }
}

impl Operation for PreviewRestore {
    const ACT: Act = Act::Recall;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.id)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        Ok(layer.vault.preview_restore(&self.id, &self.rev)?.into())
    }
}

impl Operation for Restore {
    const ACT: Act = Act::Restore;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.id)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        layer.vault.restore_as_shown(&layer.caller.sign(self.body)?, &self.id, &self.rev, self.confirm)
    }
}

impl Operation for PreviewUndo {
    const ACT: Act = Act::Review;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let preview: Self::Answer = layer.vault.preview_undo(&self.vault, &self.target()?)?.into();
        layer.caller.authorize_reached(Act::Read, preview.reversals.iter().map(|it| &it.id), &layer.vault)?;
        Ok(preview)
    }
}

impl Operation for Undo {
    const ACT: Act = Act::Rewrite;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let Self { vault, request, by, since, confirm, body } = self;
        let chosen = PreviewUndo { vault, request, by, since };
        if let Caller::Agent(_) = layer.caller {
            // One that cannot be previewed may be a retry, which is left to the undo itself.
            let preview: Option<Reversals> =
                layer.vault.preview_undo(&chosen.vault, &chosen.target()?).ok().map(Into::into);
            let changed = preview.iter().flat_map(|preview| &preview.reversals).map(|it| &it.id);
            layer.caller.authorize_reached(Act::Edit, changed, &layer.vault)?;
        }
        layer.vault.undo_as_shown(&layer.caller.sign(body)?, &chosen.vault, &chosen.target()?, confirm)
    }
}

/// Bring long-term history up to date.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Seal {
    /// A name for this state.
    pub label: Option<String>,
}

impl Message for Seal {
    type Answer = Sealed;
    const ROUTE: &'static str = "seal";
    const DELIVERY: Delivery = Delivery::Repeatable;
}

impl Operation for Seal {
    const ACT: Act = Act::Administer;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(ActTarget::Store)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        Ok(Sealed { sealed: layer.vault.seal(self.label.as_deref())? })
    }
}

/// What a seal did.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Sealed {
    /// How many batches it added, from every vault.
    pub sealed: u64,
}
