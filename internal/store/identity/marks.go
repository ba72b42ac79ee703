package identity

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/waybill/waybill/internal/exchange/blob"
)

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
	text, err := json.Marshal(mark)
	if err != nil {
		return err
	}
	for _, bucket := range to {
		if err := write(ctx, bucket, append(text, '\n')); err != nil && !errors.Is(err, blob.ErrExists) {
			return fmt.Errorf("write the store's id beside the payloads: %w", err)
		}
	}
	return nil
}
