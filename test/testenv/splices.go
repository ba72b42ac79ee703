package testenv

import (
	"iter"
	"math/rand/v2"
)

// Splices yields 10,000 inputs for a parser, the same in every run. Each joins
// the start of one sample to the end of another, and half have a byte changed.
func Splices(samples []string) iter.Seq[string] {
	return func(yield func(string) bool) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 10_000 {
			front, back := samples[random.IntN(len(samples))], samples[random.IntN(len(samples))]
			cut := random.IntN(min(len(front), len(back)) + 1)
			spliced := []byte(front[:cut] + back[cut:])
			if len(spliced) > 0 && random.IntN(2) == 0 {
				spliced[random.IntN(len(spliced))] = byte(random.Uint32())
			}
			if !yield(string(spliced)) {
				return
			}
		}
	}
}
