package exchange

import (
	"context"
	"time"
)

// MaxScanSteps is how many of a message's latest scan steps are kept.
const MaxScanSteps = 100

// StepKind says what a ScanStep records.
type StepKind string

// The kinds of step.
const (
	StepVerdict StepKind = "verdict" // a scanner's verdict, or the end of the wait for one
	StepRescan  StepKind = "rescan"  // the result of an operator's rescan
	StepRelease StepKind = "release" // an operator's release
	StepWhole   StepKind = "whole"   // the proof that a file which waited is whole
	StepVoid    StepKind = "void"    // a verdict that could not be applied
)

// ScanStep is one outcome in an inbound message's scan history.
type ScanStep struct {
	// At is set by the store.
	At   time.Time `json:"at"`
	Kind StepKind  `json:"kind"`
	// Status is the outcome. It is empty for a rescan that got no verdict.
	Status ScanStatus `json:"scanStatus,omitempty"`
	Reason string     `json:"reason,omitempty"`
	// Applied is true if the message took this status and reason.
	Applied bool `json:"applied"`
}

// OverdueScan names a pending row, and its place among the others.
type OverdueScan struct {
	ID       MessageID
	StoredAt time.Time
	Seq      int64
}

// ScanStore keeps the scan history of inbound rows, which is deleted with the
// row. A step that changes the row commits with it, as the Step of a Write.
type ScanStore interface {
	// ScanNote adds a step to the inbound row with that Seq, if there is one, and
	// forgets the steps before its latest MaxScanSteps.
	ScanNote(ctx context.Context, seq int64, step ScanStep) error
	// ScanSteps returns a row's latest MaxScanSteps, oldest first.
	ScanSteps(ctx context.Context, seq int64) ([]ScanStep, error)
	// ScansOverdue returns up to limit ScanPending rows that were stored longer ago
	// than age, by StoredAt and Seq, from after the given one on. It reads no others.
	ScansOverdue(ctx context.Context, age time.Duration, after OverdueScan, limit int) ([]OverdueScan, error)
}
