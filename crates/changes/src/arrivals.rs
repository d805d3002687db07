//! Telling a file that a call has made from one that it has brought in under a new name. An undo may remove only the first.

use std::collections::{BTreeSet, HashMap, hash_map};
use std::path::PathBuf;

use crate::calls::OpenCall;
use crate::clock::{self, Nanos};
use crate::conversation::{Conversation, Recollection};
use crate::credit::Ended;
use crate::fault::Fallible;
use crate::journal::Journal;
use crate::look::Difference;
use crate::steps::MAX_UNSAVED;

/// What one look knows of where its new files have come from.
pub(crate) struct Arrivals<'a> {
    journal: &'a Journal,
    /// When the last walk before this look began.
    last_walk: Nanos,
    /// The ignored entries that this look has found gone, and that were not saved.
    lost: Vec<PathBuf>,
    /// The steps whose new files may be copies of those.
    steps_with_lost: BTreeSet<i64>,
    /// By the id of each call, once it is needed.
    recollections: HashMap<i64, Recollection>,
}

impl<'a> Arrivals<'a> {
    pub(crate) fn new(journal: &'a Journal, last_walk: Nanos, lost: Vec<PathBuf>) -> Self {
        Self { journal, last_walk, lost, steps_with_lost: BTreeSet::new(), recollections: HashMap::new() }
    }

    /// Whether the file of `difference`, which goes to `step` of `call`, may have been elsewhere before.
    pub(crate) fn is_brought_in(
        &mut self,
        difference: &Difference,
        step: i64,
        call: Option<&OpenCall>,
        ended: Option<Ended<'_>>,
    ) -> Fallible<bool> {
        let Some(born) = difference.newcomer_born else { return Ok(false) };
        let is_older_than_walk = born < self.last_walk - clock::TICK;
        let Some(call) = call else { return Ok(is_older_than_walk) };
        if difference.change.before.is_none() && !self.lost.is_empty() {
            self.steps_with_lost.insert(step);
            return Ok(true);
        }
        let started = ended.filter(|ended| ended.call == call.id).map_or(call.began, |ended| ended.ran_from);
        let is_older = is_older_than_walk || born < started;
        // What an earlier command of the agent has made, as in a scratch folder, is its own to take back.
        Ok(is_older && !self.recollection_of(call)?.was_running_at(born))
    }

    fn recollection_of(&mut self, call: &OpenCall) -> Fallible<&Recollection> {
        Ok(match self.recollections.entry(call.id) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(place) => {
                place.insert(Conversation::of_call(&self.journal.project.home, call).recollect()?)
            }
        })
    }

    /// Names what was lost in each step that may have it under another name.
    pub(crate) fn name_lost(self) -> Fallible<()> {
        for id in self.steps_with_lost {
            let Some(mut step) = self.journal.step(id)? else { continue };
            for name in self.lost.iter().map(|path| path.to_string_lossy().into_owned()) {
                if !step.unsaved.contains(&name) && step.unsaved.len() < MAX_UNSAVED {
                    step.unsaved.push(name);
                }
            }
            self.journal.put_step(&mut step)?;
        }
        Ok(())
    }
}

/// Gives what has come with a moved folder that folder's time, since its own is from before the `last_walk`.
pub(crate) fn date_by_new_folders(found: &mut [Difference], last_walk: Nanos) {
    let mut new_folders = HashMap::new();
    for Difference { change, time, .. } in found.iter_mut().filter(|found| found.change.before.is_none()) {
        let folder_came = change.path.parent().and_then(|folder| new_folders.get(folder));
        if let Some(came) = folder_came.filter(|_| *time < last_walk) {
            *time = *came;
        }
        if change.after.is_some_and(|after| after.is_folder()) {
            new_folders.insert(change.path.clone(), *time);
        }
    }
}
