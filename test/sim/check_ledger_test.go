package sim

import (
	"slices"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// remembers reports whether the ledger must still know of a booking. A routed
// one is kept for as long as its message's row.
func (b booking) remembers(guid relay.GUID, at moment) bool {
	kept := retention
	if b.routed {
		kept = rowLife
	}
	return b.guid == guid && b.tick < at.tick && at.at.Sub(b.at) < kept
}

func (h *history) bookedBefore(guid relay.GUID, at moment) bool {
	return slices.ContainsFunc(h.bookings, func(b booking) bool { return b.remembers(guid, at) })
}

func (h *history) checkBookings() {
	for _, b := range h.bookings {
		if h.bookedBefore(b.guid, b.moment) {
			h.blame(atMostOnce, "the bank executed %s twice", short(b.guid))
		}
		if last, _ := h.lastMove(b.guid, b.moment); last.to == relay.Done && last.era == b.era && last.answer == nil {
			h.blame(truthful, "the bank executed %s after it was cancelled", short(b.guid))
		}
	}
}

func (h *history) lastMove(guid relay.GUID, before moment) (last ledgerMove, found bool) {
	for _, m := range h.moves {
		if m.guid == guid && m.tick < before.tick {
			last, found = m, true
		}
	}
	return last, found
}

// checkMoves holds the ledger to the bank's book at every commit, whether or not a client looked.
func (h *history) checkMoves() {
	for _, m := range h.moves {
		last, _ := h.lastMove(m.guid, m.moment)
		notExecuted := m.to == relay.Failed || m.to == relay.Received || m.to == relay.Done && m.answer == nil && !last.reversing
		switch {
		case notExecuted && h.bookedBefore(m.guid, m.moment):
			h.blame(truthful, "%s became %s without an answer, though the bank had it", short(m.guid), m.to)
		case (m.answer != nil || m.to == relay.Pending) && !h.bankAnswered(m):
			h.blame(truthful, "%s became %s with an answer that the bank never gave for that", short(m.guid), m.to)
		case m.to == relay.Done && m.end != h.endingOf(m):
			h.blame(truthful, "%s ended as %v, and should have as %v", short(m.guid), m.end, h.endingOf(m))
		case last.to == relay.Done && m.at.Sub(last.at) < retention:
			h.blame(truthful, "%s moved on from DONE to %s", short(m.guid), m.to)
		}
	}
}

// bankAnswered reports a move to PENDING with the bank's "later", or to DONE with its decision.
func (h *history) bankAnswered(m ledgerMove) bool {
	return slices.ContainsFunc(h.bookings, func(b booking) bool {
		said, state := b.outcome(m.at), relay.Done
		if m.to == relay.Pending {
			said = b.outcome(b.effective) // it may have decided since
		}
		if said.Result == relay.Taken {
			state = relay.Pending
		}
		return b.guid == m.guid && state == m.to && bodyOf(said.Answer) == bodyOf(m.answer)
	})
}

// endingOf works out by itself which code and outcome a move to DONE calls for.
func (h *history) endingOf(m ledgerMove) ending {
	switch last, _ := h.lastMove(m.guid, m.moment); {
	case m.answer == nil && last.reversing:
		return ending{"E907", "reversed"}
	case m.answer == nil:
		return ending{"E906", "cancelled"}
	case m.answer.Status == 402:
		return ending{"B200", "declined"}
	default:
		return ending{"0000", "approved"}
	}
}

func (h *history) checkPayments() {
	for _, p := range h.payments {
		told := p.summary
		// UNKNOWN and SENT may be said without a commit: they promise nothing.
		promises := told.State != relay.Unknown && told.State != relay.Sent || told.Reversing
		committed := slices.ContainsFunc(h.moves, func(m ledgerMove) bool {
			return m.guid == p.guid && m.tick < p.ended.tick && m.to == told.State && m.reversing == told.Reversing &&
				m.end == ending{told.Code, told.Class} && bodyOf(m.answer) == bodyOf(told.Answer)
		})
		last, _ := h.lastMove(p.guid, p.began)
		switch {
		case told.Code == relay.CodeNotExecuted && h.bookedBefore(p.guid, p.began):
			h.blame(truthful, "the caller of %s was told E902, though the bank had it", p.guid)
		case promises && !committed:
			h.blame(durable, "the caller of %s was told %s before that was committed", p.guid, told.State)
		case last.to == relay.Done && last.era == p.began.era && (told.State != relay.Done || bodyOf(told.Answer) != bodyOf(last.answer)):
			h.blame(truthful, "%s was DONE, and then its caller was told %s %q", p.guid, told.State, bodyOf(told.Answer))
		}
	}
}

func bodyOf(answer *relay.Answer) string {
	if answer == nil {
		return ""
	}
	return string(answer.Body)
}

// checkEnds wants an event for each transaction that its caller may be waiting for.
// Any other may have one too, since its caller may have been told UNKNOWN without a commit.
func (h *history) checkEnds() {
	awaited := map[relay.GUID]bool{}
	var ends []announcement
	for _, m := range h.moves {
		awaited[m.guid] = awaited[m.guid] && !m.inserted || m.to == relay.Received || m.to == relay.Pending || m.to == relay.Unknown
		if m.to != relay.Done {
			continue
		}
		end := announcement{m.moment, news{what: wire.EventTransactionDone, guid: m.guid, end: h.endingOf(m)}}
		if ends = append(ends, end); awaited[m.guid] {
			h.checkAnnounced(end)
		}
	}
	for _, d := range h.deliveries {
		if d.guid != "" && !slices.ContainsFunc(ends, func(end announcement) bool { return end.news == d.news && end.tick < d.tick }) {
			h.blame(announced, "%s was announced without a commit that called for it", d.news)
		}
	}
}

// checkRoutes follows a message to the ledger, and its answer back.
func (h *history) checkRoutes() {
	if h.routedSince == 0 {
		return
	}
	routable := func(due announcement) bool {
		return due.what == wire.EventMessageReceived && due.tick > h.routedSince && (due.status == exchange.NoThreatsFound || due.status == exchange.NotScanned)
	}
	for _, due := range h.owed {
		entered := slices.ContainsFunc(h.moves, func(m ledgerMove) bool { return m.guid == relay.GUID(due.id) })
		parked := slices.ContainsFunc(h.parked, func(p outbox.Parked) bool { return p.Sink != sinkName && newsOf(p.Event) == due.news })
		if routable(due) && !entered && !parked {
			h.blame(settles, "the route never took up %s", short(due.id))
		}
	}
	for _, b := range h.bookings {
		if b.routed && !slices.ContainsFunc(h.owed, func(due announcement) bool { return routable(due) && relay.GUID(due.id) == b.guid }) {
			h.blame(atMostOnce, "the route sent %s, which is older than the route", short(b.guid))
		}
	}
	for _, m := range h.moves {
		if _, direct := wire.ParseMessageID(string(m.guid)); direct != nil || m.to != relay.Done || h.doneBefore(m) {
			continue
		}
		if !slices.ContainsFunc(h.writes, func(w rowWrite) bool {
			return w.stores && w.message.Metadata["inReplyTo"] == string(m.guid) && (m.answer == nil || w.digest == digestOf(bodyOf(m.answer)))
		}) {
			h.blame(settles, "the answer to %s never became a message", short(m.guid))
		}
	}
}

func (h *history) doneBefore(m ledgerMove) bool {
	return slices.ContainsFunc(h.moves, func(e ledgerMove) bool { return e.guid == m.guid && e.to == relay.Done && e.tick < m.tick })
}
