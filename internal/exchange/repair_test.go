package exchange_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/disk"
	"github.com/waybill/waybill/internal/exchange/mes"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/store/sqlite"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// interrupted runs a function before it replaces an object, and fails if that does.
type interrupted struct {
	blob.Store
	before func() error
}

func (b *interrupted) Replace(ctx context.Context, key blob.Key, content blob.Content, attributes blob.Attributes) (blob.ETag, error) {
	if err := b.before(); err != nil {
		return "", err
	}
	return b.Store.Replace(ctx, key, content, attributes)
}

func TestNextWaitsForAMessageThatIsBeingRepaired(t *testing.T) {
	const cursor, damaged, following exchange.MessageID = "00000000-0000-4000-8000-000000000001",
		"00000000-0000-4000-8000-000000000002", "00000000-0000-4000-8000-000000000003"
	synctest.Test(t, func(t *testing.T) {
		db := must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "waybill.db")))
		defer db.Close()
		blobs := &interrupted{Store: must(disk.Open(t.TempDir()))}
		x := exchange.New(exchange.Options{Store: db, Blobs: blobs, Legacy: mes.Legacy{Blobs: blobs}, Observer: unobserved{}})
		publish := func(id exchange.MessageID) error {
			return x.Put(t.Context(), exchange.Upload{Content: spool.FromBytes([]byte("<invoice/>")), Message: exchange.Message{
				Direction: exchange.Outbound, ID: id, Partner: "acme", Type: "Invoice", ContentType: "application/xml", Topic: "invoices",
			}})
		}
		wantNext := func(when string, want exchange.MessageID) {
			t.Helper()
			var got exchange.MessageID
			if payload, err := x.Next(t.Context(), exchange.Poll{Partner: "acme", After: cursor}); err == nil {
				got = payload.Message.ID
				payload.Close()
			} else if !errors.Is(err, exchange.ErrNothingNew) {
				t.Fatalf("%s: %v", when, err)
			}
			if got != want {
				t.Errorf("%s: got %q, want %q", when, got, want)
			}
		}
		if err := errors.Join(publish(cursor), publish(damaged), publish(following)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(48 * time.Hour) // the wait counts from the repair, not from the first store
		object := exchange.Key{Direction: exchange.Outbound, ID: damaged}.Object("acme")
		must(blobs.Store.Replace(t.Context(), object, spool.FromBytes([]byte("<invoicE/>")), blob.Attributes{}))

		errFull := errors.New("the disk is full")
		blobs.before = func() error {
			wantNext("during a repair", "")
			if _, err := x.OpenOutbound(t.Context(), "acme", damaged, nil); !errors.Is(err, exchange.ErrNotFound) {
				t.Errorf("a download during a repair: got %v", err)
			}
			return errFull
		}
		if err := publish(damaged); !errors.Is(err, errFull) {
			t.Fatalf("got %v", err)
		}
		time.Sleep(59 * time.Minute)
		wantNext("while its publisher may try again", "")
		time.Sleep(2 * time.Minute)
		wantNext("after an abandoned repair", following)

		blobs.before = func() error { wantNext("during a second repair", ""); return nil }
		if err := publish(damaged); err != nil {
			t.Fatal(err)
		}
		wantNext("after the repair", damaged)
	})
}
