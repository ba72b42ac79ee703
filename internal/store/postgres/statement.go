package postgres

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/store/column"
)

// statement is SQL with its arguments, and where its rows go.
type statement struct {
	sql  string
	args []any
	scan func(pgx.Rows) error
	// waitsForLocks marks a first statement that waits for the hub's own advisory
	// locks. Such waits are usual, so a batch does not give up on them quickly.
	waitsForLocks bool
	// followsIndex marks a read that needs the planner's settings behind a pooler too,
	// where they cost a statement. A bitmap scan would read all of its range.
	followsIndex bool
}

func query(sql string, args ...any) statement { return statement{sql: sql, args: args} }

// into scans the only row. Without a row the destinations stay as they are.
func (s statement) into(destinations ...any) statement {
	return s.each(func(row pgx.Rows) error { return row.Scan(destinations...) })
}

func (s statement) each(scan func(row pgx.Rows) error) statement {
	s.scan = func(rows pgx.Rows) error {
		for rows.Next() {
			if err := scan(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	}
	return s
}

// afresh calls reset before the statement's rows are scanned, since a read may run twice.
func (s statement) afresh(reset func()) statement {
	scan := s.scan
	s.scan = func(rows pgx.Rows) error {
		reset()
		return scan(rows)
	}
	return s
}

// counted reports how many rows the statement changed.
func (s statement) counted(count *int) statement {
	s.scan = func(rows pgx.Rows) error {
		rows.Close()
		*count = int(rows.CommandTag().RowsAffected())
		return rows.Err()
	}
	return s
}

// collect replaces list with the statement's rows. It is for rows of up to three
// columns: a [reader] takes more, by name.
func collect[T any](s statement, list *[]T, scan pgx.RowToFunc[T]) statement {
	s.scan = func(rows pgx.Rows) (err error) {
		*list, err = pgx.AppendRows([]T(nil), rows, scan)
		return err
	}
	return s
}

// rowsOf runs a query and returns what [collect] makes of its rows.
func rowsOf[T any](ctx context.Context, run runner, scan pgx.RowToFunc[T], sql string, args ...any) (list []T, _ error) {
	return store.Result(&list, run(ctx, collect(query(sql, args...), &list, scan)))
}

// valueOf runs a query and returns its one value, or zero if it has no row.
func valueOf[T any](ctx context.Context, run runner, sql string, args ...any) (value T, _ error) {
	return store.Result(&value, run(ctx, query(sql, args...).into(&value)))
}

// structOf is [valueOf] for a row whose columns are named as T's fields. It uses
// reflection, so it is for what is read once, such as the server's settings.
func structOf[T any](ctx context.Context, run runner, sql string, args ...any) (value T, _ error) {
	return store.Result(&value, run(ctx, query(sql, args...).each(func(row pgx.Rows) (err error) {
		value, err = pgx.RowToStructByName[T](row)
		return err
	})))
}

// conditions builds a WHERE clause from the members of a filter that are set,
// so that each combination gets a plan of its own.
type conditions struct {
	clauses []string
	args    []any
}

// bind adds an argument and returns its placeholder.
func (c *conditions) bind(value any) string {
	c.args = append(c.args, value)
	return "$" + strconv.Itoa(len(c.args))
}

func (c *conditions) add(clause string) { c.clauses = append(c.clauses, clause) }

// addWith adds a clause in which "?" stands for value.
func (c *conditions) addWith(clause string, value any) {
	c.add(strings.ReplaceAll(clause, "?", c.bind(value)))
}

// equal selects by a column unless value is empty.
func (c *conditions) equal(column, value string) {
	if value != "" {
		c.addWith(column+" = ?::text", printable(value))
	}
}

func (c *conditions) where() string {
	if len(c.clauses) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(c.clauses, " AND ")
}

// limit returns the LIMIT clause.
func (c *conditions) limit(n int) string { return " LIMIT " + c.bind(n) + "::bigint" }

// printable replaces what a text column cannot hold. It is for prose, which
// must not keep an outcome from being recorded, and for search terms. Names
// are written as they are, or refused.
func printable[T ~string](text T) string { return column.Printable(string(text)) }

// ago is the SQL for the time that lies an interval back. It reads the clock
// once for the statement, so that the planner can weigh it and an index can
// use it. That suits a search; what is stored takes clock_timestamp().
func ago(interval string) string { return "(statement_timestamp() - " + interval + "::interval)" }

// since is the SQL for how long ago a time was: zero for NULL or the future.
func since(at string) string { return "greatest(clock_timestamp() - (" + at + "), interval '0')" }
