package app

import (
	"os"
	"sync"

	"github.com/bytedance/gopkg/util/gctuner"
)

// boundGarbage keeps thousands of waiting requests from doubling the node's memory,
// as Go lets a heap double between collections. A small heap still may; one that
// nears heapGoal is collected sooner. A GOGC in the environment switches this off.
//
// No fixed setting fits: a low GOGC makes a small, busy heap pay for collections
// that it does not need, and past a low GOMEMLIMIT the collector never rests.
var boundGarbage = sync.OnceFunc(func() {
	const heapGoal = 96 << 20
	if os.Getenv("GOGC") == "" {
		gctuner.SetMinGCPercent(25)
		gctuner.SetMaxGCPercent(100)
		gctuner.Tuning(heapGoal)
	}
})
