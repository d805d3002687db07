//! Making a store that is reached over a network the current one.

use std::path::Path;

use soulfs_home::files::{create_private_dir, unusable};
use soulfs_home::{DoorOptions, Home, Record, StoreAddress, checked_home, lock_home};
use soulfs_vault::storage::{Wait, everything};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::migrate::Inventory;

/// Makes the store at `address` the current one, and the home if need be. Nothing is copied.
///
/// This would hide the notes of a local store, so it is refused while there are any, unless `hide_local_notes`.
/// Connecting to the current store again replaces its login.
pub fn connect(home: &Path, address: &StoreAddress, hide_local_notes: bool, options: &DoorOptions) -> Result<Home> {
    let home = checked_home(home)?;
    // First, so that a record that cannot be read stops this before a schema is made.
    Record::read(&home)?;
    let (_, doctrine) = address.reach(&options.warnings)?;
    create_private_dir(&home)?;
    let _lock = lock_home(&home)?;
    let Some(record) = Record::read(&home)? else {
        if home.join("store").exists() && !hide_local_notes {
            let hint = "run `soulfs init SOUL` to write a new record, or pass --force to leave that store aside";
            return Err(unusable(&home, "has a store but no record", hint));
        }
        address.save_login(&home)?;
        Record::write_first(&home, &address.location, doctrine.as_ref())?;
        return Home::open(&home, options);
    };
    let mut locks = Vec::new();
    if record.store.url.is_none() {
        let local = record.store.open(&home, &options.warnings)?.storage();
        let take_stock = |locks: &mut Vec<_>| {
            let mut inventory = Inventory::new();
            for vault in local.snapshot()?.vaults()? {
                // Notes that were added by hand count too.
                record.vault_over(local.clone(), &options.warnings).held(&vault)?;
                locks.push(local.lock(&vault, Wait::Fully)?);
                inventory.add(&vault, &local.snapshot()?.list(&vault, &everything())?);
            }
            Ok::<_, Error>(inventory)
        };
        match take_stock(&mut locks) {
            Ok(inventory) if inventory.count() > 0 && !hide_local_notes => return Err(would_hide(&inventory)),
            Ok(inventory) => inventory.save(&home, &record.store)?,
            // A store that is lost is one reason to connect to another.
            Err(error) if !hide_local_notes => return Err(error),
            Err(_) => {}
        }
    }
    address.save_login(&home)?;
    record.switch(&home, &address.location, doctrine.as_ref())?;
    Home::open(&home, options)
}

fn would_hide(inventory: &Inventory) -> Error {
    let message = format!("this home's own store holds {} notes, which connecting would hide", inventory.count());
    let hint = "move them with `soulfs store migrate --to URL`, or pass --force to leave them in the retired store";
    Error::new(ErrorCode::InvalidConfig, message, hint)
}
