package sim

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

// manner is how the bank treats one request.
type manner int

const (
	prompt        manner = iota
	refusing             // no byte arrives, and the hub knows it
	losing               // the request is lost on the way
	silent               // it executes at once, and the answer is lost
	slow                 // it executes and answers after the hub's timeout
	lateAndSilent        // it executes at the last moment that max_processing allows

	// In these it takes the request, answers "later", and decides after decidesAfter.
	deferring
	deferringToDecline
	deferringSilently // that answer is lost
	deferringSlowly   // that answer comes after the hub's timeout
)

// decidesAfter is long enough for a reversal to begin first.
const decidesAfter = 3 * (timeout + maxProcessing)

// inquiry is how the bank treats lookups.
type inquiry int

const (
	informed inquiry = iota
	unclear          // it cannot say
	// denying calls a PENDING request absent. Of any other that would be a lie which no hub can survive.
	denying
)

// bank is a backend that is not idempotent: it books whatever reaches it.
type bank struct {
	history *history

	mu sync.Mutex
	// next are the manners for the coming requests. After them it is prompt.
	next []manner
	// nextReversals are those for the coming reversals. It defers none.
	nextReversals []manner
	inquiry       inquiry
}

// reaction is what the hub hears of a request, and when.
type reaction struct {
	outcome relay.Outcome
	after   time.Duration
}

func (b *bank) will(next ...manner) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.next = next
}

func (b *bank) willReverse(next ...manner) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.nextReversals = next
}

func (b *bank) answerLookups(how inquiry) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.inquiry = how
}

func (b *bank) answersLookups() inquiry {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.inquiry
}

func (b *bank) take(manners *[]manner) (next manner) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(*manners) > 0 {
		next, *manners = (*manners)[0], (*manners)[1:]
	}
	return next
}

var unheard = reaction{outcome: relay.Outcome{Reason: "the connection was reset"}}

func (b *bank) receive(call relay.Call) reaction {
	unsent := reaction{outcome: relay.Outcome{Result: relay.NotExecuted, Reason: "no byte left"}}
	// A backend adapter promises both: no byte after WriteBy, and no request from a broken stream.
	if !time.Now().Before(call.WriteBy) {
		return unsent
	}
	body := call.Request.Body
	if call.Stream != nil {
		var err error
		if body, err = io.ReadAll(call.Stream); err != nil {
			return unheard
		}
	}
	manner := b.take(&b.next)
	book := func(at time.Time) reaction {
		entry := booking{guid: call.GUID, body: string(body), routed: call.Stream != nil, effective: at, decided: at, declined: manner == deferringToDecline}
		if manner >= deferring {
			entry.decided = at.Add(decidesAfter)
		}
		return reaction{b.book(entry).outcome(at), time.Until(at)}
	}
	switch manner {
	case refusing:
		return unsent
	case losing:
		return unheard
	case silent, deferringSilently:
		book(time.Now())
		return unheard
	case slow, deferringSlowly:
		return book(call.WriteBy.Add(maxProcessing / 2))
	case lateAndSilent:
		book(lastMoment(call.WriteBy))
		return unheard
	default:
		return book(time.Now())
	}
}

func lastMoment(writeBy time.Time) time.Time { return writeBy.Add(maxProcessing - time.Millisecond) }

// book accepts a request. Each booking has an answer of its own.
func (b *bank) book(entry booking) booking {
	h := b.history
	h.add(func(now moment) {
		entry.moment, entry.answer = now, fmt.Sprintf("booking %d", len(h.bookings)+1)
		h.bookings = append(h.bookings, entry)
	})
	return entry
}

// reverse undoes what has taken effect under a GUID, and confirms that even if
// nothing has. It does not stop a request that comes after it.
func (b *bank) reverse(guid relay.GUID, writeBy time.Time) reaction {
	if !time.Now().Before(writeBy) {
		return unheard
	}
	sent, heard := reversal{guid: guid}, unheard
	confirmed := relay.Outcome{Result: relay.Executed}
	switch b.take(&b.nextReversals) {
	case refusing:
		heard.outcome.Reason = "the bank answered 503"
	case losing:
	case silent:
		sent.lands = time.Now()
	case slow:
		sent.lands = writeBy.Add(maxProcessing / 2)
		heard = reaction{confirmed, time.Until(sent.lands)}
	case lateAndSilent:
		sent.lands = lastMoment(writeBy)
	default:
		sent.lands, heard = time.Now(), reaction{outcome: confirmed}
	}
	h := b.history
	h.add(func(now moment) {
		sent.moment = now
		h.reversals = append(h.reversals, sent)
	})
	return heard
}

// standing is what the book says. It knows of no booking before that takes
// effect, and of none that has been undone.
func (b *bank) standing(guid relay.GUID) relay.Outcome {
	h, outcome := b.history, relay.Outcome{Result: relay.NotExecuted}
	h.add(func(now moment) {
		for _, entry := range h.bookings {
			if entry.guid == guid && !entry.effective.After(now.at) && !h.undoneBy(entry, now) {
				outcome = entry.outcome(now.at)
			}
		}
	})
	return outcome
}

func (b *bank) lookup(guid relay.GUID) relay.Outcome {
	switch how := b.answersLookups(); {
	case how == unclear:
		return relay.Outcome{Reason: "the inquiry is down"}
	case how == denying && b.history.isPending(guid):
		return relay.Outcome{Result: relay.NotExecuted}
	default:
		return b.standing(guid)
	}
}

// outcome is what the bank says of a booking at a time.
func (b booking) outcome(at time.Time) relay.Outcome {
	answer := func(status int, body string) *relay.Answer {
		return &relay.Answer{Status: status, Header: relay.Header{"Content-Type": {"text/plain"}}, Body: []byte(body)}
	}
	switch {
	case at.Before(b.decided):
		return relay.Outcome{Result: relay.Taken, Answer: answer(202, b.answer+" is open")}
	case b.declined:
		return relay.Outcome{Result: relay.Executed, Code: relay.CodeDeclined, Class: relay.ClassDeclined, Answer: answer(402, b.answer)}
	default:
		return relay.Outcome{Result: relay.Executed, Code: relay.CodeOK, Class: relay.ClassApproved, Answer: answer(200, b.answer)}
	}
}
