package postgres

import (
	"context"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

const fromStaged = `FROM {schema}.waybill_staged`

var (
	staged    = reading(schema.Staged)
	putStaged = `INSERT INTO {schema}.waybill_staged (staged_at, expires_at, {columns})
		VALUES (statement_timestamp(), statement_timestamp() + $1::interval, {values})
		ON CONFLICT (partner, place) DO UPDATE SET expires_at = excluded.expires_at, ` +
		schema.Staged.Without("partner", "place").Join(func(c column.Spec) string { return quotedName(c) + " = excluded." + quotedName(c) })
)

// StagedPut implements [exchange.FileStore].
func (s *Store) StagedPut(ctx context.Context, file exchange.Staged, life time.Duration) error {
	return s.primary.write(ctx, withRow(query(putStaged, life), schema.Staged, &file))
}

// StagedGet implements [exchange.FileStore].
func (s *Store) StagedGet(ctx context.Context, key exchange.StagedKey) (*exchange.Staged, error) {
	files, err := staged.all(ctx, s.primary.read, fromStaged+` WHERE partner = $1::text AND place = $2::bytea AND `+livesLonger("'0'"),
		printable(key.Partner), key.Place[:])
	if len(files) == 0 {
		return nil, err
	}
	return &files[0], nil
}

// livesLonger is written as a difference, which keeps the planner off the index of the expiry.
func livesLonger(than string) string {
	return `expires_at - statement_timestamp() > ` + than + `::interval`
}

// StagedList implements [exchange.FileStore].
func (s *Store) StagedList(ctx context.Context, partner exchange.PartnerID, messageType string, limit int) ([]exchange.Staged, error) {
	return staged.all(ctx, s.primary.read, fromStaged+` WHERE partner = $1::text AND type = $2::text AND `+livesLonger("'0'")+`
		ORDER BY name COLLATE "C" LIMIT $3::bigint`, printable(partner), printable(messageType), limit)
}

// StagedUsage implements [exchange.FileStore].
func (s *Store) StagedUsage(ctx context.Context, partner exchange.PartnerID, left time.Duration) (exchange.StagedUsage, error) {
	return structOf[exchange.StagedUsage](ctx, s.primary.read, `SELECT count(*) AS count, coalesce(sum(size), 0)::bigint AS bytes `+fromStaged+`
		WHERE partner = $1::text AND `+livesLonger("$2"), printable(partner), left)
}

const isStagedFile = ` WHERE partner = $1::text AND place = $2::bytea AND id = $3::text`

// StagedShorten implements [exchange.FileStore].
func (s *Store) StagedShorten(ctx context.Context, file exchange.Staged, life time.Duration) error {
	return s.primary.write(ctx, query(`UPDATE {schema}.waybill_staged SET expires_at = least(expires_at, statement_timestamp() + $4::interval)`+isStagedFile,
		string(file.Partner), file.Place[:], string(file.ID), life))
}

// StagedDelete implements [exchange.FileStore].
func (s *Store) StagedDelete(ctx context.Context, file exchange.Staged) error {
	return s.primary.write(ctx, query(`DELETE `+fromStaged+isStagedFile, string(file.Partner), file.Place[:], string(file.ID)))
}

// StagedExpired implements [exchange.FileStore].
func (s *Store) StagedExpired(ctx context.Context, limit int) ([]exchange.Staged, error) {
	return staged.all(ctx, s.primary.housekeep, fromStaged+` WHERE expires_at <= statement_timestamp() ORDER BY expires_at LIMIT $1::bigint`, limit)
}
