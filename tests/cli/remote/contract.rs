//! The behaviour suite of every store, through a `serve` process and on PostgreSQL.

use std::cell::RefCell;

use soulfs_contract::{Fixture, storage_suite};
use soulfs_door::{Capabilities, Capability, Vault};
use soulfs_vault::VaultOptions;

use super::served::{CLUSTER, Served};
use crate::support::Scratch;

fn set_doctrine(home: &Scratch, options: &VaultOptions) {
    home.replace_in_record("doctrine = \"shared\"", &format!("doctrine = \"{}\"", options.doctrine));
}

struct Remote {
    servers: RefCell<Vec<Served>>,
    homes: RefCell<Vec<Scratch>>,
    home: Scratch,
    token: String,
}

impl Fixture for Remote {
    fn create() -> Self {
        let home = Scratch::new();
        let token = home.token("suite --all");
        Self { servers: RefCell::new(vec![Served::start(&home)]), homes: RefCell::default(), home, token }
    }

    fn open(&self, options: VaultOptions) -> Vault {
        let mut url = self.servers.borrow()[0].url.clone();
        // The doctrine is the server's to choose, so another one takes another server on the same store.
        if options.doctrine != VaultOptions::default().doctrine {
            set_doctrine(&self.home, &options);
            url.clone_from(&self.servers.borrow_mut().push_mut(Served::start(&self.home)).url);
        }
        self.homes.borrow_mut().push_mut(Scratch::connected(&url, &self.token)).door().vault().clone()
    }
}

struct Postgres {
    url: String,
    homes: RefCell<Vec<Scratch>>,
}

impl Fixture for Postgres {
    fn create() -> Self {
        Self { url: CLUSTER.database(), homes: RefCell::default() }
    }

    fn open(&self, options: VaultOptions) -> Vault {
        let home = Scratch::connected(&self.url, "");
        set_doctrine(&home, &options);
        self.homes.borrow_mut().push_mut(home).door().vault().clone()
    }
}

storage_suite!(served, Remote);
storage_suite!(postgres, Postgres, ignore = "needs PostgreSQL");

/// The suite trusts these, so a store that dropped one would otherwise pass on refusals alone.
#[test]
fn a_client_has_its_servers_capabilities_and_two_of_its_own() {
    assert_eq!(Remote::create().open(VaultOptions::default()).capabilities(), Capabilities::of(Capability::ALL));
    let home = Scratch::with_soul("folder", &[]);
    let (token, server) = (home.token("laptop --all"), Served::start(&home));
    let client = Scratch::connected(&server.url, &token);
    let own = Capabilities::of(&[Capability::OfflineReads, Capability::RemoteWrites]);
    assert_eq!(client.door().vault().capabilities(), own);
    client.line("history soul://ada/Ada.md").fails("unsupported_capability");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres_has_every_capability_but_offline_reads() {
    let declared = Postgres::create().open(VaultOptions::default()).capabilities();
    assert!(Capability::ALL.iter().all(|&it| declared.has(it) == (it != Capability::OfflineReads)));
}
