//! `record.toml`: which store is current, which came before it, and the home's few settings.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use soulfs_bundle::OldRoots;
use soulfs_gate::{Section, TomlFile};
use soulfs_operations::ServerUrl;
use soulfs_stores::PostgresUrl;
use soulfs_vault::storage::Storage;
use soulfs_vault::{Identity, OutsideEdits, Vault, VaultName, VaultOptions, Warnings};
use soulfs_vfs::Result;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike, value};

use crate::files;
use crate::peer::SyncPeer;
use crate::store::{Location, StoreKind};

const FORMAT: i64 = 1;

/// A home's record, as it was read.
#[derive(Clone, Debug)]
pub struct Record {
    /// How many stores the home has had.
    pub generation: u64,
    /// The vault that every soul inherits.
    pub doctrine: VaultName,
    /// What becomes of hand edits.
    pub outside_edits: OutsideEdits,
    /// Folders that the notes once lived in.
    pub legacy_roots: Vec<String>,
    /// The current store.
    pub store: Location,
    /// The earlier stores, oldest first.
    pub retired: Vec<Location>,
    /// The peers that it syncs with.
    pub sync: Vec<SyncPeer>,
    /// As the owner wrote it, so that a switch keeps their comments.
    text: String,
}

impl Record {
    /// Where the record of `home` is.
    pub fn file(home: &Path) -> PathBuf {
        home.join("record.toml")
    }

    /// Reads the home's record; `None` if it has none.
    pub fn read(home: &Path) -> Result<Option<Self>> {
        TomlFile::read(&Self::file(home))?.as_ref().map(Self::parse).transpose()
    }

    fn parse(file: &TomlFile) -> Result<Self> {
        let top = file.top();
        // First, since a newer format may have keys that this one would call mistakes.
        let format = top.required("format", "a whole number", Item::as_integer)?;
        if format != FORMAT {
            let hint = if format > FORMAT { "upgrade soulfs; the home was left untouched" } else { "set `format = 1`" };
            return Err(top.invalid("format", &format!("format {format} is not one that this soulfs knows"), hint));
        }
        top.check_keys(&[
            "format",
            "generation",
            "doctrine",
            "outside_edits",
            "legacy_roots",
            "store",
            "retired",
            "sync",
        ])?;
        let positive = |item: &Item| u64::try_from(item.as_integer()?).ok().filter(|&number| number > 0);
        let vault = |item: &Item| VaultName::new(item.as_str()?).ok();
        let policy = |item: &Item| match item.as_str()? {
            "adopt" => Some(OutsideEdits::Adopt),
            "hold" => Some(OutsideEdits::Hold),
            _ => None,
        };
        let location = |table| location(&top.inner(table, &["doctrine", "outside_edits", "legacy_roots"]));
        let retired = top.optional("retired", "a list of `[[retired]]` tables", tables)?.unwrap_or_default();
        let peers = top.optional("sync", "a list of `[[sync]]` tables", tables)?.unwrap_or_default();
        Ok(Self {
            sync: peers.into_iter().map(|table| SyncPeer::read(&top.inner(table, &[]))).collect::<Result<_>>()?,
            generation: top.required("generation", "a whole number from 1", positive)?,
            doctrine: top.optional("doctrine", "a vault's name", vault)?.unwrap_or(VaultOptions::default().doctrine),
            outside_edits: top.optional("outside_edits", "\"adopt\" or \"hold\"", policy)?.unwrap_or_default(),
            legacy_roots: roots(&top, "legacy_roots")?,
            store: location(top.required("store", "a `[store]` table", Item::as_table_like)?)?,
            retired: retired.into_iter().map(location).collect::<Result<_>>()?,
            text: file.text().to_owned(),
        })
    }

    /// Writes a new home's record.
    pub fn write_first(home: &Path, store: &Location, doctrine: Option<&VaultName>) -> Result<()> {
        let doctrine = doctrine.cloned().unwrap_or(VaultOptions::default().doctrine);
        let text = format!(
            "format = {FORMAT}\n\
             generation = 1\n\
             doctrine = \"{doctrine}\"       # the vault every soul inherits\n\
             outside_edits = \"adopt\"   # or \"hold\"\n\
             legacy_roots = []         # folders the notes once lived in\n\
             \n[store]\n{}",
            store_table(store)
        );
        files::write(&Self::file(home), text)
    }

    /// Makes `store` current and retires the one that was, unless that is the same one.
    pub fn switch(&self, home: &Path, store: &Location, doctrine: Option<&VaultName>) -> Result<()> {
        let mut document: DocumentMut = self.text.parse().expect("the record was parsed when it was read");
        let mut generation = toml_edit::Value::from(self.generation.saturating_add(1).min(i64::MAX as u64) as i64);
        *generation.decor_mut() = document["generation"].as_value().map(|old| old.decor().clone()).unwrap_or_default();
        document["generation"] = value(generation);
        if let Some(doctrine) = doctrine.filter(|doctrine| **doctrine != self.doctrine) {
            document["doctrine"] = value(doctrine.as_str());
        }
        if store.url.is_some() && store.url == self.store.url {
            return files::write(&Self::file(home), document.to_string());
        }
        let (key, place) = place_entry(store);
        if let Some(table) = document["store"].as_table_like_mut() {
            table.remove(if key == "url" { "dir" } else { "url" });
        }
        document["store"]["kind"] = value(store.kind.as_str());
        document["store"][key] = place;
        document["store"]["reference_roots"] = value(toml_edit::Array::new());
        let retired: ArrayOfTables = self.retired.iter().chain([&self.store]).map(store_table).collect();
        document.insert("retired", Item::ArrayOfTables(retired));
        files::write(&Self::file(home), document.to_string())
    }

    /// Writes this record into another `home`, which has the same store in the folder `dir`.
    pub fn relocate(&self, home: &Path, dir: &str) -> Result<()> {
        let mut document: DocumentMut = self.text.parse().expect("the record was parsed when it was read");
        document["store"]["dir"] = value(dir);
        files::write(&Self::file(home), document.to_string())
    }

    /// Makes `peers` the ones that the home syncs with.
    pub fn write_peers(&self, home: &Path, peers: &[SyncPeer]) -> Result<()> {
        let mut document: DocumentMut = self.text.parse().expect("the record was parsed when it was read");
        document.remove("sync");
        if !peers.is_empty() {
            document.insert("sync", Item::ArrayOfTables(peers.iter().map(SyncPeer::table).collect()));
        }
        files::write(&Self::file(home), document.to_string())
    }

    /// A `Vault` over `storage`, with this record's settings.
    pub fn vault_over(&self, storage: Arc<dyn Storage>, warnings: &Warnings) -> Vault {
        Vault::new(storage, self.vault_options(warnings))
    }

    pub(crate) fn vault_options(&self, warnings: &Warnings) -> VaultOptions {
        let mut options = VaultOptions::default();
        options.doctrine = self.doctrine.clone();
        options.outside_edits = self.outside_edits;
        options.warnings = warnings.clone();
        options
    }

    /// The folders that the notes once lived in, whose paths the bundle of `identity` rewrites.
    pub fn old_roots(&self, identity: &Identity) -> OldRoots {
        // A server's identity comes with that server's roots, so that its digest is the same on every machine.
        if let Some(spellings) = &identity.old_roots {
            return OldRoots::from_spellings(spellings.clone());
        }
        // A retired store's roots stay, so that a migration changes no bundle.
        let roots: Vec<_> = self.legacy_roots.iter().chain(self.stores().flat_map(|it| &it.reference_roots)).collect();
        let user_home = if roots.is_empty() { None } else { std::env::home_dir() };
        OldRoots::new(roots.into_iter().map(String::as_str), user_home.as_deref().and_then(Path::to_str))
    }

    /// The current store, and then the retired ones.
    pub fn stores(&self) -> impl Iterator<Item = &Location> {
        std::iter::once(&self.store).chain(&self.retired)
    }
}

/// The key and the value that say where `store` is.
fn place_entry(store: &Location) -> (&'static str, Item) {
    store.url.as_ref().map_or(("dir", value(&store.dir)), |url| ("url", value(url)))
}

fn store_table(store: &Location) -> Table {
    let roots = toml_edit::Array::from_iter(&store.reference_roots);
    Table::from_iter([("kind", value(store.kind.as_str())), place_entry(store), ("reference_roots", value(roots))])
}

/// The tables of a list, however it is written.
fn tables(item: &Item) -> Option<Vec<&dyn TableLike>> {
    match item.as_array_of_tables() {
        Some(tables) => Some(tables.iter().map(|table| table as &dyn TableLike).collect()),
        None => item.as_array()?.iter().map(|it| Some(it.as_inline_table()? as &dyn TableLike)).collect(),
    }
}

/// The list of folders under `key`.
fn roots(section: &Section<'_>, key: &str) -> Result<Vec<String>> {
    let is_root = |root: &&str| ["/", "~/", "$HOME/"].iter().any(|start| root.starts_with(start)) && *root != "/";
    let read = |item: &Item| item.as_array()?.iter().map(|it| it.as_str().filter(is_root).map(str::to_owned)).collect();
    Ok(section.optional(key, "a list of folders that start with `/`, `~/` or `$HOME/`", read)?.unwrap_or_default())
}

/// Reads a `[store]` or `[[retired]]` table.
fn location<'a>(section: &Section<'a>) -> Result<Location> {
    section.check_keys(&["kind", "dir", "url", "reference_roots"])?;
    let kind = |item: &Item| StoreKind::named(item.as_str()?);
    let kind = section.required("kind", "\"delta\", \"folder\", \"remote\" or \"postgres\"", kind)?;
    section.check_keys(&["kind", if kind.is_local() { "dir" } else { "url" }, "reference_roots"])?;
    if !kind.is_local() {
        let url = |item: &Item| {
            let url = item.as_str()?;
            let public = match kind {
                StoreKind::Remote => ServerUrl::parse(url).ok()?.base,
                _ => PostgresUrl::parse(url).ok()?.public,
            };
            (public == url).then_some(public)
        };
        let url = section.required("url", "a URL as `soulfs store connect` writes it, without a password", url)?;
        return Ok(Location { reference_roots: roots(section, "reference_roots")?, ..Location::at_url(kind, url) });
    }
    let dir =
        |item: &'a Item| item.as_str().filter(|dir| !dir.is_empty() && !dir.starts_with('~') && !dir.contains('\0'));
    Ok(Location {
        kind,
        url: None,
        dir: section.required("dir", "a folder, absolute or relative to the home", dir)?.to_owned(),
        reference_roots: roots(section, "reference_roots")?,
    })
}
