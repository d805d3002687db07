//! The table `holds`: files that are held where they are, as possible debris or mass loss.

use rusqlite::{Connection, params};
use soulfs_vault::{Revision, VaultName};
use soulfs_vfs::Result;

use super::query::{one, only, run};

/// Holds the file at `path` for as long as it stays `found`.
pub(super) fn hold(
    db: &Connection,
    vault: &VaultName,
    path: &str,
    found: Option<Revision>,
    reason: &str,
) -> Result<()> {
    let values = params![vault.as_str(), path, found.map(|it| it.digest()), reason];
    run(db, "INSERT OR REPLACE INTO holds VALUES (?, ?, ?, ?)", values)?;
    run(db, "UPDATE notes SET stamp = NULL WHERE vault = ? AND path = ?", [vault.as_str(), path])
}

/// Ends the hold on the file at `path`, if there is one.
pub(super) fn release(db: &Connection, vault: &str, path: &str) -> Result<()> {
    run(db, "DELETE FROM holds WHERE vault = ? AND path = ?", [vault, path])
}

/// Why the file at `path` is held, if it was held as it is now `found`.
pub(super) fn reason(
    db: &Connection,
    vault: &VaultName,
    path: &str,
    found: Option<Revision>,
) -> Result<Option<String>> {
    let values = params![vault.as_str(), path, found.map(|it| it.digest())];
    one(db, "SELECT reason FROM holds WHERE vault = ? AND path = ? AND found IS ?", values, only)
}
