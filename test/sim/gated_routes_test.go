package sim

import (
	"context"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store"
)

func (s gatedStore) MessagesAssigned(ctx context.Context, afterSeq int64, limit int) ([]exchange.Record, error) {
	return ask(ctx, s, reads, "MessagesAssigned", "", func(ctx context.Context, db store.Store) ([]exchange.Record, error) {
		return db.MessagesAssigned(ctx, afterSeq, limit)
	})
}

func (s gatedStore) MessageRouted(ctx context.Context, seq int64) error {
	return s.change(ctx, "MessageRouted", "", func(ctx context.Context, db store.Store) error { return db.MessageRouted(ctx, seq) })
}
