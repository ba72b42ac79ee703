package sim

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// moment orders all that happens. An era ends when the clock leaps past a retention.
type moment struct {
	tick int
	era  int
	at   time.Time
}

// span is the time between a client's request and its answer.
type span struct{ began, ended moment }

// history is all that the checker knows.
type history struct {
	scanning bool
	tagged   bool

	mu   sync.Mutex
	tick int
	era  int

	// What the clients saw.
	uploads     []transfer
	proofs      []proof
	downloads   []transfer
	listings    []listing
	payments    []payment
	servedAtEnd int

	// What the scanner, the sink and the bank saw.
	clearances []clearance
	deliveries []announcement
	bookings   []booking
	reversals  []reversal

	// What the database committed.
	writes      []rowWrite
	owed        []announcement
	moves       []ledgerMove
	routedSince int // the tick at which the route was registered, or zero
	parked      []outbox.Parked

	findings []finding
}

// answer is what a client was told about a message.
type answer string

const (
	unanswered answer = "no answer" // a fault, after which it would try again
	accepted   answer = "accepted"
	conflict   answer = "conflict"
	served     answer = "served"
	blocked    answer = "blocked"
	missing    answer = "missing"
	altered    answer = "altered"
	gone       answer = "gone"
)

// transfer is an upload or a download.
type transfer struct {
	span
	key     exchange.Key
	partner exchange.PartnerID
	body    string
	answer  answer
}

type listing struct {
	span
	partner exchange.PartnerID
	after   exchange.MessageID
	ids     []exchange.MessageID
}

type payment struct {
	span
	guid    relay.GUID
	summary relay.Summary
}

// clearance is a clean verdict.
type clearance struct {
	moment
	digest exchange.Digest
}

// news is what an event says.
type news struct {
	what   wire.EventType
	id     exchange.MessageID
	status exchange.ScanStatus
	// These are of a transaction.
	guid relay.GUID
	end  ending
}

// ending is how a transaction ended.
type ending struct {
	code  relay.Code
	class relay.Class
}

func (n news) String() string {
	if n.guid != "" {
		return fmt.Sprint(n.what, " ", short(n.guid), " ", n.end)
	}
	return strings.TrimSpace(fmt.Sprint(n.what, " ", short(n.id), " ", n.status))
}

func newsOf(e wire.Event) news {
	return news{e.Type, e.MessageID, exchange.ScanStatus(e.ScanStatus), e.GUID, ending{e.Code, e.Outcome}}
}

type announcement struct {
	moment
	news
}

// booking is a request that reached the bank. From then on it will be executed.
type booking struct {
	moment
	guid      relay.GUID
	body      string
	routed    bool
	effective time.Time
	// Until it is decided, the bank answers "later".
	decided  time.Time
	declined bool
	answer   string
}

// reversal is one that left the hub.
type reversal struct {
	moment
	guid relay.GUID
	// lands is zero for one that was lost or refused.
	lands time.Time
}

// rowWrite is a committed change of a claim or its row.
type rowWrite struct {
	moment
	key     exchange.Key
	owner   exchange.PartnerID
	digest  exchange.Digest
	message exchange.Message // zero where only the claim was written
	// stores marks the write that finishes an upload.
	stores bool
	// backdated marks a row that was backfilled for an object of an earlier era, and expires with that.
	backdated bool
	released  bool
	erases    bool
}

// ledgerMove is an entry as a commit left it.
type ledgerMove struct {
	moment
	guid      relay.GUID
	inserted  bool
	to        relay.State
	reversing bool
	end       ending
	answer    *relay.Answer
}

// add runs note at a new moment, with the history to itself.
func (h *history) add(note func(now moment)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tick++
	note(moment{h.tick, h.era, time.Now()})
}

func (h *history) now() (at moment) {
	h.add(func(now moment) { at = now })
	return at
}

// noteWrite works out by itself which event a write calls for, and ignores the one that it brings.
func (h *history) noteWrite(write exchange.Write) {
	noted := rowWrite{key: write.Key, erases: write.Erase}
	if claim := write.Claim; claim != nil {
		noted.owner, noted.digest = claim.Owner, claim.Digest
		noted.stores = claim.Stored && write.Message != nil && (write.Message.Seq == 0 || write.Renew)
	}
	if write.Message != nil {
		noted.message = *write.Message
	}
	from, to := write.ExpectStatus, noted.message.Status
	noted.released = from == exchange.ScanFailed && write.Audit != nil && write.Audit.Action == audit.MessageRelease
	h.add(func(now moment) {
		m := noted.message
		noted.moment, noted.backdated = now, m.Seq == 0 && !m.StoredAt.IsZero() && now.at.Sub(m.StoredAt) >= retention
		h.writes = append(h.writes, noted)
	})
	storedUnscanned := noted.stores && to == exchange.NotScanned
	judged := !write.Renew && to != from && to != exchange.ScanPending && to != exchange.Waiting && to != exchange.Erased
	deliveredAlready := from == exchange.NotScanned && to == exchange.NoThreatsFound
	switch {
	case write.Key.Direction == exchange.Outbound && noted.stores:
		h.owe(news{what: wire.EventMessageSent, id: write.Key.ID})
	case storedUnscanned, judged && !deliveredAlready:
		h.owe(news{what: wire.EventMessageReceived, id: write.Key.ID, status: to})
	}
}

func (h *history) owe(n news) {
	h.add(func(now moment) { h.owed = append(h.owed, announcement{now, n}) })
}

func (h *history) noteDelivery(e wire.Event) {
	h.add(func(now moment) { h.deliveries = append(h.deliveries, announcement{now, newsOf(e)}) })
}

func (h *history) noteMove(e relay.Entry, inserted bool) {
	h.add(func(now moment) {
		h.moves = append(h.moves, ledgerMove{now, e.GUID, inserted, e.State, e.Reversal == relay.ReversalBegun, ending{e.Code, e.Class}, e.Answer})
	})
}

func (h *history) isPending(guid relay.GUID) (pending bool) {
	h.add(func(now moment) {
		last, _ := h.lastMove(guid, now)
		pending = last.to == relay.Pending
	})
	return pending
}

func (h *history) noteRoute() {
	h.add(func(now moment) {
		if h.routedSince == 0 {
			h.routedSince = now.tick
		}
	})
}

// known returns the inbound messages that were written, and the partners of the outbound ones.
func (h *history) known() (inbound []exchange.MessageID, partners []exchange.PartnerID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, w := range h.writes {
		if w.key.Direction == exchange.Inbound {
			inbound = append(inbound, w.key.ID)
		} else {
			partners = append(partners, w.owner)
		}
	}
	slices.Sort(inbound)
	slices.Sort(partners)
	return slices.Compact(inbound), slices.Compact(partners)
}

func (h *history) booked() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.bookings)
}

func digestOf(body string) exchange.Digest { return sha256.Sum256([]byte(body)) }

// short keeps the end of an id, which is where the ids here differ.
func short[ID ~string](id ID) string { return string(id[max(len(id)-4, 0):]) }

func label(key exchange.Key) string { return string(key.Direction) + " " + short(key.ID) }

func objectLabel(key blob.Key) string { return string(key.Bucket) + " " + short(key.Name) }
