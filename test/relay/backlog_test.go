package relay_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
)

// leaveBacklog enters transactions that have had one attempt, and have been due for a day.
func (s *stage) leaveBacklog(count int, state, code string) {
	s.Helper()
	insert := `INSERT INTO waybill_ledger (created_at, updated_at, next_at, sent_at, deadline, resolve_after, attempts, async,
			guid, state, target, caller, code, reason, fingerprint, method, path, steps, request_header)
		SELECT at, at, at, at, at, at, 1, false, 'old-' || n, $1, $2, 'mobile', $3, '', sha256(''), 'POST', '/transfers', '[]', ''
		FROM series, (SELECT now() - interval '1 day' AS at) day`
	if s.node.Site.Stack == hubtest.Embedded {
		insert = `INSERT INTO entry (seq, created_at, updated_at, next_at, sent_at, deadline, resolve_after, attempts, async,
				guid, state, target, caller, code, reason, fingerprint, method, path)
			SELECT n, at, at, at, at, at, at, 1, 0, 'old-' || n, $1, $2, 'mobile', $3, '', zeroblob(32), 'POST', '/transfers'
			FROM series, (SELECT (unixepoch() - 86400) * 1000000 AS at)`
	}
	s.node.Stop()
	db := s.node.Site.Database()
	defer db.Close()
	series := fmt.Sprintf(`WITH RECURSIVE series (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < %d) `, count)
	if _, err := db.Exec(series+insert, state, s.target, code); err != nil {
		s.Fatal(err)
	}
	if _, err := db.Exec("ANALYZE"); err != nil {
		s.Fatal(err)
	}
}

func TestANewLookupDoesNotWaitBehindABacklog(t *testing.T) {
	const backlog, defaultRate = 20_000, 200
	hubtest.OnBoth(t, func(t *testing.T, site *hubtest.Site) {
		s := setUp(t, site, "", hasty+`lookup: {`+pendingLookup+`},`)[0]
		s.leaveBacklog(backlog, "UNKNOWN", "E901")
		began := time.Now()
		s.node.Start()
		guid := s.unknown(lost)
		s.until("the new one is looked up", func() bool { return len(s.bank.lookupsOf(guid)) > 0 })
		asked := s.bank.lookupCount()
		if allowed := defaultRate * (time.Since(began).Seconds() + 1); float64(asked) > min(allowed, backlog) {
			t.Errorf("%d lookups came first, where the rate allows %.0f", asked, allowed)
		}
	})
}

func TestManyFailedTransactionsAreNotReadToBeCounted(t *testing.T) {
	t.Parallel()
	const backlog = 20_000
	s := setUp(t, hubtest.NewSite(t, hubtest.Cluster), "", patient)[0]
	s.leaveBacklog(backlog, "FAILED", "E902")
	s.node.Start()
	for range 5 {
		s.wantText(s.admin.Get("/api/admin/v1/overview").Want(200).Body, fmt.Sprintf(`"count":%d`, backlog))
	}
	// One scrape only: each reading of the metrics counts the ledger's size, up to a bound.
	s.wantText(s.admin.Get("/metrics").Want(200).Body, fmt.Sprint(backlog))
	if rows := s.node.RowsRead("waybill_ledger"); rows > backlog*3/2 {
		t.Errorf("six looks at %d FAILED transactions read %d rows", backlog, rows)
	}
}
