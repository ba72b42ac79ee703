package exchange_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/disk"
	"github.com/waybill/waybill/internal/exchange/mes"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/store/sqlite"
)

var errDown = errors.New("it is down")

// outage is a database, a payload store and a scanner. The last two can be down.
type outage struct {
	exchange.Store
	scannerDown, blobsDown atomic.Bool
	// touched counts leased and written rows, and tries the calls that need a part which is down.
	touched, tries atomic.Int64
}

func (o *outage) ScansLease(ctx context.Context, from exchange.PartnerID, limit int) ([]exchange.DueScan, error) {
	leased, err := o.Store.ScansLease(ctx, from, limit)
	o.touched.Add(int64(len(leased)))
	return leased, err
}

func (o *outage) MessageWrite(ctx context.Context, write exchange.Write) error {
	o.touched.Add(1)
	return o.Store.MessageWrite(ctx, write)
}

func (o *outage) try(down *atomic.Bool) error {
	if !down.Load() {
		return nil
	}
	o.tries.Add(1)
	return errDown
}

func (o *outage) Scan(_ context.Context, payload io.Reader) (exchange.Verdict, error) {
	if body, err := io.ReadAll(payload); err != nil || string(body) == "poison" {
		return exchange.Verdict{}, errors.New("it chokes")
	}
	return exchange.Verdict{Status: exchange.NoThreatsFound}, o.try(&o.scannerDown)
}

type outageBlobs struct {
	blob.Store
	outage *outage
}

func (b outageBlobs) Check(context.Context) error { return b.outage.try(&b.outage.blobsDown) }

func (b outageBlobs) Open(ctx context.Context, key blob.Key) (io.ReadCloser, blob.Info, error) {
	if err := b.Check(ctx); err != nil {
		return nil, blob.Info{}, err
	}
	return b.Store.Open(ctx, key)
}

func numbered(n int) exchange.MessageID {
	return exchange.MessageID(fmt.Sprintf("00000000-0000-4000-8000-%012d", n))
}

// gate is an exchange whose messages wait for an hour.
type gate struct {
	*exchange.Exchange
	*outage
	t       *testing.T
	log     strings.Builder
	uploads int
}

func newGate(t *testing.T) *gate {
	db := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "waybill.db")))
	t.Cleanup(func() { db.Close() })
	g := &gate{outage: &outage{Store: db}, t: t}
	g.Exchange = exchange.New(exchange.Options{
		Store: g.outage, Blobs: outageBlobs{must(disk.Open(t.TempDir())), g.outage}, Scanner: g.outage, Scanning: true, MaxWait: time.Hour,
		Observer: unobserved{}, Legacy: mes.Legacy{}, Log: slog.New(slog.NewTextHandler(&g.log, nil)),
	})
	return g
}

func (g *gate) upload(count int, body string) {
	err := chore.Each(make([]struct{}, count), 32, func(i int, _ struct{}) error {
		return g.Put(g.t.Context(), exchange.Upload{Content: spool.FromBytes([]byte(body)), Message: exchange.Message{
			Direction: exchange.Inbound, ID: numbered(g.uploads + i), Partner: "acme", Type: "Order", ContentType: "text/plain",
		}})
	})
	if g.uploads += count; err != nil {
		g.t.Fatal(err)
	}
}

// run starts the chores, and counts from then on.
func (g *gate) run() (stop func()) {
	g.touched.Store(0)
	ctx, cancel := context.WithCancel(g.t.Context())
	var running sync.WaitGroup
	running.Go(func() { chore.Run(ctx, g.Log, g.Chores()...) })
	return func() { cancel(); running.Wait() }
}

func (g *gate) wantHeld(when string, pending, failed int) {
	g.t.Helper()
	counts := map[exchange.ScanStatus]int{}
	for _, backlog := range must(g.MessagesBacklog(g.t.Context())) {
		counts[backlog.Status] = backlog.Count
	}
	if counts[exchange.ScanPending] != pending || counts[exchange.ScanFailed] != failed {
		g.t.Errorf("%s: got %v, want %d pending and %d failed", when, counts, pending, failed)
	}
}

func (g *gate) reasonOf(n int) string {
	return must(g.MessageGet(g.t.Context(), exchange.Key{Direction: exchange.Inbound, ID: numbered(n)})).Message.ScanReason
}

func TestAnOutageCostsOneProbeAndStillEndsTheWait(t *testing.T) {
	for name, part := range map[string]func(*gate) *atomic.Bool{
		"scanner":       func(g *gate) *atomic.Bool { return &g.scannerDown },
		"payload store": func(g *gate) *atomic.Bool { return &g.blobsDown },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const old, young = 300, 20 // the old ones fill more than a batch
				g := newGate(t)
				g.upload(old, "old")
				time.Sleep(55 * time.Minute)
				g.upload(young, "young")
				part(g).Store(true)
				stop := g.run()

				time.Sleep(4 * time.Minute)
				if touched, tries := g.touched.Load(), g.tries.Load(); touched > 6 || tries > 40 || g.ScanFault() != errDown.Error() {
					t.Errorf("in four minutes, %d rows were touched in %d tries; the fault is %q", touched, tries, g.ScanFault())
				}
				time.Sleep(2 * time.Minute)
				g.wantHeld("after max_wait", young, old)
				if got, want := g.reasonOf(old-1), "no verdict within 1h0m0s: it is down"; got != want {
					t.Errorf("the reason is %q, want %q", got, want)
				}
				part(g).Store(false)
				time.Sleep(time.Minute)
				g.wantHeld("after the outage", 0, old)
				stop()
				for _, line := range []string{"no message can be scanned", "scans succeed again"} {
					if count := strings.Count(g.log.String(), line); count != 1 || g.ScanFault() != "" {
						t.Errorf("%q is logged %d times; the fault is %q", line, count, g.ScanFault())
					}
				}
			})
		})
	}
}

func TestAMessageThatCannotBeScannedHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t)
		g.MaxWait = 2 * time.Minute
		g.upload(10, "poison")
		g.upload(10, "harmless")
		stop := g.run()
		time.Sleep(5 * time.Second)
		g.wantHeld("at first", 10, 0)
		time.Sleep(3 * time.Minute)
		stop()
		g.wantHeld("after max_wait", 0, 10)
		if log := g.log.String(); strings.Contains(log, "no message can be scanned") || !strings.Contains(log, `no verdict" messageId=`+string(numbered(9))) {
			t.Errorf("want each message's fault and no outage in:\n%.2000s", log)
		}
	})
}

func TestWaitingForReportsTouchesOnlyOverdueRows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(t)
		g.Scanner, g.MaxWait = nil, 2*time.Minute
		g.upload(20, "order")
		defer g.run()()
		report := exchange.Report{ID: numbered(0), ETag: "other", Verdict: exchange.Verdict{Status: exchange.NoThreatsFound}}
		if err := g.Apply(t.Context(), report); !errors.Is(err, exchange.ErrReportVoid) {
			t.Errorf("a verdict on other bytes: %v", err)
		}
		if time.Sleep(time.Minute); g.touched.Load() > 0 {
			t.Errorf("%d rows were touched", g.touched.Load())
		}
		time.Sleep(2 * time.Minute)
		g.wantHeld("after max_wait", 0, 20)
		if got := g.reasonOf(0); !strings.Contains(got, `was void: it is about the object with the ETag "other"`) {
			t.Errorf("the reason is %q", got)
		}
	})
}
