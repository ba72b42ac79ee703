package sim

import (
	"context"
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/store"
)

func (s gatedStore) ScanNote(ctx context.Context, seq int64, step exchange.ScanStep) error {
	return s.change(ctx, "ScanNote", fmt.Sprint(seq, " ", step.Kind), func(ctx context.Context, db store.Store) error { return db.ScanNote(ctx, seq, step) })
}

func (s gatedStore) ScanSteps(ctx context.Context, seq int64) ([]exchange.ScanStep, error) {
	return ask(ctx, s, reads, "ScanSteps", fmt.Sprint(seq), func(ctx context.Context, db store.Store) ([]exchange.ScanStep, error) {
		return db.ScanSteps(ctx, seq)
	})
}

func (s gatedStore) ScansOverdue(ctx context.Context, age time.Duration, after exchange.OverdueScan, limit int) ([]exchange.OverdueScan, error) {
	return ask(ctx, s, reads, "ScansOverdue", "", func(ctx context.Context, db store.Store) ([]exchange.OverdueScan, error) {
		return db.ScansOverdue(ctx, age, after, limit)
	})
}

func (s gatedStore) ParkedStepsPurge(ctx context.Context, age time.Duration, limit int) (int, error) {
	return ask(ctx, s, writes, "ParkedStepsPurge", "", func(ctx context.Context, db store.Store) (int, error) { return db.ParkedStepsPurge(ctx, age, limit) })
}
