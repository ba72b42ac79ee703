package backup

import (
	"crypto/sha256"
	"path/filepath"
	"testing"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/sqlite"
)

// The entry can outlive its message, whose id may then be used for other bytes.
func TestARestoredRoutedEntryIsBoundToItsMessagesBytes(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "waybill.db"))
	must(err)
	defer db.Close()
	must(db.SinkRegister(t.Context(), "Transfer"))

	messages := map[exchange.MessageID]exchange.ScanStatus{
		"00000000-0000-4000-8000-000000000001": exchange.ScanPending,
		"00000000-0000-4000-8000-000000000002": exchange.ScanFailed,
		"00000000-0000-4000-8000-000000000003": exchange.NoThreatsFound,
		"00000000-0000-4000-8000-000000000004": exchange.Waiting,
	}
	for id, status := range messages {
		m := &exchange.Message{Direction: exchange.Inbound, ID: id, Partner: "acme", Type: "Transfer", ContentType: "application/xml", Status: status}
		write := exchange.Write{Key: m.Key(), Message: m, Claim: &exchange.Claim{Owner: "acme", Digest: sha256.Sum256([]byte(id)), Stored: true, Version: 1}}
		if status == exchange.NoThreatsFound {
			write.Event = &wire.Event{Type: wire.EventMessageReceived, MessageID: id, Partner: "acme", MessageType: m.Type, ScanStatus: wire.ScanStatus(status)}
		}
		must(db.MessageWrite(t.Context(), write))
	}

	routes := []config.Route{{Name: "Transfer", MessageType: "Transfer", Partners: []string{"acme"}, Target: "bank"}}
	must((&amendment{database: db, cfg: config.Config{Routes: routes}, report: &Report{}}).apply(t.Context()))
	for id, status := range messages {
		entry, err := db.EntryGet(t.Context(), relay.GUID(id))
		if err != nil || entry.State != relay.Unknown || !entry.Carries(sha256.Sum256([]byte(id))) || entry.Carries(sha256.Sum256([]byte("other bytes"))) {
			t.Errorf("%s: got %s with the fingerprint %x, %v", status, entry.State, entry.Fingerprint, err)
		}
	}
}
