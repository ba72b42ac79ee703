package postgres

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/store/column"
)

// quotedName is a column's name in SQL. MES's names need the quotes.
func quotedName(c column.Spec) string {
	if c.Table != "" {
		return c.Table + `."` + c.Postgres + `"`
	}
	return `"` + c.Postgres + `"`
}

// reader reads rows into structs.
type reader[R any] struct {
	list column.List[R]
	// selected is "SELECT" and the columns. A query may add columns of its own.
	selected string
}

func reading[R any](lists ...column.List[R]) reader[R] {
	list := slices.Concat(lists...)
	inQuery := func(c column.Spec) bool { return c.Kind != column.KindConstant }
	return reader[R]{list, "SELECT " + list.Where(inQuery).Join(selectItem) + " "}
}

func selectItem(c column.Spec) string {
	switch {
	case c.Kind == column.KindClock:
		return "clock_timestamp()"
	case c.Kind == column.KindAge:
		return since(cmp.Or(c.Expression, quotedName(c)))
	case c.Expression != "":
		return c.Expression + ` AS "` + c.Name + `"`
	case c.Kind == column.KindPresence:
		return quotedName(c) + " IS NOT NULL"
	case c.Kind == column.KindBool:
		return quotedName(c) + " IS TRUE" // an outer join may leave it NULL
	}
	return quotedName(c)
}

// each calls use for each of the statement's rows. The columns that follow the reader's own go
// to others. A row is valid until the next.
func (rd reader[R]) each(s statement, use func(*R), others ...any) statement {
	var (
		row     *R
		values  []column.Value
		targets []any
	)
	return s.each(func(rows pgx.Rows) error {
		if row == nil { // many statements have no row, and need none of this
			row, values = new(R), make([]column.Value, len(rd.list))
			targets = append(rd.targets(values, len(others)), others...)
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		var zero R
		*row = zero
		for i := range rd.list {
			if err := rd.list[i].Set(row, values[i]); err != nil {
				return err
			}
		}
		use(row)
		return nil
	})
}

// targets says where the driver puts each selected column. All take NULL as zero.
func (rd reader[R]) targets(values []column.Value, spare int) []any {
	targets := make([]any, 0, len(values)+spare)
	for i := range values {
		switch v := &values[i]; rd.list[i].Kind {
		case column.KindName, column.KindProse:
			targets = append(targets, (*zeronull.Text)(&v.Text))
		case column.KindInt:
			targets = append(targets, (*zeronull.Int8)(&v.Int))
		case column.KindBool, column.KindPresence:
			targets = append(targets, &v.Bool)
		case column.KindBytes, column.KindJSON, column.KindDocument:
			targets = append(targets, &v.Bytes)
		case column.KindTime, column.KindClock:
			targets = append(targets, (*zeronull.Timestamptz)(&v.Time))
		case column.KindAge:
			targets = append(targets, (*time.Duration)(&v.Int))
		}
	}
	return targets
}

// into reads the only row of the query that from completes. Without one, row stays as it is.
func (rd reader[R]) into(row *R, from string, args ...any) statement {
	return rd.each(query(rd.selected+from, args...), func(read *R) { *row = *read })
}

// collect replaces list with the rows of the query that from completes.
func (rd reader[R]) collect(list *[]R, from string, args ...any) statement {
	return rd.each(query(rd.selected+from, args...), func(row *R) { *list = append(*list, *row) }).afresh(func() { *list = nil })
}

// runner is one of a database's ways to run statements: read, search, write or housekeep.
type runner func(context.Context, ...statement) error

// all runs the query that from completes, and returns its rows.
func (rd reader[R]) all(ctx context.Context, run runner, from string, args ...any) (list []R, _ error) {
	return store.Result(&list, run(ctx, rd.collect(&list, from, args...)))
}
