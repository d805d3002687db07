-- Shows a reader a database of format 1 as format-2.sql would leave it, without writing to any file.
-- A temporary view hides the table of its name, and ends with the reader's transaction.

PRAGMA temp_store = MEMORY;

CREATE TEMP VIEW batches AS
SELECT id, vault, seq, first_change, change_count, bytes, request_id, request_hash, time, message, undoes,
    NULL AS batch_id,
    substr(actor, 1, instr(actor || char(10), char(10)) - 1) AS actor,
    nullif(substr(actor, instr(actor || char(10), char(10)) + 1), '') AS token
FROM main.batches;

CREATE TEMP VIEW changes AS SELECT *, NULL AS verb FROM main.changes;
