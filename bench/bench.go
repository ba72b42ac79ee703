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

	appToken      string
	operatorToken func() string
	hostKey       func() sshKey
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
	token := func(flag, name string) string {
		token, err := b.waybill(home, "token", flag, name).Output()
		check(t, err)
		return strings.TrimSpace(string(token))
	}
	b.appToken, b.operatorToken = token("--app", "bench"), sync.OnceValue(func() string { return token("--operator", "bench") })
	b.app, b.hostKey = bearer(b.appToken), sync.OnceValue(func() sshKey { return newSSHKey(servers) })
	for i := range partnerCount {
		b.partners = append(b.partners, bearer(token("--partner", partnerName(i)))+"bp-id: "+partnerName(i)+"\r\n")
	}
	return b
}

func bearer(token string) string { return "Authorization: Bearer " + token + "\r\n" }

// name says which work a contender was given.
type name struct{ work, contender string }

// trial is one contender at one work. Each round starts its own process.
type trial struct {
	name
	round func(testenv.TB) sample
}

// group is trials that take turns, and share what they set up.
type group struct {
	trials func(shared testenv.TB) []trial
	// needs are the programs without which they are skipped.
	needs []string
}

// skip is a trial that did not run, for lack of a program.
type skip struct {
	name
	program string
}

// choose returns the selected trials: to run, or else as skipped.
func (g group) choose(shared testenv.TB, selected *regexp.Regexp) (trials []trial, skipped []skip) {
	trials = slices.DeleteFunc(g.trials(shared), func(t trial) bool { return !selected.MatchString(t.work + " / " + t.contender) })
	lacking := slices.IndexFunc(g.needs, func(program string) bool { return testenv.FindProgram(program) == "" })
	if lacking < 0 {
		return trials, nil
	}
	for _, t := range trials {
		skipped = append(skipped, skip{t.name, g.needs[lacking]})
	}
	return nil, skipped
}

// sample is one round's figures.
type sample struct {
	rate          float64 // operations a second
	p50, p99, cpu time.Duration
	memory        float64 // bytes
}

// each turns the figures for a batch of files into those for one file, but for the latencies.
func (s sample) each(files int) sample {
	s.rate, s.cpu = s.rate*float64(files), s.cpu/time.Duration(files)
	return s
}

// result is all rounds of a trial.
type result struct {
	name
	samples []sample
}

// run takes the trials of each group in turn, round after round, so that a
// slow minute of the machine falls on all of them.
func (b *bench) run(selected *regexp.Regexp, progress io.Writer) (results []result, skipped []skip) {
	for _, g := range []group{
		{trials: b.relayTrials}, {trials: b.exchangeTrials}, {trials: b.growthTrials}, {trials: b.memoryTrials},
		{b.sftpTrials, []string{"sftp", "ssh-keygen", "sshd"}}, {b.listingTrials, []string{"sftp", "ssh-keygen"}},
	} {
		shared := within(b.t)
		trials, lacking := g.choose(shared, selected)
		skipped = append(skipped, lacking...)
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
	return results, skipped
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

func (s *server) time(t testenv.TB, clients []*connection, do operation, more func() bool) (measured sample, count int) {
	measured = s.sample(t, func() (load, error) {
		timed, err := drive(clients, do, more)
		count = len(timed.latencies)
		return timed, err
	})
	return measured, count
}

// sample takes the figures of a contender under a load.
func (s *server) sample(t testenv.TB, run func() (load, error)) sample {
	before := s.cpu(t)
	timed, err := run()
	check(t, err)
	var cpu time.Duration
	for pid, used := range s.cpu(t) {
		cpu += used - before[pid]
	}
	count := len(timed.latencies)
	return sample{
		rate: float64(count) / timed.elapsed.Seconds(), p50: timed.latencies[count/2], p99: timed.latencies[count*99/100],
		cpu: cpu / time.Duration(count), memory: s.peakMemory(t),
	}
}

// randomID returns a random UUID, without the cost of a secure one.
func randomID() string {
	a, b := rand.Uint64(), rand.Uint64()
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", a>>32, uint16(a>>16), uint16(a), b>>48, b&(1<<48-1))
}
