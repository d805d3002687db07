//! The local vault's batches since the checkpoint, and where each note has gone in them.

use std::collections::{HashMap, HashSet};

use soulfs_vault::storage::{Batch, Snapshot};
use soulfs_vault::{BatchId, VaultName};
use soulfs_vfs::Result;

/// A local note as it was known at one time: its path just after a batch.
#[derive(Clone, Debug)]
pub(crate) struct Anchor {
    pub(crate) path: String,
    pub(crate) seq: u64,
}

/// What has become of a note. Two anchors are of the same note if their fates are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fate {
    At(String),
    Deleted { path: String, seq: u64 },
}

impl Fate {
    pub(crate) fn is_deleted_before(&self, later: u64) -> bool {
        matches!(self, Self::Deleted { seq, .. } if *seq < later)
    }
}

pub(crate) struct LocalHistory {
    /// The checkpoint's batch.
    pub(crate) since: u64,
    /// Those after it, in order.
    pub(crate) batches: Vec<Batch>,
    seqs: HashMap<BatchId, u64>,
    /// By path: each batch in which the note there left it, and where to unless it was deleted.
    departures: HashMap<String, Vec<(u64, Option<String>)>>,
    /// The paths whose notes have come there by a move.
    moved_in: HashSet<String>,
}

impl LocalHistory {
    pub(crate) fn after(since: u64) -> Self {
        Self { since, batches: Vec::new(), seqs: HashMap::new(), departures: HashMap::new(), moved_in: HashSet::new() }
    }

    /// The newest batch that it knows of.
    pub(crate) fn last(&self) -> u64 {
        self.since + self.batches.len() as u64
    }

    /// Reads the batches that have been written since the last call.
    pub(crate) fn catch_up(&mut self, snapshot: &dyn Snapshot, vault: &VaultName) -> Result<()> {
        while let Some(batch) = snapshot.batch(vault, self.last() + 1)? {
            self.add(batch);
        }
        Ok(())
    }

    fn add(&mut self, batch: Batch) {
        let seq = self.last() + 1;
        let moves: HashMap<_, _> =
            batch.changes.iter().filter_map(|it| Some((it.moved_from.as_ref()?, &it.path))).collect();
        for change in &batch.changes {
            let destination = moves.get(&change.path).map(|to| to.to_string());
            let is_replaced = change.revision.is_none() || change.moved_from.is_some();
            if destination.is_some() || is_replaced {
                self.departures.entry(change.path.clone()).or_default().push((seq, destination));
                self.moved_in.remove(&change.path);
            }
        }
        self.moved_in.extend(moves.into_values().cloned());
        self.seqs.insert(batch.origin.batch_id, seq);
        self.batches.push(batch);
    }

    pub(crate) fn seq_of(&self, id: &BatchId) -> Option<u64> {
        self.seqs.get(id).copied()
    }

    pub(crate) fn batch(&self, seq: u64) -> Option<&Batch> {
        self.batches.get(usize::try_from(seq.checked_sub(self.since + 1)?).ok()?)
    }

    pub(crate) fn fate_of(&self, anchor: &Anchor) -> Fate {
        let (mut path, mut after) = (&anchor.path, anchor.seq);
        loop {
            match self.departures.get(path).and_then(|all| all.iter().find(|(seq, _)| *seq > after)) {
                None => return Fate::At(path.clone()),
                Some((seq, None)) => return Fate::Deleted { path: path.clone(), seq: *seq },
                Some((seq, Some(destination))) => (path, after) = (destination, *seq),
            }
        }
    }

    pub(crate) fn has_moved_to(&self, path: &str) -> bool {
        self.moved_in.contains(path)
    }
}
