-- A commit waits for a synchronous standby only if its transaction wrote
-- something, so a transaction that must wait writes here, in the slot that its
-- id gives. The table holds no data, and stays empty without such standbys.
CREATE TABLE waybill_barriers (
    slot integer PRIMARY KEY,
    -- The writer's transaction id if it wrote nothing else, otherwise NULL.
    xid  bigint
) WITH (fillfactor = 50);

-- A user who could serve before this migration can serve after it.
DO $$
DECLARE
    writer text;
BEGIN
    FOR writer IN
        SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_catalog.pg_class, aclexplode(relacl)
        WHERE oid = 'waybill_ledger'::regclass AND privilege_type = 'INSERT'
    LOOP
        EXECUTE 'GRANT SELECT, INSERT, UPDATE, DELETE ON waybill_barriers TO ' || writer;
    END LOOP;
END $$;
