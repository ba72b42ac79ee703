package sftp

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSpansReachTheEndOnlyWithoutAGap(t *testing.T) {
	const size = 24
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var read spans
		model := []byte(strings.Repeat("-", size))
		for range 12 {
			from := random.IntN(size)
			to := min(size, from+random.IntN(9))
			read.add(int64(from), int64(to))
			copy(model[from:], strings.Repeat("x", to-from))
			rest := strings.TrimLeft(string(model), "-")
			if want := rest != "" && !strings.Contains(rest, "-"); read.reach(size) != want {
				t.Fatalf("seed %d: %s is %v", seed, model, read)
			}
		}
	}
}

func TestSpansAreBounded(t *testing.T) {
	var read spans
	for i := range int64(2 * maxSpans) {
		read.add(2*i, 2*i+1)
	}
	if len(read) != maxSpans {
		t.Errorf("%d spans are kept", len(read))
	}
}
