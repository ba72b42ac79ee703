-- +goose Up

-- Empty before DONE, and in the rows that an earlier release has written.
ALTER TABLE entry ADD COLUMN outcome TEXT NOT NULL DEFAULT '';
