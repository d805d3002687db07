//! What the database keeps beside the notes: labels and tokens. And checking it against itself.

use soulfs_vault::VaultName;
use soulfs_vfs::{Error, ErrorCode, Result};
use tokio_postgres::Row;

use super::chain::{Chain, Patch, chain_of};
use super::connection::{Connection, column, damaged, get, number, signed};
use super::snapshot::revision;
use super::{Database, PostgresStore, TABLE_PATIENCE, texts};

/// Each query finds a row if the words beside it are true.
const CHECKS: [(&str, &str); 4] = [
    (
        "SELECT FROM soulfs.changes WHERE base IS NULL AND sha256(content) IS DISTINCT FROM revision LIMIT 1",
        "a revision has other bytes",
    ),
    ("SELECT FROM soulfs.batches GROUP BY vault HAVING count(*) != max(seq) LIMIT 1", "a batch is missing"),
    // Only the repair of a delta store leaves empty batches, and it moves the first cursor to the last of them.
    (
        "SELECT FROM soulfs.batches b FULL JOIN soulfs.changes c USING (vault, seq)
         LEFT JOIN soulfs.vaults v ON v.name = b.vault
         WHERE b.seq IS NULL OR (c.seq IS NULL AND b.seq > coalesce(v.first_cursor, 0)) LIMIT 1",
        "a batch and its changes have come apart",
    ),
    (
        "SELECT FROM soulfs.notes n FULL JOIN (
             SELECT DISTINCT ON (vault, path) vault, path, seq, revision FROM soulfs.changes
             ORDER BY vault, path, seq DESC
         ) c USING (vault, path) WHERE n.revision IS DISTINCT FROM c.revision OR n.seq != c.seq LIMIT 1",
        "a note does not match its last change",
    ),
];

impl Database {
    /// History is whole once a batch commits, so a seal only moves a mark, as every 256th batch of a vault does.
    pub(super) fn seal(&self, label: Option<&str>) -> Result<u64> {
        if let Some(label) = label {
            self.add_label(label)?;
        }
        let sql = "
            WITH heads AS (
                SELECT name, sealed, (SELECT max(seq) FROM soulfs.batches WHERE vault = name) AS newest
                FROM soulfs.vaults ORDER BY name FOR NO KEY UPDATE
            ), moved AS (
                UPDATE soulfs.vaults SET sealed = newest FROM heads
                WHERE vaults.name = heads.name AND newest > heads.sealed
                RETURNING newest - greatest(heads.sealed, newest / 256 * 256) AS batches
            )
            SELECT coalesce(sum(batches), 0)::bigint FROM moved";
        self.query(sql, &[])?.first().map_or(Ok(0), |row| number(row, 0))
    }

    fn add_label(&self, label: &str) -> Result<()> {
        if label.is_empty() || label.len() > 200 || label.contains(|c: char| c.is_control() || c.is_whitespace()) {
            let hint = "use up to 200 bytes without spaces, such as before-spring";
            return Err(Error::new(ErrorCode::InvalidPattern, format!("{label:.80?} cannot be a label"), hint));
        }
        let sql = "
            INSERT INTO soulfs.labels SELECT $1, coalesce(jsonb_object_agg(
                name, (SELECT coalesce(max(seq), 0) FROM soulfs.batches WHERE vault = name)), '{}') FROM soulfs.vaults
            ON CONFLICT (name) DO UPDATE SET name = excluded.name WHERE labels.newest_batches = excluded.newest_batches
            RETURNING name";
        if self.query(sql, &[&label])?.is_empty() {
            let message = format!("the label {label} already names an earlier state");
            return Err(Error::new(ErrorCode::AlreadyExists, message, "choose another label"));
        }
        Ok(())
    }
}

/// Whether each revision that is stored as a patch hashes to its row. They are read in order, so each is fetched once.
fn patches_are_intact(connection: &Connection) -> Result<bool> {
    let next_patches = connection.prepare(
        "SELECT path, vault, seq, revision, content, base, step FROM soulfs.changes
         WHERE (path, vault, seq) > ($1, $2, $3) AND base IS NOT NULL ORDER BY path, vault, seq LIMIT 64",
    )?;
    let (mut note, mut seq) = ((String::new(), String::new()), 0_i64);
    let mut chain: Option<Chain> = None;
    loop {
        let rows = connection.query_within(TABLE_PATIENCE, &next_patches, &[&note.0, &note.1, &seq])?;
        if rows.is_empty() {
            return Ok(true);
        }
        for row in &rows {
            let last_note = std::mem::replace(&mut note, (get(row, 0)?, get(row, 1)?));
            seq = get(row, 2)?;
            let patch = Patch { bytes: get(row, 4)?, base: get(row, 5)?, step: get(row, 6)? };
            let goes_on = last_note == note && chain.as_mut().is_some_and(|chain| chain.advance(seq, patch));
            if !goes_on {
                let (path, vault) = &note;
                let found = connection.query(chain_of!("$1", "$2", "$3"), &[vault, path, &seq])?;
                chain = found.first().map(|row| Chain::from_row(row, 0)).transpose()?.flatten();
            }
            let expected = revision(row, 3)?;
            if chain.as_ref().and_then(|chain| chain.content(expected?)).is_none() {
                return Ok(false);
            }
        }
    }
}

impl PostgresStore {
    /// Checks every revision's bytes, and the tables against each other, and gives what is wrong.
    pub fn verify(&self) -> Result<Vec<Error>> {
        let (connection, patches_are_intact) = self.0.readers.lend(patches_are_intact)?;
        if !patches_are_intact {
            return Ok(vec![damaged("a revision's patch gives other bytes")]);
        }
        // For one transaction only, since the session may be a pooler's. It ends with the connection.
        connection.script("BEGIN READ ONLY")?;
        connection.script("SET LOCAL enable_seqscan = on")?;
        let check = |(sql, problem): (&'static str, &str)| {
            let rows = connection.query_within(TABLE_PATIENCE, &connection.prepare(sql)?, &[])?;
            Ok((!rows.is_empty()).then(|| damaged(problem)))
        };
        let problems = CHECKS.into_iter().map(check).filter_map(Result::transpose).collect();
        connection.abandon();
        problems
    }

    /// The names of the labels.
    pub fn labels(&self) -> Result<Vec<String>> {
        texts(&self.0.query("SELECT name FROM soulfs.labels ORDER BY name", &[])?)
    }

    /// Goes on refusing the event cursors that a repair of the old store made invalid.
    pub fn set_first_cursor(&self, vault: &VaultName, first: u64) -> Result<()> {
        let sql = "UPDATE soulfs.vaults SET first_cursor = $2 WHERE name = $1";
        self.0.query(sql, &[&vault.as_str(), &signed(first)]).map(drop)
    }

    /// Every token's entry, by name.
    pub fn tokens(&self) -> Result<Vec<String>> {
        texts(&self.0.query("SELECT entry FROM soulfs.tokens ORDER BY name", &[])?)
    }

    /// The entry of the token with this hash, by a query that starts after this call does.
    pub fn token(&self, hash: &str) -> Result<Option<String>> {
        let look_up = |(), hashes: Vec<String>| {
            let rows = self.0.query("SELECT hash, entry FROM soulfs.tokens WHERE hash = ANY ($1)", &[&hashes]);
            column(&hashes, |hash| {
                let is_own = |row: &&Row| get::<&str>(row, 0).is_ok_and(|found| found == hash);
                rows.as_ref().map_err(Error::clone)?.iter().find(is_own).map(|row| get(row, 1)).transpose()
            })
        };
        self.0.token_lookups.join(hash.to_owned(), || (), look_up)
    }

    /// Adds a token, and says whether it could: another may have the name.
    pub fn add_token(&self, name: &str, hash: &str, entry: &str) -> Result<bool> {
        let sql = "INSERT INTO soulfs.tokens VALUES ($1, $2, $3)
                   ON CONFLICT (name) DO UPDATE SET entry = $3 WHERE tokens.hash = $2 RETURNING name";
        Ok(!self.0.query(sql, &[&name, &hash, &entry])?.is_empty())
    }

    /// Removes a token, and says whether it was there.
    pub fn remove_token(&self, name: &str) -> Result<bool> {
        Ok(!self.0.query("DELETE FROM soulfs.tokens WHERE name = $1 RETURNING name", &[&name])?.is_empty())
    }
}
