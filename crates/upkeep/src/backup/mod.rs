//! Backing a home up beside its writers, and restoring it.
//!
//! A backup is a folder. `home/` in it is a whole home with its store inside, and `backup.json`, which is written last,
//! lists each file with its SHA-256.

mod manifest;
mod mirror;
mod restore;

use std::fs;
use std::path::{Path, PathBuf};

use soulfs_home::files::{create_private_dir, unusable};
use soulfs_home::{Footprint, Generation, Home, Keyring, Location, Opened, PathRelation, Record, StoreKind};
use soulfs_home::{copies, lock_home, paths, redactions};
use soulfs_stores::DeltaStore;
use soulfs_vault::storage::{Storage, Wait};
use soulfs_vfs::{Error, ErrorCode, Result};

use self::manifest::Manifest;
use self::mirror::Mirror;
pub use self::restore::{Restored, restore_backup};
use crate::migrate::{copy_history, make_room_for_locks};
use crate::unfinished::lock_record;

/// The folder of a backup that holds the home.
const HOME: &str = "home";
/// The home's folder of pipes, which last only as long as their processes.
const RELAYS: &str = "relays";

/// What a backup holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BackedUp {
    /// The number of files.
    pub files: usize,
    /// Their size in bytes.
    pub bytes: u64,
    /// What lies outside the home and is not in it, a line each.
    pub left_out: Vec<String>,
}

/// Copies the home and its store to `dir`, which must be empty or missing. Writers wait only while it catches up.
pub fn back_up(home: &Home, dir: &Path) -> Result<BackedUp> {
    let _no_migration_or_rewrite = lock_record(home.dir(), Wait::Fully)?;
    let generation = home.generation()?;
    if let Opened::Remote(_) = generation.store {
        let hint = "run `soulfs backup` on the server, which has the notes and their history";
        return Err(Error::new(ErrorCode::UnsupportedCapability, "this home's store is on a server", hint));
    }
    let dir = paths::resolve(dir)?;
    check_target(home, &dir)?;
    create_private_dir(&dir)?;
    let copy = dir.join(HOME);
    let backed_up = Backup::new(home, &generation, &copy).and_then(Backup::run).and_then(|left_out| {
        let manifest = Manifest::of(&copy)?;
        manifest.save(&dir)?;
        Ok(BackedUp { files: manifest.count(), bytes: manifest.bytes(), left_out })
    });
    if backed_up.is_err() {
        // Without its manifest it could not be restored anyway.
        let _ = fs::remove_dir_all(&copy);
    }
    backed_up
}

fn check_target(home: &Home, dir: &Path) -> Result<()> {
    let is_in_a_store = Footprint::of(home.dir())?.path_relation(dir)? == Some(PathRelation::Inside);
    if is_in_a_store || dir.starts_with(paths::resolve(home.dir())?) {
        return Err(unusable(
            dir,
            "lies inside what is to be backed up",
            "choose a folder outside the home and its store",
        ));
    }
    if !is_empty_or_missing(dir)? {
        return Err(unusable(dir, "is not empty", "give each backup a new folder"));
    }
    Ok(())
}

fn is_empty_or_missing(dir: &Path) -> Result<bool> {
    match fs::read_dir(dir) {
        Ok(mut entries) => Ok(entries.next().is_none()),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(true),
        Err(cause) => Err(Error::io(format!("read {}", dir.display()), &cause)),
    }
}

/// One backup under way.
struct Backup<'a> {
    home: &'a Home,
    generation: &'a Generation,
    /// The copy of the home.
    copy: &'a Path,
    /// Where the copy has its store.
    store: Location,
    mirror: Mirror,
}

impl<'a> Backup<'a> {
    fn new(home: &'a Home, generation: &'a Generation, copy: &'a Path) -> Result<Self> {
        let original = &generation.record.store;
        let is_in_home = original.url.is_none() && is_within_home(original);
        let mut store = original.clone();
        if !is_in_home {
            let names = (generation.record.generation + 1..).map(|number| format!("store-{number}"));
            let free_name = names.into_iter().find(|name| !home.dir().join(name).exists()).unwrap_or_default();
            let kind = if original.url.is_some() { StoreKind::Delta } else { original.kind };
            store = Location::new(kind, copy, None, &free_name)?;
        }

        // The copies are made again when they are needed, and a live database is copied through SQLite.
        let mut skipped = copies::folders(home.dir())?;
        skipped.push(home.dir().join(RELAYS));
        if original.kind == StoreKind::Delta {
            skipped.extend(DeltaStore::database_files(&original.path(home.dir())));
        }
        // The owner may keep a setting, or a part of the store, elsewhere by a link.
        let mut followed = original.footprint(home.dir());
        followed.extend(entries_of(home.dir())?);
        Ok(Self { home, generation, copy, store, mirror: Mirror::new(skipped, followed) })
    }

    /// Gives what it has left out.
    fn run(mut self) -> Result<Vec<String>> {
        let storage = self.generation.store.storage();
        make_room_for_locks(storage.snapshot()?.vaults()?.len())?;
        // Most is copied while everyone goes on.
        self.copy_files()?;
        self.catch_up(&*storage)?;
        for history in soulfs_changes::projects(self.home.dir()) {
            let (folder, _lock) = history.hold_still()?;
            self.mirror
                .update(&folder, &self.copy.join(folder.strip_prefix(self.home.dir()).unwrap_or(Path::new(""))))?;
        }
        let mut left_out = self.point_record_at_copy()?;
        let elsewhere = self.generation.record.retired.iter().filter(|old| old.url.is_some() || !is_within_home(old));
        left_out.extend(elsewhere.map(|old| format!("the retired store at {}", old.place(self.home.dir()))));
        Ok(left_out)
    }

    fn copy_files(&mut self) -> Result<()> {
        let original = &self.generation.record.store;
        let is_elsewhere = original.url.is_none() && !is_within_home(original);
        let store_copy = self.store.path(self.copy);
        self.mirror.update_but_for(self.home.dir(), self.copy, is_elsewhere.then_some(&store_copy))?;
        if is_elsewhere {
            self.mirror.update(&original.path(self.home.dir()), &store_copy)?;
        }
        Ok(())
    }

    /// Copies what has changed, with no sync or write under way. The locks are taken in the order that a sync has.
    fn catch_up(&mut self, storage: &dyn Storage) -> Result<()> {
        let syncer = self.home.syncer()?;
        let _no_syncs = syncer.peers().iter().map(|peer| syncer.lock(peer)).collect::<Result<Vec<_>>>()?;
        let _no_new_vaults = lock_home(self.home.dir())?;
        if let Opened::Postgres(_) = self.generation.store {
            self.copy_files()?;
            return self.copy_database();
        }
        let vaults = storage.snapshot()?.vaults()?;
        let _no_writers = vaults.iter().map(|vault| storage.lock(vault, Wait::Fully)).collect::<Result<Vec<_>>>()?;
        let Opened::Delta(store) = &self.generation.store else { return self.copy_files() };
        let _no_seals = store.hold_history_still()?;
        self.copy_files()?;
        store.copy_database_to(&self.store.path(self.copy))
    }

    /// Replays a database's batches into a delta store. Each vault is as it was after one of its batches.
    fn copy_database(&self) -> Result<()> {
        self.store.create(self.copy)?;
        let (old, new) =
            (&self.generation.store, &self.store.open_with(self.copy, &self.home.options().warnings, false)?);
        let vaults = old.storage().snapshot()?.vaults()?;
        vaults.iter().try_for_each(|vault| new.storage().create_vault(vault))?;
        copy_history(old, new)?;
        if let Opened::Delta(new) = new {
            for vault in &vaults {
                new.set_first_cursor(vault, old.storage().snapshot()?.cursors(vault)?.first)?;
            }
            new.seal(None)?;
        }
        for notice in redactions::read(self.home.dir(), old)? {
            redactions::add(self.copy, new, &notice)?;
        }
        Keyring { home: self.copy, store: new }.replace_with(Keyring { home: self.home.dir(), store: old }.list()?)
    }

    /// Has the copy's record name the store that is inside it. Gives what that store lacks.
    fn point_record_at_copy(&self) -> Result<Vec<String>> {
        let record: &Record = &self.generation.record;
        if let Opened::Postgres(database) = &self.generation.store {
            record.switch(self.copy, &self.store, None)?;
            return Ok(database.labels()?.iter().map(|label| format!("the database's label {label}")).collect());
        }
        if self.store.dir != record.store.dir {
            record.relocate(self.copy, &self.store.dir)?;
        }
        Ok(Vec::new())
    }
}

fn is_within_home(store: &Location) -> bool {
    Path::new(&store.dir).components().all(|part| matches!(part, std::path::Component::Normal(_)))
}

fn entries_of(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    entries.map_err(|cause| Error::io(format!("read {}", dir.display()), &cause))
}
