//! The doctor: is everything intact, and if not, putting it right.
//!
//! It is the most thorough of three checks:
//!
//! | Command | Checks |
//! |---|---|
//! | `soulfs status` | Held changes, conflicts and failing syncs, souls that do not load whole, and the policy and the connections |
//! | `soulfs probe` | That every soul loads for every harness and preset, with the same digest for a reader that cannot write |
//! | `soulfs doctor` | That its user can use each file of the home and the store. Rows, journal, files and git against each other, whether the store lies in a synced folder, and saves in retired stores. On PostgreSQL, every revision's bytes and the tables against each other; on a remote store, that the server answers. Also the policy, the connections, and credentials in notes. Exits 1 on damage |
//! | `soulfs doctor --repair` | Rebuilds what is damaged, changing no note |
//!
//! A command that is run as root in another user's home can leave files that the owner cannot use. The doctor names
//! them and gives the `chown` or `chmod` that mends them; until then `--repair` does nothing. Run as root, it checks
//! for the home's owner. To avoid such files, use `sudo -u OWNER soulfs ...`.
//!
//! `soulfs doctor` hashes every revision, and every version of every folder, as git would. So its time follows the sum
//! of their full sizes: a folder that got thousands of notes one batch at a time costs more than the same notes
//! imported.

use std::path::Path;

use soulfs_home::files::listing;
use soulfs_home::{Home, Opened, paths};
use soulfs_stores::DeltaStore;
use soulfs_vault::storage::only_on_the_server;
use soulfs_vault::{IdentityRequest, NoteId, OutsideEdits, Vault, VaultName};
use soulfs_vfs::{Error, Result};

use crate::credentials::stored_credentials;
use crate::migrate::Inventory;
use crate::permissions::check_permissions;
use crate::unfinished::Unfinished;

/// Parts of the folder names that file-sync tools use, in lower case.
const SYNCED_FOLDERS: [&str; 9] = [
    "dropbox",
    "mobile documents",
    "icloud",
    "cloudstorage",
    "onedrive",
    "google drive",
    "googledrive",
    "nextcloud",
    "syncthing",
];

/// What the doctor found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Diagnosis {
    /// What is broken. The store is healthy if this is empty.
    pub problems: Vec<Error>,
    /// What works but deserves attention.
    pub warnings: Vec<String>,
    /// What a repair did, and what it could not bring back.
    pub repairs: Vec<String>,
}

/// Verifies that its user can use every file, the store against itself, and that every soul loads.
pub fn doctor(home: &Home) -> Result<Diagnosis> {
    let permissions = check_permissions(home.dir());
    // What cannot be read would pass for damaged.
    if !permissions.problems.is_empty() {
        return Ok(permissions);
    }
    let mut diagnosis = check_contents(home)?;
    diagnosis.warnings.extend(permissions.warnings);
    Ok(diagnosis)
}

fn check_contents(home: &Home) -> Result<Diagnosis> {
    let generation = home.generation()?;
    let dir = generation.record.store.path(home.dir());
    let mut diagnosis = Diagnosis::default();
    match &generation.store {
        Opened::Delta(store) => {
            diagnosis.problems = store.verify()?;
            diagnosis.warnings = sync_warnings(&dir, &generation.record.store.contents(home.dir())?)?;
        }
        Opened::Folder(store) => diagnosis.problems = store.verify()?,
        Opened::Postgres(store) => diagnosis.problems = store.verify()?,
        Opened::Remote(store) => {
            diagnosis.problems.extend(store.doctrine().err());
            diagnosis
                .warnings
                .push("stored bytes and history are verified only by `soulfs doctor` on the server".into());
        }
    }
    if diagnosis.problems.is_empty() {
        check_vaults(home.vault(), &mut diagnosis)?;
        if !matches!(generation.store, Opened::Remote(_)) {
            diagnosis.warnings.extend(generation.search_index(home.dir()).obstacle(&home.vault().vaults()?));
            let credentials = stored_credentials(home.vault())?;
            if !credentials.is_empty() {
                let advice = "revoke each, and erase it with `soulfs redact`";
                diagnosis.warnings.push(format!("these look like credentials; {advice}:{}", listing(&credentials)));
            }
        }
        let identities = check_identities(home)?;
        diagnosis.problems = identities.problems;
        diagnosis.warnings.extend(identities.warnings);
        let (retired, current) = (generation.record.retired.iter(), generation.store.storage());
        diagnosis.warnings.extend(retired.filter_map(|store| Inventory::check(home.dir(), store, &*current)));
    }
    Ok(diagnosis)
}

/// The quick part of [`doctor`]: which souls do not load, which listed notes they lack, and which
/// hand-made files no soul can get.
pub fn check_identities(home: &Home) -> Result<Diagnosis> {
    let warnings = match &home.generation()?.store {
        Opened::Delta(store) => store.strays()?,
        Opened::Folder(store) => store.strays()?,
        _ => Vec::new(),
    };
    let mut diagnosis = Diagnosis { warnings, problems: Unfinished::problems(home.dir()), ..Diagnosis::default() };
    for soul in home.vault().souls()? {
        let request = IdentityRequest::of_soul(soul.clone());
        match home.vault().load_identity_without_vaults(&request) {
            Ok(identity) => {
                diagnosis.warnings.extend(identity.omissions.iter().map(|note| format!("{soul} does not load {note}")));
                diagnosis.warnings.extend(unloaded_start_files(home.vault(), &soul)?);
            }
            Err(error) => diagnosis.problems.push(error),
        }
    }
    Ok(diagnosis)
}

/// A warning for each start file of `soul`, such as `AGENTS.md`, that no conversation gets.
pub(crate) fn unloaded_start_files(vault: &Vault, soul: &VaultName) -> Result<Vec<String>> {
    let warning = |id: &NoteId| {
        format!(
            "{id} does not load; add it to `load` in the identity note, or move it into a folder if it is not meant to"
        )
    };
    Ok(vault.unloaded_start_files(soul)?.iter().map(warning).collect())
}

/// Rebuilds what is damaged, changing no note, and then looks again.
pub fn repair(home: &Home) -> Result<Diagnosis> {
    let permissions = check_permissions(home.dir());
    if !permissions.problems.is_empty() {
        return Ok(permissions);
    }
    let repairs = match &home.generation()?.store {
        Opened::Delta(store) => repair_delta(home, store)?,
        Opened::Remote(_) => return Err(only_on_the_server()),
        _ => Vec::new(),
    };
    Ok(Diagnosis { repairs, ..doctor(home)? })
}

fn repair_delta(home: &Home, store: &DeltaStore) -> Result<Vec<String>> {
    let repair = store.repair()?;
    let mut report = repair.report;
    if repair.rebuilt_state {
        let holds = home.generation()?.record.outside_edits == OutsideEdits::Hold;
        for vault in home.vault().vaults()?.into_iter().filter(|it| !(holds && repair.whole_in_git.contains(it))) {
            let committed = home.vault().commit_recovered(&vault)?;
            match committed.len() {
                0 => {}
                1 => report.push(format!("committed 1 newer file of {vault} as `recovered`")),
                count => report.push(format!("committed {count} newer files of {vault} as `recovered`")),
            }
            if holds && !committed.is_empty() {
                let why = "a held hand edit cannot be told from a lost batch's write";
                report.push(format!("{why}, so check these with `soulfs diff ID`:{}", listing(&committed)));
            }
        }
        home.vault().seal(None)?;
    }
    Ok(report)
}

fn check_vaults(vault: &Vault, diagnosis: &mut Diagnosis) -> Result<()> {
    for name in vault.vaults()? {
        if let count @ 1.. = vault.held(&name)?.len() {
            diagnosis.warnings.push(format!("outside changes held in {name}: {count}; see `soulfs held`"));
        }
    }
    Ok(())
}

/// Warns of a store in a synced folder. A sync tool copies a database's files at different moments, which damages it.
fn sync_warnings(dir: &Path, contents: &[String]) -> Result<Vec<String>> {
    let is_synced = |folder: &&Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        SYNCED_FOLDERS.iter().any(|part| name.contains(part)) || folder.join(".stfolder").exists()
    };
    let synced = paths::resolve(dir)?.ancestors().find(is_synced).map(|folder| {
        format!(
            "the store lies in {}, which looks like a synced folder; syncing can damage state.db, so move the store \
             with `soulfs store migrate --to delta --store-dir DIR`",
            folder.display()
        )
    });
    let twins = contents.iter().filter(|name| name.starts_with("state") && name.to_lowercase().contains("conflict"));
    Ok(synced.into_iter().chain(twins.map(|name| format!("{name:?} is a sync tool's copy, and is not used"))).collect())
}
