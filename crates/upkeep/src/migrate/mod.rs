//! Moving to another store: copy while writers go on, then catch up and switch with every vault locked.
//!
//! Between delta stores, the batches of all vaults are replayed in git's order. So they make the same commits, and each
//! label names the same one. If the target has batches or a vault that the old store has since lost, as after a repair,
//! the migration fails and needs an empty target.
//!
//! `store migrate --to URL --drop-history` moves the current notes to an empty server. `--to delta --drop-history`
//! copies back the vaults that the token may read, which must include the doctrine. History, tokens and old roots do
//! not move.

mod copy;
mod retired;
mod target;
mod through_server;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use soulfs_home::files::listing;
use soulfs_home::{Generation, Home, Keyring, Location, Opened, StoreAddress, StoreKind, lock_home};
use soulfs_stores::disk;
use soulfs_vault::storage::{AsideState, Scope, Storage, Wait, everything};
use soulfs_vault::{Capability, Request, VaultName};
use soulfs_vfs::{Error, ErrorCode, Result};

pub(crate) use self::copy::copy_history;
pub(crate) use self::retired::Inventory;
use self::target::{claim_address, claim_folder};
use self::through_server::{check_doctrine_comes_along, roots_in_force, warn_of_lost_roots};
use crate::import::{Attachment, copy_attachment};
use crate::probe::probe_store;
use crate::unfinished::lock_record;

/// How often to catch up again when an editor keeps saving.
const ROUNDS: usize = 10;
/// How many files the two stores may have open, besides the vaults' locks.
const OPEN_FILES: u64 = 96;

/// Where to migrate.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MigrateOptions {
    /// The kind of the new store.
    pub to: StoreKind,
    /// Its folder, which must be empty; a new one inside the home unless given.
    pub dir: Option<PathBuf>,
    /// An empty database or server to move to, in place of `to` and `dir`.
    pub address: Option<StoreAddress>,
    /// Copy only the current notes. Needed when the old store has history that cannot come along.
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
struct Migrating<'a> {
    home: &'a Home,
    actor: &'a str,
    old: &'a Generation,
    /// The old store, with no cache in front of it.
    source: Opened,
    target: Location,
    new: Opened,
    history: bool,
}

/// Copies everything to a new store, verifies it, and only then makes it current. The old one is left intact.
///
/// Writers wait only for the last step, and then write to the new store. An interrupted migration can be repeated.
pub fn migrate(home: &Home, actor: &str, options: &MigrateOptions) -> Result<Migration> {
    Request::new(actor)?.validate()?;
    let _only_migration = lock_record(home.dir(), Wait::No)?;
    let old = home.generation()?;
    let source = match &old.store {
        Opened::Remote(_) => old.record.store.open_with(home.dir(), &home.options().warnings, false)?,
        other => other.clone(),
    };
    let has_history = source.storage().capabilities().has(Capability::DurableHistory);
    let kinds = (old.record.store.kind, options.address.as_ref().map_or(options.to, StoreAddress::kind));
    let obstacle = match kinds {
        (_, StoreKind::Folder) => Some("a folder store keeps no history"),
        (StoreKind::Remote, _) | (_, StoreKind::Remote) => Some("history cannot be moved through a server"),
        _ => None,
    };
    if let Some(obstacle) = obstacle.filter(|_| has_history && !options.drop_history) {
        let hint = "pass --drop-history to move the current notes only; the old store keeps the history";
        return Err(Error::new(ErrorCode::UnsupportedCapability, obstacle, hint)
            .with("capability", Capability::DurableHistory.as_str()));
    }
    let history = has_history && !options.drop_history;
    make_room_for_locks(source.storage().snapshot()?.vaults()?.len())?;
    check_nothing_held(home)?;
    let mut roots = Vec::new();
    if let (StoreKind::Remote, _) | (_, StoreKind::Remote) = kinds {
        check_doctrine_comes_along(home, &*source.storage())?;
        roots = roots_in_force(home).unwrap_or_default();
    }
    let (target, attempt) = match &options.address {
        Some(address) => claim_address(home, &old.record, address, history)?,
        None => claim_folder(home, &old.record, options, history)?,
    };
    target.create(home.dir())?;
    let new = target.open_with(home.dir(), &home.options().warnings, false)?;
    let migration = Migrating { home, actor, old: &old, source, target, new, history }.run()?;
    attempt.finish(home.dir());
    warn_of_lost_roots(home, roots);
    Ok(migration)
}

/// Adopts the old store's outside changes. Held ones would be left behind unseen, so they stop the move.
fn check_nothing_held(home: &Home) -> Result<()> {
    let mut held = Vec::new();
    for vault in home.vault().vaults()? {
        held.extend(home.vault().held(&vault)?.into_iter().map(|held| held.id));
    }
    if held.is_empty() {
        return Ok(());
    }
    let message = format!("held changes cannot move to another store:{}", listing(&held));
    Err(Error::new(ErrorCode::Unsupported, message, "accept or discard them first; see `soulfs held`")
        .with("held", held))
}

/// Raises the limit on open files. The last step holds the lock of every vault, and each lock is an open file.
pub(crate) fn make_room_for_locks(vaults: usize) -> Result<()> {
    let needed = vaults as u64 + OPEN_FILES;
    // The rest is for vaults that are made meanwhile, and for histories of many packs.
    let allowed = disk::allow_open_files(needed + 1024);
    if allowed >= needed {
        return Ok(());
    }
    let message = format!("locking {vaults} vaults needs {needed} open files, and the limit is {allowed}");
    let hint = format!("raise the limit with `ulimit -n {needed}` in a new shell; nothing was changed");
    Err(Error::new(ErrorCode::LimitExceeded, message, hint).with("limit", allowed))
}

impl Migrating<'_> {
    fn run(&self) -> Result<Migration> {
        self.copy()?;
        self.verify()?;
        for _ in 0..ROUNDS {
            check_nothing_held(self.home)?;
            // As late as can be without making writers wait for it.
            let vaults = self.source.storage().snapshot()?.vaults()?;
            let mut left = vaults.iter().map(|it| self.copy_other_files(it)).collect::<Result<Vec<_>>>()?.concat();
            if let Some(notes) = self.old.record.store.notes_dir(self.home.dir()) {
                left.extend(disk::outside_every_vault(&notes)?);
            }
            if let Some(migration) = self.try_switch()? {
                if !left.is_empty() {
                    self.home.options().warnings.warn(&format!("these stay only in the old store:{}", listing(&left)));
                }
                return Ok(migration);
            }
        }
        let message = "files kept being edited by hand, so the old store is still the current one";
        Err(Error::new(ErrorCode::Busy, message, "close the editor and migrate again"))
    }

    /// Brings the new store up to date with the old one.
    fn copy(&self) -> Result<()> {
        let (from, to) = (self.source.storage(), self.new.storage());
        let vaults = from.snapshot()?.vaults()?;
        vaults.iter().try_for_each(|vault| to.create_vault(vault))?;
        if !self.history {
            return vaults.iter().try_for_each(|vault| copy::copy_notes(&*from, &*to, vault, self.actor));
        }
        copy_history(&self.source, &self.new)?;
        vaults.iter().try_for_each(|vault| {
            if let (Opened::Delta(old), Opened::Delta(new)) = (&self.source, &self.new) {
                new.copy_past_held(old, vault)?;
            }
            let first = from.snapshot()?.cursors(vault)?.first;
            match &self.new {
                Opened::Delta(new) => new.set_first_cursor(vault, first),
                Opened::Postgres(new) => new.set_first_cursor(vault, first),
                Opened::Folder(_) | Opened::Remote(_) => Ok(()),
            }
        })
    }

    /// Copies the labels if both stores are git's, and gives those that stay behind.
    fn copy_labels(&self) -> Result<Vec<String>> {
        match (&self.source, &self.new) {
            _ if !self.history => Ok(Vec::new()),
            (Opened::Delta(old), Opened::Delta(new)) => new.copy_labels(old),
            (Opened::Delta(old), _) => old.labels(),
            (Opened::Postgres(old), _) => old.labels(),
            _ => Ok(Vec::new()),
        }
    }

    /// Gives the new store the tokens of the old. A server has its own, which are neither taken nor given.
    fn copy_tokens(&self) -> Result<()> {
        let [old, new] = [&self.source, &self.new].map(|store| Keyring { home: self.home.dir(), store });
        match (&self.source, &self.new) {
            (Opened::Remote(_), Opened::Postgres(_)) | (_, Opened::Remote(_)) => Ok(()),
            // Those of an earlier local store may have been revoked since, in a database.
            (Opened::Remote(_), _) => new.replace_with(Vec::new()),
            _ => new.replace_with(old.list()?),
        }
    }

    /// Copies attachments, and whatever else people keep beside the notes. Gives the names of what it leaves behind.
    fn copy_other_files(&self, vault: &VaultName) -> Result<Vec<String>> {
        let [from, to] =
            [&self.old.record.store, &self.target].map(|it| Some(it.notes_dir(self.home.dir())?.join(vault.as_str())));
        let from = from.filter(|from| from.is_dir());
        let others = from.as_ref().map(|from| crate::ImportSource::other_files(from, vault)).transpose()?;
        let (attachments, mut left) = others.unwrap_or_default();
        // An import would leave out a note that is named like a lock file, but it has been copied.
        if left.iter().any(|path| path.contains("~$")) {
            let notes = self.source.storage().snapshot()?.list(vault, &everything())?;
            left.retain(|path| notes.iter().all(|note| note.path != *path));
        }
        let named = |left: Vec<String>| Ok(left.iter().map(|path| format!("{vault}/{path}")).collect());
        let (from, Some(to)) = (from.unwrap_or_default(), to) else {
            return named(left.into_iter().chain(attachments.into_iter().map(|it| it.path)).collect());
        };
        let mut copies = Vec::new();
        for Attachment { path, file } in attachments {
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
        named(left)
    }

    /// Syncs files of the new store and the folders above them, so that none can be less durable than the switch.
    fn sync(&self, files: &[PathBuf]) -> Result<()> {
        let Some(root) = self.target.notes_dir(self.home.dir()) else { return Ok(()) };
        let with_folders = || {
            let all = files.iter().flat_map(|file| file.ancestors().take_while(|it| *it != root));
            Ok(all.collect::<BTreeSet<_>>().into_iter().map(Path::to_owned).collect())
        };
        disk::sync_many(&root, files.len(), with_folders).map_err(|cause| Error::io("sync the new store", &cause))
    }

    /// Reads every revision back from the new store.
    fn verify(&self) -> Result<()> {
        let problems = match &self.new {
            Opened::Delta(store) => store.seal(None).and_then(|_| store.verify())?,
            Opened::Postgres(store) => store.verify()?,
            Opened::Folder(_) | Opened::Remote(_) => Vec::new(),
        };
        problems.into_iter().next().map_or(Ok(()), Err)
    }

    /// Catches up with every vault locked, and switches. `None` if an editor saved meanwhile, which no lock prevents.
    fn try_switch(&self) -> Result<Option<Migration>> {
        let (home, from, to) = (self.home.dir(), self.source.storage(), self.new.storage());
        let _no_new_vaults_or_labels = lock_home(home)?;
        let locked = from.snapshot()?.vaults()?;
        // A server stays in use by others, and lends out no lock.
        let lockable = locked.iter().filter(|_| from.remote().is_none());
        let _no_writers = lockable.map(|vault| from.lock(vault, Wait::Fully)).collect::<Result<Vec<_>>>()?;
        self.copy()?;
        let now = self.home.generation()?;
        if !self.old.names_same_store(&now.record) {
            return Err(Error::new(ErrorCode::Busy, "the record changed during the migration", "migrate again"));
        }
        for vault in &locked {
            if !to.outside_changes(vault, &Scope::all())?.changes.is_empty() {
                return Err(copy::differs(vault, "a file"));
            }
        }
        let new_vault = now.record.vault_over(to.clone(), &self.home.options().warnings);
        probe_store(self.home, &new_vault, &now.record, &self.target)?;
        let tags_left = self.copy_labels()?;
        let Some(inventory) = self.inventory_if_caught_up(&locked)? else { return Ok(None) };
        if to.snapshot()?.vaults()? != locked {
            return Err(copy::outdated("a vault"));
        }
        inventory.save(home, &now.record.store)?;
        self.copy_tokens()?;
        now.record.switch(home, &self.target, None)?;
        if !tags_left.is_empty() {
            self.home
                .options()
                .warnings
                .warn(&format!("these git tags stay only in the old store:{}", listing(&tags_left)));
        }
        Ok(Some(Migration { vaults: locked.len(), notes: inventory.count(), history: self.history }))
    }

    /// The old store's notes, if the new one has them all and no hand edit is pending.
    fn inventory_if_caught_up(&self, vaults: &[VaultName]) -> Result<Option<Inventory>> {
        let (from, to) = (self.source.storage(), self.new.storage());
        let mut inventory = Inventory::new();
        for vault in vaults {
            let is_settled = from.outside_changes(vault, &Scope::all())?.changes.is_empty()
                && (from.remote().is_some() || from.set_aside(vault, AsideState::Held)?.is_empty());
            match copy::list_if_equal(&*from, &*to, vault)? {
                Some(notes) if is_settled => inventory.add(vault, &notes),
                _ => return Ok(None),
            }
        }
        let same_vaults = from.snapshot()?.vaults()? == vaults;
        Ok(same_vaults.then_some(inventory))
    }
}
