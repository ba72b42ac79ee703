package console_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/lib/chore"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
)

// laterStore tells of jobs as if a minute had passed.
type laterStore struct{ store.Store }

func (s laterStore) JobGet(ctx context.Context, id job.ID) (job.Record, error) {
	record, err := s.Store.JobGet(ctx, id)
	record.Idle += time.Minute
	return record, err
}

func TestAJobWhoseNodeHasGoneSaysSo(t *testing.T) {
	h := newHub(t)
	_, err := h.Store.JobInsert(t.Context(), "of-another-node", "standby", job.Request{Action: admin.Cancel.Name, Reason: markup, Rows: []job.Row{{Subject: "a"}, {Subject: "b"}}}, time.Hour)
	h.must(err)
	h.must(h.Store.JobReport(t.Context(), "of-another-node", []job.Result{{Effect: job.Applied, Change: &relay.Change{State: relay.Done, Class: relay.ClassCancelled}}}, false))
	onCall := h.signIn("on-call")
	if running := onCall.get("/job?id=of-another-node").says("By standby", markup, "1 of 2 have a result", "1 DONE, never ran", "1 Waiting"); running.header.Get("Refresh") == "" {
		t.Error("the page of a running job stands still")
	}
	h.Store = laterStore{h.Store}
	if gone := onCall.get("/job?id=of-another-node").says("Interrupted", "1 No result", "b No result It may or may not"); gone.header.Get("Refresh") != "" {
		t.Error("the page of an interrupted job refreshes itself")
	}
	onCall.get("/job?id=never-started").want(404)
}

func TestAChoiceThatIsTooLargeLeadsToItsRest(t *testing.T) {
	h := newHub(t)
	h.must(chore.Each(make([]struct{}, admin.MaxJobRows), 128, func(i int, _ struct{}) error {
		entry := relay.Entry{GUID: relay.GUID(fmt.Sprint("old-", i)), Target: "bank", State: relay.Unknown, Attempts: 1}
		_, _, err := h.Store.EntryInsert(t.Context(), entry, relay.Window{Timeout: time.Microsecond})
		return err
	}))
	h.entry("newest", "bank", relay.Unknown)
	h.signIn("on-call").get("/bulk/resolve?scope=all&since=1h").says("10,000 transactions").lacks("newest").
		click("open the rest in a new tab").says("newest").lacks("old-0 ")
}

func TestABulkActionTakesWhatItFits(t *testing.T) {
	h := newHub(t)
	h.entry("failed", "cards", relay.Failed)
	h.entry("queued", "cards", relay.Received)
	h.entry("young", "bank", relay.Unknown, func(_ *relay.Entry, w *relay.Window) { w.Processing = time.Hour })
	h.entry("old", "bank", relay.Unknown)
	onCall := h.signIn("on-call")
	onCall.get("/bulk/cancel?scope=all").says("Cancel: 2 transactions", "failed", "queued").lacks("young")
	onCall.get("/bulk/cancel?scope=all&state=UNKNOWN").says("0 transactions", "nothing to do")
	onCall.get("/bulk/settle-failed?scope=all").says("1 transaction", "old", "1 left out", "young The backend can still execute it")
	onCall.get("/bulk/reprocess?pick=1.0&pick=2.1&pick=99.1").says("0 transactions", "failed The list showed attempt 0", "queued It is RECEIVED", "purged")
	for _, path := range []string{"/bulk/cancel", "/bulk/cancel?scope=", "/bulk/cancel?pick=", "/bulk/cancel?scope=all&targte=bank", "/bulk/release?pick=1.0", "/bulk/drop-event?pick=7"} {
		onCall.get(path).want(400)
	}
	onCall.submit("/bulk/cancel?scope=all", "reason", "why", "rows", "[]").want(400)
	onCall.get("/bulk/pause?scope=all").want(404)
	if trail := h.trail(""); len(trail) > 0 {
		t.Errorf("the trail has %v", trail)
	}
}

func TestAMarkIsForTheStatusThatWasSeen(t *testing.T) {
	h := newHub(t)
	h.work()
	onCall, first, second := h.signIn("on-call"), h.upload("acme", "Order", "encrypted"), h.upload("acme", "Order", "encrypted")
	chosen := onCall.get("/bulk/seen?scope=all").says("2 messages")
	onCall.item(second).click("Release unscanned").confirm("reason", "checked offline").follow()
	chosen.confirm("reason", "the partner will send them anew").follow().says("1 Left out", "1 Seen", second, "has become NOT_SCANNED", first)
	onCall.get("/").says("Nothing needs a person")
	onCall.item(first).says("marked as seen", "Release unscanned")
}
