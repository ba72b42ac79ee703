package exchange

import (
	"context"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/audit"
)

// Wholeness says whether an inbound upload is known to be all of its sender's file.
// An SFTP client closes half a file as it closes a whole one.
type Wholeness int

const (
	// Whole is content that its protocol, its own syntax or a checksum vouches for.
	// As a repeat, it ends the wait of its message.
	Whole Wholeness = iota
	// Unproven is stored as Waiting, since a route would take it.
	Unproven
	// Unchecked needed no proof, since no route takes it. So none ever will, not
	// even one that is added before its verdict.
	Unchecked
)

const waitingReason = "it is no complete XML or JSON document, and no checksum beside it matches"

// mark notes it in a new message.
func (w Wholeness) mark(m *Message) {
	switch w {
	case Unproven:
		m.Status, m.ScanReason = Waiting, waitingReason
	case Unchecked:
		m.RouteClosed = true
	case Whole:
	}
}

// besideRow returns the message of an upload that brings back the payload of a row.
// The row waits on unless the upload is Whole, and one that has stopped waiting never waits again.
func (x *Exchange) besideRow(upload *Upload, row *Message) *Message {
	m := upload.Message
	if row.Status == Waiting && upload.Wholeness != Whole {
		m.Status, m.ScanReason = row.Status, row.ScanReason
	} else if m.Status == Waiting {
		m.Status, m.ScanReason = x.initialStatus(), ""
	}
	return &m
}

// ProveWhole ends the wait of the message that has a partner's file name now, if it has
// that digest. It reports whether it has, waiting or not.
func (x *Exchange) ProveWhole(ctx context.Context, file SentFile, digest Digest) (matches bool, _ error) {
	return retryRaces(ctx, func() (bool, error) {
		record, err := x.Store.MessageSentAs(ctx, file)
		if err != nil || record.Message == nil || record.Digest() != digest || record.unfinished() {
			return false, err
		}
		if record.Message.Status == Waiting {
			_, err = x.endWait(ctx, record, StepWhole, nil)
		}
		return true, err
	})
}

// endWait brings a Waiting message to the gate, as if it had been uploaded just now.
func (x *Exchange) endWait(ctx context.Context, record Record, kind StepKind, entry *audit.Entry) (Message, error) {
	m := *record.Message
	m.Status, m.ScanReason = x.initialStatus(), ""
	if x.Scanning {
		// A scanner that reports has seen the object when it was stored, and will not look again.
		steps, err := x.Store.ScanSteps(ctx, m.Seq)
		if err != nil {
			return m, err
		}
		for _, step := range slices.Backward(steps) {
			if step.Kind == StepVerdict {
				m.Status, m.ScanReason = step.Status, step.Reason
				break
			}
		}
	}
	if err := x.setStatus(ctx, record, &m, kind, m.Status != ScanPending, entry); err != nil {
		return m, err
	}
	if m.Status == ScanPending && x.Scanner != nil {
		x.scans.Fire()
	}
	return m, nil
}

// cameToGate returns when a message began to wait for its verdict: when it was stored, or known to be whole.
func (x *Exchange) cameToGate(ctx context.Context, m *Message) (time.Time, error) {
	if m.Door != DoorSFTP {
		return m.StoredAt, nil
	}
	steps, err := x.Store.ScanSteps(ctx, m.Seq)
	for _, step := range slices.Backward(steps) {
		if step.Status == ScanPending && (step.Kind == StepWhole || step.Kind == StepRelease) {
			return step.At, nil
		}
	}
	return m.StoredAt, err
}

// keepVerdict notes a verdict on a Waiting message, for endWait. It renews the claim,
// so that a wait which ends at the same time cannot miss it.
func (x *Exchange) keepVerdict(ctx context.Context, record Record, verdict Verdict) error {
	_, err := x.write(ctx, Write{
		Key: record.Message.Key(), Expect: record.version(), Claim: record.Claim, Message: record.Message, ExpectStatus: Waiting,
		Step: &ScanStep{Kind: StepVerdict, Status: verdict.Status, Reason: verdict.Reason},
	})
	return err
}
