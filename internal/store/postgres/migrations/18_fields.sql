-- schema.StoredFields. All are NULL in an entry without index fields.
ALTER TABLE waybill_ledger
    ADD COLUMN IF NOT EXISTS fields bytea,
    ADD COLUMN IF NOT EXISTS sealed_fields bytea,
    ADD COLUMN IF NOT EXISTS field_keys bytea;

-- One row for each 8 bytes of an entry's field_keys. The insert of an entry adds them itself.
CREATE TABLE IF NOT EXISTS waybill_ledger_fields (
    seq bigint NOT NULL,
    key bytea NOT NULL,
    PRIMARY KEY (key, seq)
) WITH (autovacuum_vacuum_scale_factor = 0.05);

-- A trigger also follows the purges of a node of an earlier release. It runs with
-- the owner's rights, since that node's user may have none on the new table.
CREATE OR REPLACE FUNCTION waybill_ledger_index() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    FOR place IN 1 .. coalesce(length(OLD.field_keys), 0) BY 8 LOOP
        DELETE FROM waybill_ledger_fields WHERE key = substring(OLD.field_keys FROM place FOR 8) AND seq = OLD.seq;
    END LOOP;
    FOR place IN 1 .. coalesce(length(NEW.field_keys), 0) BY 8 LOOP
        INSERT INTO waybill_ledger_fields (seq, key) VALUES (NEW.seq, substring(NEW.field_keys FROM place FOR 8));
    END LOOP;
    RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION waybill_ledger_index() FROM PUBLIC;

DROP TRIGGER IF EXISTS waybill_ledger_index_update ON waybill_ledger;
CREATE TRIGGER waybill_ledger_index_update AFTER UPDATE OF field_keys ON waybill_ledger FOR EACH ROW
    WHEN (OLD.field_keys IS DISTINCT FROM NEW.field_keys) EXECUTE FUNCTION waybill_ledger_index();
DROP TRIGGER IF EXISTS waybill_ledger_index_delete ON waybill_ledger;
CREATE TRIGGER waybill_ledger_index_delete AFTER DELETE ON waybill_ledger FOR EACH ROW
    WHEN (OLD.field_keys IS NOT NULL) EXECUTE FUNCTION waybill_ledger_index();
