package admin

import (
	"cmp"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin/search"
)

const (
	// MaxTotal is where the total of a list stops counting.
	MaxTotal = 10_000

	// readStep is how many rows one call of the store examines for a filter that
	// no index serves. Between two steps other work gets the connection.
	readStep = 100_000
	// A list starts no further step after enoughAfter, or after giveUpAfter if
	// it has found nothing yet.
	enoughAfter = 2 * time.Second
	giveUpAfter = 10 * time.Second
)

// Page selects a part of a list, which runs from the newest item to the oldest.
type Page struct {
	// Since, if set, leaves out what is older. It moves with the clock, so later
	// pages should give the first one's Paging.From instead.
	Since time.Duration
	// From and To select the items from From on, and before To. Zero is no bound.
	From, To time.Time
	// Before is the Next of the previous page.
	Before int64
	// Size is DefaultPage if zero, and MaxPage at most.
	Size int
}

func (p Page) limit() int { return min(cmp.Or(p.Size, DefaultPage), MaxPage) }

// span returns the page's span of time, for the store.
func (p Page) span() (search.Page, error) {
	if p.Since != 0 {
		if !p.From.IsZero() {
			return search.Page{}, invalid("since and from both say where the list begins: give one of them")
		}
		p.From = time.Now().Add(-p.Since).UTC().Truncate(time.Microsecond)
	}
	if !p.From.IsZero() && !p.To.IsZero() && !p.From.Before(p.To) {
		return search.Page{}, invalid("the span is empty: to must lie after %s, and is itself left out", p.From.UTC().Format(time.RFC3339))
	}
	return search.Page{From: p.From, To: p.To, Read: readStep}, nil
}

// timeLayouts without a zone mean UTC. Those without seconds are what browsers send.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

// ParseTime reads an end of a span: RFC 3339, or a date or a time in UTC. Blank
// text is the zero time.
func ParseTime(name, text string) (time.Time, error) {
	if text = strings.ToUpper(strings.TrimSpace(text)); text == "" {
		return time.Time{}, nil
	}
	if date := len(time.DateOnly); len(text) > date && text[date] == ' ' {
		text = text[:date] + "T" + text[date+1:]
	}
	// A query turns the plus sign of an offset into a space.
	text = strings.ReplaceAll(text, " ", "+")
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			// The stores take the zero time and the Unix epoch for "no bound".
			return time.UnixMicro(max(t.UnixMicro(), 1)).UTC(), nil
		}
	}
	return time.Time{}, invalid("%s must be a date in UTC such as 2026-05-03, or a time such as 2026-05-03T14:30:00Z", name)
}

// Paging says where a page stands in its list.
type Paging struct {
	// Next is zero on the last page. It is also set if the search stopped before
	// the end of the list, and then the page may be short or empty.
	Next int64 `json:"next,omitempty,string"`
	// Total counts the items of all pages. TotalAtLeast marks a count that stopped at a bound.
	Total        int  `json:"total,omitempty"`
	TotalAtLeast bool `json:"totalAtLeast,omitempty"`
	// From is where the span of time begins, if it has a beginning.
	From time.Time `json:"from,omitzero"`
}

// source is one filter on one table.
type source[Row any] struct {
	find func(search.Page) (search.Found[Row], error)
	seq  func(*Row) int64
}

// list returns one page. It asks for a row more, so that the last page has no Next.
func (s source[Row]) list(page Page) ([]Row, Paging, error) {
	whole, err := page.span()
	if err != nil {
		return nil, Paging{}, err
	}
	whole.Count = MaxTotal + 1
	want, limit, paging := whole, page.limit(), Paging{From: whole.From}
	if page.Before != 0 {
		// The total is that of the whole list, so a later page counts it apart from its rows.
		counted, err := s.find(whole)
		if err != nil {
			return nil, Paging{}, err
		}
		paging.Total, paging.TotalAtLeast = counted.Count, counted.StoppedAt != 0
		want.PastSeq, want.Count = page.Before, 0
	}
	// Each step reads on from where the last one stopped, until the page is full, the
	// list has ended or the time is up. Next then lets the caller go on from there.
	var rows []Row
	for began := time.Now(); ; {
		want.Limit = limit + 1 - len(rows)
		found, err := s.find(want)
		if err != nil {
			return nil, Paging{}, err
		}
		rows, want.PastSeq, paging.Next = append(rows, found.Rows...), found.StoppedAt, found.StoppedAt
		if page.Before == 0 {
			paging.Total, paging.TotalAtLeast = paging.Total+found.Count, found.StoppedAt != 0
		}
		if len(rows) > limit {
			rows, paging.Next = rows[:limit], s.seq(&rows[limit-1])
			break
		}
		if spent := time.Since(began); found.StoppedAt == 0 || spent > giveUpAfter || spent > enoughAfter && len(rows) > 0 {
			break
		}
	}
	paging.TotalAtLeast = paging.TotalAtLeast || paging.Total > MaxTotal
	paging.Total = max(min(paging.Total, MaxTotal), len(rows))
	return rows, paging, nil
}

// each yields the rows of a page's span, oldest first, while yield returns true.
// It reports whether it reached their end.
func (s source[Row]) each(page Page, yield func(*Row) bool) (complete bool, err error) {
	want, err := page.span()
	if err != nil {
		return false, err
	}
	want.OldestFirst, want.Limit = true, MaxPage
	for began := time.Now(); time.Since(began) < giveUpAfter; {
		found, err := s.find(want)
		if err != nil {
			return false, err
		}
		for i := range found.Rows {
			if !yield(&found.Rows[i]) {
				return false, nil
			}
		}
		want.PastSeq = found.StoppedAt
		if len(found.Rows) == want.Limit { // a full step may have left matches before its stop
			want.PastSeq = s.seq(&found.Rows[want.Limit-1])
		}
		if want.PastSeq == 0 {
			return true, nil
		}
	}
	return false, nil
}

func mapped[Row, Item any](rows []Row, describe func(*Row) Item) []Item {
	items := make([]Item, len(rows))
	for i := range rows {
		items[i] = describe(&rows[i])
	}
	return items
}

// orEmpty turns a store's nil into an empty list, which JSON does not show as null.
func orEmpty[Row any](rows []Row, err error) ([]Row, error) { return append([]Row{}, rows...), err }
