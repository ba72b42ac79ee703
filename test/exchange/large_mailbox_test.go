package exchange_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
)

const mailboxSize = 20_000

// fillMailbox gives a partner rows without payloads. The even ones are confirmed,
// and each label is either "even" or "odd". The node is stopped meanwhile: it looks for
// its newest row twice a second, and each look would read every uncommitted row.
func (h hub) fillMailbox(partner string) {
	h.t.Helper()
	insert := `INSERT INTO b2bhub_db_table ("messageId", "bpId", "messageType", "topicName", "groupId", "partnerTopic", "partnerExternalReference", waybill_acked_at)
		SELECT id, $1, 'Invoice', label, label, label, label, CASE WHEN label = 'even' THEN now() END`
	if h.embedded() {
		insert = `INSERT INTO outbound (id, partner, type, content_type, stored_at, topic, group_id, partner_topic, partner_reference, acked_at)
			SELECT id, $1, 'Invoice', 'text/csv', unixepoch() * 1000000, label, label, label, label, label = 'even'`
	}
	h.Stop()
	db := h.Site.Database()
	defer db.Close()
	_, err := db.Exec(fmt.Sprintf(`WITH RECURSIVE series (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < %d)
		%s FROM (SELECT n, '00000000-0000-4000-8000-' || (100000000000 + n) AS id, CASE WHEN n %% 2 = 0 THEN 'even' ELSE 'odd' END AS label FROM series) s ORDER BY n`,
		mailboxSize, insert), partner)
	h.must(err)
	h.Start()
}

func TestPollsOfALargeMailbox(t *testing.T) {
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		h := start(t, site, "exchange: {housekeeping: false}")
		partner, app := h.newPartner(), h.app()
		first := publish(app, partner, "<first/>")
		h.fillMailbox(partner.BpID)

		const rare = "topicName=odd&partnerTopic=even" // each is common, and no row has both
		for _, query := range []string{
			"topicName=results&acked=false", "topicName=even&acked=false", "topicName=none", "groupId=none", "partnerTopic=none",
			"partnerExternalReference=none", "partnerExternalReference=odd&groupId=odd&topicName=none",
		} {
			same(t, query, listed(partner, query))
		}
		refused(t, partner.Get(p4+"/"+first+"/next?topicName=none"), 404, "nothing follows")
		for range 10 {
			same(t, rare, listed(partner, rare))
		}
		if !h.embedded() {
			// The rare pair is searched once, and then only its last window again.
			if rows := h.RowsRead("b2bhub_db_table"); rows > mailboxSize*3/2 {
				t.Errorf("18 polls that found nothing read %d rows of %d", rows, mailboxSize)
			}
			h.Start()
			same(t, rare, listed(partner, rare))
		}

		match := hubtest.NewID()
		app.Do("PUT", i3+"/"+match+"?topicName=odd", "<match/>", "bp-id", partner.BpID, "message-type", "Invoice", "Content-Type", "text/xml", "partner-topic", "even").Want(201)
		same(t, "a match after a remembered search", listed(partner, rare), match)
		served(t, partner.Get(p4+"/"+first+"/next?"+rare), "<match/>")

		page := listed(partner, "groupId=odd&partnerTopic=odd&acked=false&size=1200")
		for i, id := range page {
			if !strings.HasSuffix(id, fmt.Sprintf("%06d", 2*i+1)) {
				t.Fatalf("the message %d of the page is %s", i, id)
			}
		}
		same(t, "the page's length", []int{len(page)}, 1200)
	})
}

func TestNextPassesOverLostPayloadsInBoundedSteps(t *testing.T) {
	t.Parallel()
	h := start(t, hubtest.NewSite(t, hubtest.Embedded), "")
	partner := h.newPartner()
	h.fillMailbox(partner.BpID)
	publish(h.app(), partner, "<last/>")
	next := fmt.Sprintf("%s/00000000-0000-4000-8000-%d/next", p4, 100000000000+mailboxSize-1500)
	if p := refused(t, partner.Get(next), 503, "ask again"); !p.Retryable {
		t.Errorf("got %+v", p)
	}
	served(t, partner.Get(next), "<last/>")
}
