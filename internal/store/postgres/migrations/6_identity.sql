-- One row: identity.State. The first start gives it its id.
CREATE TABLE waybill_store (
    single      boolean PRIMARY KEY DEFAULT true CHECK (single),
    id          text NOT NULL DEFAULT '',
    phase       text NOT NULL DEFAULT '',
    move        text NOT NULL DEFAULT '',
    former      text NOT NULL DEFAULT '',
    began_empty boolean NOT NULL DEFAULT false,
    epoch       bigint NOT NULL DEFAULT 0,
    behind      text NOT NULL DEFAULT '',
    last_seen   bigint NOT NULL DEFAULT 0
);
INSERT INTO waybill_store DEFAULT VALUES;

-- The counter has no index, so that raising it stays within its page.
CREATE TABLE waybill_progress (
    node    text COLLATE "C" PRIMARY KEY,
    counter bigint NOT NULL
) WITH (fillfactor = 50);

ALTER TABLE waybill_pauses ADD COLUMN after_restore boolean NOT NULL DEFAULT false;

-- Event cursors that were left out after a restore.
CREATE TABLE waybill_event_gaps (
    first  bigint PRIMARY KEY,
    length bigint NOT NULL
);
