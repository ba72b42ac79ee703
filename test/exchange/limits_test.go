package exchange_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/auth/authtest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestAccessAndLimits(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		bank := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
		t.Cleanup(bank.Close)
		start(t, site, `exchange: {max_body: 2MiB, spool_quota: 8MiB, max_uploads: 6, max_uploads_per_partner: 4}
relay: {targets: {bank: {url: %q, timeout: 2m}}}`, bank.URL).capMemory().play(
			scenario{"another's ids", anothersIDs},
			scenario{"sizes", sizes},
			scenario{"texts", texts},
			scenario{"XML", xmlLimits},
			scenario{"too many uploads", tooManyUploads},
			scenario{"full spool", fullSpool},
			scenario{"too many relay requests", tooManyRelayRequests},
			scenario{"every route with every token", everyRouteWithEveryToken},
			scenario{"pages", pages},
			scenario{"peak memory", peakMemory},
		)
	})
}

func wantRetry(t *testing.T, a hubtest.Answer, status int, cause string) {
	t.Helper()
	if p := refused(t, a, status, cause); !p.Retryable || a.Header.Get("Retry-After") == "" {
		t.Errorf("want an invitation to retry, got %s with %v", a, a.Header)
	}
}

func letters(n int) string { return strings.Repeat("x", n) }

func sizes(t *testing.T, h hub) {
	partner, app, caller, operator, id := h.newPartner(), h.app(), h.caller("mobile"), h.operator(), hubtest.NewID()
	largest := letters(2 * mib)
	upload(partner, largest)
	beginUpload(t, h.Address, partner, hubtest.NewID(), chunked).send(chunk(largest) + chunk("")).answer().Want(201)
	refused(t, partner.Upload(id, largest+"x"), 413, "2097152")
	refused(t, app.Publish(partner.BpID, id, largest+"x"), 413, "2097152")

	// None of these bodies ever ends, so the refusal cannot have waited for that.
	const endless = "1000000000000"
	for _, w := range []*wire{
		beginUpload(t, h.Address, partner, id, chunked).send(chunk(largest + largest)),
		begin(t, h.Address, partner, "PUT", p3+"/"+id, "Content-Length", endless),
		begin(t, h.Address, caller, "POST", "/relay/bank/", "Content-Length", fmt.Sprint(mib+1)),
		begin(t, h.Address, caller, "POST", "/relay/bank/", "Transfer-Encoding", "chunked").send(chunk(largest)),
		begin(t, h.Address, operator, "POST", admin+"/ledger/settle", "Content-Length", fmt.Sprint(32*mib+1)),
	} {
		refused(t, w.answer(), 413, "limit")
		w.Close()
	}
	h.wantNoTrace(id)

	partner.Get(p4, "Padding", letters(60*kib)).Want(200)
	begin(t, h.Address, partner, "GET", p4, "Padding", letters(70*kib)).answer().Want(431)
	refused(t, h.holder(authtest.Claims{"padding": letters(32 * kib)}).Get(p4), 401, "")

	caller.Do("POST", "/relay/bank/", letters(mib), "Idempotency-Key", letters(255)).Want(200)
	refused(t, caller.Do("POST", "/relay/bank/", "", "Idempotency-Key", letters(256)), 400, "255")
	refused(t, caller.Do("POST", "/relay/bank/"+letters(8*kib), "", "Idempotency-Key", id), 400, "8192")
	refused(t, operator.Do("POST", admin+"/targets/bank/pause", `{"reason":"`+letters(2001)+`"}`), 400, "2000")
	refused(t, operator.Do("POST", admin+"/ledger/settle", `{"reason":"r","findings":[{}`+strings.Repeat(",{}", 10_000)+`]}`), 400, "10000")
}

func texts(t *testing.T, h hub) {
	app, id := h.app(), hubtest.NewID()
	// Text that does not compress, as an index must then hold all of it.
	var varied strings.Builder
	for varied.Len() < 2000 {
		varied.WriteString(hubtest.NewID())
	}
	longest := varied.String()[:2000]
	partner := h.partnerWith(longest[:maxPartnerID], inWrite, outRead)
	described := []string{"message-type", longest, "partner-topic", longest, "partner-external-reference", longest}
	upload(partner, "<a/>", described...)
	meta, out := encoded(`{"a":"`+letters(36*kib)+`"}`), hubtest.NewID()
	app.Do("PUT", i3+"/"+out+"?topicName="+longest+"&groupId="+longest, "<a/>",
		append(described, "bp-id", partner.BpID, "Content-Type", "application/xml", "mes-metadata", meta)...).Want(201)
	served(t, partner.Get(p4+"/"+out), "<a/>", "partner-topic", longest, "mes-metadata", meta)

	for _, header := range []string{"message-type", "partner-topic", "partner-external-reference"} {
		refused(t, partner.Upload(id, "<a/>", header, longest+"x"), 400, header+" is longer than 2000")
	}
	refused(t, partner.Upload(id, "<a/>", "Content-Type", "a/"+longest), 400, "Content-Type is longer than 2000")
	refused(t, app.Publish(partner.BpID+"x", id, "<a/>"), 400, fmt.Sprint("bp-id is longer than ", maxPartnerID))
	for _, filter := range []string{"topicName", "groupId", "partnerTopic", "partnerExternalReference"} {
		same(t, filter, listed(partner, filter+"="+longest), out)
		refused(t, partner.Get(p4+"?"+filter+"=x"+longest), 400, filter+" is longer than 2000")
	}
	h.wantNoTrace(id)
}

const maxPartnerID = 255

func xmlLimits(t *testing.T, h hub) {
	partner := h.newPartner()
	numbered := func(format string, n int) string {
		var all strings.Builder
		for i := range n {
			fmt.Fprintf(&all, format, i)
		}
		return all.String()
	}
	for _, c := range []struct {
		limit    int
		document func(n int) string
	}{
		{1000, func(n int) string { return strings.Repeat("<a>", n) + strings.Repeat("</a>", n) }},
		{1000, func(n int) string { return "<" + letters(n) + "/>" }},
		{1000, func(n int) string { return "<a" + numbered(` b%d=""`, n) + "/>" }},
		{1000, func(n int) string { return `<a xmlns:q="u"><b` + numbered(` xmlns:p%d="u"`, n-1) + "/></a>" }},
		{2000, func(n int) string { return `<a xmlns:p="` + letters(n) + `"/>` }},
	} {
		uploadV3(partner, hubtest.NewID(), c.document(c.limit)).Want(201)
		refused(t, uploadV3(partner, hubtest.NewID(), c.document(c.limit+1)), 400, fmt.Sprint(c.limit))
	}
}

// holdMany keeps n uploads in progress. The hub frees an upload's place only
// after its answer, so an earlier one may still be in the way.
func (h hub) holdMany(n int, partner *hubtest.Client, length int) (held []*wire) {
	h.t.Helper()
	testenv.Eventually(h.t, "the uploads are admitted", func() bool {
		if w, answer := h.hold(partner, length); answer.Status == 100 {
			held = append(held, w)
		} else {
			w.Close()
		}
		return len(held) == n
	})
	return held
}

// wantFairShares fills the node with uploads of one length: share of them from
// one partner, and the rest from another.
func wantFairShares(t *testing.T, h hub, share, total, length int) {
	greedy, modest, late := h.newPartner(), h.newPartner(), h.newPartner()
	held := h.holdMany(share, greedy, length)
	wantRetry(t, greedy.Upload(hubtest.NewID(), letters(length)), 429, "of yours")
	wantRetry(t, beginUpload(t, h.Address, greedy, hubtest.NewID(), chunked).send(chunk(letters(length))+chunk("")).answer(), 429, "of yours")
	held = slices.Concat(held, h.holdMany(total-share, modest, length))
	wantRetry(t, late.Upload(hubtest.NewID(), letters(length)), 503, "try again")
	greedy.Get(p4).Want(200)

	for _, w := range held[1:] {
		w.Close()
	}
	held[0].send(letters(length)).answer().Want(201)
	for _, w := range h.holdMany(share, late, length) {
		w.Close()
	}
	testenv.Eventually(t, "the places are free again", func() bool { return greedy.Upload(hubtest.NewID(), letters(length)).Status == 201 })
}

func tooManyUploads(t *testing.T, h hub) { wantFairShares(t, h, 4, 6, 10) }
func fullSpool(t *testing.T, h hub)      { wantFairShares(t, h, 3, 4, 2*mib) }

func tooManyRelayRequests(t *testing.T, h hub) {
	greedy := h.caller("greedy")
	for range 64 {
		begin(t, h.Address, greedy, "POST", "/relay/bank/", "Transfer-Encoding", "chunked", "Expect", "100-continue").answer().Want(100)
	}
	wantRetry(t, greedy.Do("POST", "/relay/bank/", "{}", "Idempotency-Key", hubtest.NewID()), 503, "sent nothing")
	h.caller("modest").Do("POST", "/relay/bank/", "{}", "Idempotency-Key", hubtest.NewID()).Want(200)
}

// pages copies rows in the database, as so many requests would take minutes.
func pages(t *testing.T, h hub) {
	partner, app := h.newPartner(), h.app()
	id := publish(app, partner, "<a/>")
	db := h.Site.Database()
	defer db.Close()
	multiply := func(copies int, sqlite, postgres string) {
		if h.embedded() {
			postgres = sqlite
		}
		_, err := db.Exec(fmt.Sprintf("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i < %d) %s", copies, postgres), id)
		h.must(err)
	}
	multiply(1000, `INSERT INTO event (message_id, at, body) SELECT message_id, at, body FROM event, n WHERE message_id = $1`,
		`INSERT INTO waybill_events (message_id, body) SELECT message_id, body FROM waybill_events, n WHERE message_id = $1`)
	same(t, "feed pages", []int{len(eventsIn(app.Get(feed))), len(eventsIn(app.Get(feed + "?size=5000")))}, 100, 1000)

	multiply(10_000, `INSERT INTO outbound (id, partner, type, content_type, partner_topic, partner_reference, stored_at, topic, group_id)
		SELECT printf('00000000-0000-0000-0000-%012d', i), partner, type, content_type, '', '', stored_at, topic, 'copies' FROM outbound, n WHERE id = $1`,
		`INSERT INTO b2bhub_db_table ("messageId", "bpId", "topicName", "messageType", "groupId")
		SELECT '00000000-0000-0000-0000-' || lpad(i::text, 12, '0'), "bpId", "topicName", "messageType", 'copies' FROM b2bhub_db_table, n WHERE "messageId" = $1 ORDER BY i`)
	longest := listed(partner, "size=20000")
	same(t, "list pages", []int{len(listed(partner, "")), len(longest), len(listed(partner, "lastMessageId="+longest[len(longest)-1]))}, 1000, 10_000, 1)
	same(t, "operators' pages", []int{len(idsIn(h.operator().Get(admin + "/messages?direction=outbound"))), len(idsIn(h.operator().Get(admin + "/messages?direction=outbound&size=5000")))}, 100, 1000)

	// Each of these weighs a little over 40 KiB, so 8 MiB is passed at about 200.
	heavy, cast := `{"a":"`+letters(40*kib)+`"}`, "CAST($1 AS jsonb)"
	if h.embedded() {
		cast = "CAST($1 AS BLOB)"
	}
	c := h.columnsOf(outboundRows)
	_, err := db.Exec(fmt.Sprintf("UPDATE %s SET metadata = %s WHERE %s BETWEEN $2 AND $3", c.table, cast, c.id), heavy, longest[1], longest[220])
	h.must(err)
	cut := listed(partner, "")
	if len(cut) < 195 || len(cut) > 210 || !slices.Equal(cut, longest[:len(cut)]) {
		t.Errorf("a heavy list has %d messages, want the first 200 or so", len(cut))
	}
}
