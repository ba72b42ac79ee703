package api

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/quota"
	"github.com/waybill/waybill/internal/server/problem"
)

// The quotas that would take thousands of sockets to fill.
func TestNoHolderTakesMoreThanHalf(t *testing.T) {
	s := New(Options{Metrics: http.NotFoundHandler()})
	c := newCall(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
	for _, kind := range []struct {
		quota *quota.Quota
		half  int64
		try   func(holder quota.User) error // ErrNotFound means that it was admitted
	}{
		{s.downloads, 512, func(holder quota.User) error {
			return s.serve(c, holder, func() (*exchange.Payload, error) { return nil, exchange.ErrNotFound })
		}},
		{s.waits, 6000, func(holder quota.User) error {
			return s.await(c, holder, time.Minute, func() <-chan struct{} { return nil }, func() (bool, error) { return false, exchange.ErrNotFound })
		}},
	} {
		held := map[quota.User]*quota.Reservation{"greedy": new(kind.quota.For("greedy")), "modest": new(kind.quota.For("modest"))}
		take := func(holder quota.User, amount int64) {
			if err := held[holder].Add(amount); err != nil {
				t.Fatal(err)
			}
		}
		want := func(holder quota.User, status int) {
			t.Helper()
			if got := problem.From(kind.try(holder)); got.Status != status {
				t.Errorf("%s: got %d %v, want %d", holder, got.Status, got, status)
			}
		}
		take("greedy", kind.half-1)
		want("greedy", 404)
		take("greedy", 1)
		want("greedy", 429)
		want("modest", 404)
		take("modest", kind.half)
		want("late", 503)
		held["greedy"].Release()
		want("late", 404)
		held["modest"].Release()
		if left := kind.quota.Used(); left != 0 {
			t.Errorf("%d are left", left)
		}
	}
}
