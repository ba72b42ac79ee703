-- The scan history of the inbound row with that seq, in the order of id. The
-- foreign key deletes it with the row, whichever program deletes that.
CREATE TABLE waybill_scan_steps (
    seq        bigint NOT NULL,
    id         bigint GENERATED ALWAYS AS IDENTITY,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    applied    boolean NOT NULL,
    kind       text NOT NULL,
    status     text NOT NULL,
    reason     text NOT NULL,
    PRIMARY KEY (seq, id),
    FOREIGN KEY (seq) REFERENCES inbound_message ("sequenceId") ON DELETE CASCADE
);

-- A held message's claim was last written by the verdict that holds it.
INSERT INTO waybill_scan_steps (seq, created_at, applied, kind, status, reason)
SELECT m."sequenceId", c.changed_at, true, 'verdict', m."scanStatus", m.waybill_scan_reason
FROM inbound_message m JOIN waybill_claims c ON c.direction = 'inbound' AND c.message_id = m."messageId"::text COLLATE "C"
WHERE m."scanStatus" IN ('SCAN_FAILED', 'THREATS_FOUND') AND m.waybill_scan_reason IS NOT NULL;

-- What happened to parked events, in the order of id. It outlives the parked row.
CREATE TABLE waybill_parked_steps (
    id         bigint GENERATED ALWAYS AS IDENTITY,
    seq        bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    message_id text COLLATE "C" NOT NULL,
    sink       text COLLATE "C" NOT NULL,
    type       text NOT NULL,
    outcome    text NOT NULL,
    reason     text NOT NULL,
    PRIMARY KEY (message_id, id)
);
CREATE INDEX waybill_parked_steps_age ON waybill_parked_steps (created_at);

INSERT INTO waybill_parked_steps (seq, created_at, message_id, sink, type, outcome, reason)
SELECT seq, parked_at, message_id, sink, body ->> 'type', 'parked', reason FROM waybill_parked ORDER BY parked_at;
