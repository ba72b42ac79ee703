package route

import (
	"context"
	"testing"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

const messageID = "0b0e6f3c-3c0a-4f0e-9a57-5d1f6f0c2b11"

var transfers = Route{config.Route{MessageType: "Transfer", Partners: []string{"acme"}}}

// With another id, a reply that was pending at an upgrade would be published twice.
func TestTheReplyIDIsPinned(t *testing.T) {
	if got := ReplyID(messageID); got != "fb77a832-ca6e-5468-899f-df7578088641" {
		t.Errorf("got %s", got)
	}
}

func TestARouteSendsOnlyItsOwnMessagesThatPassedTheGate(t *testing.T) {
	for _, c := range []struct {
		kind                         wire.EventType
		messageType, partner, status string
		want                         bool
	}{
		{wire.EventMessageReceived, "Transfer", "acme", "NO_THREATS_FOUND", true},
		{wire.EventMessageReceived, "Transfer", "acme", "NOT_SCANNED", true},
		{wire.EventMessageReceived, "Transfer", "acme", "SCAN_PENDING", false},
		{wire.EventMessageReceived, "Transfer", "acme", "SCAN_FAILED", false},
		{wire.EventMessageReceived, "Transfer", "acme", "THREATS_FOUND", false},
		{wire.EventMessageReceived, "Transfer", "acme", "A_FUTURE_STATUS", false},
		{wire.EventMessageReceived, "Transfer", "globex", "NOT_SCANNED", false},
		{wire.EventMessageReceived, "Transfer", "*", "NOT_SCANNED", false},
		{wire.EventMessageReceived, "Order", "acme", "NOT_SCANNED", false},
		{wire.EventMessageSent, "Transfer", "acme", "NOT_SCANNED", false},
	} {
		if got := transfers.Sends(&wire.Event{Type: c.kind, MessageType: c.messageType, Partner: c.partner, ScanStatus: wire.ScanStatus(c.status)}); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

// A repeat with other bytes would be a conflict, and the reply would never go out.
func TestPostponingAReplyDoesNotChangeIt(t *testing.T) {
	for _, settler := range []relay.Settler{relay.ByGate, relay.ByOperator} {
		entry := relay.Entry{State: relay.Done, Code: relay.CodeCancelled, SettledBy: settler, Reason: "cancelled"}
		_, first, _ := replyBody(&entry)
		entry.Reason, entry.Postponed = "the reply could not be published", 1
		if _, again, err := replyBody(&entry); err != nil || len(first) == 0 || string(again) != string(first) {
			t.Errorf("%s became %s, %v", first, again, err)
		}
	}
}

func TestAReplySaysHowToReadItsBody(t *testing.T) {
	for header, want := range map[string][2]string{
		"Application/JSON; charset=UTF-8": {"application/json", ""},
		"text/plain; charset=ISO-8859-1":  {"text/plain", "iso-8859-1"},
		"text/xml; broken":                {"text/xml", ""},
		"not a type":                      {"application/octet-stream", ""},
		"":                                {"application/octet-stream", ""},
	} {
		upload, err := replyTo(&relay.Entry{Routing: &relay.Routing{}, Answer: &relay.Answer{Header: relay.Header{"Content-Type": {header}}}})
		if got := [2]string{upload.Message.ContentType, upload.Message.Metadata["charset"]}; err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", header, got, err, want)
		}
	}
}

type oneEntry struct {
	Store
	entry relay.Entry
}

func (s oneEntry) EntryGet(context.Context, relay.GUID) (relay.Entry, error) { return s.entry, nil }

func TestAReceiptShowsNothingOfAnotherPartnersEntry(t *testing.T) {
	ledger := oneEntry{entry: relay.Entry{
		GUID: messageID, State: relay.Done, Code: "0051", Routing: &relay.Routing{Partner: "globex", Reply: relay.ReplySent},
	}}
	got, err := Routes{transfers}.Progress(t.Context(), ledger, exchange.Record{Message: &exchange.Message{ID: messageID, Partner: "acme", Type: "Transfer"}})
	if err != nil || got != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}
