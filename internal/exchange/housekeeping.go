package exchange

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/chore"
)

const (
	day         = 24 * time.Hour
	expiryBatch = 250
	// cursorLife lets a partner who collects once a year keep its place.
	cursorLife = 400 * day
	// cleanupEvery bounds the rounds that faults ask for. Each looks at every file.
	cleanupEvery = time.Minute
)

// PayloadLife is how long a payload is kept under a retention.
func PayloadLife(retention time.Duration) time.Duration { return retention + day }

// Expired reports whether a record's message is past its retention, so that its
// object may be gone although its row is still there.
func (x *Exchange) Expired(record Record) bool {
	return record.Now.Sub(record.Message.StoredAt) > x.Retention
}

// CleanUpSoon asks for housekeeping before its hour, because the disk is full or may be.
func (x *Exchange) CleanUpSoon() { x.cleanupLimit.Do(x.cleanup.Fire) }

// KeepHouse deletes what has expired: outbound rows, then objects, then inbound
// rows. So a listed message has its object, and an object its verdict.
func (x *Exchange) KeepHouse(ctx context.Context) error {
	outbound, rowsErr := x.expire(ctx, Outbound, x.Retention)
	// On a full disk a row cannot be deleted until some files have been. Their
	// rows, a day past their retention, are then listed for a moment longer.
	objects, sweepErr := x.Blobs.Sweep(ctx, PayloadLife(x.Retention))
	if rowsErr != nil {
		more, err := x.expire(ctx, Outbound, x.Retention)
		outbound += more
		if err != nil {
			return errors.Join(fmt.Errorf("expire outbound messages: %w", err), sweepErr)
		}
	}
	inbound, err := x.expire(ctx, Inbound, x.Retention+2*day)
	if outbound+objects+inbound > 0 {
		x.Log.Info("expired messages were deleted", "outbound", outbound, "objects", objects, "inbound", inbound)
	}
	errs := []error{sweepErr, err}
	for _, purge := range []func() (int, error){
		func() (int, error) { return x.Store.ClaimsPurge(ctx, Outbound, x.Retention+2*day, expiryBatch) },
		func() (int, error) { return x.Store.ClaimsPurge(ctx, Inbound, x.Retention+2*day, expiryBatch) },
		func() (int, error) { return x.Store.CursorsPurge(ctx, cursorLife, expiryBatch) },
		func() (int, error) { return x.purgeRecords(ctx, Outbound) },
		func() (int, error) { return x.purgeRecords(ctx, Inbound) },
	} {
		_, err := chore.InBatches(ctx, expiryBatch, purge)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// purgeRecords goes by the present RecordRetention. Without one it purges nothing:
// a config that has lost the key must not destroy what was kept for a dispute.
func (x *Exchange) purgeRecords(ctx context.Context, direction Direction) (int, error) {
	if x.RecordRetention == 0 {
		return 0, nil
	}
	return x.Store.RecordsPurge(ctx, direction, x.RecordRetention, expiryBatch)
}

func (x *Exchange) expire(ctx context.Context, direction Direction, age time.Duration) (deleted int, err error) {
	var afterSeq int64
	_, err = chore.InBatches(ctx, expiryBatch, func() (int, error) {
		records, err := x.Store.MessagesExpired(ctx, direction, age, afterSeq, expiryBatch)
		if err != nil || len(records) == 0 {
			return 0, err
		}
		afterSeq = records[len(records)-1].Message.Seq
		expiries, err := x.expiries(ctx, records, age)
		if err != nil || len(expiries) == 0 {
			return len(records), err
		}
		n, err := x.Store.MessagesDelete(ctx, age, expiries)
		deleted += n
		x.Announced.Fire()
		return len(records), err
	})
	return deleted, err
}

func (x *Exchange) expiries(ctx context.Context, records []Record, age time.Duration) ([]Expiry, error) {
	expiries := make([]Expiry, 0, len(records))
	for _, record := range records {
		m := record.Message
		expiry := Expiry{Message: *m, Expect: record.version(), KeepRecord: x.RecordRetention > 0}
		if m.Direction == Inbound {
			if record.Now.Sub(m.ArrivedAt()) <= age {
				continue // without its row, a file that its sender keeps sending would count again
			}
			if _, err := x.Blobs.Stat(ctx, m.Object()); err == nil {
				continue // the bucket is late, and the verdict must outlive the object
			} else if !errors.Is(err, blob.ErrNotFound) {
				return nil, err
			}
		} else if record.Claim != nil && !record.Claim.Adopted {
			// MES kept no record of downloads, so its messages may well have been collected.
			expiry.Event = m.announce(wire.EventMessageExpired)
		}
		expiries = append(expiries, expiry)
	}
	return expiries, nil
}
