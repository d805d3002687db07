//! Sealing one batch of an import while the next is being written, which takes git's share of the work off the clock.

use std::sync::mpsc;

use soulfs_vault::{Capability, Vault};

/// Runs `work`, giving it a way to ask for a seal without waiting for it.
///
/// These seals only get ahead on the one that ends the import, so it is that one's failure which is reported.
pub(super) fn alongside<T>(vault: &Vault, work: impl FnOnce(&dyn Fn()) -> T) -> T {
    let (wanted, requests) = mpsc::sync_channel(1);
    std::thread::scope(|scope| {
        if vault.capabilities().has(Capability::DurableHistory) {
            let seal_on_request = move || requests.iter().try_for_each(|()| vault.seal(None).map(drop));
            let _ = std::thread::Builder::new().spawn_scoped(scope, seal_on_request);
        }
        work(&move || {
            // A full channel means that a seal is already asked for.
            let _ = wanted.try_send(());
        })
    })
}
