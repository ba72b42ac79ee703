-- websession.Row: a sign-in to the portal.
CREATE TABLE IF NOT EXISTS waybill_web_sessions (
    id       text COLLATE "C" PRIMARY KEY,
    partner  text COLLATE "C" NOT NULL,
    proof    bytea NOT NULL,
    began_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    used_at  timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX IF NOT EXISTS waybill_web_sessions_partner ON waybill_web_sessions (partner);
CREATE INDEX IF NOT EXISTS waybill_web_sessions_age ON waybill_web_sessions (began_at);
