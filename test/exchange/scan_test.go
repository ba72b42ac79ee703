package exchange_test

import (
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const (
	infected = "<order>" + testenv.MalwareMarker + "</order>"

	clean      = "received NO_THREATS_FOUND"
	threat     = "received THREATS_FOUND"
	failed     = "received SCAN_FAILED"
	notScanned = "received NOT_SCANNED"
)

func (h hub) decide(deed, id string) hubtest.Answer {
	return h.operator().Do("POST", admin+"/messages/"+id+"/"+deed, `{"reason":"checked offline"}`)
}

func (h hub) wantBlocked(id, cause string, retryable bool) {
	h.t.Helper()
	if p := refused(h.t, h.app().Get(i3+"/"+id), 403, cause); p.Code != "blocked" || p.Retryable != retryable {
		h.t.Errorf("got %+v, want blocked and retryable=%t", p, retryable)
	}
	h.app().Do("HEAD", i3+"/"+id, "").Want(403)
	h.operator().Get(admin + "/messages/" + id + "/body").Want(403)
}

func TestVerdicts(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		clamd := testenv.StartClamd(t, testenv.ClamdOptions{MaxFileSize: 2 * mib, StreamMaxLength: 3 * mib})
		start(t, site, "scan: {clamd: {address: %q}}", clamd.Address).play(
			scenario{"clean", cleanMessage},
			scenario{"marked", markedMessage},
			scenario{"above the scanner's limits", aboveTheScannersLimits},
			scenario{"crashed uploads", crashedUploadsAtTheGate},
		)
	})
}

func cleanMessage(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	for _, body := range []string{"<order/>", "", strings.Repeat("x", mib+1)} {
		id := upload(partner, body)
		h.await(id, clean)
		served(t, app.Get(i3+"/"+id), body)
		partner.Upload(id, body).Want(201)
		served(t, app.Get(i3+"/"+id), body)
		refused(t, h.decide("release", id), 409, "SCAN_FAILED")
		same(t, "events", h.story(id), clean)
	}
	served(t, partner.Get(p4+"/"+publish(app, partner, infected)), infected) // the gate is for inbound messages
}

func markedMessage(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	for _, body := range []string{infected, strings.Repeat("x", mib) + infected} {
		id := upload(partner, body)
		testenv.Eventually(t, "the verdict is in", func() bool {
			app.Get(i3 + "/" + id).Want(403)
			return receiptOf(partner, id).ScanStatus == "THREATS_FOUND"
		})
		h.wantBlocked(id, "threat", false)
		app.Get(i3+"/"+id, "Accept", "text/plain").Want(406)
		refused(t, h.decide("release", id), 409, "THREATS_FOUND")
		h.decide("rescan", id).Want(200)

		h.removeObject(id)
		h.wantBlocked(id, "threat", false)
		partner.Upload(id, body).Want(201)
		h.wantBlocked(id, "threat", false)
		same(t, "events", h.story(id), threat)
	}
}

func aboveTheScannersLimits(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	for size, reason := range map[int]string{2*mib + 1: "MaxFileSize", 3*mib + 1: "StreamMaxLength"} {
		body := strings.Repeat("x", size)
		id := upload(partner, body)
		h.await(id, failed)
		if shown := h.operator().Get(admin + "/messages/" + id).Want(200); !strings.Contains(shown.Body, reason) {
			t.Errorf("the operator is not told of %s: %s", reason, shown)
		}
		h.decide("rescan", id).Want(200)
		refused(t, h.operator().Do("POST", admin+"/messages/"+id+"/release", ""), 400, "reason")
		h.wantBlocked(id, "failed", true)

		h.decide("release", id).Want(200)
		served(t, app.Get(i3+"/"+id), body)
		same(t, "events", h.story(id), failed, notScanned)
		trail := hubtest.JSON[struct {
			Entries []struct{ Actor, Reason string }
		}](h.operator().Get(admin + "/audit?subject=" + id).Want(200))
		same(t, "the audit trail", trail.Entries, []struct{ Actor, Reason string }{{"tester", "checked offline"}, {"tester", "checked offline"}}...)
	}
}

func crashedUploadsAtTheGate(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	id := upload(partner, "<order/>")
	h.await(id, clean)
	h.removeObject(id)
	refused(t, app.Get(i3+"/"+id), 404, "no such message")
	partner.Upload(id, "<order/>").Want(201)
	testenv.Eventually(t, "the new object has a verdict of its own", func() bool { return len(h.story(id)) == 2 })
	same(t, "events", h.story(id), clean, clean)

	// The old object's verdict must not cover what takes its place.
	h.orphan(id)
	h.wantBlocked(id, "no clean verdict", true)
	partner.Upload(id, infected).Want(201)
	app.Get(i3 + "/" + id).Want(403)
	h.await(id, threat)
	refused(t, app.Get(i3+"/"+hubtest.NewID()), 404, "no such message")
}

func TestScannerOutage(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		clamd := testenv.StartClamd(t, testenv.ClamdOptions{})
		const scanning = "scan: {clamd: {address: %q}, max_wait: 1h}"
		h := start(t, site, scanning, clamd.Address)
		partner, app := h.newPartner(), h.app()
		known := upload(partner, infected)
		h.await(known, threat)

		clamd.Kill()
		good, bad, altered, overdue := upload(partner, "<good/>"), upload(partner, infected), upload(partner, infected), upload(partner, "<overdue/>")
		h.wantBlocked(good, "no clean verdict", true)
		refused(t, h.decide("release", good), 409, "SCAN_PENDING")
		h.decide("rescan", good).Want(503)
		h.alterObject(altered, strings.Repeat("x", len(infected)))
		h.age(overdue, 61*time.Minute, inboundRows)
		h.await(overdue, failed)
		same(t, "events while the scanner is down", h.story(good))

		h.Kill()
		h.configure(site, "")
		if result := site.Run("serve", "--listen", h.Address); result.ExitCode == 0 || !strings.Contains(result.Stderr, "scan.enabled") {
			t.Errorf("without a scan section the start must stop and ask, got %s", result)
		}

		h.restartWith("scan: {enabled: false}")
		served(t, app.Get(i3+"/"+good), "<good/>")
		served(t, app.Get(i3+"/"+overdue), "<overdue/>")
		h.wantBlocked(known, "threat", false)
		same(t, "statuses with scanning off", []string{receiptOf(partner, good).ScanStatus, receiptOf(partner, overdue).ScanStatus}, "SCAN_PENDING", "SCAN_FAILED")
		unscanned, revoked := upload(partner, "<unscanned/>"), upload(partner, infected)
		refused(t, h.decide("rescan", unscanned), 409, "scan.clamd")

		h.restartWith(scanning, clamd.Address)
		h.wantBlocked(good, "no clean verdict", true)
		served(t, app.Get(i3+"/"+unscanned), "<unscanned/>")
		clamd.Start()
		h.await(good, clean)
		served(t, app.Get(i3+"/"+good), "<good/>")
		h.await(bad, threat)
		h.await(altered, failed)

		for _, id := range []string{overdue, unscanned, revoked} {
			h.decide("rescan", id).Want(200)
		}
		served(t, app.Get(i3+"/"+overdue), "<overdue/>")
		same(t, "a rescan after a failure", h.story(overdue), failed, clean)
		same(t, "a clean verdict on what was delivered", append(h.story(unscanned), receiptOf(partner, unscanned).ScanStatus), notScanned, "NO_THREATS_FOUND")
		same(t, "a revocation", h.story(revoked), notScanned, threat)
		h.wantBlocked(revoked, "threat", false)
	})
}

func TestAScannerThatSkipsSilentlyIsNeverTrusted(t *testing.T) {
	t.Parallel()
	clamd := testenv.StartClamd(t, testenv.ClamdOptions{MaxFileSize: 100 * kib, NoAlertExceedsMax: true})
	site := hubtest.NewSite(t, hubtest.Embedded).Configure("scan: {clamd: {address: %q}}", clamd.Address)
	if result := site.Run("serve", "--listen", testenv.FreeAddress(t)); result.ExitCode == 0 || !strings.Contains(result.Stderr, "AlertExceedsMax") {
		t.Errorf("the start must stop and name the setting, got %s", result)
	}

	clamd.Kill()
	h := start(t, site, "scan: {clamd: {address: %q}, max_wait: 1ms}", clamd.Address)
	clamd.Start()
	id := upload(h.newPartner(), strings.Repeat("x", 200*kib)+infected)
	testenv.Eventually(t, "the message is judged", func() bool { return len(h.story(id)) > 0 })
	same(t, "events", h.story(id), failed)
	if shown := h.operator().Get(admin + "/messages/" + id).Want(200); !strings.Contains(shown.Body, "AlertExceedsMax") {
		t.Errorf("the operator is not told of the setting: %s", shown)
	}
}
