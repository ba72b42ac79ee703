package postgres

import (
	"context"
	"slices"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/store/paging"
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
	// primary key would go through all other rows.
	s.key, s.served = key, []term{{key + " = ANY (ARRAY[" + value + "])", printable(text)}, {partial, nil}}
}

func (s *selection) check(clause string, value any) {
	s.checked = append(s.checked, term{clause, value})
}

func whereAll(terms []term) (c conditions) {
	for _, t := range terms {
		if t.value != nil {
			c.addWith(t.clause, t.value)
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

// from returns the query, from FROM on, for the rows of a range that meet the served
// terms and others, in the page's order.
func (s *selection) from(page search.Page, r paging.Range, others []term, limit, offset int) (sql string, args []any) {
	direction := " DESC"
	if page.OldestFirst {
		direction = ""
	}
	order := s.seq + direction
	if s.key != "" {
		order = s.key + direction + ", " + order
	}
	c := whereAll(slices.Concat(s.served, []term{{s.seq + " >= ?::bigint", r.First}, {s.seq + " <= ?::bigint", r.Last}}, others))
	sql = `FROM ` + s.table + ` m` + c.where() + ` ORDER BY ` + order + c.limit(limit) + ` OFFSET ` + c.bind(offset) + `::bigint`
	return sql, c.args
}

// listPage returns a page's rows. Unlike [find], it counts nothing and reads on until the page is full.
func listPage[Row any](ctx context.Context, db *database, s selection, page search.Page, rows reader[Row]) ([]Row, error) {
	from, args := s.from(page, paging.All.Past(page), s.checked, page.Limit, 0)
	return rows.all(ctx, db.search, from, args...)
}

func pagingOf(ctx context.Context, db *database, s selection, page search.Page) paging.Table {
	return paging.Table{
		Renewed: s.renewed,
		Checked: len(s.checked) > 0,
		Edge: func(direction string) (count int, numbers paging.Range, err error) {
			c := whereAll(s.span(page))
			sql := `SELECT count(*), coalesce(min(n), 0), coalesce(max(n), 0) FROM (
				SELECT ` + s.seq + ` AS n FROM ` + s.table + ` m` + c.where() + ` ORDER BY ` + s.time + ` ` + direction + c.limit(search.Disorder) + `) span`
			err = db.search(ctx, query(sql, c.args...).into(&count, &numbers.First, &numbers.Last))
			return count, numbers, err
		},
		Unread: func(r paging.Range) (int64, error) {
			from, args := s.from(page, r, nil, 1, page.Read)
			return valueOf[int64](ctx, db.search, `SELECT `+s.seq+` `+from, args...)
		},
	}
}

// find answers a page.
func find[Row any](ctx context.Context, db *database, s selection, page search.Page, rows reader[Row]) (found search.Found[Row], err error) {
	var numbers paging.Range
	if numbers, found.StoppedAt, err = pagingOf(ctx, db, s, page).Range(page); err != nil {
		return found, err
	}
	checked := slices.Concat(s.checked, s.span(page))
	listed, listedArgs := s.from(page, numbers, checked, page.Limit, 0)
	counted, countedArgs := s.from(page, numbers, checked, page.Count, 0)
	return store.Result(&found, db.search(ctx, rows.collect(&found.Rows, listed, listedArgs...),
		query(`SELECT count(*) FROM (SELECT `+counted+`) counted`, countedArgs...).into(&found.Count)))
}
