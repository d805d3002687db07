//! Bringing a vault's index to what a snapshot holds.

use std::collections::BTreeMap;

use soulfs_vault::VaultName;
use soulfs_vault::storage::{Snapshot, everything};
use soulfs_vfs::Result;

use super::VaultIndex;
use super::build::SegmentBuilder;
use super::cursor::Cursor;
use super::segment::Segment;
use super::shelf::LockedShelf;
use super::table::TableSource;
use crate::pace::Pace;

/// A segment with fewer bytes of notes always joins the next one.
const ALWAYS_MERGED: u64 = 32 << 10;
/// A segment with more bytes of notes never does.
const NEVER_MERGED: u64 = 8 << 20;

/// The most that is read in a hurry. Either takes some 50 ms.
const HURRIED_NOTES: usize = 500;
const HURRIED_BYTES: u64 = 1 << 20;
/// The most revisions that are compared in a hurry, where the batches cannot be followed.
const HURRIED_COMPARISONS: u64 = 10_000;

/// A vault at one moment, and how long it may take to get there.
#[derive(Clone, Copy)]
pub(super) struct VaultMoment<'a> {
    pub(super) snapshot: &'a dyn Snapshot,
    pub(super) vault: &'a VaultName,
    pub(super) has_events: bool,
    pub(super) pace: Pace,
}

/// What an index lacks.
#[derive(Default)]
pub(super) struct IndexLag {
    cursor: Option<Cursor>,
    /// Segments and notes, by their numbers.
    gone: Vec<(usize, u32)>,
    /// Paths and sizes.
    unread: BTreeMap<String, u64>,
}

/// How an index stands to a moment.
pub(super) enum Standing {
    Current,
    Behind(IndexLag),
    /// Catching up would take too long for the moment's pace.
    FarBehind,
}

/// Whether there is time at `pace` to read so many notes with so many bytes in all.
fn has_time_for(pace: Pace, notes: usize, bytes: u64) -> bool {
    pace == Pace::Thorough || (notes <= HURRIED_NOTES && bytes <= HURRIED_BYTES)
}

impl VaultIndex {
    /// Finds what this index lacks of `moment`.
    pub(super) fn standing(&self, moment: VaultMoment<'_>) -> Result<Standing> {
        let VaultMoment { snapshot, vault, has_events, pace } = moment;
        let mut lag = IndexLag::default();
        let cursor = self.cursor.as_ref().filter(|_| has_events);
        let most_paths = if pace == Pace::Hurried { HURRIED_NOTES } else { usize::MAX };
        match cursor.map(|cursor| cursor.changes(snapshot, vault, most_paths)).transpose()?.flatten() {
            Some((0, _)) => return Ok(Standing::Current),
            Some((_, paths)) => {
                for path in paths {
                    for (number, segment) in self.segments.iter().enumerate() {
                        lag.gone.extend(segment.find(&path)?.map(|(note, _)| (number, note)));
                    }
                    lag.unread.extend(snapshot.stat(vault, &path)?.map(|entry| (path, entry.size)));
                }
            }
            None if pace == Pace::Hurried && !self.is_worth_comparing(moment)? => return Ok(Standing::FarBehind),
            None => self.compare(moment, &mut lag)?,
        }
        if !has_time_for(pace, lag.unread.len(), lag.unread.values().sum()) {
            return Ok(Standing::FarBehind);
        }
        lag.cursor = if has_events { Cursor::newest(snapshot, vault)? } else { None };
        let is_current = lag.cursor == self.cursor && lag.gone.is_empty() && lag.unread.is_empty();
        Ok(if is_current { Standing::Current } else { Standing::Behind(lag) })
    }

    /// Whether, in a hurry, a comparison of every revision can end in time and find little enough to read.
    fn is_worth_comparing(&self, moment: VaultMoment<'_>) -> Result<bool> {
        let notes = moment.snapshot.count(moment.vault)?;
        let new_notes = (notes as usize).saturating_sub(self.live_notes());
        // Without events there is never another way, so leaving it to a later search would gain nothing.
        let is_quick_or_needed = notes <= HURRIED_COMPARISONS || !moment.has_events;
        Ok(new_notes <= HURRIED_NOTES && is_quick_or_needed)
    }

    /// Finds the lag by comparing every note's revision, where the batches cannot be followed.
    fn compare(&self, moment: VaultMoment<'_>, lag: &mut IndexLag) -> Result<()> {
        let entries = moment.snapshot.list(moment.vault, &everything())?;
        let mut is_indexed = vec![false; entries.len()];
        for (number, segment) in self.segments.iter().enumerate() {
            segment.notes("", |path, note, revision| {
                match entries.binary_search_by(|it| it.path.as_str().cmp(path)) {
                    Ok(at) if entries[at].revision == revision => is_indexed[at] = true,
                    _ => lag.gone.push((number, note)),
                }
            })?;
        }
        let unread = entries.into_iter().zip(is_indexed).filter(|(_, is_indexed)| !is_indexed);
        lag.unread = unread.map(|(entry, _)| (entry.path, entry.size)).collect();
        Ok(())
    }

    /// Reads what it lacks. New segments go on the `shelf` if there is one with room, and otherwise stay in memory.
    pub(super) fn catch_up(
        &mut self,
        mut lag: IndexLag,
        moment: VaultMoment<'_>,
        shelf: Option<&LockedShelf<'_>>,
    ) -> Result<()> {
        for (segment, note) in lag.gone {
            self.segments[segment].is_live[note as usize] = false;
        }
        self.dissolve_some(&mut lag.unread, shelf.is_some(), moment.pace)?;
        let mut builder = SegmentBuilder::default();
        for path in lag.unread.into_keys() {
            if let Some(content) = moment.snapshot.read(moment.vault, &path)? {
                builder.add(&path, &content);
            }
            if builder.is_full() {
                self.push(std::mem::take(&mut builder), shelf)?;
            }
        }
        self.cursor = lag.cursor;
        if builder.is_empty() { Ok(()) } else { self.push(builder, shelf) }
    }

    /// Keeps segments few: a small one, or one that is mostly out of date, has its notes read again with the new ones.
    /// The segment of such a note then grows by half at least, so the note is read only a few times in all.
    fn dissolve_some(&mut self, unread: &mut BTreeMap<String, u64>, can_save: bool, pace: Pace) -> Result<()> {
        let mut bytes: u64 = unread.values().sum();
        for number in (0..self.segments.len()).rev() {
            let segment = &self.segments[number];
            let is_small = bytes > 0 && segment.note_bytes <= (2 * bytes).clamp(ALWAYS_MERGED, NEVER_MERGED);
            let is_due = is_small || 2 * segment.live_notes() <= segment.is_live.len();
            let has_time = has_time_for(pace, unread.len() + segment.live_notes(), bytes + segment.note_bytes);
            let should_dissolve = match segment.file {
                // Work that cannot be saved would be done again by every process.
                Some(_) => is_due && can_save,
                // One that is only in memory is made again as soon as it can be saved.
                None => is_due || can_save,
            };
            if should_dissolve && has_time {
                segment.notes("", |path, _, _| _ = unread.insert(path.to_owned(), 0))?;
                bytes += self.segments.remove(number).note_bytes;
            }
        }
        Ok(())
    }

    /// Adds what `builder` holds as the newest segment.
    fn push(&mut self, builder: SegmentBuilder, shelf: Option<&LockedShelf<'_>>) -> Result<()> {
        let (note_bytes, (bytes, seal)) = (builder.note_bytes, builder.finish());
        self.segments.push(match shelf.and_then(|shelf| shelf.put(&bytes, seal).ok()) {
            Some((name, file)) => Segment::open(TableSource::File(file), seal, Some(name), note_bytes)?,
            None => Segment::open(TableSource::Memory(bytes), seal, None, note_bytes)?,
        });
        Ok(())
    }
}
