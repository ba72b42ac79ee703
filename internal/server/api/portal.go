package api

import (
	"io"
	"net/http"
	"strings"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/server/problem"
	"github.com/waybill/waybill/internal/server/web"
)

const portalRoot = "/portal"

// Portal is the partners' door for browsers. Its requests have the base path still on.
type Portal interface {
	// Route returns the pattern below /portal that a request matches, such as "/files/{messageId}".
	Route(*http.Request) string
	Serve(web.Carrier, *http.Request)
}

// matchPortal returns nil for a path outside the portal, which no mount can share.
func (s *Server) matchPortal(c *call) *endpoint {
	below, inside := strings.CutPrefix(c.path(), s.Config.BasePath+portalRoot)
	if !inside || below != "" && below[0] != '/' {
		return nil
	}
	// The portal has a cookie, and signs its users in by itself.
	e := &endpoint{pattern: noEndpoint.pattern, parameter: "messageId", callers: callers{kind: anyone}, audience: Clients, serve: s.portal}
	if s.Portal != nil {
		e.pattern = portalRoot + s.Portal.Route(c.request)
	}
	return e
}

func (s *Server) portal(c *call) error {
	if s.Portal == nil {
		return problem.New(problem.NotFound, "this hub has no portal: its operator can set portal to true")
	}
	s.Portal.Serve(carrier{c}, c.request)
	return nil
}

// carrier is a call as a [web.Carrier].
type carrier struct{ *call }

// WriteHeader lets a sender in mid-body see the answer, as a refusal of the API's does.
func (c carrier) WriteHeader(status int) {
	if c.body.MayBeStillComing() {
		c.Header().Set("Connection", "close")
		_ = c.control().EnableFullDuplex() // HTTP/2 is that anyway
	}
	c.call.WriteHeader(status)
}

func (c carrier) Body(watch *signin.Watch) io.Reader { return watchedBody{c.call, watch} }
func (c carrier) TraceParent() string                { return c.span.TraceParent() }
func (c carrier) NoteWho(subject string)             { c.who = subject }
func (c carrier) NoteMessage(id wire.MessageID)      { c.parameter = string(id) }

// NoteRefusal keeps a fault of the hub's, whatever else the same request was refused.
func (c carrier) NoteRefusal(p *problem.Problem) {
	if c.refusal == nil || c.refusal.Cause == nil {
		c.refusal = p
	}
}
