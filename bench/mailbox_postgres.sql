CREATE TEMP TABLE made AS
SELECT n, now() - interval '1 day' + n * interval '1 microsecond' AS at, gen_random_uuid()::text AS id
FROM generate_series(1, {rows}) n;

INSERT INTO b2bhub_db_table ("messageId", "bpId", "topicName", "messageType", "datePublished", "contentType", waybill_file_name, waybill_acked_at)
SELECT id, '{partner}', 'invoices', 'Invoice', at AT TIME ZONE 'UTC', 'application/xml', 'invoice-' || n || '.xml', CASE WHEN n % {step} <> 0 THEN at END
FROM made ORDER BY n;
INSERT INTO waybill_claims (direction, message_id, owner, digest, size, stored, adopted, etag, trace, version, changed_at)
SELECT 'outbound', id, '{partner}', sha256(''), 4096, true, false, '', '', n, at FROM made ORDER BY n;

VACUUM ANALYZE;
