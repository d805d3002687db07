//! What the index keeps of links. A link can lead only to a note with its last name, so that name is the key.

use std::collections::BTreeSet;

use soulfs_vault::VaultName;
use soulfs_vault::storage::fold;

use crate::find::find;
use crate::paths::{last_name, without_ending};
use crate::{Dialect, ID_SCHEME};

/// The keys of the links in `text`. Stored in the index, so a change here needs a new format there.
pub fn keys(text: &str) -> Vec<String> {
    let readings = find(text, Dialect::Obsidian).into_iter().flat_map(|link| link.readings);
    let keys: BTreeSet<_> = readings.filter_map(|reading| key(&reading.target)).collect();
    Vec::from_iter(keys)
}

fn key(target: &str) -> Option<String> {
    match target.starts_with(ID_SCHEME) {
        true => VaultName::split_url(target).ok().map(|(vault, path)| id_key(&vault, path)),
        false => Some(name_key(target)).filter(|key| !key.is_empty()),
    }
}

/// The key by which the note at `path` can be a link's target.
pub fn name_key(path: &str) -> String {
    fold(without_ending(last_name(path)))
}

/// An id has a key of its own, so that other vaults can be asked for just those links.
pub(crate) fn id_key(vault: &VaultName, path: &str) -> String {
    format!("{vault}/{}", name_key(path))
}
