// Package samplebank is a small bank that is deliberately not idempotent: it
// debits an account every time it is asked. The demo and the tests put the
// relay in front of it and then read its book.
//
//	POST /transfers            Idempotency-Key: GUID, {"account":"a","amount":10}
//	GET  /transactions/{guid}  the recorded answer, or 404 NO_SUCH_TRANSACTION
//	GET  /accounts/{id}        the balance
//
// A transfer's "delayMs" member delays the answer after the debit, which is an
// easy way to provoke a timeout. All state is in memory, and is never dropped.
package samplebank

import (
	"bytes"
	"cmp"
	"sync"
	"time"
)

// DefaultOpeningBalance is used where Options.OpeningBalance is zero.
const DefaultOpeningBalance = 1_000_000

// Options configure a Bank. The zero value is a bank that answers at once.
type Options struct {
	// OpeningBalance is what an account holds before its first transfer.
	OpeningBalance int64
	// Behave chooses how each transfer request is treated. Call counts a GUID's
	// requests from 1, refused ones included. Behave is called concurrently,
	// and may use the Bank.
	Behave func(guid string, call int) Behaviour
}

// Behaviour is how one transfer request is treated. The zero value executes
// and answers. A caller who hangs up never stops an execution.
type Behaviour struct {
	// DelayBefore passes before the request is executed or refused.
	DelayBefore time.Duration
	// Refuse, unless zero, is a status to answer with instead of executing.
	Refuse int
	// DelayAfter passes between executing and answering.
	DelayAfter time.Duration
	// Hold, unless nil, keeps the answer back until it yields or is closed.
	Hold <-chan struct{}
	// Drop closes the connection instead of answering.
	Drop bool
}

// Bank is an http.Handler. It is safe for concurrent use.
type Bank struct {
	opening int64
	closed  chan struct{}
	closing sync.Once

	mu      sync.Mutex
	behave  func(guid string, call int) Behaviour
	debited map[string]int64
	records map[string]record
	total   int
}

// record is what the bank knows about one GUID.
type record struct {
	calls, executions int
	first             answer
}

// New opens a bank with an empty book.
func New(options Options) *Bank {
	return &Bank{
		opening: cmp.Or(options.OpeningBalance, DefaultOpeningBalance),
		closed:  make(chan struct{}),
		behave:  options.Behave,
		debited: map[string]int64{},
		records: map[string]record{},
	}
}

// SetBehave replaces Options.Behave for later requests. It may be nil.
func (b *Bank) SetBehave(behave func(guid string, call int) Behaviour) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.behave = behave
}

// Close ends every delay and hold, now and later, so that a server can stop.
func (b *Bank) Close() {
	b.closing.Do(func() { close(b.closed) })
}

// Calls counts the transfer requests that arrived for guid, executed or not.
func (b *Bank) Calls(guid string) int { return b.lookUp(guid).calls }

// Executions counts how often guid was executed. A transfer that was turned
// down for its body or for lack of funds counts; one met by Refuse does not.
func (b *Bank) Executions(guid string) int { return b.lookUp(guid).executions }

// Answer returns the body that guid's first execution produced, or nil.
func (b *Bank) Answer(guid string) []byte { return bytes.Clone(b.lookUp(guid).first.body) }

// Total counts the executions of all GUIDs.
func (b *Bank) Total() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.total
}

// Book returns every executed GUID with its number of executions.
func (b *Bank) Book() map[string]int {
	b.mu.Lock()
	defer b.mu.Unlock()
	book := make(map[string]int, len(b.records))
	for guid, record := range b.records {
		if record.executions > 0 {
			book[guid] = record.executions
		}
	}
	return book
}

// Balance returns what the account holds.
func (b *Bank) Balance(account string) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.opening - b.debited[account]
}

func (b *Bank) lookUp(guid string) record {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.records[guid]
}

// arrive counts a request and returns how to treat it.
func (b *Bank) arrive(guid string) Behaviour {
	b.mu.Lock()
	record := b.records[guid]
	record.calls++
	b.records[guid] = record
	behave := b.behave
	b.mu.Unlock()
	if behave == nil {
		return Behaviour{}
	}
	return behave(guid, record.calls)
}
