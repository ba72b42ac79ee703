package sim

import (
	"slices"
	"time"

	"github.com/waybill/waybill/internal/relay"
)

// The checks of this file take a GUID for one transaction. So no run that
// reverses leaps past a retention.

// undoes reports whether a reversal undoes a booking, whenever it lands.
func (r reversal) undoes(b booking) bool {
	return r.guid == b.guid && r.tick > b.tick && !r.lands.IsZero() && !r.lands.Before(b.effective)
}

func (h *history) undoneBy(b booking, by moment) bool {
	return slices.ContainsFunc(h.reversals, func(r reversal) bool { return r.undoes(b) && r.tick < by.tick && !r.lands.After(by.at) })
}

// checkTaken holds a PENDING or reversing entry to its one way out.
func (h *history) checkTaken() {
	for _, m := range h.moves {
		switch last, _ := h.lastMove(m.guid, m.moment); {
		case last.to == relay.Pending && (m.to != relay.Done || m.answer == nil):
			h.blame(truthful, "%s was PENDING, and became %s without the bank's decision", short(m.guid), m.to)
		case last.reversing && m.to != relay.Done && !m.reversing:
			h.blame(truthful, "%s was being reversed, and became %s", short(m.guid), m.to)
		}
	}
	for _, b := range h.bookings {
		if slices.ContainsFunc(h.moves, func(m ledgerMove) bool {
			return m.guid == b.guid && m.tick < b.tick && (m.reversing || m.to == relay.Pending)
		}) {
			h.blame(atMostOnce, "%s was sent after it had been PENDING or its reversal had begun", short(b.guid))
		}
	}
}

// checkReversals lets a reversal leave only for an UNKNOWN entry whose attempt can no longer land.
func (h *history) checkReversals() {
	for _, r := range h.reversals {
		if !slices.ContainsFunc(h.moves, func(m ledgerMove) bool { return m.guid == r.guid && m.reversing && m.tick < r.tick }) {
			h.blame(durable, "a reversal of %s was sent before its beginning had committed", short(r.guid))
		}
	}
	claimed := map[relay.GUID]time.Time{}
	for _, m := range h.moves {
		switch last, _ := h.lastMove(m.guid, m.moment); {
		case m.to == relay.Sent:
			claimed[m.guid] = m.at
		case !m.reversing || last.reversing:
		case last.to != relay.Unknown:
			h.blame(truthful, "the reversal of %s began while it was %s", short(m.guid), last.to)
		// The database keeps microseconds.
		case m.at.Sub(claimed[m.guid]) < timeout+maxProcessing-time.Microsecond:
			h.blame(truthful, "the reversal of %s began before resolve_after", short(m.guid))
		}
	}
}

// checkUndone holds what was said to what the reversals did to the book.
func (h *history) checkUndone() {
	for _, b := range h.bookings {
		undone := slices.ContainsFunc(h.reversals, func(r reversal) bool { return r.undoes(b) })
		for _, p := range h.payments {
			if p.guid == b.guid && p.summary.Answer != nil && undone {
				h.blame(truthful, "the caller of %s was told %s %s, and the bank undid it", p.guid, p.summary.State, p.summary.Class)
			}
		}
		for _, m := range h.moves {
			switch {
			case m.guid != b.guid:
			case m.answer != nil && undone:
				h.blame(truthful, "%s became %s with the bank's answer, and the bank undid it", short(m.guid), m.to)
			case m.end.code == relay.CodeReversed && !h.undoneBy(b, m.moment):
				h.blame(truthful, "%s ended as reversed while its booking stood", short(m.guid))
			}
		}
	}
}
