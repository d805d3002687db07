//! The fence as a policy. It compares names only: the namespace has resolved the links, and follows no more.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use soulfs_vault::VaultName;
use soulfs_vfs::{Caller, Operation, Policy, Result, Verdict};

use crate::record::Record;
use crate::{Footprint, PathRelation, fence};

/// The files in the home that say where the stores are, and what is allowed.
const SETTINGS: [&str; 3] = ["record.toml", "migration.json", "policy.toml"];

#[derive(Clone)]
pub(super) struct Guard(Arc<Shared>);

struct Shared {
    home: PathBuf,
    soul: Option<VaultName>,
    zones: RwLock<Zones>,
}

struct Zones {
    /// Changes whenever a store comes or goes.
    version: Version,
    /// All of the below, so that most paths are judged by one comparison.
    any: Footprint,
    stores: Footprint,
    /// These hold other souls' text and names.
    private: Footprint,
    own_bundles: Footprint,
    settings: Footprint,
}

type Version = [Option<(u64, i64, i64)>; 2];

/// Of the record, and of the home's folder, in which a migration begins by making a file.
fn version_of(home: &Path) -> Version {
    [Record::file(home), home.to_owned()]
        .map(|path| fs::metadata(path).ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec())))
}

impl Zones {
    fn read(home: &Path, soul: Option<&VaultName>) -> Result<Self> {
        let version = version_of(home);
        let in_home =
            |names: &[&str]| Footprint::of_folders(&names.iter().map(|name| home.join(name)).collect::<Vec<_>>());
        let own = soul.map(|soul| format!("bundles/{soul}"));
        let (stores, private, settings) =
            (Footprint::of(home)?, in_home(&["bundles", "imports"])?, in_home(&SETTINGS)?);
        let any = Footprint::union([&stores, &private, &settings]);
        Ok(Self { version, any, stores, private, own_bundles: in_home(own.as_deref().as_slice())?, settings })
    }
}

impl Guard {
    pub(super) fn new(home: &Path, soul: Option<&VaultName>) -> Result<Self> {
        let home = fence::absolute(home)?;
        Ok(Self(Arc::new(Shared { zones: RwLock::new(Zones::read(&home, soul)?), home, soul: soul.cloned() })))
    }

    /// Fails if the record cannot be read, since nobody then knows where the stores are.
    pub(super) fn refresh(&self) -> Result<()> {
        let Shared { home, soul, zones } = &*self.0;
        if zones.read().unwrap_or_else(PoisonError::into_inner).version != version_of(home) {
            *zones.write().unwrap_or_else(PoisonError::into_inner) = Zones::read(home, soul.as_ref())?;
        }
        Ok(())
    }
}

impl Policy for Guard {
    fn check(&self, operation: Operation, path: &str, _: &Caller) -> Verdict {
        let zones = self.0.zones.read().unwrap_or_else(PoisonError::into_inner);
        let inside = |zone: &Footprint| zone.relation_by_name(path) == Some(PathRelation::Inside);
        let reason = match zones.any.relation_by_name(path) {
            None => return Verdict::Allow,
            // Moving a folder above the home, or making a link there, would take the stores out from under the fence.
            Some(PathRelation::Contains)
                if matches!(operation, Operation::Remove | Operation::Symlink | Operation::Write) =>
            {
                "soulfs keeps its own files below it"
            }
            _ if inside(&zones.stores) => "soulfs keeps notes there; reach them by their soul:// ids",
            _ if inside(&zones.own_bundles) && !operation.is_change() => return Verdict::Allow,
            _ if inside(&zones.private) || (inside(&zones.settings) && operation.is_change()) => "it is soulfs's own",
            _ => return Verdict::Allow,
        };
        Verdict::Deny(reason.to_owned())
    }
}
