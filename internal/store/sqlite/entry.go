package sqlite

import (
	"cmp"
	"context"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/schema"
)

var (
	entryClass   = schema.EntryClass("status")
	entryColumns = schema.Entry.Computing(column.SQL{"outcome": entryClass})

	// entries have neither headers nor bodies.
	entries         = reading(entryColumns)
	answeredEntries = reading(entryColumns, schema.EntryAnswer)
	wholeEntries    = reading(entryColumns, schema.EntryAnswer, schema.EntryRequest)

	entrySteps = reading(schema.EntryStep)
	insertStep = writing(`INSERT INTO entry_step (seq, number, at, {columns}) VALUES (?, ?, @now, {values})`, schema.EntryStep.Given())
)

// EntryGet implements relay.Store.
func (s *Store) EntryGet(ctx context.Context, guid relay.GUID) (relay.Entry, error) {
	found, err := wholeEntries.read(ctx, s,
		`FROM entry LEFT JOIN entry_answer USING (seq) LEFT JOIN entry_request USING (seq) WHERE guid = ?`, guid)
	if len(found) == 0 {
		return relay.Entry{}, cmp.Or(err, relay.ErrNotFound)
	}
	return found[0], nil
}

// EntrySteps implements relay.Store.
func (s *Store) EntrySteps(ctx context.Context, seq int64) ([]relay.Step, error) {
	return entrySteps.read(ctx, s, `FROM entry_step WHERE seq = ? ORDER BY number`, seq)
}

// addStep extends an entry's history, and keeps it within its bound.
func (c *conn) addStep(seq int64, state relay.State, attempt int, reason string) {
	number := c.number(`SELECT max(number) FROM entry_step WHERE seq = ?`, seq) + 1
	insertStep.exec(c, &relay.Step{State: state, Attempt: attempt, Reason: reason}, seq, number)
	if number > relay.MaxSteps {
		c.exec(`DELETE FROM entry_step WHERE seq = ? AND number <= ?`, seq, number-relay.MaxSteps)
	}
}
