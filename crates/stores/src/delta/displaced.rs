//! Slots: the names in `work/` under which a file waits to be put in place, and the file that it displaced is kept.
//!
//! An editor may have saved that file an instant before, or may still have it open and write to it afterwards. So
//! it is inspected at once and again at the seal, and anything new in it becomes a held change.

use std::fmt;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use rusqlite::{Connection, params};
use soulfs_vault::storage::{Aside, AsideState, FileState};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::Result;

use super::query;
use super::rows::{BatchRow, ChangeRow};
use super::store::StoreParts;
use crate::disk::{self, NameFailure};
use crate::format::to_millis;

/// A displaced file outlives its seal until it is this old, and on Linux for as long as an editor has it open.
const GRACE_MILLIS: u64 = 10_000;
/// Once the system says that nobody has it open, this is enough: only an `open` that was under way can still reach it.
const CLOSED_GRACE_MILLIS: u64 = 1_000;

/// Names one change of one batch. The time tells it from a batch that was staged under that number but never committed.
#[derive(Clone, Copy)]
pub(super) struct WorkSlot {
    pub(super) time: u64,
    pub(super) seq: u64,
    pub(super) position: u64,
    /// When recovery used it, or 0.
    pub(super) redone: u64,
}

impl WorkSlot {
    fn parse(name: &str) -> Option<Self> {
        let numbers = name.split('-').map(|number| number.parse().ok()).collect::<Option<Vec<u64>>>()?;
        let [time, seq, position, redone] = numbers[..] else { return None };
        Some(Self { time, seq, position, redone })
    }

    /// The shelf's key for the file that a discard moved here. A later save into that file has the slot's own name.
    pub(super) fn discard_key(self) -> String {
        format!("{self}-discarded")
    }

    /// The slot that a committed change first used.
    pub(super) fn of(batch: &BatchRow, change: &ChangeRow) -> Self {
        Self {
            time: to_millis(batch.origin.time),
            seq: batch.seq,
            position: change.id.saturating_sub(batch.first_change),
            redone: 0,
        }
    }
}

impl fmt::Display for WorkSlot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}-{}", self.time, self.seq, self.position, self.redone)
    }
}

/// What a slot belongs to.
pub(super) struct Displacement<'a> {
    pub(super) slot: WorkSlot,
    pub(super) path: &'a str,
    pub(super) base: Option<Revision>,
}

/// Which slots a sweep reads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sweep {
    All,
    /// Those past their grace.
    Expired,
    /// Also those that are known to be closed. Writes to a large note would leave gigabytes within the whole grace.
    Closed,
}

impl StoreParts {
    /// Holds what is in a slot, unless it `is_known` to the store.
    pub(super) fn inspect(
        &self,
        vault: &VaultName,
        Displacement { slot, path, base }: Displacement<'_>,
        is_known: &dyn Fn(Revision) -> Result<bool>,
    ) -> Result<()> {
        let key = slot.to_string();
        let file = self.work_dir(vault).join(&key);
        let seen = disk::look_at(&file).reading("a displaced file")?;
        let revision = match seen.found {
            // A blank one is a save that has only begun, or debris.
            FileState::File(revision) if !seen.is_blank_file() && !is_known(revision)? => revision,
            FileState::Missing if !disk::is_real_dir(&file) => return Ok(()),
            FileState::File(_) => return Ok(()),
            _ => return self.return_unusable(vault, path, &file),
        };
        let shelf = self.shelf();
        for state in [AsideState::Held, AsideState::Closed] {
            if shelf.get(vault, state, &key)?.is_some_and(|kept| kept.revision == Some(revision)) {
                return Ok(());
            }
        }
        let aside = Aside { key, path: path.to_owned(), base, revision: Some(revision) };
        shelf.keep(vault, AsideState::Held, &aside, seen.bytes())?;
        self.warnings
            .warn(&format!("soul://{vault}/{path} was saved during a write; that save is held, see `soulfs held`"));
        Ok(())
    }

    /// Puts what cannot be shelved as bytes back beside the note, under a name that is no note's.
    pub(super) fn return_unusable(&self, vault: &VaultName, path: &str, file: &Path) -> Result<()> {
        let (folder, name) = disk::split_folder(path);
        let moved = self.tree(vault).make_folder(folder).and_then(|dir| disk::shove_aside(file, &dir.join(name)));
        let name = moved.doing("move a file out of the way")?.file_name().unwrap_or_default().to_owned();
        self.warnings.warn(&format!("what stood in the place of soul://{vault}/{path} is now beside it, as {name:?}"));
        Ok(())
    }

    /// Inspects the slots of the batches up to `written`, and removes those that are sealed and past their grace.
    pub(super) fn sweep(self: &Arc<Self>, vault: &VaultName, written: u64, which: Sweep) -> Result<()> {
        let now = to_millis(SystemTime::now());
        let age = |slot: &WorkSlot| slot.time.max(slot.redone).abs_diff(now);
        let is_wanted = |slot: &WorkSlot| match which {
            Sweep::All => true,
            Sweep::Expired => age(slot) > GRACE_MILLIS,
            Sweep::Closed => age(slot) > CLOSED_GRACE_MILLIS,
        };
        let entries = disk::entries(&self.work_dir(vault)).reading("the displaced files")?;
        let mut slots: Vec<_> = entries.iter().filter_map(|it| WorkSlot::parse(it.file_name().to_str()?)).collect();
        slots.retain(|slot| slot.seq <= written && is_wanted(slot));
        if slots.is_empty() {
            return Ok(());
        }
        let db = self.db.read()?;
        for slot in slots {
            let (file, change) = (self.work_dir(vault).join(slot.to_string()), change_of(&db, vault, slot)?);
            let journalled = |it: &ChangeRow| query::number(&db, "SELECT 1 FROM journal WHERE change = ?", [it.id]);
            let may_go = age(&slot) > CLOSED_GRACE_MILLIS && change.as_ref().map_or(Ok(0), journalled)? == 0;
            // Asked before the last inspection, so that an editor cannot write and close in between.
            let removable =
                may_go && soulfs_platform::has_writer(&file).map_or(age(&slot) > GRACE_MILLIS, |is_open| !is_open);
            if which == Sweep::Closed && !removable {
                continue;
            }
            match change {
                Some(change) => self.inspect_committed(&db, vault, slot, &change)?,
                None => self.inspect_discarded(vault, slot)?,
            }
            if removable {
                disk::if_present(fs::remove_file(file)).doing("remove a displaced file")?;
            }
        }
        Ok(())
    }

    /// Inspects a discard's slot. It has no batch, so the shelf says what it belongs to.
    fn inspect_discarded(&self, vault: &VaultName, slot: WorkSlot) -> Result<()> {
        let Some(kept) = self.shelf().get(vault, AsideState::Closed, &slot.discard_key())? else { return Ok(()) };
        let is_known = |found| Ok([kept.base, kept.revision].contains(&Some(found)));
        self.inspect(vault, Displacement { slot, path: &kept.path, base: kept.base }, &is_known)
    }

    /// Inspects the slot of a committed change.
    pub(super) fn inspect_committed(
        &self,
        db: &Connection,
        vault: &VaultName,
        slot: WorkSlot,
        change: &ChangeRow,
    ) -> Result<()> {
        let path = &change.written.path;
        let base = ChangeRow::latest(db, vault, path, slot.seq - 1)?.and_then(|before| before.written.revision);
        self.inspect(vault, Displacement { slot, path, base }, &|found| {
            let expected = [base, change.written.revision].contains(&Some(found));
            Ok(expected || (slot.redone != 0 && was_ever_at(db, vault, path, found)?))
        })
    }
}

/// Whether any batch stored `revision` at `path`.
pub(super) fn was_ever_at(db: &Connection, vault: &VaultName, path: &str, revision: Revision) -> Result<bool> {
    let sql = "SELECT 1 FROM changes WHERE vault = ? AND path = ? AND revision = ?";
    Ok(query::number(db, sql, params![vault.as_str(), path, revision.digest()])? > 0)
}

/// The change that a slot belongs to. `None` if the slot was staged for a batch that was never committed.
fn change_of(db: &Connection, vault: &VaultName, slot: WorkSlot) -> Result<Option<ChangeRow>> {
    let batch = BatchRow::numbered(db, vault, slot.seq)?.filter(|batch| to_millis(batch.origin.time) == slot.time);
    let Some(batch) = batch.filter(|_| slot.position < 1 << 32) else { return Ok(None) };
    let values = params![batch.first_change + slot.position, vault.as_str(), slot.seq];
    Ok(ChangeRow::find(db, "id = ? AND vault = ? AND seq = ?", values)?.pop())
}
