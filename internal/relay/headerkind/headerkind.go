// Package headerkind sorts a caller's headers by their names. The relay stores and
// forwards only the ordinary ones, and the config refuses a template that needs another.
package headerkind

import (
	"net/textproto"
	"slices"
	"strings"
)

// Kind says whose concern a header is.
type Kind int

// The kinds.
const (
	Ordinary   Kind = iota
	Connection      // it belongs to one hop or to the framing
	Credential
	Hub      // it speaks to the hub
	Client   // it would make the backend see another client
	Override // it would make the backend see another method or path
)

// HubPrefix begins the names of the hub's own headers.
const HubPrefix = "Waybill-"

// Digests hold a hash of the body as it is sent, in its Content-Encoding: RFC 9530's two,
// RFC 3230's and RFC 1864's. A short field of the body could be guessed from one.
var Digests = []string{"Content-Digest", "Repr-Digest", "Digest", ContentMD5}

// ContentMD5 is the one of Digests that names no algorithm.
const ContentMD5 = "Content-Md5"

// AsBackendsRead returns the canonical name with dashes for underscores, which
// CGI and its heirs do not tell apart.
func AsBackendsRead(name string) string {
	return textproto.CanonicalMIMEHeaderKey(strings.ReplaceAll(name, "_", "-"))
}

// Of returns the kind of a header, however its name is spelt.
func Of(name string) Kind {
	name = AsBackendsRead(name)
	switch name {
	case "Connection", "Content-Length", "Expect", "Host", "Http2-Settings", "Keep-Alive",
		"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Proxy":
		return Connection
	case "Prefer", "Accept-Encoding", "Idempotency-Key":
		return Hub
	case "Forwarded", "X-Real-Ip":
		return Client
	case "X-Http-Method", "X-Http-Method-Override", "X-Method-Override",
		"X-Original-Method", "X-Original-Uri", "X-Original-Url", "X-Rewrite-Url":
		return Override
	}
	switch {
	case strings.HasPrefix(name, "Proxy-"):
		return Connection
	case strings.HasPrefix(name, HubPrefix):
		return Hub
	case isCredential(name):
		return Credential
	case strings.HasPrefix(name, "X-Forwarded-"):
		return Client
	}
	return Ordinary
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
