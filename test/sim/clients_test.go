package sim

import (
	"errors"
	"io"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/spool"
	"github.com/waybill/waybill/internal/relay"
)

const (
	acme   exchange.PartnerID = "acme"
	globex exchange.PartnerID = "globex"

	first  exchange.MessageID = "00000000-0000-4000-8000-000000000001"
	second exchange.MessageID = "00000000-0000-4000-8000-000000000002"

	rent relay.GUID = "rent"
	wage relay.GUID = "wage"
	bill relay.GUID = "bill"
)

var operator = audit.Intent{Actor: "operator", Reason: "asked the bank"}

// upload sends a partner's message, of the type that the route takes if there is one.
func (n *node) upload(partner exchange.PartnerID, id exchange.MessageID, kind content) answer {
	n.world.history.noteProof(id, digestOf(bodyFor(kind, id)))
	return n.put(exchange.Message{Direction: exchange.Inbound, ID: id, Partner: partner, Type: routedType, ContentType: "text/plain"}, kind, exchange.Whole)
}

func (n *node) publish(partner exchange.PartnerID, id exchange.MessageID, kind content) answer {
	return n.put(exchange.Message{Direction: exchange.Outbound, ID: id, Partner: partner, Type: "Notice", Topic: "notices", ContentType: "text/plain"}, kind, exchange.Whole)
}

func (n *node) put(m exchange.Message, kind content, wholeness exchange.Wholeness) answer {
	h := n.world.history
	sent := transfer{span: span{began: h.now()}, key: m.Key(), partner: m.Partner, body: bodyFor(kind, m.ID), answer: unanswered}
	err := n.hub.Exchange.Put(n.life, exchange.Upload{Message: m, Content: spool.FromBytes([]byte(sent.body)), Wholeness: wholeness})
	switch _, conflicts := errors.AsType[*exchange.ConflictError](err); {
	case n.stopped():
	case err == nil:
		sent.answer = accepted
	case conflicts:
		sent.answer = conflict
	}
	h.add(func(now moment) {
		sent.ended = now
		h.uploads = append(h.uploads, sent)
	})
	return sent.answer
}

// download fetches an inbound message, as an application does.
func (n *node) download(id exchange.MessageID) answer {
	return n.fetch(transfer{key: exchange.Key{Direction: exchange.Inbound, ID: id}}, func() (*exchange.Payload, error) {
		return n.hub.Exchange.OpenInbound(n.life, id, nil)
	})
}

// collect fetches an outbound message, as a partner does.
func (n *node) collect(partner exchange.PartnerID, id exchange.MessageID) answer {
	return n.fetch(transfer{key: exchange.Key{Direction: exchange.Outbound, ID: id}, partner: partner}, func() (*exchange.Payload, error) {
		return n.hub.Exchange.OpenOutbound(n.life, partner, id, nil)
	})
}

func (n *node) fetch(got transfer, open func() (*exchange.Payload, error)) answer {
	h := n.world.history
	got.began, got.answer = h.now(), unanswered
	payload, err := open()
	if err == nil {
		var body []byte
		body, err = io.ReadAll(payload)
		got.body, got.partner = string(body), payload.Message.Partner
		payload.Close()
	}
	switch _, isBlocked := errors.AsType[*exchange.BlockedError](err); {
	case n.stopped():
	case err == nil:
		got.answer = served
	case isBlocked:
		got.answer = blocked
	case errors.Is(err, exchange.ErrNotFound):
		got.answer = missing
	case errors.Is(err, exchange.ErrErased):
		got.answer = gone
	case errors.Is(err, exchange.ErrAltered):
		got.answer = altered
	}
	h.add(func(now moment) {
		got.ended = now
		h.downloads = append(h.downloads, got)
	})
	if got.answer == served {
		_ = n.hub.Exchange.Collected(n.life, &payload.Message, "reader") // the client has its bytes either way
	}
	return got.answer
}

// poll lists what follows the partner's cursor, moves that on, and fetches the
// messages. It returns how many were listed.
func (n *node) poll(partner exchange.PartnerID) int {
	w, h := n.world, n.world.history
	w.mu.Lock()
	page := listing{span: span{began: h.now()}, partner: partner, after: w.cursors[partner]}
	w.mu.Unlock()
	messages, err := n.hub.Exchange.List(n.life, exchange.Poll{Partner: partner, After: page.after, Limit: 2}, func(int64) error { return nil })
	if err != nil || n.stopped() {
		return 0
	}
	w.mu.Lock()
	for _, m := range messages {
		page.ids, w.cursors[partner] = append(page.ids, m.ID), m.ID
	}
	w.mu.Unlock()
	h.add(func(now moment) {
		page.ended = now
		h.listings = append(h.listings, page)
	})
	for _, id := range page.ids {
		n.collect(partner, id)
	}
	return len(page.ids)
}

// pay relays a request. The code is CodeNoLedger where there was no answer.
func (n *node) pay(guid relay.GUID) relay.Summary { return n.submit(guid, false) }

func (n *node) payLater(guid relay.GUID) relay.Summary { return n.submit(guid, true) }

func (n *node) submit(guid relay.GUID, async bool) relay.Summary {
	h := n.world.history
	began := h.now()
	summary, err := n.hub.Ledger.Submit(n.life, relay.Submission{
		GUID: guid, Caller: "mobile", Target: bankName, Async: async,
		Request: relay.Request{Method: "POST", Path: "/transfers", Body: []byte("pay " + guid)},
	})
	switch {
	case n.stopped(), errors.Is(err, relay.ErrNoLedger):
		return relay.Summary{Code: relay.CodeNoLedger}
	case err != nil:
		h.blame(asScripted, "%s was refused: %v", guid, err)
		return relay.Summary{}
	}
	h.add(func(now moment) { h.payments = append(h.payments, payment{span{began, now}, guid, summary}) })
	return summary
}

// settleByHand is a truthful operator, who believes "absent" only after resolve_after.
// Whether a reversal can still land, it leaves to the hub.
func (n *node) settleByHand(guid relay.GUID) {
	entry, err := n.hub.Store.EntryGet(n.life, guid)
	if err != nil || entry.State != relay.Unknown && entry.State != relay.Pending {
		return
	}
	mayStillExecute := entry.Now.Before(entry.ResolveAfter) && entry.Reversal != relay.ReversalBegun
	if found := n.world.bank.standing(guid); found.Result == relay.Executed || found.Result == relay.NotExecuted && !mayStillExecute {
		_ = n.settle(guid, entry.Attempts, found.Answer) // the checker judges what was committed
	}
}

func (n *node) reverse(guid relay.GUID) error {
	_, err := n.hub.Ledger.Reverse(n.life, guid, relay.ActionRequest{Intent: operator})
	return err
}

func (n *node) settle(guid relay.GUID, attempt int, answer *relay.Answer) error {
	_, err := n.hub.Ledger.Settle(n.life, relay.Settlement{GUID: guid, Attempt: &attempt, Answer: answer}, operator, false)
	return err
}

// The operator's other commands may fail or be refused. The checker judges what was committed.

func (n *node) reprocess() {
	_, _ = n.hub.Ledger.Reprocess(n.life, relay.ActionRequest{Intent: operator})
}
func (n *node) resolve() {
	_, _ = n.hub.Ledger.Resolve(n.life, relay.ActionRequest{Intent: operator}, 0)
}
func (n *node) pause()  { _ = n.hub.Control.Pause(n.life, bankName, operator) }
func (n *node) resume() { _ = n.hub.Control.Resume(n.life, bankName, operator) }

func (n *node) retryParked()                 { _, _ = n.hub.Outbox.Retry(n.life, sinkName, operator) }
func (n *node) cancel(guid relay.GUID)       { _, _ = n.hub.Ledger.Cancel(n.life, guid, operator) }
func (n *node) rescan(id exchange.MessageID) { _, _, _ = n.hub.Exchange.Rescan(n.life, id, operator) }

func (n *node) release(id exchange.MessageID) {
	n.world.history.noteProof(id, exchange.Digest{})
	_, _ = n.hub.Exchange.Release(n.life, id, operator)
}

func (n *node) acknowledge(partner exchange.PartnerID, id exchange.MessageID) {
	_ = n.hub.Exchange.Acknowledge(n.life, partner, id)
}
