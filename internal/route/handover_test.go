package route_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/waybill/waybill/internal/app"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
)

func TestAPromiseIsKeptByANodeWithoutTheRoute(t *testing.T) {
	withHub(t, withRoute, func(_ *testing.T, h *hub) {
		h.upload(id, "Transfer", "<pay/>")
		h.start(withoutRoute)
		h.wantReceipt(id, "RECEIVED E903")
		h.work()
		h.work()
		h.wantReceipt(id, "DONE 0000")

		h.start(withRoute) // its sink has yet to see the event
		h.work()
		h.wantExecuted("<pay/>")
	})
}

func TestAMessageThatIsStoredAgainDoesNotBecomeARoutes(t *testing.T) {
	withHub(t, withoutRoute, func(t *testing.T, h *hub) {
		h.upload(id, "Transfer", "<before the route/>")
		h.upload(otherID, "Order", "<order/>")
		for _, file := range must(filepath.Glob(filepath.Join(app.Folder(h.data).Payloads(), "*", "*", "*"))) {
			h.must(os.Remove(file))
		}
		h.start(withRoute)
		h.upload(id, "Transfer", "<before the route/>")
		earlier := must(h.Exchange.Receive(t.Context(), exchange.Upload{Content: spool.FromBytes([]byte("<order/>")), Message: exchange.Message{
			Direction: exchange.Inbound, ID: otherID, Partner: "acme", Type: "Transfer", ContentType: "application/xml",
		}}))
		if earlier == nil || earlier.Type != "Order" {
			t.Errorf("the earlier message is %+v", earlier)
		}
		h.work()
		h.wantReceipt(id, "")
		h.wantReceipt(otherID, "")
		h.wantExecuted()
	})
}
