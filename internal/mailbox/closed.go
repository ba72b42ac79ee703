package mailbox

import (
	"context"
	"io"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
)

// takeFile stores a file that has been closed at a path, or renamed to it. Neither says that it is whole.
func (v view) takeFile(ctx context.Context, path Path, content *spool.Body) (Entry, error) {
	switch path.kind() {
	case exchange.StagedDraft:
		draft, err := v.stage(ctx, path, content, content.SHA256(), stagedLife)
		return entryOf(&draft), err
	case exchange.StagedChecksum:
		return v.takeChecksum(ctx, path, content)
	}
	stored, err := v.takeMessage(ctx, path, content)
	v.noteOutcome(ctx, stored, err)
	if err != nil {
		return Entry{}, err
	}
	return Entry{Name: stored.Message.FileName, Size: content.Size(), At: time.Now(), ID: stored.Message.ID, Repeated: stored.Earlier != nil}, nil
}

// takeMessage and takeChecksum each store their own file, and then look for the other.
// So if the two come at once, on any nodes, at least one finds both.
func (v view) takeMessage(ctx context.Context, path Path, content *spool.Body) (Stored, error) {
	m, wholeness := v.messageAt(path), v.parts.Routes.OfClosedFile(path.Type, v.partner)
	if wholeness != exchange.Unproven {
		return v.storeFile(ctx, m, content, wholeness)
	}
	checksum, err := v.checksumFor(ctx, path, content)
	if err != nil {
		return Stored{}, err
	}
	if checksum != nil || endsByItself(m.FileName, content) {
		wholeness = exchange.Whole
	}
	stored, err := v.storeFile(ctx, m, content, wholeness)
	if err == nil && wholeness == exchange.Unproven {
		if checksum, err = v.checksumFor(ctx, path, content); checksum != nil {
			_, err = v.parts.Exchange.ProveWhole(ctx, v.sentFile(path), checksum.Digest)
		}
	}
	if err == nil && checksum != nil {
		v.retire(ctx, checksum)
	}
	return stored, err
}

// checksumFor returns the checksum beside a path if it is that of the content, and else nil.
func (v view) checksumFor(ctx context.Context, path Path, content *spool.Body) (*exchange.Staged, error) {
	checksum, err := v.parts.Exchange.Store.StagedGet(ctx, v.stagedKey(path.checksum()))
	if err != nil || checksum == nil || checksum.Kind != exchange.StagedChecksum || checksum.Digest != content.SHA256() {
		return nil, err
	}
	return checksum, nil
}

func (v view) takeChecksum(ctx context.Context, path Path, content *spool.Body) (Entry, error) {
	if content.Size() > maxChecksum {
		return Entry{}, TooLarge(maxChecksum)
	}
	text, err := io.ReadAll(content.Reader())
	if err != nil {
		return Entry{}, err
	}
	file := v.sentFile(path.checked())
	digest, err := parseChecksum(text, file.Name)
	if err != nil {
		return Entry{}, err
	}
	life := stagedLife
	if v.parts.Routes.OfClosedFile(path.Type, v.partner) != exchange.Unproven {
		life = shownFor // no file will ask for it
	}
	checksum, err := v.stage(ctx, path, content, digest, life)
	if err != nil {
		return Entry{}, err
	}
	matches, err := v.parts.Exchange.ProveWhole(ctx, file, digest)
	if err != nil {
		return Entry{}, err
	}
	if matches {
		v.retire(ctx, &checksum)
	}
	return entryOf(&checksum), nil
}

// retire lets a checksum go that has done its work, once its client has had time to look at it.
func (v view) retire(ctx context.Context, checksum *exchange.Staged) {
	_ = v.parts.Exchange.Store.StagedShorten(ctx, *checksum, shownFor) // or else it goes after stagedLife
}
