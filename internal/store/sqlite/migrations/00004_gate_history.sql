-- +goose Up

-- The scan history of the inbound row with that seq, in the order of id.
CREATE TABLE scan_step (
    id      INTEGER PRIMARY KEY,
    seq     INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    kind    TEXT    NOT NULL,
    status  TEXT    NOT NULL,
    reason  TEXT    NOT NULL,
    applied INTEGER NOT NULL
) STRICT;
CREATE INDEX scan_step_message ON scan_step (seq);

-- +goose StatementBegin
CREATE TRIGGER scan_step_expiry AFTER DELETE ON inbound BEGIN
    DELETE FROM scan_step WHERE seq = old.seq;
END;
-- +goose StatementEnd

-- A held message's claim was last written by the verdict that holds it.
INSERT INTO scan_step (seq, at, kind, status, reason, applied)
SELECT m.seq, c.written_at, 'verdict', m.status, m.scan_reason, 1
FROM inbound m JOIN claim c ON c.direction = 'inbound' AND c.id = m.id
WHERE m.status IN ('SCAN_FAILED', 'THREATS_FOUND');

CREATE INDEX inbound_overdue ON inbound (stored_at) WHERE status = 'SCAN_PENDING';

-- What happened to parked events, in the order of id. It outlives the parked row.
CREATE TABLE parked_step (
    id         INTEGER PRIMARY KEY,
    message_id TEXT    NOT NULL,
    sink       TEXT    NOT NULL,
    cursor     INTEGER NOT NULL,
    type       TEXT    NOT NULL,
    at         INTEGER NOT NULL,
    outcome    TEXT    NOT NULL,
    reason     TEXT    NOT NULL
) STRICT;
CREATE INDEX parked_step_message ON parked_step (message_id);
CREATE INDEX parked_step_age ON parked_step (at);

INSERT INTO parked_step (message_id, sink, cursor, type, at, outcome, reason)
SELECT message_id, sink, cursor, CAST(body AS TEXT) ->> 'type', at, 'parked', reason FROM parked ORDER BY at;
