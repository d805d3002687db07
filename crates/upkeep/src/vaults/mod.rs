//! Renaming a vault, removing it, bringing it back and purging it.

mod renaming;

use std::time::SystemTime;

use soulfs_home::files::listing;
use soulfs_home::{Home, copies, lock_home};
use soulfs_operations::{AlterVault, Alteration, AlterationBody, Altered};
use soulfs_vault::storage::{Rewrite, Wait};
use soulfs_vault::{RemovedVault, Request, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::import::forget_imports;
use crate::migrate::make_room_for_locks;
use crate::unfinished::{Unfinished, lock_record};

/// Does to a vault what `body` says, or with a dry run only checks that it can.
pub fn alter_vault(home: &Home, request: &Request, body: &AlterationBody) -> Result<Altered> {
    let _alone = lock_record(home.dir(), Wait::Fully)?;
    let name = &body.vault;
    if body.action == Alteration::Rename {
        let no_name = || Error::new(ErrorCode::InvalidBatch, "the vault has no new name", "give one in `to`");
        return renaming::rename(home, request, body, body.to.as_ref().ok_or_else(no_name)?);
    }
    let altered = match (home.vault().remote(), body.action) {
        (Some(server), _) => server.send(&AlterVault { body: body.clone() })?,
        (None, Alteration::Restore) => restore(home, name, body.dry_run)?,
        (None, Alteration::Purge) => purge(home, name, body.dry_run)?,
        (None, _) => remove(home, name, body.dry_run)?,
    };
    if !body.dry_run {
        copies::drop_all(home.dir())?;
    }
    Ok(altered)
}

fn remove(home: &Home, name: &VaultName, dry_run: bool) -> Result<Altered> {
    check_can_go(home, name)?;
    let to = RemovedVault { name: name.clone(), time: SystemTime::now() }.stored_name()?;
    let altered = described(home, name)?;
    if !dry_run {
        rewrite(home, Rewrite::Rename { from: name, to: &to })?;
        // A later vault of this name has had no import.
        forget_imports(home.dir(), name, Some(&to))?;
    }
    Ok(altered)
}

fn restore(home: &Home, name: &VaultName, dry_run: bool) -> Result<Altered> {
    let from = removed_as(home, name)?.pop().ok_or_else(|| not_removed(name))?;
    check_is_free(home, name, "rename or remove that one first")?;
    let altered = described(home, &from)?;
    if !dry_run {
        rewrite(home, Rewrite::Rename { from: &from, to: name })?;
        forget_imports(home.dir(), &from, Some(name))?;
    }
    Ok(altered)
}

fn purge(home: &Home, name: &VaultName, dry_run: bool) -> Result<Altered> {
    let (removed, unfinished) = (removed_as(home, name)?, Unfinished::of(home.dir(), &format!("vault purge {name}")));
    if removed.is_empty() && !unfinished.is_set() {
        return Err(not_removed(name));
    }
    let counts = removed.iter().map(|stored| described(home, stored).map(|altered| altered.notes));
    let altered = Altered { notes: counts.sum::<Result<_>>()?, mended: Vec::new() };
    if dry_run {
        return Ok(altered);
    }
    unfinished.set()?;
    for stored in &removed {
        rewrite(home, Rewrite::Drop(stored))?;
        forget_imports(home.dir(), stored, None)?;
    }
    if removed.is_empty() {
        // Dropping a vault that is not there still clears the store's files of what the killed run left.
        let nothing = RemovedVault { name: name.clone(), time: SystemTime::now() }.stored_name()?;
        home.vault()
            .capabilities()
            .has(soulfs_vault::Capability::DurableHistory)
            .then(|| rewrite(home, Rewrite::Drop(&nothing)))
            .transpose()?;
    }
    home.note_erasure()?;
    unfinished.clear().map(|()| altered)
}

/// The names under which the store keeps the removed vaults that were called `name`, the newest last.
fn removed_as(home: &Home, name: &VaultName) -> Result<Vec<VaultName>> {
    home.vault()
        .removed_vaults()?
        .iter()
        .filter(|removed| removed.name == *name)
        .map(RemovedVault::stored_name)
        .collect()
}

fn not_removed(name: &VaultName) -> Error {
    let hint = "`soulfs vault removed` lists them, and `soulfs vault remove` removes one";
    Error::new(ErrorCode::VaultNotFound, format!("no removed vault is named {name}"), hint)
}

fn described(home: &Home, stored: &VaultName) -> Result<Altered> {
    Ok(Altered { notes: home.generation()?.store.storage().snapshot()?.count(stored)?, mended: Vec::new() })
}

/// Refuses a vault that is not there, or that must keep its name.
fn check_can_go(home: &Home, name: &VaultName) -> Result<()> {
    if name == home.vault().doctrine() {
        let message = format!("{name} is the doctrine vault, which every soul inherits");
        return Err(Error::new(
            ErrorCode::IdentityProtected,
            message,
            "choose another as `doctrine` in record.toml first",
        ));
    }
    home.vault().check_vault(name)?;
    if let Some(peer) = home.syncer()?.peers().iter().find(|peer| peer.covers(name)) {
        let message = format!("{name} is synced with {}, which would bring it back", peer.place);
        return Err(Error::new(
            ErrorCode::Unsupported,
            message,
            "run `soulfs sync remove` first, and add it again afterwards",
        ));
    }
    let held: Vec<_> = home.vault().held(name)?.into_iter().map(|held| held.id).collect();
    if !held.is_empty() {
        let message = format!("{name} has held changes:{}", listing(&held));
        return Err(Error::new(ErrorCode::Unsupported, message, "accept or discard them first; see `soulfs held`"));
    }
    Ok(())
}

fn check_is_free(home: &Home, name: &VaultName, hint: &str) -> Result<()> {
    let folder = home.store()?.notes_dir.map(|notes| notes.join(name.as_str()));
    if home.vault().vaults()?.contains(name) || folder.is_some_and(|folder| folder.symlink_metadata().is_ok()) {
        return Err(Error::new(ErrorCode::AlreadyExists, format!("there is a vault named {name} already"), hint));
    }
    Ok(())
}

fn rewrite(home: &Home, rewrite: Rewrite<'_>) -> Result<()> {
    let storage = home.generation()?.store.storage();
    make_room_for_locks(storage.snapshot()?.vaults()?.len())?;
    let _no_new_vaults = lock_home(home.dir())?;
    storage.rewrite(rewrite)
}
