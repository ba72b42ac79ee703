package relay

import (
	"errors"
	"fmt"
)

// Errors of a Ledger that callers act on, beside ErrNotFound and the types below.
var (
	ErrNoTarget = errors.New("no such target")
	ErrConflict = errors.New("the GUID belongs to another caller or another request")
	ErrNoLedger = errors.New("the ledger cannot be reached")
	// ErrIncomplete is an ErrNoLedger for a GUID that the ledger may have lost.
	ErrIncomplete = fmt.Errorf("%w: it was restored, and may lack this GUID", ErrNoLedger)
	// With ErrBusy nothing was sent. With ErrAnswerBusy the entry is Done, and
	// there is no room for its stored answer just now.
	ErrBusy       = errors.New("too many requests are in progress")
	ErrAnswerBusy = errors.New("too many answers are still being read")
)

// ForbiddenError reports a principal who may not do what it asks.
type ForbiddenError struct{ Reason string }

func (e *ForbiddenError) Error() string { return e.Reason }

// InvalidError reports a request that can never succeed as it is. Nothing was
// written or sent.
type InvalidError struct{ Cause string }

func (e *InvalidError) Error() string { return e.Cause }

func invalid(format string, args ...any) error { return &InvalidError{fmt.Sprintf(format, args...)} }

// RefusedError reports an operator's decision that the entry's state does not
// allow. Nothing was changed.
type RefusedError struct{ Reason string }

func (e *RefusedError) Error() string { return e.Reason }

func refuse(format string, args ...any) error { return &RefusedError{fmt.Sprintf(format, args...)} }

var errChanged = refuse("it changed meanwhile: look at it again")

// HeldBackError reports work that was not sent, because its target is held back.
type HeldBackError struct{ Reason string }

func (e *HeldBackError) Error() string { return e.Reason }

var errPaused = &HeldBackError{"held back: the target is paused"}

func unlessHeldBack(err error) error {
	if _, held := errors.AsType[*HeldBackError](err); held {
		return nil
	}
	return err
}

func unlessStale(err error) error {
	if errors.Is(err, ErrStale) {
		return nil
	}
	return err
}

func noLedger(err error) error { return fmt.Errorf("%w: %w", ErrNoLedger, err) }

// noLedgerUnless takes every error of the store but the expected one for an outage.
func noLedgerUnless(expected, err error) error {
	if errors.Is(err, expected) {
		return err
	}
	return noLedger(err)
}
