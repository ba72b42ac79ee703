-- An operator's action on chosen rows, and what became of each.
CREATE TABLE waybill_jobs (
    id          text COLLATE "C" PRIMARY KEY,
    actor       text NOT NULL,
    started_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    reported_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    ended       boolean NOT NULL DEFAULT false,
    body        json NOT NULL
);
CREATE INDEX waybill_jobs_age ON waybill_jobs (started_at);

CREATE TABLE waybill_job_results (
    job    text COLLATE "C" NOT NULL REFERENCES waybill_jobs ON DELETE CASCADE,
    number integer NOT NULL,
    body   json NOT NULL,
    PRIMARY KEY (job, number)
);
