-- A running node of an earlier release hands all of waybill_events to every webhook and
-- reader. So the events of newer types lie in its parent, which shows both kinds as one.
CREATE TABLE IF NOT EXISTS waybill_all_events (
    id         bigint GENERATED ALWAYS AS IDENTITY,
    seq        bigint,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    body       json NOT NULL,
    -- Logical replication leaves the sequence at its start, so ids can repeat.
    PRIMARY KEY (created_at, id)
) WITH (autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX IF NOT EXISTS waybill_all_events_unnumbered ON waybill_all_events (id) WHERE seq IS NULL;
CREATE UNIQUE INDEX IF NOT EXISTS waybill_all_events_seq ON waybill_all_events (seq) WHERE seq IS NOT NULL;

DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = 'waybill_events'::regclass) THEN
        ALTER TABLE waybill_events INHERIT waybill_all_events;
    END IF;
END $$;

-- waybill_events_number for both tables. Each keeps the order of its ids, whatever the
-- clock does, and the two are merged by time.
CREATE OR REPLACE FUNCTION waybill_all_events_number(most integer, OUT head bigint, OUT numbered integer)
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    in_child boolean;
    place    tid;
BEGIN
    numbered := 0;
    IF NOT EXISTS (SELECT FROM waybill_all_events WHERE seq IS NULL) THEN
        SELECT seq INTO STRICT head FROM waybill_event_head WHERE single;
        RETURN;
    END IF;

    SELECT seq INTO STRICT head FROM waybill_event_head WHERE single FOR UPDATE;
    FOR in_child, place IN
        SELECT child, ctid FROM (
            (SELECT true AS child, ctid, id, max(created_at) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) AS at
                FROM waybill_events WHERE seq IS NULL ORDER BY id LIMIT most)
            UNION ALL
            (SELECT false, ctid, id, max(created_at) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING)
                FROM ONLY waybill_all_events WHERE seq IS NULL ORDER BY id LIMIT most)
        ) oldest ORDER BY at, child, id LIMIT most
    LOOP
        head := head + 1;
        numbered := numbered + 1;
        IF in_child THEN
            UPDATE waybill_events SET seq = head WHERE ctid = place;
        ELSE
            UPDATE ONLY waybill_all_events SET seq = head WHERE ctid = place;
        END IF;
    END LOOP;
    IF numbered > 0 THEN
        UPDATE waybill_event_head SET seq = head WHERE single;
    END IF;
END $$;
