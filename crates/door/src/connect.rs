//! Using a store that is reached over a network: its address, its login, and making it the current one.

use std::fmt;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use soulfs_stores::{Login, PostgresStore, PostgresUrl, RemoteStore, ServerUrl};
use soulfs_vault::storage::{Storage, Wait, everything};
use soulfs_vault::{VaultName, Warnings};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::current::lock_home;
use crate::door::{checked_home, vault_over};
use crate::files::{create_private_dir, unusable};
use crate::migrate::Inventory;
use crate::record::Record;
use crate::store::Location;
use crate::{Door, DoorOptions, StoreKind, fence, secrets};

/// Where a server or a database is, and how to log in. Its `Debug` shows no secret.
#[derive(Clone)]
pub struct StoreAddress {
    pub(crate) location: Location,
    login: Login,
}

impl StoreAddress {
    /// The `http://` or `https://` URL of a `soulfs serve`, or a `postgres://` one, which may hold a password.
    pub fn new(url: &str) -> Result<Self> {
        let at = |kind, url, secret| Self { location: Location::at_url(kind, url), login: Login { secret, ca: None } };
        if !url.trim_start().starts_with("postgres") {
            return Ok(at(StoreKind::Remote, ServerUrl::parse(url)?.base, None));
        }
        let PostgresUrl { public, password, ca_file } = PostgresUrl::parse(url)?;
        let address = at(StoreKind::Postgres, public, password);
        match ca_file.filter(|file| file != "system") {
            Some(file) => address.with_authority(Path::new(&file)),
            None => Ok(address),
        }
    }

    /// Whether it is a server or a database.
    pub fn kind(&self) -> StoreKind {
        self.location.kind
    }

    /// Logs in with this token or password, unless the URL had one.
    #[must_use]
    pub fn with_secret(mut self, secret: impl Into<String>) -> Self {
        self.login.secret.get_or_insert(secret.into());
        self
    }

    /// Trusts the certificates in this PEM file in place of the public authorities. The home keeps a copy.
    pub fn with_authority(mut self, file: &Path) -> Result<Self> {
        let pem = fs::read(fence::absolute(file)?).map_err(|it| Error::io(format!("read {}", file.display()), &it))?;
        self.login.ca = Some(String::from_utf8_lossy(&pem).into_owned());
        Ok(self)
    }

    /// Proves the login, and makes a database's schema if need be. Gives the store, and a server's doctrine.
    pub(crate) fn reach(&self, warnings: &Warnings) -> Result<(Arc<dyn Storage>, Option<VaultName>)> {
        let url = self.location.url.as_deref().unwrap_or_default();
        if self.kind() == StoreKind::Postgres {
            PostgresStore::create(url, &self.login)?;
            return Ok((Arc::new(PostgresStore::open(url, &self.login)?), None));
        }
        if ServerUrl::parse(url)?.is_exposed {
            warnings.warn("with http:// the token and the notes travel unencrypted, so use it only inside a VPN");
        }
        let server = RemoteStore::open(url, &self.login, None, warnings.clone())?;
        server.doctrine().map(|doctrine| (Arc::new(server) as _, Some(doctrine)))
    }

    /// What was cached with another login is not this one's to see.
    pub(crate) fn save_login(&self, home: &Path) -> Result<()> {
        secrets::write(&self.location.login_file(home), &self.login)?;
        let cache = self.location.cache_dir(home);
        soulfs_stores::disk::if_present(fs::remove_dir_all(&cache))
            .map(drop)
            .map_err(|cause| Error::io(format!("remove {}", cache.display()), &cause))
    }
}

impl fmt::Debug for StoreAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StoreAddress").field(&self.location.url).finish()
    }
}

impl Door {
    /// Makes the store at `address` the current one, and the home if need be. Nothing is copied.
    ///
    /// This would hide the notes of a local store, so it is refused while there are any, unless `hide_local_notes`.
    /// Connecting to the current store again replaces its login.
    pub fn connect(home: &Path, address: &StoreAddress, hide_local_notes: bool, options: &DoorOptions) -> Result<Self> {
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
            return Self::open(&home, options);
        };
        let mut locks = Vec::new();
        if record.store.url.is_none() {
            let local = record.store.open(&home, &options.warnings)?.storage();
            let take_stock = |locks: &mut Vec<_>| {
                let mut inventory = Inventory::new();
                for vault in local.snapshot()?.vaults()? {
                    // Notes that were added by hand count too.
                    vault_over(local.clone(), &record, &options.warnings).held(&vault)?;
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
        Self::open(&home, options)
    }
}

fn would_hide(inventory: &Inventory) -> Error {
    let message = format!("this home's own store holds {} notes, which connecting would hide", inventory.count());
    let hint = "move them with `soulfs store migrate --to URL`, or pass --force to leave them in the retired store";
    Error::new(ErrorCode::InvalidConfig, message, hint)
}
