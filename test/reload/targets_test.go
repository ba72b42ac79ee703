package reload_test

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestNoRequestIsDroppedOrRunTwiceWhileItsTargetChanges(t *testing.T) {
	t.Parallel()
	banks := []*hubtest.Backend{hubtest.StartBackend(t), hubtest.StartBackend(t)}
	site := hubtest.NewSite(t, hubtest.Embedded)
	configure := func(round int) *hubtest.Site {
		return site.Configure("relay: {targets: {bank: {%s, url: %q}, extra%d: {url: %[2]q}}}", patient, banks[round%2].URL, round)
	}
	node := configure(0).Start()
	app := node.App("mobile")
	waiting := startLoad(t, 3, func(id string) error {
		answer, err := pay(app, "bank", id, "{}")
		return unless(http.StatusOK, answer, err)
	})
	queuing := startLoad(t, 1, func(id string) error {
		answer, err := pay(app, "bank", id, "{}", "Prefer", "respond-async")
		return unless(http.StatusAccepted, answer, err)
	})
	const rounds = 10
	for round := 1; round <= rounds; round++ {
		waiting.advance(5)
		configure(round)
		wantText(t, node.Reload(), fmt.Sprintf(`added="target extra%d" changed="target bank" removed="target extra%d"`, round, round-1))
		guid := hubtest.NewID()
		if must(pay(app, "bank", guid, "{}")).Want(http.StatusOK); banks[round%2].Attempts(guid) != 1 {
			t.Fatalf("after reload %d, a request did not go to the new url", round)
		}
	}
	for _, guid := range append(waiting.stop(), queuing.stop()...) {
		attempts := func() int { return banks[0].Attempts(guid) + banks[1].Attempts(guid) }
		testenv.Eventually(t, "the request is sent", func() bool { return attempts() > 0 })
		if attempts() != 1 {
			t.Errorf("%s was sent %d times", guid, attempts())
		}
	}
	must(pay(app, "extra0", "late", "{}")).Want(http.StatusNotFound)
	wantText(t, node.Admin().Get("/metrics").Body,
		fmt.Sprintf(`waybill_config_reloads_total{result="applied"} %d`, rounds),
		fmt.Sprintf(`waybill_relay_answers_total{code="E901",target="extra%d"} 0`, rounds))

	// Signals that overlap each other and the end do no harm.
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGHUP, syscall.SIGTERM, syscall.SIGHUP} {
		node.Signal(signal)
	}
	if code := node.Wait(); code != 0 {
		t.Errorf("exit %d", code)
	}
}
