package postgres

import (
	"context"
	"time"

	"github.com/waybill/waybill/internal/auth/websession"
)

// WebSessionInsert implements [websession.Store]. Sign-ins take turns, since they delete the same rows.
func (s *Store) WebSessionInsert(ctx context.Context, row websession.Row, limits websession.Limits) error {
	return s.primary.write(ctx,
		s.lockWebSessions(),
		query(`DELETE FROM {schema}.waybill_web_sessions WHERE began_at <= `+ago("$1"), limits.Total),
		query(`DELETE FROM {schema}.waybill_web_sessions WHERE id IN (
			SELECT id FROM {schema}.waybill_web_sessions WHERE partner = $1::text ORDER BY used_at DESC OFFSET $2::bigint)`, row.Partner, limits.PerPartner-1),
		query(`INSERT INTO {schema}.waybill_web_sessions (id, partner, proof) VALUES ($1::text, $2::text, $3::bytea)`, string(row.ID), row.Partner, row.Proof))
}

// WebSessionGet implements [websession.Store].
func (s *Store) WebSessionGet(ctx context.Context, id websession.ID, limits websession.Limits) (row websession.Row, idle time.Duration, _ error) {
	err := s.primary.read(ctx, query(`SELECT id, partner, proof, `+since("used_at")+` FROM {schema}.waybill_web_sessions
		WHERE id = $1::text AND used_at > `+ago("$2")+` AND began_at > `+ago("$3"),
		string(id), limits.Idle, limits.Total).into(&row.ID, &row.Partner, &row.Proof, &idle))
	if err == nil && row.ID == "" {
		err = websession.ErrEnded
	}
	if err != nil {
		return websession.Row{}, 0, err
	}
	return row, idle, nil
}

// WebSessionUse implements [websession.Store].
func (s *Store) WebSessionUse(ctx context.Context, id websession.ID) error {
	return s.primary.write(ctx, query(`UPDATE {schema}.waybill_web_sessions SET used_at = clock_timestamp() WHERE id = $1::text`, string(id)))
}

// WebSessionDelete implements [websession.Store].
func (s *Store) WebSessionDelete(ctx context.Context, id websession.ID) error {
	return s.primary.write(ctx, query(`DELETE FROM {schema}.waybill_web_sessions WHERE id = $1::text`, string(id)))
}

// WebSessionsClear implements [websession.Store]. It takes its turn among the sign-ins.
func (s *Store) WebSessionsClear(ctx context.Context) error {
	return s.primary.write(ctx, s.lockWebSessions(), query(`DELETE FROM {schema}.waybill_web_sessions`))
}

func (s *Store) lockWebSessions() statement {
	return query(`SELECT pg_advisory_xact_lock($1::bigint)`, s.primary.schema.lock("web session", ""))
}
