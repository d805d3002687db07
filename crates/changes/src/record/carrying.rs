//! What a call has done to its agent's knowledge of files: unseen work goes where a file goes, and ends where it is destroyed.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use soulfs_gate::EffectKind;
use soulfs_vault::Revision;

use crate::calls::OpenCall;
use crate::conversation::Conversation;
use crate::credit::Sitting;
use crate::fault::Fallible;
use crate::moves::moves_among;
use crate::steps::{Carried, Recorded};
use crate::unseen::Guard;

impl Sitting<'_> {
    /// Notes what the agent of the call at `place` knows, now that it has ended.
    pub(super) fn note_knowledge(&self, place: usize, conversation: &Conversation) -> Fallible<()> {
        let call = &self.calls[place];
        let edits_one_file = !call.walks && call.named.values().eq([&EffectKind::Edits]);
        if edits_one_file && call.unseen.is_empty() {
            return Ok(());
        }
        let guard = Guard::new(self.journal, &call.reader, conversation, &[]);
        for step in &call.steps {
            let changes = self.journal.changes_of(*step)?;
            let carried = self.carried_by(call, &changes, &guard)?;
            for (path, work) in &carried {
                self.journal.mark_carried(*step, path, work)?;
            }
            for Recorded { change, .. } in changes.iter().filter(|it| !carried.contains_key(&it.change.path)) {
                let Some(revision) = change.after.and_then(|after| after.revision()) else { continue };
                let Some(effect) = call.effect_on(&change.path).filter(|kind| kind.destroys()) else { continue };
                let absolute = self.look.root().join(&change.path);
                conversation.discarded(&absolute, call.began)?;
                // It knows what it has written. What git has put aside may come back, and is still unseen then.
                if effect == EffectKind::Replaces {
                    conversation.saw(&absolute, call.began, Some(revision))?;
                }
            }
        }
        Ok(())
    }

    /// The paths to which `changes`, which are those of one step, have brought unseen work or at which they hide it.
    fn carried_by(
        &self,
        call: &OpenCall,
        changes: &[Recorded],
        guard: &Guard<'_>,
    ) -> Fallible<HashMap<PathBuf, Carried>> {
        let is_file = |recorded: &&Recorded| recorded.change.after.is_some_and(|after| !after.is_folder());
        let written: Vec<_> = changes.iter().filter(is_file).collect();
        let mut carried = HashMap::new();
        if written.is_empty() {
            return Ok(carried);
        }
        let unrecorded = |path: &Path| call.unseen.get(&*path.to_string_lossy()).cloned();
        for Recorded { change, .. } in &written {
            if let Some(work) = unrecorded(&change.path) {
                carried.insert(change.path.clone(), work);
            }
        }

        // The files with unseen work that may have gone elsewhere, by their paths, their identities and their bytes.
        let new_versions: HashSet<Revision> = written.iter().filter_map(|it| it.change.after?.revision()).collect();
        let (mut by_path, mut by_identity, mut by_revision) = (HashMap::new(), HashMap::new(), HashMap::new());
        for recorded in changes {
            let Some(before) = recorded.change.before.filter(|before| !before.is_folder()) else { continue };
            let (path, is_removed) = (&recorded.change.path, recorded.change.after.is_none());
            let revision = before.telling_revision().filter(|revision| new_versions.contains(revision));
            if !is_removed && revision.is_none() {
                continue;
            }
            let recorded_work = guard.recorded_before(path, recorded.step)?.map(|work| work.carried());
            let Some(work) = recorded_work.or_else(|| unrecorded(path)) else { continue };
            if let Some(identity) = recorded.identity.filter(|_| is_removed) {
                by_identity.insert(identity, work.clone());
            }
            if let Some(revision) = revision {
                by_revision.insert(revision, work.clone());
            }
            by_path.insert(path.as_path(), work);
        }
        for Recorded { change, identity, .. } in written {
            let same_file = identity.and_then(|identity| by_identity.get(&identity));
            let same_bytes = change.after.and_then(|after| by_revision.get(&after.revision()?));
            if let Some(work) = same_file.or(same_bytes) {
                carried.insert(change.path.clone(), work.clone());
            }
        }
        for moved in moves_among(self.journal, changes, |from| by_path.contains_key(from))? {
            if let Some(work) = by_path.get(moved.from.path.as_path()) {
                carried.insert(moved.to.path.clone(), work.clone());
            }
        }
        Ok(carried)
    }
}
