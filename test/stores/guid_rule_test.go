package stores_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

func TestAReleasesGUIDsHoldGUIDFromUntilItIsConfirmed(t *testing.T) {
	onBoth(t, func(t *testing.T, h *hub) {
		configure := func(bank string) {
			h.Configure(`relay: {targets: {bank: {url: %[1]q, timeout: 10s, %[2]s}, unused: {url: %[1]q, guid_from: "{request.id}"}}}`, h.bankURL, bank)
		}
		says := func(result hubtest.Result, texts ...string) {
			t.Helper()
			said := strings.Join(strings.Fields(result.Stdout+result.Stderr), " ")
			for _, text := range texts {
				if !strings.Contains(said, text) || strings.Contains(said, "unused.guid_from") {
					t.Fatalf("want %q, got %s", text, result)
				}
			}
		}
		refused := func(was string) {
			t.Helper()
			says(h.Run("doctor"), "failed relay.targets", "confirm_guid_change: {was: "+was)
			says(h.Run("serve", "--listen", "127.0.0.1:0"), "confirm_guid_change: {was: "+was)
		}
		node := h.startBeforeIDs()
		node.App("shop").Do("POST", "/relay/bank/transfers", transfer, "Idempotency-Key", "earlier").Want(http.StatusOK)
		node.Stop()

		configure(`guid_from: "{header.X-Ref}"`)
		refused("none")
		configure(`guid_from: "{header.X-Ref}", confirm_guid_change: {was: none, reason: all callers have moved}`)
		says(h.Run("doctor"), "changes it from none to '{header.X-Ref}'")
		h.Start().Stop()

		configure(`guid_from: "{header.x-ref}"`)
		node = h.Start()
		if trail := node.Admin().Get("/api/admin/v1/audit?subject=bank").Want(http.StatusOK).Body; strings.Count(trail, "all callers have moved") != 1 {
			t.Errorf("the audit trail is %s", trail)
		}
		node.Stop()
		configure(`confirm_guid_change: {was: "{request.id}", reason: a mistake}`)
		refused("'{header.X-Ref}'")
	})
}
