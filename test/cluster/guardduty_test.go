package cluster_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// Each row is a message's first status, GuardDuty's results in turn, and what comes of them.
var verdictTable = []struct{ from, results, to, announced string }{
	{pending, "", pending, ""},
	{pending, clean, clean, clean},
	{pending, infected, infected, infected},
	{pending, "UNSUPPORTED", failed, failed},
	{pending, "ACCESS_DENIED", failed, failed},
	{pending, "FAILED FAILED", failed, failed},
	{pending, "FAILED " + clean, clean, failed + " " + clean},
	{pending, "FAILED " + infected, infected, failed + " " + infected},
	{pending, clean + " " + clean, clean, clean},
	{pending, clean + " FAILED", clean, clean},
	{pending, clean + " " + infected, infected, clean + " " + infected},
	{pending, infected + " " + clean, infected, infected},
	{pending, infected + " FAILED", infected, infected},
	{pending, infected + " " + infected, infected, infected},
	{notScanned, "FAILED", notScanned, notScanned},
	{notScanned, clean + " " + clean, clean, notScanned},
	{notScanned, infected, infected, notScanned + " " + infected},
}

func TestGuardDuty(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Configure(`scan: {enabled: false}`)
	open := s.start()
	s.Configure("")
	scanner := s.newGuardDuty()
	gated := s.start()

	t.Run("verdicts follow the table", func(t *testing.T) { verdictsFollowTheTable(t, gated, open, scanner) })

	t.Run("a verdict on other bytes changes nothing", func(t *testing.T) {
		id := gated.upload(t)
		for _, form := range []bodyForm{flat, native} {
			scanner.send(t, form(s.PartnerBucket, id, "0123456789abcdef0123456789abcdef", clean))
			scanner.send(t, form(s.PartnerBucket, id, "0123456789abcdef0123456789abcdef", infected))
			scanner.send(t, form(s.PartnerBucket, id, "", clean))
			scanner.send(t, form(s.InternalBucket, id, s.inbound.etag(t, id), clean))
		}
		scanner.send(t, "not JSON")
		scanner.drain(t)
		equal(t, "the status", gated.status(t, id), pending)
		gated.wantAnnounced(t, id)
	})

	t.Run("an object that was swapped is not released", func(t *testing.T) {
		id := gated.upload(t)
		s.inbound.put(t, id, otherOrder, "")
		scanner.judge(t, id, clean)
		gated.app(t).Get(internal + id).Want(403)
	})

	t.Run("a verdict that beats its row waits for it", func(t *testing.T) {
		id := hubtest.NewID()
		s.inbound.put(t, id, order, "") // an upload that crashed before its row
		gated.app(t).Get(internal + id).Want(403)
		open.app(t).Get(internal + id).Want(404)
		scanner.report(t, id, clean)
		gated.AwaitLog(t, 1, "verdict left on the queue", id)
		gated.partner(t, "acme").Upload(id, order).Want(201)
		scanner.drain(t)
		gated.wantServed(t, id, order)
		gated.wantAnnounced(t, id, clean)
	})

	t.Run("a verdict on an orphan does not cover what replaces it", func(t *testing.T) {
		id := hubtest.NewID()
		s.inbound.put(t, id, otherOrder, "")
		scanner.report(t, id, clean)
		gated.partner(t, "acme").Upload(id, order).Want(201)
		scanner.drain(t)
		gated.app(t).Get(internal + id).Want(403)
	})

	t.Run("a row outlives its object", func(t *testing.T) {
		good, bad, partner := gated.upload(t), gated.upload(t), gated.partner(t, "acme")
		scanner.report(t, good, clean)
		scanner.judge(t, bad, infected)
		s.inbound.expire(t, good)
		s.inbound.expire(t, bad)
		gated.app(t).Get(internal + good).Want(404)
		gated.app(t).Get(internal + bad).Want(403)
		partner.Upload(good, otherOrder).Want(409)

		partner.Upload(good, order).Want(201)
		partner.Upload(bad, order).Want(201)
		equal(t, "the clean message, stored again", gated.status(t, good), pending)
		equal(t, "the infected one", gated.status(t, bad), infected)
		scanner.judge(t, good, clean)
		gated.wantServed(t, good, order)
	})

	t.Run("an operator releases a failed scan", func(t *testing.T) {
		id := gated.upload(t)
		scanner.judge(t, id, "UNSUPPORTED")
		open.admin(t).Do("POST", "/api/admin/v1/messages/"+id+"/release", `{"reason":"checked offline"}`).Want(200)
		gated.wantServed(t, id, order)
		gated.wantAnnounced(t, id, failed, notScanned)
	})

	t.Run("a queued verdict is applied after scanning is switched off", func(t *testing.T) {
		id := gated.upload(t)
		gated.Kill()
		scanner := s.newGuardDuty()
		scanner.report(t, id, infected)
		s.Configure(`scan: {enabled: false}`)
		open.Restart()
		scanner.drain(t)
		open.wantAnnounced(t, id, infected)
		open.app(t).Get(internal + id).Want(403)
	})
}

// verdictsFollowTheTable plays every row in both forms, a round of results at a time.
func verdictsFollowTheTable(t *testing.T, gated, open node, scanner guardDuty) {
	ids := map[[2]int]string{}
	forms := []bodyForm{flat, native}
	for round := range 2 {
		for r, row := range verdictTable {
			for f, form := range forms {
				key := [2]int{r, f}
				if round == 0 {
					ids[key] = map[string]node{pending: gated, notScanned: open}[row.from].upload(t)
				}
				if results := strings.Fields(row.results); round < len(results) {
					scanner.send(t, form(scanner.bucket.name, ids[key], scanner.bucket.etag(t, ids[key]), results[round]))
				}
			}
		}
		scanner.drain(t)
	}
	withScanning := map[string]int{clean: 200, notScanned: 200, pending: 403, failed: 403, infected: 403}
	without := map[string]int{clean: 200, notScanned: 200, pending: 200, failed: 200, infected: 403}
	for key, id := range ids {
		row := verdictTable[key[0]]
		name := fmt.Sprintf("%s after [%s] in form %d", row.from, row.results, key[1])
		equal(t, name, gated.status(t, id), row.to)
		equal(t, name+", scanning on", gated.app(t).Get(internal+id).Status, withScanning[row.to])
		equal(t, name+", scanning off", open.app(t).Get(internal+id).Status, without[row.to])
		gated.wantAnnounced(t, id, strings.Fields(row.announced)...)
	}
}

func TestVerdictsOutlastADeadQueueAndADeadDatabase(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	scanner := s.newGuardDuty()
	direct, err := url.Parse(s.DatabaseURL)
	must(t, err)
	queue, database := testenv.StartProxy(t, testenv.SharedMoto(t).Address), testenv.StartProxy(t, direct.Host)
	s.DatabaseURL = testenv.WithAddress(s.DatabaseURL, database.Addr)
	s.Env = append(s.Env, "WAYBILL_SCAN_SQS_ENDPOINT=http://"+queue.Addr)
	queue.Refuse()
	n := s.start()

	first, second := n.upload(t), n.upload(t)
	scanner.report(t, first, clean)
	n.AwaitLog(t, 1, "cannot read verdicts")
	contains(t, n.admin(t).Get("/api/admin/v1/messages?direction=inbound&status="+pending).Want(200).Body, first, second)
	queue.Heal()
	scanner.drain(t)
	n.wantServed(t, first, order)

	database.Refuse()
	scanner.report(t, second, clean)
	n.AwaitLog(t, 1, "verdict left on the queue", second)
	database.Heal()
	scanner.drain(t)
	n.wantServed(t, second, order)
	n.wantAnnounced(t, second, clean)
}
