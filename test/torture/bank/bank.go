// Package bank is a backend that executes whatever reaches it, as often as it
// does, keeps a book of that, and misbehaves in every way that the relay allows.
package bank

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/waybill/waybill/test/testenv"
	"github.com/waybill/waybill/test/torture/check"
)

// What the bank and its callers agree on.
const (
	// OpHeader tells the book which call brought a request.
	OpHeader = "X-Op"
	// Refused is in an answer that proves that nothing was executed.
	Refused = "NOT_EXECUTED"
	// Absent is in the lookup's answer for a GUID that has not been executed.
	Absent = "NO_SUCH_TRANSACTION"
)

// Overrun is how far past its planned time the bank still executes a request. On
// a starved machine it drops the request, which keeps max_processing true.
const Overrun = time.Second

// conduct is one way to treat a request.
type conduct struct {
	name     string
	permille int
	// late requests are executed after a wait, during which the lookup calls them absent.
	late, executes bool
	// status is sent with the result if the request is executed by then. Zero drops the connection.
	status int
	// answersFirst does not wait for the execution.
	answersFirst bool
	// deferred requests are decided after some lookups. Of obscure ones no lookup can tell.
	deferred, obscure bool
}

var (
	prompt   = conduct{name: "prompt", executes: true, status: http.StatusOK}
	conducts = []conduct{
		{name: "decline", permille: 50, executes: true, status: http.StatusPaymentRequired},
		{name: "slow", permille: 15, late: true, executes: true, status: http.StatusOK},
		{name: "refuse", permille: 25, status: http.StatusServiceUnavailable},
		{name: "drop", permille: 6},
		{name: "execute, then drop", permille: 6, executes: true},
		{name: "drop, then execute", permille: 8, late: true, executes: true, answersFirst: true},
		{name: "502, then execute", permille: 6, late: true, executes: true, answersFirst: true, status: http.StatusBadGateway},
	}
)

// Bank serves POST /transfers and GET /transactions/{guid}, and has a card desk below /card.
type Bank struct {
	*http.ServeMux
	pending sync.WaitGroup

	mu      sync.Mutex
	random  *rand.Rand
	calm    bool
	book    []check.Arrival
	records map[string]*record
	// murky makes every request at the card desk obscure for as long as it is set.
	murky     bool
	reversals []check.Reversal
}

// record is what the bank's inquiry knows of a GUID.
type record struct {
	// line and answer are those of its latest execution, if there was one.
	line   int
	answer []byte
	// open is how many lookups will still say that it is not decided.
	open    int
	obscure bool
}

// desk is how the requests at one path are treated.
type desk struct {
	conducts []conduct
	maxLate  time.Duration
	signed   bool
}

// New returns a bank that executes a request at most maxLate and Overrun after it arrived.
func New(seed uint64, maxLate time.Duration) *Bank {
	b := &Bank{ServeMux: http.NewServeMux(), random: rand.New(rand.NewPCG(seed, 0)), records: map[string]*record{}}
	b.HandleFunc("POST /transfers", func(w http.ResponseWriter, r *http.Request) { b.transfer(w, r, desk{conducts, maxLate, false}) })
	b.HandleFunc("GET /transactions/{guid}", b.lookUp)
	b.openCardDesk(CardLate(maxLate))
	return b
}

// Calm ends the misbehaviour.
func (b *Bank) Calm() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.calm = true
}

// Book waits for the late executions and returns every arrival. The bank's
// server must be closed first.
func (b *Bank) Book() []check.Arrival {
	b.pending.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.book)
}

// Digest returns the digest of a body.
func Digest(body []byte) check.Digest { return check.Digest(fmt.Sprintf("%x", sha256.Sum256(body))) }

func (b *Bank) transfer(w http.ResponseWriter, r *http.Request, at desk) {
	arrival := check.Arrival{GUID: r.Header.Get("Idempotency-Key"), Partner: r.Header.Get("Waybill-Partner"), At: time.Now()}
	arrival.Op, _ = strconv.Atoi(r.Header.Get(OpHeader)) // a routed message has none
	body, err := io.ReadAll(r.Body)
	if arrival.Marked = bytes.Contains(body, []byte(testenv.MalwareMarker)); err == nil {
		arrival.Request = Digest(body)
		if at.signed {
			arrival.Config, arrival.Missigned = configOf(r.Header, body)
		}
	}
	line, how, wait := b.enter(arrival, at)
	execute := func() []byte {
		time.Sleep(wait)
		return b.execute(line, wait)
	}
	answer := []byte("bad gateway")
	switch {
	case how.answersFirst:
		b.pending.Go(func() { execute() })
	case how.executes:
		answer = execute()
	default:
		answer = []byte(Refused)
	}
	if how.status == 0 || answer == nil {
		panic(http.ErrAbortHandler)
	}
	if how.deferred {
		answer = []byte(undecided)
	}
	w.WriteHeader(how.status)
	_, _ = w.Write(answer) // the hub may be dead
}

// enter books an arrival and decides its fate.
func (b *Bank) enter(arrival check.Arrival, at desk) (line int, how conduct, wait time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if how = b.draw(at.conducts); b.murky {
		how = conduct{name: "murky", executes: true}
	}
	if arrival.Request == "" {
		how = conduct{name: "broken off"}
	}
	if how.late {
		wait = time.Duration(b.random.Int64N(int64(at.maxLate)))
	}
	arrival.Conduct, arrival.Deferred = how.name, how.deferred
	b.recordOf(arrival.GUID).obscure = how.obscure
	b.book = append(b.book, arrival)
	return len(b.book) - 1, how, wait
}

func (b *Bank) recordOf(guid string) *record {
	if b.records[guid] == nil {
		b.records[guid] = &record{}
	}
	return b.records[guid]
}

func (b *Bank) draw(conducts []conduct) conduct {
	lot := b.random.IntN(1000)
	for _, c := range conducts {
		if lot -= c.permille; lot < 0 && !b.calm {
			return c
		}
	}
	return prompt
}

// execute returns an answer that no other execution has, or nil if it is too late.
func (b *Bank) execute(line int, planned time.Duration) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	arrival := &b.book[line]
	if time.Since(arrival.At) > planned+Overrun {
		return nil
	}
	answer := fmt.Appendf(nil, `{"guid":%q,"booking":%d}`, arrival.GUID, line)
	known := b.recordOf(arrival.GUID)
	arrival.ExecutedAt, arrival.Answer, known.line, known.answer = time.Now(), Digest(answer), line, answer
	if arrival.Deferred { // not at its arrival: one that is dropped must not leave the next attempt open
		known.open = b.random.IntN(3)
	}
	return answer
}

func (b *Bank) lookUp(w http.ResponseWriter, r *http.Request) {
	status, answer := b.inquire(r.PathValue("guid"))
	w.WriteHeader(status)
	_, _ = w.Write(answer) // the hub may be dead
}

func (b *Bank) inquire(guid string) (status int, answer []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch known, lot := b.recordOf(guid), b.random.IntN(20); {
	case lot == 0 && !b.calm:
		return http.StatusNotFound, []byte("404 page not found") // as from a misrouted proxy: it proves nothing
	case lot == 1 && !b.calm, known.obscure, b.murky:
		return http.StatusInternalServerError, nil
	case known.answer == nil, !b.book[known.line].UndoneAt.IsZero():
		return http.StatusNotFound, []byte(Absent)
	case known.open > 0 && !b.calm:
		known.open--
		return http.StatusOK, []byte(undecided)
	default:
		if arrival := &b.book[known.line]; arrival.Deferred && arrival.DecidedAt.IsZero() {
			arrival.DecidedAt = time.Now()
		}
		return http.StatusOK, known.answer
	}
}
