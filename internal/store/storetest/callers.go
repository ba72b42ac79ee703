package storetest

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/waybill/waybill/internal/relay"
)

// Callers shares b.N calls among 64 goroutines.
func Callers(b *testing.B, call func() error) {
	var made atomic.Int64
	var group sync.WaitGroup
	b.ReportAllocs()
	b.ResetTimer()
	for range 64 {
		group.Go(func() {
			for made.Add(1) <= int64(b.N) {
				if err := call(); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}

// PaymentFields returns an account that hardly repeats, and an amount that often does.
func PaymentFields() relay.Fields {
	return relay.Fields{"account": "CH93007620116" + strconv.Itoa(rand.N(1_000_000)), "amount": strconv.Itoa(rand.N(200))}
}
