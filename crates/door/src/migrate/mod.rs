//! Moving to another store: copy while writers go on, then catch up and switch with every vault locked.

mod attempt;
mod copy;
mod retired;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use soulfs_stores::DeltaStore;
use soulfs_stores::disk::{self, Lock};
use soulfs_vault::storage::{AsideState, Scope, Storage, Wait, everything};
use soulfs_vault::{Capability, Request, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

pub(crate) use self::attempt::Attempt;
pub(crate) use self::retired::Inventory;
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
        let (target, attempt) = self.claim_target(&old.record, options, history)?;
        target.create(&self.home)?;
        let new = target.open(&self.home, &self.options.warnings)?;
        let migration = Move { door: self, actor, old: &old, target, new, history }.run()?;
        attempt.finish(&self.home);
        Ok(migration)
    }

    fn claim_target(&self, record: &Record, options: &MigrateOptions, history: bool) -> Result<(Location, Attempt)> {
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
            let attempt = Attempt::new(record, &target, history);
            let is_repeat = earlier.as_ref().is_some_and(|earlier| attempt.repeats(earlier, &self.home));
            let problem = if taken.path_relation(&target.path(&self.home))?.is_some() {
                "overlaps the current store or a retired one"
            } else if !is_repeat && !target.contents(&self.home)?.is_empty() {
                "is not empty"
            } else {
                return Ok((target, attempt.begin(&self.home, record, earlier.as_ref())?));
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
        self.copy()?;
        self.verify()?;
        for _ in 0..ROUNDS {
            self.door.check_nothing_held()?;
            // As late as can be without making writers wait for it.
            let vaults = self.old.store.storage().snapshot()?.vaults()?;
            let left = vaults.iter().map(|vault| self.copy_other_files(vault)).collect::<Result<Vec<_>>>()?.concat();
            if let Some(migration) = self.try_switch()? {
                if !left.is_empty() {
                    self.door.options.warnings.warn(&format!("these stay only in the old store:{}", listing(&left)));
                }
                return Ok(migration);
            }
        }
        let message = "files kept being edited by hand, so the old store is still the current one";
        Err(Error::new(ErrorCode::Busy, message, "close the editor and migrate again"))
    }

    /// The old store and the new, if history is to come along.
    fn histories(&self) -> Option<(&DeltaStore, &DeltaStore)> {
        match (&self.old.store, &self.new) {
            (Opened::Delta(old), Opened::Delta(new)) if self.history => Some((old, new)),
            _ => None,
        }
    }

    fn copy(&self) -> Result<()> {
        let (from, to) = (self.old.store.storage(), self.new.storage());
        let vaults = from.snapshot()?.vaults()?;
        vaults.iter().try_for_each(|vault| to.create_vault(vault))?;
        let Some((old, new)) = self.histories() else {
            return vaults.iter().try_for_each(|vault| copy::copy_notes(&*from, &*to, vault, self.actor));
        };
        copy::copy_history(old, new)?;
        vaults
            .iter()
            .try_for_each(|vault| new.copy_past_held(old, vault).and_then(|()| new.copy_first_cursor(old, vault)))
    }

    /// Attachments, and whatever else people keep beside the notes. Gives the names of what it leaves behind.
    fn copy_other_files(&self, vault: &VaultName) -> Result<Vec<String>> {
        let [from, to] =
            [&self.old.record.store, &self.target].map(|it| it.notes_dir(&self.door.home).join(vault.as_str()));
        if !from.is_dir() {
            return Ok(Vec::new());
        }
        let (attachments, mut left) = crate::ImportSource::other_files(&from, vault)?;
        let mut copies = Vec::new();
        for (path, file) in attachments {
            if copy_attachment(&from.join(file), &to.join(&path), true)? {
                copies.push(to.join(path));
            } else {
                left.push(path);
            }
        }
        // A killed attempt may have left these notes unsynced, and this one has passed over them as present.
        if let Opened::Folder(store) = &self.new {
            copies.extend(store.snapshot()?.list(vault, &everything())?.iter().map(|note| to.join(&note.path)));
        }
        self.sync(&copies)?;
        Ok(left.iter().map(|path| format!("{vault}/{path}")).collect())
    }

    /// Syncs files of the new store and the folders above them, so that none can be less durable than the switch.
    fn sync(&self, files: &[PathBuf]) -> Result<()> {
        let root = self.target.notes_dir(&self.door.home);
        let with_folders = || {
            let all = files.iter().flat_map(|file| file.ancestors().take_while(|it| *it != root));
            Ok(all.collect::<BTreeSet<_>>().into_iter().map(Path::to_owned).collect())
        };
        disk::sync_many(&root, files.len(), with_folders).map_err(|cause| Error::io("sync the new store", &cause))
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
        let _no_new_vaults_or_labels = lock_home(home)?;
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
        let tags_left = self.histories().map_or(Ok(Vec::new()), |(old, new)| new.copy_labels(old))?;
        let Some(inventory) = self.inventory_if_caught_up(&locked)? else { return Ok(None) };
        if to.snapshot()?.vaults()? != locked {
            return Err(copy::outdated("a vault"));
        }
        inventory.save(home, &now.record.store)?;
        now.record.switch(home, &self.target)?;
        if !tags_left.is_empty() {
            self.door
                .options
                .warnings
                .warn(&format!("these git tags stay only in the old store:{}", listing(&tags_left)));
        }
        Ok(Some(Migration { vaults: locked.len(), notes: inventory.count(), history: self.history }))
    }

    fn inventory_if_caught_up(&self, vaults: &[VaultName]) -> Result<Option<Inventory>> {
        let (from, to) = (self.old.store.storage(), self.new.storage());
        let mut inventory = Inventory::new();
        for vault in vaults {
            let is_settled = from.outside_changes(vault, &Scope::all())?.changes.is_empty()
                && from.set_aside(vault, AsideState::Held)?.is_empty();
            match copy::list_if_equal(&*from, &*to, vault)? {
                Some(notes) if is_settled => inventory.add(vault, &notes),
                _ => return Ok(None),
            }
        }
        let same_vaults = from.snapshot()?.vaults()? == vaults;
        Ok(same_vaults.then_some(inventory))
    }
}
