package api

import (
	"net/http"
	"net/url"
	"strings"
)

const (
	relayPrefix  = "/relay/"
	relayPattern = relayPrefix + "{target}/{path}"
)

// route is one row of the table. The hub matches paths itself, because
// http.ServeMux answers some with a redirect, and a client may follow that
// without its body.
type route struct {
	method  string
	pattern string // with one {parameter} at most
	serve   func(*call) error
	public  bool

	prefix, suffix string
	parameter      string // its name, or empty
}

func (s *Server) table() []route {
	var routes []route
	add := func(methodAndPattern string, serve func(*call) error) {
		r := route{serve: serve}
		r.method, r.pattern, _ = strings.Cut(methodAndPattern, " ")
		r.public = !strings.HasPrefix(r.pattern, "/api/")
		r.prefix, r.parameter, _ = strings.Cut(r.pattern, "{")
		r.parameter, r.suffix, _ = strings.Cut(r.parameter, "}")
		routes = append(routes, r)
	}
	for _, v := range []version{v4, v3} {
		messages := "/api/partner/" + string(v) + "/messages"
		add("GET "+messages, v.serve(s.list))
		add("GET "+messages+"/{messageId}/next", v.serve(s.next))
		add("GET "+messages+"/{messageId}", v.serve(s.download))
		add("PUT "+messages+"/{messageId}", v.serve(s.upload))
	}
	add("GET /api/partner/v4/messages/{messageId}/status", s.receipt)
	add("PUT /api/partner/v4/messages/{messageId}/ack", s.acknowledge)
	add("PUT /api/internal/v3/messages/{messageId}", s.publish)
	add("GET /api/internal/v3/messages/{messageId}", s.collect)
	add("GET /api/internal/v3/events", s.events)
	add("GET /api/relay/v1/transactions/{guid}", s.transaction)
	s.addAdmin(add)
	s.addPublic(add)
	return routes
}

var noRoute = route{pattern: "unknown"}

// match finds the request's route and sets its parameter. Without one, it
// returns the methods that the path would take.
func (s *Server) match(c *call) (found *route, allowed []string) {
	path, based := strings.CutPrefix(c.path(), s.Config.BasePath)
	if based && strings.HasPrefix(path, relayPrefix) {
		c.parameter = path[len(relayPrefix):]
		return &route{pattern: relayPattern, serve: s.relay}, nil
	}
	if based && s.Console != nil && (path == "/console" || strings.HasPrefix(path, "/console/")) {
		return &route{pattern: "/console/", serve: s.console, public: true}, nil
	}
	if path = strings.TrimSuffix(path, "/"); based && s.Console != nil && path == "" && c.request.Method == http.MethodGet {
		return &route{pattern: "/", serve: handler(http.RedirectHandler(s.Config.BasePath+"/console/", http.StatusFound)), public: true}, nil
	}
	method := c.request.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	for i := range s.routes {
		r := &s.routes[i]
		// Probes and scrapers find the public routes without the base path too.
		parameter, matches := r.match(path)
		if !matches || !based && !r.public {
			continue
		}
		if r.method == method {
			c.parameter = parameter
			return r, nil
		}
		if allowed = append(allowed, r.method); r.method == http.MethodGet {
			allowed = append(allowed, http.MethodHead)
		}
	}
	return &noRoute, allowed
}

func (r *route) match(path string) (parameter string, matches bool) {
	if r.parameter == "" {
		return "", path == r.pattern
	}
	escaped, starts := strings.CutPrefix(path, r.prefix)
	escaped, ends := strings.CutSuffix(escaped, r.suffix)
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
