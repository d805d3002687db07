//! The notes and their index at one moment, and which of those notes bear on a link.

use std::collections::BTreeSet;

use soulfs_vault::storage::{Snapshot, everything};
use soulfs_vault::{NoteId, VaultName};
use soulfs_vfs::Result;

use crate::Dialect;
use crate::find::WrittenLink;
use crate::graph::LinkedNote;
use crate::index::KeyedVault;
use crate::keys::{id_key, name_key};

/// Every vault that the caller can see, in one snapshot.
pub(crate) struct Scene<'a> {
    /// The first is of the vault that is asked about.
    views: Vec<&'a dyn KeyedVault>,
    /// That vault's.
    pub(crate) dialect: Dialect,
}

/// The notes that bear on some links into a vault.
pub(crate) struct Nearby {
    /// The notes, in any vault, that may hold such a link.
    pub(crate) sources: BTreeSet<NoteId>,
    /// The notes of the vault that such a link could lead to.
    pub(crate) paths: Vec<String>,
}

impl<'a> Scene<'a> {
    /// `views` starts with that of the vault that is asked about.
    pub(crate) fn new(views: Vec<&'a dyn KeyedVault>) -> Result<Self> {
        Ok(Self { dialect: Dialect::of(views[0].snapshot(), views[0].name())?, views })
    }

    /// The note `id` of any vault, if there is one.
    pub(crate) fn read(&self, id: &NoteId) -> Result<Option<LinkedNote>> {
        let is_own = id.vault() == self.views[0].name();
        LinkedNote::read(
            self.snapshot(),
            id,
            if is_own { self.dialect } else { Dialect::of(self.snapshot(), id.vault())? },
        )
    }

    pub(crate) fn snapshot(&self) -> &'a dyn Snapshot {
        self.views[0].snapshot()
    }

    pub(crate) fn vaults(&self) -> Vec<VaultName> {
        self.views.iter().map(|view| view.name().clone()).collect()
    }

    /// Finds what bears on the links that end in the last name of one of `paths`, and on the `others`.
    pub(crate) fn nearby(&self, paths: &[&str], others: &[WrittenLink]) -> Result<Nearby> {
        let own = self.views[0];
        let names: BTreeSet<_> = paths.iter().map(|path| name_key(path)).collect();
        let ids: BTreeSet<_> = paths.iter().map(|path| id_key(own.name(), path)).collect();
        let mut sources = BTreeSet::new();
        for view in &self.views {
            // Only an id leads from one vault to another.
            let keys: Vec<_> = ids.iter().chain(names.iter().filter(|_| view.name() == own.name())).cloned().collect();
            for path in view.linking_to(&keys)? {
                sources.insert(view.name().note(&path)?);
            }
        }
        // The index knows links only as Obsidian reads them.
        if self.dialect != Dialect::Obsidian {
            let paths: Vec<_> =
                self.snapshot().list(own.name(), &everything())?.into_iter().map(|it| it.path).collect();
            sources.extend(paths.iter().map(|path| own.name().note(path)).collect::<Result<Vec<_>>>()?);
            return Ok(Nearby { sources, paths });
        }
        let names_in = |link: &WrittenLink| Vec::from_iter(link.readings.iter().map(|it| name_key(&it.target)));
        let mut wanted = names.clone();
        wanted.extend(others.iter().flat_map(names_in));
        // Where `C#.md` leads depends on whether there is a `C.md`.
        for source in &sources {
            let links = self.read(source)?.map(|page| page.links).unwrap_or_default();
            wanted.extend(links.iter().map(names_in).filter(|its| its.iter().any(|it| names.contains(it))).flatten());
        }
        Ok(Nearby { sources, paths: own.named(&Vec::from_iter(wanted))? })
    }
}
