package schema

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/relay"
)

// A member that Move gains fails this test until PlainEnd has it or IsPlainEnd rules it out.
func TestAPlainEndDropsNoPartOfAMove(t *testing.T) {
	plain := relay.Move{From: []relay.State{relay.Sent}, To: relay.Done, Answer: &relay.Answer{}}
	if !IsPlainEnd(&plain) {
		t.Fatal("the end of a request that goes well is not plain")
	}
	// Partial counts only with Request, and SkipLocked is no part of a statement.
	allowed := []string{"GUID", "Seq", "Attempt", "Code", "Class", "DropBody", "Sealed", "Partial", "SkipLocked"}
	other := relay.Move{
		From: []relay.State{relay.Sent, relay.Unknown}, FromReversal: relay.ReversalAutomatic, AfterResolve: true, ResolveAfter: time.Now(), Unsent: time.Now(),
		To: relay.Pending, Reason: "why", SettledBy: "lookup", Window: relay.Window{Timeout: time.Second}, NextIn: time.Second, MakeAsync: true,
		Reversal: new(relay.ReversalOnCommand), Request: &relay.Request{}, Fields: relay.Fields{}, SealedFields: relay.SealedFields{Values: []byte{1}},
		Event: &wire.Event{}, Audit: &audit.Entry{},
	}
	for member, value := range reflect.ValueOf(other).Fields() {
		move := plain
		reflect.ValueOf(&move).Elem().FieldByIndex(member.Index).Set(value)
		if IsPlainEnd(&move) && !slices.Contains(allowed, member.Name) {
			t.Errorf("a plain end would drop %s", member.Name)
		}
	}
}
