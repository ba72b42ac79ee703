package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/postgres"
	"github.com/waybill/waybill/internal/store/sqlite"
)

// One transaction of the copy ends at the first of these. A crash costs no more than that.
const (
	batchRows  = 10_000
	batchBytes = 32 << 20
)

// Rows says what a database's move has copied and checked.
type Rows struct {
	// Total counts the rows of all tables, the messages and transactions among them.
	Total        int64 `json:"rows"`
	Messages     int64 `json:"messages"`
	Transactions int64 `json:"transactions"`
	// Earlier counts the rows that an earlier run had copied.
	Earlier int64 `json:"earlier"`
	// Replaced counts the texts in which U+FFFD stands for what PostgreSQL cannot hold.
	Replaced int64 `json:"replaced"`
}

// countRows returns the number of rows of each table, and their sums.
func countRows(source *sqlite.Bulk) (counts map[string]int64, sums Rows, err error) {
	counts = map[string]int64{}
	for _, t := range tables {
		if counts[t.from], err = source.Number(`SELECT count(*) FROM ` + t.from); err != nil {
			return nil, sums, err
		}
		sums.Total += counts[t.from]
	}
	sums.Messages, sums.Transactions = counts["inbound"]+counts["outbound"], counts["entry"]
	return counts, sums, nil
}

// read yields a table's rows, converted, and counts the texts that it has changed.
func (t *table) read(ctx context.Context, source *sqlite.Bulk, replaced *int64) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		for row, err := range source.Rows(ctx, t.query()) {
			if err == nil {
				err = t.convert(row[0], row[1:], replaced)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(row[1:], nil) {
				return
			}
		}
	}
}

func (t *table) convert(key any, row []any, replaced *int64) error {
	for i, c := range t.columns {
		value, changed, err := convert(c, row[i])
		if err != nil {
			return fmt.Errorf("the row of SQLite's table %s with the %s %q cannot be moved because of its %s: %w", t.from, t.key, fmt.Sprint(key), c.Postgres, err)
		}
		row[i] = value
		if changed {
			*replaced++
		}
	}
	return nil
}

// checkRows refuses names and documents that PostgreSQL cannot hold. The schema
// may be an earlier release's, so it reads only the columns that are there.
func checkRows(ctx context.Context, source *sqlite.Bulk) error {
	present, err := source.Columns()
	if err != nil {
		return err
	}
	for _, t := range tables {
		t.columns = slices.DeleteFunc(slices.Clone(t.columns), func(c column.Spec) bool {
			return c.Kind != column.KindName && c.Kind != column.KindDocument || !slices.Contains(present[t.from], c.Name)
		})
		if len(t.columns) == 0 {
			continue
		}
		for _, err := range t.read(ctx, source, new(int64)) {
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// checkNoRows refuses a database in which a hub or MES has stored anything.
func checkNoRows(ctx context.Context, target *postgres.Bulk) error {
	for _, t := range tables {
		if used, err := target.HasRows(ctx, t.to); err != nil || used {
			return cmp.Or(err, fmt.Errorf("the database of database.url is not empty: its table %s has rows; name an empty database or schema. %s", t.to, ifRunsThere))
		}
	}
	return nil
}

// rowCopy copies a database that nothing else writes to into one that holds
// nothing but an earlier run's rows.
type rowCopy struct {
	source   *sqlite.Bulk
	target   *postgres.Bulk
	progress Progress

	counts map[string]int64
	report Rows
}

// run copies every table before it checks any, and sets the sequences last. Each step
// can be repeated after a crash.
func (c *rowCopy) run(ctx context.Context) (err error) {
	if c.counts, c.report, err = countRows(c.source); err != nil {
		return err
	}
	digests := make([]digest, len(tables))
	copied := c.progress.counter("Copying rows", c.report.Total)
	for i, t := range tables {
		if digests[i], err = c.copyTable(ctx, &t, copied); err != nil {
			return fmt.Errorf("copy the table %s: %w", t.from, err)
		}
	}
	checked := c.progress.counter("Checking rows", c.report.Total)
	for i, t := range tables {
		if err := c.checkTable(ctx, &t, digests[i], checked); err != nil {
			return fmt.Errorf("check the table %s: %w", t.to, err)
		}
		if err := errors.Join(c.raiseSequence(ctx, &t), c.target.Analyze(ctx, t.to)); err != nil {
			return fmt.Errorf("finish the table %s: %w", t.to, err)
		}
	}
	head, err := c.source.Number(autoincrement("event"))
	if err != nil {
		return err
	}
	return c.target.RaiseEventHead(ctx, head)
}

// copyTable reads all rows, for their digest, and sends those that have not
// arrived. Batches commit in order, so the rows that have are the first ones.
func (c *rowCopy) copyTable(ctx context.Context, t *table, step func()) (digest, error) {
	arrived, err := c.target.Count(ctx, t.to)
	if err != nil {
		return digest{}, err
	}
	c.report.Earlier += arrived
	columns := t.each(func(c column.Spec) string { return c.Postgres })
	pull, stop := iter.Pull2(t.read(ctx, c.source, &c.report.Replaced))
	defer stop()

	var read hasher
	var ended bool
	var rows, size int // of the batch
	// next gives the batch its rows, and nil when that is full or the table has ended.
	next := func() ([]any, error) {
		for rows < batchRows && size < batchBytes {
			row, err, more := pull()
			if !more || err != nil {
				ended = true
				return nil, err
			}
			step()
			if rowSize := read.add(row); read.rows > arrived {
				rows, size = rows+1, size+rowSize
				return row, nil
			}
		}
		return nil, nil
	}
	for !ended {
		rows, size = 0, 0
		if err := c.target.Copy(ctx, t.to, columns, next); err != nil {
			return digest{}, err
		}
	}
	// SQLite counts in an index, so this also shows a table that differs from it.
	if counted := c.counts[t.from]; read.rows != counted {
		return digest{}, fmt.Errorf("SQLite counts %d rows and returns %d, so the database is damaged: restore a backup", counted, read.rows)
	}
	return read.digest, nil
}

// checkTable reads a table back, and holds it against the source's digest.
func (c *rowCopy) checkTable(ctx context.Context, t *table, want digest, step func()) error {
	var got hasher
	err := c.target.EachRow(ctx, t.to, t.each(readBack), func(row []any) (err error) {
		for i, spec := range t.columns {
			if text, ok := row[i].(string); ok && spec.Kind == column.KindDocument {
				if row[i], _, err = normalJSON(text); err != nil {
					return err
				}
			}
		}
		got.add(row)
		step()
		return nil
	})
	const advice = "something else has written to one of the databases; undo the move, and begin again with an empty database"
	switch {
	case err != nil:
		return err
	case got.rows != want.rows:
		return fmt.Errorf("it has %d rows, and SQLite has %d: %s", got.rows, want.rows, advice)
	case got.sum != want.sum:
		return fmt.Errorf("the digest of its rows differs from that of SQLite's: %s", advice)
	}
	return nil
}

// raiseSequence keeps PostgreSQL from giving a number that SQLite has given, also to a
// row that has been purged since.
func (c *rowCopy) raiseSequence(ctx context.Context, t *table) error {
	if t.numbered == "" {
		return nil
	}
	highest, err := c.source.Number(t.highest)
	if err != nil || highest == 0 {
		return err
	}
	return c.target.RaiseSequence(ctx, t.to, t.numbered, highest)
}
