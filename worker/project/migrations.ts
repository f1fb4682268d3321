/** Append only: a released entry never changes. */
export const MIGRATIONS = [
  `
  CREATE TABLE project (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    guild_id TEXT,
    channel_id TEXT,
    channel_attempted INTEGER NOT NULL DEFAULT 0
  ) WITHOUT ROWID;
  CREATE TABLE revoked_machines (id TEXT PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE interactions (id TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;

  CREATE TABLE conversations (key TEXT PRIMARY KEY, id TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    conversation TEXT NOT NULL,
    wait TEXT NOT NULL,
    live INTEGER NOT NULL,
    due_at INTEGER NOT NULL,
    request TEXT NOT NULL,
    UNIQUE (conversation, wait)
  );
  CREATE INDEX requests_due ON requests (due_at);
  CREATE INDEX requests_live ON requests (live) WHERE live = 1;

  CREATE TABLE threads (
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    discord_id TEXT,
    retry_at INTEGER NOT NULL DEFAULT 0,
    due_at INTEGER
  ) WITHOUT ROWID;
  CREATE INDEX threads_due ON threads (due_at) WHERE due_at IS NOT NULL;
  CREATE TABLE messages (
    position INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    thread TEXT NOT NULL,
    keep INTEGER NOT NULL,
    version INTEGER NOT NULL DEFAULT 1,
    sent_version INTEGER NOT NULL DEFAULT 0,
    generation INTEGER NOT NULL DEFAULT 0,
    refused INTEGER NOT NULL DEFAULT 0,
    discord_id TEXT,
    attempted_at INTEGER,
    look_after TEXT,
    attempts TEXT NOT NULL DEFAULT '',
    failures INTEGER NOT NULL DEFAULT 0,
    due_at INTEGER,
    problem TEXT,
    problem_at INTEGER,
    message TEXT NOT NULL
  );
  CREATE INDEX messages_due ON messages (thread, due_at);
  CREATE INDEX messages_problem ON messages (problem_at) WHERE problem_at IS NOT NULL;
  CREATE TABLE rate_limits (bucket TEXT PRIMARY KEY, until INTEGER NOT NULL) WITHOUT ROWID;
  `,
] as const;
