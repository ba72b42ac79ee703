-- A commit waits for a synchronous standby only if its transaction wrote
-- something, so a transaction that must wait writes here, in the slot that its
-- id gives. The table holds no data, and stays empty without such standbys.
CREATE TABLE waybill_barriers (
    slot integer PRIMARY KEY,
    -- The writer's transaction id if it wrote nothing else, otherwise NULL.
    xid  bigint
) WITH (fillfactor = 50);
