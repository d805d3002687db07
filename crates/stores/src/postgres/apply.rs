//! The one statement that stores batches, each of another vault. They commit together, with one sync.

use std::time::Duration;

use soulfs_vault::VaultName;
use soulfs_vault::storage::{Origin, Verb, fold};
use soulfs_vfs::Result;

use super::change::NewRow;
use super::connection::{PATIENCE, Params, PgConnection, column};
use super::rows::{find, number};
use crate::errors::vault_is_gone;
use crate::format::{signed, to_millis};

/// Rows are removed by address, since a join that was planned for an empty table could read all of a full one.
/// A batch is left out if its vault was renamed or dropped while its writer waited for the lock.
const APPLY: &str = "
    WITH batch AS (
        INSERT INTO soulfs.batches
        SELECT vault, (SELECT coalesce(max(seq), 0) + 1 FROM soulfs.batches WHERE vault = sent.vault),
            request_id, request_hash, actor, token, millis, message, undoes::bigint[], batch_id
        FROM unnest($1::text[], $2::text[], $3::bytea[], $4::text[], $5::text[], $6::bigint[], $7::text[], $8::text[],
                $9::bytea[])
            AS sent (vault, request_id, request_hash, actor, token, millis, message, undoes, batch_id)
        WHERE (SELECT true FROM soulfs.vaults WHERE name = sent.vault)
        RETURNING vault, seq
    ), sent AS (
        SELECT * FROM unnest($10::text[], $11::text[], $12::text[], $13::bytea[], $14::text[], $15::bigint[],
                $16::bytea[], $17::bigint[], $18::bigint[], $19::text[])
            AS sent (vault, path, folded, revision, moved_from, size, content, base, step, verb)
        JOIN batch USING (vault)
    ), changed AS (
        INSERT INTO soulfs.changes SELECT vault, path, seq, revision, moved_from, content, base, step, verb FROM sent
    ), removed AS (
        DELETE FROM soulfs.notes WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM soulfs.notes WHERE vault = sent.vault AND path = sent.path)
            FROM sent WHERE revision IS NULL
        ))
    ), stored AS (
        INSERT INTO soulfs.notes SELECT vault, path, folded, revision, size, seq FROM sent WHERE revision IS NOT NULL
        ON CONFLICT (vault, path) DO UPDATE SET revision = excluded.revision, size = excluded.size, seq = excluded.seq
    )
    SELECT vault, seq FROM batch";

/// A batch for a vault whose lock the connection holds.
#[derive(Clone, Copy)]
pub(super) struct ReadyBatch<'a> {
    pub(super) vault: &'a VaultName,
    pub(super) origin: &'a Origin,
    pub(super) rows: &'a [NewRow<'a>],
}

impl ReadyBatch<'_> {
    pub(super) fn size(&self) -> usize {
        self.rows.iter().filter_map(NewRow::content).map(<[u8]>::len).sum()
    }
}

/// Stores the batches, and gives each one's number. All are stored or none is; if the connection breaks, nobody knows
/// which.
pub(super) fn apply(connection: &PgConnection, batches: &[ReadyBatch<'_>]) -> Vec<Result<u64>> {
    if let Some(refusal) = connection.refused_upgrade.get() {
        return vec![Err(refusal.clone()); batches.len()];
    }
    let rows: Vec<_> = batches.iter().flat_map(|it| it.rows.iter().map(|row| (it.vault, row))).collect();
    // An array of arrays must be square, so each goes as its text.
    let undoes = |origin: &Origin| format!("{{{}}}", column(&origin.undoes, u64::to_string).join(","));
    let params: Params<'_> = &[
        &column(batches, |it| it.vault.as_str()),
        &column(batches, |it| &*it.origin.request_id),
        &column(batches, |it| &it.origin.request_hash[..]),
        &column(batches, |it| &*it.origin.actor),
        &column(batches, |it| it.origin.token.as_deref()),
        &column(batches, |it| signed(to_millis(it.origin.time))),
        &column(batches, |it| &*it.origin.message),
        &column(batches, |it| undoes(it.origin)),
        &column(batches, |it| &it.origin.batch_id.as_bytes()[..]),
        &column(&rows, |(vault, _)| vault.as_str()),
        &column(&rows, |(_, row)| &*row.written.path),
        &column(&rows, |(_, row)| fold(&row.written.path)),
        &column(&rows, |(_, row)| row.written.revision.map(|revision| revision.digest().to_vec())),
        &column(&rows, |(_, row)| row.written.moved_from.as_deref()),
        &column(&rows, |(_, row)| signed(row.size as u64)),
        &column(&rows, |(_, row)| row.content()),
        &column(&rows, |(_, row)| row.patch.as_ref().map(|patch| patch.base)),
        &column(&rows, |(_, row)| row.patch.as_ref().map(|patch| patch.step)),
        &column(&rows, |(_, row)| row.written.verb.map(Verb::as_str)),
    ];
    let patience = PATIENCE + Duration::from_secs(batches.iter().map(ReadyBatch::size).sum::<usize>() as u64 >> 20);
    let sent = connection.prepare(APPLY).map(|statement| connection.query_within(patience, &statement, params));
    column(batches, |batch| match &sent {
        Ok(Ok(rows)) => {
            number(find(rows, "vault", batch.vault.as_str()).ok_or_else(|| vault_is_gone(batch.vault))?, "seq")
        }
        Ok(Err(error)) if connection.is_broken() => {
            Err(crate::outcome_unknown(&batch.origin.request_id, error.message()))
        }
        Ok(Err(error)) | Err(error) => Err(error.clone()),
    })
}
