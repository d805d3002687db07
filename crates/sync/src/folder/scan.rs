//! Looking through an attached folder for what a person has changed.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{SystemTime, UNIX_EPOCH};

use soulfs_vault::replica::BatchLabel;
use soulfs_vault::storage::FileState;
use soulfs_vfs::{Error, ErrorCode, Result};

use super::FolderPeer;
use super::journal::{Journal, JournalBatch, KnownFile, keep};
use crate::OUTSIDE;
use crate::names::Names;
use crate::peer::{PeerBatch, PeerChange, PeerContent, refusal_of_name};

/// Some volumes keep times in steps of two seconds.
const SETTLED_AFTER_SECONDS: i64 = 3;

fn stamp_of(meta: &Metadata) -> [i64; 5] {
    [meta.ino() as i64, meta.len() as i64, meta.mtime(), meta.ctime(), meta.ctime_nsec()]
}

fn is_settled(meta: &Metadata) -> bool {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
    now.saturating_sub(meta.ctime()) >= SETTLED_AFTER_SECONDS
}

impl FolderPeer {
    /// Refuses a folder that is missing, or that is another one and has none of the notes, as a mount point is.
    pub(super) fn check_is_there(&self, journal: &Journal) -> Result<()> {
        let is_there = match self.folder.identity() {
            Ok(identity) if journal.files.is_empty() || journal.folder == Some(identity) => true,
            Ok(_) => self.folder.files()?.keys().any(|path| journal.files.contains_key(path)),
            Err(_) => false,
        };
        if is_there {
            return Ok(());
        }
        let hint = "bring it back, or if it has moved, attach it again; the notes are all in the vault meanwhile";
        Err(Error::new(
            ErrorCode::BackendUnavailable,
            "the attached folder is missing, or its volume is not mounted",
            hint,
        ))
    }

    /// Adds to the journal what has changed in the folder.
    pub(super) fn scan(&self, journal: &mut Journal) -> Result<()> {
        self.check_is_there(journal)?;
        let mut is_changed = journal.writing.is_some();
        self.finish_writing(journal)?;
        let identity = Some(self.folder.identity()?);
        is_changed |= std::mem::replace(&mut journal.folder, identity) != identity;

        let files = self.folder.files()?;
        let (mut changes, mut kept, mut stamps) = (Vec::new(), Vec::new(), Vec::new());
        let (mut refused, mut names) = (BTreeMap::new(), None);
        let known_names = || {
            let mut names = Names::default();
            for path in files.keys().filter(|path| journal.files.contains_key(*path)) {
                names.add(path);
            }
            names
        };
        for (path, meta) in &files {
            let known = journal.files.get(path);
            if known.is_some_and(|known| known.stamp == Some(stamp_of(meta))) {
                continue;
            }
            if let Some(PeerContent::Refused(why)) = refusal_of_name(&self.vault, path) {
                refused.insert(path.clone(), why);
                continue;
            }
            // Attaching must rename none of the person's files. Later, a twin is a clash like any other.
            let was_there_first = known.is_none() && (journal.files.is_empty() || journal.refused.contains_key(path));
            if was_there_first && !names.get_or_insert_with(known_names).add(path) {
                names.iter_mut().for_each(|names| names.remove(path));
                refused.insert(
                    path.clone(),
                    "its name differs only by case from that of another note or folder".to_owned(),
                );
                continue;
            }
            match self.folder.read(path) {
                Ok((FileState::File(revision), bytes)) => {
                    if known.is_none_or(|known| known.revision != revision) || journal.refused.contains_key(path) {
                        let content = PeerContent::Note(keep(&self.dir, &bytes, &mut kept)?);
                        changes.push((
                            PeerChange::new(path.clone(), content),
                            known.map(|known| known.revision.to_string()),
                        ));
                    }
                    stamps.extend(
                        is_settled(meta).then(|| (path.clone(), KnownFile { revision, stamp: Some(stamp_of(meta)) })),
                    );
                }
                Ok((FileState::Unusable(why), _)) => drop(refused.insert(path.clone(), why.to_string())),
                // It is being saved, and the next look will find it.
                Ok((FileState::Missing, _)) => {}
                // A cloud's placeholder cannot be read while there is no network.
                Err(error) => drop(refused.insert(path.clone(), error.message().to_owned())),
            }
        }
        for (path, known) in journal.files.iter().filter(|(path, _)| !files.contains_key(*path)) {
            if self.folder.has_placeholder(path) {
                refused.insert(path.clone(), "it is only a placeholder, and has not been downloaded".to_owned());
            } else {
                changes.push((PeerChange::new(path.clone(), PeerContent::Gone), Some(known.revision.to_string())));
            }
        }
        for (path, why) in refused.iter().filter(|(path, why)| journal.refused.get(*path) != Some(why)) {
            changes.push((PeerChange::new(path.clone(), PeerContent::Refused(why.clone())), None));
        }
        let is_gone = |path: &&String| {
            !files.contains_key(*path) && !refused.contains_key(*path) && !journal.files.contains_key(*path)
        };
        changes.extend(
            journal.refused.keys().filter(is_gone).map(|path| (PeerChange::new(path.clone(), PeerContent::Gone), None)),
        );

        if !is_changed && changes.is_empty() && stamps.is_empty() {
            return Ok(());
        }
        let label = BatchLabel::new(OUTSIDE, "take in the changes in the attached folder")?;
        for PeerBatch { label, changes } in PeerBatch::of_outside_change(label, changes) {
            journal.add(JournalBatch { label, changes });
        }
        journal.files.extend(stamps);
        journal.refused = refused;
        journal.write(&self.dir, &mut kept)
    }
}
