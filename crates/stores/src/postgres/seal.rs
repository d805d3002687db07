//! Seals and labels, which here only record how far each vault had got.

use soulfs_vfs::{Error, ErrorCode, Result};

use super::database::Database;
use super::rows::first_number;

impl Database {
    /// Gives the number of batches since the last seal.
    ///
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
            SELECT coalesce(sum(batches), 0)::bigint AS batches FROM moved";
        first_number(&self.query(sql, &[])?, "batches")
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
