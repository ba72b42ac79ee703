package postgres

import (
	"context"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/waybill/waybill/internal/admin/search"
)

// selection is an operator's filter on one table, whose rows are called m.
type selection struct {
	table, seq, time string
	// zone follows a timestamptz to make it comparable with time.
	zone string
	// renewed marks a table whose rows can get a later time and keep their number.
	renewed bool

	// An index on (key, seq), or else the primary key, yields the rows that meet
	// served; checked is then tested on each of them.
	key             string
	served, checked []term
}

// term is a clause in which "?" stands for value, if there is one.
type term struct {
	clause string
	value  any
}

// serve lets the index on (key, seq) serve key = value, unless an earlier one was
// chosen. value is SQL in which "?" stands for text, and partial is the index's condition.
func (s *selection) serve(key, value, partial, text string) {
	if s.served != nil {
		s.check(key+" = "+value, printable(text))
		return
	}
	// With ANY the key stays part of the order, which only that index has. The
	// primary key would pass over all other rows.
	s.key, s.served = key, []term{{key + " = ANY (ARRAY[" + value + "])", printable(text)}, {partial, nil}}
}

func (s *selection) check(clause string, value any) {
	s.checked = append(s.checked, term{clause, value})
}

func whereAll(terms []term) (c conditions) {
	for _, t := range terms {
		if t.value != nil {
			c.addIf(true, t.clause, t.value)
		} else if t.clause != "" {
			c.add(t.clause)
		}
	}
	return c
}

func (s *selection) span(page search.Page) (terms []term) {
	if !page.From.IsZero() {
		terms = append(terms, term{s.time + " >= (?::timestamptz" + s.zone + ")", page.From})
	}
	if !page.To.IsZero() {
		terms = append(terms, term{s.time + " < (?::timestamptz" + s.zone + ")", page.To})
	}
	return terms
}

// find answers a page with these columns.
func find[Row any](ctx context.Context, db *database, s selection, page search.Page, columns string, scan pgx.RowToFunc[Row]) (found search.Found[Row], err error) {
	first, last, err := s.numbersOf(ctx, db, page)
	if err != nil {
		return found, err
	}
	direction := " DESC"
	if page.OldestFirst {
		direction, first = "", max(first, page.PastSeq+1)
	} else if page.PastSeq != 0 {
		last = min(last, page.PastSeq-1)
	}
	order := s.seq + direction
	if s.key != "" {
		order = s.key + direction + ", " + order
	}
	rows := func(columns string, others []term, limit, offset int) statement {
		c := whereAll(slices.Concat(s.served, []term{{s.seq + " >= ?::bigint", first}, {s.seq + " <= ?::bigint", last}}, others))
		sql := `SELECT ` + columns + ` FROM ` + s.table + ` m` + c.where() + ` ORDER BY ` + order + c.limit(limit) + ` OFFSET ` + c.bind(offset) + `::bigint`
		return query(sql, c.args...)
	}
	// Between first and last nearly every row is in the span, unless first is unknown.
	if len(s.checked) > 0 || first == 0 && !page.From.IsZero() {
		var unread int64
		switch err := db.search(ctx, rows(s.seq, nil, 1, page.Read).into(&unread)); {
		case err != nil:
			return found, err
		case unread == 0:
		case page.OldestFirst:
			last, found.StoppedAt = unread-1, unread-1
		default:
			first, found.StoppedAt = unread+1, unread+1
		}
	}
	checked := slices.Concat(s.checked, s.span(page))
	counted := rows("", checked, page.Count, 0)
	err = db.read(ctx, planAfresh, collect(rows(columns, checked, page.Limit, 0), &found.Rows, scan),
		query(`SELECT count(*) FROM (`+counted.sql+`) counted`, counted.args...).into(&found.Count))
	return found, err
}

// numbersOf returns the sequence numbers between which the page's span of time
// lies. first is zero if it is not known, and above last if the span is empty.
func (s *selection) numbersOf(ctx context.Context, db *database, page search.Page) (first, last int64, err error) {
	var rows int
	var lowest, highest int64
	readEnd := func(direction string) error {
		c := whereAll(s.span(page))
		sql := `SELECT count(*), coalesce(min(n), 0), coalesce(max(n), 0) FROM (
			SELECT ` + s.seq + ` AS n FROM ` + s.table + ` m` + c.where() + ` ORDER BY ` + s.time + direction + c.limit(search.Disorder) + `) span`
		return db.search(ctx, query(sql, c.args...).into(&rows, &lowest, &highest))
	}
	first, last = 0, math.MaxInt64
	if !page.To.IsZero() {
		if err := readEnd(" DESC"); err != nil {
			return 0, 0, err
		}
		last = highest
	}
	if !page.From.IsZero() {
		switch err := readEnd(" ASC"); {
		case err != nil || rows == 0:
			return 1, 0, err
		case rows < search.Disorder || !s.renewed:
			first = lowest
		}
	}
	return first, last, nil
}
