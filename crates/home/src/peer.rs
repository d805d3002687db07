//! A peer that the home syncs with, as its record has it.

use std::path::{Path, PathBuf};

use soulfs_gate::Section;
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::Result;
use toml_edit::{Array, Item, Table, value};

use crate::secrets;

/// The kinds of peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerKind {
    /// A git remote.
    Git,
    /// A soulfs server.
    Server,
    /// A person's own folder, which holds one vault.
    Folder,
}

impl PeerKind {
    /// Its name in the record.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Git => "git",
            Self::Server => "server",
            Self::Folder => "folder",
        }
    }
}

/// One `[[sync]]` table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyncPeer {
    /// What it is.
    pub kind: PeerKind,
    /// Its URL, or its path from the root.
    pub place: String,
    /// The vaults to sync; with none, all.
    pub vaults: Vec<VaultName>,
    /// Whether it is synced only by `soulfs sync`.
    pub is_manual: bool,
}

/// The folder with all that sync keeps in `home`. It is fenced, since it has copies of notes and a server's token.
pub(crate) fn sync_folder(home: &Path) -> PathBuf {
    home.join(secrets::FOLDER).join("sync")
}

impl SyncPeer {
    pub(crate) fn read(section: &Section<'_>) -> Result<Self> {
        section.check_keys(&["kind", "place", "vaults", "manual"])?;
        let kinds = [PeerKind::Git, PeerKind::Server, PeerKind::Folder];
        let named = |item: &Item| kinds.into_iter().find(|kind| item.as_str() == Some(kind.as_str()));
        let kind = section.required("kind", "\"git\", \"server\" or \"folder\"", named)?;
        let place =
            |item: &Item| item.as_str().filter(|it| it.starts_with('/') || kind != PeerKind::Folder).map(str::to_owned);
        let names = |item: &Item| item.as_array()?.iter().map(|it| VaultName::new(it.as_str()?).ok()).collect();
        let vaults: Vec<_> = section.optional("vaults", "a list of vaults' names", names)?.unwrap_or_default();
        if kind == PeerKind::Folder && vaults.len() != 1 {
            return Err(section.invalid("kind", "a folder holds one vault", "name just that one in `vaults`"));
        }
        Ok(Self {
            kind,
            place: section.required("place", "a URL, or a path from the root", place)?,
            vaults,
            is_manual: section.optional("manual", "true or false", Item::as_bool)?.unwrap_or(false),
        })
    }

    pub(crate) fn table(&self) -> Table {
        let vaults = Array::from_iter(self.vaults.iter().map(VaultName::as_str));
        Table::from_iter([
            ("kind", value(self.kind.as_str())),
            ("place", value(&self.place)),
            ("vaults", value(vaults)),
            ("manual", value(self.is_manual)),
        ])
    }

    /// Whether it syncs `vault`.
    pub fn covers(&self, vault: &VaultName) -> bool {
        self.vaults.is_empty() || self.vaults.contains(vault)
    }

    /// Whether it is an attached folder.
    pub fn is_folder(&self) -> bool {
        self.kind == PeerKind::Folder
    }

    /// The folder of its state. That of an attached folder goes by its vault, so that it lasts when the folder is moved.
    pub fn dir(&self, home: &Path) -> PathBuf {
        let key = self
            .vaults
            .first()
            .filter(|_| self.is_folder())
            .map_or(self.place.clone(), |vault| format!("soul://{vault}"));
        sync_folder(home).join(Revision::of(key.as_bytes()).short())
    }

    pub(crate) fn login_file(&self, home: &Path) -> PathBuf {
        self.dir(home).join("login.json")
    }
}
