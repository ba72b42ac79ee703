package operations_test

import (
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// A later transaction that is reversed shows that the hub has passed over the earlier ones, since it takes the oldest first.
func TestNothingOldPausedOrRestoredIsReversedByItself(t *testing.T) {
	t.Parallel()
	site, processor := hubtest.NewSite(t, hubtest.Embedded), hubtest.StartProcessor(t)
	configure := func(reversal string) {
		site.Configure(`
relay:
  targets:
    bank: {url: %[1]q, timeout: 1s, max_processing: 1ms, %[2]s}
    cards: {url: %[1]q, timeout: 1s, max_processing: 1ms, %[2]s}
    later: {url: %[1]q, timeout: 1m, %[3]s}`, processor.URL, reversal, processor.Lookup())
	}
	configure("")
	node := site.Start()
	send := func(target, guid string) hubtest.Answer {
		return node.App("atm").Do("POST", "/relay/"+target+"/payments", transfer, "Idempotency-Key", guid)
	}
	lose := func(target, guid string) {
		testenv.Eventually(t, guid+" is UNKNOWN", func() bool { return send(target, guid).Header.Get("Waybill-Code") == "E901" })
	}
	now := func(guid string) admin.Transaction {
		return hubtest.JSON[admin.Transaction](node.Admin().Get("/api/admin/v1/transactions/" + guid).Want(200))
	}
	loseAndAwaitReversal := func(target, guid string) {
		lose(target, guid)
		testenv.Eventually(t, guid+" is being reversed", func() bool { return processor.Reversals(guid) > 0 })
	}
	untouched := func(guids ...string) {
		t.Helper()
		for _, guid := range guids {
			if got := now(guid); got.State != relay.Unknown || got.Reversing || processor.Reversals(guid) > 0 {
				t.Fatalf("after %d reversals: %+v", processor.Reversals(guid), got)
			}
		}
	}

	lose("bank", "lost-old")
	send("later", "pending").Want(202)
	configure(processor.Reversal("after: 1h"))
	node.Reload()
	lose("cards", "lost-paused")
	order(node.Admin(), "/targets/cards/pause")
	configure(processor.Reversal("after: 1ms"))
	node.Reload()
	loseAndAwaitReversal("bank", "lost-begun")
	untouched("lost-old", "lost-paused")

	succeed(t, site.Run("backup", "monday"))
	loseData(t, node)
	said := succeed(t, site.Run("restore", "monday", "--reason", "the disk failed")).Stdout
	for _, want := range []string{"3 unfinished transactions", "Still PENDING: 1 transaction", "Still being reversed: 1 transaction", "ask bank, cards what was reversed", "start without that target's lookup"} {
		if !strings.Contains(said, want) {
			t.Errorf("want %q in %s", want, said)
		}
	}
	processor.Confirm("lost-begun")
	node.Start()
	testenv.Eventually(t, "the restore's wait has passed", func() bool { return time.Now().After(now("lost-paused").ResolveAfter) })
	if pending, begun := now("pending"), now("lost-begun"); pending.State != relay.Pending || !begun.Reversing {
		t.Fatalf("got %+v and %+v", pending, begun)
	}

	order(node.Admin(), "/targets/bank/resume")
	order(node.Admin(), "/targets/cards/resume")
	processor.AnswerLookups("pending", 200)
	loseAndAwaitReversal("cards", "lost-new")
	testenv.Eventually(t, "both have ended", func() bool {
		return now("lost-begun").Outcome == relay.ClassReversed && now("pending").State == relay.Done
	})
	untouched("lost-old", "lost-paused")

	processor.Confirm("lost-paused")
	testenv.Eventually(t, "an operator has reversed it", func() bool {
		return node.Operate("ledger", "reverse", "lost-paused", "--reason", "no cash").ExitCode == 0
	})
}
