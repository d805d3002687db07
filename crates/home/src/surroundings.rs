//! What the gate is told of a home. It comes from the record alone, so that a hook need not open a store.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use soulfs_gate::{Gate, GrantedVaults, NoteNames, OwnRows, Surroundings};
use soulfs_vault::{VaultName, VaultOptions};
use soulfs_vfs::{Error, Result};

use crate::note_names::StoredNames;
use crate::peer::SyncPeer;
use crate::record::Record;
use crate::{fence, paths};

/// Whom a gate judges.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GateOptions {
    /// The soul that the agent is. Other vaults are then denied, and the doctrine is read-only.
    pub soul: Option<VaultName>,
    /// Files whose change asks: absolute, or relative to the project.
    pub guarded: Vec<PathBuf>,
    /// What each `soulfs` command does. Without this, all of them are the owner's.
    pub own_rows: Option<OwnRows>,
}

/// `named` or the working directory, from the root. A slip must not quietly mean some other project.
pub fn working_folder(named: Option<PathBuf>) -> Result<PathBuf> {
    let folder = paths::absolute(named.as_deref().unwrap_or(Path::new(".")))?;
    folder.read_dir().map_err(|cause| Error::io(format!("use the folder {}", folder.display()), &cause))?;
    Ok(folder)
}

/// The gate for calls made in `cwd`. The home need not exist.
pub fn open_gate(home: &Path, cwd: &Path, options: &GateOptions) -> Result<Gate> {
    Gate::open(&surroundings(&paths::absolute(home)?, options)?, &paths::absolute(cwd)?)
}

/// What a gate must know of `home`, which need not exist.
pub fn surroundings(home: &Path, options: &GateOptions) -> Result<Surroundings> {
    let record = Record::read(home)?;
    let notes_folder = record.as_ref().and_then(|record| record.store.notes_dir(home));
    // A store on another machine is not asked: the bundles show which of its souls have been loaded here.
    let is_there = |vault: &VaultName| {
        notes_folder.as_ref().map_or_else(|| home.join("bundles"), Clone::clone).join(vault.as_str()).is_dir()
    };
    // A guest may be named by its bare name.
    let guest =
        |soul: &VaultName| VaultName::guest(soul.as_str()).ok().filter(|guest| !is_there(soul) && is_there(guest));
    let attached = |folder: &SyncPeer| (folder.vaults[0].to_string(), PathBuf::from(&folder.place));
    Ok(Surroundings {
        soul: options.soul.as_ref().map(|soul| guest(soul).as_ref().unwrap_or(soul).to_string()),
        granted_vaults: options.soul.as_ref().map(|_| GrantedVaults::read(home)).transpose()?.unwrap_or_default(),
        has_home: record.is_some(),
        stores: fence::store_folders(home, record.as_ref())?,
        note_names: record.is_some().then(|| Arc::new(StoredNames::of(home)) as Arc<dyn NoteNames>),
        attached: record.iter().flat_map(|record| &record.sync).filter(|peer| peer.is_folder()).map(attached).collect(),
        doctrine: record.map_or_else(|| VaultOptions::default().doctrine, |record| record.doctrine).to_string(),
        guarded: options.guarded.clone(),
        own_rows: options.own_rows,
        home: home.to_owned(),
        ..Surroundings::default()
    })
}
