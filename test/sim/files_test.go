package sim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
)

// proof is somebody's word, from the moment of the request on, that content is whole.
type proof struct {
	moment
	id exchange.MessageID
	// digest is zero for an operator, who vouches for whatever has the id.
	digest exchange.Digest
}

func bodyFor(kind content, id exchange.MessageID) string { return fmt.Sprint(kind, " ", short(id)) }

func (h *history) noteProof(id exchange.MessageID, digest exchange.Digest) {
	h.add(func(now moment) { h.proofs = append(h.proofs, proof{now, id, digest}) })
}

// closeFile uploads content that may be half a file, under a name that is its id.
func (n *node) closeFile(id exchange.MessageID, kind content) answer {
	m := exchange.Message{Direction: exchange.Inbound, ID: id, Partner: acme, Type: routedType, ContentType: "text/plain", FileName: string(id), Door: exchange.DoorSFTP}
	return n.put(m, kind, exchange.Unproven)
}

// sendChecksum proves a file whole.
func (n *node) sendChecksum(id exchange.MessageID, kind content) {
	digest := digestOf(bodyFor(kind, id))
	n.world.history.noteProof(id, digest)
	_, _ = n.hub.Exchange.ProveWhole(n.life, exchange.SentFile{Partner: acme, Type: routedType, Name: string(id)}, digest) // the checker judges what was committed
}

func (n *node) erase(direction exchange.Direction, id exchange.MessageID) {
	_, _ = n.hub.Exchange.Erase(n.life, exchange.Key{Direction: direction, ID: id}, operator) // the checker judges what was committed
}

func eraseFirst(n *node) { n.erase(exchange.Inbound, first) }

// checkProven blames a hub that lets content out of which nobody has said that it is whole.
func (h *history) checkProven(id exchange.MessageID, body string, left moment) {
	if !slices.ContainsFunc(h.proofs, func(p proof) bool {
		return p.id == id && p.tick < left.tick && (p.digest == digestOf(body) || p.digest == exchange.Digest{})
	}) {
		h.blame(gated, "%q left the hub, though it may be half a file", body)
	}
}

// erasedBefore reports an erasure of the key whose row cannot have expired by then.
func (h *history) erasedBefore(key exchange.Key, at moment) bool {
	return slices.ContainsFunc(h.writes, func(w rowWrite) bool {
		return w.erases && w.key == key && w.tick < at.tick && at.at.Sub(w.message.StoredAt) < retention
	})
}

func (h *history) everErased(key exchange.Key, before moment) bool {
	return slices.ContainsFunc(h.writes, func(w rowWrite) bool { return w.erases && w.key == key && w.tick < before.tick })
}

func (h *history) checkErasures() {
	for _, d := range h.downloads {
		switch {
		case d.body != "" && h.erasedBefore(d.key, d.began):
			h.blame(erasedForGood, "%s was served after its erasure", label(d.key))
		case d.answer == gone && !h.everErased(d.key, d.ended):
			h.blame(durable, "%s is said to be erased, and is not", label(d.key))
		}
	}
	for _, w := range h.writes {
		if w.stores && h.erasedBefore(w.key, w.moment) {
			h.blame(erasedForGood, "%s was stored again after its erasure", label(w.key))
		}
	}
	for _, b := range h.bookings {
		claim, _ := h.lastMove(b.guid, b.moment)
		queued, _ := h.lastMove(b.guid, claim.moment)
		if b.routed && h.erasedBefore(exchange.Key{Direction: exchange.Inbound, ID: exchange.MessageID(b.guid)}, queued.moment) {
			h.blame(erasedForGood, "%q was sent to the bank after its erasure", b.body)
		}
	}
}

// undeleted lists the erased messages that still have their object.
func (w *world) undeleted() (left []string) {
	ctx := context.Background()
	for _, direction := range []exchange.Direction{exchange.Inbound, exchange.Outbound} {
		for _, record := range must(w.db.MessagesErased(ctx, direction, 0, plenty)) {
			if _, err := w.blobs.Stat(ctx, record.Message.Object()); err == nil {
				left = append(left, label(record.Message.Key())+" is erased, and keeps its object")
			}
		}
	}
	return left
}

// fileWaits reports an entry whose message waits to be proved whole, which an operator is
// shown. The entry was made for an earlier message of that id, which has expired.
func (w *world) fileWaits(e relay.Entry) bool {
	m := must(w.db.MessageGet(context.Background(), exchange.Key{Direction: exchange.Inbound, ID: exchange.MessageID(e.GUID)})).Message
	return m != nil && m.Status == exchange.Waiting
}

func closeAndProve(n *node) {
	n.closeFile(first, clean)
	n.applyReports()
	route(n)
	n.sendChecksum(first, clean)
}

var fileFlows = []flow{
	{name: "a file that waits", site: site{routed: true}, act: func(n *node) { n.closeFile(first, clean); n.sendChecksum(first, other); route(n) }},
	{name: "a file that waits, with tags", site: site{routed: true, tagged: true}, act: func(n *node) { n.closeFile(first, clean); n.download(first); route(n) }},
	{name: "a checksum", site: site{routed: true}, served: 1, booked: 1, act: closeAndProve},
	{name: "a checksum, and a scanner", site: site{routed: true, verdicts: byScanner}, served: 1, booked: 1, act: closeAndProve},
	{name: "a checksum after the report", site: site{routed: true, verdicts: byReport, tagged: true}, served: 1, booked: 1, act: closeAndProve},
	{
		name: "a whole repeat of a file that waits", site: site{routed: true}, served: 1, booked: 1, act: uploadClean,
		prepare: func(_ *world, n *node) { n.closeFile(first, clean) },
	},
	{
		name: "a released file is still scanned", site: site{routed: true, verdicts: byScanner},
		prepare: func(_ *world, n *node) { n.closeFile(first, infected) },
		act:     func(n *node) { n.release(first) },
	},
	{
		name: "re-store of a file that has stopped waiting", site: site{verdicts: byScanner}, served: 1,
		prepare: func(w *world, n *node) { uploadClean(n); expireObject(w, n) },
		act:     func(n *node) { n.closeFile(first, clean) },
	},
	{name: "erasure", prepare: func(_ *world, n *node) { uploadClean(n) }, act: func(n *node) { eraseFirst(n); uploadClean(n); n.download(first) }},
	{
		name: "erasure before the verdict", site: site{verdicts: byReport},
		prepare: func(_ *world, n *node) { n.closeFile(first, clean) },
		act:     func(n *node) { eraseFirst(n); n.applyReports() },
	},
	{
		name: "erasure of what a route holds", site: site{routed: true}, ends: relay.CodeCancelled, act: eraseFirst,
		prepare: func(_ *world, n *node) { uploadClean(n); n.announce(); n.pause(); eraseFirst(n); n.resume() },
	},
	{
		name:    "erasure before a cursor",
		prepare: func(_ *world, n *node) { n.publish(acme, first, clean); n.publish(acme, second, clean) },
		act:     func(n *node) { n.erase(exchange.Outbound, first); n.publish(acme, first, clean); n.poll(acme) },
	},
}

var verdictMeetsChecksum = race{site{verdicts: byReport}, func(w *world, a, b *node) {
	a.closeFile(first, clean)
	checksum := hold(a, "MessageWrite", func() bool { a.sendChecksum(first, clean); return true })
	b.applyReports()
	checksum.finish(passes)
	expect(w, "the status", w.status(first), exchange.NoThreatsFound)
}}

var lateChecksum = race{site{verdicts: byReport}, func(w *world, a, _ *node) {
	a.closeFile(first, clean)
	w.scanner.take(0)
	maxWait := w.config().Scan.MaxWait.Std()
	time.Sleep(2 * maxWait)
	a.sendChecksum(first, clean)
	for _, want := range []exchange.ScanStatus{exchange.ScanPending, exchange.ScanFailed} {
		a.work("end overdue")
		expect(w, "the status", w.status(first), want)
		time.Sleep(maxWait)
	}
}}

var threatInWaitingFile = race{site{verdicts: byReport}, func(w *world, a, b *node) {
	a.closeFile(first, infected)
	b.applyReports()
	a.sendChecksum(first, infected)
	a.release(first)
	expect(w, "the status", w.status(first), exchange.ThreatsFound)
}}

var twinAfterErasure = race{site{}, func(w *world, a, b *node) {
	twin := holdUpload(b, "Create", clean)
	uploadClean(a)
	eraseFirst(a)
	expect(w, "the twin", twin.finish(passes), accepted)
	expect(w, "the objects left", len(w.undeleted()), 0)
	expect(w, "other bytes", b.upload(acme, first, other), conflict)
}}

var successorOfErased = race{site{}, func(w *world, a, b *node) {
	uploadClean(a)
	eraseFirst(a)
	w.settle()
	w.leap(pastRows)
	finishing := holdWork(a, "Stat", "finish erasures")
	b.work("housekeeping")
	expect(w, "the new message", b.upload(acme, first, other), accepted)
	finishing.finish(passes)
	expect(w, "the download", b.download(first), served)
}}

var oldEventMeetsWaitingFile = race{site{routed: true}, func(w *world, a, b *node) {
	uploadClean(a)
	w.leap(pastRows)
	b.work("housekeeping")
	b.closeFile(first, clean)
	route(a)
	expect(w, "the transaction", w.entry(relay.GUID(first)).State, relay.Received)
}}

var downloadMeetsErasure = race{site{}, func(w *world, a, b *node) {
	uploadClean(a)
	download := hold(b, "Open", func() answer { return b.download(first) })
	eraseFirst(a)
	expect(w, "the download", download.finish(passes), gone)
}}

// trusting stores a file that must wait as if it were whole.
type trusting struct{ store.Store }

func (s trusting) MessageWrite(ctx context.Context, write exchange.Write) error {
	if m := write.Message; m != nil && m.Status == exchange.Waiting {
		write.Message = new(*m)
		write.Message.Status = exchange.NotScanned
	}
	return s.Store.MessageWrite(ctx, write)
}

// forgetful hides an erasure from the hub, which then takes the row for one whose upload has not finished.
type forgetful struct{ store.Store }

func (s forgetful) MessageGet(ctx context.Context, key exchange.Key) (exchange.Record, error) {
	record, err := s.Store.MessageGet(ctx, key)
	if record.Message != nil {
		record.Message.ErasedAt = time.Time{}
	}
	return record, err
}

var fileVariants = []variant{
	{"a close that proves a file", spoilStore(func(s store.Store) store.Store { return trusting{s} }), gated, faultsIn("a file that waits")},
	{"an erasure that a retry undoes", spoilStore(func(s store.Store) store.Store { return forgetful{s} }), erasedForGood, faultsIn("erasure")},
}
