package api

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/outbox/event"
	"github.com/waybill/waybill/internal/server/problem"
	"github.com/waybill/waybill/internal/store"
)

// endless is a mailbox and a feed that fill every page, unless they are empty.
type endless struct {
	store.Store
	empty bool
	read  int // messages
}

func (e *endless) MessagesPoll(_ context.Context, poll exchange.Poll) (exchange.Page, error) {
	if e.empty {
		return exchange.Page{}, nil
	}
	e.read += poll.Limit
	return exchange.Page{CursorKnown: true, Messages: make([]exchange.Message, poll.Limit)}, nil
}

func (*endless) EventsHead(context.Context) (event.Cursor, error) { return 1 << 20, nil }

func (*endless) EventsAfter(_ context.Context, _ event.Cursor, limit int) ([]event.Event, error) {
	return make([]event.Event, limit), nil
}

// lister returns a server on those rows, and a way to ask it as acme.
func lister(t *testing.T, rows *endless, kind string) (*Server, func(serve func(*call) error, query string) (status int)) {
	cfg, err := config.Load(config.Sources{Data: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	token, err := auth.Mint(cfg, auth.Grant{Kind: kind, Name: "acme"})
	if err != nil {
		t.Fatal(err)
	}
	verifier, err := auth.NewVerifier(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	principal, err := verifier.Verify(t.Context(), token)
	if err != nil {
		t.Fatal(err)
	}
	s := New(Options{Metrics: http.NotFoundHandler(), Hub: &admin.Service{Store: rows, Exchange: exchange.New(exchange.Options{Store: rows})}})
	return s, func(serve func(*call) error, query string) int {
		c := newCall(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/?"+query, nil))
		c.request.Header.Set("bp-id", "acme")
		c.principal = principal
		before := s.lists.Used()
		err := serve(c)
		if s.lists.Used() != before {
			t.Errorf("%s: the request kept %d bytes of the quota", query, s.lists.Used()-before)
		}
		if err != nil {
			return problem.From(err).Status
		}
		return c.status
	}
}

func TestAListStopsReadingWhenItsPartnersShareIsSpent(t *testing.T) {
	const room = 1000 // messages
	rows := &endless{}
	s, ask := lister(t, rows, auth.Partner)
	weight := new(exchange.Message).Weight()
	s.lists = quota.New("lists", listMemory, room*weight)
	if status := ask(v4.serve(s.list), "size=10000"); status != 429 || rows.read > 2*room {
		t.Errorf("got %d, after reading %d messages with room for %d", status, rows.read, room)
	}
	if status := ask(v4.serve(s.list), "size=1000"); status != 200 {
		t.Errorf("a list that fits: got %d", status)
	}
	rows.empty, s.lists = true, quota.New("lists", listMemory, 0)
	if status := ask(v4.serve(s.list), "size=10000"); status != 200 {
		t.Errorf("an empty list: got %d", status)
	}
}

func TestAPageOfTheFeedCountsAgainstItsReadersShare(t *testing.T) {
	s, ask := lister(t, &endless{}, auth.App)
	s.lists = quota.New("lists", listMemory, 10<<10)
	for query, want := range map[string]int{"size=10": 200, "size=1000": 429} {
		if got := ask(s.events, query); got != want {
			t.Errorf("%s: got %d, want %d", query, got, want)
		}
	}
}
