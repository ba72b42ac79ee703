package web

import (
	"io"
	"net/http"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/server/problem"
)

// Carrier is one request of the HTTP server, lent to a door that is mounted in it.
// The server bounds its pace, and logs and counts it as it does its own.
type Carrier interface {
	http.ResponseWriter
	// Body returns the request's body. Reading fails if it comes too slowly, and
	// with the watch's error once that has one. The watch may be nil.
	Body(*signin.Watch) io.Reader
	// TraceParent returns the W3C trace context to hand on, or "".
	TraceParent() string

	// NoteWho, NoteMessage and NoteRefusal fill the request's line in the log.
	NoteWho(subject string)
	NoteMessage(wire.MessageID)
	NoteRefusal(*problem.Problem)
}
