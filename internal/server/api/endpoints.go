package api

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/relay"
)

const (
	relayPrefix  = "/relay/"
	relayPattern = relayPrefix + "{target}/{path}"
	relayAPI     = "/api/relay/"
)

// endpoint is one row of the table: a method and a path. The hub matches paths
// itself, because http.ServeMux answers some with a redirect, and a client may
// follow that without its body.
type endpoint struct {
	method  string
	pattern string // with one {parameter} at most
	callers callers
	// audience says which of a node's addresses has it.
	audience Audience
	serve    func(*call) error
	// parse, if set, notes the mistakes in a request's head, and does nothing else.
	parse func(*input)

	prefix, suffix string
	parameter      string // its name, or empty
}

// newEndpoint takes a name such as "GET /jobs/{id}".
func newEndpoint(name string, who callers, serve func(*call) error) endpoint {
	e := endpoint{callers: who, audience: Everyone, serve: serve}
	e.method, e.pattern, _ = strings.Cut(name, " ")
	e.prefix, e.parameter, _ = strings.Cut(e.pattern, "{")
	e.parameter, e.suffix, _ = strings.Cut(e.parameter, "}")
	return e
}

func (s *Server) table() (rows []endpoint) {
	for _, v := range []version{v4, v3} {
		messages := "/api/partner/" + string(v) + "/messages"
		rows = append(rows,
			mailboxEndpoint(s, "GET "+messages, mailbox.PartnerFetches, v.parseList, s.list),
			mailboxEndpoint(s, "GET "+messages+"/{messageId}/next", mailbox.PartnerFetches, v.parseNext, s.next),
			mailboxEndpoint(s, "GET "+messages+"/{messageId}", mailbox.PartnerFetches, v.parseMessage, s.download),
			mailboxEndpoint(s, "PUT "+messages+"/{messageId}", mailbox.PartnerSends, v.parseUpload, s.upload))
	}
	rows = append(rows,
		mailboxEndpoint(s, "GET /api/partner/v4/messages/{messageId}/status", mailbox.PartnerReadsReceipts, v4.parseMessage, s.receipt),
		mailboxEndpoint(s, "PUT /api/partner/v4/messages/{messageId}/ack", mailbox.PartnerConfirms, v4.parseMessage, s.confirm),
		mailboxEndpoint(s, "PUT /api/internal/v3/messages/{messageId}", mailbox.AppPublishes, parsePublish, s.publish),
		mailboxEndpoint(s, "GET /api/internal/v3/messages/{messageId}", mailbox.AppCollects, (*input).messageID, s.collect),
		mailboxEndpoint(s, "GET /api/internal/v3/events", mailbox.AppReadsFeed, parseFeed, s.feed),
		newEndpoint("GET /api/relay/v1/transactions/{guid}", callers{kind: relayCallers}, s.transaction),
		newEndpoint("GET /api/relay/v1/transactions/{guid}/answer", callers{kind: relayCallers}, s.storedAnswer))
	return slices.Concat(
		onlyFor(Clients, rows...),
		onlyFor(Staff, slices.Concat(s.adminEndpoints(), s.accountEndpoints(), s.encryptionEndpoints(), s.metricsEndpoints())...),
		s.publicEndpoints())
}

// noEndpoint asks for a token too, so a stranger does not learn which paths exist.
var noEndpoint = endpoint{pattern: "unknown"}

// match finds the request's endpoint and sets its parameter. Without one, it
// returns the methods that the path would take.
func (s *Server) match(c *call, at Audience) (found *endpoint, allowed []string) {
	path, based := strings.CutPrefix(c.path(), s.Config.BasePath)
	c.relayed = based && (strings.HasPrefix(path, relayPrefix) || strings.HasPrefix(path, relayAPI))
	if based {
		if e := s.matchSubtree(c, path); e != nil {
			return e.servedAt(c, at), nil
		}
	}
	path = strings.TrimSuffix(path, "/")
	method := c.request.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	for i := range s.endpoints {
		e := &s.endpoints[i]
		parameter, matches := e.match(path)
		// Probes and scrapers find what is open to anyone without the base path too.
		if !matches || !based && e.callers.kind != anyone {
			continue
		}
		if e.audience&at == 0 {
			return elsewhere(e.audience), nil
		}
		if e.method == method {
			c.parameter = parameter
			return e, nil
		}
		allowed = append(allowed, e.method)
		if e.method == http.MethodGet {
			allowed = append(allowed, http.MethodHead)
		}
	}
	if len(allowed) == 0 {
		// A mount is at the root whatever the base path, since its callers can set only a host.
		if mounted := s.Hub.Ledger.MountedAt(c.path()); mounted != nil {
			c.relayed = true
			return s.relayEndpoint(c, string(mounted.Name)+c.path()).servedAt(c, at), nil
		}
	}
	return &noEndpoint, allowed
}

func (e *endpoint) servedAt(c *call, at Audience) *endpoint {
	if e.audience&at == 0 {
		c.policy = nil // the other address tells nothing of a target
		return elsewhere(e.audience)
	}
	return e
}

// relayEndpoint takes a target's name with the path below it. A mount has this
// pattern too, so no config adds a label to the metrics.
func (s *Server) relayEndpoint(c *call, nameAndPath string) *endpoint {
	name, _, _ := strings.Cut(nameAndPath, "/")
	c.parameter = nameAndPath
	policy, _ := s.Hub.Ledger.Policy(relay.TargetName(name)) // that there is none is told only after the sign-in
	c.setPolicy(policy)
	return &endpoint{pattern: relayPattern, callers: callers{kind: relayCallers}, audience: Clients, serve: s.relay}
}

// matchSubtree has the rows of the relay and the console, which take any method
// and path below their own, and so do not stand in the table.
func (s *Server) matchSubtree(c *call, path string) *endpoint {
	switch {
	case strings.HasPrefix(path, relayPrefix):
		return s.relayEndpoint(c, path[len(relayPrefix):])
	case s.Console == nil:
	case path == "/console" || strings.HasPrefix(path, "/console/"):
		return &endpoint{pattern: "/console/", callers: callers{kind: consoleSession}, audience: Staff, serve: s.console}
	case (path == "" || path == "/") && c.request.Method == http.MethodGet:
		toConsole := http.RedirectHandler(s.Config.BasePath+"/console/", http.StatusFound)
		return &endpoint{pattern: "/", callers: callers{kind: anyone}, audience: Staff, serve: handler(toConsole)}
	}
	return nil
}

func (e *endpoint) match(path string) (parameter string, matches bool) {
	if e.parameter == "" {
		return "", path == e.pattern
	}
	escaped, starts := strings.CutPrefix(path, e.prefix)
	escaped, ends := strings.CutSuffix(escaped, e.suffix)
	if !starts || !ends || escaped == "" || strings.Contains(escaped, "/") {
		return "", false
	}
	parameter, err := url.PathUnescape(escaped)
	return parameter, err == nil
}

func handler(h http.Handler) func(*call) error {
	return func(c *call) error {
		h.ServeHTTP(c, c.request)
		return nil
	}
}
