package mailbox

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
)

func TestAnErasedDownloadGivesNoMoreBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, ctx := newHub(t), t.Context()
		elsewhere := exchange.New(h.parts.Exchange.Options)
		for n, c := range []struct {
			eraser *exchange.Exchange
			after  time.Duration
		}{{h.parts.Exchange, 0}, {elsewhere, recheckEvery}} {
			must(h.erp.Publish(ctx, text(n, payments)))
			download := must(h.acme.Open(ctx, id(n)))
			must(io.ReadFull(download, make([]byte, 5)))
			must(c.eraser.Erase(ctx, download.Message.Key(), audit.Intent{}))
			time.Sleep(c.after)
			if rest, err := io.ReadAll(download); len(rest) > 0 || !errors.Is(err, exchange.ErrErased) {
				t.Errorf("got %q, %v", rest, err)
			}
			download.Close()
		}
		if files := must(h.acme.Files(ctx, 0, 10)); len(files) > 0 || h.objects() > 0 {
			t.Errorf("%v and %d objects are left", files, h.objects())
		}
	})
}

func TestOfSeveralFilesWithOneNameTheOldestComesFirst(t *testing.T) {
	h, ctx := newHub(t), t.Context()
	for n, name := range []string{"a.txt", "", "../a.txt", string(id(1)) + ".txt"} {
		upload := text(n, strings.Repeat("x", n+1))
		upload.Message.FileName = name
		must(h.erp.Publish(ctx, upload))
	}
	for name, order := range map[string][]int{"a.txt": {0, 2}, string(id(1)) + ".txt": {1, 3}} {
		for _, n := range order {
			file := must(h.acme.FileNamed(ctx, name))
			// So a repeated removal, whose answer was lost, does not confirm the next one.
			if err := h.acme.ConfirmCollected(ctx, file.Message.ID); file.Message.ID != id(n) || file.Size != int64(n+1) || !errors.Is(err, exchange.ErrNotCollected) {
				t.Fatalf("%s: got %+v, %v", name, file, err)
			}
			if err := errors.Join(h.acme.Download(ctx, id(n), nil, h.into(new(string))), h.acme.ConfirmCollected(ctx, id(n))); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := h.acme.FileNamed(ctx, name); !errors.Is(err, exchange.ErrNotFound) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// unreadable is a database that has stopped answering.
type unreadable struct{ exchange.Store }

func (unreadable) MessageGet(context.Context, exchange.Key) (exchange.Record, error) {
	return exchange.Record{}, errStopped
}

func TestADownloadOutlastsItsDatabaseButNotItsErasure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, ctx := newHub(t), t.Context()
		x, db := h.parts.Exchange, h.parts.Exchange.Store
		must(h.erp.Publish(ctx, text(1, payments)))
		download := must(h.acme.Open(ctx, id(1)))
		defer download.Close()
		x.Store = unreadable{db}
		time.Sleep(recheckEvery)
		must(io.ReadFull(download, make([]byte, 5)))

		x.Store = db
		must(x.Erase(ctx, download.Message.Key(), audit.Intent{}))
		x.Store = unreadable{db}
		if rest, err := io.ReadAll(download); len(rest) > 0 || err == nil {
			t.Errorf("got %q, %v", rest, err)
		}
	})
}
