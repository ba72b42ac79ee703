-- +goose Up

-- guidrule.Record. A target that never had a guid_from has no row.
CREATE TABLE guid_rule (target TEXT PRIMARY KEY, rule TEXT NOT NULL) STRICT, WITHOUT ROWID;
