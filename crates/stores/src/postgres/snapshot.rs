//! Reading. Bytes are served only if they hash to their row.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use soulfs_vault::VaultName;
use soulfs_vault::storage::{Batch, Content, Cursors, Entry, Snapshot, Version, fold};
use soulfs_vfs::{Glob, Result, locked};
use tokio_postgres::Row;

use super::ahead::Ahead;
use super::chain::{PatchChain, chain_of};
use super::connection::Params;
use super::database::{Database, REMEMBERED_FOR};
use super::failure::damaged;
use super::held::{self, AHEAD, SESSIONS};
use super::pool::Lease;
use super::rows::{batch, entry, first_number, numbers, revision, texts, version};
use crate::format::signed;

/// How many names to fetch at once while looking for one that is not skipped.
const NAMES_AT_ONCE: usize = 32;

/// One consistent view of the database.
pub(super) struct PostgresSnapshot {
    database: Arc<Database>,
    /// The session in which this thread holds a lock. What it has locked stands still, so it needs no transaction.
    session: Option<Rc<Lease>>,
    /// The same for a lock in a lane, whose session others are using.
    ahead: Option<Rc<Ahead>>,
    /// Begun by the first query.
    transaction: OnceCell<Lease>,
}

impl PostgresSnapshot {
    pub(super) fn new(database: &Arc<Database>) -> Self {
        let (session, ahead) = (held::find(&SESSIONS, database), held::find(&AHEAD, database));
        Self { database: Arc::clone(database), session, ahead, transaction: OnceCell::new() }
    }

    fn query(&self, sql: &'static str, params: Params<'_>) -> Result<Vec<Row>> {
        if let Some(lease) = self.session.as_deref().or(self.transaction.get()) {
            return lease.query(sql, params);
        }
        if self.ahead.is_some() {
            return self.database.query(sql, params);
        }
        let (lease, ()) =
            self.database.readers.lend(|it| it.script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"))?;
        self.transaction.get_or_init(|| lease).query(sql, params)
    }

    /// Runs `sql` on a vault and a name. PostgreSQL's text cannot hold a NUL, and no stored name has one.
    fn query_name(&self, sql: &'static str, vault: &VaultName, name: &str) -> Result<Vec<Row>> {
        if name.contains('\0') { Ok(Vec::new()) } else { self.query(sql, &[&vault.as_str(), &name]) }
    }
}

impl Drop for PostgresSnapshot {
    fn drop(&mut self) {
        if let Some(lease) = self.transaction.get()
            && lease.script("ROLLBACK").is_err()
        {
            lease.abandon();
        }
    }
}

/// A note's bytes, from a row with its revision and its chain.
fn content(row: &Row, vault: &VaultName, path: &str) -> Result<Content<'static>> {
    let (expected, chain) = (revision(row)?, PatchChain::from_row(row)?);
    chain
        .and_then(|chain| chain.content(expected?))
        .ok_or_else(|| damaged(format_args!("soul://{vault}/{path} has other bytes than its row says")))
}

/// The start of a query whose rows [`version`] reads.
macro_rules! versions {
    ($rest:literal) => {
        concat!(
            "SELECT request_id, request_hash, actor, token, millis, message, undoes, seq, path, revision, moved_from,
                 vault, batch_id, verb
             FROM soulfs.batches LEFT JOIN soulfs.changes USING (vault, seq) WHERE vault = $1 AND ",
            $rest
        )
    };
}

pub(super) const BY_REQUEST: &str = versions!("request_id = $2");

impl Snapshot for PostgresSnapshot {
    fn vaults(&self) -> Result<Vec<VaultName>> {
        let names = texts(&self.query("SELECT name FROM soulfs.vaults ORDER BY name", &[])?, "name")?;
        names.iter().map(|name| name.parse().map_err(|_| damaged("a vault has an impossible name"))).collect()
    }

    fn has_vault(&self, vault: &VaultName) -> Result<bool> {
        let last_asked = locked(&self.database.known_vaults).get(vault).copied();
        if self.transaction.get().is_none() && last_asked.is_some_and(|asked| asked.elapsed() < REMEMBERED_FOR) {
            return Ok(true);
        }
        let asked = Instant::now();
        let exists = !self.query("SELECT FROM soulfs.vaults WHERE name = $1", &[&vault.as_str()])?.is_empty();
        if exists {
            locked(&self.database.known_vaults).insert(vault.clone(), asked);
        }
        Ok(exists)
    }

    fn list(&self, vault: &VaultName, glob: &Glob) -> Result<Vec<Entry>> {
        // No segment is long enough to sort after 256 of the last character.
        let sql = "SELECT path, revision, size FROM soulfs.notes
                   WHERE vault = $1 AND path >= $2 AND path < $2 || repeat(chr(1114111), 256) ORDER BY path";
        let rows = self.query_name(sql, vault, glob.literal_prefix())?;
        rows.iter().map(entry).filter(|entry| entry.as_ref().map_or(true, |it| glob.matches(&it.path))).collect()
    }

    fn children(&self, vault: &VaultName, folder: &str, after: &str, limit: usize) -> Result<Vec<String>> {
        // Each step is one seek to the first path past the last name. `0` follows `/`.
        let sql = "WITH RECURSIVE walk (step, name) AS (
                       SELECT 0, $3::text COLLATE \"C\" UNION ALL
                       SELECT step + 1, (
                           SELECT substring(substr(path, length($2::text) + 1) FROM '^[^/]*/?') FROM soulfs.notes
                           WHERE vault = $1 AND path < $2 || repeat(chr(1114111), 256) AND path >= $2 ||
                               CASE WHEN right(name, 1) = '/' THEN left(name, -1) || '0' ELSE name || chr(1) END
                           ORDER BY path LIMIT 1)
                       FROM walk WHERE name IS NOT NULL AND step < $4::bigint)
                   SELECT name FROM walk WHERE step > 0 AND name IS NOT NULL ORDER BY step";
        texts(&self.query(sql, &[&vault.as_str(), &folder, &after, &signed(limit as u64)])?, "name")
    }

    fn count(&self, vault: &VaultName) -> Result<u64> {
        first_number(&self.query("SELECT count(*) FROM soulfs.notes WHERE vault = $1", &[&vault.as_str()])?, "count")
    }

    fn stat(&self, vault: &VaultName, path: &str) -> Result<Option<Entry>> {
        if let Some(known) = self.ahead.as_ref().and_then(|ahead| ahead.stat(vault, path)) {
            return Ok(known);
        }
        let sql = "SELECT path, revision, size FROM soulfs.notes WHERE vault = $1 AND path = $2";
        self.query_name(sql, vault, path)?.first().map(entry).transpose()
    }

    fn read(&self, vault: &VaultName, path: &str) -> Result<Option<Content<'static>>> {
        if let Some(known) = self.ahead.as_ref().and_then(|ahead| ahead.read(vault, path)) {
            return Ok(known);
        }
        let sql = concat!(
            "SELECT revision, chain.* FROM soulfs.notes, LATERAL ",
            chain_of!("$1", "$2", "notes.seq"),
            " chain WHERE vault = $1 AND path = $2"
        );
        self.query_name(sql, vault, path)?.first().map(|row| content(row, vault, path)).transpose()
    }

    fn find_folded(&self, vault: &VaultName, name: &str, skipped: &dyn Fn(&str) -> bool) -> Result<Option<String>> {
        let sql = "(SELECT path FROM soulfs.notes WHERE vault = $1 AND folded = $2) UNION ALL
                   (SELECT path FROM soulfs.notes WHERE vault = $1 AND folded >= $2 || '/' AND folded < $2 || '0'
                    ORDER BY folded LIMIT $3)";
        if name.contains('\0') {
            return Ok(None);
        }
        let (folded, mut limit) = (fold(name), 1);
        if let Some(first) = self.ahead.as_ref().and_then(|ahead| ahead.find_folded(vault, &folded))
            && !first.is_some_and(skipped)
        {
            return Ok(first.map(str::to_owned));
        }
        loop {
            let paths = texts(&self.query(sql, &[&vault.as_str(), &folded, &signed(limit as u64)])?, "path")?;
            match paths.iter().find(|path| !skipped(path)) {
                None if paths.len() >= limit => limit *= NAMES_AT_ONCE,
                found => return Ok(found.cloned()),
            }
        }
    }

    fn versions(&self, vault: &VaultName, path: &str, before: u64, limit: usize) -> Result<Vec<Version>> {
        let sql = versions!("path = $2 AND changes.seq < $3 ORDER BY changes.seq DESC LIMIT $4");
        self.query(sql, &[&vault.as_str(), &path, &signed(before), &signed(limit as u64)])?
            .iter()
            .map(version)
            .collect()
    }

    fn read_version(&self, vault: &VaultName, path: &str, seq: u64) -> Result<Vec<u8>> {
        let sql = concat!(
            "SELECT revision, chain.* FROM (
                SELECT revision, seq FROM soulfs.changes WHERE vault = $1 AND path = $2 AND seq <= $3
                ORDER BY seq DESC LIMIT 1
            ) version, LATERAL ",
            chain_of!("$1", "$2", "version.seq"),
            " chain"
        );
        let rows = self.query(sql, &[&vault.as_str(), &path, &signed(seq)])?;
        Ok(content(rows.first().ok_or_else(|| damaged("a change is missing"))?, vault, path)?.bytes.into_owned())
    }

    fn cursors(&self, vault: &VaultName) -> Result<Cursors> {
        let sql = "SELECT first_cursor, (SELECT coalesce(max(seq), 0) FROM soulfs.batches WHERE vault = $1) AS newest
                   FROM soulfs.vaults WHERE name = $1";
        let rows = self.query(sql, &[&vault.as_str()])?;
        Ok(Cursors { first: first_number(&rows, "first_cursor")?, last: first_number(&rows, "newest")? })
    }

    fn batch_outline(&self, vault: &VaultName, seq: u64, limit: usize) -> Result<Option<(Batch, u64)>> {
        let rows =
            self.query(versions!("seq = $2 LIMIT $3"), &[&vault.as_str(), &signed(seq), &signed(limit as u64)])?;
        let Some(batch) = batch(&rows)? else { return Ok(None) };
        let mut total = batch.changes.len() as u64;
        if batch.changes.len() == limit {
            let sql = "SELECT count(*) FROM soulfs.changes WHERE vault = $1 AND seq = $2";
            total = first_number(&self.query(sql, &[&vault.as_str(), &signed(seq)])?, "count")?;
        }
        Ok(Some((batch, total)))
    }

    fn batches_of_request(&self, vault: &VaultName, id: &str, parts: Range<&str>) -> Result<Vec<u64>> {
        // No index covers `vault || ''`, so the plan cannot be to read all of the vault's batches.
        let sql = "SELECT seq FROM soulfs.batches WHERE vault || '' = $1 AND request_id = $2
                   UNION ALL
                   SELECT seq FROM soulfs.batches WHERE vault || '' = $1 AND request_id >= $3 AND request_id < $4";
        if id.contains('\0') {
            return Ok(Vec::new());
        }
        numbers(&self.query(sql, &[&vault.as_str(), &id, &parts.start, &parts.end])?, "seq")
    }

    fn landmarks(&self, vault: &VaultName, since: u64) -> Result<Vec<u64>> {
        let sql = "
            WITH gone AS (
                SELECT seq, coalesce(moved_from COLLATE \"C\", path) AS path FROM soulfs.changes
                WHERE vault = $1 AND seq >= $2 AND (revision IS NULL OR moved_from IS NOT NULL)
            )
            SELECT seq FROM soulfs.batches WHERE vault = $1 AND seq >= $2 AND undoes != '{}'
            UNION ALL
            SELECT seq FROM gone
            UNION ALL
            SELECT next.seq FROM gone, LATERAL (
                SELECT seq FROM soulfs.changes WHERE vault = $1 AND path = gone.path AND seq > gone.seq
                ORDER BY seq LIMIT 1
            ) next";
        numbers(&self.query(sql, &[&vault.as_str(), &signed(since)])?, "seq")
    }
}
