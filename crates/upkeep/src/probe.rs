//! The probe: does every identity load, and the same way for a reader that cannot write?

use std::collections::BTreeSet;

use soulfs_bundle::Rendered;
use soulfs_harness::Harness;
use soulfs_home::{Home, Location, Record};
use soulfs_vault::storage::Storage;
use soulfs_vault::{IdentityRequest, Vault, VaultName, Warnings};
use soulfs_vfs::{Error, ErrorCode, Glob, Result};

/// A write between two loads makes them differ, so a difference counts only if it lasts.
const ATTEMPTS: usize = 20;

/// One identity that loaded alike for a writer and for a reader that cannot write.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Probed {
    /// The soul.
    pub soul: VaultName,
    /// The harness, if any.
    pub harness: Option<String>,
    /// The preset, if any.
    pub preset: Option<String>,
    /// The bundle's digest.
    pub digest: String,
}

/// Loads every soul for every harness and preset, both ways, and fails unless each pair of digests agrees.
pub fn probe(home: &Home) -> Result<Vec<Probed>> {
    let generation = home.generation()?;
    probe_store(home, home.vault(), &generation.record, &generation.record.store)
}

/// The harnesses for which the probe loads `soul`.
pub fn harnesses_of(home: &Home, soul: &VaultName) -> Result<BTreeSet<String>> {
    harnesses(&*home.generation()?.store.storage(), [home.vault().doctrine(), soul])
}

pub(crate) fn probe_store(home: &Home, writer: &Vault, record: &Record, store: &Location) -> Result<Vec<Probed>> {
    let storage = store.open_read_only(home.dir())?;
    let reader = record.vault_over(storage.clone(), &Warnings::default());
    let souls = writer.souls()?;
    let (mut writer, mut reader) = (Loader::new(writer, record)?, Loader::new(&reader, record)?);
    let mut probed = Vec::new();
    for soul in souls {
        let mut request = IdentityRequest::of_soul(soul.clone());
        let presets = writer.vault.load_identity_without_vaults(&request)?.presets;
        for harness in [None].into_iter().chain(harnesses(&*storage, [&record.doctrine, &soul])?.into_iter().map(Some))
        {
            for preset in [None].into_iter().chain(presets.iter().cloned().map(Some)) {
                (request.harness, request.preset) = (harness.clone(), preset.clone());
                let digest = agreed(|| Ok((writer.digest(&request)?, reader.digest(&request)?))).map_err(|error| {
                    let [harness, preset] = [&harness, &preset].map(|name| name.as_deref().unwrap_or("none"));
                    error.about(format!("{soul} (harness {harness}, preset {preset})"))
                })?;
                probed.push(Probed { soul: soul.clone(), harness: harness.clone(), preset, digest });
            }
        }
    }
    Ok(probed)
}

/// Works out the digests of many identities, and lists the store's vaults only once for them all.
struct Loader<'a> {
    vault: &'a Vault,
    record: &'a Record,
    /// Lent to each identity in turn.
    vaults: Vec<VaultName>,
}

impl<'a> Loader<'a> {
    fn new(vault: &'a Vault, record: &'a Record) -> Result<Self> {
        Ok(Self { vault, record, vaults: vault.vaults()? })
    }

    fn digest(&mut self, request: &IdentityRequest) -> Result<String> {
        let mut identity = self.vault.load_identity_without_vaults(request)?;
        if identity.vaults.is_empty() {
            identity.vaults = std::mem::take(&mut self.vaults);
        }
        let digest = Rendered::new(&identity, &self.record.old_roots(&identity)).digest;
        self.vaults = identity.vaults;
        Ok(digest)
    }
}

/// The known harnesses, and any other that one of `vaults` has a note for.
fn harnesses(storage: &dyn Storage, vaults: [&VaultName; 2]) -> Result<BTreeSet<String>> {
    let (snapshot, mut names) = (storage.snapshot()?, BTreeSet::from(Harness::ALL.map(Harness::to_string)));
    for vault in vaults {
        let notes = match snapshot.list(vault, &Glob::new("harness/*.md")?) {
            // A token inherits the doctrine without having the right to list it.
            Err(error) if error.code() == ErrorCode::Unauthorized => continue,
            notes => notes?,
        };
        for entry in notes {
            let name = &entry.path["harness/".len()..entry.path.len() - ".md".len()];
            if name.len() <= 64 && VaultName::new(name).is_ok() {
                names.insert(name.to_owned());
            }
        }
    }
    Ok(names)
}

/// The digest on which both loads agree, once they do.
fn agreed(mut load_both: impl FnMut() -> Result<(String, String)>) -> Result<String> {
    let mut last = None;
    for _ in 0..ATTEMPTS {
        match load_both()? {
            (written, read) if written == read => return Ok(written),
            pair if last.as_ref() == Some(&pair) => {
                let message =
                    format!("a writer loads the digest {}, but a reader that cannot write loads {}", pair.0, pair.1);
                return Err(Error::new(ErrorCode::BackendUnavailable, message, "run `soulfs doctor`"));
            }
            pair => last = Some(pair),
        }
    }
    Err(Error::new(ErrorCode::Busy, "the identity kept changing during the probe", "try again when writers are idle"))
}
