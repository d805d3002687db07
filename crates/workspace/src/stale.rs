//! The stale-write rule where many files are at stake: in a removal, and in a script.
//!
//! The rule: a client may not replace or remove a file that has changed since it last read or wrote it.
//!
//! An edit or append on top of such a change succeeds, but does not count as seeing it. Reading any part of a file
//! counts, except reading on from a cut. A note must be read before it is replaced. Replacing or removing a section of
//! a note that this client has seen is held to the rule too. Deleting a folder first checks each file in it that this
//! client has seen. Where there is a home, each change to a folder is a step, and what a client has seen there outlives
//! a restart of the server.
//!
//! Scripts keep that rule for each file that they replace or remove without reading it in the same run. What a script
//! reads counts as seen, also through the shell's `grep`. But a run that prints nothing, such as `sed -i`, only edits
//! the files that it changes, and a run that fails has seen nothing.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use soulfs_vfs::backend::if_found;
use soulfs_vfs::{Access, FileType, FileUse, Result, Update};

use crate::seen::Seen;

impl Seen {
    /// Removes what is at `path`, unless that would lose a change which the agent has not seen to a file that it has.
    pub fn remove(&mut self, access: &Access, path: &str, recursive: bool) -> Result<()> {
        let kind = if_found(access.lstat(path))?.map(|stat| stat.kind);
        if kind == Some(FileType::Symlink) {
            return access.remove(path, recursive);
        }
        let key = access.identity(path)?;
        if kind == Some(FileType::File) && self.revision(&key).is_some() {
            access.update(path, |now| self.check(&key, now).map(|()| Update::Remove))?;
        } else {
            if recursive && kind == Some(FileType::Directory) {
                self.check_below(access, &key)?;
            }
            access.remove(path, recursive)?;
        }
        self.moved(&key, None);
        Ok(())
    }

    /// Refuses if a file that the agent has seen in this folder has changed since. One that is gone has nothing to lose.
    fn check_below(&self, access: &Access, folder: &str) -> Result<()> {
        for key in self.below(folder).iter().filter(|key| self.revision(key).is_some()) {
            if access.lstat(key).is_ok_and(|stat| stat.kind == FileType::File) {
                self.check(key, Some(&access.read(key)?)).map_err(|error| error.about(key))?;
            }
        }
        Ok(())
    }

    /// Holds what a script replaces or removes unread to the rules of a write and of a removal.
    pub fn check_script(&self, uses: &[FileUse]) -> Result<()> {
        let is_guarded =
            |file: &&FileUse| file.is_discarded && (file.after.is_some() || self.revision(&file.path).is_some());
        for FileUse { path, before, .. } in uses.iter().filter(is_guarded) {
            self.check(path, before.as_deref()).map_err(|error| error.about(path))?;
        }
        Ok(())
    }

    /// Records what a script has shown the agent, and what it changed if it `is_applied`.
    pub fn record_script(&mut self, uses: &[FileUse], is_applied: bool, has_printed: bool) {
        // A run that prints nothing, such as `sed -i`, has read the files that it changes only as an edit does.
        let is_seen = |file: &FileUse| file.is_read && (has_printed || file.before == file.after);
        // Moving a file does not show it, so what was seen at its old place holds at the new one.
        let unseen = uses.iter().filter(|file| is_applied && !is_seen(file));
        let moves: Vec<_> = unseen
            .filter_map(|FileUse { path, before, moved_to, .. }| {
                let (to, revision) = (moved_to.as_ref()?, self.revision(path));
                let is_current = revision.is_some() && self.check(path, before.as_deref()).is_ok();
                (!is_current).then_some((to, revision))
            })
            .collect();
        for file in uses {
            let is_changed = is_applied && file.before != file.after;
            match if is_changed { &file.after } else { &file.before } {
                Some(bytes) if is_seen(file) || (is_changed && file.is_discarded) => self.record(&file.path, bytes),
                Some(bytes) if is_changed => self.changed(&file.path, file.before.as_deref(), bytes),
                None if is_seen(file) || is_changed => self.forget(&file.path),
                _ => {}
            }
        }
        for (to, revision) in moves {
            if revision.is_some() { self.record_revision(to, revision) } else { self.forget(to) }
        }
    }
}

/// What a script did, with each file under its identity and once, even if the script changed the case of its name.
pub fn by_identity(access: &Access, uses: Vec<FileUse>) -> Vec<FileUse> {
    let identity = |path: &str| access.identity(path).unwrap_or_else(|_| path.to_owned());
    let mut files = BTreeMap::new();
    for mut file in uses {
        file.path = identity(&file.path);
        file.moved_to = file.moved_to.as_deref().map(identity).filter(|to| *to != file.path);
        match files.entry(file.path.clone()) {
            Entry::Vacant(place) => drop(place.insert(file)),
            Entry::Occupied(mut place) => {
                // The spelling that was there before says whether the file was read.
                let kept = place.get_mut();
                if file.before.is_some() || (kept.before.is_none() && file.after.is_some()) {
                    std::mem::swap(kept, &mut file);
                }
                kept.after = kept.after.take().or(file.after);
            }
        }
    }
    files.into_values().collect()
}
