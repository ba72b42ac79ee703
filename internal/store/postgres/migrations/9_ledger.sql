-- Empty before DONE, and in the rows that an earlier release has written.
ALTER TABLE waybill_ledger ADD COLUMN outcome text NOT NULL DEFAULT '';
