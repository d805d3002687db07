//! Checking the database against itself.

use soulfs_vfs::{Error, Result};

use super::PostgresStore;
use super::chain::{PatchChain, StoredPatch, chain_of};
use super::connection::PgConnection;
use super::failure::damaged;
use super::rows::{get, revision};

/// Each query finds a row if the words beside it are true.
const CHECKS: [(&str, &str); 4] = [
    (
        "SELECT FROM soulfs.changes WHERE base IS NULL AND sha256(content) IS DISTINCT FROM revision LIMIT 1",
        "a revision has other bytes",
    ),
    ("SELECT FROM soulfs.batches GROUP BY vault HAVING count(*) != max(seq) LIMIT 1", "a batch is missing"),
    // The repair of a delta store leaves empty batches, and moves the first cursor to the last of them. One that a sync has
    // stored has the hash of nothing.
    (
        "SELECT FROM soulfs.batches FULL JOIN soulfs.changes USING (vault, seq)
         LEFT JOIN soulfs.vaults ON vaults.name = batches.vault
         WHERE batches.seq IS NULL OR (
             changes.seq IS NULL AND batches.seq > coalesce(vaults.first_cursor, 0) AND request_hash != sha256('')
         ) LIMIT 1",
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

/// Whether each revision that is stored as a patch hashes to its row. They are read in order, so each is fetched once.
fn patches_are_intact(connection: &PgConnection) -> Result<bool> {
    let next_patches = "SELECT path, vault, seq, revision, content, base, step FROM soulfs.changes
         WHERE (path, vault, seq) > ($1, $2, $3) AND base IS NOT NULL ORDER BY path, vault, seq LIMIT 64";
    let (mut note, mut seq) = ((String::new(), String::new()), 0_i64);
    let mut chain: Option<PatchChain> = None;
    loop {
        let rows = connection.query_slowly(next_patches, &[&note.0, &note.1, &seq])?;
        if rows.is_empty() {
            return Ok(true);
        }
        for row in &rows {
            let last_note = std::mem::replace(&mut note, (get(row, "path")?, get(row, "vault")?));
            seq = get(row, "seq")?;
            let patch = StoredPatch { bytes: get(row, "content")?, base: get(row, "base")?, step: get(row, "step")? };
            let goes_on = last_note == note && chain.as_mut().is_some_and(|chain| chain.advance(seq, patch));
            if !goes_on {
                let (path, vault) = &note;
                let found = connection.query(chain_of!("$1", "$2", "$3"), &[vault, path, &seq])?;
                chain = found.first().map(PatchChain::from_row).transpose()?.flatten();
            }
            let expected = revision(row)?;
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
            let rows = connection.query_slowly(sql, &[])?;
            Ok((!rows.is_empty()).then(|| damaged(problem)))
        };
        let problems = CHECKS.into_iter().map(check).filter_map(Result::transpose).collect();
        connection.abandon();
        problems
    }
}
