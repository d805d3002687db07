//! Making and opening a home.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use soulfs_operations::{Caller, Layer, Rights, Site};
use soulfs_search::Index;
use soulfs_vault::{Identity, Vault, Warnings};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::current::{Current, Generation, lock_home};
use crate::files::{create_private_dir, unusable};
use crate::paths;
use crate::record::Record;
use crate::store::{Location, Opened, StoreInfo, StoreKind};
use crate::syncing::Syncer;

/// SQLite opens no longer path than 512 bytes, and a card repeats the home's.
const HOME_BYTES: usize = 400;

/// How to open a home.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DoorOptions {
    /// Where warnings go.
    pub warnings: Warnings,
    /// The path of the `soulfs` binary, for the command on a card. Without it, the command relies on `PATH`.
    pub program: Option<PathBuf>,
}

/// Which store to make.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StoreChoice {
    /// Its kind; delta unless given.
    pub kind: Option<StoreKind>,
    /// Its folder; one inside the home unless given.
    pub dir: Option<PathBuf>,
}

impl StoreChoice {
    /// Where the store would be in `home`.
    #[doc(hidden)]
    pub fn location(&self, home: &Path) -> Result<Location> {
        Location::new(self.kind.unwrap_or_default(), home, self.dir.as_deref(), "store")
    }
}

/// An open home.
#[derive(Clone)]
pub struct Home {
    dir: PathBuf,
    options: DoorOptions,
    current: Arc<Current>,
    vault: Vault,
}

impl Home {
    /// Opens an existing home. This reads the record and nothing else.
    pub fn open(home: &Path, options: &DoorOptions) -> Result<Self> {
        let home = checked_home(home)?;
        let current = Current::open(&home, &options.warnings, options.program.clone())?;
        let vault = current.generation()?.record.vault_over(current.clone(), &options.warnings);
        Ok(Self { dir: home, options: options.clone(), current, vault })
    }

    /// Opens a home, first making it and its store if need be. An existing store must agree with `choice`.
    pub fn create(home: &Path, choice: &StoreChoice, options: &DoorOptions) -> Result<Self> {
        let home = checked_home(home)?;
        let wanted = choice.location(&home)?;
        if Record::read(&home)?.is_none() {
            if home.join("store-2").exists() && choice.dir.is_none() {
                let hint = "restore record.toml, or name the newest store with --store and --store-dir";
                return Err(unusable(&home, "has several stores and no record of which is current", hint));
            }
            wanted.check_usable(&home)?;
            create_private_dir(&home)?;
            let _lock = lock_home(&home)?;
            if Record::read(&home)?.is_none() {
                wanted.create(&home)?;
                Record::write_first(&home, &wanted, None)?;
            }
        }
        let opened = Self::open(&home, options)?;
        let store = opened.generation()?.record.store.clone();
        let elsewhere =
            choice.dir.is_some() && paths::resolve(&store.path(&home))? != paths::resolve(&wanted.path(&home))?;
        if elsewhere || choice.kind.is_some_and(|kind| kind != store.kind) {
            let why = format!("already has a {} store, in {}", store.kind.as_str(), store.place(&home));
            return Err(unusable(&home, &why, "leave out --store and --store-dir, or use `soulfs store migrate`"));
        }
        Ok(opened)
    }

    /// The notes. It follows the record, so it stays usable across a migration or a change of settings.
    pub fn vault(&self) -> &Vault {
        &self.vault
    }

    /// The notes, as far as `caller` may have them.
    #[doc(hidden)]
    pub fn open_for<'a>(&'a self, caller: Caller<'a>) -> Layer<'a> {
        Layer::new(self, &self.vault, caller)
    }

    /// This home, where only the vaults that `rights` let one read exist, and writes are recorded as those of `token`.
    #[doc(hidden)]
    pub fn narrowed_to(&self, token: &str, rights: Rights) -> Self {
        let vault = self.vault.clone().seen_by(move |name| rights.may_read(name)).through(token);
        Self { vault, ..self.clone() }
    }

    /// The home's folder, from the root.
    #[doc(hidden)]
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// How it was opened.
    #[doc(hidden)]
    pub fn options(&self) -> &DoorOptions {
        &self.options
    }

    /// The record as it is now, and the store that it names.
    #[doc(hidden)]
    pub fn generation(&self) -> Result<Arc<Generation>> {
        self.current.generation()
    }

    /// What syncs it with its peers, as the record now names them.
    #[doc(hidden)]
    pub fn syncer(&self) -> Result<Syncer> {
        Ok(self.current.syncer(self.generation()?))
    }

    /// Which store is current, and where it is.
    pub fn store(&self) -> Result<StoreInfo> {
        let generation = self.generation()?;
        let Record { store, retired, .. } = &generation.record;
        Ok(StoreInfo {
            kind: store.kind,
            generation: generation.record.generation,
            dir: store.kind.is_local().then(|| store.path(&self.dir)),
            url: store.url.clone(),
            notes_dir: store.notes_dir(&self.dir),
            capabilities: match &generation.store {
                Opened::Remote(server) => server.known_capabilities(),
                store => store.storage().capabilities(),
            },
            retired: retired.iter().map(|it| (it.kind, it.place(&self.dir))).collect(),
        })
    }

    /// How many batches git has yet to get; `None` for a store without git.
    pub fn unsealed(&self) -> Result<Option<u64>> {
        match &self.generation()?.store {
            Opened::Delta(store) => store.unsealed().map(Some),
            _ => Ok(None),
        }
    }

    /// If any read since the last call came from a cache because its server was out of reach, the age of the oldest.
    pub fn take_offline_age(&self) -> Option<Duration> {
        self.options.warnings.take_offline_age()
    }
}

impl Site for Home {
    fn index(&self) -> Result<Arc<Index>> {
        Ok(Arc::clone(self.generation()?.search_index(&self.dir)))
    }

    fn notes_dir(&self) -> Result<Option<PathBuf>> {
        Ok(self.generation()?.record.store.notes_dir(&self.dir))
    }

    fn old_roots(&self, identity: &Identity) -> Result<Vec<String>> {
        Ok(self.generation()?.record.old_roots(identity).into_spellings())
    }
}

/// `home` from the root, unless it cannot be a home's path.
pub fn checked_home(home: &Path) -> Result<PathBuf> {
    let home = paths::absolute(home)?;
    if home.to_str().is_none_or(|text| text.len() > HOME_BYTES || text.contains(char::is_control)) {
        let message = format!("{home:?} is longer than {HOME_BYTES} bytes, or is not one line of UTF-8");
        return Err(Error::new(ErrorCode::InvalidPath, message, "choose another folder for the home"));
    }
    Ok(home)
}
