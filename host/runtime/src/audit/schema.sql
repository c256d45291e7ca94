-- `entry` is JSON. `hash` covers it, its id, and the hash before it in its chain.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    changes_rights INTEGER NOT NULL,
    hash BLOB NOT NULL,
    entry TEXT NOT NULL
) STRICT;

-- One row for each chain. `base` is the last entry that was dropped, and `head` the last that was written.
CREATE TABLE chains (
    changes_rights INTEGER PRIMARY KEY,
    base_id INTEGER NOT NULL DEFAULT 0,
    base_hash BLOB NOT NULL DEFAULT (zeroblob(32)),
    head_id INTEGER NOT NULL DEFAULT 0,
    head_hash BLOB NOT NULL DEFAULT (zeroblob(32)),
    bytes INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO chains (changes_rights) VALUES (0), (1);

-- What each block of entries mentions. An index with a row for each entry would cost more than the entries do.
CREATE TABLE mentions (
    changes_rights INTEGER NOT NULL,
    block INTEGER NOT NULL,
    term TEXT NOT NULL,
    PRIMARY KEY (changes_rights, block, term)
) STRICT, WITHOUT ROWID;

-- The last entry that each collector has taken.
CREATE TABLE exports (endpoint TEXT PRIMARY KEY, id INTEGER NOT NULL) STRICT;
