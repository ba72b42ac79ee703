package console

import (
	"testing"

	"github.com/waybill/waybill/internal/admin"
)

func TestOneUnknownAmongThousandsIsDrawn(t *testing.T) {
	c := chartOf(admin.Traffic{Intervals: []admin.Interval{{}, {Outcomes: admin.Outcomes{Approved: 5000}, Unknown: 1}, {Outcomes: admin.Outcomes{Declined: 3000}}}})
	if c.Total != 8001 || c.Levels[0].Count != 6000 || len(c.Bars) != 2 {
		t.Fatalf("got %+v", c)
	}
	if first := c.Bars[0]; first.Title != "00:00 UTC: 5,000 approved; 1 unknown" || first.Segments[1].Tone != warn || first.Segments[1].Height != leastHeight {
		t.Errorf("the first bar is %+v", first)
	}
	if got := c.Bars[1].Segments[0]; got.Y != c.Levels[1].Y || got.Y+got.Height != c.Levels[2].Y {
		t.Errorf("half of the scale is drawn as %+v", got)
	}
}
