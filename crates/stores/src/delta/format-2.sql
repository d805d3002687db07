-- From format 1 to format 2. It runs inside a writer's transaction, so it is done once, and whole or not at all.

ALTER TABLE batches ADD COLUMN batch_id BLOB; -- Null in a batch of format 1, whose id is derived.
ALTER TABLE batches ADD COLUMN token TEXT;
ALTER TABLE changes ADD COLUMN verb TEXT; -- 'append' or 'edit'. Null for any other change, and in format 1.

-- Format 1 kept the token's name on a second line of the actor.
UPDATE batches
SET actor = substr(actor, 1, instr(actor, char(10)) - 1), token = substr(actor, instr(actor, char(10)) + 1)
WHERE instr(actor, char(10)) > 0;

-- These find the batches that an undo must look at.
CREATE INDEX IF NOT EXISTS undos ON batches (vault, seq) WHERE undoes != '[]';
CREATE INDEX IF NOT EXISTS moves_and_deletions ON changes (vault, seq) WHERE revision IS NULL OR moved_from IS NOT NULL;

PRAGMA user_version = 2;
