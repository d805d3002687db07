//! Erasing from one store: from its notes by ordinary batches, and then from its history by a rewrite.

use std::collections::{BTreeMap, BTreeSet};

use soulfs_home::{Attempt, Home, Location, Opened, StoreKind, lock_home};
use soulfs_operations::Redaction;
use soulfs_stores::DeltaStore;
use soulfs_vault::storage::Rewrite;
use soulfs_vault::{Change, Erasure, NoteId, RemovedVault, Revision, Stored, Vault, VaultName};
use soulfs_vfs::{Result, decode_text};

use super::{Redacting, counted, files};
use crate::import::sources_of;
use crate::migrate::{Inventory, make_room_for_locks};

const MESSAGE: &str = "redact";

/// A store that the home can rewrite.
pub(super) struct KeptStore {
    pub(super) location: Location,
    opened: Opened,
    pub(super) vault: Vault,
    pub(super) is_retired: bool,
}

/// What one path has held of the text.
#[derive(Default)]
struct NoteTraces {
    revisions: usize,
    /// The note's revision and its erased bytes, if it holds the text now.
    current: Option<(Revision, Vec<u8>)>,
    is_live: bool,
}

/// What one vault holds of the text.
#[derive(Default)]
struct VaultTraces {
    /// By path: each that has held it, or has it in its name.
    notes: BTreeMap<String, NoteTraces>,
    messages: usize,
    /// Every path that the vault has had.
    paths: BTreeSet<String>,
    /// The notes that stay, and have a line of what is erased.
    sharing_a_line: BTreeSet<String>,
}

impl KeptStore {
    /// The stores of `home`, the current one last, and words for each that cannot be reached.
    pub(super) fn all_of(home: &Home) -> Result<(Vec<Self>, Vec<String>)> {
        let (generation, dir, warnings) = (home.generation()?, home.dir(), &home.options().warnings);
        let record = &generation.record;
        let mut earlier = record.retired.clone();
        for folder in Attempt::read(dir)?.iter().flat_map(Attempt::dirs).map(|folder| dir.join(folder)) {
            let kind = if DeltaStore::is_at(&folder) { StoreKind::Delta } else { StoreKind::Folder };
            earlier.push(Location::new(kind, dir, Some(&folder), "")?);
        }
        let (mut stores, mut out_of_reach) = (Vec::<Self>::new(), Vec::new());
        for location in earlier {
            let is_known = location.dir == record.store.dir || stores.iter().any(|it| it.location.dir == location.dir);
            let is_deleted = location.url.is_none() && !location.path(dir).exists();
            if is_known || is_deleted {
                continue;
            }
            let reach = || {
                location.open_with(dir, warnings, false).and_then(|it| it.storage().snapshot()?.vaults().map(|_| it))
            };
            match (location.kind != StoreKind::Remote).then(reach) {
                Some(Ok(opened)) => {
                    let vault = record.vault_over(opened.storage(), warnings).with_removed();
                    stores.push(Self { location, opened, vault, is_retired: true });
                }
                Some(Err(error)) => out_of_reach.push(format!("the retired store {}: {error}", location.place(dir))),
                None => out_of_reach.push(format!("the server {}, which this home used before", location.place(dir))),
            }
        }
        if record.store.kind != StoreKind::Remote {
            let (location, vault) = (record.store.clone(), home.vault().clone().with_removed());
            stores.push(Self { location, opened: generation.store.clone(), vault, is_retired: false });
        }
        Ok((stores, out_of_reach))
    }

    /// Follows a place in this store, to tell it from the current one.
    pub(super) fn in_words(&self, home: &Home) -> String {
        if self.is_retired {
            format!(" in the retired store {}", self.location.place(home.dir()))
        } else {
            String::new()
        }
    }

    pub(super) fn look(&self, redacting: &Redacting<'_>, found: &mut Redaction) -> Result<()> {
        let (store, places_before) = (self.in_words(redacting.home), found.places.len());
        for name in self.vault.vaults()? {
            let traces = self.traces_in(&name, &redacting.erasure)?;
            let vault =
                RemovedVault::stored_as(&name).map_or(format!("soul://{name}"), |it| format!("(removed) {}", it.name));
            for (path, note) in &traces.notes {
                let what = match (note.revisions, &note.current) {
                    (0, _) => "its name".to_owned(),
                    (count, Some(_)) => format!("the note, {}", counted(count, "revision")),
                    (count, None) => counted(count, "earlier revision"),
                };
                found.places.push(redacting.shown(format!("{vault}/{path}{store}: {what}")));
                for file in sources_of(redacting.home.dir(), &name, path)?.iter().filter(|_| !self.is_retired) {
                    if files::holds(&redacting.erasure, file) {
                        found
                            .unreached
                            .push(redacting.shown(format!("{}: the file that was imported", file.display())));
                    }
                }
            }
            if traces.messages > 0 {
                found.places.push(redacting.shown(format!("{vault}{store}: {}", counted(traces.messages, "message"))));
            }
            for path in traces.sharing_a_line.iter().filter(|_| !self.is_retired) {
                let why = "it shares a line with what is erased; redact that line if it is to go too";
                found.unreached.push(redacting.shown(format!("{vault}/{path}: {why}")));
            }
            if redacting.erasure.in_file(name.as_str().as_bytes()).is_some() {
                found
                    .unreached
                    .push(redacting.shown(format!("{vault}{store}: a vault's name; see `soulfs vault rename`")));
            }
        }
        if self.labels()?.iter().any(|label| redacting.erasure.in_record(label) != *label) {
            found.places.push(format!("a label{store}"));
        }
        if matches!(&self.opened, Opened::Delta(delta) if delta.has_set_damage_aside()) {
            found.places.push(format!("what a repair set aside{store}: it cannot be searched, so it goes whole"));
        }
        files::visit_store(redacting, self, false, found)?;
        if found.places.len() > places_before && self.location.kind == StoreKind::Postgres {
            found.unreached.push(format!("PostgreSQL's own write-ahead log, replicas and dumps{store}"));
        }
        Ok(())
    }

    fn labels(&self) -> Result<Vec<String>> {
        match &self.opened {
            Opened::Delta(store) => store.labels(),
            Opened::Postgres(store) => store.labels(),
            Opened::Folder(_) | Opened::Remote(_) => Ok(Vec::new()),
        }
    }

    fn traces_in(&self, name: &VaultName, erasure: &Erasure) -> Result<VaultTraces> {
        let mut traces = VaultTraces::default();
        self.vault.for_each_stored(name, |stored| match stored {
            Stored::Origin(origin) => traces.messages += usize::from(origin.erased(erasure).is_some()),
            Stored::Revision { path, bytes, is_current } => {
                traces.paths.insert(path.to_owned());
                let erased = erasure.in_revision(name, path, bytes);
                let text = is_current.then(|| decode_text(erased.as_deref().unwrap_or(bytes)).ok()).flatten();
                let is_a_copy = is_current && erased.is_none() && erasure.in_file(bytes).is_some();
                if is_a_copy || text.is_some_and(|text| erasure.shares_a_line_with(&text)) {
                    traces.sharing_a_line.insert(path.to_owned());
                }
                if erased.is_some() || erasure.in_path(path) != path {
                    let note = traces.notes.entry(path.to_owned()).or_default();
                    note.revisions += usize::from(erased.is_some());
                    note.is_live |= is_current;
                    if is_current {
                        note.current = erased.map(|erased| (Revision::of(bytes), erased));
                    }
                }
            }
        })?;
        Ok(traces)
    }

    pub(super) fn erase(&self, redacting: &Redacting<'_>, is_unfinished: bool) -> Result<()> {
        let mut found = Redaction::default();
        self.look(redacting, &mut found)?;
        if found.places.is_empty() && !is_unfinished {
            return Ok(());
        }
        let (vaults, mut paths) = (self.vault.vaults()?, BTreeSet::new());
        for name in &vaults {
            paths.extend(self.erase_notes(redacting, name)?);
        }
        make_room_for_locks(vaults.len())?;
        let no_new_vaults = lock_home(redacting.home.dir())?;
        self.opened.storage().rewrite(Rewrite::Erase(&redacting.erasure.avoiding(paths.iter())))?;
        drop(no_new_vaults);
        files::visit_store(redacting, self, true, &mut found)
    }

    /// Erases from the vault's notes and their names. Gives every path that the vault has had.
    fn erase_notes(&self, redacting: &Redacting<'_>, name: &VaultName) -> Result<BTreeSet<String>> {
        let VaultTraces { notes, mut paths, .. } = self.traces_in(name, &redacting.erasure)?;
        let renaming = redacting.erasure.avoiding(paths.iter());
        for (path, note) in notes.into_iter().filter(|(_, note)| note.is_live) {
            let (id, new_id) = (name.note(&path)?, name.note(&renaming.in_path(&path))?);
            if let Some((revision, erased)) = note.current {
                self.write(redacting, &id, Change::put(id.clone(), erased).expecting(revision))?;
            }
            if new_id != id {
                self.write(redacting, &new_id, Change::rename(id, new_id.clone()))?;
                paths.insert(new_id.path().to_owned());
            }
        }
        Ok(paths)
    }

    /// Makes a change after which the note `id` is there.
    fn write(&self, redacting: &Redacting<'_>, id: &NoteId, change: Change) -> Result<()> {
        self.vault.write_batch(&redacting.request.new_part(MESSAGE)?, &[change])?;
        if self.is_retired {
            Inventory::renew(redacting.home.dir(), &self.location, &self.vault.stat(id)?)?;
        }
        Ok(())
    }
}
