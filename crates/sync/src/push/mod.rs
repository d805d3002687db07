//! Making the peer's notes equal to the local ones, once all of the peer's batches are merged in.
//!
//! Each unsent batch is replayed on the peer's notes, so that it keeps its author there. That is only for history's sake:
//! whatever still differs afterwards is sent as one more batch, so the result does not rest on any replay.

mod replay;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use soulfs_vault::Vault;
use soulfs_vault::replica::{BatchLabel, NoteWrite};
use soulfs_vfs::Result;

use crate::ACTOR;
use crate::local::{Anchor, Fate, LocalHistory};
use crate::names::{Names, settle_names};
use crate::peer::{Outgoing, PART_BYTES, PART_CHANGES};
use crate::peer_notes::{PeerNotes, Sides, Source};

/// The batches that are still to be sent.
pub(crate) struct Push<'a> {
    notes: &'a Vault,
    sides: Sides<'a>,
    history: &'a LocalHistory,
    /// The numbers of the local batches that the peer lacks.
    unsent: VecDeque<u64>,
    /// For each note, the last of those to touch it.
    last_writes: HashMap<Fate, u64>,
    /// Each path that either side has touched since the checkpoint. The two have the same at any other.
    touched: BTreeSet<String>,
    /// What the peer has there, after the batches that have been given out.
    peer_notes: BTreeMap<String, Source>,
    /// Where it has each local note.
    peer_paths: HashMap<Fate, String>,
    /// By the end of a note that was deleted here, what has become of it since a pull has brought it back.
    revived: HashMap<Fate, Fate>,
    names: Names,
    /// The notes that the peer has deleted and that have stayed here, as it last had them. They go back first, so that
    /// another machine which has kept them too knows them.
    to_restore: Vec<(String, Source)>,
    /// What is left once the unsent batches are out, without its bytes.
    rest: Option<VecDeque<Difference>>,
}

/// A path at which the peer lacks what is here.
struct Difference {
    path: String,
    moved_from: Option<String>,
    /// Whether a name is freed by it, so that it must come before any new one.
    frees_a_name: bool,
}

impl<'a> Push<'a> {
    pub(crate) fn new(
        notes: &'a Vault,
        sides: Sides<'a>,
        history: &'a LocalHistory,
        peer: &PeerNotes,
        unsent: &[u64],
    ) -> Result<Self> {
        let local_paths = history.batches.iter().flat_map(|batch| &batch.changes).map(|change| &change.path);
        let mut push = Self {
            notes,
            sides,
            history,
            unsent: if sides.peer.is_folder() { VecDeque::new() } else { unsent.iter().copied().collect() },
            last_writes: HashMap::new(),
            touched: local_paths.chain(peer.changed_paths()).cloned().collect(),
            peer_notes: BTreeMap::new(),
            peer_paths: HashMap::new(),
            revived: peer.revived().iter().map(|(end, note)| (end.clone(), history.fate_of(note))).collect(),
            names: Names::default(),
            to_restore: Vec::new(),
            rest: None,
        };
        for path in &push.touched {
            let Some(note) = peer.get(sides, path)? else { continue };
            let fate = history.fate_of(&note.anchor);
            // Of two notes that have become one here, the one under that name stands for it.
            if fate == Fate::At(path.clone()) || !push.peer_paths.contains_key(&fate) {
                push.peer_paths.insert(fate, path.clone());
            }
            push.names.add(path);
            push.peer_notes.insert(path.clone(), note.source);
        }
        for (path, note) in peer.deleted().values().rev().filter(|_| !sides.peer.is_folder()) {
            let fate = history.fate_of(&note.anchor);
            if matches!(fate, Fate::At(_)) && !push.peer_paths.contains_key(&fate) {
                push.plan_restoring(path, fate, &note.source);
            }
        }
        for &seq in &push.unsent {
            let written =
                history.batch(seq).into_iter().flat_map(|batch| &batch.changes).filter(|it| it.revision.is_some());
            push.last_writes.extend(written.map(|it| (history.fate_of(&Anchor { path: it.path.clone(), seq }), seq)));
        }
        Ok(push)
    }

    /// Has a note go back to `path`, or beside it if that is taken.
    fn plan_restoring(&mut self, path: &str, fate: Fate, source: &Source) {
        let mut path = path.to_owned();
        if !self.names.add(&path) {
            self.names.remove(&path);
            let wanted = Vec::from_iter(self.peer_notes.keys().chain([&path]).map(String::as_str));
            let mut paths = settle_names(&wanted);
            let Some(free) = paths.pop().filter(|_| paths.iter().eq(self.peer_notes.keys())) else { return };
            self.names.add(&free);
            path = free;
        }
        self.touched.insert(path.clone());
        self.peer_paths.insert(fate, path.clone());
        self.peer_notes.insert(path.clone(), source.clone());
        self.to_restore.push((path, source.clone()));
    }

    /// Whether the peer's notes differ from the local ones.
    pub(crate) fn has_differences(&self) -> Result<bool> {
        Ok(!self.to_restore.is_empty() || !self.differences()?.is_empty())
    }

    pub(crate) fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// The next batch for the peer.
    pub(crate) fn next_batch(&mut self) -> Result<Option<Outgoing>> {
        let (mut restored, mut size) = (Vec::new(), 0);
        while let Some((path, source)) = self.to_restore.pop_if(|_| size < PART_BYTES) {
            let bytes = self.sides.bytes(&source)?;
            size += bytes.len() as u64;
            restored.push(NoteWrite::new(path, Some(bytes)));
        }
        if !restored.is_empty() {
            return Ok(Some(Outgoing {
                label: self.own_label("bring back what another machine has kept")?,
                writes: restored,
            }));
        }
        if let Some(seq) = self.unsent.pop_front() {
            return self.replay(seq).map(Some);
        }
        let mut rest = self.rest.take().map_or_else(|| self.differences(), Ok)?;
        let (mut writes, mut size) = (Vec::new(), 0);
        while let Some(Difference { path, moved_from, .. }) =
            rest.pop_front_if(|next| next.frees_a_name || (size < PART_BYTES && writes.len() < PART_CHANGES))
        {
            let bytes = self.sides.local.read(self.sides.vault, &path)?.map(|content| content.bytes.into_owned());
            size += bytes.as_ref().map_or(0, |bytes| bytes.len() as u64);
            writes.push(NoteWrite { path, bytes, moved_from, verb: None });
        }
        self.rest = Some(rest);
        if writes.is_empty() {
            Ok(None)
        } else {
            Ok(Some(Outgoing { label: self.own_label("send the result of a merge")?, writes }))
        }
    }

    fn differences(&self) -> Result<VecDeque<Difference>> {
        let mut moves = HashMap::new();
        for (fate, from) in &self.peer_paths {
            if let Fate::At(to) = fate
                && to != from
                && self.sides.local.stat(self.sides.vault, to)?.is_some()
            {
                moves.insert(to, from);
            }
        }
        let sources: BTreeSet<_> = moves.values().copied().collect();
        let mut differences = Vec::new();
        for path in &self.touched {
            let here = self.sides.local.stat(self.sides.vault, path)?.map(|entry| entry.revision);
            let there = self.peer_notes.get(path).map(|source| self.sides.revision(source)).transpose()?;
            let moved_from = moves.get(path).map(|from| from.to_string());
            let is_in_a_move = moved_from.is_some() || sources.contains(path);
            if here != there || is_in_a_move {
                differences.push(Difference {
                    path: path.clone(),
                    moved_from,
                    frees_a_name: here.is_none() || is_in_a_move,
                });
            }
        }
        differences.sort_by_key(|difference| !difference.frees_a_name);
        Ok(differences.into())
    }

    /// The label must be that of a local batch. By that a round which is killed after its push knows the batch for its own.
    fn own_label(&self, message: &str) -> Result<BatchLabel> {
        if let Some(newest) = self.history.batches.last().filter(|_| self.sides.peer.is_folder()) {
            return BatchLabel::of(&newest.origin, self.sides.local, self.sides.vault);
        }
        let label = BatchLabel::new(ACTOR, message)?;
        self.notes.replica(self.sides.vault)?.apply(&label, &[])?;
        Ok(label)
    }
}
