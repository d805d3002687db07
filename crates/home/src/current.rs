//! The store that the record names now. A process that outlives a migration follows it to the new store.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use soulfs_search::Index;
use soulfs_stores::disk::Lock;
use soulfs_vault::storage::{
    Aside, AsideState, Content, Forecast, Outside, Remote, Scope, SearchNote, Snapshot, Storage, Wait, Writer,
};
use soulfs_vault::{Capabilities, Revision, VaultName, VaultOptions, Warnings};
use soulfs_vfs::{Error, ErrorCode, Glob, GrepResult, Result, locked};

use crate::record::Record;
use crate::store::Opened;
use crate::syncing::Syncer;

/// A store that hands each call to whichever store the record names at that moment.
pub(crate) struct Current {
    home: PathBuf,
    record_file: PathBuf,
    warnings: Warnings,
    latest: Mutex<Arc<Generation>>,
    options: OptionsChain,
    /// The binary, to sync in the background with.
    program: Option<PathBuf>,
    myself: Weak<Self>,
}

/// Each setting that the record has had. None is dropped, so the newest can be lent out without a lock.
struct OptionsChain {
    options: VaultOptions,
    next: OnceLock<Box<Self>>,
}

impl OptionsChain {
    fn new(record: &Record, warnings: &Warnings) -> Self {
        Self { options: record.vault_options(warnings), next: OnceLock::new() }
    }

    fn newest(&self) -> &Self {
        std::iter::successors(Some(self), |link| link.next.get().map(Box::as_ref)).last().unwrap_or(self)
    }

    fn follow(&self, record: &Record) {
        let Self { options, next } = self.newest();
        if options.doctrine != record.doctrine || options.outside_edits != record.outside_edits {
            next.get_or_init(|| Box::new(Self::new(record, &options.warnings)));
        }
    }
}

/// One reading of the record, and the store that it names.
pub struct Generation {
    /// The record.
    pub record: Record,
    /// Its current store.
    pub store: Opened,
    index: OnceLock<Arc<Index>>,
    version: Option<FileVersion>,
}

/// A file's inode, size and time of change.
type FileVersion = (u64, u64, i64, i64);

fn version_of(record_file: &Path) -> Option<FileVersion> {
    fs::metadata(record_file).ok().map(|meta| (meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec()))
}

impl Generation {
    fn read(home: &Path, warnings: &Warnings, earlier: Option<&Self>) -> Result<Arc<Self>> {
        let version = version_of(&Record::file(home));
        let record = Record::read(home)?.ok_or_else(|| no_record(home))?;
        let store = match earlier {
            Some(earlier) if earlier.names_same_store(&record) => earlier.store.clone(),
            _ => record.store.open(home, warnings)?,
        };
        Ok(Arc::new(Self { record, store, index: OnceLock::new(), version }))
    }

    /// The store's search index.
    pub fn search_index(&self, home: &Path) -> &Arc<Index> {
        self.index.get_or_init(|| Arc::new(Index::new(self.record.store.index_dir(home))))
    }

    /// Whether `other` has the same current store, whatever its settings.
    pub fn names_same_store(&self, other: &Record) -> bool {
        let place = |record: &Record| (record.generation, record.store.kind, record.store.dir.clone());
        place(&self.record) == place(other)
    }
}

impl Current {
    pub(crate) fn open(home: &Path, warnings: &Warnings, program: Option<PathBuf>) -> Result<Arc<Self>> {
        let first = Generation::read(home, warnings, None)?;
        let options = OptionsChain::new(&first.record, warnings);
        let (home, record_file) = (home.to_owned(), Record::file(home));
        let (warnings, latest) = (warnings.clone(), Mutex::new(first));
        Ok(Arc::new_cyclic(|myself| Self {
            home,
            record_file,
            warnings,
            latest,
            options,
            program,
            myself: myself.clone(),
        }))
    }

    pub(crate) fn syncer(self: &Arc<Self>, generation: Arc<Generation>) -> Syncer {
        let notes = generation.record.vault_over(self.clone(), &self.warnings);
        Syncer {
            home: self.home.clone(),
            generation,
            notes,
            warnings: self.warnings.clone(),
            program: self.program.clone(),
        }
    }

    /// The syncer, if `vault` has a peer in `generation`.
    fn syncer_of(&self, generation: Arc<Generation>, vault: &VaultName) -> Option<Syncer> {
        let has_peer = generation.record.sync.iter().any(|peer| peer.covers(vault));
        has_peer.then(|| self.myself.upgrade()).flatten().map(|myself| myself.syncer(generation))
    }

    pub(crate) fn generation(&self) -> Result<Arc<Generation>> {
        // Before the lock, so that a server's threads do not queue for a system call.
        let version = version_of(&self.record_file);
        let mut latest = locked(&self.latest);
        if version != latest.version {
            *latest = Generation::read(&self.home, &self.warnings, Some(&latest))?;
            self.options.follow(&latest.record);
        }
        Ok(Arc::clone(&latest))
    }

    /// The current store, or the last one if the record has become unreadable, which a later call reports.
    fn last_known_storage(&self) -> Arc<dyn Storage> {
        self.storage().unwrap_or_else(|_| locked(&self.latest).store.storage())
    }

    fn storage(&self) -> Result<Arc<dyn Storage>> {
        Ok(self.generation()?.store.storage())
    }

    /// Takes a lock in the store that is current once it is held.
    ///
    /// A migration holds every vault's lock while it switches, so a record that is unchanged now stays so.
    fn lock_current(
        &self,
        vault: &VaultName,
        lock: impl Fn(&dyn Storage) -> Result<Box<dyn Writer>>,
    ) -> Result<Box<dyn Writer>> {
        loop {
            let generation = self.generation()?;
            let take = || lock(&*generation.store.storage());
            let writer = match self.syncer_of(Arc::clone(&generation), vault) {
                Some(syncer) => syncer.watched(vault, take),
                None => take(),
            }?;
            if generation.names_same_store(&self.generation()?.record) {
                return Ok(writer);
            }
        }
    }
}

/// Locks the home, to make or switch its record, or to make a vault or a label, which no vault's lock covers.
pub fn lock_home(home: &Path) -> Result<Lock> {
    let folder = File::open(home).map_err(|cause| Error::io(format!("open {}", home.display()), &cause))?;
    Lock::exclusive(folder, Wait::Fully, "the home")
}

/// The error for a home without a record.
fn no_record(home: &Path) -> Error {
    if home.join("store").exists() {
        let message = format!("{} is missing", Record::file(home).display());
        return Error::new(
            ErrorCode::InvalidConfig,
            message,
            "restore it, or run `soulfs init SOUL` to write a new one",
        );
    }
    let hint = "run `soulfs init SOUL --from DIR` to make one, or point --home or SOULFS_HOME at yours";
    Error::new(ErrorCode::VaultNotFound, format!("there is no soulfs home at {}", home.display()), hint)
}

impl Storage for Current {
    fn capabilities(&self) -> Capabilities {
        self.last_known_storage().capabilities()
    }

    fn remote(&self) -> Option<Arc<dyn Remote>> {
        self.last_known_storage().remote()
    }

    /// That of the latest snapshot, or a later one.
    fn generation(&self) -> u64 {
        locked(&self.latest).record.generation
    }

    fn latest_options(&self) -> Option<&VaultOptions> {
        Some(&self.options.newest().options)
    }

    fn snapshot(&self) -> Result<Box<dyn Snapshot>> {
        self.storage()?.snapshot()
    }

    fn create_vault(&self, vault: &VaultName) -> Result<()> {
        let _lock = lock_home(&self.home)?;
        self.storage()?.create_vault(vault)
    }

    fn lock(&self, vault: &VaultName, wait: Wait) -> Result<Box<dyn Writer>> {
        self.lock_current(vault, |storage| storage.lock(vault, wait))
    }

    fn lock_for(&self, vault: &VaultName, forecast: &Forecast<'_>) -> Result<Box<dyn Writer>> {
        self.lock_current(vault, |storage| storage.lock_for(vault, forecast))
    }

    fn outside_changes(&self, vault: &VaultName, scope: &Scope) -> Result<Outside> {
        self.storage()?.outside_changes(vault, scope)
    }

    fn look_at_attached(&self, vault: &VaultName) {
        if let Some(syncer) = self.generation().ok().and_then(|generation| self.syncer_of(generation, vault)) {
            syncer.sync_attached(vault);
        }
    }

    fn read_unchanged(&self, vault: &VaultName, path: &str) -> Result<Option<Content<'static>>> {
        self.storage()?.read_unchanged(vault, path)
    }

    fn grep_files(
        &self,
        vault: &VaultName,
        glob: &Glob,
        wanted: &mut dyn FnMut(&str) -> bool,
        search: SearchNote<'_>,
    ) -> Result<Option<GrepResult>> {
        self.storage()?.grep_files(vault, glob, wanted, search)
    }

    fn outside_bytes(&self, vault: &VaultName, path: &str) -> Result<Option<Vec<u8>>> {
        self.storage()?.outside_bytes(vault, path)
    }

    fn set_aside(&self, vault: &VaultName, state: AsideState) -> Result<Vec<Aside>> {
        self.storage()?.set_aside(vault, state)
    }

    fn aside_bytes(&self, revision: &Revision) -> Result<Vec<u8>> {
        self.storage()?.aside_bytes(revision)
    }

    fn seal(&self, label: Option<&str>) -> Result<u64> {
        let _lock = label.map(|_| lock_home(&self.home)).transpose()?;
        self.storage()?.seal(label)
    }
}
