package http1

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/waybill/waybill/internal/relay"
)

const hubPrefix = "Waybill-"

// forwardHeader returns those of a caller's headers that are stored and sent
// on: none about the connection, none with credentials, none that speak to the
// hub, and none that would make the backend see another method, path or client.
// The result shares its values with header.
func forwardHeader(header relay.Header) relay.Header {
	forwarded := make(relay.Header, len(header))
	for name, values := range header {
		read := asBackendsRead(name)
		if ofConnection(read) || httpguts.HeaderValuesContainsToken(header["Connection"], name) ||
			isCredential(read) || speaksToHub(read) || overridesRequest(read) {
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
			strings.HasPrefix(name, hubPrefix) || !httpguts.ValidHeaderFieldName(name)
	})
	return relay.Header(header)
}

// asBackendsRead returns the canonical name with dashes for underscores, which
// CGI and its heirs do not tell apart.
func asBackendsRead(name string) string {
	return http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-"))
}

// ofConnection reports whether a header belongs to one hop or to the framing.
func ofConnection(name string) bool {
	switch name {
	case "Connection", "Content-Length", "Expect", "Host", "Http2-Settings", "Keep-Alive",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Proxy":
		return true
	}
	return strings.HasPrefix(name, "Proxy-")
}

// credentialNames are whole names, and also the last words of vendors' names.
var credentialNames = []string{
	"Authorization", "Cookie", "Cookie2", "Dpop", "Api-Key", "Apikey", "Subscription-Key", "Password", "Secret",
	"Access-Token", "Api-Token", "Auth-Token", "Csrf-Token", "Id-Token", "Refresh-Token", "Security-Token",
	"Session-Token", "Xsrf-Token", "Jwt-Assertion", "Client-Cert", "Client-Cert-Chain",
}

func isCredential(name string) bool {
	return slices.ContainsFunc(credentialNames, func(credential string) bool {
		vendor, found := strings.CutSuffix(name, credential)
		return found && (vendor == "" || strings.HasSuffix(vendor, "-"))
	})
}

func speaksToHub(name string) bool {
	return name == "Prefer" || name == "Accept-Encoding" || name == "Idempotency-Key" || strings.HasPrefix(name, hubPrefix)
}

func overridesRequest(name string) bool {
	switch name {
	case "Forwarded", "X-Real-Ip", "X-Http-Method", "X-Http-Method-Override", "X-Method-Override",
		"X-Original-Method", "X-Original-Uri", "X-Original-Url", "X-Rewrite-Url":
		return true
	}
	return strings.HasPrefix(name, "X-Forwarded-")
}
