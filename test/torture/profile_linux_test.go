package torture

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/torture/bank"
	"github.com/waybill/waybill/test/torture/chaos"
	"github.com/waybill/waybill/test/torture/check"
)

const (
	callTimeout = time.Second
	// slack is for the time that a request may wait for a processor.
	slack = 2 * time.Second
	// longRun is long enough for every fault to come up several times.
	longRun = 5 * time.Minute
)

// profile is how long and how hard a run is.
type profile struct {
	seed                   uint64
	duration               time.Duration
	pace                   float64
	maxLarge               int
	killEvery, serverEvery time.Duration
	// maxPause bounds a SIGSTOP, and a stall of any link but the bank's.
	maxPause, maxBankStall, maxLate time.Duration
	// A run that has less than these proves nothing.
	minKills, minFaults, minOps int
	faults                      []string
	sights                      []check.Sight
}

// maxProcessing is true of a request that meets every delay in turn.
func (p profile) maxProcessing(maxLate time.Duration) time.Duration {
	return p.maxPause + p.maxBankStall + maxLate + bank.Overrun + slack
}

// volumeSize is above what a run writes. The image is sparse.
func (p profile) volumeSize() int64 { return 4<<30 + int64(p.duration.Minutes())*256<<20 }

func chooseProfile(t *testing.T) profile {
	seed, err := strconv.ParseUint(cmp.Or(strings.TrimSpace(os.Getenv("WAYBILL_TEST_SEED")), fmt.Sprint(rand.Uint32())), 10, 64)
	if err != nil {
		t.Fatalf("WAYBILL_TEST_SEED must be a whole number: %v", err)
	}
	p := profile{
		seed: seed, duration: 15 * time.Second, pace: 0.35, maxLarge: 3 << 20, killEvery: 3 * time.Second, serverEvery: 4 * time.Second,
		maxPause: time.Second, maxBankStall: 500 * time.Millisecond, maxLate: 2 * time.Second,
		minKills: 3, minFaults: 5, minOps: 300, faults: []string{chaos.RollingChange, chaos.Reload, chaos.RefusedReload, chaos.ClientKill},
		sights: []check.Sight{
			check.SawAccepted, check.SawConflict, check.SawThreat, check.SawCollected, check.SawListed, check.SawEvent,
			check.SawWebhook, check.SawDone, check.SawBroken, check.SawNewRoute, check.SawTaken, check.SawReversed, check.SawEnding,
			check.SawDocument, check.SawRenamed, check.SawChecksum, check.SawHalved, check.SawDropped, check.SawResumed, check.SawRemoved,
			check.SawUnread, check.SawWatched, check.SawAnew, check.SawPickup, check.SawErased,
		},
	}
	text := strings.TrimSpace(os.Getenv("WAYBILL_TEST_TORTURE"))
	if text == "" {
		return p
	}
	if p.duration, err = time.ParseDuration(strings.ToLower(text)); err != nil || p.duration <= 0 {
		t.Fatalf("WAYBILL_TEST_TORTURE must be a duration such as 10m, not %q", text)
	}
	// A pause can outlast a sink's lease, and a large message needs S3's multipart upload.
	p.pace, p.maxLarge, p.killEvery, p.serverEvery = 1, 20<<20, 2100*time.Millisecond, 12*time.Second
	p.maxPause, p.maxBankStall, p.maxLate = 6*time.Second, 2*time.Second, 3*time.Second
	minutes := p.duration.Minutes()
	p.minKills, p.minFaults, p.minOps = max(p.minKills, int(20*minutes)), max(p.minFaults, int(15*minutes)), max(p.minOps, int(10_000*minutes))
	p.sights = append(p.sights, check.SawRouted, check.SawPending, check.SawUnknown, check.SawFailed, check.SawOrdered, check.SawWaiting, check.SawRepeated)
	return p
}

// lacks says what a run has not done enough of.
func (p profile) lacks(tally check.Tally, faults map[string]int) (lacks []string) {
	need := func(what string, got, least int) {
		if got < least {
			lacks = append(lacks, fmt.Sprintf("%s (%d of %d)", what, got, least))
		}
	}
	need("kills", faults[chaos.Kill], p.minKills)
	need("other faults", sum(faults)-faults[chaos.Kill]-faults[chaos.ClientKill]-faults[chaos.Reload]-faults[chaos.RefusedReload], p.minFaults)
	need("completed operations", tally.Completed, p.minOps)
	for _, sight := range p.sights {
		need(string(sight), tally.Seen[sight], 1)
	}
	names := slices.Clone(p.faults)
	if p.duration >= longRun {
		names = slices.AppendSeq(names, maps.Keys(faults))
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		need(name, faults[name], 1)
	}
	return lacks
}

// encrypts chooses by the seed, so that a run has one stack of each kind, and each stack is tried both ways.
func (p profile) encrypts(stack hubtest.Stack) bool {
	return (p.seed%2 == 0) == (stack == hubtest.Embedded)
}

func sum(counts map[string]int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

func TestARunThatDidTooLittleIsRefused(t *testing.T) {
	p := profile{duration: longRun, minKills: 2, minFaults: 1, minOps: 2, sights: []check.Sight{check.SawUnknown}}
	idle := []check.Op{{Kind: check.Relay, Status: 200}, {Kind: check.Relay, Status: 503}, {Kind: check.Collect, Status: 200, Broken: "reset"}}
	want := []string{"kills (1 of 2)", "other faults (0 of 1)", "completed operations (1 of 2)", "an UNKNOWN call (0 of 1)", "SIGSTOP (0 of 1)"}
	if got := p.lacks(check.Count(idle), map[string]int{chaos.Kill: 1, "SIGSTOP": 0}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	busy := append(idle, check.Op{Kind: check.Inquire, Status: 200, State: check.Unknown})
	if got := p.lacks(check.Count(busy), map[string]int{chaos.Kill: 2, "SIGSTOP": 1}); got != nil {
		t.Errorf("a run that did enough lacks %q", got)
	}
	short := profile{faults: []string{chaos.Failover}}
	if got, want := short.lacks(check.Tally{}, map[string]int{"SIGSTOP": 0}), []string{"failover (0 of 1)"}; !slices.Equal(got, want) {
		t.Errorf("a short run lacks %q, want %q", got, want)
	}
}
