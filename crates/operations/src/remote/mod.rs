//! The remote store: another machine's `soulfs serve`, whose `Vault` makes every decision.

mod cache;
mod connecting;
mod http;
mod proxy;
mod server;
mod snapshot;
mod target;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use soulfs_stores::Login;
use soulfs_vault::storage::{
    Aside, AsideState, Content, ErasureWatch, Remote, Snapshot, Storage, Wait, Writer, only_on_the_server,
};
use soulfs_vault::{Capabilities, Capability, Revision, VaultName, Warnings};
use soulfs_vfs::Result;

use self::cache::Cache;
use self::http::HttpClient;
pub use self::http::{ERASED_HEADER, ServerUrl};
use self::server::Server;
use crate::history::Seal;
use crate::notes::{CreateVault, DescribeStore};

/// The store behind a server.
pub struct RemoteStore(Arc<Server>);

impl RemoteStore {
    /// The server at `url`, with its answers kept in the folder `cache`. Nothing is sent until it is used.
    pub fn open(url: &str, login: &Login, cache: Option<PathBuf>, warnings: Warnings) -> Result<Self> {
        let (client, cache) = (HttpClient::new(url, login)?, cache.map(Cache::new));
        Ok(Self(Arc::new(Server { client, cache, warnings, silent_since: Mutex::default() })))
    }

    /// Has `watch` hear of the server's last erasure with each answer. It must be called before the store is used.
    #[must_use]
    pub fn watched(mut self, watch: ErasureWatch) -> Self {
        if let Some(server) = Arc::get_mut(&mut self.0) {
            server.client.watch = watch;
        }
        self
    }

    /// The server's doctrine vault, from the server itself. This proves that the login works.
    pub fn doctrine(&self) -> Result<VaultName> {
        self.0.describe_store().map(|(traits, _)| traits.doctrine)
    }

    /// Its capabilities, to show to a person. Unlike [`Storage::capabilities`], it marks a copy and never guesses.
    pub fn known_capabilities(&self) -> Capabilities {
        let theirs = self.0.as_remote().send(&DescribeStore {}).inspect_err(|error| {
            self.0.warnings.warn(&format!("the server's own capabilities are not known: {}", error.message()));
        });
        with_own(|it| theirs.as_ref().is_ok_and(|theirs| theirs.capabilities.has(it)))
    }
}

fn with_own(server_has: impl Fn(Capability) -> bool) -> Capabilities {
    let has = |it: &Capability| matches!(it, Capability::OfflineReads | Capability::RemoteWrites) || server_has(*it);
    Capabilities::of(&Capability::ALL.iter().copied().filter(has).collect::<Vec<_>>())
}

impl Storage for RemoteStore {
    /// With no word from the server it claims them all, and leaves the refusal to the call that needs one.
    fn capabilities(&self) -> Capabilities {
        let theirs = self.0.capabilities();
        with_own(|it| theirs.is_none_or(|theirs| theirs.has(it)))
    }

    fn remote(&self) -> Option<Arc<dyn Remote>> {
        Some(self.0.clone())
    }

    fn snapshot(&self) -> Result<Box<dyn Snapshot>> {
        Ok(Box::new(snapshot::View::new(&self.0)))
    }

    fn create_vault(&self, vault: &VaultName) -> Result<()> {
        self.0.as_remote().send(&CreateVault { vault: vault.clone() }).map(drop)
    }

    fn lock(&self, _vault: &VaultName, _wait: Wait) -> Result<Box<dyn Writer>> {
        Err(only_on_the_server())
    }

    fn read_unchanged(&self, vault: &VaultName, path: &str) -> Result<Option<Content<'static>>> {
        self.0.note(&vault.note(path)?).map(Some)
    }

    fn set_aside(&self, _vault: &VaultName, _state: AsideState) -> Result<Vec<Aside>> {
        Err(only_on_the_server())
    }

    fn aside_bytes(&self, _revision: &Revision) -> Result<Vec<u8>> {
        Err(only_on_the_server())
    }

    fn seal(&self, label: Option<&str>) -> Result<u64> {
        Ok(self.0.as_remote().send(&Seal { label: label.map(str::to_owned) })?.sealed)
    }
}
