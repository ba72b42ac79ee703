-- +goose Up

ALTER TABLE outbound ADD COLUMN file_name TEXT NOT NULL DEFAULT '';
ALTER TABLE outbound ADD COLUMN name_key TEXT NOT NULL DEFAULT '';
ALTER TABLE outbound ADD COLUMN door TEXT NOT NULL DEFAULT '';
ALTER TABLE outbound ADD COLUMN sent_by TEXT NOT NULL DEFAULT '';
ALTER TABLE outbound ADD COLUMN collected_by TEXT NOT NULL DEFAULT '';
ALTER TABLE outbound ADD COLUMN erased_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE inbound ADD COLUMN file_name TEXT NOT NULL DEFAULT '';
ALTER TABLE inbound ADD COLUMN name_key TEXT NOT NULL DEFAULT '';
ALTER TABLE inbound ADD COLUMN door TEXT NOT NULL DEFAULT '';
ALTER TABLE inbound ADD COLUMN sent_by TEXT NOT NULL DEFAULT '';
ALTER TABLE inbound ADD COLUMN collected_by TEXT NOT NULL DEFAULT '';
ALTER TABLE inbound ADD COLUMN erased_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE inbound ADD COLUMN repeated_at INTEGER NOT NULL DEFAULT 0;

-- Only a message with a name adds to these two, and only an erased one to the next.
CREATE INDEX inbound_file ON inbound (partner, type, file_name, max(stored_at, repeated_at)) WHERE file_name <> '';
CREATE INDEX outbound_file ON outbound (partner, file_name) WHERE file_name <> '' AND acked_at = 0 AND erased_at = 0;
CREATE INDEX inbound_erased ON inbound (seq) WHERE erased_at <> 0;
CREATE INDEX outbound_erased ON outbound (seq) WHERE erased_at <> 0;

-- Files that are no messages: those under a temporary name, and checksums.
CREATE TABLE staged (
    partner    TEXT    NOT NULL,
    place      BLOB    NOT NULL,
    id         TEXT    NOT NULL,
    kind       TEXT    NOT NULL,
    type       TEXT    NOT NULL,
    name       TEXT    NOT NULL,
    size       INTEGER NOT NULL,
    digest     BLOB    NOT NULL,
    staged_at  INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX staged_key ON staged (partner, place);
CREATE INDEX staged_expiry ON staged (expires_at);
