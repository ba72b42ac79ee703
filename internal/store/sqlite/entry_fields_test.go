package sqlite

import (
	"fmt"
	"slices"
	"testing"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/relay"
)

func TestASearchByFieldsCrossesBlocksAndGaps(t *testing.T) {
	ctx, s := t.Context(), openFresh(t)
	const stride = blockStride * blockSize
	var want []int64
	for i, seq := range []int64{1, blockSize - 1, blockSize, stride - 1, stride, stride + 1, 2 * stride, 3*stride + 7, 4 * stride, 1 << 40, 1<<40 + stride} {
		check(t, s.update(ctx, nil, `UPDATE entry_tally SET highest_purged = ?`, seq-1))
		fields := relay.Fields{"payee": "x", "amount": "1"}
		if i%4 == 2 {
			fields["payee"] = "y"
		} else {
			want = append(want, seq)
		}
		_, _, err := s.EntryInsert(ctx, relay.Entry{GUID: newGUID(), State: relay.Sent, Fields: fields}, relay.Window{})
		check(t, err)
	}
	for _, oldestFirst := range []bool{true, false} {
		for _, read := range []int{1, 2, blockStride, 2 * blockStride, 1000} {
			page, steps := search.Page{OldestFirst: oldestFirst, Limit: 100, Read: read}, 0
			var got []int64
			for ; steps == 0 || page.PastSeq != 0 && steps < 100; steps++ {
				found := must(s.EntriesFind(ctx, search.Entries{Fields: relay.Fields{"payee": "x", "amount": "1"}}, page))(t)
				for _, e := range found.Rows {
					got = append(got, e.Seq)
				}
				page.PastSeq = found.StoppedAt
			}
			name := fmt.Sprintf("oldest first: %t, %d at a time", oldestFirst, read)
			equal(t, name, fmt.Sprint(got), fmt.Sprint(want))
			equal(t, name+": one step is enough", steps == 1, read == 1000)
		}
		slices.Reverse(want)
	}
}
