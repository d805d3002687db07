//! The address of a store that is reached over a network, and its login.

use std::fmt;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use soulfs_operations::{RemoteStore, ServerUrl};
use soulfs_stores::{Login, PostgresStore, PostgresUrl, Variables};
use soulfs_vault::storage::Storage;
use soulfs_vault::{VaultName, Warnings};
use soulfs_vfs::{Error, Result};

use crate::peer::SyncPeer;
use crate::store::{Location, StoreKind};
use crate::{paths, secrets};

/// Where a server or a database is, and how to log in. Its `Debug` shows no secret.
#[derive(Clone)]
pub struct StoreAddress {
    #[doc(hidden)]
    pub location: Location,
    login: Login,
}

impl StoreAddress {
    /// The `http://` or `https://` URL of a `soulfs serve`, or a `postgres://` one, which may hold a password.
    pub fn new(url: &str) -> Result<Self> {
        if is_database(url) {
            return Self::of_database(PostgresUrl::parse(url)?);
        }
        let location = Location::at_url(StoreKind::Remote, ServerUrl::parse(url)?.base);
        Ok(Self { location, login: Login::default() })
    }

    /// [`new`](Self::new), where a database's URL is completed as psql would, from `variable` and the password file.
    #[doc(hidden)]
    pub fn completed(url: &str, variable: Variables<'_>, warnings: &Warnings) -> Result<Self> {
        if is_database(url) {
            Self::of_database(PostgresUrl::completed(url, variable, warnings)?)
        } else {
            Self::new(url)
        }
    }

    fn of_database(PostgresUrl { public, password, ca_file }: PostgresUrl) -> Result<Self> {
        let location = Location::at_url(StoreKind::Postgres, public);
        let address = Self { location, login: Login { secret: password, ca: None } };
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
        let pem = fs::read(paths::absolute(file)?).map_err(|it| Error::io(format!("read {}", file.display()), &it))?;
        self.login.ca = Some(String::from_utf8_lossy(&pem).into_owned());
        Ok(self)
    }

    /// Proves the login, and makes a database's schema if need be. Gives the store, and a server's doctrine.
    #[doc(hidden)]
    pub fn reach(&self, warnings: &Warnings) -> Result<(Arc<dyn Storage>, Option<VaultName>)> {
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

    /// Keeps the login for syncing with `peer`.
    #[doc(hidden)]
    pub fn save_login_for(&self, home: &Path, peer: &SyncPeer) -> Result<()> {
        secrets::write(&peer.login_file(home), &self.login)
    }

    /// What was cached with another login is not this one's to see.
    #[doc(hidden)]
    pub fn save_login(&self, home: &Path) -> Result<()> {
        secrets::write(&self.location.login_file(home), &self.login)?;
        let cache = self.location.cache_dir(home);
        soulfs_stores::disk::if_present(fs::remove_dir_all(&cache))
            .map(drop)
            .map_err(|cause| Error::io(format!("remove {}", cache.display()), &cause))
    }
}

fn is_database(url: &str) -> bool {
    url.trim_start().starts_with("postgres")
}

impl fmt::Debug for StoreAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StoreAddress").field(&self.location.url).finish()
    }
}
