//! The files that a call's effect rests on. For a script they are known only once it has run and staged its changes.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};
use soulfs_vfs::FileUse;

use super::change::ShownChange;

/// Filled in once by whoever runs the script, before its changes are put to the policy. Its clones share that.
#[derive(Clone, Debug, Default)]
pub struct Staged(Arc<StagedFiles>);

#[derive(Debug, Default)]
struct StagedFiles {
    files: OnceLock<Vec<FileUse>>,
    basis: OnceLock<String>,
}

impl Staged {
    /// Takes the files that the script has looked at or changed.
    pub fn set(&self, files: Vec<FileUse>) {
        self.0.files.get_or_init(|| files);
    }

    /// For a call that would replace or remove whole files, which now hold these bytes.
    pub fn replacing(contents: &[Vec<u8>]) -> Self {
        let digests = contents.iter().fold(Sha256::new(), |all, bytes| all.chain_update(Sha256::digest(bytes)));
        Self(Arc::new(StagedFiles { files: OnceLock::new(), basis: hex::encode(digests.finalize()).into() }))
    }

    /// A digest of the files that the script found. With the same script and the same files, the changes are those that
    /// were shown. The changes themselves would not do: a script that writes the time could never be approved.
    pub(crate) fn basis(&self) -> Option<String> {
        let Some(files) = self.0.files.get() else { return self.0.basis.get().cloned() };
        let digest = || {
            let found = files.iter().filter_map(|file| Some((&file.path, Sha256::digest(file.before.as_ref()?))));
            let mut found: Vec<_> = found.map(|(path, digest)| format!("{} {path}", hex::encode(digest))).collect();
            found.sort();
            hex::encode(Sha256::digest(found.join("\0")))
        };
        Some(self.0.basis.get_or_init(digest).clone())
    }

    pub(super) fn changes(&self) -> Vec<ShownChange> {
        let files = self.0.files.get().map_or(&[][..], Vec::as_slice);
        let by_path: HashMap<_, _> = files.iter().map(|file| (&file.path, file)).collect();
        // A file that only gets a new name is one change, and not two diffs of all its lines.
        let renamed_to = |file: &FileUse| {
            let target = by_path.get(file.moved_to.as_ref()?)?;
            let is_plain = file.after.is_none() && target.before.is_none() && target.after == file.before;
            is_plain.then_some(&target.path)
        };
        let new_names: HashSet<_> = files.iter().filter_map(renamed_to).collect();
        let changed = files.iter().filter(|file| file.before != file.after && !new_names.contains(&file.path));
        let change = |file: &FileUse| match renamed_to(file) {
            Some(to) => ShownChange::of_move(&file.path, to),
            None => ShownChange::of_text(&file.path, file.before.as_deref(), file.after.as_deref()),
        };
        changed.map(change).collect()
    }
}
