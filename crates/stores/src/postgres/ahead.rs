//! What a small write will ask once it has its lock, fetched in the round trip that takes the lock.

use soulfs_vault::storage::{Content, Entry, Forecast, fold};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::Result;
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::chain::{PatchChain, WHOLE_BYTES, chain_of};
use super::connection::column;
use super::failure::damaged;
use super::rows::{get, number, revision};

/// One row for each name in each note's path. The spellings that are taken matter only to a new note.
///
/// `OFFSET 0` keeps its subquery apart, so that it does not run for a note whose rows are not wanted.
pub(super) const LOOK: &str = concat!(
    "SELECT note.revision, note.size,
        CASE WHEN note.seq IS NULL THEN coalesce(
            (SELECT path FROM soulfs.notes WHERE vault = asked.vault AND folded = asked.folded LIMIT 1),
            (SELECT path FROM soulfs.notes WHERE vault = asked.vault
                AND folded >= asked.folded || '/' AND folded < asked.folded || '0' ORDER BY folded LIMIT 1)
        ) END AS taken_by,
        (SELECT seq FROM soulfs.batches WHERE request_id = asked.request_id AND vault = asked.vault) AS finished_as,
        wanted.*
    FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::bigint[]) WITH ORDINALITY
        AS asked (vault, request_id, path, folded, fetch_from, place)
    LEFT JOIN LATERAL (
        SELECT revision, size, seq FROM soulfs.notes WHERE vault = asked.vault AND path = asked.path LIMIT 1
    ) note ON true
    LEFT JOIN LATERAL (SELECT * FROM ",
    chain_of!("asked.vault", "asked.path", "note.seq"),
    " chain WHERE note.size BETWEEN asked.fetch_from AND 65536 OFFSET 0) wanted ON true
    ORDER BY place"
);

/// The questions of one write, and then their answers, which hold for as long as its lock does.
pub(super) struct Ahead {
    pub(super) vault: VaultName,
    request_id: String,
    is_finished: bool,
    names: Vec<AskedName>,
}

/// A note, and its own name or that of a folder above it.
struct AskedName {
    path: String,
    folded: String,
    is_folder: bool,
    wants_bytes: bool,
    stored: Option<(Revision, u64)>,
    chain: Option<PatchChain>,
    /// A note that is, or lies below, `folded`.
    taken_by: Option<String>,
}

impl AskedName {
    /// From which size up the note's rows are needed, to read it or to patch it. `None` for a folder.
    fn fetch_from(&self) -> Option<i64> {
        let size = if self.wants_bytes { 0 } else { WHOLE_BYTES as i64 + 1 };
        (!self.is_folder).then_some(size)
    }
}

impl Ahead {
    pub(super) fn new(vault: &VaultName, forecast: &Forecast<'_>) -> Self {
        let names = forecast.notes.iter().flat_map(|&(path, wants_bytes)| {
            let ends = [path.len()].into_iter().chain(path.match_indices('/').map(|(slash, _)| slash));
            ends.map(move |end| AskedName {
                path: path.to_owned(),
                folded: fold(&path[..end]),
                is_folder: end < path.len(),
                wants_bytes: wants_bytes && end == path.len(),
                stored: None,
                chain: None,
                taken_by: None,
            })
        });
        Self {
            vault: vault.clone(),
            request_id: forecast.request_id.to_owned(),
            is_finished: true,
            names: names.collect(),
        }
    }

    /// The parameters of [`LOOK`].
    pub(super) fn questions<'a>(all: &[&'a Self]) -> [Box<dyn ToSql + Sync + 'a>; 5] {
        let rows: Vec<(&Self, &AskedName, usize)> = all
            .iter()
            .flat_map(|&ahead| ahead.names.iter().zip(0..).map(move |(name, at)| (ahead, name, at)))
            .collect();
        [
            Box::new(column(&rows, |&(ahead, ..)| ahead.vault.as_str())),
            Box::new(column(&rows, |&(ahead, _, at)| (at == 0).then_some(&*ahead.request_id))),
            Box::new(column(&rows, |&(_, name, _)| &*name.path)),
            Box::new(column(&rows, |&(_, name, _)| &*name.folded)),
            Box::new(column(&rows, |&(_, name, _)| name.fetch_from())),
        ]
    }

    /// Takes its own rows from the answer to [`LOOK`].
    pub(super) fn answer<'r>(&mut self, rows: &mut impl Iterator<Item = &'r Row>) -> Result<()> {
        for (at, name) in self.names.iter_mut().enumerate() {
            let row = rows.next().ok_or_else(|| damaged("it left a question unanswered"))?;
            name.stored = revision(row)?.map(|revision| Ok((revision, number(row, "size")?))).transpose()?;
            name.taken_by = get(row, "taken_by")?;
            name.chain = PatchChain::from_row(row)?;
            if at == 0 {
                self.is_finished = get::<Option<i64>>(row, "finished_as")?.is_some();
            }
        }
        Ok(())
    }

    pub(super) fn is_new_request(&self, request_id: &str) -> bool {
        !self.is_finished && self.request_id == request_id
    }

    /// The size of the stored notes that the write builds on.
    pub(super) fn wanted_bytes(&self) -> u64 {
        self.names.iter().filter(|name| name.wants_bytes).filter_map(|name| name.stored).map(|(_, size)| size).sum()
    }

    fn find(&self, vault: &VaultName, is_wanted: impl Fn(&AskedName) -> bool) -> Option<&AskedName> {
        self.names.iter().find(|name| is_wanted(name)).filter(|_| *vault == self.vault)
    }

    /// The rows of the note at `path`, if they were fetched.
    pub(super) fn chain(&self, vault: &VaultName, path: &str) -> Option<&PatchChain> {
        self.find(vault, |name| name.path == path)?.chain.as_ref()
    }

    /// What a snapshot's `stat` would give. Here and in the two below, the outer `None` means that it was not fetched.
    pub(super) fn stat(&self, vault: &VaultName, path: &str) -> Option<Option<Entry>> {
        let stored = self.find(vault, |name| name.path == path)?.stored;
        Some(stored.map(|(revision, size)| Entry { path: path.to_owned(), revision, size }))
    }

    pub(super) fn read(&self, vault: &VaultName, path: &str) -> Option<Option<Content<'static>>> {
        let name = self.find(vault, |name| name.path == path)?;
        let Some((revision, _)) = name.stored else { return Some(None) };
        name.chain.as_ref()?.content(revision).map(Some)
    }

    pub(super) fn find_folded(&self, vault: &VaultName, folded: &str) -> Option<Option<&str>> {
        Some(self.find(vault, |name| name.folded == folded && name.stored.is_none())?.taken_by.as_deref())
    }
}
