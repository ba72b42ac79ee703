package relay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestPendingMessagesReachTheirRouteAfterScanningIsSwitchedOff(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		s := setUp(t, site, fmt.Sprintf("scan: {clamd: {address: %q}}", testenv.FreeAddress(t)), "")[0]
		early, late := s.upload(hubtest.NewID(), order), s.upload(hubtest.NewID(), order)
		s.refused("SCAN_PENDING", "messages", "release", early, "--reason", "too soon")

		site.Env = append(site.Env, "WAYBILL_SCAN_ENABLED=false")
		s.node.Restart()
		s.wantText(s.admin.Get("/api/admin/v1/overview").Want(200).Body, `"pendingScans":{"count":2`)
		s.operate("messages", "release", early, "--reason", "the scanner is gone")
		s.awaitReply(early)
		s.wantBank(late, 0, 0)

		site.Env = append(site.Env, "WAYBILL_SCAN_MAX_WAIT=1ms")
		s.node.Restart()
		s.until("the failed scan is announced", func() bool {
			return strings.Contains(s.app.Get("/api/internal/v3/events").Want(200).Body, late+"_SCAN_FAILED")
		})
		s.operate("messages", "release", late, "--reason", "the scanner is gone")
		s.awaitReply(late)
		s.wantBank(early, 1, 1)
		s.wantBank(late, 1, 1)
	})
}
