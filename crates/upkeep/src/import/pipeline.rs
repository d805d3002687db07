//! Keeping an import's cores busy: while one batch is written, the next is read and the last is sealed.

use std::sync::mpsc;

use soulfs_vault::{Capability, Vault};
use soulfs_vfs::{Error, Result};

/// Hands each item to `take`, while another thread makes the next. The first failure ends both.
pub(super) fn read_ahead<T: Send>(
    mut items: impl Iterator<Item = Result<T>> + Send,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let (sender, ready) = mpsc::sync_channel(0);
    std::thread::scope(|scope| {
        let make = move || drop(items.try_for_each(|item| sender.send(item)));
        std::thread::Builder::new().spawn_scoped(scope, make).map_err(|cause| Error::io("start a thread", &cause))?;
        ready.into_iter().try_for_each(|item| take(item?))
    })
}

/// Runs `work`, giving it a way to ask for a seal without waiting for it.
///
/// These seals only get ahead on the one that ends the import, so it is that one's failure which is reported.
pub(super) fn seal_alongside<T>(vault: &Vault, work: impl FnOnce(&dyn Fn()) -> T) -> T {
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
