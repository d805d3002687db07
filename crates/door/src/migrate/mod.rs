//! Moving to another store: copy while writers go on, then catch up and switch with every vault locked.

mod copy;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use soulfs_stores::disk::{self, Lock};
use soulfs_vault::storage::{Scope, Storage, Wait};
use soulfs_vault::{Capability, Request, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::current::{Generation, lock_home};
use crate::door::vault_over;
use crate::import::{copy_attachment, listing};
use crate::record::Record;
use crate::store::{Location, Opened, unusable};
use crate::{Door, Footprint, StoreKind};

/// How often to catch up again when an editor keeps saving.
const ROUNDS: usize = 10;

/// Where to migrate.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MigrateOptions {
    /// The kind of the new store.
    pub to: StoreKind,
    /// Its folder, which must be empty; a new one inside the home unless given.
    pub dir: Option<PathBuf>,
    /// Copy only the current notes. Needed when the new store keeps no history and the old one does.
    pub drop_history: bool,
}

/// What a migration moved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Migration {
    /// The number of vaults.
    pub vaults: usize,
    /// The number of notes.
    pub notes: usize,
    /// Whether history came along.
    pub history: bool,
}

/// A migration that has begun. It lets a repeat go on in the folder that an interrupted one filled.
#[derive(Serialize, Deserialize, PartialEq)]
pub(crate) struct Attempt {
    format: u64,
    generation: u64,
    kind: String,
    pub(crate) dir: String,
    history: bool,
}

impl Attempt {
    fn file(home: &Path) -> PathBuf {
        home.join("migration.json")
    }

    pub(crate) fn read(home: &Path) -> Result<Option<Self>> {
        let file = Self::file(home);
        let bytes =
            disk::if_present(fs::read(&file)).map_err(|it| Error::io(format!("read {}", file.display()), &it))?;
        let unknown =
            || unusable(&file, "is not in a format that this soulfs knows", "upgrade soulfs, or remove the file");
        let parse = |bytes: Vec<u8>| serde_json::from_slice(&bytes).ok().filter(|it: &Self| it.format == 1);
        bytes.map(|bytes| parse(bytes).ok_or_else(unknown)).transpose()
    }

    fn write(&self, home: &Path) -> Result<()> {
        let written = disk::replace_durably(&Self::file(home), serde_json::json!(self).to_string().as_bytes());
        written.map_err(|cause| Error::io(format!("write in {}", home.display()), &cause))
    }
}

/// One migration under way.
struct Move<'a> {
    door: &'a Door,
    actor: &'a str,
    old: &'a Generation,
    target: Location,
    new: Opened,
    history: bool,
}

impl Door {
    /// Copies everything to a new store, verifies it, and only then makes it current. The old one is left intact.
    ///
    /// Writers wait only for the last step, and then write to the new store. An interrupted migration can be repeated.
    pub fn migrate(&self, actor: &str, options: &MigrateOptions) -> Result<Migration> {
        Request::new(actor)?.validate()?;
        let record = File::open(Record::file(&self.home)).map_err(|cause| Error::io("read the record", &cause))?;
        let _only_migration = Lock::exclusive(record, Wait::No, "the record, for a migration")?;
        let old = self.current.generation()?;
        let has_history = old.store.storage().capabilities().has(Capability::DurableHistory);
        if has_history && options.to == StoreKind::Folder && !options.drop_history {
            let hint = "pass --drop-history to move the current notes only; the old store keeps the history";
            return Err(Error::new(ErrorCode::UnsupportedCapability, "a folder store keeps no history", hint)
                .with("capability", Capability::DurableHistory.as_str()));
        }
        let history = has_history && !options.drop_history;
        self.check_nothing_held()?;
        let target = self.claim_target(&old.record, options, history)?;
        target.create(&self.home)?;
        let new = target.open(&self.home, &self.options.warnings)?;
        let migration = Move { door: self, actor, old: &old, target, new, history }.run()?;
        let _ = fs::remove_file(Attempt::file(&self.home));
        Ok(migration)
    }

    fn claim_target(&self, record: &Record, options: &MigrateOptions, history: bool) -> Result<Location> {
        if options.to == record.store.kind && options.dir.is_none() {
            let why = format!("already has a {} store", options.to.as_str());
            return Err(unusable(&self.home, &why, "to move it elsewhere, give --store-dir"));
        }
        let earlier = Attempt::read(&self.home)?;
        let taken =
            Footprint::of_folders(&record.stores().flat_map(|it| it.footprint(&self.home)).collect::<Vec<_>>())?;
        let mut number = record.generation;
        loop {
            number += 1;
            let target = Location::new(options.to, &self.home, options.dir.as_deref(), &format!("store-{number}"))?;
            let (kind, dir) = (target.kind.as_str().to_owned(), target.dir.clone());
            let attempt = Attempt { format: 1, generation: record.generation, kind, dir, history };
            let problem = if taken.path_relation(&target.path(&self.home))?.is_some() {
                "overlaps the current store or a retired one"
            } else if earlier.as_ref() != Some(&attempt) && !target.contents(&self.home)?.is_empty() {
                "is not empty"
            } else {
                return attempt.write(&self.home).map(|()| target);
            };
            if options.dir.is_some() || number > record.generation + 100 {
                return Err(unusable(&target.path(&self.home), problem, "choose a new, empty folder with --store-dir"));
            }
        }
    }

    /// Adopts the old store's outside changes. Held ones would be left behind unseen, so they stop the move.
    fn check_nothing_held(&self) -> Result<()> {
        let mut held = Vec::new();
        for vault in self.vault().vaults()? {
            held.extend(self.vault().held(&vault)?.into_iter().map(|held| held.id));
        }
        if held.is_empty() {
            return Ok(());
        }
        let message = format!("held changes cannot move to another store:{}", listing(&held));
        Err(Error::new(ErrorCode::Unsupported, message, "accept or discard them first; see `soulfs held`")
            .with("held", held))
    }
}

impl Move<'_> {
    fn run(&self) -> Result<Migration> {
        let vaults = self.copy()?;
        vaults.iter().try_for_each(|vault| self.copy_other_files(vault))?;
        self.verify()?;
        for _ in 0..ROUNDS {
            self.door.check_nothing_held()?;
            if let Some(migration) = self.try_switch()? {
                return Ok(migration);
            }
        }
        let message = "files kept being edited by hand, so the old store is still the current one";
        Err(Error::new(ErrorCode::Busy, message, "close the editor and migrate again"))
    }

    fn copy(&self) -> Result<Vec<VaultName>> {
        let (from, to) = (self.old.store.storage(), self.new.storage());
        let vaults = from.snapshot()?.vaults()?;
        for vault in &vaults {
            to.create_vault(vault)?;
            if self.history {
                copy::copy_history(&*from, &*to, vault)?;
            } else {
                copy::copy_notes(&*from, &*to, vault, self.actor)?;
            }
        }
        Ok(vaults)
    }

    /// Attachments, and whatever else people keep beside the notes.
    fn copy_other_files(&self, vault: &VaultName) -> Result<()> {
        let [from, to] =
            [&self.old.record.store, &self.target].map(|it| it.notes_dir(&self.door.home).join(vault.as_str()));
        if !from.is_dir() {
            return Ok(());
        }
        let (attachments, left) = crate::ImportSource::other_files(&from, vault)?;
        for (path, file) in attachments {
            copy_attachment(&from.join(file), &to.join(path), true)?;
        }
        if !left.is_empty() {
            self.door.options.warnings.warn(&format!("these stay only in the old store's {vault}:{}", listing(&left)));
        }
        Ok(())
    }

    /// Reads every revision back from the new store.
    fn verify(&self) -> Result<()> {
        if let Opened::Delta(store) = &self.new {
            store.seal(None)?;
            store.verify()?.into_iter().next().map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    /// `None` if an editor saved meanwhile, which no lock prevents.
    fn try_switch(&self) -> Result<Option<Migration>> {
        let (home, from, to) = (&self.door.home, self.old.store.storage(), self.new.storage());
        let _no_new_vaults = lock_home(home)?;
        let locked = from.snapshot()?.vaults()?;
        let _no_writers = locked.iter().map(|vault| from.lock(vault, Wait::Fully)).collect::<Result<Vec<_>>>()?;
        self.copy()?;
        let now = self.door.current.generation()?;
        if !self.old.names_same_store(&now.record) {
            return Err(Error::new(ErrorCode::Busy, "the record changed during the migration", "migrate again"));
        }
        for vault in &locked {
            if !to.outside_changes(vault, &Scope::all())?.changes.is_empty() {
                return Err(copy::differs(vault, "a file"));
            }
        }
        let new_vault = vault_over(to.clone(), &now.record, &self.door.options.warnings);
        self.door.probe_store(&new_vault, &now.record, &self.target)?;
        let Some(notes) = self.count_if_caught_up(&locked)? else { return Ok(None) };
        now.record.switch(home, &self.target)?;
        Ok(Some(Migration { vaults: locked.len(), notes, history: self.history }))
    }

    fn count_if_caught_up(&self, vaults: &[VaultName]) -> Result<Option<usize>> {
        let (from, to) = (self.old.store.storage(), self.new.storage());
        let mut notes = 0;
        for vault in vaults {
            match copy::count_if_equal(&*from, &*to, vault)? {
                Some(count) if from.outside_changes(vault, &Scope::all())?.changes.is_empty() => notes += count,
                _ => return Ok(None),
            }
        }
        let same_vaults = from.snapshot()?.vaults()? == vaults;
        Ok(same_vaults.then_some(notes))
    }
}
