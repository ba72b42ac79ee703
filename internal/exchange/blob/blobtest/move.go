package blobtest

import (
	"bytes"
	"io"
	"testing"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// opened creates an object, and opens it for the rest of the test.
func opened(t *testing.T, store blob.Store, key blob.Key, data []byte) io.Reader {
	t.Helper()
	Create(t, store, key, data)
	body, _, err := store.Open(t.Context(), key)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = body.Close() })
	return body
}

func readFrom(body io.Reader, offset, length int) ([]byte, error) {
	if err := blob.MoveTo(body, int64(offset)); err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(body, int64(length)))
}

func readerMoves(t *testing.T, store blob.Store, size int) {
	const length = 70_000
	data := Bytes(1, size)
	body := opened(t, store, NewKey(), data)
	for _, offset := range []int{size / 2, size/2 + length + 1, size / 2, 0, max(size-1, 0), size + 1, size / 3, size, 0} {
		want := data[min(offset, size):min(offset+length, size)]
		if got, err := readFrom(body, offset, length); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("from %d: read %d bytes %.8x, %v; want %d bytes %.8x", offset, len(got), got, err, len(want), want)
		}
	}
	if blob.MoveTo(body, -1) == nil {
		t.Error("moved before the start")
	}
}

func moveKeepsVersion(t *testing.T, store blob.Store) {
	key, first := NewKey(), Bytes(1, 20_000)
	body := opened(t, store, key, first)
	if _, err := io.CopyN(io.Discard, body, 100); err != nil {
		t.Fatal(err)
	}
	Replace(t, store, key, Bytes(2, len(first)))
	if got, err := readFrom(body, 1, len(first)); !bytes.HasPrefix(first[1:], got) || err == nil && len(got) != len(first)-1 {
		t.Errorf("read %d bytes, %v; want the first version, or a fault", len(got), err)
	}
}
