package check

import (
	"slices"
	"time"
)

// news is an event without its place in the feed.
func news(e Event) Event {
	e.Cursor = ""
	return e
}

// due returns the events that the final state calls for.
func (j *judge) due() map[Event]bool {
	due := map[Event]bool{}
	for _, m := range j.Final.Inbound {
		if m.Scan != Pending && m.Scan != Waiting && m.Scan != Erased {
			due[Event{Type: MessageReceived, ID: m.ID, Partner: m.Partner, Scan: m.Scan}] = true
		}
	}
	for _, m := range j.Final.Outbound {
		due[Event{Type: MessageSent, ID: m.ID, Partner: m.Partner}] = true
		if !m.AcknowledgedAt.IsZero() {
			due[Event{Type: MessageAcknowledged, ID: m.ID, Partner: m.Partner}] = true
		}
	}
	return due
}

func (j *judge) events() {
	due, inFeed, delivered := j.due(), map[Event]bool{}, map[Event]bool{}
	caused := func(e Event, where string) {
		final := j.inbound.peek(e.ID).final
		rescanned := e.Scan == ScanFailed && final != nil && final.Partner == e.Partner && final.Scan != Pending
		if !due[news(e)] && !rescanned {
			j.report(FalseEvent, e.ID, "%s has %+v", where, e)
		}
	}
	for _, e := range j.Final.Feed {
		inFeed[news(e)] = true
		caused(e, "the feed")
	}
	for i := range j.Ops {
		op := &j.Ops[i]
		for _, e := range op.Events {
			caused(e, string(op.Kind))
			j.committedBy(e, op.End)
			if op.Kind == Webhook && op.Status == 204 {
				delivered[news(e)] = true
			}
		}
	}
	for e := range due {
		if !inFeed[e] {
			j.report(MissingEvent, e.ID, "the feed lacks %+v", e)
		}
		if !delivered[e] {
			j.report(MissingEvent, e.ID, "the webhook never took %+v", e)
		}
	}
}

// committedBy looks for a later request that did not find what an event had told.
func (j *judge) committedBy(e Event, seen time.Time) {
	m := j.outbound.peek(e.ID)
	switch e.Type {
	case MessageAcknowledged:
		if !slices.ContainsFunc(slices.Concat(m.acks, m.removes), func(ack *Op) bool { return ack.Start.Before(seen) }) {
			j.report(EarlyEvent, e.ID, "%s came before any ack", e.Type)
		}
		return
	case MessageReceived:
		m = j.inbound.peek(e.ID)
	}
	for _, read := range slices.Concat(m.reads, m.receipts) {
		denies := read.Status == 404 || read.Scan == Pending || read.Scan == Waiting || read.Status == 403 && e.Scan == Clean
		if denies && read.Start.After(seen) && entitled(read, e.Partner) {
			j.report(EarlyEvent, e.ID, "%v came after %+v", read, e)
		}
	}
}
