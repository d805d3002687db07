//! Which redactions a machine and its peer must repeat for each other, before any batch goes either way.

use soulfs_vault::VaultName;
use soulfs_vault::replica::RedactionNotice;
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::holds::Answer;
use crate::link::Link;
use crate::state::LinkState;

impl Link<'_> {
    /// Notes the peer's redactions, and gives those that this machine must repeat: it has what they erased, in a vault that
    /// it shares with the peer. The same words in any other vault are not the peer's to erase.
    pub(crate) fn learn_redactions(
        &self,
        state: &mut LinkState,
        answer: Option<Answer>,
    ) -> Result<Vec<RedactionNotice>> {
        let mut notices = self.peer.redactions()?;
        state.has_refused_a_redaction &= notices.len() == state.peer_redactions;
        state.peer_redactions = notices.len();
        notices.retain(|notice| !state.redactions_done.contains(&notice.id));
        if notices.is_empty() {
            return Ok(notices);
        }
        let shared = self.shared_vaults(state)?;
        let within = |is_shared: bool| {
            let shared = shared.clone();
            self.notes.clone().seen_by(move |vault| shared.contains(vault) == is_shared)
        };
        let mut due = Vec::new();
        for notice in notices {
            let is_repeated = self.redactions.iter().any(|known| known.id == notice.id);
            if is_repeated || notice.target_in(&within(true))?.is_none() {
                state.redactions_done.insert(notice.id);
            } else if answer == Some(Answer::Accept) || notice.target_in(&within(false))?.is_none() {
                due.push(notice);
            } else {
                let message = "another machine has redacted a text that is also in a vault which is not synced with it, so that is held";
                let hint = "`soulfs sync accept` erases it from every vault here; export first what you want to keep";
                return Err(Error::new(ErrorCode::ApprovalNeeded, message, hint));
            }
        }
        self.peer.drop_old_copies()?;
        Ok(due)
    }

    /// The local vaults that have been synced with the peer, also before it was last added.
    fn shared_vaults(&self, state: &LinkState) -> Result<Vec<VaultName>> {
        let mut shared = Vec::new();
        for vault in
            self.notes.vaults()?.into_iter().filter(|vault| self.vaults.is_empty() || self.vaults.contains(vault))
        {
            let has_checkpoint = state.vaults.get(&vault).is_some_and(|state| !state.local_cursor.is_empty());
            if has_checkpoint || self.has_a_batch_of(&vault)? {
                shared.push(vault);
            }
        }
        Ok(shared)
    }

    fn has_a_batch_of(&self, vault: &VaultName) -> Result<bool> {
        let Some(log) = self.peer.log(vault, "")? else { return Ok(false) };
        let Some(first) = log.batches.first() else { return Ok(false) };
        Ok(first.label.name.find(&*self.notes.snapshot_of(vault)?, vault)?.is_some())
    }

    /// Has the peer erase what has been erased here. A server that refuses for want of rights does not stop the sync.
    pub(crate) fn send_redaction(&self, state: &mut LinkState, notice: &RedactionNotice) -> Result<()> {
        match self.peer.erase(notice) {
            Err(error) if error.detail("cause") == Some(&"scope".into()) => state.has_refused_a_redaction = true,
            Ok(false) => return Ok(()),
            erased => drop(erased?),
        }
        state.redactions_done.insert(notice.id.clone());
        Ok(())
    }
}
