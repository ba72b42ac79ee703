package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"iter"
	"time"

	"modernc.org/sqlite"
)

// conn is one connection, for one goroutine at a time. It lies below
// database/sql, whose locks, goroutines and reflection cost about as much as a
// short statement does.
//
// Its first fault sticks: later statements do nothing and find nothing, until
// the owner takes the fault. So the code of a store method reads as its SQL does.
type conn struct {
	driver driver.Conn
	// statements holds every statement run so far. Their texts come from
	// constants alone, which bounds their number.
	statements map[string]statement
	args       []driver.NamedValue
	fault      error
	// now is the clock for the current call.
	now instant
	// changed counts the rows that exec has written.
	changed int
	// lastInserted is the number of the row that exec has last inserted.
	lastInserted int64
	// bound counts the bytes of the bodies that statements were given.
	bound int
}

type statement interface {
	io.Closer
	driver.StmtExecContext
	driver.StmtQueryContext
}

func connect(ctx context.Context, source string) (*conn, error) {
	connector, err := sqlite.NewConnector(source)
	if err != nil {
		return nil, explain(err)
	}
	opened, err := connector.Connect(ctx)
	if err != nil {
		return nil, explain(err)
	}
	return &conn{driver: opened, statements: map[string]statement{}}, nil
}

func (c *conn) close() error {
	for _, prepared := range c.statements {
		c.fail(prepared.Close())
	}
	c.fail(c.driver.Close())
	return c.takeFault()
}

// fail keeps err if it is the first fault, and reports whether there is any.
func (c *conn) fail(err error) bool {
	if err != nil && c.fault == nil {
		c.fault = explain(err)
	}
	return c.fault != nil
}

func (c *conn) takeFault() error {
	fault := c.fault
	c.fault = nil
	return fault
}

// prepare returns the statement with c.args set for it, or nil after a fault.
// The driver keeps a text prepared only if nothing follows its one statement.
func (c *conn) prepare(query string, args []any) statement {
	if c.fault != nil {
		return nil
	}
	prepared, ok := c.statements[query]
	if !ok {
		fresh, err := c.driver.Prepare(query)
		if c.fail(err) {
			return nil
		}
		prepared = fresh.(statement)
		c.statements[query] = prepared
	}
	c.args = c.args[:0]
	for i, arg := range args {
		value, err := c.valueOf(arg)
		if c.fail(err) {
			return nil
		}
		if body, ok := value.([]byte); ok {
			c.bound += len(body)
		}
		c.args = append(c.args, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	return prepared
}

// ago is an argument that stands for the instant which lies so far before the
// statement runs. ago(0) is the clock.
type ago time.Duration

func (c *conn) valueOf(arg any) (driver.Value, error) {
	switch v := arg.(type) {
	case instant:
		return int64(v), nil
	case ago:
		return int64(c.now.add(-time.Duration(v))), nil
	case int:
		return int64(v), nil
	}
	return driver.DefaultParameterConverter.ConvertValue(arg)
}

// run executes a statement. It returns nil after a fault.
func (c *conn) run(query string, args ...any) driver.Result {
	prepared := c.prepare(query, args)
	if prepared == nil {
		return nil
	}
	// Statements are short, and a context that can end costs a watcher for each.
	result, err := prepared.ExecContext(context.Background(), c.args)
	clear(c.args)
	if c.fail(err) {
		return nil
	}
	return result
}

// exec runs an INSERT, UPDATE or DELETE, and counts the rows that it wrote.
func (c *conn) exec(query string, args ...any) int {
	result := c.run(query, args...)
	if result == nil {
		return 0
	}
	n, err := result.RowsAffected()
	c.fail(err)
	c.changed += int(n)
	c.lastInserted, err = result.LastInsertId()
	c.fail(err)
	return int(n)
}

// rows yields a query's rows, each valid until the next. The loop's body must
// not run the same query.
func (c *conn) rows(query string, args ...any) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		prepared := c.prepare(query, args)
		if prepared == nil {
			return
		}
		rows, err := prepared.QueryContext(context.Background(), c.args)
		if c.fail(err) {
			return
		}
		defer func() { c.fail(rows.Close()) }()
		r := &row{conn: c, values: make([]driver.Value, len(rows.Columns()))}
		for {
			r.column = 0
			if err := rows.Next(r.values); errors.Is(err, io.EOF) || c.fail(err) || !yield(r) {
				return
			}
		}
	}
}

// number returns a query's first value, or zero for NULL or no row.
func (c *conn) number(query string, args ...any) int64 {
	for r := range c.rows(query, args...) {
		return r.int64()
	}
	return 0
}

// exists reports whether a query that begins with "SELECT 1" has a row.
func (c *conn) exists(query string, args ...any) bool { return c.number(query, args...) == 1 }

// list returns what scan makes of each of a query's rows.
func list[T any](c *conn, scan func(*row) T, query string, args ...any) []T {
	var all []T
	for r := range c.rows(query, args...) {
		all = append(all, scan(r))
	}
	return all
}

// rollback ends the transaction, whatever the fault, and keeps the fault.
func (c *conn) rollback() {
	fault := c.takeFault()
	c.run("ROLLBACK")
	// After some faults SQLite has rolled back by itself, and says so with an error.
	if fault != nil {
		c.fault = fault
	}
}
