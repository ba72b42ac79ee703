package paging

import (
	"math"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/admin/search"
)

func TestRange(t *testing.T) {
	at := time.Unix(1, 0)
	for name, c := range map[string]struct {
		table     Table
		page      search.Page
		edgeRows  int
		want      Range
		stoppedAt int64
	}{
		"no bounds":         {want: Range{0, math.MaxInt64}},
		"a later page":      {page: search.Page{PastSeq: 70}, want: Range{0, 69}},
		"a span":            {page: search.Page{From: at, To: at}, edgeRows: 5, want: Range{10, 90}},
		"an empty span":     {page: search.Page{From: at}, want: Range{1, 0}},
		"checked, falling":  {table: Table{Checked: true}, want: Range{51, math.MaxInt64}, stoppedAt: 51},
		"checked, rising":   {table: Table{Checked: true}, page: search.Page{OldestFirst: true, PastSeq: 4}, want: Range{5, 49}, stoppedAt: 49},
		"many renewed rows": {table: Table{Renewed: true}, page: search.Page{From: at}, edgeRows: search.Disorder, want: Range{51, math.MaxInt64}, stoppedAt: 51},
	} {
		c.table.Edge = func(direction string) (int, Range, error) {
			return c.edgeRows, map[string]Range{"ASC": {10, 20}, "DESC": {80, 90}}[direction], nil
		}
		c.table.Unread = func(Range) (int64, error) { return 50, nil }
		got, stoppedAt, err := c.table.Range(c.page)
		if got != c.want || stoppedAt != c.stoppedAt || err != nil {
			t.Errorf("%s: got %v, %d, %v; want %v, %d", name, got, stoppedAt, err, c.want, c.stoppedAt)
		}
	}
}
