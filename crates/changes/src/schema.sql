-- A path is its bytes, from the project's root. The root itself is the empty path.

-- Each version of a file, once. `data` is a patch against `base`, or else the whole; deflated if that is shorter than `size`.
CREATE TABLE contents (
  id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, base INTEGER, ordinal INTEGER NOT NULL, size INTEGER NOT NULL,
  data BLOB NOT NULL
);
-- What the last look saw. An entry with no `state` is ignored, with all below it. `arrived` is the time that it had when it
-- came into view. `identity` stays with a file or a folder when it is renamed.
CREATE TABLE entries (
  folder BLOB, name BLOB, state BLOB, stamp INTEGER, arrived INTEGER, identity INTEGER,
  PRIMARY KEY (folder, name)
) WITHOUT ROWID;
-- `digest` sums a folder's stamps, so that its entries need not be read. Its bits are inverted while one of them has no
-- `stamp`. In a new folder, a new entry is no change.
CREATE TABLE folders (path BLOB PRIMARY KEY, digest INTEGER, is_new INTEGER NOT NULL) WITHOUT ROWID;
-- The calls that may still change files, with the paths that each names.
CREATE TABLE calls (id INTEGER PRIMARY KEY, record TEXT NOT NULL, named BLOB NOT NULL);
-- What was at a path that no walk covers, before a call that names it.
CREATE TABLE held (path BLOB PRIMARY KEY, call INTEGER NOT NULL, state BLOB, identity INTEGER) WITHOUT ROWID;
CREATE TABLE steps (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, record TEXT NOT NULL);
-- `author` is the conversation for which this is its own work, if that is sure. `identity` is that of the entry which
-- has left the path or come to it. `carried` says whose unseen work its author has taken along, as JSON.
CREATE TABLE changes (
  id INTEGER PRIMARY KEY, step INTEGER NOT NULL, path BLOB NOT NULL, before BLOB, after BLOB, time INTEGER NOT NULL,
  author TEXT, identity INTEGER, is_brought_in INTEGER NOT NULL, carried TEXT
);
CREATE INDEX changes_by_path ON changes (path);
CREATE INDEX changes_by_step ON changes (step);
-- Small things, as JSON.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
PRAGMA user_version = 1;
