-- +goose Up

-- Empty before DONE, and in the rows that an earlier release has written.
ALTER TABLE entry ADD COLUMN outcome TEXT NOT NULL DEFAULT '';

-- FAILED and UNKNOWN entries are never purged, so they can be too many to count
-- or to pass over. A request that goes well touches none of what follows.
CREATE INDEX entry_waiting_age ON entry (state, target, attempts, created_at) WHERE state IN ('FAILED', 'UNKNOWN');
CREATE INDEX entry_waiting_due ON entry (state, target, attempts, CASE state WHEN 'FAILED' THEN updated_at ELSE next_at END)
    WHERE state IN ('FAILED', 'UNKNOWN');

CREATE TABLE entry_waiting (
    state    TEXT    NOT NULL,
    target   TEXT    NOT NULL,
    attempts INTEGER NOT NULL,
    count    INTEGER NOT NULL,
    PRIMARY KEY (state, target, attempts)
) STRICT, WITHOUT ROWID;

INSERT INTO entry_waiting
SELECT state, target, attempts, count(*) FROM entry WHERE state IN ('FAILED', 'UNKNOWN') GROUP BY 1, 2, 3;

-- +goose StatementBegin
CREATE TRIGGER entry_count_insert AFTER INSERT ON entry WHEN NEW.state IN ('FAILED', 'UNKNOWN') BEGIN
    INSERT INTO entry_waiting VALUES (NEW.state, NEW.target, NEW.attempts, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER entry_count_update AFTER UPDATE OF state, target, attempts ON entry
WHEN OLD.state IN ('FAILED', 'UNKNOWN') OR NEW.state IN ('FAILED', 'UNKNOWN') BEGIN
    UPDATE entry_waiting SET count = count - 1 WHERE (state, target, attempts) = (OLD.state, OLD.target, OLD.attempts);
    INSERT INTO entry_waiting SELECT NEW.state, NEW.target, NEW.attempts, 1 WHERE NEW.state IN ('FAILED', 'UNKNOWN')
        ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER entry_count_delete AFTER DELETE ON entry WHEN OLD.state IN ('FAILED', 'UNKNOWN') BEGIN
    UPDATE entry_waiting SET count = count - 1 WHERE (state, target, attempts) = (OLD.state, OLD.target, OLD.attempts);
END;
-- +goose StatementEnd

-- A target's time for lookups is given out until free_at.
CREATE TABLE lookup_turn (target TEXT PRIMARY KEY, free_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;
