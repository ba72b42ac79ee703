package postgres

import (
	"testing"

	"github.com/waybill/waybill/internal/exchange"
)

func TestSharedGlancesKeepTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), open(t, Options{URL: newDatabaseURL(t)})
	first, last, others := string(publish(t, s, "b")), string(publish(t, s, "b")), string(publish(t, s, "c"))
	check(t, s.MessageAck(ctx, 2, *publication("b", exchange.MessageID(last)).Event))
	wants := []probe{
		{partner: "b", more: true},
		{partner: "b", after: first, cursorKnown: true, more: true},
		{partner: "b", after: last, cursorKnown: true},
		{partner: "b", after: last, cursorKnown: true},
		{partner: "b", after: others, more: true},
		{partner: "b", unacked: true, more: true},
		{partner: "b", after: first, unacked: true, cursorKnown: true},
		{partner: "c", after: others, cursorKnown: true},
		{partner: "a"},
		{partner: "d", after: last},
	}
	probes := mapped(wants, func(g probe) *probe {
		g.cursorKnown, g.more = !g.cursorKnown, !g.more
		return &g
	})
	check(t, s.primary.read(ctx, probeAll(probes)))
	for i, want := range wants {
		if *probes[i] != want {
			t.Errorf("got %+v, want %+v", *probes[i], want)
		}
	}
}

func TestSharedLookupsKeepTheirOwnEntries(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), open(t, Options{URL: newDatabaseURL(t)})
	check(t, relayOnce(ctx, s, "a"))
	check(t, relayOnce(ctx, s, "b"))
	lookups := []*entryLookup{{guid: "b"}, {guid: "absent"}, {guid: "a"}, {guid: "b"}}
	check(t, s.primary.read(ctx, lookUpEntries(lookups)))
	for i, want := range []string{"b", "", "a", "b"} {
		if got := string(lookups[i].found.GUID); got != want {
			t.Fatalf("lookup %d found %q, want %q", i, got, want)
		}
	}
	clear(lookups[0].found.Answer.Body)
	if string(lookups[3].found.Answer.Body) != string(body) {
		t.Error("two callers share one answer's bytes")
	}
}
