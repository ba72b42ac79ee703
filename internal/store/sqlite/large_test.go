package sqlite

import (
	"fmt"
	"testing"

	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// numbers starts a statement with a table n, whose column i runs from 1 to count.
func numbers(count int) string {
	return fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) `, count)
}

func TestPurgeSearchesPastManySparedEntries(t *testing.T) {
	s := openFresh(t)
	// All have one time, so that only their numbers part the strides.
	tamper(t, s.path, numbers(purgeStride+5)+fmt.Sprintf(`INSERT INTO entry (guid, target, caller, fingerprint, state, code,
			reason, attempts, async, method, path, created_at, updated_at, sent_at, deadline, resolve_after, next_at, routing, reply)
		SELECT i, 'bank', '', x'', 'DONE', '', '', 1, 0, '', '', 1, 1, 0, 0, 0, 0, x'7b7d', iif(i < %d, 'PENDING', 'SENT') FROM n`, purgeStride))
	equal(t, "a dry run", must(s.EntriesPurge(t.Context(), relay.Purge{DryRun: true}))(t), 6)
	equal(t, "purged", must(s.EntriesPurge(t.Context(), relay.Purge{Limit: 4}))(t), 4)
	equal(t, "count", must(s.EntriesCount(t.Context()))(t), purgeStride+1)
}

func TestLongWaitIsEstimatedWithoutSkippedCursors(t *testing.T) {
	ctx, s := t.Context(), openFresh(t)
	waiting := func() int { return must(s.SinksList(ctx))(t)[0].Waiting }
	check(t, s.SinkRegister(ctx, "hook"))
	tamper(t, s.path, numbers(outbox.ExactWaiting+5)+`INSERT INTO event SELECT i, '', 1, x'7b7d' FROM n`)
	equal(t, "waiting", waiting(), outbox.ExactWaiting+5)
	check(t, s.EventsSkip(ctx, 1e12))
	must(publish(t, s))(t)
	equal(t, "waiting after a skip", waiting(), outbox.ExactWaiting+6)
}
