//! The notices of the redactions that a store has undergone, for its peers. A database keeps them for all its servers.

use std::path::{Path, PathBuf};

use soulfs_vault::replica::RedactionNotice;
use soulfs_vfs::Result;

use crate::secrets;
use crate::store::Opened;

fn file(home: &Path) -> PathBuf {
    home.join(secrets::FOLDER).join("redactions.json")
}

/// Those of `store`, which is the current one of `home`.
pub fn read(home: &Path, store: &Opened) -> Result<Vec<RedactionNotice>> {
    let mut notices: Vec<RedactionNotice> = secrets::read(&file(home))?;
    if let Opened::Postgres(database) = store {
        let shared = database.redactions()?.into_iter().filter_map(|json| serde_json::from_str(&json).ok());
        let shared: Vec<_> = shared.filter(|notice| !notices.contains(notice)).collect();
        notices.extend(shared);
    }
    Ok(notices)
}

/// Adds one, unless it is there. The caller holds the record's lock.
pub fn add(home: &Path, store: &Opened, notice: &RedactionNotice) -> Result<()> {
    let mut notices = read(home, store)?;
    if notices.iter().any(|known| known.id == notice.id) {
        return Ok(());
    }
    if let Opened::Postgres(database) = store {
        database.add_redaction(&serde_json::json!(notice).to_string())?;
    }
    notices.push(notice.clone());
    secrets::write(&file(home), &notices)
}
