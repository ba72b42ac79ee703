package exchange_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

type uploadReceipt struct {
	MessageID, MessageType, SHA256, ScanStatus string
	Size                                       int
	Collected                                  bool
	ReceivedAt, CollectedAt                    time.Time
}

func receiptOf(partner *hubtest.Client, id string) uploadReceipt {
	return hubtest.JSON[uploadReceipt](partner.Get(p4 + "/" + id + "/status").Want(200))
}

func receipt(t *testing.T, h hub) {
	partner, app, before := h.newPartner(), h.app(), time.Now().Add(-time.Second)
	id := upload(partner, "<order/>")
	app.Do("HEAD", i3+"/"+id, "").Want(200)
	app.Get(i3+"/"+id, "Accept", "text/plain").Want(406)

	got := receiptOf(partner, id)
	want := uploadReceipt{
		MessageID: id, MessageType: "Order", Size: 8, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("<order/>"))),
		ScanStatus: "NOT_SCANNED", ReceivedAt: got.ReceivedAt,
	}
	if got != want || got.ReceivedAt.Before(before) || got.ReceivedAt.After(time.Now()) {
		t.Errorf("got %+v, want %+v, received just now", got, want)
	}
	app.Get(i3 + "/" + id).Want(200)
	testenv.Eventually(t, "the receipt says collected", func() bool { got = receiptOf(partner, id); return got.Collected })
	if got.CollectedAt.Before(got.ReceivedAt) {
		t.Errorf("collected before it was received: %+v", got)
	}
	refused(t, partner.Get(p4+"/"+publish(app, partner, "<a/>")+"/status"), 404, "no such message")
}

func acknowledge(t *testing.T, h hub) {
	partner := h.newPartner()
	a, b, c := publishThree(h, partner)
	partner.Get(p4 + "/" + a).Want(200)
	for range 2 {
		partner.Do("PUT", p4+"/"+b+"/ack", "").Want(204)
	}
	same(t, "unconfirmed", listed(partner, "acked=false"), a, c)
	same(t, "unconfirmed after a confirmed cursor", listed(partner, "acked=False&lastMessageId="+b), c)
	same(t, "unconfirmed of a group", listed(partner, "acked=false&groupId=g1"), a)
	same(t, "all", listed(partner, ""), a, b, c)
	served(t, partner.Get(p4+"/"+b), "<b/>")
	same(t, "events", h.story(b), "sent", "acknowledged")
	refused(t, partner.Do("PUT", p4+"/"+upload(partner, "<a/>")+"/ack", ""), 404, "no such message")
}

// feedEnd returns the cursor of the newest event.
func (h hub) feedEnd() string {
	upload(h.newPartner(), "<mark/>")
	events := h.events()
	return events[len(events)-1]["cursor"]
}

func eventFeed(t *testing.T, h hub) {
	partner, app, cursor := h.newPartner(), h.app(), h.feedEnd()
	in, out := upload(partner, "{}", "Content-Type", "application/json", "partner-topic", "Z\xfcrich", "partner-external-reference", "r"), hubtest.NewID()
	app.Do("PUT", i3+"/"+out+"?topicName=t&groupId=g", "<a/>", "bp-id", partner.BpID, "message-type", "Invoice", "Content-Type", "application/xml").Want(201)
	partner.Do("PUT", p4+"/"+out+"/ack", "").Want(204)
	served(t, app.Get(feed+"?size=0"), `{"events":[]}`)

	for _, want := range []event{
		{"type": "message.received", "idempotenceId": in + "_NOT_SCANNED", "messageId": in, "messageType": "Order", "contentType": "application/json",
			"scanStatus": "NOT_SCANNED", "partnerTopic": "Zürich", "partnerExternalReference": "r"},
		{"type": "message.sent", "idempotenceId": out, "messageId": out, "messageType": "Invoice", "contentType": "application/xml", "topicName": "t", "groupId": "g"},
		{"type": "message.acknowledged", "idempotenceId": out + "_ACKNOWLEDGED", "messageId": out, "messageType": "Invoice", "contentType": "application/xml", "topicName": "t", "groupId": "g"},
	} {
		page := eventsIn(app.Get(feed + "?size=1&after=" + cursor))
		if len(page) != 1 {
			t.Fatalf("got %v, want one %s", page, want["type"])
		}
		cursor = page[0]["cursor"]
		want["bpId"], want["cursor"], want["time"] = partner.BpID, cursor, page[0]["time"]
		if _, err := time.Parse(time.RFC3339, want["time"]); err != nil || !maps.Equal(page[0], want) {
			t.Errorf("got %v\nwant %v", page[0], want)
		}
	}
	served(t, app.Get(feed+"?after="+cursor), `{"events":[]}`, "Content-Type", "application/json")
	refused(t, app.Get(feed+"?after=-1"), 400, "after")
	refused(t, app.Get(feed+"?size=-1"), 400, "size")
	refused(t, app.Get(feed+"?after="+cursor+"000"), 404, "after")
}

// A wait of an hour is cut to two minutes, and ends with one more look. So a
// lost wake-up shows only in how long the answer took.
const lostWakeUp = 100 * time.Second

func waitingRequests(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	first := publish(app, partner, "<first/>")
	same(t, "what is there already", listed(partner, "wait=1h"), first)

	began := time.Now()
	same(t, "a wait in vain", listed(partner, "wait=200ms&lastMessageId="+first))
	refused(t, partner.Get(p4+"/"+first+"/next?wait=200ms"), 404, "nothing follows")
	if waited := time.Since(began); waited < 400*time.Millisecond {
		t.Errorf("two waits of 200ms took %s", waited)
	}
	refused(t, partner.Get(p4+"/"+hubtest.NewID()+"/next?wait=1h"), 404, "new cursor")

	events := h.waiting(app, feed+"?wait=1h&after="+h.feedEnd())
	list := h.waiting(partner, p4+"?wait=3600&partnerTopic=mine&lastMessageId="+first)
	following := h.waiting(partner, p3+"/"+first+"/next?wait=1h&partnerTopic=mine")
	filteredOut := publish(app, partner, "<other/>")
	if got := eventsIn(events.answer()); len(got) != 1 || got[0]["messageId"] != filteredOut {
		t.Errorf("the feed woke with %v", got)
	}
	publish(app, h.newPartner(), "<foreign/>", "partner-topic", "mine")
	wanted := publish(app, partner, "<wanted/>", "partner-topic", "mine")
	same(t, "the woken list", idsIn(list.answer()), wanted)
	served(t, following.answer(), "<wanted/>", "message-id", wanted)

	revoked := h.waiting(partner, p4+"?wait=1h&lastMessageId="+wanted)
	h.operator().Do("POST", admin+"/tokens/revoke", fmt.Sprintf(`{"kind":"partner","name":%q}`, partner.BpID)).Want(200)
	testenv.Eventually(t, "the token is refused", func() bool { return partner.Get(p4).Status == 401 })
	publish(app, partner, "<secret/>")
	refused(t, revoked.answer(), 401, "revoked")
	if took := time.Since(began); took > lostWakeUp {
		t.Errorf("a request slept through its news: %s", took)
	}
}
