//! The kinds of store: where each keeps its bytes, and how one is made and opened.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use soulfs_operations::RemoteStore;
use soulfs_stores::{DeltaStore, FolderStore, PostgresStore};
use soulfs_vault::storage::Storage;
use soulfs_vault::{Capabilities, Revision, Warnings};
use soulfs_vfs::{Error, ErrorCode, Result};

use crate::files::{create_private_dir, unusable};
use crate::{erasures, paths, secrets};

/// A kind of store.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoreKind {
    /// Plain files, git history and SQLite state.
    #[default]
    Delta,
    /// Plain files and nothing else.
    Folder,
    /// Another machine's `soulfs serve`.
    Remote,
    /// A PostgreSQL database.
    Postgres,
}

impl StoreKind {
    /// The name that the record uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Delta => "delta",
            Self::Folder => "folder",
            Self::Remote => "remote",
            Self::Postgres => "postgres",
        }
    }

    /// The kind with this name.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Delta, Self::Folder, Self::Remote, Self::Postgres].into_iter().find(|kind| kind.as_str() == name)
    }

    pub(crate) fn is_local(self) -> bool {
        match self {
            Self::Delta | Self::Folder => true,
            Self::Remote | Self::Postgres => false,
        }
    }
}

/// The owner's view of the store. Never show it to an agent: it says where the bytes are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StoreInfo {
    /// The kind.
    pub kind: StoreKind,
    /// How many stores this home has had.
    pub generation: u64,
    /// The store's directory, if it is a local one.
    pub dir: Option<PathBuf>,
    /// Its URL, without any password, if it is reached over a network.
    pub url: Option<String>,
    /// The folder to open in an editor, with a subfolder for each vault, if there is one.
    pub notes_dir: Option<PathBuf>,
    /// What it can do.
    pub capabilities: Capabilities,
    /// The earlier stores' kinds and places, oldest first.
    pub retired: Vec<(StoreKind, String)>,
}

/// A store as the record names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Its kind.
    pub kind: StoreKind,
    /// Absolute, or relative to the home. With a URL, it is not recorded, and holds the login and the cache.
    pub dir: String,
    /// Its URL without any password, if it is reached over a network.
    pub url: Option<String>,
    /// Folders by which notes named each other while this store was current.
    pub reference_roots: Vec<String>,
}

/// An open store, for the few things that only its own kind can do.
#[derive(Clone)]
pub enum Opened {
    /// Files, git and SQLite.
    Delta(Arc<DeltaStore>),
    /// Files alone.
    Folder(Arc<FolderStore>),
    /// A server.
    Remote(Arc<RemoteStore>),
    /// A database.
    Postgres(Arc<PostgresStore>),
}

impl Opened {
    /// The store, as any other.
    pub fn storage(&self) -> Arc<dyn Storage> {
        match self {
            Self::Delta(store) => store.clone(),
            Self::Folder(store) => store.clone(),
            Self::Remote(store) => store.clone(),
            Self::Postgres(store) => store.clone(),
        }
    }
}

impl Location {
    /// A store in `dir`, or in the home's folder `default`. One inside the home moves with it.
    pub fn new(kind: StoreKind, home: &Path, dir: Option<&Path>, default: &str) -> Result<Self> {
        if !kind.is_local() {
            let hint = "give its URL to `soulfs store connect`, or to `soulfs store migrate --to`";
            return Err(Error::new(ErrorCode::InvalidConfig, format!("a {} store needs a URL", kind.as_str()), hint));
        }
        let (home, dir) = (paths::resolve(home)?, dir.map_or_else(|| Ok(default.into()), paths::resolve)?);
        if home.starts_with(&dir) || dir.starts_with(home.join("bundles")) {
            return Err(unusable(&dir, "would hold the home, or lie among its bundles", "choose a folder of its own"));
        }
        let text = dir.strip_prefix(&home).ok().filter(|it| !it.starts_with("~")).unwrap_or(&dir).to_str();
        let dir = text.ok_or_else(|| unusable(&dir, "has a name that is not UTF-8", "choose another folder"))?;
        Ok(Self { kind, dir: dir.to_owned(), url: None, reference_roots: Vec::new() })
    }

    /// A store that is reached over a network.
    pub fn at_url(kind: StoreKind, url: String) -> Self {
        let dir = format!("{}/{}", secrets::FOLDER, Revision::of(url.as_bytes()).short());
        Self { kind, dir, url: Some(url), reference_roots: Vec::new() }
    }

    /// Where it is, for its owner.
    pub fn place(&self, home: &Path) -> String {
        self.url.clone().unwrap_or_else(|| self.path(home).display().to_string())
    }

    /// The file that holds its token or password.
    pub fn login_file(&self, home: &Path) -> PathBuf {
        self.path(home).join("login.json")
    }

    /// The folder for a server's cached answers.
    pub fn cache_dir(&self, home: &Path) -> PathBuf {
        self.path(home).join("cache")
    }

    /// The folder for its search index: always inside the fence, and never in a folder store, which is for notes alone.
    pub fn index_dir(&self, home: &Path) -> PathBuf {
        match self.kind {
            StoreKind::Folder => {
                home.join(secrets::FOLDER).join(Revision::of(self.dir.as_bytes()).short()).join("index")
            }
            _ => self.path(home).join("index"),
        }
    }

    /// Its folder, from the root.
    pub fn path(&self, home: &Path) -> PathBuf {
        home.join(&self.dir)
    }

    /// The folder that has a subfolder of notes for each vault, if the store keeps plain files.
    pub fn notes_dir(&self, home: &Path) -> Option<PathBuf> {
        match self.kind {
            StoreKind::Delta => Some(DeltaStore::notes_dir(&self.path(home))),
            StoreKind::Folder => Some(self.path(home)),
            StoreKind::Remote | StoreKind::Postgres => None,
        }
    }

    /// Every folder that holds this store's bytes.
    pub fn footprint(&self, home: &Path) -> Vec<PathBuf> {
        match self.kind {
            StoreKind::Delta => DeltaStore::footprint(&self.path(home)),
            StoreKind::Folder | StoreKind::Remote | StoreKind::Postgres => vec![self.path(home)],
        }
    }

    /// Opens the store, which must have been made.
    pub fn open(&self, home: &Path, warnings: &Warnings) -> Result<Opened> {
        self.open_with(home, warnings, true)
    }

    /// [`open`](Self::open), where without `cache` a server's store answers from the server or not at all, and the
    /// home's copies of notes are left alone.
    pub fn open_with(&self, home: &Path, warnings: &Warnings, cache: bool) -> Result<Opened> {
        let watch = || if cache { erasures::watch(home, self.copy_folders(home)) } else { Arc::new(|_| {}) };
        let (url, login) = (self.url.as_deref().unwrap_or_default(), || secrets::read(&self.login_file(home)));
        Ok(match self.kind {
            StoreKind::Delta => Opened::Delta(Arc::new(DeltaStore::open(&self.path(home), warnings.clone())?)),
            StoreKind::Folder => Opened::Folder(Arc::new(FolderStore::open(&self.path(home)))),
            StoreKind::Remote => {
                let cache = cache.then(|| self.cache_dir(home));
                Opened::Remote(Arc::new(RemoteStore::open(url, &login()?, cache, warnings.clone())?.watched(watch())))
            }
            StoreKind::Postgres => Opened::Postgres(Arc::new(PostgresStore::open_watched(url, &login()?, watch())?)),
        })
    }

    /// The folders in which the home keeps copies of this store's notes.
    pub(crate) fn copy_folders(&self, home: &Path) -> Vec<PathBuf> {
        let cache = self.url.as_ref().map(|_| self.cache_dir(home));
        [home.join("bundles"), self.index_dir(home)].into_iter().chain(cache).collect()
    }

    /// The store as a process in a read-only sandbox has it.
    pub fn open_read_only(&self, home: &Path) -> Result<Arc<dyn Storage>> {
        match self.kind {
            StoreKind::Delta => Ok(Arc::new(DeltaStore::open_read_only(&self.path(home), Warnings::default()))),
            _ => Ok(self.open_with(home, &Warnings::default(), false)?.storage()),
        }
    }

    /// The names in the store's folder, but for hidden ones and a volume's `lost+found`.
    pub fn contents(&self, home: &Path) -> Result<Vec<String>> {
        let dir = self.path(home);
        if !dir.exists() {
            return Ok(Vec::new());
        }
        let names =
            fs::read_dir(&dir).and_then(|entries| entries.map(|it| Ok(it?.file_name())).collect::<Result<Vec<_>, _>>());
        let names = names.map_err(|cause| Error::io(format!("read {}", dir.display()), &cause))?;
        let names = names.iter().map(|name| name.to_string_lossy().into_owned());
        Ok(names.filter(|name| !name.starts_with('.') && name != "lost+found").collect())
    }

    /// Refuses a folder that holds something other than a store of this kind.
    pub fn check_usable(&self, home: &Path) -> Result<()> {
        let (dir, contents) = (self.path(home), self.contents(home)?);
        let is_note = |name: &String| soulfs_links::markdown_stem(name).is_some() && dir.join(name).is_file();
        let only_begun =
            contents == ["notes"] && fs::read_dir(dir.join("notes")).is_ok_and(|mut it| it.next().is_none());
        match self.kind {
            _ if contents.iter().any(is_note) => Err(unusable(
                &dir,
                "has notes at its top, so it is one vault and not a store of vaults",
                "give it to `--from` instead, to import it",
            )),
            StoreKind::Folder if DeltaStore::is_at(&dir) => {
                Err(unusable(&dir, "is a delta store", "use `--store delta`"))
            }
            StoreKind::Delta if !contents.is_empty() && !only_begun && !DeltaStore::is_at(&dir) => Err(unusable(
                &dir,
                "is not empty",
                "choose an empty folder, or use this one in place with `--store folder`",
            )),
            _ => Ok(()),
        }
    }

    /// Makes the store, unless it is there.
    pub fn create(&self, home: &Path) -> Result<()> {
        create_private_dir(&self.path(home))?;
        match self.kind {
            StoreKind::Delta => DeltaStore::create(&self.path(home)),
            StoreKind::Folder | StoreKind::Remote | StoreKind::Postgres => Ok(()),
        }
    }
}
