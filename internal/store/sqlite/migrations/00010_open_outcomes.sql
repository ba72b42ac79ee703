-- +goose Up

ALTER TABLE entry ADD COLUMN partial INTEGER NOT NULL DEFAULT 0;
ALTER TABLE entry ADD COLUMN was_unknown INTEGER NOT NULL DEFAULT 0;
ALTER TABLE entry ADD COLUMN reversal TEXT NOT NULL DEFAULT '';
ALTER TABLE entry ADD COLUMN denied INTEGER NOT NULL DEFAULT 0;

-- A request that goes well at once touches neither.
CREATE INDEX entry_pending ON entry (target, next_at, created_at, denied) WHERE state = 'PENDING';
CREATE INDEX entry_reversible ON entry (target, reversal, (CASE reversal WHEN 'begun' THEN next_at ELSE resolve_after END))
    WHERE state = 'UNKNOWN' AND reversal <> '';
