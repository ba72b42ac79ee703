package client_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/test/hubtest"
)

// laterBank has a path for each target of laterConfig, and counts the payments that reach each.
type laterBank struct {
	decided atomic.Bool

	mu    sync.Mutex
	calls map[string]int
}

const laterConfig = `
relay:
  targets:
    slow:
      url: %[1]s/slow
      timeout: 90s
      pending: {status: 202}
      lookup: {url: "%[1]s/decisions/{guid}", every: 100ms, found: {status: 200}, pending: {status: 202}, absent: {status: 404, body_contains: none}}
    cards:
      url: %[1]s/cards
      timeout: 1s
      max_processing: 1s
      reversal: {url: "%[1]s/reversals", body: '{"original":"{guid}"}', confirmed: {status: 200}, after: 1s}
    accounts:
      url: %[1]s/accounts
      timeout: 90s
      guid_from: "{caller}:{header.X-Ref}"
      pass_headers: [Authorization]
    refs: {url: "%[1]s/refs", timeout: 90s, guid_from: "{caller}:{header.X-Ref}"}
`

func (b *laterBank) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	b.calls[r.URL.Path]++
	b.mu.Unlock()
	switch part := strings.Split(r.URL.Path, "/")[1]; {
	case part == "cards":
		panic(http.ErrAbortHandler)
	case part == "slow", part == "decisions" && !b.decided.Load():
		w.WriteHeader(http.StatusAccepted)
		io.WriteString(w, "taken")
	case part == "accounts" && (r.Header.Get("Authorization") != "Bearer first" || r.Header.Get("X-Api-Key") != ""):
		w.WriteHeader(http.StatusForbidden)
	default:
		io.WriteString(w, "booked")
	}
}

func (b *laterBank) wantOneCall(t *testing.T, path string) {
	t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.calls[path] != 1 {
		t.Errorf("the bank got %d requests at %s", b.calls[path], path)
	}
}

// wantEnd reads the feed up to the caller's one event.
func wantEnd(t *testing.T, hub *client.Client, guid wire.GUID, outcome wire.Outcome) {
	t.Helper()
	events, next, err := hub.Feed(t.Context(), client.EventQuery{Wait: time.Minute}, wire.EventTransactionDone)
	if err != nil || len(events) != 1 || events[0].GUID != guid || events[0].Outcome != outcome || next < events[0].Cursor {
		t.Errorf("the feed has %+v, up to %d: %v", events, next, err)
	}
}

func TestWhatEndsLaterOrHasAnotherName(t *testing.T) {
	t.Parallel()
	bank := &laterBank{calls: map[string]int{}}
	server := httptest.NewServer(bank)
	t.Cleanup(server.Close)
	node := hubtest.NewSite(t, hubtest.Embedded).Configure(laterConfig, server.URL).Start()

	t.Run("pending", func(t *testing.T) {
		t.Parallel()
		hub, request := connect(t, node.App("shop"), client.Options{ResendFor: -1}), client.Request{GUID: client.NewGUID(), Target: "slow"}
		_, relayed := hub.Relay(t.Context(), request)
		_, asked := hub.AwaitAnswer(t.Context(), request.GUID, time.Millisecond)
		for _, err := range []error{relayed, asked} {
			if open := as[*client.UnknownError](t, err); open.State != wire.StatePending || open.Interim == nil || string(open.Interim.Body) != "taken" {
				t.Errorf("%+v", open)
			}
		}
		must(t, hub.Submit(t.Context(), request))
		bank.decided.Store(true)
		if answer, err := hub.AwaitAnswer(t.Context(), request.GUID, time.Minute); err != nil || string(answer.Body) != "booked" || answer.SettledBy != wire.SettledByLookup {
			t.Errorf("%+v: %v", answer, err)
		}
		wantEnd(t, hub, request.GUID, wire.OutcomeExecuted)
		bank.wantOneCall(t, "/slow")
	})

	t.Run("reversed", func(t *testing.T) {
		t.Parallel()
		hub, request := connect(t, node.App("atm"), client.Options{}), client.Request{GUID: client.NewGUID(), Target: "cards"}
		// On a busy machine the short timeout can be over before a byte has left.
		for cancelled := false; !cancelled; {
			_, err := hub.Relay(t.Context(), request)
			cancelled = as[*client.NotExecutedError](t, err).Cancelled
		}
		if _, err := hub.AwaitAnswer(t.Context(), request.GUID, 0); !as[*client.NotExecutedError](t, err).Reversed {
			t.Errorf("got %v", err)
		}
		wantEnd(t, hub, request.GUID, wire.OutcomeReversed)
		bank.wantOneCall(t, "/cards")
	})

	t.Run("a built GUID and a passed header", func(t *testing.T) {
		t.Parallel()
		hub := connect(t, node.App("mobile"), client.Options{})
		request := client.Request{Target: "accounts", HubBuildsGUID: true, PassAuthorization: true}
		for _, customer := range []string{"Bearer first", "Bearer renewed"} {
			request.Header = http.Header{"X-Ref": {"7"}, "Authorization": {customer}}
			if answer, err := hub.Relay(t.Context(), request); err != nil || answer.GUID != "mobile:7" || string(answer.Body) != "booked" {
				t.Errorf("%+v: %v", answer, err)
			}
		}
		request.Body = []byte("another")
		_, err := hub.Relay(t.Context(), request)
		if open := as[*client.UnknownError](t, err); open.GUID != "mobile:7" || open.Code != wire.CodeConflict {
			t.Errorf("%+v", open)
		}
		bank.wantOneCall(t, "/accounts")
	})

	t.Run("a submission under a built GUID", func(t *testing.T) {
		t.Parallel()
		hub := connect(t, node.App("batch"), client.Options{})
		guid, err := hub.SubmitForGUID(t.Context(), client.Request{Target: "refs", HubBuildsGUID: true, Header: http.Header{"X-Ref": {"8"}}})
		must(t, err)
		if got, err := hub.AwaitTransaction(t.Context(), guid, time.Minute); err != nil || got.GUID != "batch:8" || got.State != wire.StateDone {
			t.Errorf("%+v: %v", got, err)
		}
		wantEnd(t, hub, guid, wire.OutcomeApproved)
	})
}
