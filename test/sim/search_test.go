package sim

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	quickSeeds  = 15
	stepsPerEra = 350
	// replayEvery is how often the long search runs a seed twice, to see if it takes the same steps.
	replayEvery = 10
)

// search plays the run that a seed stands for, and returns its steps.
func search(t *testing.T, seed uint64, defect defect) ([]string, *history) {
	t.Helper()
	s := &scheduler{random: rand.New(rand.NewPCG(seed, 0)), busy: map[string]bool{}}
	cast := casts[seed%uint64(len(casts))]
	s.faults = pick(s, 0, 4, 12)
	place := site{
		verdicts: pick(s, unscanned, byScanner, byReport), tagged: pick(s, false, true), routed: cast.routed,
		reprocessEvery: pick(s, 0, 3*time.Second), defect: defect,
	}
	manners, leaps := plainManners, []time.Duration{0, pastObjects, pastRows}
	if cast.later {
		place.reversals, place.expireFailed = pick(s, onCommand, byItself, byItself), pick(s, 0, 5*time.Second)
		manners, leaps = laterManners, leaps[:1]
	}
	h := simulate(t, place, func(w *world) {
		s.world = w
		s.step("%s actors, verdicts from %q, %d%% faults", cast.name, place.verdicts, s.faults)
		w.bank.will(s.draw(manners)...)
		w.bank.willReverse(s.draw(plainManners)...)
		if cast.later {
			w.bank.answerLookups(unclear)
		}
		s.play(cast)
		if leap := pick(s, leaps...); leap > 0 {
			if s.chance(50) {
				w.settle()
			}
			w.leap(leap)
			s.step("%s pass", leap)
			s.play(cast)
		}
		w.bank.will()
		w.bank.willReverse()
		w.bank.answerLookups(informed)
	})
	return s.steps, h
}

var (
	plainManners = []manner{prompt, refusing, losing, silent, slow, lateAndSilent}
	// laterManners mostly leave a transaction UNKNOWN, since only that is reversed.
	laterManners = []manner{
		refusing, losing, losing, silent, silent, slow, lateAndSilent, lateAndSilent,
		deferring, deferringToDecline, deferringSilently, deferringSlowly,
	}
)

// draw returns enough manners for an era.
func (s *scheduler) draw(manners []manner) []manner {
	coming := make([]manner, stepsPerEra)
	for i := range coming {
		coming[i] = pick(s, manners...)
	}
	return coming
}

// play runs one era on two nodes. A node that stops is replaced.
func (s *scheduler) play(c cast) {
	w := s.world
	w.direct(s.park)
	for s.turn = range stepsPerEra {
		for len(w.liveNodes()) < 2 {
			s.step("%s starts", w.start().name)
		}
		switch {
		case s.chance(4):
			s.wait(pick(s, 1, 1, 1, 1, 2, 3, 8))
		// The more calls wait, the fewer actors join them: in a crowd everything only times out.
		case !s.chance(60/(1+len(s.ready(false)))) && s.releaseOne():
		default:
			pick(s, c.actors...)(s, pick(s, w.liveNodes()...))
		}
	}
	s.drain()
	w.direct(nil)
	w.newest().resume() // a fault may have left the bank paused
}

func numbered(steps []string) string {
	var text strings.Builder
	for i, step := range steps {
		fmt.Fprintf(&text, "\n%4d %s", i, step)
	}
	return text.String()
}

func searchSound(t *testing.T, seed uint64) ([]string, *history) {
	t.Helper()
	steps, h := search(t, seed, nil)
	if len(h.findings) > 0 {
		t.Errorf("seed %d broke %q after these steps:%s\nReplay it with: WAYBILL_TEST_SEED=%d go test ./test/sim -run 'TestSearch$' -v -count 5",
			seed, h.findings, numbered(steps), seed)
	}
	return steps, h
}

// searchTime is zero unless a long search is asked for.
func searchTime(t *testing.T) time.Duration {
	text := strings.TrimSpace(os.Getenv("WAYBILL_TEST_SEARCH"))
	if text == "" {
		return 0
	}
	long, err := time.ParseDuration(text)
	if err != nil {
		t.Fatalf("WAYBILL_TEST_SEARCH: %v", err)
	}
	return long
}

func TestSearch(t *testing.T) {
	t.Parallel()
	if text := strings.TrimSpace(os.Getenv("WAYBILL_TEST_SEED")); text != "" {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			t.Fatalf("WAYBILL_TEST_SEED: %v", err)
		}
		if steps, _ := searchSound(t, seed); !t.Failed() {
			t.Log(numbered(steps))
		}
	} else if long := searchTime(t); long > 0 {
		searchFor(t, long)
	} else {
		for seed := range uint64(quickSeeds) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				t.Parallel()
				searchSound(t, seed)
			})
		}
	}
}

func searchFor(t *testing.T, long time.Duration) {
	from := rand.Uint64N(1 << 40)
	var seeds, stepCount, faults, writes, bookings, reversals, replays, exact int
	for end := time.Now().Add(long); time.Now().Before(end) && !t.Failed(); seeds++ {
		seed := from + uint64(seeds)
		steps, h := searchSound(t, seed)
		stepCount, writes, bookings = stepCount+len(steps), writes+len(h.writes)+len(h.moves), bookings+len(h.bookings)
		reversals += len(h.reversals)
		for _, step := range steps {
			if slices.ContainsFunc([]fate{failsFirst, failsAfter, landsLate, stopsNode}, func(f fate) bool { return strings.HasSuffix(step, string(f)) }) {
				faults++
			}
		}
		if seeds/len(casts)%replayEvery == 0 {
			replays++
			if again, _ := searchSound(t, seed); slices.Equal(steps, again) {
				exact++
			}
		}
	}
	t.Logf("%d seeds from %d: %d steps, %d faults, %d commits of messages and entries, %d bookings, %d reversals; %d of %d replays took the same steps",
		seeds, from, stepCount, faults, writes, bookings, reversals, exact, replays)
}
