package clamd

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Main(m, func() error { return goleak.Find() })
}

func filler(size int) string { return strings.Repeat("a", size) }

func TestVerdictsOfARealDaemon(t *testing.T) {
	t.Parallel()
	daemon := testenv.StartClamd(t, testenv.ClamdOptions{MaxFileSize: 2 << 20, StreamMaxLength: 4 << 20})
	client := New(daemon.Address)
	nested, err := nestedZip(20)
	if err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		name, payload string
		status        exchange.ScanStatus
		reason        string
	}{
		{"clean", "<invoice>42</invoice>", exchange.NoThreatsFound, ""},
		{"empty", "", exchange.NoThreatsFound, ""},
		{"clean and large", filler(alwaysProbeAbove + 1), exchange.NoThreatsFound, ""},
		{"marker", testenv.MalwareMarker, exchange.ThreatsFound, testenv.MalwareName},
		{"marker across two chunks", filler(chunkSize-5) + testenv.MalwareMarker, exchange.ThreatsFound, testenv.MalwareName},
		{"above MaxFileSize", filler(3<<20) + testenv.MalwareMarker, exchange.ScanFailed, "MaxFileSize"},
		{"just above StreamMaxLength", filler(4<<20 + 1), exchange.ScanFailed, "StreamMaxLength"},
		{"far above StreamMaxLength", filler(32 << 20), exchange.ScanFailed, "StreamMaxLength"},
		{"above MaxRecursion", string(nested), exchange.ScanFailed, "MaxRecursion"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			got, err := client.Scan(t.Context(), strings.NewReader(tt.payload))
			if err != nil || got.Status != tt.status || !strings.Contains(got.Reason, tt.reason) {
				t.Errorf("got %+v, %v; want %s, naming %q", got, err, tt.status, tt.reason)
			}
		})
	}
}

func TestFailingPayloadGetsNoVerdict(t *testing.T) {
	t.Parallel()
	client := New(testenv.SharedClamd(t).Address)
	for _, cause := range []error{errors.New("digest mismatch"), io.ErrUnexpectedEOF} {
		got, err := client.Scan(t.Context(), io.MultiReader(strings.NewReader("harmless"), iotest.ErrReader(cause)))
		if !errors.Is(err, cause) || got != (exchange.Verdict{}) {
			t.Errorf("got %+v, %v; want only the error %v", got, err, cause)
		}
	}
}

func TestSilentLimitsAreFoundAndNoOKIsTrusted(t *testing.T) {
	t.Parallel()
	client := New(testenv.StartClamd(t, testenv.ClamdOptions{MaxFileSize: 1 << 20, NoAlertExceedsMax: true}).Address)
	if err := client.Probe(t.Context()); !errors.Is(err, ErrSilentLimits) || !strings.Contains(err.Error(), "AlertExceedsMax") {
		t.Errorf("Probe: %v, want ErrSilentLimits", err)
	}
	skipped := filler(1<<20) + testenv.MalwareMarker
	if got, _, err := client.ask(t.Context(), strings.NewReader(skipped)); err != nil || got.finding != clean {
		t.Fatalf("the daemon itself said %+v, %v; this test needs its false OK", got, err)
	}
	if got, err := client.Scan(t.Context(), strings.NewReader(skipped)); !errors.Is(err, ErrSilentLimits) {
		t.Errorf("skipped file: %+v, %v; want ErrSilentLimits", got, err)
	}
	if got, err := client.Scan(t.Context(), strings.NewReader(testenv.MalwareMarker)); err != nil || got.Status != exchange.ThreatsFound {
		t.Errorf("marker: %+v, %v; want a threat", got, err)
	}
}

func TestDaemonDownThenUp(t *testing.T) {
	t.Parallel()
	for name, silent := range map[string]bool{"alerts on": false, "alerts off": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			daemon := testenv.StartClamd(t, testenv.ClamdOptions{NoAlertExceedsMax: silent})
			client := New(daemon.Address)
			daemon.Kill()
			if err := client.Probe(t.Context()); err == nil || errors.Is(err, ErrSilentLimits) {
				t.Errorf("Probe while down: %v, want another error than ErrSilentLimits", err)
			}
			if got, err := client.Scan(t.Context(), strings.NewReader("harmless")); err == nil {
				t.Errorf("Scan while down: %+v", got)
			}
			daemon.Start()
			got, err := client.Scan(t.Context(), strings.NewReader("harmless"))
			if silent != errors.Is(err, ErrSilentLimits) || silent == (got.Status == exchange.NoThreatsFound) {
				t.Errorf("Scan when up: %+v, %v", got, err)
			}
		})
	}
}

func TestDeepProbeIsReportedByARealDaemon(t *testing.T) {
	t.Parallel()
	archive, err := probes[len(probes)-1]()
	if err != nil {
		t.Fatal(err)
	}
	got, _, err := New(testenv.SharedClamd(t).Address).ask(t.Context(), bytes.NewReader(archive))
	if err != nil || got.finding != limitAlert {
		t.Errorf("got %+v, %v; want a limit alert", got, err)
	}
}
