package blobtest

import (
	"errors"
	"sync"
	"testing"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/spool"
)

// Delete deletes an object, or ends the test.
func Delete(t *testing.T, store blob.Store, key blob.Key) {
	t.Helper()
	if err := store.Delete(t.Context(), key); err != nil {
		t.Fatalf("Delete(%q): %v", key.Name, err)
	}
}

func deleteRemoves(t *testing.T, store blob.Store) {
	key := NewKey()
	longer, elsewhere := blob.Key{Bucket: key.Bucket, Name: key.Name + "0"}, blob.Key{Bucket: blob.Internal, Name: key.Name}
	Delete(t, store, key)
	for _, each := range []blob.Key{key, longer, elsewhere} {
		Create(t, store, each, []byte("first"))
	}
	Replace(t, store, key, []byte("second"))
	for range 2 {
		Delete(t, store, key)
		WantAbsent(t, store, key)
	}
	WantObject(t, store, longer, []byte("first"))
	WantObject(t, store, elsewhere, []byte("first"))

	Create(t, store, key, []byte("anew"))
	WantObject(t, store, key, []byte("anew"))
	if err := store.Delete(t.Context(), blob.Key{Bucket: "other", Name: key.Name}); err == nil {
		t.Error("Delete succeeded in a bucket that does not exist")
	}
}

func deleteBesideReplace(t *testing.T, store blob.Store) {
	for range 5 {
		key := NewKey()
		Create(t, store, key, []byte("old"))
		var deleteErr, replaceErr error
		var group sync.WaitGroup
		group.Go(func() { deleteErr = store.Delete(t.Context(), key) })
		group.Go(func() {
			_, replaceErr = store.Replace(t.Context(), key, spool.FromBytes([]byte("new")), blob.Attributes{})
		})
		group.Wait()
		if err := errors.Join(deleteErr, replaceErr); err != nil {
			t.Fatal(err)
		}
		if _, err := store.Stat(t.Context(), key); !errors.Is(err, blob.ErrNotFound) {
			WantObject(t, store, key, []byte("new"))
		}
	}
}
