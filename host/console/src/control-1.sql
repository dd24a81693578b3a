CREATE TABLE key (
    id TEXT PRIMARY KEY,
    hash BLOB NOT NULL UNIQUE,
    role TEXT NOT NULL,
    workspace TEXT,
    label TEXT NOT NULL,
    created_us INTEGER NOT NULL,
    revoked_us INTEGER
);

CREATE TABLE budget (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    subject TEXT NOT NULL,
    name TEXT NOT NULL,
    period TEXT NOT NULL,
    limit_nanos INTEGER NOT NULL,
    hard_stop INTEGER NOT NULL,
    by_admin INTEGER NOT NULL,
    UNIQUE (workspace, subject, name, period)
);

CREATE TABLE rule (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    metric TEXT NOT NULL,
    score TEXT,
    threshold REAL,
    window_seconds INTEGER NOT NULL
);

-- In what follows, an empty workspace stands for the whole gateway.
CREATE TABLE breach (
    rule INTEGER NOT NULL,
    about TEXT NOT NULL,
    since_us INTEGER NOT NULL,
    PRIMARY KEY (rule, about)
);

CREATE TABLE notice (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    workspace TEXT NOT NULL,
    is_breach INTEGER NOT NULL,
    text TEXT NOT NULL,
    at_us INTEGER NOT NULL
);

CREATE TABLE outbox (
    channel TEXT NOT NULL,
    notice INTEGER NOT NULL,
    PRIMARY KEY (channel, notice)
);

CREATE TABLE tap (
    workspace TEXT NOT NULL,
    instance TEXT NOT NULL,
    service TEXT NOT NULL,
    dropped INTEGER NOT NULL,
    seen_us INTEGER NOT NULL,
    PRIMARY KEY (workspace, instance)
);
