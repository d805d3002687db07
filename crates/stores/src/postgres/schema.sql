-- A soulfs store in PostgreSQL, format 1, which format-2.sql then upgrades. docs/sharing.md explains each table.

CREATE SCHEMA IF NOT EXISTS soulfs;

CREATE TABLE soulfs.format (version bigint NOT NULL);
INSERT INTO soulfs.format VALUES (1);

CREATE TABLE soulfs.vaults (
    name text COLLATE "C" PRIMARY KEY,
    lock_key integer GENERATED ALWAYS AS IDENTITY,
    first_cursor bigint NOT NULL DEFAULT 0,
    sealed bigint NOT NULL DEFAULT 0
);

CREATE TABLE soulfs.notes (
    vault text COLLATE "C",
    path text COLLATE "C",
    folded text COLLATE "C" NOT NULL,
    revision bytea NOT NULL,
    size bigint NOT NULL,
    seq bigint NOT NULL,
    PRIMARY KEY (vault, path)
) WITH (fillfactor = 90);
CREATE INDEX ON soulfs.notes (vault, folded);

CREATE TABLE soulfs.batches (
    vault text COLLATE "C",
    seq bigint,
    request_id text COLLATE "C" NOT NULL,
    request_hash bytea NOT NULL,
    actor text NOT NULL,
    token text,
    millis bigint NOT NULL,
    message text NOT NULL,
    undoes bigint[] NOT NULL,
    PRIMARY KEY (vault, seq),
    UNIQUE (request_id, vault)
);

CREATE TABLE soulfs.changes (
    vault text COLLATE "C",
    path text COLLATE "C",
    seq bigint,
    revision bytea,
    moved_from text,
    bytes bytea,
    PRIMARY KEY (path, vault, seq)
) WITH (toast_tuple_target = 8160); -- A usual note stays in its row, uncompressed, which makes a write cheaper.
CREATE INDEX ON soulfs.changes (vault, seq);

CREATE TABLE soulfs.labels (
    name text COLLATE "C" PRIMARY KEY,
    newest_batches jsonb NOT NULL
);

CREATE TABLE soulfs.tokens (
    name text COLLATE "C" PRIMARY KEY,
    hash text COLLATE "C" NOT NULL UNIQUE,
    entry text NOT NULL
);
