package exchange

import (
	"context"
	"errors"
	"io"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange/blob"
)

// ScanStatus is where an inbound message stands with the malware gate. It is
// empty in rows of an old MES.
type ScanStatus string

// The scan statuses.
const (
	ScanPending    = ScanStatus(wire.ScanPending)
	ScanFailed     = ScanStatus(wire.ScanFailed)
	NotScanned     = ScanStatus(wire.ScanNotScanned)
	NoThreatsFound = ScanStatus(wire.ScanNoThreatsFound)
	ThreatsFound   = ScanStatus(wire.ScanThreatsFound)
)

// The statuses of a message that has not come to the gate, or never will. They are in no
// event and no receipt. As statuses they hold it back wherever the gate is asked.
const (
	// Waiting is a file that may be only the first part of what its sender has.
	Waiting ScanStatus = "WAITING"
	// Erased is a message that was erased while it was Waiting, ScanPending or ScanFailed.
	Erased ScanStatus = "ERASED"
)

// Deliverable is the gate. A status that it does not know stays blocked.
func (s ScanStatus) Deliverable(gateClosed bool) bool {
	switch s {
	case NotScanned, NoThreatsFound:
		return true
	case ScanPending, ScanFailed:
		return !gateClosed
	default:
		return false
	}
}

// IsVerdict reports whether a scanner can give this status.
func (s ScanStatus) IsVerdict() bool {
	return s == NoThreatsFound || s == ThreatsFound || s == ScanFailed
}

// takes reports whether a verdict changes this status, and whether the change
// is announced.
func (s ScanStatus) takes(verdict ScanStatus) (changes, announced bool) {
	if !verdict.IsVerdict() || verdict == s {
		return false, false
	}
	switch s {
	case ScanPending, ScanFailed:
		return true, true
	case NotScanned:
		// It was delivered already: only a revocation is news.
		return verdict != ScanFailed, verdict == ThreatsFound
	case NoThreatsFound, Waiting:
		return verdict == ThreatsFound, verdict == ThreatsFound
	default:
		return false, false
	}
}

// Verdict is a scanner's finding: NoThreatsFound, ThreatsFound or ScanFailed.
type Verdict struct {
	Status ScanStatus
	// Reason names the threat, or why the scan failed, in short printable text.
	Reason string
}

// Scanner is a scanner that the hub asks.
type Scanner interface {
	// Scan judges the bytes of payload. A file that the scanner skipped or cut
	// short is ScanFailed. An error is a passing fault, and no verdict; that
	// includes an error from payload.
	Scan(ctx context.Context, payload io.Reader) (Verdict, error)
}

// Inspector is a Scanner whose settings can be checked.
type Inspector interface {
	// Inspect returns ErrScannerFlawed if they let some files pass half scanned.
	// Any other error leaves the question open.
	Inspect(ctx context.Context) error
}

// ErrScannerFlawed marks a scanner whose settings let some files pass half scanned.
var ErrScannerFlawed = errors.New("the scanner can miss a threat")

// Report is a verdict that a scanner sent by itself.
type Report struct {
	ID MessageID
	// ETag names the bytes that were scanned. It is empty if the scanner left it out.
	ETag    blob.ETag
	Verdict Verdict
	// Result is the scanner's own word for the verdict, for metrics.
	Result string
}

// ErrReportVoid marks a report that can never be applied, such as one for
// other bytes. After any other error the report should come again.
var ErrReportVoid = errors.New("the verdict cannot be applied")

// ErrReportEarly marks a report that came before its message's row. It should
// come again, a bounded number of times.
var ErrReportEarly = errors.New("the verdict came before its message")
