-- From format 1 to format 2. It runs inside a writer's transaction, so it is done once, and whole or not at all.

ALTER TABLE batches ADD COLUMN batch_id BLOB; -- Null in a batch of format 1, whose id is derived.
ALTER TABLE batches ADD COLUMN token TEXT;
ALTER TABLE changes ADD COLUMN verb TEXT; -- 'append' or 'edit'. Null for any other change, and in format 1.

-- Format 1 kept the token's name on a second line of the actor.
UPDATE batches
SET actor = substr(actor, 1, instr(actor, char(10)) - 1), token = substr(actor, instr(actor, char(10)) + 1)
WHERE instr(actor, char(10)) > 0;

PRAGMA user_version = 2;
