package postgres

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/identity"
	"github.com/waybill/waybill/internal/store/schema"
)

var _ identity.Store = (*Store)(nil)

const (
	// extent names only tables that every release has.
	extent = `((SELECT coalesce(max(seq), 0) FROM {schema}.waybill_event_head WHERE single)
		+ (SELECT coalesce(max(seq), 0) FROM {schema}.waybill_ledger)
		+ (SELECT coalesce(max(seq), 0) FROM {schema}.waybill_audit)
		+ (SELECT coalesce(max("sequenceId"), 0) FROM {schema}.inbound_message)
		+ (SELECT coalesce(max("sequenceId"), 0) FROM {schema}.b2bhub_db_table))`
	clockMicros = `(extract(epoch FROM clock_timestamp()) * 1000000)::bigint`
)

var identityState = reading(schema.Identity.Computing(column.SQL{
	"counter": `(SELECT counter FROM {schema}.waybill_progress WHERE node = $1::text)`,
}))

// IdentityGet implements [identity.Store]. It takes no answer from a standby, whose
// lag would look like lost commits.
func (s *Store) IdentityGet(ctx context.Context, node identity.NodeID) (identity.State, error) {
	found, err := identityState.all(ctx, s.primary.read, `FROM {schema}.waybill_store WHERE single AND NOT pg_is_in_recovery()`, printable(node))
	if len(found) == 0 {
		return identity.State{}, cmp.Or(err, errors.New("PostgreSQL does not say which store it holds: it is a standby, or is being restored"))
	}
	return found[0], nil
}

// IdentityExtent implements [identity.Store].
func (s *Store) IdentityExtent(ctx context.Context) (int64, error) {
	return valueOf[int64](ctx, s.primary.read, `SELECT `+extent)
}

// IdentityNewest implements [identity.Store].
func (s *Store) IdentityNewest(ctx context.Context) ([]identity.Message, error) {
	var in, out []identity.Message
	err := s.primary.read(ctx, newestOf(inbound, &in), newestOf(outbound, &out))
	return append(in, out...), err
}

// newestOf knows an erased message by its claim, since the schema may not be migrated yet.
func newestOf(table *messageTable, into *[]identity.Message) statement {
	return collect(query(table.sql(`SELECT m."messageId", m."bpId", `+since(`{storedAt} AT TIME ZONE 'UTC'`)+`
		FROM (SELECT * FROM {table} ORDER BY "sequenceId" DESC LIMIT $1::bigint) m
		WHERE (SELECT stored FROM {schema}.waybill_claims WHERE direction = $2::text AND message_id = m."messageId"::text COLLATE "C") IS NOT FALSE
		ORDER BY m."sequenceId" DESC`), identity.NewestMessages, string(table.direction),
	), into, func(row pgx.CollectableRow) (message identity.Message, err error) {
		key, partner := exchange.Key{Direction: table.direction}, exchange.PartnerID("")
		err = row.Scan(&key.ID, &partner, &message.Age)
		message.Object = key.Object(partner)
		return message, err
	})
}

// IdentityClaim implements [identity.Store].
func (s *Store) IdentityClaim(ctx context.Context, id, former identity.ID) error {
	return s.primary.write(ctx, query(`
		UPDATE {schema}.waybill_store SET id = $1::text, former = $2::text, began_empty = (`+extent+` = 0)
		WHERE single AND id = ''`, printable(id), printable(former)))
}

// IdentityMark implements [identity.Store].
func (s *Store) IdentityMark(ctx context.Context, from, to identity.Mark) error {
	return s.change(ctx, identity.ErrStale, query(`
		UPDATE {schema}.waybill_store SET id = $1::text, phase = $2::text, move = $3::text
		WHERE single AND id = $4::text AND phase = $5::text AND move = $6::text`,
		string(to.ID), string(to.Phase), to.Move, string(from.ID), string(from.Phase), from.Move))
}

// IdentityBehind implements [identity.Store].
func (s *Store) IdentityBehind(ctx context.Context, epoch int64, finding string, lastSeen identity.Progress) error {
	return s.change(ctx, identity.ErrStale, query(`
		UPDATE {schema}.waybill_store SET behind = coalesce(nullif(behind, ''), $2::text), last_seen = coalesce(nullif(last_seen, 0), $3::bigint)
		WHERE single AND epoch = $1::bigint`, epoch, printable(finding), int64(lastSeen)))
}

// IdentityRenew implements [identity.Store].
func (s *Store) IdentityRenew(ctx context.Context, renewal identity.Renewal) error {
	return s.primary.write(ctx,
		query(`
			UPDATE {schema}.waybill_store SET epoch = greatest(epoch + 1, `+clockMicros+`),
				behind = '', last_seen = 0, began_empty = false, former = coalesce(nullif($1::text, ''), former)
			WHERE single`, printable(renewal.Former)),
		query(`DELETE FROM {schema}.waybill_progress`),
		appendAudit(renewal.Audit))
}

// ProgressAdvance implements [identity.Store].
func (s *Store) ProgressAdvance(ctx context.Context, note identity.Note) (raised identity.Progress, err error) {
	statements := []statement{query(`
		INSERT INTO {schema}.waybill_progress AS p (node, counter)
		SELECT $1::text, `+clockMicros+` FROM {schema}.waybill_store
		WHERE single AND id = $2::text AND epoch = $3::bigint AND behind = ''
			AND coalesce((SELECT counter FROM {schema}.waybill_progress WHERE node = $1::text), 0) >= $4::bigint
		ON CONFLICT (node) DO UPDATE SET counter = greatest(p.counter + 1, excluded.counter)
		RETURNING counter`, printable(note.Node), string(note.ID), note.Epoch, int64(note.Progress)).into(&raised)}
	if note.Progress == 0 { // only a new node makes the table grow
		statements = append(statements, query(`DELETE FROM {schema}.waybill_progress WHERE counter < `+clockMicros+` - $1::bigint`,
			identity.ProgressLife.Microseconds()))
	}
	if err := s.primary.write(ctx, statements...); err != nil || raised == 0 {
		return 0, cmp.Or(err, identity.ErrStale)
	}
	return raised, nil
}

// Peek looks at the schema without migrating or writing. It may be absent.
func Peek(ctx context.Context, options Options, node identity.NodeID) (found identity.Found, err error) {
	db, err := openPrimary(ctx, options)
	if err != nil {
		return found, err
	}
	defer db.pool.Close()
	s := &Store{primary: db}
	if found.Exists, err = db.hasTable(ctx, "waybill_ledger"); err != nil || !found.Exists {
		return found, err
	}
	// Use is read before the id, since a store gets its id before it is used.
	if err := db.read(ctx, query(`SELECT `+extent+` <> 0`).into(&found.Used)); err != nil {
		return found, err
	}
	if found.Newest, err = s.IdentityNewest(ctx); err != nil {
		return found, err
	}
	if migrated, err := db.hasTable(ctx, "waybill_store"); err != nil || !migrated {
		return found, err
	}
	found.State, err = s.IdentityGet(ctx, node)
	return found, err
}
