//! Holding what no walk covers, such as an ignored file: it is saved before a call that names it, and compared afterwards.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use super::{Coverage, Looking};
use crate::clock::Nanos;
use crate::entry::{self, Entry, FILE_BYTES, changed_at, is_ordinary};
use crate::fault::Fallible;
use crate::journal::{key, path_in};

/// The most that is held for one call.
const MAX_ENTRIES: usize = 5000;
const MAX_BYTES: u64 = 32 << 20;

/// What is held for one call.
pub(crate) struct Hold {
    call: i64,
    entries_left: usize,
    bytes_left: u64,
    /// Each path that is held, and what is there.
    pub(crate) entries: Vec<(PathBuf, Entry)>,
}

impl Hold {
    pub(crate) fn for_call(call: i64) -> Self {
        Self { call, entries_left: MAX_ENTRIES, bytes_left: MAX_BYTES, entries: Vec::new() }
    }
}

impl Looking<'_> {
    /// Holds `path`, and all below it if `is_recursive`. Gives false if that is too much, and then holds none of it.
    pub(crate) fn hold(&mut self, hold: &mut Hold, path: &Path, is_recursive: bool) -> Fallible<bool> {
        let Some(entries) = self.measure(hold, path, is_recursive) else { return Ok(false) };
        if entries.is_empty() {
            self.put_held(hold.call, path, None)?;
        }
        for (path, meta) in entries {
            let state = self.journal.capture(&self.root().join(&path), &meta, None)?;
            self.put_held(hold.call, &path, Some(state))?;
            hold.entries.push((path, state));
        }
        Ok(true)
    }

    /// The entries to hold, if they fit. Their room is then taken from what `hold` has left.
    fn measure(&self, hold: &mut Hold, start: &Path, is_recursive: bool) -> Option<Vec<(PathBuf, Metadata)>> {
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
            if entries.len() + waiting.len() > hold.entries_left || bytes > hold.bytes_left {
                return None;
            }
        }
        hold.entries_left -= entries.len();
        hold.bytes_left -= bytes;
        Some(entries)
    }

    /// If another call holds the path, what has happened to it since is a difference.
    fn put_held(&mut self, call: i64, path: &Path, state: Option<Entry>) -> Fallible<()> {
        if let Some(before) =
            self.journal.one("SELECT state FROM held WHERE path = ?", [key(path)], |row| row.get(0))?
        {
            self.note(path.to_owned(), before, state, self.started);
        }
        self.journal.run("REPLACE INTO held VALUES (?, ?, ?)", (key(path), call, state))
    }

    /// What is held for `call`, parents first.
    fn held_for(&self, call: i64) -> Fallible<Vec<(PathBuf, Option<Entry>)>> {
        let sql = "SELECT path, state FROM held WHERE call = ? ORDER BY path";
        self.journal.all(sql, [call], |row| Ok((path_in(row, "path")?, row.get("state")?)))
    }

    /// Compares what is held for `call`, but for the paths where a walk has seen the change, and lets go of it.
    pub(crate) fn compare_held(&mut self, call: i64, mut accounted: HashSet<PathBuf>) -> Fallible<()> {
        let held = self.held_for(call)?;
        // A walk may have reached it meanwhile, and must not find the same change again.
        for (path, _) in &held {
            self.look_at(path)?;
        }
        accounted.extend(self.found.iter().map(|found| found.change.path.clone()));
        for (path, before) in held.into_iter().filter(|(path, _)| !accounted.contains(path)) {
            let (after, time) = self.capture_unwatched(&path, before.as_ref())?;
            self.note(path, before, after, time);
        }
        self.journal.run("DELETE FROM held WHERE call = ?", [call])
    }

    /// What is at `path` now, whether or not it is watched. It is saved.
    pub(crate) fn current(&mut self, path: &Path) -> Fallible<Option<Entry>> {
        match self.look_at(path)? {
            Coverage::Watched(state) => Ok(state),
            Coverage::Ignored(_) | Coverage::Unwalked => Ok(self.capture_unwatched(path, None)?.0),
        }
    }

    /// What is at a path now, and since when.
    fn capture_unwatched(&self, path: &Path, earlier: Option<&Entry>) -> Fallible<(Option<Entry>, Nanos)> {
        let absolute = self.root().join(path);
        Ok(match entry::metadata(&absolute)?.filter(is_ordinary) {
            Some(meta) => (Some(self.journal.capture(&absolute, &meta, earlier)?), changed_at(&meta)),
            None => (None, self.removed_at(path)),
        })
    }
}
