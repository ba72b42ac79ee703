// Package paging decides which sequence numbers one page of an operator's search
// covers. Each store supplies the two queries that this takes.
//
// Pages go by sequence number and searches by time, and the two agree only
// roughly. Without bounds, a search would walk a whole table for one more row.
package paging

import (
	"math"

	"github.com/waybill/waybill/internal/admin/search"
)

// Range is the sequence numbers from First to Last. It is empty if First is above Last.
type Range struct{ First, Last int64 }

// All is every sequence number, and None is empty.
var (
	All  = Range{0, math.MaxInt64}
	None = Range{1, 0}
)

// Past returns the part of the range that follows [search.Page.PastSeq] in the page's order.
func (r Range) Past(page search.Page) Range {
	if page.OldestFirst {
		r.First = max(r.First, page.PastSeq+1)
	} else if page.PastSeq != 0 {
		r.Last = min(r.Last, page.PastSeq-1)
	}
	return r
}

// Before returns the [search.Page.PastSeq] at which the range begins, in the page's order.
func (r Range) Before(page search.Page) int64 {
	if page.OldestFirst {
		return r.First - 1
	}
	return r.Last + 1
}

// Table is one table under one filter.
type Table struct {
	// Renewed means that rows can get a later time and keep their number.
	Renewed bool
	// Checked means that the filter has terms which no index serves.
	Checked bool
	// Edge counts up to [search.Disorder] rows from one end of the page's span of
	// time, and gives the range of their numbers. The direction is "ASC" or "DESC".
	Edge func(direction string) (rows int, numbers Range, err error)
	// Unread returns the number that follows the first [search.Page.Read] rows which
	// the index yields within a range, in the page's order, or zero if none does.
	Unread func(within Range) (int64, error)
}

// Range returns the numbers that the page examines, and its [search.Found.StoppedAt].
func (t Table) Range(page search.Page) (r Range, stoppedAt int64, err error) {
	if r, err = t.Span(page); err != nil {
		return r, 0, err
	}
	r = r.Past(page)
	// Nearly every row of the range matches, so the page's limit bounds the work.
	if !t.Checked && (r.First != 0 || page.From.IsZero()) {
		return r, 0, nil
	}
	switch unread, err := t.Unread(r); {
	case err != nil || unread == 0:
		return r, 0, err
	case page.OldestFirst:
		return Range{r.First, unread - 1}, unread - 1, nil
	default:
		return Range{unread + 1, r.Last}, unread + 1, nil
	}
}

// Span returns the numbers between which the page's span of time lies. First is
// zero if it is not known.
func (t Table) Span(page search.Page) (Range, error) {
	r := All
	if !page.To.IsZero() {
		_, latest, err := t.Edge("DESC")
		if err != nil {
			return r, err
		}
		r.Last = latest.Last
	}
	if !page.From.IsZero() {
		switch rows, earliest, err := t.Edge("ASC"); {
		case err != nil || rows == 0:
			return None, err
		case rows < search.Disorder || !t.Renewed:
			r.First = earliest.First
		}
	}
	return r, nil
}
