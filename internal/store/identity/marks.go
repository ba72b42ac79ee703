package identity

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// marksTimeout leaves time to look for every one of the newest messages.
const marksTimeout = 20 * time.Second

var buckets = []blob.Bucket{blob.Partner, blob.Internal}

// ReadMarks returns the mark of each bucket that has one.
func ReadMarks(ctx context.Context, payloads blob.Marker) (map[blob.Bucket]Mark, error) {
	marks := map[blob.Bucket]Mark{}
	for _, bucket := range []blob.Bucket{blob.Internal, blob.Partner} {
		switch mark, err := readMark(ctx, payloads, bucket); {
		case err == nil:
			marks[bucket] = mark
		case bucket == blob.Partner && errors.Is(err, blob.ErrDenied):
			// GuardDuty's bucket policy denies every object that it has not called
			// clean. The other bucket then speaks for both.
			if mark, marked := marks[blob.Internal]; marked {
				marks[bucket] = mark
			}
		case !errors.Is(err, blob.ErrNotFound):
			return nil, err
		}
	}
	return marks, nil
}

func readMark(ctx context.Context, payloads blob.Marker, bucket blob.Bucket) (mark Mark, err error) {
	text, err := payloads.MarkGet(ctx, bucket)
	if err != nil {
		return Mark{}, err
	}
	if json.Unmarshal(text, &mark) != nil || mark.ID == "" {
		return Mark{}, fmt.Errorf("%s among the %s payloads is damaged: delete it, and the hub writes it again", blob.MarkName, bucket)
	}
	return mark, nil
}

// CreateMarks gives the mark to each bucket that has none. Read them again to
// learn whose they are.
func CreateMarks(ctx context.Context, payloads blob.Marker, mark Mark) error {
	return writeMarks(ctx, payloads.MarkCreate, mark, buckets)
}

// ReplaceMarks gives the mark to both buckets, one after the other.
func ReplaceMarks(ctx context.Context, payloads blob.Marker, mark Mark) error {
	return writeMarks(ctx, payloads.MarkReplace, mark, buckets)
}

func writeMarks(ctx context.Context, write func(context.Context, blob.Bucket, []byte) error, mark Mark, to []blob.Bucket) error {
	text, _ := json.Marshal(mark) // it holds only texts
	for _, bucket := range to {
		if err := write(ctx, bucket, append(text, '\n')); err != nil && !errors.Is(err, blob.ErrExists) {
			return fmt.Errorf("write the store's id beside the payloads: %w", err)
		}
	}
	return nil
}

// updateMarks checks the payloads' marks, and writes those that are merely missing.
func (g *Guard) updateMarks(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, marksTimeout)
	defer cancel()
	payloads, names := g.payloadStore, g.names
	marks, err := ReadMarks(ctx, payloads.Store)
	if err != nil {
		return err
	}
	mark := Mark{ID: g.id}
	if marks[buckets[0]] == mark && marks[buckets[1]] == mark {
		g.publish(&g.payloads, nil)
		return nil
	}
	seen, err := g.check(ctx)
	if err != nil || seen.state.ID != g.id || seen.state.Phase != InUse {
		return err // only the hub's own database can tell whose payloads these are
	}
	without := unmarked(marks, g.id)
	found := checkMarks(marks, g.id, seen.state.Former, names)
	if found == nil {
		newest, err := g.options.Store.IdentityNewest(ctx)
		if err == nil {
			found, err = payloads.checkUnmarked(ctx, newest, without, names)
		}
		if err != nil {
			return fmt.Errorf("look for the newest messages' payloads: %w", err)
		}
	}
	g.publish(&g.payloads, found)
	if found != nil {
		return nil
	}
	var errs []error
	for i, bucket := range without {
		write := payloads.Store.MarkCreate
		if _, former := marks[bucket]; former {
			write = payloads.Store.MarkReplace
		}
		errs = append(errs, writeMarks(ctx, write, mark, without[i:i+1]))
	}
	if err = errors.Join(errs...); err == nil {
		g.options.Log.Info("the store's id was written beside the payloads", "store", g.id)
	}
	return err
}
