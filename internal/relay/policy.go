package relay

import (
	"slices"
	"time"

	"github.com/waybill/waybill/internal/lib/backoff"
	"github.com/waybill/waybill/internal/relay/field"
)

const maxRetryWait = time.Minute

// Policy is what the ledger needs to know of a target.
type Policy struct {
	Name    TargetName
	Backend Backend
	// Rules is nil for a target that has left the config.
	Rules Rules
	// Codes are the backend's own codes that the target's rules name.
	Codes []Code
	// Callers may use the target. Empty means everyone.
	Callers       []Caller
	GUIDField     field.Path
	IgnoreFields  []field.Path
	Window        Window
	MaxAttempts   int
	MaxConcurrent int
	// ReprocessEvery is zero where Failed entries are sent only on command.
	ReprocessEvery time.Duration
	// LookupEvery is zero where the backend has no lookup.
	LookupEvery time.Duration
	// LookupRate bounds the lookups in a second, on all nodes together. Zero
	// stands for PageSize.
	LookupRate int
	// MaxBody bounds what a request is unpacked to, for its fields to be read.
	MaxBody     int64
	KeepRequest bool
	PassReads   bool
}

// Allows reports whether caller may use the target.
func (p *Policy) Allows(caller Caller) bool {
	return len(p.Callers) == 0 || slices.Contains(p.Callers, caller)
}

// notExecuted completes a move for an entry that the backend surely has not
// executed. It is Received for as long as the hub will send it again by itself.
func (p *Policy) notExecuted(entry *Entry, move Move) Move {
	if entry.Async && entry.Attempts < p.MaxAttempts {
		move.To, move.Code = Received, CodeInProgress
		move.NextIn = backoff.Delay(entry.Attempts, time.Second, maxRetryWait)
	} else {
		move.To, move.Code, move.NextIn = Failed, CodeNotExecuted, p.ReprocessEvery
	}
	return move
}

// finished completes a move to Done.
func (p *Policy) finished(move Move, code Code, class Class, answer *Answer) Move {
	move.To, move.Code, move.Class, move.Answer, move.DropBody = Done, code, class, answer, !p.KeepRequest
	return move
}

// cancelled completes a move to Done for an entry that is never to be executed.
func (p *Policy) cancelled(move Move) Move {
	return p.finished(move, CodeCancelled, ClassCancelled, nil)
}
