-- +goose Up

-- One row: identity.State. The first start gives it its id.
CREATE TABLE store (
    id          TEXT    NOT NULL,
    phase       TEXT    NOT NULL,
    move        TEXT    NOT NULL,
    former      TEXT    NOT NULL,
    began_empty INTEGER NOT NULL,
    epoch       INTEGER NOT NULL,
    behind      TEXT    NOT NULL,
    last_seen   INTEGER NOT NULL
) STRICT;
INSERT INTO store VALUES ('', '', '', '', 0, 0, '', 0);

CREATE TABLE progress (node TEXT PRIMARY KEY, counter INTEGER NOT NULL) STRICT, WITHOUT ROWID;

ALTER TABLE pause ADD COLUMN after_restore INTEGER NOT NULL DEFAULT 0;
UPDATE pause SET after_restore = 1 WHERE actor = 'waybill restore';
