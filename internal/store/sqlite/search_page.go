package sqlite

import (
	"cmp"
	"context"
	"slices"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/store/paging"
)

// selection is an operator's filter on one table.
type selection struct {
	timeline
	// index is an INDEXED BY or NOT INDEXED clause. It yields the rows that meet
	// served by sequence number; checked is then tested on each of them.
	index           string
	served, checked conditions
	// renewed marks a table whose rows can get a later time and keep their number.
	renewed bool
}

// serve lets an index serve a term, unless an earlier one was chosen.
func (s *selection) serve(index, term string, args ...any) {
	if s.index != "" {
		s.checked.add(term, args...)
		return
	}
	s.index = index
	s.served.add(term, args...)
}

// from returns the query, from FROM on, for the rows that meet the served terms and
// others, in the page's order.
func (s *selection) from(page search.Page, others conditions, limit int) (query string, args []any) {
	order := "seq DESC"
	if page.OldestFirst {
		order = "seq"
	}
	where := conditions{slices.Concat(s.served.terms, others.terms), slices.Concat(s.served.args, others.args)}
	return where.page("FROM "+s.table+cmp.Or(s.index, " NOT INDEXED"), order, limit)
}

// listPage returns a page's rows. Unlike [find], it counts nothing and reads on until the page is full.
func listPage[Row any](ctx context.Context, db *Store, s selection, page search.Page, rows reader[Row]) ([]Row, error) {
	return readResult(ctx, db, func(c *conn) []Row {
		if page.OldestFirst {
			addSet(&s.checked, "seq > ?", page.PastSeq)
		} else {
			addSet(&s.checked, "seq < ?", page.PastSeq)
		}
		query, args := s.from(page, s.checked, page.Limit)
		return rows.all(c, query, args...)
	})
}

func pagingOf(c *conn, s selection, page search.Page) paging.Table {
	var span conditions
	addSet(&span, s.column+" >= ?", instantOf(page.From))
	addSet(&span, s.column+" < ?", instantOf(page.To))
	return paging.Table{
		Renewed: s.renewed,
		Checked: len(s.checked.terms) > 0,
		Edge: func(direction string) (int, paging.Range, error) {
			count, numbers := s.edge(c, span, direction, search.Disorder)
			return count, numbers, nil
		},
		Unread: func(r paging.Range) (int64, error) {
			query, args := s.from(page, conditions{[]string{inRange}, []any{r.First, r.Last}}, 1)
			return c.number(`SELECT seq `+query+` OFFSET ?`, append(args, page.Read)...), nil
		},
	}
}

// find answers a page.
func find[Row any](c *conn, s selection, page search.Page, rows reader[Row]) (found search.Found[Row]) {
	numbers, stoppedAt, _ := pagingOf(c, s, page).Range(page) // a fault stays on the connection
	s.checked.add(inRange, numbers.First, numbers.Last)
	// The plus keeps SQLite from choosing the time's index and sorting.
	addSet(&s.checked, "+"+s.column+" >= ?", instantOf(page.From))
	addSet(&s.checked, "+"+s.column+" < ?", instantOf(page.To))
	query, args := s.from(page, s.checked, page.Limit)
	found.Rows, found.StoppedAt = rows.all(c, query, args...), stoppedAt
	query, args = s.from(page, s.checked, page.Count)
	found.Count = int(c.number(`SELECT count(*) FROM (SELECT 1 `+query+`)`, args...))
	return found
}
