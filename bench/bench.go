package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/waybill/waybill/test/testenv"
)

// bench is one run.
type bench struct {
	scale
	t        testenv.TB
	binary   string
	released string // the last release's binary
	keyFile  string
	bank     *bank
	postgres func() *testenv.Postgres
	minio    func() *testenv.MinIO
	large    func() []byte
	// app and partners are the headers that sign a request in.
	app      string
	partners []string
}

const partnerCount = 20

func partnerName(i int) string { return fmt.Sprint("partner-", i) }

func newBench(t testenv.TB, binary, released string, size scale) *bench {
	home := &site{dir: tempDir(t)}
	b := &bench{scale: size, t: t, binary: binary, released: released, keyFile: filepath.Join(home.dir, "token.key"), bank: startBank(t)}
	// The servers start at their first use, and end after every site that is on them.
	servers := within(t)
	b.postgres = sync.OnceValue(func() *testenv.Postgres { return testenv.StartPostgres(servers) })
	b.minio = sync.OnceValue(func() *testenv.MinIO { return testenv.StartMinIO(servers) })
	b.large = sync.OnceValue(func() []byte {
		body := make([]byte, size.largeBody)
		_, _ = rand.NewChaCha8([32]byte{}).Read(body) // it cannot fail
		return body
	})
	bearer := func(flag, name string) string {
		token, err := b.waybill(home, "token", flag, name).Output()
		check(t, err)
		return "Authorization: Bearer " + strings.TrimSpace(string(token)) + "\r\n"
	}
	b.app = bearer("--app", "bench")
	for i := range partnerCount {
		b.partners = append(b.partners, bearer("--partner", partnerName(i))+"bp-id: "+partnerName(i)+"\r\n")
	}
	return b
}

// name says which work a contender was given.
type name struct{ work, contender string }

// trial is one contender at one work. Each round starts its own process.
type trial struct {
	name
	round func(testenv.TB) sample
}

// sample is one round's figures.
type sample struct {
	rate          float64 // operations a second
	p50, p99, cpu time.Duration
	memory        float64 // bytes
}

// result is all rounds of a trial.
type result struct {
	name
	samples []sample
}

// run takes the trials of each group in turn, round after round, so that a
// slow minute of the machine falls on all of them.
func (b *bench) run(selected *regexp.Regexp, progress io.Writer) []result {
	var results []result
	for _, group := range []func(testenv.TB) []trial{b.relayTrials, b.exchangeTrials, b.growthTrials, b.memoryTrials} {
		shared := within(b.t)
		trials := slices.DeleteFunc(group(shared), func(t trial) bool { return !selected.MatchString(t.work + " / " + t.contender) })
		found := make([]result, len(trials))
		for round := range b.rounds {
			for i, trial := range trials {
				t := within(shared)
				s := trial.round(t)
				t.cleanUp()
				found[i] = result{trial.name, append(found[i].samples, s)}
				fmt.Fprintf(progress, "round %d  %s / %s: %.1f/s, p50 %s, CPU %s, %.0f MB\n", round+1, trial.work, trial.contender, s.rate, s.p50, s.cpu, s.memory/1e6)
			}
		}
		shared.cleanUp()
		results = append(results, found...)
	}
	return results
}

// measure warms a contender up and then times it. It also returns how many
// operations there were in all.
func (b *bench) measure(t testenv.TB, s *server, connections int, do operation) (sample, int) {
	clients := s.connect(t, connections)
	syscall.Sync() // so that no earlier round's writes are flushed during this one
	warm, err := drive(clients, do, lasting(b.warmUp))
	check(t, err)
	timed, count := s.time(t, clients, do, lasting(b.timed))
	return timed, len(warm.latencies) + count
}

func (s *server) time(t testenv.TB, clients []*connection, do operation, more func() bool) (sample, int) {
	before := s.cpu(t)
	timed, err := drive(clients, do, more)
	check(t, err)
	var cpu time.Duration
	for pid, used := range s.cpu(t) {
		cpu += used - before[pid]
	}
	count := len(timed.latencies)
	return sample{
		rate: float64(count) / timed.elapsed.Seconds(), p50: timed.latencies[count/2], p99: timed.latencies[count*99/100],
		cpu: cpu / time.Duration(count), memory: s.peakMemory(t),
	}, count
}

// randomID returns a random UUID, without the cost of a secure one.
func randomID() string {
	a, b := rand.Uint64(), rand.Uint64()
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", a>>32, uint16(a>>16), uint16(a), b>>48, b&(1<<48-1))
}
