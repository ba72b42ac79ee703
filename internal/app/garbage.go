package app

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/waybill/waybill/internal/lib/chore"
)

// maxGarbage is how much garbage may gather between two collections.
const maxGarbage = 32 << 20

// boundGarbage keeps thousands of waiting requests from doubling the node's
// memory, as Go lets a heap double between collections. GOGC switches it off.
//
// The runtime's own settings are fixed values, and none fits every load. A low
// GOGC makes a small, busy heap pay for collections that it does not need. A
// GOMEMLIMIT low enough to help is below what the limits on work in progress
// allow, and past it the collector never rests. A limit taken from the cgroup
// does nothing on a node that has none.
func boundGarbage() []chore.Chore {
	if os.Getenv("GOGC") != "" {
		return nil
	}
	current := gcPercent(0)
	inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	return []chore.Chore{{Name: "bound garbage", Every: time.Second / 4, Do: func(context.Context) error {
		metrics.Read(inUse)
		if percent := gcPercent(inUse[0].Value.Uint64() + inUse[1].Value.Uint64()); percent != current {
			current = percent
			debug.SetGCPercent(percent)
		}
		return nil
	}}}
}

// gcPercent returns the GOGC that lets about maxGarbage gather, from 25 to 100. It
// moves in steps of 25, because each change stops the world for a moment.
func gcPercent(inUse uint64) int {
	return int(min(max(4*maxGarbage/max(inUse, 1), 1), 4)) * 25
}
