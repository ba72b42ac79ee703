package console_test

import (
	"cmp"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
)

// hostileName is as a sender's name is once it has been cleaned.
const hostileName = `<img src=x onerror="alert(1)">&amp;.csv`

// put stores a file of acme's, by default an inbound one under a new id.
func (h *hub) put(m exchange.Message, wholeness exchange.Wholeness) string {
	h.t.Helper()
	m.ID, m.Direction = cmp.Or(m.ID, exchange.MessageID(uuid.NewString())), cmp.Or(m.Direction, exchange.Inbound)
	m.Partner, m.Type, m.ContentType = "acme", "Order", "text/csv"
	if m.Direction == exchange.Outbound {
		m.Topic = "orders"
	}
	h.must(h.Exchange.Put(h.t.Context(), exchange.Upload{Content: spool.FromBytes([]byte("a,b")), Message: m, Wholeness: wholeness}))
	return string(m.ID)
}

// asText fails if the page has a hostile text as markup.
func (a answer) asText() answer {
	a.t.Helper()
	if strings.Contains(a.body, "<img src=x") || strings.Contains(a.body, markup) {
		a.t.Fatalf("the page has it as markup: %s", a.body)
	}
	return a
}

// openList is click for a link whose query has spaces, which a page spells with a #.
func (a answer) openList(label string) answer {
	a.t.Helper()
	return a.get(a.find(`href="([^"]+)">` + label + `</a>`)).want(200)
}

func TestAFileIsFoundByItsNameAndShownAsText(t *testing.T) {
	h := newHub(t)
	id := h.put(exchange.Message{FileName: hostileName, Door: exchange.DoorSFTP, SentBy: markup}, exchange.Whole)
	other := h.put(exchange.Message{FileName: "other.csv", Door: exchange.DoorPortal}, exchange.Whole)
	onCall := h.signIn("on-call")
	onCall.item(id).asText().says("Uploaded by acme", hostileName+", Order", "by SFTP", "Name "+hostileName, "Door sftp", "Sent by "+markup)
	for _, typed := range []string{strings.ToUpper(hostileName), "<IMG", `C:\out\` + hostileName} {
		found := onCall.get("/search?q="+url.QueryEscape(typed)).asText().says("Files with this name", id, hostileName).lacks(other)
		found.openList("All inbound").asText().says("1 inbound message", id, hostileName, "sftp, by "+markup)
	}
	onCall.get("/messages?door=portal").says("1 inbound message", other)
	onCall.get("/messages?name=other").says("No message matches", "search for candidates")
	onCall.get("/messages?name=out/other.csv").says("1 inbound message", other)
	onCall.get("/messages?name=out/").says("No message matches")
	onCall.get("/messages?name=*").want(400).says("needs the beginning of a name")
	onCall.get("/messages?door=window").want(400).says("Door must be one of")
}

func TestAMessageThatHasOutlivedItsPayloadOffersNothingToReadOrDo(t *testing.T) {
	h := newHub(t)
	old := exchange.Message{FileName: "daily.csv", StoredAt: time.Now().Add(-h.Exchange.Retention - time.Hour)}
	kept, gone := h.put(old, exchange.Whole), h.put(old, exchange.Whole)
	h.must(h.Exchange.Blobs.Delete(t.Context(), exchange.Key{Direction: exchange.Inbound, ID: exchange.MessageID(gone)}.Object("acme")))
	onCall := h.signIn("on-call")
	onCall.item(kept).says("Rescan", "Erase").lacks("The payload has expired")
	onCall.item(gone).says("The payload has expired").lacks("Rescan").lacks("Erase").lacks("Show the partner")
}

func TestAnErasedThreatSaysWhoErasedItAndNeedsNobody(t *testing.T) {
	h := newHub(t)
	h.work()
	id := h.upload("acme", "Order", "a virus")
	h.put(exchange.Message{ID: exchange.MessageID(id), Direction: exchange.Outbound}, exchange.Whole)
	onCall := h.signIn("on-call")
	onCall.get("/").says("1 item needs a person")
	onCall.item(id).perform("Erase", id, audit.MessageErase).
		says("The inbound message is erased", "Erased by on-call at", "ticket 7", "on-call erased it").lacks("The scanner found a threat").lacks("Show the partner's message")
	onCall.get("/").says("Nothing needs a person")
	onCall.get("/messages?status=THREATS_FOUND&seen=false").says("0 inbound messages")
	if h.detail(id).Outbound.Erased() {
		t.Fatal("the outbound message of that id is erased too")
	}
	onCall.get("/bulk/erase?direction=outbound&pick="+id).says("Erase: 1 message").confirm("reason", "ticket 8").follow().says("1 Erased")
	onCall.item(id).says("ticket 7", "The outbound message is erased", "ticket 8", "The payload is erased.")
	onCall.get("/bulk/erase?scope=all").says("0 messages", "It is erased")
}

func TestAFileThatWaitsIsCountedAfterAnHourAndReleasedToTheScanner(t *testing.T) {
	h := newHub(t)
	old := h.put(exchange.Message{FileName: hostileName, StoredAt: time.Now().Add(-2 * time.Hour)}, exchange.Unproven)
	young := h.put(exchange.Message{}, exchange.Unproven)
	onCall := h.signIn("on-call")
	overview := onCall.get("/").asText().says("1 item needs a person", "1 Files that wait", old).lacks(young)
	onCall.get(overview.find(`href="([^"]+)"><strong>1</strong> Files that wait`)).says("1 inbound message", old, "WAITING").lacks(young)

	page := onCall.item(old).says("not known to be whole", "no checksum beside it matches", "Ask the partner", "operators are not shown it").lacks("Rescan").lacks("Release unscanned")
	page.click("Release as whole").says("to the scanner")
	page.perform("Release as whole", old, audit.MessageRelease).says("is now SCAN_PENDING", "Handed to the scanner")
	onCall.item(young).perform("Erase", young, audit.MessageErase).says("It had not passed the gate", "ERASED")
	onCall.get("/").says("Check the hub's health").lacks("Files that wait")
}

func TestAKeptRecordIsFoundAndOffersNothing(t *testing.T) {
	h := newHub(t)
	h.Exchange.RecordRetention = time.Hour
	id := h.put(exchange.Message{Direction: exchange.Outbound, FileName: hostileName, StoredAt: time.Now().Add(-2 * h.Exchange.Retention)}, exchange.Whole)
	digest := h.detail(id).Outbound.SHA256
	h.must(h.Exchange.KeepHouse(t.Context()))
	auditor := h.stranger()
	auditor.post("/signin", url.Values{"token": {h.token(auth.Auditor, "audit-firm")}}).want(303)
	for _, v := range []*visitor{h.signIn("on-call"), auditor} {
		v.get("/search?q="+id).follow().asText().says("Kept record", "Published to acme", "Expired", hostileName, digest).lacks("Erase")
		v.get("/search?q="+id[:8]).says("Message ids that begin so", id, "a kept record")
		v.get("/search?q="+url.QueryEscape(hostileName)).says(id, "a kept record").openList("Kept records, outbound").says("1 outbound record", id).lacks("Erase")
		v.get("/messages?direction=outbound").says("0 outbound messages")
	}
}
