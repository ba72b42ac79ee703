package postgres

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSnapshotsBehaveAsSets(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() (snapshot, map[int64]bool) {
		s, set := snapshot{next: random.Int64N(12)}, map[int64]bool{}
		for id := range s.next {
			if set[id] = random.IntN(3) > 0; !set[id] {
				s.open = append(s.open, id)
			}
		}
		return s, set
	}
	for range 2000 {
		a, inA := draw()
		b, inB := draw()
		var beyond []int64
		for id := range int64(13) {
			if a.union(b).has(id) != (inA[id] || inB[id]) {
				t.Fatalf("the union of %v and %v is wrong about %d", a, b, id)
			}
			if inA[id] && !inB[id] && len(beyond) < 3 {
				beyond = append(beyond, id)
			}
		}
		if got := a.beyond(b, 3); !slices.Equal(got, beyond) {
			t.Fatalf("%v beyond %v is %v, want %v", a, b, got, beyond)
		}
	}
}

func FuzzParseSnapshot(f *testing.F) {
	for _, text := range []string{"10:20:10,14,15", "7:7:", "7", "1:9:5,3", "1:x:"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parseSnapshot(text)
		if err == nil && (s.has(s.next) || slices.ContainsFunc(s.open, s.has)) {
			t.Errorf("%q counts a transaction as ended that is not: %v", text, s)
		}
	})
}
