//! The index: derived from the notes, brought up to date by whoever asks it something, and never touched by a write.
//!
//! It is an inverted index in files of its own.
//!
//! SQLite's FTS5 was turned down. Its BM25 ranks whole notes, and finds the right one less often. It keeps no
//! checksums, so damage could hide a link from a move. And a reader that cannot write could not rank the notes that an
//! FTS5 index lacks together with those that it has. The benchmark times both, in a row with no target.
//!
//! Each vault has a folder under `v3/`; another format gets another name. It holds unchanging segments, each an
//! inverted index with positions, and a `manifest` that names them and the notes in them that are out of date. Every
//! block has a checksum, and damage makes the search build the index anew, so nothing needs a sync. Readers take no
//! lock. A writer locks the folder, and after waiting 15 seconds for another works in memory instead. Small segments
//! are merged by reading their notes again, and none covers much more than 32 MiB of notes, which bounds memory.
//!
//! | Store | The index is in | What has changed is learnt from |
//! |---|---|---|
//! | delta | `index/` in the store | The batches since its last one, which it knows by number, request and time. If that batch is gone, as after a restore or a repair, every revision is compared |
//! | postgres | `secrets/` in each client's home | The same |
//! | folder | `secrets/` in the home | Reading every note, on every search |
//! | remote | The server's home or store | The server |

mod build;
mod bytes;
mod cursor;
mod segment;
mod shelf;
mod table;
mod update;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use soulfs_vault::storage::Snapshot;
use soulfs_vault::{Capability, Vault, VaultName};
use soulfs_vfs::{Result, locked};

pub(crate) use self::segment::{Postings, Segment, TermKind};
use self::shelf::Shelf;
use self::update::{Standing, VaultMoment};
use crate::pace::Pace;

/// How long to wait for another process's work on the index, before doing the same in memory.
const PATIENCE: Duration = Duration::from_secs(15);

/// The index of every vault of one store.
pub struct Index {
    dir: PathBuf,
    /// What could not be saved, so that a process that cannot write reads each note only once.
    unsaved: Mutex<HashMap<VaultName, Arc<VaultIndex>>>,
    /// Until when a hurried search need not look through a vault's files.
    pub(crate) looked_over: Mutex<HashMap<VaultName, Instant>>,
}

/// The index of one vault.
#[derive(Clone, Default)]
pub(crate) struct VaultIndex {
    cursor: Option<cursor::Cursor>,
    pub(crate) segments: Vec<Segment>,
}

/// One vault's index, which agrees with `snapshot`.
pub(crate) struct IndexView<'a> {
    pub(crate) vault: &'a VaultName,
    pub(crate) snapshot: &'a dyn Snapshot,
    pub(crate) state: Arc<VaultIndex>,
}

impl Index {
    /// The index in `dir`, which need not exist or be writable. Nothing is touched until it is used.
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, unsaved: Mutex::default(), looked_over: Mutex::default() }
    }

    /// Gives `work` a view of each of the vaults `names`, all from one snapshot of what is committed.
    ///
    /// If the index turns out to be damaged, it is made anew and `work` runs again.
    pub(crate) fn read<T>(
        &self,
        vault: &Vault,
        names: &[VaultName],
        work: impl FnMut(&[IndexView<'_>]) -> Result<T>,
    ) -> Result<T> {
        let outcome = self.read_at(Pace::Thorough, vault, names, work)?;
        Ok(outcome.expect("only a hurried read gives up"))
    }

    /// [`read`](Self::read) at some `pace`. `None` if an index is too far behind for that.
    pub(crate) fn read_at<T>(
        &self,
        pace: Pace,
        vault: &Vault,
        names: &[VaultName],
        mut work: impl FnMut(&[IndexView<'_>]) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some((first, others)) = names.split_first() else { return work(&[]).map(Some) };
        others.iter().try_for_each(|name| vault.check_vault(name))?;
        let has_events = vault.capabilities().has(Capability::ReplayableEvents);
        let mut attempt = |anew: bool| {
            // Loaded first, so that they are no newer than the snapshot.
            let states: Vec<_> = names.iter().map(|name| if anew { Arc::default() } else { self.load(name) }).collect();
            let snapshot = vault.snapshot_of(first)?;
            let mut views = Vec::new();
            for (vault, state) in names.iter().zip(states) {
                let moment = VaultMoment { snapshot: &*snapshot, vault, has_events, pace };
                let Some(state) = self.catch_up(state, moment, anew)? else { return Ok(None) };
                views.push(IndexView { vault, snapshot: &*snapshot, state });
            }
            work(&views).map(Some)
        };
        match attempt(false) {
            Err(error) if bytes::is_damage(&error) => {
                // There may be no time to make it anew, and the search that follows may not come upon the damage.
                if pace == Pace::Hurried {
                    names.iter().for_each(|name| self.discard(name));
                }
                attempt(true)
            }
            outcome => outcome,
        }
    }

    fn discard(&self, vault: &VaultName) {
        locked(&self.unsaved).remove(vault);
        // If it stays, the damage is found again.
        let _ = Shelf::new(&self.dir, vault).discard();
    }

    /// Tells other processes that the vault's files have just been looked through for hand edits.
    pub(crate) fn record_look(&self, vault: &VaultName) {
        // If it is not recorded, another look comes sooner.
        let _ = Shelf::new(&self.dir, vault).record_look();
    }

    /// Whether the last recorded look is over `age` old. Never where none can be recorded, or it would always be so.
    pub(crate) fn is_look_older_than(&self, vault: &VaultName, age: Duration) -> bool {
        let shelf = Shelf::new(&self.dir, vault);
        shelf.since_look().is_none_or(|since| since > age) && shelf.check_writable().is_ok()
    }

    /// The vault's index as it was last kept, in memory or on disk; an empty one if there is none.
    fn load(&self, vault: &VaultName) -> Arc<VaultIndex> {
        let unsaved = locked(&self.unsaved).get(vault).cloned();
        unsaved.or_else(|| Shelf::new(&self.dir, vault).load().map(Arc::new)).unwrap_or_default()
    }

    /// Brings `state` to `moment`, and saves it if it can. With `anew`, what is on disk is not trusted.
    ///
    /// `None` if it is too far behind for the moment's pace.
    fn catch_up(&self, state: Arc<VaultIndex>, moment: VaultMoment<'_>, anew: bool) -> Result<Option<Arc<VaultIndex>>> {
        let mut lag = match state.standing(moment)? {
            Standing::Current => return Ok(Some(state)),
            Standing::Behind(lag) => lag,
            Standing::FarBehind => return Ok(None),
        };
        let (mut state, shelf) = (Arc::unwrap_or_clone(state), Shelf::new(&self.dir, moment.vault));
        let patience = if moment.pace == Pace::Hurried { Duration::ZERO } else { PATIENCE };
        let held = shelf.hold(patience).ok();
        // Another process may have done the work meanwhile, or removed segments that this state names.
        if held.is_some() && !anew {
            let saved = shelf.load().unwrap_or_default();
            if !saved.is_like(&state) {
                locked(&self.unsaved).remove(moment.vault);
                lag = match saved.standing(moment)? {
                    Standing::Current => return Ok(Some(Arc::new(saved))),
                    Standing::Behind(rest) => rest,
                    Standing::FarBehind => return Ok(None),
                };
                state = saved;
            }
        }
        state.catch_up(lag, moment, held.as_ref())?;
        let state = Arc::new(state);
        match held.map(|held| held.save(&state)) {
            Some(Ok(())) => locked(&self.unsaved).remove(moment.vault),
            _ => locked(&self.unsaved).insert(moment.vault.clone(), Arc::clone(&state)),
        };
        Ok(Some(state))
    }

    /// Words for the owner, if the index of one of `vaults` cannot be saved. It creates nothing.
    pub fn obstacle(&self, vaults: &[VaultName]) -> Option<String> {
        let cause = vaults.iter().find_map(|vault| Shelf::new(&self.dir, vault).check_writable().err())?;
        Some(format!("the search index in {} cannot be written ({cause}), so searches are slower", self.dir.display()))
    }
}

impl VaultIndex {
    pub(crate) fn live_notes(&self) -> usize {
        self.segments.iter().map(Segment::live_notes).sum()
    }

    /// Whether both have the same cursor, segments and live notes.
    fn is_like(&self, other: &Self) -> bool {
        let (own, others) = (self.segments.iter(), other.segments.iter());
        self.cursor == other.cursor
            && own.map(|it| (&it.file, &it.is_live)).eq(others.map(|it| (&it.file, &it.is_live)))
    }
}
