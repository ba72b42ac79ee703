-- None of these rewrites a table, so the locks are brief.
ALTER TABLE b2bhub_db_table
    ADD COLUMN IF NOT EXISTS waybill_type_parameters text;

ALTER TABLE inbound_message
    ADD COLUMN IF NOT EXISTS waybill_type_parameters text,
    ADD COLUMN IF NOT EXISTS waybill_route           jsonb,
    ADD COLUMN IF NOT EXISTS waybill_route_closed    boolean NOT NULL DEFAULT false;
