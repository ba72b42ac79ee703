package app

import (
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

// Such a database may have forgotten that a GUID was executed, or that its caller was told "approved".
func TestNoCallAndNoReversalLeavesOnceTheDatabaseHasLostCommits(t *testing.T) {
	t.Parallel()
	const yaml = "relay: {targets: {bank: {" + lasting + ", url: %q, max_attempts: %d, reversal: {url: '%[1]s/undo/{guid}', confirmed: {status: 200}}}}}"
	bank := startCounter(t, nil)
	n := newTestNode(t, yaml, bank.URL, 1).serve()
	ledger, parts := n.running.hub.Ledger, n.running.parts
	backends := map[string]relay.Backend{"the start": must(ledger.Policy("bank")).Backend}
	n.reload(yaml, bank.URL, 2)
	backends["a reload"] = must(ledger.Policy("bank")).Backend
	check := func(want relay.Result, reason string) {
		t.Helper()
		by, request := time.Now().Add(time.Minute), relay.Request{Method: "POST", Path: "/"}
		for of, backend := range backends {
			for what, got := range map[string]relay.Outcome{
				"call":     backend.Send(n.ctx, relay.Call{GUID: "g", Request: request, WriteBy: by, AnswerBy: by}),
				"reversal": backend.Abilities().Reverser.Reverse(n.ctx, relay.Subject{GUID: "g", Request: request}, by),
			} {
				if got.Result != want || !strings.Contains(got.Reason, reason) {
					t.Errorf("a %s by the backend of %s: got %+v", what, of, got)
				}
			}
		}
	}
	check(relay.Executed, "")

	if err := parts.database.IdentityBehind(n.ctx, must(parts.database.IdentityGet(n.ctx, "")).Epoch, "it lacks commits", 0); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the node stops", func() bool { return parts.Guard.Stop() != nil })
	before := bank.requests.Load()
	check(relay.Undecided, parts.Guard.Stop().Summary())
	if sent := bank.requests.Load() - before; sent > 0 {
		t.Errorf("%d requests were sent", sent)
	}
}
