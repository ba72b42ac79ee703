-- +goose Up

-- Operators search by a file's name.
CREATE INDEX inbound_name ON inbound (name_key) WHERE name_key <> '';
CREATE INDEX outbound_name ON outbound (name_key) WHERE name_key <> '';

-- The records that outlive their messages: schema.InboundRecord and OutboundRecord. Only
-- operators' searches read them. seq is the message's, and an id may have several records.
CREATE TABLE inbound_record (
    seq               INTEGER PRIMARY KEY,
    id                TEXT    NOT NULL,
    partner           TEXT    NOT NULL,
    type              TEXT    NOT NULL,
    content_type      TEXT    NOT NULL,
    partner_topic     TEXT    NOT NULL,
    partner_reference TEXT    NOT NULL,
    file_name         TEXT    NOT NULL,
    name_key          TEXT    NOT NULL,
    door              TEXT    NOT NULL,
    sent_by           TEXT    NOT NULL,
    stored_at         INTEGER NOT NULL,
    collected_by      TEXT    NOT NULL,
    collected_at      INTEGER NOT NULL,
    erased_at         INTEGER NOT NULL,
    repeated_at       INTEGER NOT NULL,
    status            TEXT    NOT NULL,
    scan_reason       TEXT    NOT NULL,
    route             BLOB,
    size              INTEGER NOT NULL,
    digest            BLOB    NOT NULL,
    expired_at        INTEGER NOT NULL
) STRICT;
CREATE INDEX inbound_record_key ON inbound_record (id, stored_at DESC);
CREATE INDEX inbound_record_partner ON inbound_record (partner);
CREATE INDEX inbound_record_age ON inbound_record (stored_at);
CREATE INDEX inbound_record_expiry ON inbound_record (expired_at);
CREATE INDEX inbound_record_name ON inbound_record (name_key) WHERE name_key <> '';
CREATE INDEX inbound_record_reference_folded ON inbound_record (lower(substr(partner_reference, 1, 200))) WHERE partner_reference <> '';

CREATE TABLE outbound_record (
    seq               INTEGER PRIMARY KEY,
    id                TEXT    NOT NULL,
    partner           TEXT    NOT NULL,
    type              TEXT    NOT NULL,
    content_type      TEXT    NOT NULL,
    partner_topic     TEXT    NOT NULL,
    partner_reference TEXT    NOT NULL,
    file_name         TEXT    NOT NULL,
    name_key          TEXT    NOT NULL,
    door              TEXT    NOT NULL,
    sent_by           TEXT    NOT NULL,
    stored_at         INTEGER NOT NULL,
    collected_by      TEXT    NOT NULL,
    collected_at      INTEGER NOT NULL,
    erased_at         INTEGER NOT NULL,
    acked_at          INTEGER NOT NULL,
    topic             TEXT    NOT NULL,
    group_id          TEXT    NOT NULL,
    size              INTEGER NOT NULL,
    digest            BLOB    NOT NULL,
    expired_at        INTEGER NOT NULL
) STRICT;
CREATE INDEX outbound_record_key ON outbound_record (id, stored_at DESC);
CREATE INDEX outbound_record_partner ON outbound_record (partner);
CREATE INDEX outbound_record_age ON outbound_record (stored_at);
CREATE INDEX outbound_record_expiry ON outbound_record (expired_at);
CREATE INDEX outbound_record_name ON outbound_record (name_key) WHERE name_key <> '';
CREATE INDEX outbound_record_reference_folded ON outbound_record (lower(substr(partner_reference, 1, 200))) WHERE partner_reference <> '';
