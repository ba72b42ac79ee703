-- Empty before DONE, and in the rows that an earlier release has written.
ALTER TABLE waybill_ledger ADD COLUMN outcome text NOT NULL DEFAULT '';

-- FAILED and UNKNOWN entries are never purged, so they can be too many to count.
-- Their number is the sum of change. Writers only add rows, so that none waits
-- for another, and the hub merges those from time to time.
CREATE TABLE waybill_ledger_waiting (
    state    text COLLATE "C" NOT NULL,
    target   text NOT NULL,
    attempts integer NOT NULL,
    change   bigint NOT NULL
);
-- A publication of all tables refuses deletes from a table without an identity.
ALTER TABLE waybill_ledger_waiting REPLICA IDENTITY FULL;

-- A trigger also counts what a node of an earlier release writes. It runs with
-- the owner's rights, since that node's user has none on the new table.
CREATE FUNCTION waybill_ledger_count() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    IF OLD.state IN ('FAILED', 'UNKNOWN') THEN
        INSERT INTO waybill_ledger_waiting VALUES (OLD.state, OLD.target, OLD.attempts, -1);
    END IF;
    IF NEW.state IN ('FAILED', 'UNKNOWN') THEN
        INSERT INTO waybill_ledger_waiting VALUES (NEW.state, NEW.target, NEW.attempts, 1);
    END IF;
    RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION waybill_ledger_count() FROM PUBLIC;

-- The conditions keep a request that goes well from calling the function.
CREATE TRIGGER waybill_ledger_count_insert AFTER INSERT ON waybill_ledger FOR EACH ROW
    WHEN (NEW.state = ANY ('{FAILED,UNKNOWN}')) EXECUTE FUNCTION waybill_ledger_count();
CREATE TRIGGER waybill_ledger_count_update AFTER UPDATE OF state, target, attempts ON waybill_ledger FOR EACH ROW
    WHEN (OLD.state = ANY ('{FAILED,UNKNOWN}') OR NEW.state = ANY ('{FAILED,UNKNOWN}')) EXECUTE FUNCTION waybill_ledger_count();
CREATE TRIGGER waybill_ledger_count_delete AFTER DELETE ON waybill_ledger FOR EACH ROW
    WHEN (OLD.state = ANY ('{FAILED,UNKNOWN}')) EXECUTE FUNCTION waybill_ledger_count();

INSERT INTO waybill_ledger_waiting
SELECT state, target, attempts, count(*) FROM waybill_ledger
WHERE state <> 'DONE' AND state IN ('FAILED', 'UNKNOWN') GROUP BY 1, 2, 3;

-- All nodes share a target's rate of lookups. Its time is given out until free_at.
CREATE TABLE waybill_lookup_turns (
    target  text COLLATE "C" PRIMARY KEY,
    free_at timestamptz NOT NULL
);
