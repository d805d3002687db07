//! Moving to another store: copy while writers go on, then catch up and switch with every vault locked.

mod attempt;
mod copy;

use std::fs::File;
use std::path::PathBuf;

use soulfs_stores::disk::Lock;
use soulfs_vault::storage::{AsideState, Scope, Storage, Wait};
use soulfs_vault::{Capability, Request, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

pub(crate) use self::attempt::Attempt;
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

    fn copy(&self) -> Result<()> {
        let (from, to) = (self.old.store.storage(), self.new.storage());
        let vaults = from.snapshot()?.vaults()?;
        for vault in &vaults {
            to.create_vault(vault)?;
            if self.history {
                copy::copy_history(&*from, &*to, vault)?;
                if let (Opened::Delta(old), Opened::Delta(new)) = (&self.old.store, &self.new) {
                    new.copy_past_held(old, vault)?;
                }
            } else {
                copy::copy_notes(&*from, &*to, vault, self.actor)?;
            }
        }
        Ok(())
    }

    /// Attachments, and whatever else people keep beside the notes. Gives the names of what it leaves behind.
    fn copy_other_files(&self, vault: &VaultName) -> Result<Vec<String>> {
        let [from, to] =
            [&self.old.record.store, &self.target].map(|it| it.notes_dir(&self.door.home).join(vault.as_str()));
        if !from.is_dir() {
            return Ok(Vec::new());
        }
        let (attachments, left) = crate::ImportSource::other_files(&from, vault)?;
        for (path, file) in attachments {
            copy_attachment(&from.join(file), &to.join(path), true)?;
        }
        Ok(left.iter().map(|path| format!("{vault}/{path}")).collect())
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
            let is_settled = from.outside_changes(vault, &Scope::all())?.changes.is_empty()
                && from.set_aside(vault, AsideState::Held)?.is_empty();
            match copy::count_if_equal(&*from, &*to, vault)? {
                Some(count) if is_settled => notes += count,
                _ => return Ok(None),
            }
        }
        let same_vaults = from.snapshot()?.vaults()? == vaults;
        Ok(same_vaults.then_some(notes))
    }
}
