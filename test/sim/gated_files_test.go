package sim

import (
	"context"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store"
)

func (s gatedStore) MessageSentAs(ctx context.Context, file exchange.SentFile) (exchange.Record, error) {
	return ask(ctx, s, reads, "MessageSentAs", short(file.Name), func(ctx context.Context, db store.Store) (exchange.Record, error) {
		return db.MessageSentAs(ctx, file)
	})
}

func (s gatedStore) MessagesErased(ctx context.Context, direction exchange.Direction, afterSeq int64, limit int) ([]exchange.Record, error) {
	return ask(ctx, s, reads, "MessagesErased", string(direction), func(ctx context.Context, db store.Store) ([]exchange.Record, error) {
		return db.MessagesErased(ctx, direction, afterSeq, limit)
	})
}

// StagedExpired passes no gate, since nothing here stages a file.
func (gatedStore) StagedExpired(context.Context, int) ([]exchange.Staged, error) { return nil, nil }
