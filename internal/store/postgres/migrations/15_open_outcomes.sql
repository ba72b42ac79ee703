ALTER TABLE waybill_ledger
    ADD COLUMN IF NOT EXISTS partial boolean NOT NULL DEFAULT false,
    ADD COLUMN IF NOT EXISTS was_unknown boolean NOT NULL DEFAULT false,
    ADD COLUMN IF NOT EXISTS reversal text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN IF NOT EXISTS denied boolean NOT NULL DEFAULT false;

-- A running node of an earlier release knows no reversal, and would settle the entry by a
-- lookup or a late answer. This function, which sees each move from UNKNOWN, fails that write.
-- A CHECK constraint would be prepared anew for every statement, also of requests that go well.
CREATE OR REPLACE FUNCTION waybill_ledger_count() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    IF NEW.reversal = 'begun' AND NEW.state <> 'UNKNOWN' THEN
        RAISE check_violation USING MESSAGE = 'the transaction is being reversed, and only an upgraded node can settle it';
    END IF;
    IF OLD.state IN ('FAILED', 'UNKNOWN') THEN
        INSERT INTO waybill_ledger_waiting VALUES (OLD.state, OLD.target, OLD.attempts, -1);
    END IF;
    IF NEW.state IN ('FAILED', 'UNKNOWN') THEN
        INSERT INTO waybill_ledger_waiting VALUES (NEW.state, NEW.target, NEW.attempts, 1);
    END IF;
    RETURN NULL;
END $$;
