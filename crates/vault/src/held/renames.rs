//! A file that was renamed by hand is two held changes, and one answer.

use std::collections::HashMap;

use soulfs_vfs::Result;

use super::answer::accept_hash;
use super::{Held, HeldSource};
use crate::outside::moves;
use crate::{Capability, Vault, VaultName};

/// Tells each half of a rename among `held` of the other: a deleted note, and an added file with its very bytes.
pub(super) fn pair_halves(vault: &VaultName, held: &mut [Held]) {
    let in_place = held.iter().filter_map(|it| match &it.source {
        HeldSource::InPlace(change) if vault.note(&change.path).is_ok() => Some(change),
        _ => None,
    });
    let mut others = HashMap::new();
    for (to, from) in moves(&in_place.collect::<Vec<_>>()) {
        others.insert(from.clone(), vault.url(&to));
        others.insert(to, vault.url(&from));
    }
    for half in held.iter_mut().filter(|it| !it.is_set_aside()) {
        half.other_half = others.remove(half.path());
    }
}

impl Vault {
    /// Whether the last thing that happened at `id` is a rename, accepted by the id of its other half alone.
    pub(super) fn was_accepted_by_its_other_half(&self, vault: &VaultName, id: &str) -> Result<bool> {
        let (snapshot, path) = (self.storage.snapshot()?, VaultName::split_url(id)?.1);
        if !self.capabilities().has(Capability::DurableHistory) {
            return Ok(false);
        }
        let Some(newest) = snapshot.versions(vault, path, u64::MAX, 1)?.pop() else { return Ok(false) };
        let changes = snapshot.changes_of(vault, newest.seq)?;
        let was_named = |other: &str| newest.origin.request_hash == accept_hash(&[&vault.url(other)]);
        Ok(changes.iter().any(|change| change.path != path && was_named(&change.path)))
    }
}
