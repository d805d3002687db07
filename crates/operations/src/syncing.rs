//! What a server offers to the machines that sync with it, and the clashes that a sync has met.

use soulfs_vault::Request;
use soulfs_vault::messages::{Conflicts, Done, ListConflicts};
use soulfs_vault::replica::{DescribeReplicas, PushBatches, ReadLog, ReadVersions, RepeatRedaction, Replicas};
use soulfs_vfs::Result;

use crate::act::{Act, ActTarget, Need};
use crate::caller::Caller;
use crate::layer::{FromOperation, Layer, Operation};

pub(crate) fn all<T: FromOperation>() -> Vec<T> {
    vec![
        T::of::<DescribeReplicas>(),
        T::of::<ReadLog>(),
        T::of::<ReadVersions>(),
        T::of::<PushBatches>(),
        T::of::<RepeatRedaction>(),
        T::of::<ListConflicts>(),
    ]
}

impl Operation for DescribeReplicas {
    const ACT: Act = Act::Review;

    fn needs(&self) -> Vec<Need<'_>> {
        Vec::new()
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let writable = match layer.caller {
            Caller::Token { rights, .. } if !rights.all => Some(rights.write.clone()),
            _ => None,
        };
        // After the heads, so that a client hears of every redaction that came before them.
        let heads = layer.vault.heads()?;
        let mut redactions = layer.keeper()?.redactions()?;
        redactions.retain(|notice| notice.note().is_none_or(|id| layer.may_read(id)));
        for notice in &mut redactions {
            notice.keep_earlier_ids(|id| layer.may_read(id));
        }
        Ok(Replicas { heads, writable, redactions })
    }
}

impl Operation for ReadLog {
    const ACT: Act = Act::Review;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        layer.vault.read_log(&self)
    }
}

impl Operation for ReadVersions {
    const ACT: Act = Act::Review;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.body.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        layer.vault.read_versions(&self.body)
    }
}

impl Operation for PushBatches {
    const ACT: Act = Act::Rewrite;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.body.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        let token = if let Caller::Token { name, .. } = layer.caller { Some(name) } else { None };
        layer.vault.take_push(self.body, token)
    }
}

impl Operation for RepeatRedaction {
    const ACT: Act = Act::Administer;

    /// A client must be able to go on after erasing what never came here, so it needs rights only if there is work.
    fn needs(&self) -> Vec<Need<'_>> {
        Vec::new()
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        if self.body.target_in(&layer.vault)?.is_some() {
            let refused = |error: soulfs_vfs::Error| error.about("the server still has what was redacted here");
            layer.caller.authorize(Self::ACT.on(ActTarget::Store), &layer.vault).map_err(refused)?;
            layer.keeper()?.repeat_redaction(&Request::new("sync")?, &self.body)?;
        }
        Ok(Done { ok: true })
    }
}

impl Operation for ListConflicts {
    const ACT: Act = Act::List;

    fn needs(&self) -> Vec<Need<'_>> {
        vec![Self::ACT.on(&self.vault)]
    }

    fn perform(self, layer: &Layer<'_>) -> Result<Self::Answer> {
        Ok(Conflicts { conflicts: layer.vault.conflicts(&self.vault)? })
    }

    fn filter(answer: &mut Self::Answer, caller: &Caller<'_>) {
        answer.conflicts.retain(|conflict| caller.may_know_of(conflict.subject()));
    }
}
