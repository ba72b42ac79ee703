-- A running node of an earlier release hands all of waybill_events to every webhook and
-- reader. So the events of newer types lie in its parent, which shows both kinds as one.
CREATE TABLE IF NOT EXISTS waybill_all_events (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    seq        bigint,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    body       json NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX IF NOT EXISTS waybill_all_events_unnumbered ON waybill_all_events (id) WHERE seq IS NULL;
CREATE UNIQUE INDEX IF NOT EXISTS waybill_all_events_seq ON waybill_all_events (seq) WHERE seq IS NOT NULL;

DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = 'waybill_events'::regclass) THEN
        ALTER TABLE waybill_events INHERIT waybill_all_events;
    END IF;
END $$;

-- Each kind gets up to most numbers, so neither starves the other.
CREATE OR REPLACE FUNCTION waybill_all_events_number(most integer, OUT head bigint, OUT numbered integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    place tid;
BEGIN
    SELECT * INTO STRICT head, numbered FROM waybill_events_number(most);
    IF NOT EXISTS (SELECT FROM ONLY waybill_all_events WHERE seq IS NULL) THEN
        RETURN;
    END IF;

    SELECT seq INTO STRICT head FROM waybill_event_head WHERE single FOR UPDATE;
    FOR place IN SELECT ctid FROM ONLY waybill_all_events WHERE seq IS NULL ORDER BY id LIMIT most LOOP
        head := head + 1;
        numbered := numbered + 1;
        UPDATE ONLY waybill_all_events SET seq = head WHERE ctid = place;
    END LOOP;
    UPDATE waybill_event_head SET seq = head WHERE single AND seq < head;
END $$;
