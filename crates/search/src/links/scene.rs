//! The notes and their index at one moment, and which of those notes bear on a link.

use std::collections::BTreeSet;

use soulfs_vault::storage::Snapshot;
use soulfs_vault::{NoteId, VaultName};
use soulfs_vfs::Result;

use super::find::Written;
use super::graph::Page;
use super::keys::{id_key, name_key};
use crate::index::{Kind, View};

/// Every vault that the caller can see, in one snapshot.
pub(super) struct Scene<'a> {
    /// The first is of the vault that is asked about.
    views: &'a [View<'a>],
}

/// The notes that bear on some links into a vault.
pub(super) struct Nearby {
    /// The notes, in any vault, that may hold such a link.
    pub(super) sources: BTreeSet<NoteId>,
    /// The notes of the vault that such a link could lead to.
    pub(super) paths: Vec<String>,
}

impl<'a> Scene<'a> {
    /// `views` starts with that of the vault that is asked about.
    pub(super) fn new(views: &'a [View<'a>]) -> Self {
        Self { views }
    }

    pub(super) fn snapshot(&self) -> &'a dyn Snapshot {
        self.views[0].snapshot
    }

    pub(super) fn vaults(&self) -> Vec<VaultName> {
        self.views.iter().map(|view| view.vault.clone()).collect()
    }

    /// Finds what bears on the links that end in the last name of one of `paths`, and on the `others`.
    pub(super) fn nearby(&self, paths: &[&str], others: &[Written]) -> Result<Nearby> {
        let own = &self.views[0];
        let names: BTreeSet<_> = paths.iter().map(|path| name_key(path)).collect();
        let ids: BTreeSet<_> = paths.iter().map(|path| id_key(own.vault, path)).collect();
        let mut sources = BTreeSet::new();
        for view in self.views {
            // Only an id leads from one vault to another.
            let keys: Vec<_> = ids.iter().chain(names.iter().filter(|_| view.vault == own.vault)).cloned().collect();
            for path in view.paths_with(Kind::Link, &keys)? {
                sources.insert(view.vault.note(&path)?);
            }
        }
        let names_in = |link: &Written| Vec::from_iter(link.readings.iter().map(|it| name_key(&it.target)));
        let mut wanted = names.clone();
        wanted.extend(others.iter().flat_map(names_in));
        // Where `C#.md` leads depends on whether there is a `C.md`.
        for source in &sources {
            let links = Page::read(self.snapshot(), source)?.map(|page| page.links).unwrap_or_default();
            wanted.extend(links.iter().map(names_in).filter(|its| its.iter().any(|it| names.contains(it))).flatten());
        }
        Ok(Nearby { sources, paths: own.paths_with(Kind::Name, &Vec::from_iter(wanted))? })
    }
}
