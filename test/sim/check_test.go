package sim

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// promise is what a finding breaks.
type promise string

const (
	durable    promise = "P1"
	oneContent promise = "P2"
	gated      promise = "P3"
	announced  promise = "P4"
	neverSkips promise = "P5"
	atMostOnce promise = "P6"
	truthful   promise = "P7"
	settles    promise = "P8"

	erasedForGood promise = "erasure"
	noAlarm       promise = "alarm"
	asScripted    promise = "script"
)

type finding struct {
	promise promise
	what    string
}

func (f finding) String() string { return string(f.promise) + ": " + f.what }

func (h *history) blame(broken promise, format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if f := (finding{broken, fmt.Sprintf(format, args...)}); !slices.Contains(h.findings, f) {
		h.findings = append(h.findings, f)
	}
}

// judge adds to the findings, once nothing else adds to the history.
func (h *history) judge() {
	h.checkUploads()
	h.checkDownloads()
	h.checkGate()
	h.checkErasures()
	h.checkEvents()
	h.checkCursors()
	h.checkBookings()
	h.checkMoves()
	h.checkPayments()
	h.checkEnds()
	h.checkTaken()
	h.checkReversals()
	h.checkUndone()
	h.checkRoutes()
}

// broke returns the first finding against a promise.
func (h *history) broke(p promise) (finding, bool) {
	return find(h.findings, func(f finding) bool { return f.promise == p })
}

func (h *history) wantSound(t *testing.T) {
	t.Helper()
	for _, f := range h.findings {
		t.Error(f)
	}
}

func find[T any](items []T, holds func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, holds); i >= 0 {
		return items[i], true
	}
	return item, false
}

const plenty = 1000

var parkedFilter = outbox.ParkedFilter{Limit: plenty}

// unsettled lists what is neither finished nor shown to an operator with a reason.
func (w *world) unsettled() (left []string) {
	ctx := context.Background()
	note := func(format string, args ...any) { left = append(left, fmt.Sprintf(format, args...)) }
	for _, m := range must(w.db.MessagesList(ctx, exchange.Filter{Direction: exchange.Inbound, Limit: plenty})) {
		if m.Status == exchange.ScanPending || m.Status == exchange.ScanFailed && m.ScanReason == "" {
			note("message %s stays %s, for the reason %q", short(m.ID), m.Status, m.ScanReason)
		}
	}
	for _, e := range must(w.db.EntriesList(ctx, relay.Filter{Limit: plenty})) {
		switch {
		case e.State == relay.Done && e.Routing != nil && e.Routing.Reply != relay.ReplySent && !w.replyIsTaken(e):
			note("%s has no reply: %s", short(e.GUID), e.Reason)
		case e.State == relay.Done, e.Reason != "" && w.needsOperator(e):
		case e.State == relay.Received && e.Postponed > 0 && (w.payloadIsGone(e) || w.fileWaits(e)):
		default:
			note("%s stays %s, for the reason %q", short(e.GUID), e.State, e.Reason)
		}
	}
	for _, sink := range must(w.db.SinksList(ctx)) {
		if sink.Waiting+sink.Retrying > 0 {
			note("%d events wait for the sink %s", sink.Waiting+sink.Retrying, sink.Name)
		}
	}
	for _, n := range w.liveNodes() {
		if target := n.hub.Ledger.Health()[0]; target.InFlight > 0 {
			note("%s keeps %d of the bank's slots", n.name, target.InFlight)
		}
	}
	return append(left, w.undeleted()...)
}

// needsOperator reports an open entry that the hub cannot end by itself, and shows as such.
func (w *world) needsOperator(e relay.Entry) bool {
	ctx := context.Background()
	paused := func() bool { return len(must(w.db.SwitchesGet(ctx)).Pauses) > 0 }
	backlog := func() relay.Backlog {
		counted, _ := find(must(w.db.EntriesBacklog(ctx)), func(b relay.Backlog) bool { return b.State == e.State })
		return counted
	}
	switch {
	case e.State == relay.Failed:
		return w.expireFailed == 0 || e.Routing != nil || paused()
	case e.State == relay.Pending:
		return w.bank.answersLookups() == denying && e.Denied && backlog().Denied > 0
	case e.State == relay.Unknown && e.Reversal == relay.ReversalBegun:
		return paused() && backlog().Reversing > 0
	case e.State == relay.Unknown:
		return w.bank.answersLookups() == unclear && e.Postponed > 0 && (w.reversals != byItself || w.spared == e.GUID || paused())
	default:
		return false
	}
}

// payloadIsGone reports whether a routed entry waits for what only its partner can give.
func (w *world) payloadIsGone(e relay.Entry) bool {
	ctx, key := context.Background(), exchange.Key{Direction: exchange.Inbound, ID: exchange.MessageID(e.GUID)}
	record := must(w.db.MessageGet(ctx, key))
	_, err := w.blobs.Stat(ctx, key.Object(""))
	if record.Message == nil {
		return err == nil // the message has expired, and another upload of its id is unfinished
	}
	return err != nil || !record.Claim.Stored || record.Message.Status == exchange.ScanFailed
}

// replyIsTaken reports whether a reply is shown as stuck because its message id
// came again after its retention, and the earlier reply is still there.
func (w *world) replyIsTaken(e relay.Entry) bool {
	w.history.mu.Lock()
	defer w.history.mu.Unlock()
	return e.Postponed > 0 && slices.ContainsFunc(w.history.moves, func(m ledgerMove) bool {
		return m.guid == e.GUID && m.to == relay.Done && e.CreatedAt.Sub(m.at) > rowLife
	})
}
