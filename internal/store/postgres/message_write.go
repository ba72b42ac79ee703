package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/groupcommit"
	"github.com/waybill/waybill/internal/store/schema"
)

// lockID names an advisory lock that ends with its transaction.
type lockID = int64

// lock derives an id. Every node must derive the same one, in every release.
// Two names that share an id only wait for each other.
func (s schemaName) lock(kind, name string) lockID {
	hash := fnv.New64a()
	fmt.Fprint(hash, "waybill\x00", string(s), "\x00", kind, "\x00", name)
	return lockID(hash.Sum64())
}

// messageLock guards both directions' claims and rows of one id, present or
// not, and the order of its events.
func (s *Store) messageLock(id exchange.MessageID) lockID {
	return s.primary.schema.lock("message", string(id))
}

// partnerLock is held from before an outbound insert draws its sequence number
// until the commit, so that a poller cannot skip a message that is yet to show.
func (s *Store) partnerLock(id exchange.PartnerID) lockID {
	return s.primary.schema.lock("partner", string(id))
}

// messageWrite is one statement of a batch, which says whether its guard held.
type messageWrite struct {
	locks []lockID
	// direction and seq name the existing row that it locks, if any.
	direction exchange.Direction
	seq       int64
	statement statement
	applied   bool
}

// messageStatements takes all advisory locks and then the rows, each in one
// order for all nodes, so that batches cannot deadlock.
func messageStatements(writes []*messageWrite) []statement {
	writes = slices.Clone(writes)
	slices.SortStableFunc(writes, func(a, b *messageWrite) int {
		return cmp.Or(cmp.Compare(a.direction, b.direction), cmp.Compare(a.seq, b.seq))
	})
	var locks []lockID
	statements := make([]statement, 1, 1+len(writes))
	for _, w := range writes {
		locks = append(locks, w.locks...)
		statements = append(statements, w.statement.into(&w.applied))
	}
	slices.Sort(locks)
	statements[0] = query(`SELECT count(pg_advisory_xact_lock(id)) FROM unnest($1::bigint[]) id`, slices.Compact(locks))
	statements[0].waitsForLocks = true
	return statements
}

func (s *Store) commitMessages(writes []*messageWrite, errs []error) {
	commitBatch(s.primary, writes, errs, messageStatements)
}

func (s *Store) submitMessage(ctx context.Context, w *messageWrite) error {
	if err := submit(ctx, s.primary, s.messages.Submit, w); err != nil || !w.applied {
		return cmp.Or(err, exchange.ErrStale)
	}
	return nil
}

// MessageWrite implements [exchange.Store].
func (s *Store) MessageWrite(ctx context.Context, write exchange.Write) error {
	w, err := s.messageWrite(write)
	if err != nil {
		return err
	}
	return s.submitMessage(ctx, w)
}

// putArguments are named as waybill_message_put names its parameters. It knows by
// their NULLs that a write has no claim, or no row.
var putArguments = slices.Concat(
	column.List[exchange.Write]{
		column.Name("key_direction", func(w *exchange.Write) *exchange.Direction { return &w.Key.Direction }),
		column.Name("key_id", func(w *exchange.Write) *exchange.MessageID { return &w.Key.ID }),
		column.Int("expect_version", func(w *exchange.Write) *exchange.Version { return &w.Expect }),
		column.Name("expect_status", func(w *exchange.Write) *exchange.ScanStatus { return &w.ExpectStatus }),
		column.Bool("renew", func(w *exchange.Write) *bool { return &w.Renew }),
		column.Bool("erase", func(w *exchange.Write) *bool { return &w.Erase }),
	},
	prefixed("new_", column.Within(func(w *exchange.Write) *exchange.Claim { return w.Claim }, schema.Claim...)),
	prefixed("row_", column.Within(func(w *exchange.Write) *exchange.Message { return w.Message }, slices.Concat(
		schema.Inbound.Given(), schema.Outbound.Pick("seq", "topic", "group_id", "metadata"),
		column.List[exchange.Message]{schema.Inbound.Named("stored_at").OrNull()})...)),
)

func prefixed(prefix string, columns column.List[exchange.Write]) column.List[exchange.Write] {
	shortened := map[string]string{"partner_reference": "reference", "group_id": "group"}
	for i, c := range columns {
		columns[i].Name = prefix + cmp.Or(shortened[c.Name], c.Name)
	}
	return columns
}

var putMessageSQL = `SELECT {schema}.waybill_message_put(event_id => $1, event_body => $2, audit => $3, ` +
	numbered(putArguments, 4, func(c column.Spec, sent string) string { return c.Name + " => " + stored(c, sent) }) + `)`

func (s *Store) messageWrite(write exchange.Write) (*messageWrite, error) {
	if write.Claim == nil && write.Expect != 0 || write.Claim != nil && write.Claim.Version == 0 {
		return nil, errors.New("a write that expects or brings a claim needs a claim with a version")
	}
	announce, err := eventArgs(write.Event)
	if err != nil {
		return nil, err
	}
	w := &messageWrite{locks: []lockID{s.messageLock(write.Key.ID)}, direction: write.Key.Direction}
	if m := write.Message; m != nil {
		w.seq = m.Seq
		if m.Seq == 0 && write.Key.Direction == exchange.Outbound {
			w.locks = append(w.locks, s.partnerLock(m.Partner))
		}
		if m.Metadata != nil && len(m.Metadata) == 0 {
			write.Message = new(*m)
			write.Message.Metadata = nil // MES has NULL for none
		}
	}
	write.Claim = groupcommit.Clone(write.Claim) // an argument points into its digest
	args := appendArguments(append(announce, auditArray(write.Audit)), putArguments, &write)
	w.statement = withScanStep(query(putMessageSQL, args...), w.seq, write.Step)
	return w, nil
}

// auditArray is an entry in the order in which the function reads it, or NULL for none.
func auditArray(e *audit.Entry) []string {
	if e == nil {
		return nil
	}
	return []string{printable(e.Actor), printable(e.Action), printable(e.Subject), printable(e.Reason), printable(e.Detail)}
}

// eventArgs returns an event's message id and body, or two NULLs.
func eventArgs(e *wire.Event) ([]any, error) {
	if e == nil {
		return make([]any, 2), nil
	}
	body, err := json.Marshal(e)
	if err != nil {
		return nil, fmt.Errorf("encode the event: %w", err)
	}
	return []any{e.MessageID, string(body)}, nil
}

// MessageCollected implements [exchange.Store].
func (s *Store) MessageCollected(ctx context.Context, direction exchange.Direction, seq int64, by string) error {
	return s.submitMessage(ctx, &messageWrite{direction: direction, seq: seq, statement: query(tableOf(direction).sql(`
		WITH collected AS (
			UPDATE {table} SET waybill_collected_at = clock_timestamp(), waybill_collected_by = nullif($2::text, '')
			WHERE "sequenceId" = $1::bigint AND waybill_collected_at IS NULL
		)
		SELECT true`), seq, printable(by))})
}

// MessageAck implements [exchange.Store].
func (s *Store) MessageAck(ctx context.Context, seq int64, acknowledged wire.Event) error {
	announce, err := eventArgs(&acknowledged)
	if err != nil {
		return err
	}
	return s.submitMessage(ctx, &messageWrite{
		locks:     []lockID{s.messageLock(acknowledged.MessageID)},
		direction: exchange.Outbound,
		seq:       seq,
		// num_nulls keeps the planner off the index of unacknowledged rows.
		statement: query(outbound.sql(`
			WITH acked AS (
				UPDATE {table} SET waybill_acked_at = clock_timestamp()
				WHERE "sequenceId" = $3::bigint AND num_nulls(waybill_acked_at) = 1 RETURNING 1
			), announced AS (
				INSERT INTO {schema}.waybill_events (message_id, body) SELECT $1::text, $2::json FROM acked
			)
			SELECT EXISTS (SELECT FROM {table} WHERE "sequenceId" = $3::bigint)`), append(announce, seq)...),
	})
}
