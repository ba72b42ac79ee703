package sqlite

import (
	"math"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/admin/search"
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

// find answers a page. read turns "INDEX WHERE … LIMIT ?" into rows.
func find[Row any](c *conn, s selection, page search.Page, read func(tail string, args []any) []Row) (found search.Found[Row]) {
	if s.index == "" {
		s.index = " NOT INDEXED"
	}
	first, last := s.numbersOf(c, page)
	order := "seq DESC"
	if page.OldestFirst {
		order, first = "seq", max(first, page.PastSeq+1)
	} else if page.PastSeq != 0 {
		last = min(last, page.PastSeq-1)
	}
	tail := func(others conditions, limit int) (string, []any) {
		where := conditions{
			terms: slices.Concat(s.served.terms, []string{"seq BETWEEN ? AND ?"}, others.terms),
			args:  slices.Concat(s.served.args, []any{first, last}, others.args),
		}
		return where.page(s.index, order, limit)
	}
	// Between first and last nearly every row is in the span, unless first is unknown.
	if len(s.checked.terms) > 0 || first == 0 && !page.From.IsZero() {
		query, args := tail(conditions{}, 1)
		switch unread := c.number(`SELECT seq FROM `+s.table+query+` OFFSET ?`, append(args, page.Read)...); {
		case unread == 0:
		case page.OldestFirst:
			last, found.StoppedAt = unread-1, unread-1
		default:
			first, found.StoppedAt = unread+1, unread+1
		}
	}
	// The plus keeps SQLite from choosing the time's index and sorting.
	addSet(&s.checked, "+"+s.column+" >= ?", instantOf(page.From))
	addSet(&s.checked, "+"+s.column+" < ?", instantOf(page.To))
	found.Rows = read(tail(s.checked, page.Limit))
	query, args := tail(s.checked, page.Count)
	found.Count = int(c.number(`SELECT count(*) FROM (SELECT 1 FROM `+s.table+query+`)`, args...))
	return found
}

// numbersOf returns the sequence numbers between which the page's span of time
// lies. first is zero if it is not known, and above last if the span is empty.
func (s *selection) numbersOf(c *conn, page search.Page) (first, last int64) {
	from, to := instantOf(page.From), instantOf(page.To)
	if page.To.IsZero() {
		to = math.MaxInt64
	}
	end := func(direction string) (rows int, lowest, highest int64) {
		query := strings.NewReplacer("TABLE", s.table, "TIME", s.column).Replace(`SELECT count(*), min(seq), max(seq) FROM (
			SELECT seq FROM TABLE INDEXED BY TABLE_age WHERE TIME >= ? AND TIME < ? ORDER BY TIME ` + direction + limitClause + `)`)
		for r := range c.rows(query, from, to, search.Disorder) {
			return r.int(), r.int64(), r.int64()
		}
		return 0, 0, 0
	}
	first, last = 0, math.MaxInt64
	if !page.To.IsZero() {
		_, _, last = end("DESC")
	}
	if !page.From.IsZero() {
		switch rows, lowest, _ := end("ASC"); {
		case rows == 0:
			return 1, 0
		case rows < search.Disorder || !s.renewed:
			first = lowest
		}
	}
	return first, last
}
