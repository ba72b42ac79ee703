package postgres

import (
	"context"
	"testing"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/test/testenv"
)

// waitingRows are written as an earlier release writes them, knowing nothing of the counts.
const waitingRows = `
	INSERT INTO waybill_ledger (created_at, updated_at, next_at, attempts, async, guid, state, target, caller, code, reason, fingerprint, method, path, steps)
	SELECT now(), now(), now(), n % 3 * 5, false, 'id' || n, (ARRAY['FAILED', 'UNKNOWN'])[n % 2 + 1], 'bank', 'mobile', '', '', '', 'POST', '', '[]'
	FROM generate_series(1, 6000) n`

// openRows gives a second target entries that are pending or to be reversed, and few that are being reversed.
const openRows = `
	INSERT INTO waybill_ledger (created_at, updated_at, next_at, resolve_after, attempts, async, guid, state, reversal, target, caller, code, reason, fingerprint, method, path, steps)
	SELECT now(), now(), now(), now(), 1, false, 'open' || n, CASE WHEN n % 10 = 0 THEN 'PENDING' ELSE 'UNKNOWN' END,
		CASE WHEN n % 10 = 0 THEN '' WHEN n % 50 = 1 THEN 'begun' ELSE 'automatic' END, 'cards', 'mobile', '', '', '', 'POST', '', '[]'
	FROM generate_series(1, 2000) n`

func TestWaitingEntriesAreNotPassedOver(t *testing.T) {
	t.Parallel()
	url := testenv.SharedPostgres(t).NewDatabase(t)
	wantApplied(t, Options{URL: url}, allMigrations)
	admin := connect(t, url)
	for _, setting := range []string{
		"session_preload_libraries = auto_explain", "auto_explain.log_min_duration = 0", "auto_explain.log_level = notice",
		"auto_explain.log_format = json", "auto_explain.log_analyze = on", "auto_explain.log_timing = off",
	} {
		admin.exec(`ALTER DATABASE ` + admin.database() + ` SET ` + setting)
	}
	s := open(t, Options{URL: url})
	steps := explainAll(t, s)
	admin.exec(waitingRows)
	admin.exec(openRows)
	check(t, s.EntriesTidy(t.Context()))

	due := func(state relay.State, wait time.Duration) func(context.Context, *Store) error {
		return func(ctx context.Context, s *Store) error {
			return only(s.EntriesDue(ctx, relay.Due{State: state, Target: "bank", BelowAttempts: 5, For: wait, Limit: 20}))
		}
	}
	followUp := func(state relay.State, reversal relay.Reversal, wait time.Duration) func(context.Context, *Store) error {
		return func(ctx context.Context, s *Store) error {
			return only(s.EntriesDue(ctx, relay.Due{State: state, Target: "cards", Reversal: reversal, For: wait, Limit: 20}))
		}
	}
	for _, analyzed := range []bool{false, true} {
		for _, u := range []use{
			{"backlog", "waybill_ledger_waiting_age", func(ctx context.Context, s *Store) error { return only(s.EntriesBacklog(ctx)) }},
			{"none is due", "waybill_ledger_waiting_due", due(relay.Failed, time.Hour)},
			{"all are due", "waybill_ledger_waiting_due", due(relay.Unknown, 0)},
			{"pending ones", "waybill_ledger_pending", followUp(relay.Pending, "", 0)},
			{"no reversal is due", "waybill_ledger_reversible", followUp(relay.Unknown, relay.ReversalAutomatic, time.Hour)},
			{"reversals are due", "waybill_ledger_reversible", followUp(relay.Unknown, relay.ReversalAutomatic, 0)},
			{"repeats are due", "waybill_ledger_reversible", followUp(relay.Unknown, relay.ReversalBegun, 0)},
			{"no retry", "waybill_ledger_waiting_age", func(ctx context.Context, s *Store) error {
				count, _, err := s.EntriesFailed(ctx, "bank", 5, 10)
				if count != 2000 {
					t.Errorf("%d are counted", count)
				}
				return err
			}},
		} {
			steps()
			check(t, u.call(t.Context(), s))
			checkPlan(t, u, steps(), analyzed)
		}
		admin.exec(`ANALYZE`)
	}
}
