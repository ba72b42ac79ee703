package sqlite

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/store/column"
)

// reader reads rows into structs.
type reader[R any] struct {
	list column.List[R]
	// selected is "SELECT" and the columns. A query adds its FROM clause and the rest.
	selected string
}

func reading[R any](lists ...column.List[R]) reader[R] {
	list := slices.Concat(lists...)
	inQuery := func(c column.Spec) bool { return c.Kind != column.KindClock && c.Kind != column.KindConstant }
	return reader[R]{list, "SELECT " + list.Where(inQuery).Join(func(c column.Spec) string {
		switch {
		case c.Expression != "":
			return c.Expression + " AS " + c.Name
		case c.Kind == column.KindPresence:
			return c.Name + " IS NOT NULL"
		}
		return c.Name
	}) + " "}
}

// all returns the rows of the query that from completes.
func (rd reader[R]) all(c *conn, from string, args ...any) (all []R) {
	for r := range c.rows(rd.selected+from, args...) {
		var zero R
		all = append(all, zero)
		for i := range rd.list {
			c.fail(rd.list[i].Set(&all[len(all)-1], r.value(rd.list[i].Kind)))
		}
	}
	return all
}

// page is all for a filter.
func (rd reader[R]) page(c *conn, from string, where conditions, order string, limit int) []R {
	query, args := where.page(from, order, limit)
	return rd.all(c, query, args...)
}

// first returns the query's first row, or nil.
func (rd reader[R]) first(c *conn, from string, args ...any) *R {
	if all := rd.all(c, from, args...); len(all) > 0 {
		return &all[0]
	}
	return nil
}

// read is all on a reading connection.
func (rd reader[R]) read(ctx context.Context, s *Store, from string, args ...any) ([]R, error) {
	return readResult(ctx, s, func(c *conn) []R { return rd.all(c, from, args...) })
}

// value takes the next column, if its kind has one.
func (r *row) value(kind column.Kind) (v column.Value) {
	switch kind {
	case column.KindName, column.KindProse:
		v.Text = r.text()
	case column.KindInt:
		v.Int = r.int64()
	case column.KindBool, column.KindPresence:
		v.Bool = r.bool()
	case column.KindBytes, column.KindJSON, column.KindDocument:
		v.Bytes = r.bytes()
	case column.KindTime:
		v.Time = r.instant().time()
	case column.KindAge:
		v.Int = int64(r.conn.now.since(r.instant()))
	case column.KindClock:
		v.Time = r.conn.now.time()
	}
	return v
}

// rowStatement is a statement that takes its arguments from a struct.
type rowStatement[R any] struct {
	sql string
	// params has one column for each parameter. The zero column stands for a "?".
	params column.List[R]
}

var parameter = regexp.MustCompile(`@\w+|\?`)

// writing prepares SQL in which "@name" is the value of a column, "@now" the clock,
// and "?" the next of the caller's own arguments. {columns}, {values} and
// {assignments} stand for all of written, which others may add to for "@name".
func writing[R any](sql string, written column.List[R], others ...column.Column[R]) (s rowStatement[R]) {
	sql = strings.NewReplacer(
		"{columns}", written.Join(func(c column.Spec) string { return c.Name }),
		"{values}", written.Join(func(c column.Spec) string { return "@" + c.Name }),
		"{assignments}", written.Join(func(c column.Spec) string { return c.Name + " = @" + c.Name }),
	).Replace(sql)
	known := slices.Concat(written, others, column.List[R]{column.Param[R]("now", column.KindClock, nil)})
	// The driver would look each name up at every run, so it gets only positions.
	s.sql = parameter.ReplaceAllStringFunc(sql, func(found string) string {
		var param column.Column[R]
		if name, named := strings.CutPrefix(found, "@"); named {
			param = known.Named(name)
		}
		s.params = append(s.params, param)
		return "?"
	})
	return s
}

// exec runs the statement, and counts the rows that it wrote.
func (s rowStatement[R]) exec(c *conn, row *R, own ...any) int {
	args := make([]any, len(s.params))
	for i := range s.params {
		switch param := &s.params[i]; {
		case param.Kind == column.KindClock:
			args[i] = int64(c.now)
		case param.Get == nil:
			args[i], own = own[0], own[1:]
		default:
			args[i] = argument(param.Kind, param.Get(row))
		}
	}
	return c.exec(s.sql, args...)
}

func argument(kind column.Kind, v column.Value) any {
	switch {
	case v.Null:
		return nil
	case kind == column.KindName, kind == column.KindProse:
		return v.Text
	case kind == column.KindInt:
		return v.Int
	case kind == column.KindBool:
		return v.Bool
	case kind == column.KindTime:
		return int64(instantOf(v.Time))
	}
	return v.Bytes
}
