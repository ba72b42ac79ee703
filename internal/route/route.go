package route

import (
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/relay"
)

// PartnerHeader tells the backend whose message it is.
const PartnerHeader = "Waybill-Partner"

// Route is one route of the config.
type Route struct{ config.Route }

// Routes are all routes of the config.
type Routes []Route

// From returns the routes of a config.
func From(configured []config.Route) Routes {
	routes := make(Routes, len(configured))
	for i, r := range configured {
		routes[i] = Route{r}
	}
	return routes
}

// Takes reports whether the route is for such a message.
func (r Route) Takes(messageType, partner string) bool {
	return messageType == r.MessageType && r.Covers(partner)
}

// Sends reports whether an event makes the route send its message, if that is undecided.
func (r Route) Sends(e *wire.Event) bool {
	return e.Type == wire.EventMessageReceived && r.Takes(e.MessageType, e.Partner) && exchange.ScanStatus(e.ScanStatus).Deliverable(true)
}

// Assignment returns what is kept with a message that the route takes.
func (r Route) Assignment() *exchange.Route {
	return &exchange.Route{Name: r.Name, Target: r.Target, Path: r.Path, ReplyType: r.ReplyType, ReplyTopic: r.ReplyTopic}
}

// For returns the route that takes such a message, or nil.
func (routes Routes) For(messageType string, partner exchange.PartnerID) *exchange.Route {
	for _, r := range routes {
		if r.Takes(messageType, string(partner)) {
			return r.Assignment()
		}
	}
	return nil
}

// HasType reports whether a route takes this type from any partner.
func (routes Routes) HasType(messageType string) bool {
	return slices.ContainsFunc(routes, func(r Route) bool { return r.MessageType == messageType })
}

// TypesFor returns the types that routes take from a partner.
func (routes Routes) TypesFor(partner exchange.PartnerID) (types []string) {
	for _, r := range routes {
		if r.Covers(string(partner)) {
			types = append(types, r.MessageType)
		}
	}
	return types
}

// OfClosedFile says what a file is worth of which only its client's close is known.
func (routes Routes) OfClosedFile(messageType string, partner exchange.PartnerID) exchange.Wholeness {
	switch i := slices.IndexFunc(routes, func(r Route) bool { return r.Takes(messageType, string(partner)) }); {
	case i < 0:
		return exchange.Unchecked
	case routes[i].TrustClose:
		return exchange.Whole
	}
	return exchange.Unproven
}

// Alike returns a type that a route takes from the partner, and that differs from
// messageType only in case or punctuation. Without one it returns "".
func (routes Routes) Alike(messageType string, partner exchange.PartnerID) string {
	if routes.For(messageType, partner) != nil {
		return ""
	}
	for _, r := range routes {
		if r.Covers(string(partner)) && lettersOf(r.MessageType) == lettersOf(messageType) {
			return r.MessageType
		}
	}
	return ""
}

func lettersOf(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// Entry returns the ledger entry that sends a message by this route.
func (r Route) Entry(id exchange.MessageID, partner, contentType string) relay.Entry {
	return EntryOf(&exchange.Message{ID: id, Partner: exchange.PartnerID(partner), ContentType: contentType, Route: r.Assignment()})
}

// EntryOf returns the ledger entry that sends a message by its Route. It holds no
// body: each attempt takes that through the gate.
func EntryOf(m *exchange.Message) relay.Entry {
	r, partner := m.Route, string(m.Partner)
	return relay.Entry{
		GUID: relay.GUID(m.ID), Target: relay.TargetName(r.Target), Caller: relay.Caller("route:" + r.Name),
		Request: relay.Request{Method: http.MethodPost, Path: r.Path, Header: relay.Header{"Content-Type": {m.FullType()}, PartnerHeader: {partner}}},
		Routing: &relay.Routing{Route: r.Name, Partner: partner, ReplyType: r.ReplyType, ReplyTopic: r.ReplyTopic},
	}
}

// Undecided reports a message that was neither assigned a route nor refused one:
// it was announced by a node without a route for its type, by an earlier release
// or by MES. The config of the node that feeds a route's sink then decides.
func Undecided(m *exchange.Message) bool { return m.Route == nil && !m.RouteClosed }
