package sqlite

import (
	"cmp"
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

// find answers a page.
func find[Row any](c *conn, s selection, page search.Page, rows reader[Row]) (found search.Found[Row]) {
	order := "seq DESC"
	if page.OldestFirst {
		order = "seq"
	}
	from := func(r paging.Range, others conditions, limit int) (string, []any) {
		where := conditions{
			terms: slices.Concat(s.served.terms, []string{"seq BETWEEN ? AND ?"}, others.terms),
			args:  slices.Concat(s.served.args, []any{r.First, r.Last}, others.args),
		}
		return where.page("FROM "+s.table+cmp.Or(s.index, " NOT INDEXED"), order, limit)
	}
	var span conditions
	addSet(&span, s.column+" >= ?", instantOf(page.From))
	addSet(&span, s.column+" < ?", instantOf(page.To))
	table := paging.Table{
		Renewed: s.renewed,
		Checked: len(s.checked.terms) > 0,
		Edge: func(direction string) (int, paging.Range, error) {
			count, numbers := s.edge(c, span, direction, search.Disorder)
			return count, numbers, nil
		},
		Unread: func(r paging.Range) (int64, error) {
			query, args := from(r, conditions{}, 1)
			return c.number(`SELECT seq `+query+` OFFSET ?`, append(args, page.Read)...), nil
		},
	}
	numbers, stoppedAt, _ := table.Range(page) // a fault stays on the connection
	// The plus keeps SQLite from choosing the time's index and sorting.
	addSet(&s.checked, "+"+s.column+" >= ?", instantOf(page.From))
	addSet(&s.checked, "+"+s.column+" < ?", instantOf(page.To))
	query, args := from(numbers, s.checked, page.Limit)
	found.Rows, found.StoppedAt = rows.all(c, query, args...), stoppedAt
	query, args = from(numbers, s.checked, page.Count)
	found.Count = int(c.number(`SELECT count(*) FROM (SELECT 1 `+query+`)`, args...))
	return found
}
