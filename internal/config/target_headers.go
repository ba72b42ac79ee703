package config

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/waybill/waybill/internal/relay/headerkind"
	"github.com/waybill/waybill/internal/relay/template"
)

func sameHeader(a, b string) bool {
	return headerkind.AsBackendsRead(a) == headerkind.AsBackendsRead(b)
}

// headerNamed returns the name that a header has among headers, or "".
func headerNamed(headers map[string]Secret, name string) string {
	for _, other := range slices.Sorted(maps.Keys(headers)) {
		if sameHeader(other, name) {
			return other
		}
	}
	return ""
}

func (t Target) passes(header string) bool {
	return slices.ContainsFunc(t.PassHeaders, func(passed string) bool { return sameHeader(passed, header) })
}

// replacer names the key by which the hub sets a header of each call, in place of the caller's, or returns "".
func (t Target) replacer(header string) string {
	switch own := headerNamed(t.Headers, header); {
	case t.OAuth2 != nil && sameHeader(header, "Authorization"):
		return "oauth2"
	case t.signsIn(header):
		return "sign"
	case sameHeader(header, t.GUIDHeader):
		return "guid_header"
	case own != "":
		return "headers." + own
	}
	return ""
}

// sets reports whether the hub itself gives each call a header.
func (t Target) sets(header string) bool {
	return header == "Host" || header == "Content-Length" || t.replacer(header) != ""
}

func (t Target) signsIn(header string) bool {
	return t.Sign != nil && sameHeader(header, t.Sign.Header)
}

// checkHeaders checks the names of the headers that the backend gets, and that each has one source.
func (t Target) checkHeaders(r *report, key string) {
	r.checkHeaderName(key+".guid_header", t.GUIDHeader)
	if name := headerNamed(t.Headers, t.GUIDHeader); strings.EqualFold(name, t.GUIDHeader) {
		r.refuse(key+".headers."+name, "is the same header as guid_header")
	}
	t.checkHeaderNames(r, key+".headers", t.Headers)
	for _, f := range t.followUps() {
		t.checkHeaderNames(r, key+"."+f.section+".headers", f.headers)
	}
	t.checkPassHeaders(r, key+".pass_headers")
	if t.Sign != nil {
		r.checkHeaderName(key+".sign.header", t.Sign.Header)
		if t.signsIn(t.GUIDHeader) {
			r.refuse(key+".sign.header", "is the same header as guid_header")
		}
	}
	if t.OAuth2 == nil {
		return
	}
	// A lookup or a reversal may have its own Authorization, and then goes without the token.
	const ofToken = "is the header that oauth2 sets"
	switch name := headerNamed(t.Headers, "Authorization"); {
	case name != "":
		r.refuse(key+".headers."+name, ofToken)
	case sameHeader(t.GUIDHeader, "Authorization"):
		r.refuse(key+".guid_header", ofToken)
	case t.signsIn("Authorization"):
		r.refuse(key+".sign.header", ofToken)
	}
}

func (t Target) checkPassHeaders(r *report, key string) {
	r.checkAtMost(key, len(t.PassHeaders), maxPassHeaders)
	var copied []template.Name
	for _, value := range t.Headers {
		copied = append(copied, namesIn(value.Reveal())...)
	}
	for i, name := range t.PassHeaders {
		key := itemKey(key, i)
		r.checkHeaderName(key, name)
		switch kind := headerkind.Of(name); {
		case kind == headerkind.Connection:
			r.refuse(key, ofConnection, name)
		case strings.Contains(name, "*"):
			r.refuse(key, "takes no wildcard: list each header")
		case kind == headerkind.Hub, sameHeader(name, t.GUIDHeader), sameHeader(name, "Traceparent"):
			r.refuse(key, "%q is the hub's to read or to set", name)
		case kind == headerkind.Override:
			r.refuse(key, "%q would let a caller show the backend another method or path than the ledger has", name)
		case sameHeader(name, "Content-Type"), sameHeader(name, "Content-Encoding"):
			r.refuse(key, "%q must be stored, since the body cannot be read without it", name)
		case t.replacer(name) != "" && !slices.ContainsFunc(copied, func(n template.Name) bool { return sameHeader(n.Header, name) }):
			r.warn(key, "never reaches the backend, since %s replaces it: to send both, give headers one of another name that holds {header.NAME}", t.replacer(name))
		case sameHeader(name, "Authorization") && !t.NotExecuted.NamesStatus(http.StatusUnauthorized) && !t.Unknown.NamesStatus(http.StatusUnauthorized):
			r.warn(key, "a user's expired token would leave the transaction UNKNOWN: if the backend does nothing before its 401, list that under not_executed")
		}
	}
}

func (t Target) checkHeaderNames(r *report, key string, headers map[string]Secret) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		key := childKey(key, name)
		r.checkHeaderName(key, name)
		if first := headerNamed(headers, name); first != name {
			r.refuse(key, "is the same header as %s", first)
		} else if t.signsIn(name) {
			r.refuse(key, "is the same header as sign.header")
		}
	}
}

// transportHeaders describe the connection or the framing, which are the hub's to decide.
var transportHeaders = []string{
	"Connection", "Content-Length", "Expect", "Host", "Keep-Alive", "Proxy-Authenticate",
	"Proxy-Authorization", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

const ofConnection = "%q belongs to the connection, and only the hub sets it"

func (r *report) checkHeaderName(key, name string) {
	if !httpguts.ValidHeaderFieldName(name) {
		r.refuse(key, "%q is not the name of a header", name)
	} else if slices.Contains(transportHeaders, http.CanonicalHeaderKey(name)) {
		r.refuse(key, ofConnection, name)
	}
}
