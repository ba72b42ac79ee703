package exchange_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

const day = 24 * time.Hour

// awaitHousekeeping waits for so many rounds that deleted something, in all of the node's lives.
func (h hub) awaitHousekeeping(rounds int) {
	h.t.Helper()
	h.AwaitLog(h.t, rounds, "expired messages were deleted")
}

func TestRetention(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		h := start(t, site, "")
		partner, app := h.newPartner(), h.app()
		out, in := func() string { return publish(app, partner, "<out/>") }, func() string { return upload(partner, "<in/>") }
		// Ages need not follow the order of publication.
		kept, missed, collected, confirmed, fresh := out(), out(), out(), out(), out()
		readable, objectGone, rowGone, bucketLate := in(), in(), in(), in()
		partner.Do("HEAD", p4+"/"+missed, "").Want(200)
		partner.Get(p4 + "/" + missed + "/next").Want(200)
		partner.Do("PUT", p4+"/"+confirmed+"/ack", "").Want(204)
		h.Stop()

		for id, age := range map[string]time.Duration{
			fresh: 15 * time.Hour, kept: 14*day - time.Hour, missed: 14*day + time.Hour, collected: 15*day + time.Hour, confirmed: 15*day + time.Hour,
			readable: 15*day - time.Hour, objectGone: 16*day - time.Hour, rowGone: 16*day + time.Hour, bucketLate: 20 * day,
		} {
			h.age(id, age, inboundRows, outboundRows)
			if !h.embedded() && age > 15*day && id != bucketLate {
				h.removeObject(id) // in place of the lifecycle rule
			}
		}
		if h.embedded() {
			h.must(os.Chtimes(h.file(bucketLate), time.Time{}, time.Now()))
		}
		h.restartWith("exchange: {housekeeping: false}")
		same(t, "the list without housekeeping", listed(partner, ""), kept, missed, collected, confirmed, fresh)
		if h.Stop(); h.rows(inboundRows, rowGone) != 1 {
			t.Error("a row expired with housekeeping off")
		}
		h.restartWith("")
		h.awaitHousekeeping(1)

		same(t, "the list", listed(partner, ""), kept, fresh)
		same(t, "never collected", h.story(missed), "sent", "expired")
		same(t, "collected", h.story(collected), "sent")
		same(t, "confirmed", h.story(confirmed), "sent", "acknowledged")
		same(t, "objects kept", []bool{h.hasObject(missed), h.hasObject(collected)}, true, false)
		refused(t, partner.Get(p3+"/"+missed), 404, "no such message")
		refused(t, partner.Do("PUT", p4+"/"+missed+"/ack", ""), 404, "no such message")

		same(t, "after an expired cursor", listed(partner, "lastMessageId="+missed), fresh)
		for _, api := range []string{p3, p4} {
			served(t, partner.Get(api+"/"+missed+"/next"), "<out/>", "message-id", fresh)
		}
		refused(t, h.newPartner().Get(p4+"/"+missed+"/next"), 404, "new cursor")

		served(t, app.Get(i3+"/"+readable), "<in/>")
		refused(t, app.Get(i3+"/"+objectGone), 404, "no such message")
		refused(t, partner.Upload(objectGone, "<ni/>"), 409, "other content")
		receiptOf(partner, bucketLate)
		refused(t, partner.Get(p4+"/"+rowGone+"/status"), 404, "no such message")
		partner.Upload(rowGone, "<the-id-is-free/>").Want(201)
		app.Publish(partner.BpID, missed, "<the-id-is-free/>").Want(201)
		served(t, partner.Get(p4+"/"+missed), "<the-id-is-free/>")
	})
}

func TestCursorsAndSinksOutliveEveryRow(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		var delivered sync.Map
		hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			var e event
			if json.NewDecoder(r.Body).Decode(&e) == nil {
				delivered.Store(e["messageId"], true)
			}
		}))
		t.Cleanup(hook.Close)
		h := start(t, site, "events: {webhooks: [{url: %q, secret: whsec_%s}]}", hook.URL, encoded(strings.Repeat("k", 32)))
		partner, app := h.newPartner(), h.app()
		old := publish(app, partner, "<old/>")
		partner.Do("PUT", p4+"/"+old+"/ack", "").Want(204)
		cursor := h.events()[1]["cursor"]
		testenv.Eventually(t, "the sink has taken all", func() bool {
			return strings.Contains(h.operator().Get(admin+"/outbox").Want(200).Body, `"waiting":0`)
		})
		h.Stop()
		h.age(old, 30*day, outboundRows, eventRows)
		h.Start()
		h.awaitHousekeeping(1)
		testenv.Eventually(t, "the events are purged", func() bool { return len(h.events()) == 0 })
		h.Stop()
		h.Start()

		fresh := publish(app, partner, "<fresh/>")
		same(t, "the list", listed(partner, "lastMessageId="+old), fresh)
		served(t, partner.Get(p4+"/"+old+"/next"), "<fresh/>")
		if events := eventsIn(app.Get(feed + "?after=" + cursor)); len(events) != 1 || events[0]["messageId"] != fresh {
			t.Errorf("after the old cursor the feed has %v", events)
		}
		testenv.Eventually(t, "the sink gets the new event", func() bool { _, got := delivered.Load(fresh); return got })
	})
}
