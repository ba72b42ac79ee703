package exchange_test

import (
	"archive/zip"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

type scanStep struct{ Kind, ScanStatus, Reason string }

// wantScans checks a message's scan history. A wanted reason is a part of the real one.
func (h hub) wantScans(id string, want ...scanStep) {
	h.t.Helper()
	got := hubtest.JSON[struct{ Scans []scanStep }](h.operator().Get(admin + "/messages/" + id).Want(200)).Scans
	for i := range min(len(got), len(want)) {
		if strings.Contains(got[i].Reason, want[i].Reason) {
			got[i].Reason = want[i].Reason
		}
	}
	same(h.t, "the scan history", got, want...)
}

func TestAMessageKeepsEveryScanOutcome(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		clamd := testenv.StartClamd(t, testenv.ClamdOptions{MaxFileSize: 100 * kib})
		clamd.Kill()
		h := start(t, site, "scan: {clamd: {address: %q}, max_wait: 1ms}", clamd.Address)
		id := upload(h.newPartner(), strings.Repeat("x", 200*kib))
		h.await(id, failed)
		refused(t, h.decide("rescan", id), 503, "connection refused")

		clamd.Start()
		if got := hubtest.JSON[struct{ ScanReason string }](h.decide("rescan", id).Want(200)); !strings.Contains(got.ScanReason, "MaxFileSize") {
			t.Errorf("after the rescan the reason is %q", got.ScanReason)
		}
		h.decide("release", id).Want(200)
		h.decide("rescan", id).Want(200)
		h.wantScans(id,
			scanStep{"verdict", "SCAN_FAILED", "no verdict within"}, scanStep{"rescan", "", "connection refused"},
			scanStep{"rescan", "SCAN_FAILED", "MaxFileSize"}, scanStep{"release", "NOT_SCANNED", ""}, scanStep{"rescan", "SCAN_FAILED", "MaxFileSize"})
		same(t, "events", h.story(id), failed, notScanned)
	})
}

func TestOnlyEnabledFalseOpensTheGate(t *testing.T) {
	t.Parallel()
	site := hubtest.NewSite(t, hubtest.Cluster)
	site.Env = append(site.Env, "WAYBILL_SCAN_CLAMD_ADDRESS=", "WAYBILL_SCAN_ENABLED=")
	// This node has lost its scanner, and starts before anything is pending.
	forgetful := start(t, site, "scan: {max_wait: 2h}")
	scanning := start(t, site, "scan: {clamd: {address: %q}}", testenv.FreeAddress(t))
	id := upload(scanning.newPartner(), infected)
	forgetful.wantBlocked(id, "no clean verdict", true)
	refused(t, forgetful.decide("release", id), 409, "SCAN_PENDING")
	forgetful.AwaitLog(t, 1, "names no scanner")

	for _, config := range []string{"scan: {max_wait: 2h}", "scan: {}", "scan:"} {
		scanning.configure(site, "%s", config)
		// The address is taken, so a hub that passes its checks ends too.
		if result := site.Run("serve", "--listen", scanning.Address); !strings.Contains(result.Stderr, "SCAN_PENDING") {
			t.Errorf("with %q the start must stop for the pending message, got %s", config, result)
		}
	}
}

func TestADeadScannerIsProbedAndNotAskedForEachMessage(t *testing.T) {
	t.Parallel()
	const messages = 60
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	var calls atomic.Int64
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			calls.Add(1)
			conn.Close()
		}
	}()
	h := start(t, hubtest.NewSite(t, hubtest.Embedded), "scan: {clamd: {address: %q}}", listener.Addr())
	partner, last := h.newPartner(), ""
	for range messages {
		last = upload(partner, "<order/>")
	}
	h.age(last, 61*time.Minute, inboundRows)
	h.await(last, failed)
	if calls.Load() > messages/2 {
		t.Errorf("%d calls for %d messages", calls.Load(), messages)
	}
	h.AwaitLog(t, 1, "no message can be scanned")
}

func TestAZIPMemberAboveTheScannersLimit(t *testing.T) {
	t.Parallel()
	var archive strings.Builder
	writer := zip.NewWriter(&archive)
	member, err := writer.Create("member")
	if err == nil {
		_, err = io.WriteString(member, strings.Repeat("\x00", 3*mib)+testenv.MalwareMarker)
	}
	if err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	const config, warning = "scan: {clamd: {address: %q}}", "give MaxFileSize and MaxScanSize the same value"

	h := start(t, hubtest.NewSite(t, hubtest.Embedded), config, testenv.StartClamd(t, testenv.ClamdOptions{MaxFileSize: 2 * mib}).Address)
	h.await(upload(h.newPartner(), archive.String(), "Content-Type", "application/zip"), failed)
	if strings.Contains(h.Log(), warning) {
		t.Errorf("equal limits draw a warning:\n%s", h.Log())
	}

	h.restartWith(config, testenv.StartClamd(t, testenv.ClamdOptions{MaxFileSize: 2 * mib, MaxScanSize: 8 * mib}).Address)
	h.AwaitLog(t, 1, fmt.Sprintf("only the first %d bytes of a ZIP member", 2*mib))
	h.AwaitLog(t, 1, warning)
}
