package wire

import (
	"slices"
	"testing"
)

func TestParseEventTypes(t *testing.T) {
	for text, want := range map[string]string{
		"": "", " ": "", "transaction.done": "transaction.done", "transaction.done, message.sent,message.sent": "message.sent,transaction.done",
	} {
		if got, err := ParseEventTypes(text); got.String() != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{",", "message.sent,", "message.*", "message", "Transaction.Done", "message.sent transaction.done"} {
		if got, err := ParseEventTypes(text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestNoTypesAreThoseAboutMessages(t *testing.T) {
	for what, want := range map[EventType]bool{
		EventMessageReceived: true, EventMessageSent: true, EventMessageAcknowledged: true, EventMessageExpired: true,
		EventTransactionDone: false, "message.of.a.later.release": false,
	} {
		if got := EventTypes(nil).Includes(what); got != want {
			t.Errorf("%s: got %t", what, got)
		}
	}
}

func FuzzParseEventTypes(f *testing.F) {
	f.Add("transaction.done, message.sent")
	f.Add(",\x00")
	f.Fuzz(func(t *testing.T, text string) {
		types, err := ParseEventTypes(text)
		if again, _ := ParseEventTypes(types.String()); !slices.Equal(again, types) || len(types) > len(knownEvents) || err != nil && types != nil {
			t.Errorf("%q: got %v, %v, and then %v", text, types, err, again)
		}
	})
}
