package exchange

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/google/uuid"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/lib/chore"
)

// object is where a draft's bytes are kept. The bucket of outbound messages serves
// nothing without a row, and no scanner reports on it.
func (s *Staged) object() blob.Key { return Key{Outbound, s.ID}.Object(s.Partner) }

// Stage stores a file for all nodes, in place of any other at its key, and returns it
// with its ID. Content is needed only for a draft.
func (x *Exchange) Stage(ctx context.Context, file Staged, content blob.Content, life time.Duration) (Staged, error) {
	file.ID, file.At = MessageID(uuid.NewString()), time.Now()
	replaced, err := x.Store.StagedGet(ctx, file.StagedKey)
	if err != nil {
		return file, err
	}
	// An object that gets no row, or loses it in a race, goes with the sweep.
	if file.Kind == StagedDraft {
		if _, err := x.Blobs.Create(ctx, file.object(), content, blob.Attributes{ContentType: "application/octet-stream"}); err != nil {
			return file, fmt.Errorf("store the file: %w", err)
		}
	}
	if err := x.Store.StagedPut(ctx, file, life); err != nil {
		return file, err
	}
	if replaced != nil {
		x.dropObject(ctx, replaced)
	}
	return file, nil
}

// OpenStaged opens a draft. As with a Payload, reading fails before the last byte if it was altered.
func (x *Exchange) OpenStaged(ctx context.Context, draft *Staged) (io.ReadCloser, error) {
	body, info, err := x.Blobs.Open(ctx, draft.object())
	if err != nil {
		return nil, notFound(err)
	}
	checked, err := verify(body, info.Size, &Claim{Digest: draft.Digest, Size: draft.Size})
	if err != nil {
		return nil, errors.Join(err, body.Close())
	}
	return checked, nil
}

// Unstage deletes a staged file, unless another has taken its place. The object goes first:
// one that a crash left without its row would keep the bytes of a message past their erasure.
func (x *Exchange) Unstage(ctx context.Context, file *Staged) error {
	x.dropObject(ctx, file)
	return x.Store.StagedDelete(ctx, *file)
}

// dropObject only logs a failure, so that the row can go all the same. The sweep takes the object.
func (x *Exchange) dropObject(ctx context.Context, file *Staged) {
	if file.Kind != StagedDraft {
		return
	}
	if err := x.Blobs.Delete(ctx, file.object()); err != nil {
		x.Log.Warn("a temporary file could not be deleted, and stays until it expires", "bpId", file.Partner, "error", err)
	}
}

func (x *Exchange) expireStaged(ctx context.Context) error {
	_, err := chore.InBatches(ctx, expiryBatch, func() (int, error) {
		files, err := x.Store.StagedExpired(ctx, expiryBatch)
		if err != nil {
			return 0, err
		}
		return len(files), chore.Each(files, overdueWidth, func(_ int, file Staged) error {
			if file.Kind == StagedDraft { // its partner may think that it has sent the file
				x.Log.Warn("a file under a temporary name was never renamed, and has expired", "bpId", file.Partner, "messageType", file.Type, "fileName", file.Name, "size", file.Size)
			}
			return x.Unstage(ctx, &file)
		})
	})
	return err
}
