package sqlite

import (
	"context"
	"errors"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store/column"
	"github.com/waybill/waybill/internal/store/identity"
	"github.com/waybill/waybill/internal/store/schema"
)

var _ identity.Store = (*Store)(nil)

// extent names only tables that every release has.
const extent = `((SELECT coalesce(sum(seq), 0) FROM sqlite_sequence WHERE name IN ('inbound', 'outbound', 'event', 'audit'))
	+ (SELECT coalesce(max(seq), 0) FROM entry))`

var identityState = reading(schema.Identity.Computing(column.SQL{"counter": `(SELECT counter FROM progress WHERE node = ?)`}))

func (c *conn) identity(node identity.NodeID) identity.State {
	if state := identityState.first(c, `FROM store`, node); state != nil {
		return *state
	}
	c.fail(errors.New("the table store has lost its row; restore a backup"))
	return identity.State{}
}

// IdentityGet implements identity.Store.
func (s *Store) IdentityGet(ctx context.Context, node identity.NodeID) (identity.State, error) {
	if err := s.file.checkFully(); err != nil {
		return identity.State{}, err
	}
	return readResult(ctx, s, func(c *conn) identity.State { return c.identity(node) })
}

// IdentityExtent implements identity.Store.
func (s *Store) IdentityExtent(ctx context.Context) (int64, error) {
	return readResult(ctx, s, func(c *conn) int64 { return c.number(`SELECT ` + extent) })
}

// IdentityNewest implements identity.Store.
func (s *Store) IdentityNewest(ctx context.Context) ([]identity.Message, error) {
	return readResult(ctx, s, (*conn).newestMessages)
}

// newestMessages knows an erased message by its claim, since the file may not be migrated yet.
func (c *conn) newestMessages() (newest []identity.Message) {
	for _, direction := range []exchange.Direction{exchange.Inbound, exchange.Outbound} {
		newest = append(newest, list(c, func(r *row) identity.Message {
			key, partner := exchange.Key{Direction: direction, ID: exchange.MessageID(r.text())}, exchange.PartnerID(r.text())
			return identity.Message{Object: key.Object(partner), Age: c.now.since(r.instant())}
		}, `SELECT id, partner, stored_at FROM (SELECT * FROM `+string(direction)+` ORDER BY seq DESC`+limitClause+`) AS m
			WHERE NOT EXISTS (SELECT 1 FROM claim WHERE direction = ? AND id = m.id AND NOT stored) ORDER BY seq DESC`, identity.NewestMessages, direction)...)
	}
	return newest
}

// IdentityClaim implements identity.Store.
func (s *Store) IdentityClaim(ctx context.Context, id, former identity.ID) error {
	return s.update(ctx, nil, `UPDATE store SET id = ?, former = ?, began_empty = (`+extent+` = 0) WHERE id = ''`, id, former)
}

// IdentityMark implements identity.Store.
func (s *Store) IdentityMark(ctx context.Context, from, to identity.Mark) error {
	return s.update(ctx, identity.ErrStale,
		`UPDATE store SET id = ?, phase = ?, move = ? WHERE id = ? AND phase = ? AND move = ?`,
		to.ID, to.Phase, to.Move, from.ID, from.Phase, from.Move)
}

// IdentityBehind implements identity.Store.
func (s *Store) IdentityBehind(ctx context.Context, epoch int64, finding string, lastSeen identity.Progress) error {
	return s.update(ctx, identity.ErrStale,
		`UPDATE store SET behind = coalesce(nullif(behind, ''), ?), last_seen = coalesce(nullif(last_seen, 0), ?)
		WHERE epoch = ?`, finding, lastSeen, epoch)
}

// IdentityRenew implements identity.Store.
func (s *Store) IdentityRenew(ctx context.Context, renewal identity.Renewal) error {
	return s.writeAudited(ctx, renewal.Audit, func(c *conn) {
		c.exec(`UPDATE store SET epoch = max(epoch + 1, ?), behind = '', last_seen = 0, began_empty = 0,
			former = coalesce(nullif(?, ''), former)`, c.now, renewal.Former)
		c.exec(`DELETE FROM progress`)
	})
}

// ProgressAdvance implements identity.Store.
func (s *Store) ProgressAdvance(ctx context.Context, note identity.Note) (identity.Progress, error) {
	return writeResult(ctx, s, func(c *conn) (identity.Progress, error) {
		state := c.identity(note.Node)
		if state.ID != note.ID || state.Epoch != note.Epoch || state.Progress < note.Progress || state.Behind != "" {
			return 0, identity.ErrStale
		}
		raised := max(state.Progress+1, identity.Progress(c.now))
		c.exec(`INSERT INTO progress (node, counter) VALUES (?, ?) ON CONFLICT DO UPDATE SET counter = excluded.counter`, note.Node, raised)
		if state.Progress == 0 { // only a new node makes the table grow
			c.exec(`DELETE FROM progress WHERE counter < ?`, ago(identity.ProgressLife))
		}
		return raised, nil
	})
}
