-- From format 1 to format 2, which has patches, batch ids and verbs. No row is rewritten.
-- It is one statement, so it is done whole or not at all, and by only one of the processes that try at once.

DO $$ BEGIN
    PERFORM pg_advisory_xact_lock(1936684396, 0);
    IF (SELECT version FROM soulfs.format) != 1 THEN
        RETURN;
    END IF;

    -- The tables are locked in the order in which a write takes them.
    ALTER TABLE soulfs.batches ADD COLUMN batch_id bytea; -- Null in a batch of format 1, whose id is derived.

    -- These find the batches that an undo must look at.
    CREATE INDEX undos ON soulfs.batches (vault, seq) WHERE undoes != '{}';
    CREATE INDEX moves_and_deletions ON soulfs.changes (vault, seq) WHERE revision IS NULL OR moved_from IS NOT NULL;

    -- A process that is still connected and expects format 1 fails on the new name, and so takes no patch for a note.
    ALTER TABLE soulfs.changes RENAME COLUMN bytes TO content;
    ALTER TABLE soulfs.changes
        ADD COLUMN base bigint, -- If the content is a patch: the batch that stored its base, at the same path.
        ADD COLUMN step bigint, -- If so: how many revisions it comes after the last whole one.
        ADD COLUMN verb text; -- 'append' or 'edit'. Null for any other change, and in format 1.

    -- When anything was last erased, in milliseconds since 1970. Each home drops its copies of notes when this changes.
    ALTER TABLE soulfs.format ADD COLUMN erased bigint NOT NULL DEFAULT 0;
    -- The notice of each redaction, as JSON, for the machines that sync with a server of this database.
    ALTER TABLE soulfs.format ADD COLUMN redactions text[] NOT NULL DEFAULT '{}';

    UPDATE soulfs.format SET version = 2;
END $$
