package blobtest

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/google/uuid"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/spool"
)

// Large is a size that S3 sends in several parts.
const Large = 17<<20 + 1

// ErrUnreadable is the error of [Unreadable] content.
var ErrUnreadable = errors.New("the content cannot be read")

// NewKey returns an inbound key that was never used.
func NewKey() blob.Key { return blob.Key{Bucket: blob.Partner, Name: uuid.NewString()} }

// Bytes returns size random bytes that depend only on seed.
func Bytes(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // It never fails.
	return data
}

// Unreadable returns content of the given size whose last byte cannot be read.
func Unreadable(size int) blob.Content { return unreadable{spool.FromBytes(make([]byte, size))} }

type unreadable struct{ blob.Content }

func (u unreadable) ReadAt(p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) >= u.Size() {
		return 0, ErrUnreadable
	}
	return u.Content.ReadAt(p, offset)
}

// Create creates an object, or ends the test.
func Create(t *testing.T, store blob.Store, key blob.Key, data []byte) blob.ETag {
	t.Helper()
	etag, err := store.Create(t.Context(), key, spool.FromBytes(data), blob.Attributes{})
	if err != nil {
		t.Fatalf("Create(%q): %v", key.Name, err)
	}
	return etag
}

// Replace replaces an object, or ends the test.
func Replace(t *testing.T, store blob.Store, key blob.Key, data []byte) blob.ETag {
	t.Helper()
	etag, err := store.Replace(t.Context(), key, spool.FromBytes(data), blob.Attributes{})
	if err != nil {
		t.Fatalf("Replace(%q): %v", key.Name, err)
	}
	return etag
}

// Read returns an object, or ends the test.
func Read(t *testing.T, store blob.Store, key blob.Key) ([]byte, blob.Info) {
	t.Helper()
	body, info, err := store.Open(t.Context(), key)
	if err != nil {
		t.Fatalf("Open(%q): %v", key.Name, err)
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if err != nil {
		t.Fatalf("read %q: %v", key.Name, err)
	}
	return data, info
}

// WantObject checks that the object holds want, and that Open and Stat agree on it.
func WantObject(t *testing.T, store blob.Store, key blob.Key, want []byte) blob.Info {
	t.Helper()
	got, info := Read(t, store, key)
	if !bytes.Equal(got, want) || info.Size != int64(len(want)) {
		t.Fatalf("%q holds %d bytes %.20q and reports %d, want %d bytes %.20q", key.Name, len(got), got, info.Size, len(want), want)
	}
	if stat, err := store.Stat(t.Context(), key); err != nil || stat != info {
		t.Fatalf("Stat(%q) = %+v, %v; Open said %+v", key.Name, stat, err, info)
	}
	return info
}

// WantAbsent checks that every read of the object gives blob.ErrNotFound.
func WantAbsent(t *testing.T, store blob.Store, key blob.Key) {
	t.Helper()
	for call, err := range readErrors(t, store, key) {
		if !errors.Is(err, blob.ErrNotFound) {
			t.Errorf("%s(%q) = %v, want ErrNotFound", call, key.Name, err)
		}
	}
}

// WantFault checks that every read of the object fails, and none calls it absent.
func WantFault(t *testing.T, store blob.Store, key blob.Key) {
	t.Helper()
	for call, err := range readErrors(t, store, key) {
		if err == nil || errors.Is(err, blob.ErrNotFound) {
			t.Errorf("%s(%q) = %v, want a fault", call, key.Name, err)
		}
	}
}

func readErrors(t *testing.T, store blob.Store, key blob.Key) map[string]error {
	body, _, openErr := store.Open(t.Context(), key)
	if openErr == nil {
		defer body.Close()
	}
	_, statErr := store.Stat(t.Context(), key)
	_, tagsErr := store.Tags(t.Context(), key)
	return map[string]error{"Open": openErr, "Stat": statErr, "Tags": tagsErr, "SetTag": store.SetTag(t.Context(), key, "a", "b")}
}
