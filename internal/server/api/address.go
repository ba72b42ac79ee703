package api

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/waybill/waybill/internal/server/problem"
)

// The limits that have no config key.
const (
	maxHeader     = 64 << 10
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
)

// Audience says whom an address serves, and so which endpoints it has.
type Audience uint8

// The audiences. A node has one address for Everyone, or with admin_listen one for each of the others.
const (
	Clients Audience = 1 << iota // partners and applications
	Staff                        // operators, auditors and the scraper of metrics

	Everyone = Clients | Staff
)

// HTTPServer returns a server for one address, whose Shutdown also stops the reading of bodies that nobody needs.
func (s *Server) HTTPServer(at Audience) *http.Server {
	server := &http.Server{
		Handler:        http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, at) }),
		MaxHeaderBytes: maxHeader, ReadHeaderTimeout: headerTimeout, ReadTimeout: stallTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
		// A stream's own deadline cannot end a write to a connection that nobody reads.
		HTTP2: &http.HTTP2Config{WriteByteTimeout: stallTimeout},
	}
	server.RegisterOnShutdown(s.drain)
	return server
}

// onlyFor returns the rows, which no address for another audience has.
func onlyFor(audience Audience, rows ...endpoint) []endpoint {
	for i := range rows {
		rows[i].audience = audience
	}
	return rows
}

// elsewhere stands in for an endpoint of the other address. It reads no credential,
// so its answer is the same for everyone.
func elsewhere(audience Audience) *endpoint {
	key := map[Audience]string{Clients: "listen", Staff: "admin_listen"}[audience]
	return &endpoint{pattern: noEndpoint.pattern, callers: callers{kind: anyone}, serve: func(*call) error {
		return problem.New(problem.NotFound, "no such route here: it is served only at the hub's other address, which is its %s", key)
	}}
}
