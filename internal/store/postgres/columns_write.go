package postgres

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/store/column"
)

// typeNames are the types in which the columns of each kind are sent.
var typeNames = map[column.Kind]string{
	column.KindName: "text", column.KindProse: "text", column.KindJSON: "text", column.KindDocument: "text",
	column.KindInt: "bigint", column.KindBool: "boolean", column.KindBytes: "bytea", column.KindTime: "timestamptz",
}

// stored is the SQL that turns what was sent for a column into its value. The
// elements of an array are sent without NULLs, so the zero value stands for one.
func stored(c column.Spec, sent string) string {
	switch {
	case c.Kind == column.KindJSON:
		return `nullif(` + sent + `, '')::json`
	case c.Kind == column.KindDocument:
		return `nullif(` + sent + `, '')::jsonb`
	case c.Kind == column.KindTime && c.ZeroIsNull:
		return `nullif(` + sent + `, '0001-01-01 00:00:00Z')`
	}
	return sent
}

// numbered returns a piece of SQL for each column, given its parameter. These count up from first.
func numbered[R any](columns column.List[R], first int, piece func(c column.Spec, parameter string) string) string {
	number := first - 1
	return columns.Join(func(c column.Spec) string {
		number++
		return piece(c, "$"+strconv.Itoa(number)+"::"+typeNames[c.Kind])
	})
}

// argument is a column's value in one row, or with several rows an array of them.
func argument[R any](c *column.Column[R], rows ...*R) any {
	switch c.Kind {
	case column.KindName:
		return oneOrMany(c, rows, func(v column.Value) string { return v.Text })
	case column.KindProse:
		return oneOrMany(c, rows, func(v column.Value) string { return printable(v.Text) })
	case column.KindJSON, column.KindDocument:
		return oneOrMany(c, rows, func(v column.Value) string { return string(v.Bytes) })
	case column.KindInt:
		return oneOrMany(c, rows, func(v column.Value) int64 { return v.Int })
	case column.KindBool:
		return oneOrMany(c, rows, func(v column.Value) bool { return v.Bool })
	case column.KindTime:
		return oneOrMany(c, rows, func(v column.Value) time.Time { return v.Time })
	}
	return oneOrMany(c, rows, func(v column.Value) []byte { return v.Bytes })
}

func oneOrMany[R, T any](c *column.Column[R], rows []*R, member func(column.Value) T) any {
	if len(rows) != 1 {
		return mapped(rows, func(row *R) T { return member(c.Get(row)) })
	}
	if v := c.Get(rows[0]); !v.Null {
		return member(v)
	}
	return nil
}

// mapped returns one value for each item, as an array argument needs them.
func mapped[I, T any](items []I, value func(I) T) []T {
	values := make([]T, len(items))
	for i, item := range items {
		values[i] = value(item)
	}
	return values
}

// appendArguments adds the arguments for each of the columns.
func appendArguments[R any](args []any, columns column.List[R], rows ...*R) []any {
	args = slices.Grow(slices.Clip(args), len(columns))
	for i := range columns {
		args = append(args, argument(&columns[i], rows...))
	}
	return args
}

// withRow fills in a statement's {columns} and {values} with those that an insert
// takes from a row. Their parameters follow the statement's own.
func withRow[R any](s statement, columns column.List[R], row *R) statement {
	columns = columns.Given()
	s.sql = strings.Replace(s.sql, "{columns}", columns.Join(quotedName), 1)
	s.sql = strings.Replace(s.sql, "{values}", numbered(columns, len(s.args)+1, stored), 1)
	s.args = appendArguments(s.args, columns, row)
	return s
}

// batchSQL is a statement that takes a batch of rows, as one array for each column.
type batchSQL[R any] struct {
	columns   column.List[R]
	many, one string
}

// overRows puts the rows in the place of {rows}, as a table w. A single row is sent
// as plain values: setting up arrays would take the server longer than the write.
func overRows[R any](sql string, columns column.List[R]) batchSQL[R] {
	table := func(opening, suffix string) string {
		parameters := numbered(columns, 1, func(_ column.Spec, parameter string) string { return parameter + suffix })
		return strings.Replace(sql, "{rows}", opening+parameters+") AS w ("+columns.Join(quotedName)+")", 1)
	}
	return batchSQL[R]{columns: columns, many: table("unnest(", "[]"), one: table("(SELECT ", "")}
}

func (b batchSQL[R]) query(rows []*R) statement {
	args := appendArguments(nil, b.columns, rows...)
	if len(rows) == 1 {
		return query(b.one, args...)
	}
	return query(b.many, args...)
}
