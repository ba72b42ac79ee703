-- guidrule.Record. A target that never had a guid_from has no row.
CREATE TABLE IF NOT EXISTS waybill_guid_rules (
    target text COLLATE "C" PRIMARY KEY,
    rule   text NOT NULL
);
