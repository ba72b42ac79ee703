-- +goose Up

-- schema.StoredFields. All are NULL in an entry without index fields.
ALTER TABLE entry ADD COLUMN fields BLOB;
ALTER TABLE entry ADD COLUMN sealed_fields BLOB;
ALTER TABLE entry ADD COLUMN field_keys BLOB;

-- One row for each of an entry's field_keys. Keys are random, so in one index of them each
-- would add a page to its commit. block is seq / 1024, which keeps a commit's on a few pages.
CREATE TABLE entry_field (
    block INTEGER NOT NULL,
    key   BLOB    NOT NULL,
    seq   INTEGER NOT NULL,
    PRIMARY KEY (block, key, seq)
) STRICT, WITHOUT ROWID;
