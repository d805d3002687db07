//! The door: an open home, with its owner's upkeep.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::Path;

use soulfs_home::{DoorOptions, Home, StoreAddress, StoreChoice};
use soulfs_operations::{Caller, Layer};
use soulfs_upkeep::{
    BackedUp, Diagnosis, ImportOptions, ImportReport, ImportSource, MigrateOptions, Migration, Probed, Restored,
};
use soulfs_vault::{Request, VaultName};
use soulfs_vfs::Result;

/// An open home. Its notes are in [`vault`](Home::vault).
pub struct Door(pub(crate) Home);

impl Deref for Door {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.0
    }
}

impl Door {
    /// The notes and the home's upkeep, as far as `caller` may have them.
    #[doc(hidden)]
    pub fn open_for<'a>(&'a self, caller: Caller<'a>) -> Layer<'a> {
        self.0.open_for(caller).kept_by(self)
    }

    /// Opens an existing home. This reads the record and nothing else.
    pub fn open(home: &Path, options: &DoorOptions) -> Result<Self> {
        Home::open(home, options).map(Self)
    }

    /// Opens a home, first making it and its store if need be. An existing store must agree with `choice`.
    pub fn create(home: &Path, choice: &StoreChoice, options: &DoorOptions) -> Result<Self> {
        Home::create(home, choice, options).map(Self)
    }

    /// Where there is no home yet, refuses now what making `soul` or importing `source` would refuse once there is
    /// one, so that a failed start leaves nothing behind.
    pub fn check_before_create(
        home: &Path,
        choice: &StoreChoice,
        soul: Option<&VaultName>,
        source: Option<&ImportSource>,
    ) -> Result<()> {
        soulfs_upkeep::check_before_create(home, choice, soul, source)
    }

    /// Makes the store at `address` the current one, and the home if need be. Nothing is copied.
    ///
    /// This would hide the notes of a local store, so it is refused while there are any, unless `hide_local_notes`.
    /// Connecting to the current store again replaces its login.
    pub fn connect(home: &Path, address: &StoreAddress, hide_local_notes: bool, options: &DoorOptions) -> Result<Self> {
        soulfs_upkeep::connect(home, address, hide_local_notes, options).map(Self)
    }

    /// The home's folder, from the root.
    #[doc(hidden)]
    pub fn home(&self) -> &Path {
        self.dir()
    }

    /// Copies the notes of `source` into its vault, which is made if need be, and seals.
    ///
    /// A repeat brings in only what changed in the source, so an interrupted import is finished by running it again.
    /// `progress` gets the number of notes written and the number to write.
    pub fn import(
        &self,
        request: &Request,
        source: &ImportSource,
        options: &ImportOptions,
        progress: &mut dyn FnMut(usize, usize),
    ) -> Result<ImportReport> {
        soulfs_upkeep::import(self, request, source, options, progress)
    }

    /// Writes each note, byte for byte and all from one snapshot, below `dir`, and gives their number.
    ///
    /// If a file there has other bytes, nothing is written, unless `overwrite` is set.
    pub fn export(&self, vault: &VaultName, dir: &Path, overwrite: bool) -> Result<usize> {
        soulfs_upkeep::export(self, vault, dir, overwrite)
    }

    /// Copies everything to a new store, verifies it, and only then makes it current. The old one is left intact.
    ///
    /// Writers wait only for the last step, and then write to the new store. An interrupted migration can be repeated.
    pub fn migrate(&self, actor: &str, options: &MigrateOptions) -> Result<Migration> {
        soulfs_upkeep::migrate(self, actor, options)
    }

    /// Copies the home and its store to the empty folder `dir`. Writers wait only while it catches up with them.
    pub fn back_up(&self, dir: &Path) -> Result<BackedUp> {
        soulfs_upkeep::back_up(self, dir)
    }

    /// Makes `home` of a `backup`. A home that is there is refused, or with `replace` kept under another name.
    pub fn restore_backup(backup: &Path, home: &Path, replace: bool) -> Result<Restored> {
        soulfs_upkeep::restore_backup(backup, home, replace)
    }

    /// Loads every soul for every harness and preset, both ways, and fails unless each pair of digests agrees.
    pub fn probe(&self) -> Result<Vec<Probed>> {
        soulfs_upkeep::probe(self)
    }

    /// The harnesses for which the probe loads `soul`.
    #[doc(hidden)]
    pub fn harnesses_of(&self, soul: &VaultName) -> Result<BTreeSet<String>> {
        soulfs_upkeep::harnesses_of(self, soul)
    }

    /// Verifies that its user can use every file, the store against itself, and that every soul loads.
    pub fn doctor(&self) -> Result<Diagnosis> {
        soulfs_upkeep::doctor(self)
    }

    /// The part of [`doctor`](Self::doctor) that needs no open home: which of its files their user cannot use.
    pub fn check_permissions(home: &Path) -> Diagnosis {
        soulfs_upkeep::check_permissions(home)
    }

    /// The quick part of [`doctor`](Self::doctor): which souls do not load, which listed notes they lack, and which
    /// hand-made files no soul can get.
    pub fn check_identities(&self) -> Result<Diagnosis> {
        soulfs_upkeep::check_identities(self)
    }

    /// Rebuilds what is damaged, changing no note, and then looks again.
    pub fn repair(&self) -> Result<Diagnosis> {
        soulfs_upkeep::repair(self)
    }
}
