-- +goose Up
-- body is the record as JSON. The other columns repeat what it is looked up by. Those that hold
-- users' text are bytes, so that no value can fail a commit and no collation changes their order.
CREATE TABLE berth_records (
  kind     text COLLATE "C" NOT NULL,
  id       bytea NOT NULL,
  project  bytea NOT NULL,
  parent   bytea NOT NULL,
  player   bytea NOT NULL,
  key      bytea NOT NULL,
  state    bytea NOT NULL,
  ended_at bigint, -- Unix milliseconds
  body     text NOT NULL,
  PRIMARY KEY (kind, id)
) WITH (fillfactor = 80, autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX berth_records_by_project ON berth_records (kind, project, id);
CREATE INDEX berth_records_by_parent ON berth_records (kind, parent, id);
-- Hashes, because an index entry has a size limit.
CREATE INDEX berth_records_by_player ON berth_records (kind, sha256(player), id) WHERE player <> '';
CREATE INDEX berth_records_by_key ON berth_records (kind, sha256(key), id) WHERE key <> '';
CREATE INDEX berth_records_live ON berth_records (kind, id) WHERE ended_at IS NULL;
CREATE INDEX berth_records_by_end ON berth_records (ended_at) WHERE ended_at IS NOT NULL;

CREATE TABLE berth_events (
  seq  bigint PRIMARY KEY,
  time bigint NOT NULL, -- Unix milliseconds
  body text NOT NULL
);

-- One row. A commit names its leader's term and the position that it continues from, and is refused unless both are these.
CREATE TABLE berth_position (
  term       bigint NOT NULL,
  commits    bigint NOT NULL,
  last_event bigint NOT NULL
);
INSERT INTO berth_position VALUES (0, 0, 0);

-- One row, apart from the position so that a long commit does not hold up its renewal.
CREATE TABLE berth_lease (
  term    bigint NOT NULL,
  holder  text NOT NULL,
  url     text NOT NULL,
  expires timestamptz NOT NULL
);
INSERT INTO berth_lease VALUES (0, '', '', '-infinity');

-- A file is its parts, each of at most 1 MiB.
CREATE TABLE berth_files (
  name  text COLLATE "C" NOT NULL,
  start bigint NOT NULL,
  data  bytea NOT NULL,
  PRIMARY KEY (name, start)
);
ALTER TABLE berth_files ALTER data SET STORAGE EXTERNAL;

CREATE TABLE berth_keys (
  name    text PRIMARY KEY,
  content bytea NOT NULL
);
