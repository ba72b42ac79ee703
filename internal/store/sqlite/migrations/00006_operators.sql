-- +goose Up

-- Operators search by a partner's reference, in any letter case. 200 is search.ReferenceLength.
CREATE INDEX inbound_reference_folded ON inbound (lower(substr(partner_reference, 1, 200))) WHERE partner_reference <> '';
CREATE INDEX outbound_reference_folded ON outbound (lower(substr(partner_reference, 1, 200))) WHERE partner_reference <> '';

-- An operator's action on chosen rows, and what became of each.
CREATE TABLE job (
    id          TEXT    PRIMARY KEY,
    actor       TEXT    NOT NULL,
    started_at  INTEGER NOT NULL,
    reported_at INTEGER NOT NULL,
    ended       INTEGER NOT NULL DEFAULT 0,
    body        BLOB    NOT NULL -- the order as JSON
) STRICT;
CREATE INDEX job_age ON job (started_at);

CREATE TABLE job_result (
    job    TEXT    NOT NULL,
    number INTEGER NOT NULL,
    body   BLOB    NOT NULL, -- the result as JSON
    PRIMARY KEY (job, number)
) STRICT, WITHOUT ROWID;
