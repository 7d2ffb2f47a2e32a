-- +goose Up

-- body is the record as JSON. The other columns repeat what it is looked up by.
CREATE TABLE records (
  kind     TEXT NOT NULL,
  id       TEXT NOT NULL,
  project  TEXT NOT NULL,
  parent   TEXT NOT NULL,
  player   TEXT NOT NULL,
  key      TEXT NOT NULL,
  state    TEXT NOT NULL,
  ended_at INTEGER, -- Unix milliseconds
  body     TEXT NOT NULL
) STRICT;

CREATE UNIQUE INDEX records_by_id ON records (kind, id);
CREATE INDEX records_by_project ON records (kind, project, id);
CREATE INDEX records_by_parent ON records (kind, parent, id);
CREATE INDEX records_by_player ON records (kind, player, id) WHERE player <> '';
CREATE INDEX records_by_key ON records (kind, key, id) WHERE key <> '';
CREATE INDEX records_live ON records (kind, id) WHERE ended_at IS NULL;
CREATE INDEX records_by_end ON records (ended_at) WHERE ended_at IS NOT NULL;

-- A row holds consecutive events of one instant, as JSON lines.
CREATE TABLE events (
  last_seq INTEGER PRIMARY KEY,
  time     INTEGER NOT NULL, -- Unix milliseconds
  lines    TEXT NOT NULL
) STRICT;

-- One row. A commit names the position that it continues from, and is refused if that is not this one.
CREATE TABLE position (
  commits    INTEGER NOT NULL,
  last_event INTEGER NOT NULL
) STRICT;

INSERT INTO position VALUES (0, 0);
