package main

import (
	"encoding/xml"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/waybill/waybill/test/hubtest"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) {
	serveIfPeer()
	testenv.Main(m)
}

// The figures mean nothing at this size. The run shows that every trial still
// works, and passes its own checks of answers and executions.
func TestEveryGoalGetsAResult(t *testing.T) {
	tiny := scale{rounds: 1, largeBody: 2 << 20, few: 10, many: 500, replayed: 10, waiting: 40, atOnce: 2, smallFiles: 3, longListing: 2000}
	results, skipped := newBench(t, hubtest.Binary(t), lastRelease().Binary(t), tiny).run(regexp.MustCompile(""), io.Discard)
	for _, s := range skipped {
		testenv.Program(t, s.program) // The rest has run, and passed its checks.
	}
	var tables strings.Builder
	report(&tables, results)
	if _, verdicts, _ := strings.Cut(tables.String(), "| Meets |"); strings.Count(verdicts, " |\n") != len(goals()) {
		t.Errorf("want %d goals in\n%s", len(goals()), &tables)
	}
	var chart struct {
		Bars []struct{} `xml:"rect"`
	}
	if err := xml.Unmarshal(drawChart(results), &chart); err != nil || len(chart.Bars) != 1+13 {
		t.Errorf("want a background and 13 bars, got %d: %v", len(chart.Bars), err)
	}
}

func TestTheBankNoticesAWrongCount(t *testing.T) {
	for name, book := range map[string]map[string]int{"twice": {"a": 1, "b": 2}, "lost": {"a": 1}, "extra": {"a": 1, "b": 1, "c": 1}} {
		if (&bank{book: book}).audit(2) == nil {
			t.Errorf("%s: the audit passed", name)
		}
	}
}

func TestTheAuditOfUploadsNoticesAnyDifference(t *testing.T) {
	u := &uploads{files: localFiles{digests: digests{"a": {1}}}}
	u.folders.Store(2)
	if err := u.audit(digests{"Order1/a": {1}, "Order2/a": {1}}); err != nil {
		t.Error(err)
	}
	for name, stored := range map[string]digests{
		"a repeat": {"Order1/a": {1}},
		"damaged":  {"Order1/a": {1}, "Order2/a": {2}},
		"extra":    {"Order1/a": {1}, "Order2/a": {1}, "Order2/b": {1}},
	} {
		if u.audit(stored) == nil {
			t.Errorf("%s: the audit passed", name)
		}
	}
}

func TestWorkThatLacksAProgramIsNamed(t *testing.T) {
	wanted, selected := name{"work", "mine"}, regexp.MustCompile("^work")
	two := func(testenv.TB) []trial { return []trial{{name: wanted}, {name: name{"other", "mine"}}} }
	if trials, skipped := (group{two, []string{"sh"}}).choose(t, selected); len(trials) != 1 || skipped != nil {
		t.Errorf("with its program it runs %v, and skips %v", trials, skipped)
	}
	if trials, skipped := (group{two, []string{"sh", "absent"}}).choose(t, selected); trials != nil || !slices.Equal(skipped, []skip{{wanted, "absent"}}) {
		t.Errorf("without its program it runs %v, and skips %v", trials, skipped)
	}
}

func TestGoalsKnowWhichWayIsBetter(t *testing.T) {
	mine, theirs := name{"work", "mine"}, name{"work", "theirs"}
	results := map[name]result{
		mine:   {mine, []sample{{rate: 60, p50: 13 * time.Millisecond}}},
		theirs: {theirs, []sample{{rate: 100, p50: 10 * time.Millisecond}}},
	}
	for want, g := range map[string]goal{
		"| 0.60× | ≥ 0.50× | 0.80× | target |":     {mine, theirs, rate, 0.5, 0.8},
		"| 1.30× | ≤ 1.20× | 1.00× | **missed** |": {mine, theirs, p50, 1.2, 1},
	} {
		if got := g.row(results); !strings.Contains(got, want) {
			t.Errorf("want %q in %q", want, got)
		}
	}
}
