package sqlite

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/store/schema"
)

// Bulk reads whole tables of a stopped hub's database, for one goroutine at a
// time. It neither migrates nor writes, so the schema may be an earlier release's.
type Bulk struct{ conn *conn }

// OpenBulk opens the database at path. The caller holds its folder's lock, and
// closes the Bulk before it opens a Store there.
func OpenBulk(ctx context.Context, path string) (*Bulk, error) {
	c, err := connectAsIs(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("read the database %s: %w", path, err)
	}
	return &Bulk{c}, nil
}

// connectAsIs connects to read a database that may not be open, and leaves no file behind.
func connectAsIs(ctx context.Context, path string) (*conn, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	source := dataSource(path, readOnly)
	if _, err := os.Stat(path + "-wal"); err != nil {
		source += "&immutable=1" // or even a reader would leave a log behind
	}
	return connect(ctx, source)
}

// Close lets go of the database.
func (b *Bulk) Close() error { return b.conn.close() }

// Columns returns the names of each table's columns.
func (b *Bulk) Columns() (map[string][]string, error) {
	columns := map[string][]string{}
	for r := range b.conn.rows(`SELECT t.name, c.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table'`) {
		table := r.text()
		columns[table] = append(columns[table], r.text())
	}
	return columns, b.conn.takeFault()
}

// Number returns the value of an SQL expression, and zero for NULL.
func (b *Bulk) Number(expression string) (int64, error) {
	return b.conn.number(`SELECT (` + expression + `)`), b.conn.takeFault()
}

// Rows yields a query's rows, each valid until the next, and then its error if
// it has one.
func (b *Bulk) Rows(ctx context.Context, query string) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		var row []any
		for r := range b.conn.rows(query) {
			if b.conn.fail(ctx.Err()) {
				break
			}
			row = row[:0]
			for _, value := range r.values {
				row = append(row, value)
			}
			if !yield(row, nil) {
				return
			}
		}
		if err := b.conn.takeFault(); err != nil {
			yield(nil, err)
		}
	}
}

// MessagesCount counts the rows of both directions.
func (b *Bulk) MessagesCount(context.Context) (int64, error) {
	return b.Number(`(SELECT count(*) FROM inbound) + (SELECT count(*) FROM outbound)`)
}

// MessagesAfter returns up to limit rows in ascending sequence, with what
// describes their payloads. It reads only columns that every release has.
func (b *Bulk) MessagesAfter(ctx context.Context, direction exchange.Direction, afterSeq int64, limit int) ([]exchange.Record, error) {
	table := tableOf(direction)
	b.conn.fail(ctx.Err())
	b.conn.now = instantOf(time.Now())
	messages := reading(schema.InEveryRelease(table.list)).all(b.conn, table.from+` WHERE seq > ? ORDER BY seq`+limitClause, afterSeq, limit)
	return b.conn.withClaims(messages), b.conn.takeFault()
}

// ClaimsSetETag gives claims the ETags that their objects have in another
// store. The bytes are the same, so the claims' versions and ages stay.
func (s *Store) ClaimsSetETag(ctx context.Context, etags map[exchange.Key]blob.ETag) error {
	return s.write(ctx, func(c *conn) error {
		for key, etag := range etags {
			c.exec(`UPDATE claim SET etag = ? WHERE direction = ? AND id = ?`, etag, key.Direction, key.ID)
		}
		return nil
	})
}
