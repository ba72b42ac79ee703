package exchange

import (
	"cmp"
	"time"

	"github.com/waybill/waybill/client/wire"
)

// announce returns the event that tells of a message as it now is.
func (m *Message) announce(what wire.EventType) *wire.Event {
	e := &wire.Event{
		Type: what, IdempotenceID: string(m.ID), Time: time.Now().UTC().Truncate(time.Millisecond),
		MessageID: m.ID, Partner: string(m.Partner), MessageType: m.Type, ContentType: m.ContentType,
		Topic: m.Topic, Group: m.Group, PartnerTopic: m.PartnerTopic, Reference: m.PartnerReference, FileName: m.FileName,
	}
	switch what {
	case wire.EventMessageReceived:
		e.ScanStatus = wire.ScanStatus(m.Status)
		e.IdempotenceID += "_" + string(m.Status)
	case wire.EventMessageAcknowledged:
		e.IdempotenceID += "_ACKNOWLEDGED"
	case wire.EventMessageExpired:
		e.IdempotenceID += "_EXPIRED"
	}
	return e
}

// announceStored returns the event that storing a message calls for, or nil
// where a verdict will announce it, or has.
func (m *Message) announceStored() *wire.Event {
	switch {
	case m.Direction == Outbound:
		return m.announce(wire.EventMessageSent)
	case m.Status == NotScanned:
		return m.announce(wire.EventMessageReceived)
	default:
		return nil
	}
}

// Routes are the routes of a node's config.
type Routes interface {
	// Assign returns the route that takes such a message, or nil, and whether one takes
	// this type from any partner. A reload must not come between the two answers.
	Assign(messageType string, partner PartnerID) (route *Route, hasType bool)
}

// assignRoute notes in a write which route is to send its message. The node that
// stores a message assigns its route. The node that lets it through the gate has
// the last word if it has one too, but takes no route away. So in a rolling
// change of the config a message is sent if either node would send it, and after
// the gate no change of the config takes that back.
//
// A message that is left without a route is closed to all routes only by a node
// that has one for its type, and so knows the partners. Otherwise a route that
// this node lacks may still take it from the outbox.
func (x *Exchange) assignRoute(write *Write) {
	m := write.Message
	if m == nil || m.Direction != Inbound || m.RouteClosed || x.Routes == nil {
		return
	}
	passes := write.Event != nil && m.Status.Deliverable(true)
	if m.Seq != 0 && !passes {
		return
	}
	m = new(*m) // the write may yet be refused
	write.Message = m
	route, hasType := x.Routes.Assign(m.Type, m.Partner)
	m.Route = cmp.Or(route, m.Route)
	m.RouteClosed = passes && m.Route == nil && hasType
}
