package mailbox

import (
	"context"
	"errors"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/lib/filename"
)

const (
	// stagedLife is how long a draft waits for its rename, and a checksum for its file.
	stagedLife = 24 * time.Hour
	// shownFor is how long a file that was taken stays at its path, for clients that check
	// its size. It is short, since a client that finds a file there may skip the next one.
	shownFor = time.Minute
	// MaxStaged bounds a partner's staged files. Their bytes are bounded like its share of the spool.
	MaxStaged = 10_000
)

var (
	errTaken = refuse(wire.ProblemRefused, "the file has been taken as a message, and cannot be renamed or removed; "+
		"to upload under another name first, end that in .part, .partial, .filepart or .tmp, or begin it with a dot")
	errNoRoomToStage = refuse(wire.ProblemTooManyRequests, "too many files wait under temporary names or as checksums: "+
		"rename or remove some, or wait until they expire after a day")
)

func (v view) stage(ctx context.Context, path Path, content *spool.Body, digest exchange.Digest, life time.Duration) (exchange.Staged, error) {
	return v.parts.Exchange.Stage(ctx, exchange.Staged{
		StagedKey: v.stagedKey(path), Kind: path.kind(), Type: path.Type, Name: filename.Clean(path.Name), Size: content.Size(), Digest: digest,
	}, content, life)
}

func (v view) checkRoomToStage(ctx context.Context) error {
	used, err := v.parts.Exchange.Store.StagedUsage(ctx, v.partner, shownFor)
	if err == nil && (used.Count >= MaxStaged || used.Bytes >= v.service.spooled.Share()) {
		return errNoRoomToStage
	}
	return err
}

// Rename gives a draft another path, where it is taken like a file that was written there.
func (p Partner) Rename(ctx context.Context, from, to Path) (Entry, error) {
	if err := p.admitFile(ctx, to); err != nil {
		return Entry{}, err
	}
	draft, err := p.stagedAt(ctx, from)
	switch {
	case err != nil:
		return Entry{}, err
	case draft.Kind != exchange.StagedDraft:
		return Entry{}, refuse(wire.ProblemRefused, "a checksum cannot be renamed: upload it under the other name")
	case from == to:
		return entryOf(draft), nil
	}
	place, room := p.service.uploads.For(p.user), p.spoolShare(p.limits.MaxBody.Bytes())
	if err := place.Add(1); err != nil {
		return Entry{}, err
	}
	defer place.Free()
	defer room.release()
	content, err := p.readDraft(ctx, draft, room)
	if err != nil {
		return Entry{}, err
	}
	entry, err := p.takeFile(ctx, to, content)
	if err == nil {
		// The file is taken, and its client must hear so. A draft that stays expires.
		_ = p.parts.Exchange.Unstage(context.WithoutCancel(ctx), draft)
	}
	return entry, err
}

func (v view) readDraft(ctx context.Context, draft *exchange.Staged, room *spoolShare) (*spool.Body, error) {
	body, err := v.parts.Exchange.OpenStaged(ctx, draft)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	content, err := room.read(body, draft.Size)
	if broken, isBroken := errors.AsType[*spool.ReadError](err); isBroken {
		return nil, broken.Err // it is the hub's store that has failed, not the sender
	}
	return content, err
}

// stagedAt returns the staged file at a path, and else why there is none.
func (v view) stagedAt(ctx context.Context, path Path) (*exchange.Staged, error) {
	if path.kind() == "" {
		_, err := v.sentLately(ctx, path)
		if err == nil {
			err = errTaken
		}
		return nil, err
	}
	file, err := v.parts.Exchange.Store.StagedGet(ctx, v.stagedKey(path))
	if err == nil && file == nil {
		err = exchange.ErrNotFound
	}
	return file, err
}

func (v view) sentLately(ctx context.Context, path Path) (Entry, error) {
	record, err := v.parts.Exchange.Store.MessageSentAs(ctx, v.sentFile(path))
	if err != nil {
		return Entry{}, err
	}
	m := record.Message
	if m == nil || record.Now.Sub(m.ArrivedAt()) > shownFor {
		return Entry{}, exchange.ErrNotFound
	}
	return Entry{Name: m.FileName, Size: m.Size, At: m.ArrivedAt(), ID: m.ID}, nil
}

// Stat returns the staged file at a path, or the message that has come there within the
// last minute. Otherwise the error is exchange.ErrNotFound.
func (p Partner) Stat(ctx context.Context, path Path) (Entry, error) {
	if err := p.admitTo(ctx, path.Type); err != nil {
		return Entry{}, err
	}
	if path.kind() == "" {
		return p.sentLately(ctx, path)
	}
	file, err := p.stagedAt(ctx, path)
	if err != nil {
		return Entry{}, err
	}
	return entryOf(file), nil
}

// Staged returns the partner's staged files of a type, by name.
func (p Partner) Staged(ctx context.Context, messageType string) ([]Entry, error) {
	if err := p.admitTo(ctx, messageType); err != nil {
		return nil, err
	}
	files, err := p.parts.Exchange.Store.StagedList(ctx, p.partner, messageType, MaxStaged)
	entries := make([]Entry, len(files))
	for i := range files {
		entries[i] = entryOf(&files[i])
	}
	return entries, err
}

// Discard removes a staged file. A message cannot be taken back.
func (p Partner) Discard(ctx context.Context, path Path) error {
	if err := p.admitTo(ctx, path.Type); err != nil {
		return err
	}
	return p.discard(ctx, path)
}

func (v view) discard(ctx context.Context, path Path) error {
	file, err := v.stagedAt(ctx, path)
	if err != nil {
		return err
	}
	return v.parts.Exchange.Unstage(ctx, file)
}
