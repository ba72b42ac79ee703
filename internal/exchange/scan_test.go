package exchange_test

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob/disk"
	"github.com/waybill/waybill/internal/exchange/mes"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/store/sqlite"
)

// notingScanner finds every payload clean, and joins them in the order of their scans.
type notingScanner struct{ scanned string }

func (s *notingScanner) Scan(_ context.Context, payload io.Reader) (exchange.Verdict, error) {
	body, err := io.ReadAll(payload)
	s.scanned += string(body)
	return exchange.Verdict{Status: exchange.NoThreatsFound}, err
}

type unobserved struct{}

func (unobserved) Duplicate(exchange.PartnerID)             {}
func (unobserved) Stored(exchange.Direction, exchange.Door) {}
func (unobserved) Judged(string, time.Duration)             {}

func TestPartnersTakeTurnsAtTheScanner(t *testing.T) {
	db := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "waybill.db")))
	defer db.Close()
	scanner := &notingScanner{}
	x := exchange.New(exchange.Options{
		Store: db, Blobs: must(disk.Open(t.TempDir())), Scanner: scanner, Scanning: true, MaxWait: time.Hour, Observer: unobserved{}, Legacy: mes.Legacy{},
	})
	for n, partner := range "bbbbbcca" {
		err := x.Put(t.Context(), exchange.Upload{Content: spool.FromBytes(fmt.Appendf(nil, "%c%d ", partner, n)), Message: exchange.Message{
			Direction: exchange.Inbound, ID: exchange.MessageID(fmt.Sprintf("00000000-0000-4000-8000-%012d", n)),
			Partner: exchange.PartnerID(partner), Type: "Order", ContentType: "text/plain",
		}})
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := x.Chores()[0].Do(t.Context()); err != nil {
		t.Fatal(err)
	}
	if want := "a7 b0 c5 b1 c6 b2 b3 b4 "; scanner.scanned != want {
		t.Errorf("scanned %q, want %q", scanner.scanned, want)
	}
}
