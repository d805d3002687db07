-- Indexes that only make a query quicker, so they are no part of the format. A seal adds any that a store lacks.

CREATE INDEX IF NOT EXISTS undos ON batches (vault, seq) WHERE undoes != '[]';
CREATE INDEX IF NOT EXISTS moves_and_deletions ON changes (vault, seq)
    WHERE revision IS NULL OR moved_from IS NOT NULL;
