//! Holding what no walk covers, such as an ignored file: it is saved before a call that names it, and compared afterwards.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use super::{Coverage, Looking, Present};
use crate::entry::{self, Entry, FILE_BYTES, is_ordinary};
use crate::fault::Fallible;
use crate::journal::{key, path_in};

/// The most that is held for one call.
const MAX_ENTRIES: usize = 5000;
const MAX_BYTES: u64 = 32 << 20;

/// What is held for one call.
pub(crate) struct Hold {
    call: i64,
    room: Room,
    /// Each path that is held, and what is there.
    pub(crate) entries: Vec<(PathBuf, Entry)>,
}

impl Hold {
    pub(crate) fn for_call(call: i64) -> Self {
        Self { call, room: Room::WHOLE, entries: Vec::new() }
    }
}

/// How much more of what no walk covers may be saved.
pub(crate) struct Room {
    entries: usize,
    bytes: u64,
}

impl Room {
    pub(crate) const WHOLE: Self = Self { entries: MAX_ENTRIES, bytes: MAX_BYTES };
}

/// What was at a held path, and the number of its identity.
type Held = (Option<Entry>, Option<i64>);

impl Looking<'_> {
    /// Holds `path`, and all below it if `is_recursive`. Gives false if that is too much, and then holds none of it.
    pub(crate) fn hold(&mut self, hold: &mut Hold, path: &Path, is_recursive: bool) -> Fallible<bool> {
        let Some(entries) = self.measure(&mut hold.room, path, is_recursive) else { return Ok(false) };
        if entries.is_empty() {
            self.put_held(hold.call, path, None)?;
        }
        for (path, meta) in entries {
            let present = self.capture(&path, &meta, None)?;
            self.put_held(hold.call, &path, Some(present))?;
            hold.entries.push((path, present.state));
        }
        Ok(true)
    }

    /// Saves what is at `path` and below it, if that fits in `room`.
    pub(crate) fn capture_all(&self, room: &mut Room, path: &Path) -> Fallible<Option<Vec<(PathBuf, Entry)>>> {
        let Some(entries) = self.measure(room, path, true) else { return Ok(None) };
        let mut captured = Vec::new();
        for (path, meta) in entries {
            let state = self.capture(&path, &meta, None)?.state;
            captured.push((path, state));
        }
        Ok(Some(captured))
    }

    /// The entries to save, if they fit. They are then taken from what is left of `room`.
    fn measure(&self, room: &mut Room, start: &Path, is_recursive: bool) -> Option<Vec<(PathBuf, Metadata)>> {
        let (mut waiting, mut entries, mut bytes) = (vec![start.to_owned()], Vec::new(), 0);
        while let Some(path) = waiting.pop() {
            let absolute = self.root().join(&path);
            let meta = entry::metadata(&absolute).ok()?;
            let Some(meta) = meta.filter(|meta| is_ordinary(meta) && !self.ignoring.is_own(&path)) else { continue };
            if meta.is_dir() && is_recursive {
                for inside in fs::read_dir(&absolute).ok()?.take(MAX_ENTRIES + 1) {
                    waiting.push(path.join(inside.ok()?.file_name()));
                }
            }
            // A file that is too large by itself is named by itself.
            bytes += Some(meta.len()).filter(|size| meta.is_file() && *size <= FILE_BYTES).unwrap_or(0);
            entries.push((path, meta));
            if entries.len() + waiting.len() > room.entries || bytes > room.bytes {
                return None;
            }
        }
        room.entries -= entries.len();
        room.bytes -= bytes;
        Some(entries)
    }

    /// If another call holds the path, what has happened to it since is a difference.
    fn put_held(&mut self, call: i64, path: &Path, present: Option<Present>) -> Fallible<()> {
        if let Some(held) = self.held_at(path)? {
            self.note_held(path.to_owned(), held, present);
        }
        let (state, identity) = present.map(|present| (present.state, present.identity.number)).unzip();
        self.journal.run("REPLACE INTO held VALUES (?, ?, ?, ?)", (key(path), call, state, identity))
    }

    fn held_at(&self, path: &Path) -> Fallible<Option<Held>> {
        let sql = "SELECT state, identity FROM held WHERE path = ?";
        self.journal.one(sql, [key(path)], |row| Ok((row.get("state")?, row.get("identity")?)))
    }

    /// What is held for `call`, parents first.
    fn held_for(&self, call: i64) -> Fallible<Vec<(PathBuf, Held)>> {
        let sql = "SELECT path, state, identity FROM held WHERE call = ? ORDER BY path";
        self.journal.all(sql, [call], |row| Ok((path_in(row, "path")?, (row.get("state")?, row.get("identity")?))))
    }

    fn note_held(&mut self, path: PathBuf, (before, identity): Held, present: Option<Present>) {
        match present {
            Some(present) => self.note_present(path, before, identity, present),
            None => {
                let time = self.removed_at(&path);
                self.note_absent(path, before, identity, time);
            }
        }
    }

    /// The ignored entries that have vanished unsaved since this was last asked. What a call held was saved.
    pub(crate) fn take_lost(&mut self) -> Fallible<Vec<PathBuf>> {
        let mut lost = Vec::new();
        for path in std::mem::take(&mut self.vanished) {
            let is_recorded = self.found.iter().any(|found| found.change.path == path);
            if !is_recorded && self.held_at(&path)?.is_none() {
                lost.push(path);
            }
        }
        Ok(lost)
    }

    /// Compares what is held for `call`, but for the paths where a walk has seen the change, and lets go of it.
    pub(crate) fn compare_held(&mut self, call: i64, mut accounted: HashSet<PathBuf>) -> Fallible<()> {
        let held = self.held_for(call)?;
        // A walk may have reached it meanwhile, and must not find the same change again.
        for (path, _) in &held {
            self.look_at(path)?;
        }
        accounted.extend(self.found.iter().map(|found| found.change.path.clone()));
        for (path, (before, identity)) in held.into_iter().filter(|(path, _)| !accounted.contains(path)) {
            let present = self.capture_unwatched(&path, before.as_ref())?;
            self.note_held(path, (before, identity), present);
        }
        self.journal.run("DELETE FROM held WHERE call = ?", [call])
    }

    /// What is at `path` now, whether or not it is watched. It is saved.
    pub(crate) fn current(&mut self, path: &Path) -> Fallible<Option<Entry>> {
        match self.look_at(path)? {
            Coverage::Watched(state) => Ok(state),
            Coverage::Ignored(_) | Coverage::Unwalked => {
                Ok(self.capture_unwatched(path, None)?.map(|present| present.state))
            }
        }
    }

    /// What is at a path now, if anything.
    fn capture_unwatched(&self, path: &Path, earlier: Option<&Entry>) -> Fallible<Option<Present>> {
        // On a volume that ignores case, what the path leads to may be another path's.
        let meta =
            entry::metadata(&self.root().join(path))?.filter(|meta| is_ordinary(meta) && self.as_stored(path) == path);
        meta.map(|meta| self.capture(path, &meta, earlier)).transpose()
    }
}
