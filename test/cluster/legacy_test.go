package cluster_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/store/postgres/mestest"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestLegacyTags(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	mes := mestest.Create(t, s.DatabaseURL, "", mestest.Newest)
	s.Configure(`exchange: {legacy_tags: true}`)
	scanner := s.newGuardDuty()
	n := s.start()
	rowless := func(t *testing.T, tags string) string {
		id := hubtest.NewID()
		s.inbound.put(t, id, order, tags)
		return id
	}

	t.Run("are written with the object", func(t *testing.T) {
		before := time.Now().UnixMilli()
		tags := s.inbound.tags(t, n.upload(t, "partner-topic", "new orders", "partner-external-reference", "a+b=c/1"))
		if saved, err := strconv.ParseInt(tags["saveTimeInMillis"], 10, 64); err != nil || saved < before || saved > time.Now().UnixMilli() {
			t.Errorf("saveTimeInMillis is %q", tags["saveTimeInMillis"])
		}
		delete(tags, "saveTimeInMillis")
		equal(t, "the inbound tags", fmt.Sprint(tags), "map[MessageExchangeLifecyclePolicy:15 bpId:acme messageType:Order "+
			"partnerExternalReference:a+b=c/1 partnerTopic:new orders scanStatus:SCAN_PENDING]")
		equal(t, "the outbound tags", fmt.Sprint(s.outbound.tags(t, "acme/"+n.publish(t, "acme"))), "map[MessageExchangeLifecyclePolicy:15]")
	})

	t.Run("refuse a value that S3 would, before any write", func(t *testing.T) {
		for _, reference := range []string{"order #1", strings.Repeat("x", 257)} {
			id := hubtest.NewID()
			contains(t, n.partner(t, "acme").Upload(id, order, "partner-external-reference", reference).Want(400).Body, "tag")
			equal(t, "the object", s.inbound.etag(t, id), "")
		}
	})

	t.Run("are read for an object without a row", func(t *testing.T) {
		for tags, want := range map[string]int{
			mesTags(clean): 200, mesTags(notScanned): 200, "bpId=acme": 200,
			mesTags(infected): 403, mesTags(pending): 403, mesTags(failed): 403, "": 403, "GuardDutyMalwareScanStatus=" + clean: 403,
		} {
			equal(t, "with the tags "+tags, n.app(t).Get(internal+rowless(t, tags)).Status, want)
		}
	})

	t.Run("are updated after a verdict", func(t *testing.T) {
		id := n.upload(t)
		s.inbound.setTag(t, id, "GuardDutyMalwareScanStatus", clean)
		scanner.judge(t, id, clean)
		tags := s.inbound.tags(t, id)
		equal(t, "the tags", tags["scanStatus"]+" "+tags["GuardDutyMalwareScanStatus"]+" "+tags["bpId"], clean+" "+clean+" acme")

		s.inbound.setTag(t, id, "scanStatus", pending) // GuardDuty writes back what it read earlier
		n.wantServed(t, id, order)
	})

	t.Run("backfill the row when a verdict comes", func(t *testing.T) {
		id := rowless(t, mesTags(pending))
		scanner.judge(t, id, clean)
		row, _ := mes.Latest(id)
		equal(t, "the row", row, mestest.Inbound{
			ID: id, Partner: "acme", Size: int64(len(order)), Type: "Order", PartnerTopic: "orders",
			ContentType: "application/xml", Status: clean, Created: time.UnixMilli(1700000000000).UTC(),
		})
		// The upload that the verdict overtook must not set the row back.
		n.partner(t, "acme").Upload(id, order).Want(201)
		n.partner(t, "acme").Upload(id, otherOrder).Want(409)
		n.wantServed(t, id, order)
		n.wantAnnounced(t, id, clean)
	})

	t.Run("backfill nothing from a verdict on other bytes", func(t *testing.T) {
		id := rowless(t, mesTags(pending))
		scanner.send(t, flat(s.PartnerBucket, id, "0123456789abcdef0123456789abcdef", clean))
		scanner.drain(t)
		n.app(t).Get(internal + id).Want(403)
	})

	t.Run("heal a pending row of MES", func(t *testing.T) {
		asked, unasked := s.received(t, mes, pending, mesTags(clean)), s.received(t, mes, pending, mesTags(infected))
		n.wantServed(t, asked, order)
		n.wantAnnounced(t, asked, clean)
		testenv.Eventually(t, "a row heals without a download", func() bool { row, _ := mes.Latest(unasked); return row.Status == infected })
		n.wantAnnounced(t, unasked, infected)
	})

	t.Run("release none of the hub's own messages", func(t *testing.T) {
		id := n.upload(t)
		s.inbound.setTag(t, id, "scanStatus", clean)
		n.app(t).Get(internal + id).Want(403)
		equal(t, "the status", n.status(t, id), pending)
	})

	t.Run("keep the id of a message that has no row", func(t *testing.T) {
		id := rowless(t, mesTags(clean))
		n.wantServed(t, id, order)
		n.partner(t, "globex").Upload(id, otherOrder).Want(409)
		n.wantServed(t, id, order)
	})

	t.Run("do not keep a message from failing when no verdict comes", func(t *testing.T) {
		row := mestest.Inbound{ID: hubtest.NewID(), Partner: "acme", Size: int64(len(order)), Type: "Order", Status: pending, Created: time.Now().Add(-2 * time.Hour)}
		s.inbound.put(t, row.ID, order, mesTags(pending))
		mes.Receive(row)
		testenv.Eventually(t, "the scan counts as failed", func() bool { return n.status(t, row.ID) == failed })
		scanner.judge(t, row.ID, clean)
		n.wantAnnounced(t, row.ID, failed, clean)
	})
}
