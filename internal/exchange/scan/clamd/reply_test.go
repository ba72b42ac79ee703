package clamd

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/test/testenv"
)

// replies maps what a daemon may say to its verdict; none means an error.
var replies = map[string]exchange.ScanStatus{
	"stream: OK":                               exchange.NoThreatsFound,
	"stream: Win.Test.Sample-1 FOUND":          exchange.ThreatsFound,
	"stream: OK FOUND":                         exchange.ThreatsFound,
	"stream: Odd\x1b[2J\xff FOUND":             exchange.ThreatsFound,
	"stream: Heuristics.Phishing.Email FOUND":  exchange.ThreatsFound,
	"stream: Heuristics.Limits.Exceeded FOUND": exchange.ScanFailed,
	"stream: Heuristics.Encrypted.Zip FOUND":   exchange.ScanFailed,
	"INSTREAM size limit exceeded. ERROR":      exchange.ScanFailed,
	"stream: Can't write to file ERROR":        "",
	"stream: OK ERROR":                         "",
	"stream:  FOUND":                           "",
	"stream: OK\nstream: OK":                   "",
	"UNKNOWN COMMAND":                          "",
	"OK":                                       "",
	"":                                         "",
}

func TestReplies(t *testing.T) {
	t.Parallel()
	for line, want := range replies {
		got, err := parseReply(line)
		if (err != nil) != (want == "") || err == nil && got.verdict().Status != want {
			t.Errorf("%q: %+v, %v; want %q", line, got.verdict(), err, want)
		}
	}
}

func samples() []string {
	return slices.Sorted(maps.Keys(replies))
}

func FuzzParseReply(f *testing.F) {
	for _, sample := range samples() {
		f.Add(sample)
	}
	f.Fuzz(checkLine)
}

// The same check as FuzzParseReply, on input that is the same in every run.
func TestSplicedSamples(t *testing.T) {
	t.Parallel()
	for spliced := range testenv.Splices(samples()) {
		checkLine(t, spliced)
	}
}

var shortAndPrintable = regexp.MustCompile(`^[ -~]{0,320}$`)

func checkLine(t *testing.T, line string) {
	got, err := parseReply(line)
	verdict := got.verdict()
	if (verdict.Status == exchange.NoThreatsFound) != (line == "stream: OK") {
		t.Errorf("%q is %s", line, verdict.Status)
	}
	if verdict.Status == exchange.ThreatsFound && (!strings.HasSuffix(line, " FOUND") || verdict.Reason == "") {
		t.Errorf("%q is the threat %q", line, verdict.Reason)
	}
	if !shortAndPrintable.MatchString(verdict.Reason) || err != nil && !shortAndPrintable.MatchString(err.Error()) {
		t.Errorf("%q gives %q, %q", line, verdict.Reason, err)
	}
}
