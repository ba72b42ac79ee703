// Package blobtest holds every blob.Store to the same contract.
package blobtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/exchange/spool"
)

// Run runs the suite. Each case calls open once, and uses keys of its own.
func Run(t *testing.T, open func(*testing.T) blob.Store) {
	for name, test := range map[string]func(*testing.T, blob.Store){
		"an absent object is not found":            absent,
		"create keeps the first content":           atSizes(createKeepsFirst, 0, 1, 4096, Large),
		"replace writes, present or not":           atSizes(replaceWrites, 1, Large),
		"one of concurrent creates wins":           atSizes(oneCreateWins, 4096, Large),
		"a failed write changes nothing":           atSizes(failedWrite, 100_000, Large),
		"a cancelled write changes nothing":        cancelledWrite,
		"a reader keeps the version it opened":     readerKeepsVersion,
		"a reader moves forwards and backwards":    atSizes(readerMoves, 0, 1, 1_500_000),
		"a move reaches no other version":          moveKeepsVersion,
		"readers see whole versions":               wholeVersions,
		"content in a file outlives that file":     contentIn(spool.New),
		"so does content in an encrypted file":     contentIn(spool.NewEncrypted),
		"delete removes one object, once":          deleteRemoves,
		"delete beside replace leaves all or none": deleteBesideReplace,
		"the buckets are apart":                    bucketsApart,
		"odd partner ids never share an object":    oddPartners,
		"a sweep leaves young objects in place":    sweepLeavesYoung,
		"a store that is open passes its checks":   check,
		"each bucket has its own mark":             marks,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

func atSizes(test func(*testing.T, blob.Store, int), sizes ...int) func(*testing.T, blob.Store) {
	return func(t *testing.T, store blob.Store) {
		for _, size := range sizes {
			t.Run(fmt.Sprint(size, " bytes"), func(t *testing.T) { test(t, store, size) })
		}
	}
}

func absent(t *testing.T, store blob.Store) { WantAbsent(t, store, NewKey()) }

func createKeepsFirst(t *testing.T, store blob.Store, size int) {
	key, first := NewKey(), Bytes(1, size)
	etag := Create(t, store, key, first)
	if etag == "" || strings.Contains(string(etag), `"`) {
		t.Errorf("ETag = %q, want a value without quotes", etag)
	}
	if _, err := store.Create(t.Context(), key, spool.FromBytes(Bytes(2, size+1)), blob.Attributes{}); !errors.Is(err, blob.ErrExists) {
		t.Errorf("second Create = %v, want ErrExists", err)
	}
	if err := store.SetTag(t.Context(), key, "scanStatus", "SCAN_FAILED"); err != nil {
		t.Errorf("SetTag: %v", err)
	}
	if info := WantObject(t, store, key, first); info.ETag != etag {
		t.Errorf("ETag = %q, but Create said %q", info.ETag, etag)
	}
}

func replaceWrites(t *testing.T, store blob.Store, size int) {
	key, second := NewKey(), Bytes(2, size)
	before := Replace(t, store, key, Bytes(1, size))
	after := Replace(t, store, key, second)
	if info := WantObject(t, store, key, second); info.ETag != after || after == before {
		t.Errorf("Replace gave the ETags %q and %q, and the object has %q", before, after, info.ETag)
	}
}

func oneCreateWins(t *testing.T, store blob.Store, size int) {
	writers := 16
	if size == Large {
		writers = 3
	}
	key, errs, start := NewKey(), make([]error, writers), make(chan struct{})
	var group sync.WaitGroup
	for i := range writers {
		content := spool.FromBytes(Bytes(byte(i), size))
		group.Go(func() {
			<-start
			_, errs[i] = store.Create(t.Context(), key, content, blob.Attributes{})
		})
	}
	close(start)
	group.Wait()
	var winners []int
	for i, err := range errs {
		if err == nil {
			winners = append(winners, i)
		} else if !errors.Is(err, blob.ErrExists) {
			t.Errorf("writer %d: %v", i, err)
		}
	}
	if len(winners) != 1 {
		t.Fatalf("writers %v won, want exactly one", winners)
	}
	WantObject(t, store, key, Bytes(byte(winners[0]), size))
}

func failedWrite(t *testing.T, store blob.Store, size int) {
	key := NewKey()
	if _, err := store.Create(t.Context(), key, Unreadable(size), blob.Attributes{}); err == nil || errors.Is(err, blob.ErrExists) {
		t.Errorf("Create = %v, want a fault", err)
	}
	WantAbsent(t, store, key)
	Create(t, store, key, []byte("kept"))
	if _, err := store.Replace(t.Context(), key, Unreadable(size), blob.Attributes{}); err == nil {
		t.Error("Replace succeeded")
	}
	WantObject(t, store, key, []byte("kept"))
}

func cancelledWrite(t *testing.T, store blob.Store) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	key := NewKey()
	if _, err := store.Create(ctx, key, spool.FromBytes([]byte("late")), blob.Attributes{}); !errors.Is(err, context.Canceled) {
		t.Errorf("Create = %v, want context.Canceled", err)
	}
	WantAbsent(t, store, key)
}

func readerKeepsVersion(t *testing.T, store blob.Store) {
	key, first := NewKey(), Bytes(1, 20_000)
	Create(t, store, key, first)
	body, _, err := store.Open(t.Context(), key)
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	Replace(t, store, key, Bytes(2, len(first)))
	if got, err := io.ReadAll(body); err != nil || !bytes.Equal(got, first) {
		t.Errorf("read %d bytes, %v; want the first version", len(got), err)
	}
}

func wholeVersions(t *testing.T, store blob.Store) {
	version := func(n byte) []byte { return bytes.Repeat([]byte{n}, 200_000+int(n)) }
	key, done := NewKey(), make(chan struct{})
	Create(t, store, key, version(0))
	defer func() { <-done }()
	go func() {
		defer close(done)
		for n := range byte(15) {
			if _, err := store.Replace(t.Context(), key, spool.FromBytes(version(n+1)), blob.Attributes{}); err != nil {
				t.Errorf("Replace: %v", err)
			}
		}
	}()
	seen := map[blob.ETag]byte{}
	for writing := true; writing; {
		select {
		case <-done:
			writing = false
		default:
		}
		got, info := Read(t, store, key)
		if len(got) == 0 || !bytes.Equal(got, version(got[0])) || info.Size != int64(len(got)) {
			t.Fatalf("read %d bytes of %d, which are no whole version", len(got), info.Size)
		}
		if n, ok := seen[info.ETag]; ok && n != got[0] {
			t.Fatalf("versions %d and %d share the ETag %q", n, got[0], info.ETag)
		}
		seen[info.ETag] = got[0]
	}
}

type openSpool func(dir string, quota int64) (*spool.Spool, error)

func contentIn(open openSpool) func(*testing.T, blob.Store) {
	return func(t *testing.T, store blob.Store) { contentInFile(t, store, open) }
}

func contentInFile(t *testing.T, store blob.Store, open openSpool) {
	files, err := open(t.TempDir(), 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	key, data := NewKey(), Bytes(1, spool.MemoryLimit+1)
	body, err := files.Read(bytes.NewReader(data), -1, 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	_, createErr := store.Create(t.Context(), key, body, blob.Attributes{})
	_, replaceErr := store.Replace(t.Context(), key, body, blob.Attributes{})
	if err := errors.Join(createErr, replaceErr, body.Close()); err != nil {
		t.Fatal(err)
	}
	WantObject(t, store, key, data)
}

func bucketsApart(t *testing.T, store blob.Store) {
	key := NewKey()
	Create(t, store, key, []byte("inbound"))
	WantAbsent(t, store, blob.Key{Bucket: blob.Internal, Name: key.Name})
	WantFault(t, store, blob.Key{Bucket: "other", Name: key.Name})
}

func oddPartners(t *testing.T, store blob.Store) {
	mustWork := []string{
		"a", "A", "b", "a/b", "a b", "a+b", "a%20b", "a%2Fb", "%", "a?b#c", "a&b=c", "a.", "a ", " a", "...", "a..b",
		"CON", "a:b", `<"*|>`, "\u00e9", "e\u0301", "取引先", strings.Repeat("x", 255),
	}
	mayBeRefused := []string{
		"a/../b", "a/./b", "a//b", "//", "/a", "a/", ".", "..", "../..", `a\b`, `a\..\b`, "a/ .. /b", strings.Repeat("x", 256),
	}
	id, stored := uuid.NewString(), map[blob.Key]string{}
	for i, partner := range append(mustWork, mayBeRefused...) {
		key := blob.Key{Bucket: blob.Internal, Name: partner + "/" + id}
		switch _, err := store.Create(t.Context(), key, spool.FromBytes([]byte(partner)), blob.Attributes{}); {
		case err == nil:
			stored[key] = partner
		case i < len(mustWork) || errors.Is(err, blob.ErrExists):
			t.Errorf("Create for partner %q: %v", partner, err)
		default:
			if _, err := store.Stat(t.Context(), key); err == nil {
				t.Errorf("partner %q was refused, yet finds an object", partner)
			}
		}
	}
	for key, partner := range stored {
		WantObject(t, store, key, []byte(partner))
	}
}

func sweepLeavesYoung(t *testing.T, store blob.Store) {
	key := NewKey()
	Create(t, store, key, []byte("young"))
	if n, err := store.Sweep(t.Context(), time.Hour); n != 0 || err != nil {
		t.Errorf("Sweep = %d, %v; want 0", n, err)
	}
	WantObject(t, store, key, []byte("young"))
}

func check(t *testing.T, store blob.Store) {
	if err := store.Check(t.Context()); err != nil {
		t.Error(err)
	}
}
