package mailbox

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/route"
)

const day = 24 * time.Hour

func inboundKey(entry Entry) exchange.Key {
	return exchange.Key{Direction: exchange.Inbound, ID: entry.ID}
}

// expireAfter lets time pass and keeps house. It sweeps the file's object itself, which the real clock dates.
func (h *hub) expireAfter(wait time.Duration, entry Entry) {
	ctx, x := h.t.Context(), h.parts.Exchange
	time.Sleep(wait)
	if m := must(x.Store.MessageGet(ctx, inboundKey(entry))).Message; time.Since(m.StoredAt) > exchange.PayloadLife(x.Retention) {
		_ = x.Blobs.Delete(ctx, m.Object())
	}
	if err := x.KeepHouse(ctx); err != nil {
		h.t.Fatal(err)
	}
}

// A job that mirrors a folder sends each file for as long as it lies there.
func TestAFileThatKeepsComingStaysOneMessage(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*hub, Entry) error
		// restored is true if a repeat must bring the expired payload back.
		restored bool
	}{
		"collected": {func(h *hub, e Entry) error { return h.erp.Collect(h.t.Context(), e.ID, nil, h.into(new(string))) }, false},
		"erased": {func(h *hub, e Entry) error {
			return second(h.parts.Exchange.Erase(h.t.Context(), inboundKey(e), audit.Intent{}))
		}, false},
		"neither": {func(*hub, Entry) error { return nil }, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newHub(t)
				first := must(put(t, h.acme, "a.txt", payments))
				if err := c.then(h, first); err != nil {
					t.Fatal(err)
				}
				for _, wait := range []time.Duration{day + day/2, 2 * day} {
					h.expireAfter(wait, first)
					if again := must(put(t, h.acme, "a.txt", payments)); !again.Repeated {
						t.Fatalf("%s after it last came, it is a new message", wait)
					}
				}
				if stored, announced := h.objects() > 0, len(h.announced()) > 1; stored != c.restored || announced != c.restored {
					t.Errorf("stored again: %t; announced again: %t", stored, announced)
				}
				h.expireAfter(3*day+time.Second, first)
				if again := must(put(t, h.acme, "a.txt", payments)); again.Repeated {
					t.Error("it is remembered for good")
				}
			})
		})
	}
}

func TestAFileThatOnlyTheLedgerRemembersIsCalledARepeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, ctx := newHub(t).routeOrders(true), t.Context()
		first := must(put(t, h.acme, "a.csv", payments))
		entry := route.EntryOf(must(h.parts.Exchange.Store.MessageGet(ctx, inboundKey(first))).Message)
		entry.State = relay.Received
		if _, _, err := h.parts.Store.EntryInsert(ctx, entry, relay.Window{}); err != nil {
			t.Fatal(err)
		}
		h.expireAfter(3*day+time.Second, first)
		if again := must(put(t, h.acme, "a.csv", payments)); !again.Repeated || must(h.acme.Receipt(ctx, first.ID)).RepeatedAt.IsZero() {
			t.Error("nothing says that the backend will not get it")
		}
	})
}
