package spool

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

type span struct{ from, to int64 }

func free(int64) error { return nil }

func (s span) writeTo(a *Assembly) error {
	_, err := a.WriteAt(noise()[s.from:s.to], s.from)
	return err
}

func roomy(t *testing.T, encrypted bool) *Spool {
	t.Helper()
	s, err := New(t.TempDir(), 4*quota)
	if err != nil {
		t.Fatal(err)
	}
	s.encrypted = encrypted
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestAssemblyGivesTheSameBodyInAnyOrder(t *testing.T) {
	for seed := range uint64(48) {
		random := rand.New(rand.NewPCG(seed, 0))
		size := []int64{0, 1, MemoryLimit, MemoryLimit + 1, random.Int64N(2 * quota), 2 * quota}[seed%6]
		var spans []span
		for at := int64(0); at < size; at = spans[len(spans)-1].to {
			spans = append(spans, span{at, min(size, at+1+random.Int64N(3*pieceSize))})
		}
		switch seed / 6 % 4 {
		case 1:
			slices.Reverse(spans)
		case 2:
			spans = slices.Concat(spans[len(spans)/2:], spans[:len(spans)/2])
		case 3:
			random.Shuffle(len(spans), func(i, j int) { spans[i], spans[j] = spans[j], spans[i] })
		}

		s := roomy(t, seed >= 24)
		var charged int64
		a := s.Assemble(size, func(total int64) error {
			if total <= charged || total > 2*size+size/100 {
				t.Errorf("seed %d: charged %d after %d, for %d bytes", seed, total, charged, size)
			}
			charged = total
			return nil
		})
		writeConcurrently(t, a, spans)
		body, err := a.Finish()
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		a.Abort()

		want := noise()[:size]
		got, err := io.ReadAll(body.Reader())
		if err != nil || !bytes.Equal(got, want) || a.Size() != size || body.SHA256() != sha256.Sum256(want) {
			t.Errorf("seed %d: the body differs (%v)", seed, err)
		}
		inFile := size > MemoryLimit
		if (body.Path() != "") != (inFile && !s.encrypted) || (body.Draft() != nil) != (inFile && s.encrypted) || (charged >= size && size > 0) != inFile {
			t.Errorf("seed %d: %d bytes have the path %q, and %d were charged", seed, size, body.Path(), charged)
		}
		if err := body.Close(); err != nil {
			t.Error(err)
		}
		if len(bodyFiles(s.dir)) > 0 || !s.quota.TryAcquire(4*quota) {
			t.Errorf("seed %d: something was left behind", seed)
		}
	}
}

func writeConcurrently(t *testing.T, a *Assembly, spans []span) {
	queue := make(chan span)
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			for s := range queue {
				if err := s.writeTo(a); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for _, s := range spans {
		queue <- s
	}
	close(queue)
	workers.Wait()
}

func TestFailedAssemblyNamesTheCauseAndHoldsNothing(t *testing.T) {
	overShare := errors.New("over the share")
	var scattered []span
	for i := range int64(maxPieces + 1) {
		scattered = append(scattered, span{2*i + 1, 2*i + 2})
	}
	for name, tc := range map[string]struct {
		writes []span
		limit  int64
		charge error
		want   string
	}{
		"a hole":                     {[]span{{0, large}, {large + 5, large + 9}}, noLimit, nil, "hole: bytes 2097152 to 2097156"},
		"no start":                   {[]span{{1, quota}}, noLimit, nil, "hole: bytes 0 to 0"},
		"written again":              {[]span{{0, large}, {5, 6}}, noLimit, nil, "overlap"},
		"early and written again":    {[]span{{10, 20}, {19, 30}, {0, 10}}, noLimit, nil, "overlap"},
		"into an early one":          {[]span{{10, 20}, {100, 101}, {0, 11}}, noLimit, nil, "overlap"},
		"early over and over":        {slices.Repeat([]span{{1, large}}, 9), noLimit, nil, "overlap"},
		"too many pieces":            {scattered, noLimit, nil, "pieces came ahead of byte 0"},
		"above the limit":            {[]span{{0, large}, {large, large + 1}}, large, nil, ErrTooLarge.Error()},
		"above the quota":            {[]span{{0, quota + 1}}, noLimit, nil, ErrFull.Error()},
		"early and above the quota":  {[]span{{1, 2 * quota}}, noLimit, nil, ErrFull.Error()},
		"refused by the charge":      {[]span{{0, large}}, noLimit, overShare, overShare.Error()},
		"early and refused a charge": {[]span{{1, quota}}, noLimit, overShare, overShare.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			s := openEncrypted(t)
			a := s.Assemble(tc.limit, func(int64) error { return tc.charge })
			for _, write := range tc.writes {
				_ = write.writeTo(a) // A client may go on after a failure.
			}
			_, err := a.Finish()
			if err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Fatalf("got %v, want %q", err, tc.want)
			}
			if again := (span{0, 1}).writeTo(a); !errors.Is(again, err) {
				t.Errorf("a later write got %v", again)
			}
			assertIdle(t, s)
		})
	}
}

func TestWriteFarBeyondTheLimitIsRefusedAtOnce(t *testing.T) {
	for _, offset := range []int64{large, math.MaxInt64, math.MinInt64, -1} {
		if _, err := open(t, t.TempDir()).Assemble(large, free).WriteAt([]byte{1}, offset); !errors.Is(err, ErrTooLarge) {
			t.Errorf("offset %d: %v", offset, err)
		}
	}
}

func TestEarlyWritesTakeOnlyTheirSizeAndAreNotInClear(t *testing.T) {
	s := openEncrypted(t)
	a := s.Assemble(noLimit, free)
	if _, err := a.WriteAt(bytes.Repeat([]byte("pay "), quota/4), noLimit/2); err != nil {
		t.Fatal(err)
	}
	files := bodyFiles(s.dir)
	if len(files) != 1 {
		t.Fatalf("files: %v", files)
	}
	if held, err := os.ReadFile(files[0]); err != nil || len(held) > quota || bytes.Contains(held, []byte("pay pay ")) {
		t.Errorf("the file has %d bytes, or is in clear (%v)", len(held), err)
	}
	a.Abort()
	if _, err := a.Finish(); !errors.Is(err, errAborted) {
		t.Errorf("Finish after Abort: %v", err)
	}
	assertIdle(t, s)
}
