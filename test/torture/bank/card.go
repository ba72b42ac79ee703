package bank

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/waybill/waybill/test/torture/check"
)

// The card desk also decides later, and takes reversals. Of some requests its
// inquiry can never tell, so that only a reversal ends them.

// What the card desk and its callers agree on.
const (
	// Decided and Open are in a lookup's answer.
	Decided = "booking"
	Open    = "STILL_OPEN"
	// Reversed is in the confirmation of a reversal.
	Reversed = "NOTHING_LEFT"
	// ConfigHeader names the sender's config, whose secret gives the body's SignatureHeader.
	ConfigHeader    = "X-Config"
	SignatureHeader = "X-Signature"

	undecided = `{"status":"` + Open + `"}`
)

var (
	cardConducts = slices.Concat(conducts, []conduct{
		{name: "defer", permille: 200, executes: true, deferred: true, status: http.StatusAccepted},
		{name: "defer slowly", permille: 15, late: true, executes: true, deferred: true, status: http.StatusAccepted},
		{name: "defer, then drop", permille: 25, executes: true, deferred: true},
		{name: "execute obscurely", permille: 80, executes: true, obscure: true},
		{name: "execute obscurely and late", permille: 30, late: true, executes: true, answersFirst: true, obscure: true},
		{name: "defer obscurely", permille: 15, executes: true, deferred: true, obscure: true},
		{name: "drop obscurely", permille: 30, obscure: true},
	})
	reversalConducts = []conduct{
		{name: "drop", permille: 80},
		{name: "refuse", permille: 80, status: http.StatusServiceUnavailable},
		{name: "200 without a confirmation", permille: 50, status: http.StatusOK},
		{name: "undo, then drop", permille: 100, executes: true},
		{name: "slow", permille: 100, late: true, executes: true, status: http.StatusOK},
	}
)

// CardLate is the card desk's own maxLate. It is shorter, so that a reversal ends when other requests do.
func CardLate(maxLate time.Duration) time.Duration { return maxLate / 4 }

// ConfigName returns a config's ConfigHeader.
func ConfigName(r check.Revision) string { return fmt.Sprintf("%d/%d", r.Node, r.Number) }

// Secret returns the secret with which a config signs.
func Secret(r check.Revision) string { return "the-secret-of-the-config-" + ConfigName(r) }

func configOf(header http.Header, body []byte) (r check.Revision, missigned bool) {
	if _, err := fmt.Sscanf(header.Get(ConfigHeader), "%d/%d", &r.Node, &r.Number); err != nil {
		return check.Revision{}, true
	}
	mac := hmac.New(sha256.New, []byte(Secret(r)))
	mac.Write(body)
	return r, header.Get(SignatureHeader) != hex.EncodeToString(mac.Sum(nil))
}

func (b *Bank) openCardDesk(maxLate time.Duration) {
	b.HandleFunc("POST /card/transfers", func(w http.ResponseWriter, r *http.Request) { b.transfer(w, r, desk{cardConducts, maxLate, true}) })
	b.HandleFunc("POST /card/reversals/{guid}", func(w http.ResponseWriter, r *http.Request) { b.reverse(w, r, maxLate) })
	b.HandleFunc("GET /card/open/{guid}", b.lookUpOpen)
}

// SetMurky has every request executed and dropped, and every lookup fail, or ends that.
func (b *Bank) SetMurky(murky bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.murky = murky
}

// Reversals returns those that have arrived.
func (b *Bank) Reversals() []check.Reversal {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.reversals)
}

// lookUpOpen is asked only about PENDING requests, so it can deny some without a lie that matters.
func (b *Bank) lookUpOpen(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	denies := !b.calm && b.random.IntN(6) == 0
	b.mu.Unlock()
	if denies {
		http.Error(w, Absent, http.StatusNotFound)
		return
	}
	b.lookUp(w, r)
}

// reverse undoes what has been executed, and confirms that even if nothing has.
// It does not stop a request that is executed after it.
func (b *Bank) reverse(w http.ResponseWriter, r *http.Request, maxLate time.Duration) {
	b.mu.Lock()
	how, wait, line := b.draw(reversalConducts), time.Duration(b.random.Int64N(int64(maxLate)+1)), len(b.reversals)
	b.reversals = append(b.reversals, check.Reversal{GUID: r.PathValue("guid"), At: time.Now(), Conduct: how.name})
	b.mu.Unlock()
	if how.late {
		time.Sleep(wait)
	}
	answer := "try again"
	if how.executes {
		answer = Reversed
		b.undo(line, how.status != 0)
	}
	if how.status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(how.status)
	_, _ = io.WriteString(w, answer) // the hub may be dead
}

func (b *Bank) undo(line int, confirms bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	reversal := &b.reversals[line]
	reversal.Confirmed = confirms
	if known := b.recordOf(reversal.GUID); known.answer != nil && b.book[known.line].UndoneAt.IsZero() {
		b.book[known.line].UndoneAt = time.Now()
	}
}
