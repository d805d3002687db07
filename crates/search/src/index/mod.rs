//! The index: derived from the notes, brought up to date by whoever asks it something, and never touched by a write.
//!
//! It is an inverted index in files of its own; `docs/search.md` says why it is not SQLite's FTS5.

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
use std::time::Instant;

use soulfs_vault::storage::Snapshot;
use soulfs_vault::{Capability, Vault, VaultName};
use soulfs_vfs::{Result, locked};

pub(crate) use self::segment::{Postings, Segment, TermKind};
use self::shelf::Shelf;
use self::update::VaultMoment;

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
        mut work: impl FnMut(&[IndexView<'_>]) -> Result<T>,
    ) -> Result<T> {
        let Some((first, others)) = names.split_first() else { return work(&[]) };
        others.iter().try_for_each(|name| vault.check_vault(name))?;
        let has_events = vault.capabilities().has(Capability::ReplayableEvents);
        let mut attempt = |anew: bool| {
            // Loaded first, so that they are no newer than the snapshot.
            let states: Vec<_> = names.iter().map(|name| if anew { Arc::default() } else { self.load(name) }).collect();
            let snapshot = vault.snapshot_of(first)?;
            let views = names.iter().zip(states).map(|(vault, state)| {
                let state = self.catch_up(state, VaultMoment { snapshot: &*snapshot, vault, has_events }, anew)?;
                Ok(IndexView { vault, snapshot: &*snapshot, state })
            });
            work(&views.collect::<Result<Vec<_>>>()?)
        };
        attempt(false).or_else(|error| if bytes::is_damage(&error) { attempt(true) } else { Err(error) })
    }

    /// The vault's index as it was last kept, in memory or on disk; an empty one if there is none.
    fn load(&self, vault: &VaultName) -> Arc<VaultIndex> {
        let unsaved = locked(&self.unsaved).get(vault).cloned();
        unsaved.or_else(|| Shelf::new(&self.dir, vault).load().map(Arc::new)).unwrap_or_default()
    }

    /// Brings `state` to `moment`, and saves it if it can. With `anew`, what is on disk is not trusted.
    fn catch_up(&self, state: Arc<VaultIndex>, moment: VaultMoment<'_>, anew: bool) -> Result<Arc<VaultIndex>> {
        let Some(mut lag) = state.lag(moment)? else { return Ok(state) };
        let (mut state, shelf) = (Arc::unwrap_or_clone(state), Shelf::new(&self.dir, moment.vault));
        let held = shelf.hold().ok();
        // Another process may have done the work meanwhile, or removed segments that this state names.
        if held.is_some() && !anew {
            let saved = shelf.load().unwrap_or_default();
            if !saved.is_like(&state) {
                locked(&self.unsaved).remove(moment.vault);
                let Some(rest) = saved.lag(moment)? else { return Ok(Arc::new(saved)) };
                (state, lag) = (saved, rest);
            }
        }
        state.catch_up(lag, moment, held.as_ref())?;
        let state = Arc::new(state);
        match held.map(|held| held.save(&state)) {
            Some(Ok(())) => locked(&self.unsaved).remove(moment.vault),
            _ => locked(&self.unsaved).insert(moment.vault.clone(), Arc::clone(&state)),
        };
        Ok(state)
    }

    /// Words for the owner, if the index of one of `vaults` cannot be saved. It creates nothing.
    pub fn obstacle(&self, vaults: &[VaultName]) -> Option<String> {
        let cause = vaults.iter().find_map(|vault| Shelf::new(&self.dir, vault).check_writable().err())?;
        Some(format!("the search index in {} cannot be written ({cause}), so searches are slower", self.dir.display()))
    }
}

impl VaultIndex {
    /// Whether both have the same cursor, segments and live notes.
    fn is_like(&self, other: &Self) -> bool {
        let (own, others) = (self.segments.iter(), other.segments.iter());
        self.cursor == other.cursor
            && own.map(|it| (&it.file, &it.is_live)).eq(others.map(|it| (&it.file, &it.is_live)))
    }
}
