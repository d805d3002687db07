//! The backend suite, on each backend.

use soulfs_contract::backend_suite;
use soulfs_contract::backends::Backend;
use soulfs_door::vfs::Memory;
use soulfs_door::{Door, DoorOptions, Host, StoreChoice, VaultBackend, regex_engine};

const MEMORY: Backend = Backend {
    mount: |builder| (builder.mount("/m", Memory::new()), Box::new(())),
    is_native: false,
    engine: Some(regex_engine),
};

const HOST: Backend = Backend {
    mount: |builder| {
        let dir = tempfile::tempdir().unwrap();
        (builder.mount("/m", Host::rooted(&dir).unwrap()), Box::new(dir))
    },
    is_native: true,
    ..MEMORY
};

const VAULT: Backend = Backend {
    mount: |builder| {
        let (dir, name) = (tempfile::tempdir().unwrap(), "notes".parse().unwrap());
        let door = Door::create(&dir.path().join("home"), &StoreChoice::default(), &DoorOptions::default()).unwrap();
        door.vault().create_vault(&name).unwrap();
        (builder.mount("/m", VaultBackend::new(door.vault(), &name).unwrap()), Box::new(dir))
    },
    ..MEMORY
};

backend_suite!(memory, MEMORY);
backend_suite!(host, HOST);
backend_suite!(vault, VAULT);
