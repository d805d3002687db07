//! The peer's notes at some point of its line: the local ones at the checkpoint, and over them what its batches have done.

use std::collections::{BTreeMap, HashMap, HashSet};

use soulfs_vault::storage::{Snapshot, fold};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::ACTOR;
use crate::local::{Anchor, Fate, LocalHistory};
use crate::names::without_number;
use crate::peer::{Blob, Peer, PeerBatch, PeerContent};

/// Where a note's bytes can be had.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    Local { path: String, seq: u64, revision: Revision },
    Peer(Blob),
    Merged(Vec<u8>),
}

/// One of the peer's notes.
#[derive(Clone, Debug)]
pub(crate) struct PeerNote {
    pub(crate) source: Source,
    /// Which local note it is.
    pub(crate) anchor: Anchor,
    /// Whether that was made here by itself, and only has the same name.
    pub(crate) is_joined: bool,
}

/// Both sides of one vault, to read from.
#[derive(Clone, Copy)]
pub(crate) struct Sides<'a> {
    pub(crate) vault: &'a VaultName,
    pub(crate) local: &'a dyn Snapshot,
    pub(crate) peer: &'a dyn Peer,
}

impl Sides<'_> {
    pub(crate) fn bytes(&self, source: &Source) -> Result<Vec<u8>> {
        match source {
            Source::Local { path, seq, .. } => match self.local.read_version(self.vault, path, *seq) {
                // A repair has found them lost. A merge without its base keeps both sides.
                Err(error) if error.code() == ErrorCode::NotFound => Ok(Vec::new()),
                read => read,
            },
            Source::Peer(blob) => Ok(self.peer.read(self.vault, &[blob])?.pop().unwrap_or_default()),
            Source::Merged(bytes) => Ok(bytes.clone()),
        }
    }

    pub(crate) fn revision(&self, source: &Source) -> Result<Revision> {
        match source {
            Source::Local { revision, .. } | Source::Peer(Blob { revision: Some(revision), .. }) => Ok(*revision),
            _ => Ok(Revision::of(&self.bytes(source)?)),
        }
    }

    /// What the local note at `path` held just after batch `seq`, if there was one.
    pub(crate) fn local_at(&self, path: &str, seq: u64) -> Result<Option<Source>> {
        if seq == 0 {
            return Ok(None);
        }
        let Some(version) = self.local.versions(self.vault, path, seq + 1, 1)?.pop() else { return Ok(None) };
        Ok(version.change.revision.map(|revision| Source::Local { path: path.to_owned(), seq: version.seq, revision }))
    }
}

pub(crate) struct PeerNotes {
    checkpoint: u64,
    /// By path: what the batches since have left there.
    changed: HashMap<String, Option<PeerNote>>,
    /// The notes that they have deleted and not brought back, in order and with their last paths.
    deleted: BTreeMap<usize, (String, PeerNote)>,
    /// The local notes that were deleted here and that they have brought back, each with the note that it now is.
    revived: HashMap<Fate, Anchor>,
    /// How many batches have been passed.
    passed: u64,
}

impl PeerNotes {
    pub(crate) fn at_checkpoint(checkpoint: u64) -> Self {
        Self { checkpoint, changed: HashMap::new(), deleted: BTreeMap::new(), revived: HashMap::new(), passed: 0 }
    }

    pub(crate) fn changed_paths(&self) -> impl Iterator<Item = &String> {
        self.changed.keys()
    }

    pub(crate) fn get(&self, sides: Sides<'_>, path: &str) -> Result<Option<PeerNote>> {
        if let Some(note) = self.changed.get(path) {
            return Ok(note.clone());
        }
        let anchor = Anchor { path: path.to_owned(), seq: self.checkpoint };
        Ok(sides.local_at(path, self.checkpoint)?.map(|source| PeerNote { source, anchor, is_joined: false }))
    }

    pub(crate) fn deleted(&self) -> &BTreeMap<usize, (String, PeerNote)> {
        &self.deleted
    }

    pub(crate) fn revived(&self) -> &HashMap<Fate, Anchor> {
        &self.revived
    }

    /// By path, the deleted note that each new one in `batch` may be: the one that sync restores, or else the last that was
    /// at its path.
    pub(crate) fn brought_back(&self, sides: Sides<'_>, batch: &PeerBatch) -> Result<HashMap<String, usize>> {
        let mut found = HashMap::new();
        if self.deleted.is_empty() {
            return Ok(found);
        }
        let by_path: HashMap<_, _> = self.deleted.iter().map(|(number, (path, _))| (path, *number)).collect();
        let mut by_revision = HashMap::<_, Vec<usize>>::new();
        for (number, (_, note)) in self.deleted.iter().filter(|_| batch.label.actor == ACTOR) {
            by_revision.entry(sides.revision(&note.source)?).or_default().push(*number);
        }
        for change in batch.changes.iter().filter(|change| change.moved_from.is_none()) {
            let Some(blob) = change.blob().filter(|_| self.changed.get(&change.path).is_none_or(Option::is_none))
            else {
                continue;
            };
            let at_path = by_path.get(&change.path).copied();
            let revision =
                (!by_revision.is_empty()).then(|| sides.revision(&Source::Peer(blob.clone()))).transpose()?;
            let twins = revision.and_then(|revision| by_revision.get(&revision)).map_or(&[][..], Vec::as_slice);
            let restored = at_path.filter(|number| twins.contains(number)).or(twins.last().copied());
            let is_new = || Ok::<_, Error>(self.get(sides, &change.path)?.is_none());
            if let Some(number) = restored.or(at_path)
                && is_new()?
            {
                found.insert(change.path.clone(), number);
            }
        }
        Ok(found)
    }

    /// Moves past a batch of the peer's, which the local vault has as its batch `seq`.
    ///
    /// It goes only by what both sides have stored, so a round that was killed is taken up with the same result.
    pub(crate) fn pass(&mut self, sides: Sides<'_>, batch: &PeerBatch, history: &LocalHistory, seq: u64) -> Result<()> {
        let local_changes = || history.batch(seq).into_iter().flat_map(|batch| &batch.changes);
        let local_writes: HashMap<_, _> =
            local_changes().filter_map(|it| Some((it.path.as_str(), it.revision?))).collect();
        let moved_here: HashSet<_> =
            local_changes().filter(|it| it.moved_from.is_some()).map(|it| it.path.as_str()).collect();
        let peer_paths: HashSet<_> =
            batch.changes.iter().filter(|it| it.blob().is_some()).map(|it| it.path.as_str()).collect();
        let sources: HashSet<_> = batch.changes.iter().filter_map(|change| change.moved_from.as_deref()).collect();
        // A name that was taken here has got a number, or another spelling.
        let plain_name = |path: &str| fold(&without_number(path));
        let mut renamed = Vec::from_iter(local_writes.keys().copied().filter(|path| !peer_paths.contains(path)));
        // Of two with one name, that which was here and had to yield is not the peer's. The last one counts.
        renamed.sort_by_key(|path| (!moved_here.contains(path), *path));
        let renamed: HashMap<_, _> = renamed.into_iter().map(|path| (plain_name(path), path)).collect();
        let brought_back = self.brought_back(sides, batch)?;
        self.passed += 1;
        let has_own_batches = seq > history.since + self.passed;
        let (mut results, mut newly_deleted) = (Vec::new(), Vec::new());
        for change in &batch.changes {
            let blob = match &change.content {
                PeerContent::Note(blob) => blob,
                PeerContent::Gone => {
                    let note = self
                        .get(sides, &change.path)?
                        .filter(|note| !note.is_joined && !sources.contains(&*change.path));
                    let number = self.deleted.last_key_value().map_or(0, |(last, _)| last + 1);
                    newly_deleted.extend(note.map(|note| (number + newly_deleted.len(), (change.path.clone(), note))));
                    results.push((change.path.clone(), None));
                    continue;
                }
                PeerContent::Refused(_) => continue,
            };
            let stays = Some(change.path.as_str()).filter(|path| !sources.contains(path));
            let earlier =
                change.moved_from.as_deref().or(stays).map(|path| self.get(sides, path)).transpose()?.flatten();
            let is_joined = match &earlier {
                // Once a batch from before the join has been sent into it, the two are one note for everyone.
                Some(earlier) => earlier.is_joined && change.moved_from.is_none() && seq > earlier.anchor.seq,
                None if brought_back.contains_key(&change.path) || !has_own_batches => false,
                None => local_writes.contains_key(&*change.path) && sides.local_at(&change.path, seq - 1)?.is_some(),
            };
            let buried = brought_back.get(&change.path).and_then(|number| self.deleted.get(number));
            let buried = buried.map(|(_, note)| note.clone()).filter(|_| !local_writes.contains_key(&*change.path));
            let is_restored = |buried: &PeerNote| {
                sides.revision(&buried.source).ok() == sides.revision(&Source::Peer(blob.clone())).ok()
            };
            let earlier = earlier.or(buried.filter(is_restored));
            let written_at = match local_writes.contains_key(change.path.as_str()) {
                true => Some(change.path.as_str()),
                false => renamed.get(&plain_name(&change.path)).copied(),
            };
            let anchor_at = |path: &str| Anchor { path: path.to_owned(), seq };
            let was_deleted_here = |earlier: &PeerNote| history.fate_of(&earlier.anchor).is_deleted_before(seq);
            if let Some((earlier, path)) = earlier.as_ref().filter(|it| was_deleted_here(it)).zip(written_at) {
                self.revived.insert(history.fate_of(&earlier.anchor), anchor_at(path));
            }
            // A note that was joined with one of this machine's, and has now moved on without it.
            let has_parted = |earlier: &PeerNote, path: &str| {
                earlier.is_joined && change.moved_from.is_some() && !moved_here.contains(path)
            };
            // An old batch of this machine's, sent by a copy of it. Its note was deleted here before the peer's came in.
            let is_superseded = |earlier: &PeerNote, path: &str| {
                history.fate_of(&anchor_at(path)).is_deleted_before(earlier.anchor.seq)
            };
            let anchor = match (earlier, written_at) {
                (Some(earlier), Some(path)) if is_superseded(&earlier, path) => earlier.anchor,
                (Some(earlier), Some(path)) if has_parted(&earlier, path) => anchor_at(path),
                (Some(earlier), Some(path)) if path == change.path || was_deleted_here(&earlier) => anchor_at(path),
                (Some(earlier), _) => earlier.anchor,
                (None, path) => anchor_at(path.unwrap_or(&change.path)),
            };
            let source = match blob.revision.filter(|revision| local_writes.get(change.path.as_str()) == Some(revision))
            {
                Some(revision) => Source::Local { path: change.path.clone(), seq, revision },
                None => Source::Peer(blob.clone()),
            };
            results.push((change.path.clone(), Some(PeerNote { source, anchor, is_joined })));
        }
        self.changed.extend(results);
        // One that a new note has only followed at its path may still have been kept here.
        for (path, number) in brought_back {
            let fate_of = |note: &PeerNote| history.fate_of(&note.anchor);
            if self.changed[&path].as_ref().map(fate_of) == self.deleted.get(&number).map(|(_, note)| fate_of(note)) {
                self.deleted.remove(&number);
            }
        }
        self.deleted.extend(newly_deleted);
        Ok(())
    }
}
