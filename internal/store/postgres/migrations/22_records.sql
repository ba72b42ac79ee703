-- The records that outlive their messages: schema.InboundRecord and OutboundRecord. Their
-- columns are named as those of the messages. Only operators' searches read them.
--
-- An id may be used again, and logical replication can make a sequence repeat its numbers.
CREATE TABLE IF NOT EXISTS waybill_inbound_records (
    "sequenceId"               bigint NOT NULL,
    "messageId"                text NOT NULL,
    "bpId"                     text NOT NULL,
    "messageType"              text,
    "contentType"              text,
    "partnerTopic"             text,
    "partnerExternalReference" text,
    waybill_file_name          text,
    waybill_name_key           text,
    waybill_door               text,
    waybill_sent_by            text,
    "createdAt"                timestamp NOT NULL,
    waybill_collected_by       text,
    waybill_collected_at       timestamptz,
    waybill_erased_at          timestamptz,
    waybill_repeated_at        timestamptz,
    "scanStatus"               text,
    waybill_scan_reason        text,
    waybill_route              jsonb,
    "contentLength"            bigint NOT NULL,
    digest                     bytea,
    expired_at                 timestamptz NOT NULL,
    PRIMARY KEY ("sequenceId", expired_at)
);
CREATE INDEX IF NOT EXISTS waybill_inbound_records_key ON waybill_inbound_records ("messageId", "createdAt" DESC);
CREATE INDEX IF NOT EXISTS waybill_inbound_records_partner ON waybill_inbound_records ("bpId", "sequenceId");
CREATE INDEX IF NOT EXISTS waybill_inbound_records_age ON waybill_inbound_records ("createdAt");
CREATE INDEX IF NOT EXISTS waybill_inbound_records_expiry ON waybill_inbound_records (expired_at);
CREATE INDEX IF NOT EXISTS waybill_inbound_records_name ON waybill_inbound_records (waybill_name_key COLLATE "C", "sequenceId")
    WHERE waybill_name_key IS NOT NULL;
CREATE INDEX IF NOT EXISTS waybill_inbound_records_reference ON waybill_inbound_records (lower(left("partnerExternalReference" COLLATE "C", 200)), "sequenceId")
    WHERE "partnerExternalReference" <> '';

CREATE TABLE IF NOT EXISTS waybill_outbound_records (
    "sequenceId"               bigint NOT NULL,
    "messageId"                text NOT NULL,
    "bpId"                     text NOT NULL,
    "messageType"              text,
    "contentType"              text,
    "partnerTopic"             text,
    "partnerExternalReference" text,
    waybill_file_name          text,
    waybill_name_key           text,
    waybill_door               text,
    waybill_sent_by            text,
    "datePublished"            timestamp NOT NULL,
    waybill_collected_by       text,
    waybill_collected_at       timestamptz,
    waybill_erased_at          timestamptz,
    waybill_acked_at           timestamptz,
    "topicName"                text,
    "groupId"                  text,
    size                       bigint NOT NULL,
    digest                     bytea,
    expired_at                 timestamptz NOT NULL,
    PRIMARY KEY ("sequenceId", expired_at)
);
CREATE INDEX IF NOT EXISTS waybill_outbound_records_key ON waybill_outbound_records ("messageId", "datePublished" DESC);
CREATE INDEX IF NOT EXISTS waybill_outbound_records_partner ON waybill_outbound_records ("bpId", "sequenceId");
CREATE INDEX IF NOT EXISTS waybill_outbound_records_age ON waybill_outbound_records ("datePublished");
CREATE INDEX IF NOT EXISTS waybill_outbound_records_expiry ON waybill_outbound_records (expired_at);
CREATE INDEX IF NOT EXISTS waybill_outbound_records_name ON waybill_outbound_records (waybill_name_key COLLATE "C", "sequenceId")
    WHERE waybill_name_key IS NOT NULL;
CREATE INDEX IF NOT EXISTS waybill_outbound_records_reference ON waybill_outbound_records (lower(left("partnerExternalReference" COLLATE "C", 200)), "sequenceId")
    WHERE "partnerExternalReference" <> '';
