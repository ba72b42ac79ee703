package clamd

import (
	"archive/zip"
	"bytes"
	"errors"
	"testing"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/test/testenv"
)

// markedAfter returns a ZIP archive whose member holds the marker after that many zeros.
func markedAfter(t *testing.T, zeros int) *bytes.Buffer {
	t.Helper()
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	member, err := writer.Create("member")
	if err == nil {
		_, err = member.Write(append(make([]byte, zeros), testenv.MalwareMarker...))
	}
	if err := errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	return &archive
}

func TestLimitsTellWhetherAZIPMemberIsTrimmedInSilence(t *testing.T) {
	t.Parallel()
	const mib, stream = 1 << 20, 3 << 20
	for name, tt := range map[string]struct {
		maxFileSize, maxScanSize int64
		want                     Limits
		verdict                  exchange.ScanStatus
	}{
		"equal":              {2 * mib, 2 * mib, Limits{Largest: 2 * mib}, exchange.ScanFailed},
		"MaxScanSize lower":  {3 * mib, 2 * mib, Limits{Largest: 2 * mib}, exchange.ScanFailed},
		"MaxScanSize higher": {2 * mib, 8 * mib, Limits{Largest: 2 * mib, Trims: true}, exchange.NoThreatsFound},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := New(testenv.StartClamd(t, testenv.ClamdOptions{MaxFileSize: tt.maxFileSize, MaxScanSize: tt.maxScanSize, StreamMaxLength: stream}).Address)
			if got, err := client.Limits(t.Context()); err != nil || got != tt.want {
				t.Errorf("Limits = %+v, %v; want %+v", got, err, tt.want)
			}
			if err := client.Inspect(t.Context()); errors.Is(err, exchange.ErrScannerFlawed) != tt.want.Trims {
				t.Errorf("Inspect = %v", err)
			}
			if got, err := client.Scan(t.Context(), markedAfter(t, 4*mib)); err != nil || got.Status != tt.verdict {
				t.Errorf("a marker past the limit gave %+v, %v; want %s", got, err, tt.verdict)
			}
			for size, want := range map[int64]bool{stream: true, stream + 1: false, 1 << 40: false} {
				if got, err := client.TakesStream(t.Context(), size); err != nil || got != want {
					t.Errorf("TakesStream(%d) = %t, %v", size, got, err)
				}
			}
		})
	}
}

func TestADaemonThatReportsNoLimitHasNoKnownLimits(t *testing.T) {
	t.Parallel()
	client := New(testenv.StartClamd(t, testenv.ClamdOptions{NoAlertExceedsMax: true}).Address)
	if got, err := client.Limits(t.Context()); err == nil {
		t.Errorf("Limits = %+v", got)
	}
}
