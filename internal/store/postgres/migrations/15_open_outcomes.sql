-- A running node of an earlier release knows no reversal, and would settle the entry
-- by a lookup or a late answer. The constraint fails that write.
ALTER TABLE waybill_ledger
    ADD COLUMN IF NOT EXISTS partial boolean NOT NULL DEFAULT false,
    ADD COLUMN IF NOT EXISTS was_unknown boolean NOT NULL DEFAULT false,
    ADD COLUMN IF NOT EXISTS reversal text COLLATE "C" NOT NULL DEFAULT '',
    ADD COLUMN IF NOT EXISTS denied boolean NOT NULL DEFAULT false,
    DROP CONSTRAINT IF EXISTS waybill_ledger_reversing,
    ADD CONSTRAINT waybill_ledger_reversing CHECK (reversal <> 'begun' OR state = 'UNKNOWN') NOT VALID;
