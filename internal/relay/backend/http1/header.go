package http1

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/headerkind"
)

// forwardHeader returns those of a caller's headers that are stored and sent
// on: none about the connection, none with credentials, none that speak to the
// hub, and none that would make the backend see another method, path or client.
// The result shares its values with header.
func forwardHeader(header relay.Header) relay.Header {
	forwarded := make(relay.Header, len(header))
	for name, values := range header {
		if headerkind.Of(name) != headerkind.Ordinary || httpguts.HeaderValuesContainsToken(header["Connection"], name) {
			continue
		}
		forwarded[http.CanonicalHeaderKey(name)] = values
	}
	return forwarded
}

var notReplayed = []string{"Set-Cookie", "Set-Cookie2", "Date", "Idempotent-Replayed", "Alt-Svc"}

// keepHeader removes from an answer's header what must not be replayed.
func keepHeader(header http.Header) relay.Header {
	connection := header["Connection"]
	maps.DeleteFunc(header, func(name string, _ []string) bool {
		return slices.Contains(notReplayed, name) || ofConnection(name) || httpguts.HeaderValuesContainsToken(connection, name) ||
			strings.HasPrefix(name, headerkind.HubPrefix) || !httpguts.ValidHeaderFieldName(name)
	})
	return relay.Header(header)
}

// ofConnection reports whether a header belongs to one hop or to the framing.
func ofConnection(name string) bool { return headerkind.Of(name) == headerkind.Connection }
