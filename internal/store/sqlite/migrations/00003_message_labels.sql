-- +goose Up

ALTER TABLE outbound ADD COLUMN type_parameters TEXT NOT NULL DEFAULT '';
ALTER TABLE inbound ADD COLUMN type_parameters TEXT NOT NULL DEFAULT '';
ALTER TABLE inbound ADD COLUMN route BLOB; -- a JSON object, or NULL
ALTER TABLE inbound ADD COLUMN route_closed INTEGER NOT NULL DEFAULT 0;

CREATE INDEX inbound_promised ON inbound (seq)
    WHERE route IS NOT NULL AND route_closed = 0 AND status IN ('NOT_SCANNED', 'NO_THREATS_FOUND');

-- A publish adds to the first two, and to one more for each optional label that it has.
CREATE INDEX outbound_topic ON outbound (partner, topic);
CREATE INDEX outbound_topic_unacked ON outbound (partner, topic) WHERE acked_at = 0;
CREATE INDEX outbound_group ON outbound (partner, group_id) WHERE group_id <> '';
CREATE INDEX outbound_partner_topic ON outbound (partner, partner_topic) WHERE partner_topic <> '';
CREATE INDEX outbound_reference ON outbound (partner, partner_reference) WHERE partner_reference <> '';
