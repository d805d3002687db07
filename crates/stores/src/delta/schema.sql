-- The state of a delta store, format 1, which format-2.sql then upgrades. docs/storage.md explains each table.

CREATE TABLE vaults (
    name TEXT PRIMARY KEY,
    first_cursor INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE notes (
    vault TEXT NOT NULL,
    path TEXT NOT NULL,
    folded TEXT NOT NULL,
    revision BLOB NOT NULL,
    size INTEGER NOT NULL,
    change INTEGER NOT NULL,
    stamp BLOB,
    PRIMARY KEY (vault, path)
) WITHOUT ROWID;
CREATE INDEX notes_by_folded ON notes (vault, folded);

CREATE TABLE batches (
    id INTEGER PRIMARY KEY,
    vault TEXT NOT NULL,
    seq INTEGER NOT NULL,
    first_change INTEGER NOT NULL,
    change_count INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    request_id TEXT NOT NULL,
    request_hash BLOB NOT NULL,
    actor TEXT NOT NULL,
    time INTEGER NOT NULL,
    message TEXT NOT NULL,
    undoes TEXT NOT NULL,
    UNIQUE (vault, seq),
    UNIQUE (vault, request_id)
);

CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    vault TEXT NOT NULL,
    seq INTEGER NOT NULL,
    path TEXT NOT NULL,
    revision BLOB,
    blob BLOB,
    moved_from TEXT
);
CREATE INDEX changes_by_path ON changes (vault, path, seq);

CREATE TABLE journal (
    change INTEGER PRIMARY KEY,
    bytes BLOB
);

CREATE TABLE holds (
    vault TEXT NOT NULL,
    path TEXT NOT NULL,
    found BLOB,
    reason TEXT NOT NULL,
    PRIMARY KEY (vault, path)
) WITHOUT ROWID;

CREATE TABLE sealed (
    batch INTEGER NOT NULL,
    tip BLOB
);
INSERT INTO sealed VALUES (0, NULL);
