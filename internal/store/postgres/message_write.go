package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox/event"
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
// until the commit, so that a poller cannot pass a message that is yet to show.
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
	statements[0].takesTurn = true
	return statements
}

func (s *Store) commitMessages(writes []*messageWrite, errs []error) {
	commitBatch(s.primary, writes, errs, messageStatements)
}

func (s *Store) submitMessage(ctx context.Context, w *messageWrite) error {
	if err := submit(ctx, s.primary, s.messages, w); err != nil {
		return err
	}
	if !w.applied {
		return exchange.ErrStale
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
	}
	w.statement = query(`SELECT {schema}.waybill_message_put($1, $2, $3,
		$4, $5, $6, $7, $8, $9, $10, $11,
		$12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29,
		$30, $31, $32)`,
		slices.Concat(
			[]any{string(write.Key.Direction), string(write.Key.ID), int64(write.Expect)},
			claimArgs(write.Claim), rowArgs(write), announce, []any{auditFields(write.Audit)})...)
	w.statement = withScanStep(w.statement, w.seq, write.Step)
	return w, nil
}

func claimArgs(claim *exchange.Claim) []any {
	if claim == nil {
		return make([]any, 8)
	}
	c := *claim // the batch may outlive the call
	return []any{int64(c.Version), string(c.Owner), c.Digest[:], c.Size, c.Stored, c.Adopted, string(c.ETag), c.TraceParent}
}

func rowArgs(write exchange.Write) []any {
	m := write.Message
	if m == nil {
		return make([]any, 18)
	}
	var metadata, route []byte
	if m.Route != nil {
		route, _ = json.Marshal(m.Route) // it holds only strings
	}
	if len(m.Metadata) > 0 {
		metadata, _ = json.Marshal(m.Metadata) // a map of strings always encodes
	}
	return []any{
		m.Seq, string(write.ExpectStatus), write.Renew, zeronull.Timestamptz(m.StoredAt),
		string(m.Partner), m.Type, m.ContentType, m.PartnerTopic, m.PartnerReference,
		m.Size, string(m.Status), printable(m.ScanReason),
		m.Topic, m.Group, nullable(metadata),
		m.TypeParameters, nullable(route), m.RouteClosed,
	}
}

// nullable passes JSON as text, and none as NULL.
func nullable(encoded []byte) *string {
	if encoded == nil {
		return nil
	}
	return new(string(encoded))
}

// eventArgs returns an event's message id and body, or two NULLs.
func eventArgs(e *event.Event) ([]any, error) {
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
func (s *Store) MessageCollected(ctx context.Context, direction exchange.Direction, seq int64) error {
	return s.submitMessage(ctx, &messageWrite{direction: direction, seq: seq, statement: query(tableOf(direction).sql(`
		WITH collected AS (
			UPDATE {table} SET waybill_collected_at = clock_timestamp()
			WHERE "sequenceId" = $1::bigint AND waybill_collected_at IS NULL
		)
		SELECT true`), seq)})
}

// MessageAck implements [exchange.Store].
func (s *Store) MessageAck(ctx context.Context, seq int64, acknowledged event.Event) error {
	announce, err := eventArgs(&acknowledged)
	if err != nil {
		return err
	}
	return s.submitMessage(ctx, &messageWrite{
		locks:     []lockID{s.messageLock(exchange.MessageID(acknowledged.MessageID))},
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
