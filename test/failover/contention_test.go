package failover_test

import (
	"strings"
	"testing"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// A write gives up on a lock after four seconds. So one that succeeds when its
// lock ends was still waiting while the others were served.
func TestALockedRowHoldsUpOnlyItsOwnWrites(t *testing.T) {
	t.Parallel()
	url := testenv.SharedPostgres(t).NewDatabase(t)
	h, locker, watcher := startHub(t, url), connect(t, url), connect(t, url)
	awaitWaiter := func(t *testing.T) {
		t.Helper()
		testenv.Eventually(t, "a write meets the lock", func() bool {
			// The hub waits only for moments, so the looks follow each other without a pause.
			for range 5000 {
				if watcher.holds(`EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')`) {
					return true
				}
			}
			return false
		})
	}

	t.Run("in the ledger", func(t *testing.T) {
		guid := h.failed()
		locker.exec(`BEGIN`)
		locker.exec(`SELECT FROM waybill_ledger WHERE guid = $1 FOR UPDATE`, guid)
		held := aside(func() hubtest.Answer { return h.pay(guid) })
		awaitWaiter(t)
		other := h.pay(hubtest.NewID())
		locker.exec(`COMMIT`)
		if answer := <-held; answer.Status != 200 || other.Status != 200 {
			t.Errorf("want 200 twice, got %s and %s", answer, other)
		}
	})

	t.Run("with large requests", func(t *testing.T) {
		guid, large := hubtest.NewID(), transfer+strings.Repeat(" ", 40<<10)
		resend := func() hubtest.Answer {
			return h.app.In(t).Do("POST", "/relay/bank/transfers", large, "Idempotency-Key", guid)
		}
		h.operator.In(t).Do("POST", admin+"/targets/bank/pause", "{}", "Content-Type", "application/json").Want(200)
		resend().Want(503)
		h.operator.In(t).Do("POST", admin+"/targets/bank/resume", "{}", "Content-Type", "application/json").Want(200)
		locker.exec(`BEGIN`)
		locker.exec(`UPDATE waybill_ledger SET reason = reason WHERE guid = $1`, guid)
		var held []<-chan hubtest.Answer
		for range 24 { // more than the pool has connections
			held = append(held, aside(resend))
		}
		awaitWaiter(t)
		h.pay(hubtest.NewID()).Want(200)
		locker.exec(`COMMIT`)
		gaveUp := 0
		for _, answered := range held {
			if answer := <-answered; answer.Header.Get("Waybill-Code") == "E905" {
				gaveUp++
			}
		}
		if gaveUp > 0 {
			t.Errorf("another GUID went on only after %d of these had given up", gaveUp)
		}
	})

	t.Run("in the async queue", func(t *testing.T) {
		queue := func() string {
			guid := hubtest.NewID()
			h.app.In(t).Do("POST", "/relay/bank/transfers", transfer, "Idempotency-Key", guid, "Prefer", "respond-async").Want(202)
			return guid
		}
		awaitExecution := func(guid string) {
			testenv.Eventually(t, "the queued request is executed", func() bool { return h.bank.Executions(guid) == 1 })
		}
		h.operator.In(t).Do("POST", admin+"/targets/bank/pause", "{}", "Content-Type", "application/json").Want(200)
		guid := queue()
		locker.exec(`BEGIN`)
		locker.exec(`SELECT FROM waybill_ledger WHERE guid = $1 FOR UPDATE`, guid)
		h.operator.In(t).Do("POST", admin+"/targets/bank/resume", "{}", "Content-Type", "application/json").Want(200)
		awaitExecution(queue())
		awaitExecution(queue())
		locker.exec(`COMMIT`)
		awaitExecution(guid)
		if strings.Contains(h.Log(), "lock timeout") {
			t.Error("the queue waited for the locked row until it gave up")
		}
	})

	t.Run("among the messages", func(t *testing.T) {
		ids := []string{hubtest.NewID(), hubtest.NewID(), hubtest.NewID()}
		for _, id := range ids {
			h.app.Publish("acme", id, order).Want(201)
		}
		locker.exec(`BEGIN; SELECT FROM b2bhub_db_table FOR UPDATE`)
		var held []<-chan hubtest.Answer
		for _, id := range ids { // more than there are workers
			held = append(held, aside(func() hubtest.Answer { return h.partner.Do("PUT", messages+id+"/ack", "") }))
			awaitWaiter(t)
			h.app.In(t).Publish("acme", hubtest.NewID(), order).Want(201)
		}
		locker.exec(`COMMIT`)
		for _, answered := range held {
			if answer := <-answered; answer.Status != 204 {
				t.Errorf("want 204, got %s", answer)
			}
		}
	})
}

func TestAtMaxConnectionsCallsShareThoseThatExist(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t, testenv.NoFsync, "max_connections=6", "superuser_reserved_connections=3")
	url := server.URL("postgres")
	if result := siteOn(t, url).Run("migrate"); result.ExitCode != 0 {
		t.Fatal(result)
	}
	connect(t, url).exec(`CREATE ROLE hub LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO hub`)
	h := startHub(t, strings.Replace(url, "postgres@", "hub@", 1))

	var uploads []<-chan hubtest.Answer
	for range 100 {
		uploads = append(uploads, aside(func() hubtest.Answer { return h.partner.Upload(hubtest.NewID(), order) }))
	}
	for _, answered := range uploads {
		if answer := <-answered; answer.Status != 201 {
			t.Errorf("want 201, got %s", answer)
		}
	}
	if !strings.Contains(h.Log(), "no further connection") || !strings.Contains(h.Log(), "53300") {
		t.Errorf("the log does not say why a connection was refused:\n%s", h.Log())
	}
}
