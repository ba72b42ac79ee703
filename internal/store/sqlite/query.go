package sqlite

import (
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/store/paging"
)

// limitClause takes the limit as an expression. With a bare parameter SQLite
// would plan the statement again at each run, and take a negative one as none.
const limitClause = " LIMIT max(?, 0)"

// conditions builds the WHERE clause of a filter. Values go in as parameters only.
type conditions struct {
	terms []string
	args  []any
}

// add requires a term that has one parameter for each of args.
func (w *conditions) add(term string, args ...any) {
	w.terms = append(w.terms, term)
	w.args = append(w.args, args...)
}

// addSet requires a term with one parameter, unless its value is zero.
func addSet[T comparable](w *conditions, term string, value T) {
	var zero T
	if value != zero {
		w.add(term, value)
	}
}

// page completes a SELECT with the conditions, an order and a limit.
func (w *conditions) page(selectFrom, order string, limit int) (query string, args []any) {
	if len(w.terms) > 0 {
		selectFrom += " WHERE " + strings.Join(w.terms, " AND ")
	}
	return selectFrom + " ORDER BY " + order + limitClause, append(w.args, limit)
}

// A timeline is a table's time column, which has the index TABLE_age.
//
// Lists go by sequence number, which follows time only roughly, so a list with
// a time filter would walk the whole table in search of one more row. The index
// tells it where to stop.
type timeline struct{ table, column string }

// manyMatches is a number of matches at which a list fills its page without a stop,
// so that reading further in the index would be wasted.
const manyMatches = 10_000

// edge counts up to limit rows that meet a condition on the time, from one end of
// its index, and gives the range of their numbers.
func (t timeline) edge(c *conn, where conditions, direction string, limit int) (count int, numbers paging.Range) {
	query, args := where.page(`SELECT seq FROM `+t.table+` INDEXED BY `+t.table+`_age`, t.column+" "+direction, limit)
	for r := range c.rows(`SELECT count(*), min(seq), max(seq) FROM (`+query+`)`, args...) {
		count, numbers = r.int(), paging.Range{First: r.int64(), Last: r.int64()}
	}
	return count, numbers
}

// inRange takes the two ends of a [paging.Range].
const inRange = "seq BETWEEN ? AND ?"

// olderThan requires rows past the page's start that are older than age. If
// manyMatches rows are, their numbers are not narrowed down.
func (t timeline) olderThan(c *conn, age time.Duration, page search.Page) (w conditions) {
	term := t.column + " < ?"
	count, numbers := t.edge(c, conditions{[]string{term}, []any{ago(age)}}, "ASC", manyMatches)
	if count >= manyMatches {
		numbers = paging.All
	}
	numbers = numbers.Past(page)
	// The plus keeps SQLite from choosing the time's index and sorting.
	w.add(inRange+" AND +"+term, numbers.First, numbers.Last, ago(age))
	return w
}
