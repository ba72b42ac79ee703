CREATE TEMP TABLE made AS
WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {rows})
SELECT n, (unixepoch() - 86400) * 1000000 + n AS at,
    printf('%08x-%04x-%04x-%04x-%012x', random() & 0xffffffff, random() & 0xffff, random() & 0xffff, random() & 0xffff, random() & 0xffffffffffff) AS id
FROM counted;

INSERT INTO outbound (id, partner, type, content_type, partner_topic, partner_reference, stored_at, topic, group_id, file_name, acked_at)
SELECT id, '{partner}', 'Invoice', 'application/xml', '', '', at, 'invoices', '', 'invoice-' || n || '.xml', iif(n % {step} = 0, 0, at) FROM made ORDER BY n;
INSERT INTO claim (direction, id, owner, digest, size, stored, adopted, etag, trace, version, written_at)
SELECT 'outbound', id, '{partner}', zeroblob(32), 4096, 1, 0, '', '', n, at FROM made;
