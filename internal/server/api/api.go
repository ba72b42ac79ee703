package api

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/problem"
)

// Telemetry watches requests.
type Telemetry interface {
	// Begin is called once for each request. Pattern is its endpoint's, never a path.
	Begin(r *http.Request, pattern string) Span
}

// Span is one request being watched.
type Span interface {
	// TraceParent returns the W3C trace context to hand on, or "".
	TraceParent() string
	// End is called once. Target, state and code are set for the relay's answers.
	End(status int, target relay.TargetName, state relay.State, code relay.Code)
}

// Options are the parts of a Server.
type Options struct {
	Config config.Config
	// Mailboxes serves partners and applications, and Hub the relay and operators.
	Mailboxes *mailbox.Service
	Hub       *admin.Service
	SignIn    signin.Service
	// Ready reports whether the parts that every request needs work. Anyone can cause a call, so it must be cheap.
	Ready     func(context.Context) error
	Telemetry Telemetry
	Metrics   http.Handler
	// Console, if set, serves /console and what is below it, with the base path still on.
	Console http.Handler
	// Portal, if set, serves /portal and what is below it.
	Portal Portal
	// Log takes the hub's own faults. RefusalLog takes what any stranger can
	// cause, and RequestLog a line for each request where that is asked for.
	Log, RefusalLog, RequestLog *slog.Logger
}

// Server is the hub's http.Handler.
type Server struct {
	Options
	endpoints []endpoint

	leaving  atomic.Bool
	draining context.Context // ends at the shutdown
	drain    context.CancelFunc
}

// New returns a server.
func New(options Options) *Server {
	s := &Server{Options: options}
	s.draining, s.drain = context.WithCancel(context.Background())
	s.endpoints = s.table()
	return s
}

// Leave makes /readyz fail while requests are still served.
func (s *Server) Leave() { s.leaving.Store(true) }

// ServeHTTP serves an address for Everyone.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.serve(w, r, Everyone) }

// serve checks in MES's order: token, path, method, and then the endpoint's own rules.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, at Audience) {
	c := newCall(w, r)
	e, allowed := s.route(c, at)
	c.span = s.Telemetry.Begin(r, e.pattern)
	defer s.finish(c, e)
	if s.leaving.Load() {
		// A connection that the drain closes while idle may be about to carry a request.
		w.Header().Set("Connection", "close")
	}

	var err error
	if e.callers.needToken() {
		err = s.authenticate(c, e.callers)
	}
	switch {
	case err != nil && e.callers.kind == relayCallers:
		err = s.relayProblem(c, err)
	case err != nil:
	case e != &noEndpoint:
		err = s.dispatch(c, e)
	case len(allowed) > 0:
		c.Header().Set("Allow", strings.Join(allowed, ", "))
		err = problem.New(problem.MethodNotAllowed, "this path takes %s", strings.Join(allowed, ", "))
	default:
		err = problem.New(problem.NotFound, "no such route: %s/openapi.json lists them", s.Config.BasePath)
	}
	s.conclude(c, err)
}

func (s *Server) route(c *call, at Audience) (_ *endpoint, allowed []string) {
	if e := s.matchPortal(c); e != nil {
		return e.servedAt(c, at), nil
	}
	return s.match(c, at)
}

func (s *Server) finish(c *call, e *endpoint) {
	c.span.End(c.status, c.target, c.state, c.code)
	s.log(c, e)
}
