package postgres

import (
	"context"
	"strconv"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
)

// maxBatchedBytes sends a write with larger bodies on its own, so that a batch
// stays small and quick.
const maxBatchedBytes = 32 << 10

// ledgerWrite holds one of an insert and a move.
type ledgerWrite struct {
	insert *entryInsert
	move   *entryMove
}

func (s *Store) submitLedger(ctx context.Context, write ledgerWrite, size int) error {
	if size > maxBatchedBytes {
		return whileLocked(ctx, func() error { return s.tryLarge(ctx, write) })
	}
	return submit(ctx, s.primary, s.ledger.Submit, write)
}

func (s *Store) tryLarge(ctx context.Context, write ledgerWrite) error {
	return s.primary.write(ctx, append([]statement{giveUpOnLocks}, ledgerStatements([]ledgerWrite{write})...)...)
}

// commitLedger leaves a second move of one entry to a further transaction,
// because one UPDATE changes a row only once.
func (s *Store) commitLedger(writes []ledgerWrite, errs []error) {
	var rounds [][]int
	moves := make(map[int64]int, len(writes))
	for i, w := range writes {
		round := 0
		if w.move != nil {
			round = moves[w.move.Seq]
			moves[w.move.Seq]++
		}
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], i)
	}
	for _, round := range rounds {
		batch, batchErrs := mapped(round, func(at int) ledgerWrite { return writes[at] }), make([]error, len(round))
		commitBatch(s.primary, batch, batchErrs, ledgerStatements)
		for i, at := range round {
			errs[at] = batchErrs[i]
		}
	}
}

// ledgerStatements puts the inserts first. An insert may wait for another
// batch's insert or move, but a move waits only for moves; with each kind
// sorted, batches cannot deadlock.
func ledgerStatements(writes []ledgerWrite) []statement {
	var inserts []*entryInsert
	var moves []*entryMove
	for _, w := range writes {
		if w.insert != nil {
			inserts = append(inserts, w.insert)
		} else {
			moves = append(moves, w.move)
		}
	}
	var statements []statement
	if len(inserts) > 0 {
		statements = insertEntries(inserts)
	}
	if len(moves) > 0 {
		statements = append(statements, moveEntries(moves))
	}
	return statements
}

// withStep is the SQL for the history of the entry e with one more step.
func withStep(at, state, attempt, reason string) string {
	return `CASE WHEN jsonb_array_length(e.steps) < ` + strconv.Itoa(relay.MaxSteps) + ` THEN e.steps ELSE e.steps - 0 END || ` +
		step(at, state, attempt, reason)
}

// step is the SQL for a history of one [relay.Step].
func step(at, state, attempt, reason string) string {
	return `jsonb_build_array(jsonb_build_object('at', ` + at + `, 'state', ` + state +
		`, 'attempt', ` + attempt + `, 'reason', ` + reason + `))`
}

// windowSpans are the times from sending to a window's deadline and to its end, in
// microseconds. Both are -1 for the zero Window.
var windowSpans = column.List[relay.Window]{
	column.Param("to_deadline", column.KindInt, func(w *relay.Window) column.Value { return column.Value{Int: toDeadline(w)} }),
	column.Param("to_end", column.KindInt, func(w *relay.Window) column.Value {
		return column.Value{Int: toDeadline(w) + max(w.Processing.Microseconds(), 0)}
	}),
}

func toDeadline(w *relay.Window) int64 {
	if *w == (relay.Window{}) {
		return -1
	}
	return max(w.Timeout.Microseconds(), 0)
}

// windowColumns turn the spans of a row w into times, or NULLs, as of clock.now.
const windowColumns = `
	CASE WHEN w.to_deadline >= 0 THEN clock.now END AS sent_at,
	clock.now + nullif(w.to_deadline, -1) * interval '1 microsecond' AS deadline,
	clock.now + nullif(w.to_end, -1) * interval '1 microsecond' AS resolve_after`
