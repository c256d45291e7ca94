-- Times are milliseconds since 1970.

-- `version` is the row's id, which AUTOINCREMENT never gives out twice.
CREATE TABLE state (
    version INTEGER PRIMARY KEY AUTOINCREMENT,
    plugin TEXT NOT NULL,
    key TEXT NOT NULL,
    expires_at INTEGER,
    value BLOB NOT NULL,
    UNIQUE (plugin, key)
) STRICT;
CREATE INDEX state_expiry ON state (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE leases (
    session TEXT PRIMARY KEY,
    workspace TEXT,
    expires_at INTEGER NOT NULL,
    began_at INTEGER NOT NULL
) STRICT;
CREATE INDEX leases_expiry ON leases (expires_at);

CREATE TABLE pins (
    session TEXT NOT NULL REFERENCES leases ON DELETE CASCADE,
    plugin TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (session, plugin)
) STRICT, WITHOUT ROWID;

CREATE TABLE notices (
    session TEXT NOT NULL REFERENCES leases ON DELETE CASCADE,
    topic TEXT NOT NULL,
    PRIMARY KEY (session, topic)
) STRICT, WITHOUT ROWID;

CREATE TABLE late_answers (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES leases ON DELETE CASCADE,
    plugin TEXT NOT NULL,
    hook TEXT NOT NULL,
    context TEXT,
    message TEXT,
    wake TEXT
) STRICT;
CREATE INDEX late_answers_session ON late_answers (session);

CREATE TABLE wakes (
    session TEXT NOT NULL REFERENCES leases ON DELETE CASCADE,
    hook TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (session, hook)
) STRICT, WITHOUT ROWID;
