-- +goose Up

-- websession.Row: a sign-in to the portal.
CREATE TABLE web_session (
    id       TEXT PRIMARY KEY,
    partner  TEXT NOT NULL,
    proof    BLOB NOT NULL,
    began_at INTEGER NOT NULL,
    used_at  INTEGER NOT NULL
) STRICT;
CREATE INDEX web_session_partner ON web_session (partner);
CREATE INDEX web_session_age ON web_session (began_at);
