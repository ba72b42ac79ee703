package app

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/waybill/waybill/internal/lib/chore"
)

// garbageRoom is how much garbage may gather between two collections.
const garbageRoom = 32 << 20

// boundGarbage keeps thousands of waiting requests from doubling the node's
// memory, as Go lets a heap double between collections. GOGC switches it off.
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

// gcPercent moves in steps, because each change stops the world for a moment.
func gcPercent(inUse uint64) int {
	return int(min(max(4*garbageRoom/max(inUse, 1), 1), 4)) * 25
}
