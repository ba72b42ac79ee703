package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// Payloads gives the bodies of routed entries, which the ledger does not keep.
type Payloads interface {
	// Open checks the gate and returns the body. A *Barred error cancels the
	// entry; after any other it is tried again.
	Open(ctx context.Context, entry *Entry, policy *Policy) (body io.ReadCloser, size int64, err error)
}

// Barred means that a routed entry must never be sent.
type Barred struct {
	Reason string
	// unfit marks a message that does not suit its target's templates.
	unfit bool
}

func (b *Barred) Error() string { return b.Reason }

// openMessage gives an attempt the body of its routed message, and checks what a
// door would have. The error is for stopAtGate.
func (l *Ledger) openMessage(a *attempt, policy *Policy) (err error) {
	abilities := policy.Backend.Abilities()
	if abilities.ReadsBody {
		a.entry.Request.Body, err = l.readMessage(&a.entry, policy)
	} else {
		a.stream, a.streamSize, err = l.Payloads.Open(l.life, &a.entry, policy)
		// Index fields are read in memory. A message that is too large for that is sent without them.
		if err == nil && len(policy.IndexFields) > 0 && len(a.entry.Fields) == 0 && a.streamSize <= policy.MaxBody {
			a.entry.Request.Body, err = readAndClose(a.stream)
			a.stream, a.streamSize = nil, 0
		}
	}
	if err != nil || abilities.Checker == nil {
		return err
	}
	if err := abilities.Checker.CheckValues(a.entry.subject()); err != nil {
		return &Barred{Reason: "cancelled: " + err.Error(), unfit: true}
	}
	return nil
}

// readMessage returns the body of a routed message, for templates that read it.
func (l *Ledger) readMessage(entry *Entry, policy *Policy) ([]byte, error) {
	stream, size, err := l.Payloads.Open(l.life, entry, policy)
	if err != nil {
		return nil, err
	}
	if size > policy.MaxBody {
		_ = stream.Close() // it was not read
		return nil, &Barred{Reason: fmt.Sprintf("cancelled: this backend takes messages of up to %d bytes", policy.MaxBody), unfit: true}
	}
	return readAndClose(stream)
}

func readAndClose(stream io.ReadCloser) ([]byte, error) {
	defer stream.Close()
	body, err := io.ReadAll(stream)
	if err != nil {
		return nil, fmt.Errorf("waiting for the message: %w", err)
	}
	return body, nil
}

// stopAtGate cancels or postpones a routed entry whose body cannot be had.
func (l *Ledger) stopAtGate(ctx context.Context, entry *Entry, cause error) error {
	barred, final := errors.AsType[*Barred](cause)
	if !final {
		return l.Store.EntryPostpone(ctx, entry.postponement(retryWait(entry.Postponed+1), cause.Error()))
	}
	t := cancelAtGate
	if barred.unfit {
		t = cancelUnfit
	}
	_, err := l.move(t, entry, details{reason: barred.Reason})
	return err
}
