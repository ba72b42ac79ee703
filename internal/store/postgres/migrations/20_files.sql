-- Neither of these rewrites a table, so the locks are brief.
ALTER TABLE b2bhub_db_table
    ADD COLUMN IF NOT EXISTS waybill_file_name    text,
    ADD COLUMN IF NOT EXISTS waybill_name_key     text,
    ADD COLUMN IF NOT EXISTS waybill_door         text,
    ADD COLUMN IF NOT EXISTS waybill_sent_by      text,
    ADD COLUMN IF NOT EXISTS waybill_collected_by text,
    ADD COLUMN IF NOT EXISTS waybill_erased_at    timestamptz;

ALTER TABLE inbound_message
    ADD COLUMN IF NOT EXISTS waybill_file_name    text,
    ADD COLUMN IF NOT EXISTS waybill_name_key     text,
    ADD COLUMN IF NOT EXISTS waybill_door         text,
    ADD COLUMN IF NOT EXISTS waybill_sent_by      text,
    ADD COLUMN IF NOT EXISTS waybill_collected_by text,
    ADD COLUMN IF NOT EXISTS waybill_erased_at    timestamptz,
    ADD COLUMN IF NOT EXISTS waybill_repeated_at  timestamptz;

-- Files that are no messages: those under a temporary name, and checksums.
CREATE TABLE IF NOT EXISTS waybill_staged (
    partner    text COLLATE "C" NOT NULL,
    place      bytea NOT NULL,
    id         text NOT NULL,
    kind       text NOT NULL,
    type       text NOT NULL,
    name       text NOT NULL,
    size       bigint NOT NULL,
    digest     bytea NOT NULL,
    staged_at  timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (partner, place)
);
CREATE INDEX IF NOT EXISTS waybill_staged_expiry ON waybill_staged (expires_at);

-- Carries out one write and returns true, or writes nothing and returns false.
-- The caller holds the lock on the message id, and for an outbound insert the
-- lock on the partner. This is waybill_message_write with the new columns; that
-- one stays for the nodes of an earlier release, and leaves these columns alone.
DROP FUNCTION IF EXISTS waybill_message_put;
CREATE FUNCTION waybill_message_put(
    key_direction text, key_id text, expect_version bigint,
    -- The claim; new_version is NULL without one.
    new_version bigint, new_owner text, new_digest bytea, new_size bigint,
    new_stored boolean, new_adopted boolean, new_etag text, new_trace text,
    -- The row; row_seq is NULL without one, and 0 for an insert.
    row_seq bigint, expect_status text, renew boolean, erase boolean, row_stored_at timestamptz,
    row_partner text, row_type text, row_content_type text, row_partner_topic text, row_reference text,
    row_size bigint, row_status text, row_scan_reason text,
    row_topic text, row_group text, row_metadata jsonb,
    row_type_parameters text, row_route jsonb, row_route_closed boolean,
    row_file_name text, row_name_key text, row_door text, row_sent_by text,
    event_id text, event_body json,
    audit text[]
) RETURNS boolean LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    clock     timestamptz := clock_timestamp();
    stored_at timestamp   := coalesce(row_stored_at, clock) AT TIME ZONE 'UTC';
    renewed   timestamp   := CASE WHEN renew THEN clock AT TIME ZONE 'UTC' END;
    erased    timestamptz := CASE WHEN erase THEN clock END;
    scan_due  timestamptz := CASE WHEN row_status = 'SCAN_PENDING' THEN clock END;
    held      bigint;
BEGIN
    SELECT version INTO held FROM waybill_claims
    WHERE direction = key_direction AND message_id = key_id FOR UPDATE;
    IF held IS DISTINCT FROM nullif(expect_version, 0) THEN
        RETURN false;
    END IF;

    IF row_seq IS NOT NULL THEN
        IF key_direction = 'outbound' AND row_seq = 0 THEN
            INSERT INTO b2bhub_db_table ("messageId", "bpId", "topicName", "groupId", "messageType",
                "datePublished", "partnerTopic", "contentType", "partnerExternalReference", "metadata", waybill_type_parameters,
                waybill_file_name, waybill_name_key, waybill_door, waybill_sent_by)
            VALUES (key_id, row_partner, row_topic, nullif(row_group, ''), row_type,
                stored_at, nullif(row_partner_topic, ''), row_content_type, nullif(row_reference, ''), row_metadata,
                nullif(row_type_parameters, ''), nullif(row_file_name, ''), nullif(row_name_key, ''), nullif(row_door, ''), nullif(row_sent_by, ''))
            ON CONFLICT DO NOTHING;
        ELSIF key_direction = 'outbound' THEN
            UPDATE b2bhub_db_table SET "datePublished" = greatest("datePublished", renewed), waybill_erased_at = coalesce(waybill_erased_at, erased)
            WHERE "sequenceId" = row_seq AND "messageId" IS NOT DISTINCT FROM key_id;
        ELSIF row_seq = 0 THEN
            INSERT INTO inbound_message ("messageId", "bpId", "contentLength", "createdAt", "messageType",
                "partnerTopic", "partnerExternalReference", "contentType",
                "scanStatus", waybill_scan_reason, waybill_scan_due, waybill_type_parameters, waybill_route, waybill_route_closed,
                waybill_file_name, waybill_name_key, waybill_door, waybill_sent_by)
            VALUES (key_id, row_partner, row_size, stored_at, nullif(row_type, ''),
                nullif(row_partner_topic, ''), nullif(row_reference, ''), nullif(row_content_type, ''),
                nullif(row_status, ''), nullif(row_scan_reason, ''), scan_due, nullif(row_type_parameters, ''), row_route, row_route_closed,
                nullif(row_file_name, ''), nullif(row_name_key, ''), nullif(row_door, ''), nullif(row_sent_by, ''))
            ON CONFLICT DO NOTHING;
        ELSE
            UPDATE inbound_message SET
                "contentLength" = row_size,
                "createdAt" = greatest("createdAt", renewed),
                "messageType" = nullif(row_type, ''),
                "partnerTopic" = nullif(row_partner_topic, ''),
                "partnerExternalReference" = nullif(row_reference, ''),
                "contentType" = nullif(row_content_type, ''),
                waybill_type_parameters = nullif(row_type_parameters, ''),
                waybill_file_name = nullif(row_file_name, ''),
                waybill_name_key = nullif(row_name_key, ''),
                waybill_door = nullif(row_door, ''),
                waybill_sent_by = nullif(row_sent_by, ''),
                waybill_erased_at = coalesce(waybill_erased_at, erased),
                waybill_route = row_route,
                waybill_route_closed = row_route_closed,
                "scanStatus" = nullif(row_status, ''),
                waybill_scan_reason = nullif(row_scan_reason, ''),
                waybill_scan_due = scan_due,
                waybill_scan_leases = NULL
            WHERE "sequenceId" = row_seq AND "messageId" IS NOT DISTINCT FROM key_id
                AND coalesce("scanStatus", '') = expect_status;
        END IF;
        IF NOT FOUND THEN
            RETURN false;
        END IF;
    END IF;

    IF new_version IS NOT NULL THEN
        INSERT INTO waybill_claims (direction, message_id, owner, digest, size, stored, adopted, etag, trace, version, changed_at)
        VALUES (key_direction, key_id, new_owner, new_digest, new_size, new_stored, new_adopted, new_etag, new_trace, new_version, clock)
        ON CONFLICT (direction, message_id) DO UPDATE SET
            owner = new_owner, digest = new_digest, size = new_size, stored = new_stored,
            adopted = new_adopted, etag = new_etag, trace = new_trace, version = new_version, changed_at = clock;
    END IF;
    IF event_body IS NOT NULL THEN
        INSERT INTO waybill_events (message_id, body) VALUES (event_id, event_body);
    END IF;
    IF audit IS NOT NULL THEN
        INSERT INTO waybill_audit (actor, action, subject, reason, detail)
        VALUES (audit[1], audit[2], audit[3], audit[4], audit[5]);
    END IF;
    RETURN true;
END $$;
