//! Finishing what a killed writer, or a power loss, left undone.
//!
//! Unsynced files come back missing, empty or old, and adopting them would commit the damage. Those are restored
//! from the journal. Any other bytes could be debris or a person's edit, so they are held.

use std::collections::BTreeMap;
use std::time::SystemTime;

use soulfs_vault::storage::{AsideState, FileState};
use soulfs_vfs::Result;

use super::displaced::{WorkSlot, was_ever_at};
use super::failure::damaged;
use super::holds;
use super::mark::Mark;
use super::place::{NotePlacement, place, stage_whole};
use super::rows::{self, BatchRow, ChangeRow};
use super::snapshot::DeltaSnapshot;
use super::writer::DeltaWriter;
use crate::disk::{NameFailure, NameTrial};
use crate::format::to_millis;

const MAYBE_DEBRIS: &str = "it was not yet on the disk at a crash or restart, so it may be debris";
const NAME_REFUSED: &str = "the disk does not take its name, so it has no file; move it with `soulfs mv`";

/// A file that recovery must leave as it is.
struct Suspect {
    path: String,
    found: FileState,
    why: &'static str,
}

impl DeltaWriter {
    /// Brings the files and the mark up to the vault's newest batch, and gives that batch's number.
    pub(super) fn recover(&self) -> Result<u64> {
        let mark = Mark::read_from(self.lock.file())?;
        let view = self.store.view()?;
        let (written, last) = (mark.written_through(&view.db, &self.vault)?, rows::last_seq(&view.db, &self.vault)?);
        if written < last {
            self.store.db.sync_wal()?;
            let suspects = self.restore_files(&view, written)?;
            drop(view);
            if !suspects.is_empty() {
                self.store.db.change(|db| {
                    suspects
                        .iter()
                        .try_for_each(|it| holds::hold(db, &self.vault, &it.path, it.found.revision(), it.why))
                })?;
            }
        }
        if !mark.this_boot || mark.seq != last {
            Mark::write(&self.lock, last)?;
        }
        Ok(last)
    }

    /// Restores the files of the batches after `written`, and gives those that it must not touch.
    fn restore_files(&self, view: &DeltaSnapshot, written: u64) -> Result<Vec<Suspect>> {
        let (store, vault) = (&self.store, &self.vault);
        let (tree, work) = (store.tree(vault), self.work_dir()?);
        let mut newest: BTreeMap<String, (WorkSlot, ChangeRow)> = BTreeMap::new();
        for change in ChangeRow::journalled(&view.db, vault)?.into_iter().filter(|change| change.seq > written) {
            let batch =
                BatchRow::numbered(&view.db, vault, change.seq)?.ok_or_else(|| damaged("a batch is missing"))?;
            let slot = WorkSlot::of(&batch, &change);
            store.inspect_committed(&view.db, vault, slot, &change)?;
            newest.insert(change.written.path.clone(), (slot, change));
        }
        let redone = to_millis(SystemTime::now());
        let (mut placements, mut sources, mut suspects) = (Vec::new(), Vec::new(), Vec::new());
        let mut trial = NameTrial::new(&work);
        for (path, (slot, change)) in &newest {
            let seen = tree.observe_exactly(path).reading("a note's file")?;
            // A change that was held before the batch, and is already on the shelf, is safe to replace too.
            let shelved = store.shelf().get(vault, AsideState::Held, &slot.to_string())?.and_then(|it| it.revision);
            let replaceable = match seen.found {
                found if found.is(change.written.revision) => continue,
                FileState::File(it) => {
                    seen.is_empty_file() || shelved == Some(it) || was_ever_at(&view.db, vault, path, it)?
                }
                found => found == FileState::Missing,
            };
            if !replaceable {
                suspects.push(Suspect { path: path.clone(), found: seen.found, why: MAYBE_DEBRIS });
                continue;
            }
            tree.check_not_behind_link()?;
            // The store may have come from a volume that took the name. The other notes must not wait for this one.
            if seen.found == FileState::Missing && trial.refusal(path).doing("try a note's name")?.is_some() {
                suspects.push(Suspect { path: path.clone(), found: seen.found, why: NAME_REFUSED });
                continue;
            }
            let slot = WorkSlot {
                redone: if shelved.is_some() && shelved == seen.found.revision() { 0 } else { redone },
                ..*slot
            };
            let file = work.join(slot.to_string());
            if change.written.revision.is_some() {
                stage_whole(&file, &view.committed(vault, change)?.bytes, &seen).doing("restore a note's file")?;
            }
            placements.push(NotePlacement::new(path, file, change.written.revision.is_none(), &seen));
            sources.push((slot, change));
        }
        for index in place(&tree, &placements).doing("restore a note's file")? {
            store.inspect_committed(&view.db, vault, sources[index].0, sources[index].1)?;
        }
        if let [first, rest @ ..] = &placements[..] {
            let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            store.warnings.warn(&format!("restored the file of soul://{vault}/{}{more} after a crash", first.path));
        }
        Ok(suspects)
    }
}
