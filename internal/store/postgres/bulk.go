package postgres

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/store/schema"
)

// bulkStall ends bulk work that has not got one row further for this long.
// Nothing limits work that keeps moving.
const bulkStall = 5 * time.Minute

// Bulk fills and reads whole tables of a database that no hub is using. It does
// not migrate, so the schema may be absent, MES's, or an earlier release's.
// Names of tables and columns are given without quotes.
type Bulk struct{ db *database }

// OpenBulk connects, and changes nothing.
func OpenBulk(ctx context.Context, options Options) (*Bulk, error) {
	db, err := openPrimary(ctx, options)
	if err != nil {
		return nil, err
	}
	return &Bulk{db}, nil
}

// Close lets go of the database.
func (b *Bulk) Close() error {
	b.db.pool.Close()
	return nil
}

func (b *Bulk) table(name string) string {
	return pgx.Identifier{string(b.db.schema), name}.Sanitize()
}

// HasRows reports whether a table exists and has any.
func (b *Bulk) HasRows(ctx context.Context, table string) (bool, error) {
	if found, err := b.db.hasTable(ctx, table); err != nil || !found {
		return false, err
	}
	return valueOf[bool](ctx, b.db.read, `SELECT EXISTS (SELECT FROM `+b.table(table)+`)`)
}

// inTurn runs one transaction after all earlier ones of any Bulk have ended. The
// server may still be committing for a process that was killed. The work calls
// progressed whenever it has got further.
func (b *Bulk) inTurn(ctx context.Context, work func(ctx context.Context, tx pgx.Tx, progressed func()) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(bulkStall, func() { cancel(errNoAnswer) })
	defer stall.Stop()
	err := pgx.BeginFunc(ctx, b.db.pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0; SET LOCAL enable_seqscan = on`,
			pgx.QueryExecModeSimpleProtocol)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1::bigint)`, b.db.schema.lock("bulk", "")); err != nil {
			return err
		}
		return work(ctx, tx, func() { stall.Reset(bulkStall) })
	})
	if err != nil {
		return b.db.failure(withCause(ctx, err))
	}
	return nil
}

// Count returns the exact number of a table's rows.
func (b *Bulk) Count(ctx context.Context, table string) (count int64, err error) {
	err = b.inTurn(ctx, func(ctx context.Context, tx pgx.Tx, _ func()) error {
		return tx.QueryRow(ctx, `SELECT count(*) FROM `+b.table(table)).Scan(&count)
	})
	return count, err
}

// Copy adds the rows that next returns, until that returns nil, in one transaction.
func (b *Bulk) Copy(ctx context.Context, table string, columns []string, next func() ([]any, error)) error {
	return b.inTurn(ctx, func(ctx context.Context, tx pgx.Tx, progressed func()) error {
		_, err := tx.CopyFrom(ctx, pgx.Identifier{string(b.db.schema), table}, columns, pgx.CopyFromFunc(func() ([]any, error) {
			progressed()
			return next()
		}))
		return err
	})
}

// EachRow calls use for a table's rows in no order, as the values of SQL expressions.
func (b *Bulk) EachRow(ctx context.Context, table string, expressions []string, use func([]any) error) error {
	return b.inTurn(ctx, func(ctx context.Context, tx pgx.Tx, progressed func()) error {
		rows, err := tx.Query(ctx, `SELECT `+strings.Join(expressions, ", ")+` FROM `+b.table(table))
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			progressed()
			row, err := rows.Values()
			if err != nil {
				return err
			}
			if err := use(row); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// RaiseSequence makes the numbers that a column draws go on above highest. It
// never sets a sequence back.
func (b *Bulk) RaiseSequence(ctx context.Context, table, column string, highest int64) error {
	return b.db.write(ctx, query(`
		SELECT setval(name, greatest($3::bigint, nextval(name) - 1, 1))
		FROM pg_get_serial_sequence($1::text, $2::text) AS name`, b.table(table), column, highest))
}

// RaiseEventHead makes new events get cursors above highest.
func (b *Bulk) RaiseEventHead(ctx context.Context, highest int64) error {
	return b.db.write(ctx, query(`UPDATE {schema}.waybill_event_head SET seq = greatest(seq, $1::bigint) WHERE single`, highest))
}

// Analyze tells the planner what a table holds, which it would learn only later.
func (b *Bulk) Analyze(ctx context.Context, table string) error {
	return b.inTurn(ctx, func(ctx context.Context, tx pgx.Tx, _ func()) error {
		_, err := tx.Exec(ctx, `ANALYZE `+b.table(table))
		return err
	})
}

// MessagesCount counts the rows of both directions.
func (b *Bulk) MessagesCount(ctx context.Context) (int64, error) {
	in, err := b.Count(ctx, inbound.name)
	if err != nil {
		return 0, err
	}
	out, err := b.Count(ctx, outbound.name)
	return in + out, err
}

// MessagesAfter returns up to limit rows in ascending sequence, with what
// describes their payloads. It reads only columns that every release has.
func (b *Bulk) MessagesAfter(ctx context.Context, direction exchange.Direction, afterSeq int64, limit int) ([]exchange.Record, error) {
	table := tableOf(direction)
	return readingRecords(schema.InEveryRelease(table.messages.list)).all(ctx, b.db.search, table.sql(`
		FROM {table} m LEFT JOIN {schema}.waybill_claims c ON c.direction = $1::text AND c.message_id = m."messageId" COLLATE "C"
		WHERE m."sequenceId" > $2::bigint ORDER BY m."sequenceId" LIMIT $3::bigint`), string(direction), afterSeq, limit)
}

// ClaimsSetETag gives claims the ETags that their objects have in another
// store. The bytes are the same, so the claims' versions and ages stay.
func (s *Store) ClaimsSetETag(ctx context.Context, etags map[exchange.Key]blob.ETag) error {
	var directions, ids, values []string
	for key, etag := range etags {
		directions, ids, values = append(directions, string(key.Direction)), append(ids, string(key.ID)), append(values, string(etag))
	}
	return s.primary.housekeep(ctx, query(`
		UPDATE {schema}.waybill_claims c SET etag = moved.etag
		FROM unnest($1::text[], $2::text[], $3::text[]) AS moved (direction, id, etag)
		WHERE c.direction = moved.direction AND c.message_id = moved.id`, directions, ids, values))
}
