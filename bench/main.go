// Bench measures Waybill beside its peers, all in one run. It needs Linux.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	"github.com/waybill/waybill/bench/peer"
	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

// peerVariable makes this program a peer. It holds the peer's Setup as JSON.
const peerVariable = "WAYBILL_TEST_PEER"

// scale is how large a run is.
type scale struct {
	rounds        int
	warmUp, timed time.Duration
	largeBody     int64
	few, many     int // rows, for the growth trials
	replayed      int
	waiting       int
	atOnce        int // uploads by SFTP, each of another partner
	smallFiles    int
	longListing   int // a multiple of 1,000
}

var fullScale = scale{
	rounds: 5, warmUp: 1500 * time.Millisecond, timed: 2 * time.Second,
	largeBody: 150_000_000, few: 200_000, many: 2_000_000, replayed: 20_000, waiting: 5000,
	atOnce: partnerCount, smallFiles: 1000, longListing: 100_000,
}

func main() {
	serveIfPeer()
	size := fullScale
	flag.IntVar(&size.rounds, "rounds", size.rounds, "how often each trial runs")
	flag.DurationVar(&size.timed, "time", size.timed, "how long each round is measured")
	only := flag.String("only", "", "run the trials whose \"work / contender\" matches this `regexp`")
	binary := flag.String("binary", "", "measure this `file` in place of a fresh build")
	released := flag.String("released", "", "compare with this `file` in place of a build of the last release")
	chart := flag.String("chart", "", "write a chart to this SVG `file`")
	pagePath := flag.String("page", "", "replace the tables in this Markdown `file`, without targets or verdicts")
	flag.Parse()

	var t program
	defer t.cleanUp()
	selected, err := regexp.Compile(*only)
	check(&t, err)
	// A page that cannot take the tables is found before the run, which is long.
	var manual page
	if *pagePath != "" {
		manual, err = readPage(*pagePath)
		check(&t, err)
	}
	if *binary == "" {
		*binary = build(&t, "..")
	}
	if *released == "" {
		source := tempDir(&t)
		check(&t, lastRelease().Extract(source))
		*released = build(&t, source)
	}
	results, skipped := newBench(&t, *binary, *released, size).run(selected, os.Stderr)
	report(os.Stdout, results)
	writeSkipped(os.Stdout, skipped)
	if *chart != "" {
		check(&t, os.WriteFile(*chart, drawChart(results), 0o644))
	}
	if *pagePath != "" {
		check(&t, os.WriteFile(*pagePath, []byte(manual.with(results, skipped)), 0o644))
	}
}

func lastRelease() hubtest.Release { return hubtest.Releases[len(hubtest.Releases)-1] }

// build makes a release build of the source in that folder.
func build(t testenv.TB, source string) string {
	binary := filepath.Join(tempDir(t), "waybill")
	script := exec.Command("sh", filepath.Join(source, "scripts", "build"), binary)
	script.Stderr = os.Stderr
	check(t, script.Run())
	return binary
}

func serveIfPeer() {
	encoded := os.Getenv(peerVariable)
	if encoded == "" {
		return
	}
	var setup peer.Setup
	err := json.Unmarshal([]byte(encoded), &setup)
	if err == nil {
		err = peer.Serve(setup)
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// program is testenv.TB outside a test: any error ends the run.
type program struct{ scope }

func (*program) Helper() {}

func (p *program) Fatalf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...)
	p.cleanUp()
	os.Exit(1)
}

func (p *program) Skipf(format string, args ...any) { p.Fatalf(format, args...) }

// scope gathers clean-ups that run before those of its parent.
type scope struct {
	testenv.TB
	cleanups []func()
}

func within(parent testenv.TB) *scope {
	s := &scope{TB: parent}
	parent.Cleanup(s.cleanUp)
	return s
}

func (s *scope) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *scope) cleanUp() {
	for len(s.cleanups) > 0 {
		last := len(s.cleanups) - 1
		cleanup := s.cleanups[last]
		s.cleanups = s.cleanups[:last]
		cleanup()
	}
}

func check(t testenv.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func tempDir(t testenv.TB) string {
	dir, err := os.MkdirTemp("", "waybill-bench-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) }) // nobody is left to tell
	return dir
}
