package sim

import (
	"slices"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
)

// holder returns the write that gave a key its content for the era of a request.
// A key of an earlier era may expire at any time, so it binds only the requests
// that began after it was stored anew.
func (h *history) holder(key exchange.Key, began moment) (rowWrite, bool) {
	holder, stored := find(h.writes, func(w rowWrite) bool { return w.key == key && w.stores && !w.backdated && w.era == began.era })
	return holder, stored && (holder.tick < began.tick || !h.writtenBefore(key, began.era))
}

func (h *history) writtenBefore(key exchange.Key, era int) bool {
	return slices.ContainsFunc(h.writes, func(w rowWrite) bool { return w.key == key && (w.era < era || w.backdated) })
}

func (w rowWrite) holds(t transfer) bool {
	return w.key == t.key && w.owner == t.partner && w.digest == digestOf(t.body)
}

func (h *history) committed(t transfer) bool {
	return slices.ContainsFunc(h.writes, func(w rowWrite) bool { return w.stores && w.holds(t) && w.tick < t.ended.tick })
}

// keptByTags reports a download of an upload that had no row yet. With legacy tags and no scanning
// its object is a message, as it is for MES, so no row may give the id other bytes afterwards.
func (h *history) keptByTags(d transfer) bool {
	if !h.tagged || h.scanning || d.key.Direction != exchange.Inbound {
		return false
	}
	upload, sent := find(h.uploads, func(u transfer) bool {
		return u.key == d.key && u.partner == d.partner && u.body == d.body && u.began.tick < d.ended.tick
	})
	return sent && !slices.ContainsFunc(h.writes, func(w rowWrite) bool {
		return w.key == d.key && w.era == upload.began.era && w.tick > d.ended.tick && !w.holds(d)
	})
}

func (h *history) checkUploads() {
	for _, u := range h.uploads {
		holder, bound := h.holder(u.key, u.began)
		rival := func(r transfer) bool {
			return r.key == u.key && r.began.tick < u.ended.tick && (r.partner != u.partner || r.body != u.body)
		}
		switch {
		case u.answer == accepted && bound && !holder.holds(u):
			h.blame(oneContent, "%q of %s was accepted as %s, which stands for something else", u.body, u.partner, label(u.key))
		case u.answer == accepted && !h.committed(u):
			h.blame(durable, "%s was accepted before it was committed", label(u.key))
		case u.answer == conflict && (bound && holder.holds(u) || !slices.ContainsFunc(h.uploads, rival)):
			h.blame(oneContent, "%s was refused to its own sender and content", label(u.key))
		}
	}
	for _, w := range h.writes {
		if holder, bound := h.holder(w.key, w.moment); bound && w.tick > holder.tick && (w.owner != holder.owner || w.digest != holder.digest) {
			h.blame(oneContent, "%s was given another owner or content", label(w.key))
		}
	}
}

func (h *history) checkDownloads() {
	for _, d := range h.downloads {
		holder, bound := h.holder(d.key, d.began)
		bound = bound && d.began.era == d.ended.era
		mayFetch := d.key.Direction == exchange.Inbound || d.partner == holder.owner
		switch {
		case d.answer == altered, d.answer == served && bound && !holder.holds(d):
			h.blame(durable, "%s no longer holds what was accepted", label(d.key))
		case d.answer == served && !h.committed(d) && !h.keptByTags(d):
			h.blame(durable, "%q was served as %s before it was committed", d.body, label(d.key))
		case d.answer == missing && bound && mayFetch && holder.tick < d.began.tick:
			h.blame(durable, "%s was lost", label(d.key))
		case d.answer == missing && h.listedBefore(d) && !h.writtenBefore(d.key, d.began.era):
			h.blame(neverSkips, "%s was listed, but cannot be downloaded", label(d.key))
		case d.answer == blocked && bound && h.deliverableThroughout(d):
			h.blame(durable, "%s was blocked after it had passed the gate", label(d.key))
		}
	}
}

func (h *history) listedBefore(d transfer) bool {
	return slices.ContainsFunc(h.listings, func(l listing) bool {
		return d.key.Direction == exchange.Outbound && l.partner == d.partner && l.ended.tick < d.began.tick && slices.Contains(l.ids, d.key.ID)
	})
}

// deliverableThroughout reports whether a message had passed the gate before a
// download, and was not revoked until its end.
func (h *history) deliverableThroughout(d transfer) (deliverable bool) {
	for _, w := range h.writes {
		switch status := w.message.Status; {
		case w.key != d.key || w.era != d.began.era:
		case w.tick < d.ended.tick && status == exchange.ThreatsFound:
			return false
		case w.tick < d.began.tick && (status == exchange.NoThreatsFound || status == exchange.NotScanned):
			deliverable = deliverable || w.stores || !h.writtenBefore(d.key, d.began.era)
		}
	}
	return deliverable
}

func (h *history) checkGate() {
	for _, d := range h.downloads {
		if d.key.Direction != exchange.Inbound || d.body == "" {
			continue
		}
		h.checkCleared(d.key.ID, d.body, d.ended)
		if h.condemned(d.key, d.body, d.began) {
			h.blame(gated, "%q was served after a threat was found in it", d.body)
		}
	}
	for _, b := range h.bookings {
		if !b.routed {
			continue
		}
		key := exchange.Key{Direction: exchange.Inbound, ID: exchange.MessageID(b.guid)}
		h.checkCleared(key.ID, b.body, b.moment)
		// An attempt asks the gate between the move that queued it and its claim.
		claim, _ := h.lastMove(b.guid, b.moment)
		if queued, _ := h.lastMove(b.guid, claim.moment); h.condemned(key, b.body, queued.moment) {
			h.blame(gated, "%q was sent to the bank after a threat was found in it", b.body)
		}
	}
}

func (h *history) checkCleared(id exchange.MessageID, body string, left moment) {
	h.checkProven(id, body, left)
	digest := digestOf(body)
	cleared := slices.ContainsFunc(h.clearances, func(c clearance) bool { return c.digest == digest && c.tick < left.tick })
	released := slices.ContainsFunc(h.writes, func(w rowWrite) bool {
		return w.released && w.key.ID == id && w.digest == digest && w.tick < left.tick
	})
	if h.scanning && !cleared && !released {
		h.blame(gated, "%q left the hub without a clean verdict or a release", body)
	}
}

// condemned reports whether a threat was on record for these bytes, in a row that cannot have expired.
func (h *history) condemned(key exchange.Key, body string, at moment) bool {
	return slices.ContainsFunc(h.writes, func(w rowWrite) bool {
		return w.key == key && w.digest == digestOf(body) && w.message.Status == exchange.ThreatsFound && w.tick < at.tick &&
			slices.ContainsFunc(h.writes, func(s rowWrite) bool {
				return s.key == key && s.stores && !s.backdated && s.tick <= w.tick && at.at.Sub(s.at) < rowLife
			})
	})
}

func (h *history) checkEvents() {
	for _, due := range h.owed {
		h.checkAnnounced(due)
	}
	for _, d := range h.deliveries {
		if d.guid == "" && !slices.ContainsFunc(h.owed, func(due announcement) bool { return due.news == d.news && due.tick < d.tick }) {
			h.blame(announced, "%s was announced without a commit that called for it", d.news)
		}
	}
}

func (h *history) checkAnnounced(due announcement) {
	delivered := slices.ContainsFunc(h.deliveries, func(d announcement) bool { return d.news == due.news && d.tick > due.tick })
	if !delivered && !slices.ContainsFunc(h.parked, func(p outbox.Parked) bool { return p.Sink == sinkName && newsOf(p.Event) == due.news }) {
		h.blame(announced, "%s was never announced", due.news)
	}
}

// checkCursors relies on every partner's having polled to the end.
func (h *history) checkCursors() {
	for _, w := range h.writes {
		if w.key.Direction != exchange.Outbound || !w.stores || w.era != h.era || h.cursorWasReused(w.owner) || h.everErased(w.key, h.now()) {
			continue
		}
		if !slices.ContainsFunc(h.listings, func(l listing) bool { return l.partner == w.owner && slices.Contains(l.ids, w.key.ID) }) {
			h.blame(neverSkips, "the cursor of %s skipped %s", w.owner, label(w.key))
		}
	}
}

// cursorWasReused reports whether a partner polled with an id that was published
// again after its retention. The id then stands for the newer place.
func (h *history) cursorWasReused(partner exchange.PartnerID) bool {
	return slices.ContainsFunc(h.listings, func(l listing) bool {
		key := exchange.Key{Direction: exchange.Outbound, ID: l.after}
		holder, stored := find(h.writes, func(w rowWrite) bool { return w.key == key && w.stores && w.era == l.ended.era })
		return l.partner == partner && stored && holder.owner == partner && h.writtenBefore(key, holder.era)
	})
}
