//! The tokens of the servers that share a database.

use soulfs_vfs::{Error, Result};

use super::PostgresStore;
use super::connection::column;
use super::rows::{find, get, texts};

impl PostgresStore {
    /// Every token's entry, by name.
    pub fn tokens(&self) -> Result<Vec<String>> {
        texts(&self.0.query("SELECT entry FROM soulfs.tokens ORDER BY name", &[])?, "entry")
    }

    /// The entry of the token with this hash, by a query that starts after this call does.
    pub fn token(&self, hash: &str) -> Result<Option<String>> {
        let look_up = |(), hashes: Vec<String>| {
            let rows = self.0.query("SELECT hash, entry FROM soulfs.tokens WHERE hash = ANY ($1)", &[&hashes]);
            column(&hashes, |hash| {
                find(rows.as_ref().map_err(Error::clone)?, "hash", hash).map(|row| get(row, "entry")).transpose()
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
