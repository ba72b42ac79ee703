package postgres

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/relay"
)

// announceEnd relays a request whose end is an event.
func announceEnd(ctx context.Context, s *Store, guid relay.GUID) error {
	entry, _, err := s.EntryInsert(ctx, sentEntry(guid), window)
	if err != nil {
		return err
	}
	move := finish(entry)
	move.Event = &wire.Event{Type: wire.EventTransactionDone, GUID: guid}
	return s.EntryMove(ctx, move)
}

// wantFeed checks the GUIDs and message ids that follow a cursor.
func wantFeed(t *testing.T, s *Store, after wire.Cursor, want ...string) {
	t.Helper()
	check(t, only(s.EventsHead(t.Context())))
	events, err := s.EventsAfter(t.Context(), after, 100)
	check(t, err)
	if got := mapped(events, func(e wire.Event) string { return string(e.GUID) + string(e.MessageID) }); !slices.Equal(got, want) {
		t.Errorf("after %d come %v, want %v", after, got, want)
	}
}

func TestAnEarlierReleaseSeesNoEnd(t *testing.T) {
	t.Parallel()
	options := Options{URL: newDatabaseURL(t)}
	s, earlier := open(t, options), connect(t, options.URL)
	check(t, announceEnd(t.Context(), s, "end"))
	id := publish(t, s, "acme")
	earlier.exec(`SELECT waybill_events_number(10)`)
	wantFeed(t, s, 0, string(id), "end")
	if n := earlier.number(`SELECT count(*) FROM waybill_events`); n != 1 {
		t.Errorf("its table has %d events, want only the message's", n)
	}
}

// Logical replication leaves sequences at their start.
func TestEndsAreAnnouncedAfterTheirSequenceWentBack(t *testing.T) {
	t.Parallel()
	options := Options{URL: newDatabaseURL(t)}
	s := open(t, options)
	check(t, announceEnd(t.Context(), s, "before"))
	connect(t, options.URL).exec(`ALTER TABLE waybill_all_events ALTER id RESTART`)
	check(t, announceEnd(t.Context(), s, "after"))
	wantFeed(t, s, 0, "before", "after")
}

func TestEventsSinceALossGetNewCursors(t *testing.T) {
	t.Parallel()
	ctx, options := t.Context(), Options{URL: newDatabaseURL(t)}
	s := open(t, options)
	// The restored database has this one without a cursor.
	check(t, announceEnd(ctx, s, "before"))
	var loss time.Time
	check(t, s.primary.read(ctx, query(`SELECT clock_timestamp()`).into(&loss)))
	id := publish(t, s, "acme")
	check(t, announceEnd(ctx, s, "after"))
	head, err := s.EventsHead(ctx)
	check(t, err)
	check(t, s.CursorsRestart(ctx, 1, loss))
	wantFeed(t, s, head, string(id), "after")
}

// Neither table's events may pass older ones of the other, which did not fit the same round.
func TestARoundNumbersTheOldestOfBothKinds(t *testing.T) {
	t.Parallel()
	options := Options{URL: newDatabaseURL(t)}
	s, other := open(t, options), connect(t, options.URL)
	want := []string{string(publish(t, s, "acme")), string(publish(t, s, "acme")), "a", "b"}
	check(t, announceEnd(t.Context(), s, "a"))
	check(t, announceEnd(t.Context(), s, "b"))
	want = append(want, string(publish(t, s, "acme")))
	// The clock has gone back, which must not reorder the events of messages.
	other.exec(`UPDATE waybill_events SET created_at = created_at - interval '1 hour' WHERE message_id = $1`, want[1])
	for range 2 {
		if n := other.number(`SELECT numbered FROM waybill_all_events_number(2)`); n != 2 {
			t.Fatalf("a round of two numbered %d", n)
		}
	}
	wantFeed(t, s, 0, want...)
}
