//! Rewriting what the database has kept, in one transaction: erasing a text, and renaming or dropping a vault.

use std::collections::BTreeSet;
use std::time::SystemTime;

use soulfs_vault::storage::{Origin, Rewrite, Snapshot, Storage, Wait};
use soulfs_vault::{Erasure, Revision, VaultName};
use soulfs_vfs::Result;

use super::PostgresStore;
use super::chain::{PatchChain, WHOLE_BYTES};
use super::connection::PgConnection;
use super::database::REMEMBERED_FOR;
use super::held::{self, SESSIONS};
use super::rows::{numbers, texts};
use super::snapshot::PostgresSnapshot;
use crate::errors::written_meanwhile;
use crate::format::{signed, to_millis};

const RENAME: [&str; 5] = [
    "UPDATE soulfs.batches SET vault = $2 WHERE vault = $1",
    "UPDATE soulfs.changes SET vault = $2 WHERE vault = $1",
    "UPDATE soulfs.notes SET vault = $2 WHERE vault = $1",
    "UPDATE soulfs.vaults SET name = $2 WHERE name = $1",
    "UPDATE soulfs.labels SET newest_batches = newest_batches - $1::text || jsonb_build_object($2::text, newest_batches -> $1::text)
     WHERE newest_batches ? $1::text",
];
const DROP: [&str; 5] = [
    "DELETE FROM soulfs.batches WHERE vault = $1",
    "DELETE FROM soulfs.changes WHERE vault = $1",
    "DELETE FROM soulfs.notes WHERE vault = $1",
    "DELETE FROM soulfs.vaults WHERE name = $1",
    "UPDATE soulfs.labels SET newest_batches = newest_batches - $1::text",
];
/// Writes each table anew, so that its files keep no old row. A role that does not own a table is only warned.
const SCRUB: &str = "VACUUM (FULL, ANALYZE) soulfs.batches, soulfs.changes, soulfs.notes, soulfs.labels";

impl PostgresStore {
    pub(super) fn rewrite_rows(&self, rewrite: Rewrite<'_>) -> Result<()> {
        let vaults = self.snapshot()?.vaults()?;
        // Made before the locks, so that it reads in a session of its own and goes on seeing the old rows.
        let old = PostgresSnapshot::new(&self.0);
        let writers = vaults.iter().map(|vault| self.lock(vault, Wait::Fully)).collect::<Result<Vec<_>>>()?;
        // The session that has the locks, so that nothing is changed once they are lost.
        let Some(session) = held::find(&SESSIONS, &self.0) else { return Ok(()) };
        if let Some(refusal) = session.refused_upgrade.get() {
            return Err(refusal.clone());
        }
        session.script("BEGIN")?;
        let changed = change_rows(&old, &session, &vaults, rewrite).and_then(|()| session.script("COMMIT"));
        changed.inspect_err(|_| session.abandon())?;
        drop((old, writers));
        if !matches!(rewrite, Rewrite::Rename { .. }) {
            session
                .script(SCRUB)
                .map_err(|error| error.about("the rows are rewritten, but not yet the tables' files"))?;
        }
        // After this, no process still goes by what it has remembered of the old state.
        std::thread::sleep(REMEMBERED_FOR);
        Ok(())
    }
}

fn change_rows(
    old: &PostgresSnapshot,
    session: &PgConnection,
    vaults: &[VaultName],
    rewrite: Rewrite<'_>,
) -> Result<()> {
    match rewrite {
        Rewrite::Rename { from, to } => {
            let sql = "SELECT seq FROM soulfs.batches WHERE vault = $1 AND batch_id IS NULL";
            for seq in numbers(&session.query_slowly(sql, &[&from.as_str()])?, "seq")? {
                if let Some((batch, _)) = old.batch_outline(from, seq, 1)? {
                    save_origin(session, from, seq, &batch.origin)?;
                }
            }
            return RENAME
                .iter()
                .try_for_each(|sql| session.query_slowly(sql, &[&from.as_str(), &to.as_str()]).map(drop));
        }
        Rewrite::Drop(vault) => {
            DROP.iter().try_for_each(|sql| session.query_slowly(sql, &[&vault.as_str()]).map(drop))?
        }
        Rewrite::Erase(erasure) => {
            vaults.iter().try_for_each(|vault| erase_vault(old, session, vault, erasure))?;
            for label in texts(&session.query("SELECT name FROM soulfs.labels", &[])?, "name")? {
                let sql = "UPDATE soulfs.labels SET name = $2 WHERE name = $1 AND name != $2";
                session.query(sql, &[&label, &&*erasure.in_record(&label)])?;
            }
        }
    }
    let sql = "UPDATE soulfs.format SET erased = greatest(erased + 1, $1)";
    session.query(sql, &[&signed(to_millis(SystemTime::now()))]).map(drop)
}

/// It also stores the batch's id, which for a batch of format 1 would otherwise be derived from the new values.
fn save_origin(session: &PgConnection, vault: &VaultName, seq: u64, origin: &Origin) -> Result<()> {
    let Origin { batch_id, request_id, actor, token, message, .. } = origin;
    let sql = "UPDATE soulfs.batches SET batch_id = $3, request_id = $4, actor = $5, token = $6, message = $7
               WHERE vault = $1 AND seq = $2";
    let id = &batch_id.as_bytes()[..];
    session.query(sql, &[&vault.as_str(), &signed(seq), &id, request_id, actor, token, message]).map(drop)
}

fn erase_vault(old: &PostgresSnapshot, session: &PgConnection, vault: &VaultName, erasure: &Erasure) -> Result<()> {
    let (mut paths, mut holding_it) = (BTreeSet::new(), BTreeSet::new());
    for seq in 1..=old.cursors(vault)?.last {
        let Some(batch) = old.batch(vault, seq)? else { continue };
        if let Some(origin) = batch.origin.erased(erasure) {
            save_origin(session, vault, seq, &origin)?;
        }
        for change in batch.changes {
            if change.revision.is_some()
                && !holding_it.contains(&change.path)
                && erasure.in_revision(vault, &change.path, &old.read_version(vault, &change.path, seq)?).is_some()
            {
                holding_it.insert(change.path.clone());
            }
            paths.insert(change.path);
        }
    }
    holding_it.iter().try_for_each(|path| erase_note(old, session, (vault, path), erasure))?;
    for path in &paths {
        let erased = erasure.in_path(path);
        if erased == *path {
            continue;
        }
        if old.stat(vault, path)?.is_some() {
            return Err(written_meanwhile());
        }
        for sql in [
            "UPDATE soulfs.changes SET path = $3 WHERE vault = $1 AND path = $2",
            "UPDATE soulfs.changes SET moved_from = $3 WHERE vault = $1 AND moved_from = $2",
        ] {
            session.query_slowly(sql, &[&vault.as_str(), path, &&*erased])?;
        }
    }
    Ok(())
}

/// Stores every revision at one path anew, since even a clean one may be a patch against one that is not.
fn erase_note(
    old: &PostgresSnapshot,
    session: &PgConnection,
    (vault, path): (&VaultName, &str),
    erasure: &Erasure,
) -> Result<()> {
    let versions = old.versions(vault, path, u64::MAX, usize::MAX)?;
    let mut last: Option<(PatchChain, Revision)> = None;
    for (age, version) in versions.iter().enumerate().rev() {
        if version.change.revision.is_none() {
            last = None;
            continue;
        }
        let bytes = old.read_version(vault, path, version.seq)?;
        let bytes = match erasure.in_revision(vault, path, &bytes) {
            Some(_) if age == 0 => return Err(written_meanwhile()),
            erased => erased.unwrap_or(bytes),
        };
        let (seq, revision) = (signed(version.seq), Revision::of(&bytes));
        let worth_a_patch = last.as_ref().filter(|_| bytes.len() > WHOLE_BYTES);
        let patch = worth_a_patch.and_then(|(chain, previous)| chain.patch_to(*previous, &bytes));
        let content = patch.as_ref().map_or(&bytes, |patch| &patch.bytes);
        let (base, step) = patch.as_ref().map(|patch| (patch.base, patch.step)).unzip();
        let sql = "UPDATE soulfs.changes SET revision = $4, content = $5, base = $6, step = $7
                   WHERE vault = $1 AND path = $2 AND seq = $3";
        session.query(sql, &[&vault.as_str(), &path, &seq, &&revision.digest()[..], content, &base, &step])?;
        let chain = match last.zip(patch) {
            Some(((mut chain, _), patch)) => {
                chain.advance(seq, patch);
                chain
            }
            None => PatchChain::whole(seq, bytes),
        };
        last = Some((chain, revision));
    }
    Ok(())
}
