package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/waybill/waybill/internal/encryption"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/blob/disk"
	"github.com/waybill/waybill/internal/exchange/blob/s3"
	"github.com/waybill/waybill/internal/store/identity"
)

// buckets is how many marks a payload store has.
const buckets = 2

// payloadStore is where a hub's payloads are, or are to be.
type payloadStore interface {
	fmt.Stringer
	// marks changes nothing, and neither does checkEmpty, which ignores marks.
	marks(ctx context.Context) (map[blob.Bucket]identity.Mark, error)
	checkEmpty(ctx context.Context) error
	// open prepares the store as a hub's start does. The keys are to read back what is written.
	open(ctx context.Context, keys *encryption.Ring) (store blob.Marked, release func(), err error)
}

// s3Buckets are the buckets that a config names.
type s3Buckets s3.Options

func (s3Buckets) String() string { return "the buckets of storage.s3" }

func (b s3Buckets) marks(ctx context.Context) (map[blob.Bucket]identity.Mark, error) {
	store, err := s3.At(ctx, s3.Options(b))
	if err != nil {
		return nil, err
	}
	defer store.Close()
	if err := store.Check(ctx); err != nil {
		return nil, fmt.Errorf("storage.s3: %w", err)
	}
	return identity.ReadMarks(ctx, store)
}

func (b s3Buckets) checkEmpty(ctx context.Context) error {
	err := s3.CheckEmpty(ctx, s3.Options(b), blob.MarkName)
	if _, used := errors.AsType[*s3.NotEmptyError](err); used {
		return fmt.Errorf("%w; name empty buckets", err)
	}
	return err
}

func (b s3Buckets) open(ctx context.Context, _ *encryption.Ring) (blob.Marked, func(), error) {
	store, err := s3.Open(ctx, s3.Options(b))
	if err != nil {
		return nil, nil, fmt.Errorf("storage.s3: %w", err)
	}
	return store, store.Close, nil
}

// diskFolder is the path of a data folder's payloads.
type diskFolder string

func (f diskFolder) String() string { return string(f) }

func (f diskFolder) marks(ctx context.Context) (map[blob.Bucket]identity.Mark, error) {
	return identity.ReadMarks(ctx, disk.At(string(f)))
}

func (f diskFolder) count(ctx context.Context) (int64, error) {
	return disk.Reader{Dir: string(f)}.Count(ctx)
}

func (f diskFolder) checkEmpty(ctx context.Context) error {
	if files, err := f.count(ctx); err != nil || files > 0 {
		return cmp.Or(err, fmt.Errorf("the config's data folder is not empty: %s holds payloads; name an empty folder", f))
	}
	return nil
}

func (f diskFolder) open(_ context.Context, keys *encryption.Ring) (blob.Marked, func(), error) {
	store, err := disk.OpenMirror(string(f), keys)
	return store, func() {}, err
}

// mark gives the folder's buckets a mark, whatever they had.
func (f diskFolder) mark(ctx context.Context, mark identity.Mark) error {
	return identity.ReplaceMarks(ctx, disk.At(string(f)), mark)
}

// checkFilledPayloads refuses a payload store that is not this move's target.
func (m *mover) checkFilledPayloads(ctx context.Context) error {
	marks, err := m.newPayloads.marks(ctx)
	foreign := func(mark identity.Mark) bool { return !m.record.fillsPayloads(mark) && !m.inUse(mark) }
	if err == nil && (len(marks) < buckets || anyMark(marks, foreign)) {
		return fmt.Errorf("this move's payloads do not go to %s: name the config with which it began", m.newPayloads)
	}
	return err
}

// Why a message has no payload to move, and no fault.
var (
	errExpired = errors.New("its payload has expired")
	// The hub serves nothing of it. A file that a crash has left of it stays behind.
	errNotStored = errors.New("it is erased, or its upload was not finished")
)

// lostError reports a payload that should be there, and is missing or damaged.
type lostError struct {
	path    string
	damaged bool
}

func (e *lostError) Error() string {
	if e.damaged {
		return "its file " + e.path + " does not have the SHA-256 that was accepted"
	}
	return "its file " + e.path + " is missing"
}

// payloadFolder is the payloads on the disk, judged by the settings of the new config.
type payloadFolder struct {
	Request
	files disk.Reader
	rules *exchange.Exchange
}

// load returns a message's payload if it holds the bytes of its claim. Else the
// error is errExpired, errNotStored, a *lostError, or a fault of the disk.
func (f payloadFolder) load(ctx context.Context, record exchange.Record) (*disk.File, error) {
	key, claim := objectOf(record.Message), record.Claim
	if claim != nil && !claim.Stored {
		return nil, errNotStored
	}
	path, err := f.files.Path(key)
	if err != nil {
		return nil, err
	}
	switch _, err := f.files.Stat(key); {
	case errors.Is(err, blob.ErrNotFound) && f.rules.Expired(record):
		return nil, errExpired
	case errors.Is(err, blob.ErrNotFound):
		return nil, &lostError{path: path}
	case err != nil:
		return nil, err
	}
	file, err := f.files.Load(ctx, key)
	// The config has every key that the database needs, so a file that needs another is lost too.
	if errors.Is(err, blob.ErrAltered) || errors.Is(err, disk.ErrNoKeys) {
		return nil, &lostError{path: path, damaged: true}
	}
	if err == nil && claim != nil && (file.SHA256() != claim.Digest || file.Size() != claim.Size) {
		_ = file.Close() // it was only read
		return nil, &lostError{path: path, damaged: true}
	}
	return file, err
}
