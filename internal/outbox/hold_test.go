package outbox_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/outbox"
)

// selective has no use for acknowledgements, and so takes them, as Kafka does.
type selective struct{ *receiver }

func (selective) Wants(what wire.EventType) bool { return what != wire.EventMessageAcknowledged }

func TestOnlyRefusalsInARowHoldASink(t *testing.T) {
	// In a script, the receiver takes "." and refuses "x" with a hint and "r" without. "-" is of no use to it.
	for script, want := range map[string]struct{ parked, position int }{
		".x.":          {1, 3},
		"xxx.xxx.":     {6, 8},
		"x.x.x.x.x":    {5, 9},
		"xxxxxxxx":     {3, 3},
		"..xxxx..":     {3, 5},
		"x-x-x-x-x-":   {3, 6},
		"rrrrrrrr.":    {8, 9},
		"xx.xxx--x...": {5, 8},

		"xxx" + strings.Repeat("-", 300) + "x":  {3, 303},
		"xxx" + strings.Repeat("-", 300) + ".x": {4, 305},
	} {
		synctest.Test(t, func(t *testing.T) {
			store := &memory{}
			for _, c := range script {
				store.commit(1, wire.Event{Type: map[bool]wire.EventType{true: wire.EventMessageAcknowledged, false: wire.EventMessageSent}[c == '-']})
			}
			sink := selective{&receiver{judge: func(cursor wire.Cursor) error {
				return map[byte]error{'x': &outbox.Refusal{Reason: "400", Hint: "check the secret"}, 'r': &outbox.Refusal{Reason: "no"}}[script[cursor-1]]
			}}}
			// Neither a restart nor another node starts the count again.
			for _, name := range []string{"one", "other"} {
				_, stop := startNode(t, name, store, sink)
				time.Sleep(time.Minute)
				stop()
			}
			held := want.position < len(script)
			if len(store.parked) != want.parked || int(store.position) != want.position || strings.Contains(store.fault, "check the secret") != held {
				t.Errorf("%s: %d parked at %d with the fault %q, want %+v", script, len(store.parked), store.position, store.fault, want)
			}
		})
	}
}

func TestAFaultThatComesAfterItsEventWasParkedIsCleared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &memory{}
		store.commit(1, wire.Event{})
		_, stop := startNode(t, "one", store, &receiver{judge: func(cursor wire.Cursor) error {
			// An operator parks the event while it is being sent.
			if err := store.SinkAdvance(t.Context(), "hook", cursor, &outbox.Parked{Event: store.events[0]}); err != nil {
				t.Error(err)
			}
			return errFault
		}})
		time.Sleep(time.Minute)
		stop()
		if store.fault != "" || !slices.Equal(store.events, []wire.Event{store.parked[0].Event}) {
			t.Errorf("the fault is %q, and %v is parked", store.fault, store.parked)
		}
	})
}
