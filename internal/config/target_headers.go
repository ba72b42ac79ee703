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

// sets reports whether the hub itself gives each call a header.
func (t Target) sets(header string) bool {
	return header == "Host" || header == "Content-Length" || header == "Authorization" && t.OAuth2 != nil ||
		sameHeader(header, t.GUIDHeader) || headerNamed(t.Headers, header) != ""
}

// checkHeaders checks the names of the headers that the backend gets, and that each has one source.
func (t Target) checkHeaders(r *report, key string) {
	r.checkHeaderName(key+".guid_header", t.GUIDHeader)
	if name := headerNamed(t.Headers, t.GUIDHeader); strings.EqualFold(name, t.GUIDHeader) {
		r.refuse(key+".headers."+name, "is the same header as guid_header")
	}
	sections := map[string]map[string]Secret{"headers": t.Headers}
	for _, f := range t.followUps() {
		sections[f.section+".headers"] = f.headers
	}
	for _, section := range slices.Sorted(maps.Keys(sections)) {
		r.checkHeaderNames(key+"."+section, sections[section])
	}
	t.checkPassHeaders(r, key+".pass_headers")

	// A token and a signature go with calls, lookups and reversals alike.
	reserve := func(header, owner string) {
		const taken = "is the header that %s sets"
		for _, section := range slices.Sorted(maps.Keys(sections)) {
			if name := headerNamed(sections[section], header); name != "" {
				r.refuse(key+"."+section+"."+name, taken, owner)
			}
		}
		if sameHeader(t.GUIDHeader, header) {
			r.refuse(key+"."+owner, "sets the same header as guid_header")
		}
		if i := slices.IndexFunc(t.PassHeaders, func(passed string) bool { return sameHeader(passed, header) }); i >= 0 {
			r.refuse(itemKey(key+".pass_headers", i), taken, owner)
		}
	}
	if t.OAuth2 != nil {
		reserve("Authorization", "oauth2")
	}
	if t.Sign != nil {
		r.checkHeaderName(key+".sign.header", t.Sign.Header)
		if t.OAuth2 != nil && sameHeader(t.Sign.Header, "Authorization") {
			r.refuse(key+".sign.header", "is the header that oauth2 sets")
		}
		reserve(t.Sign.Header, "sign.header")
	}
}

func (t Target) checkPassHeaders(r *report, key string) {
	r.checkAtMost(key, len(t.PassHeaders), maxPassHeaders)
	for i, name := range t.PassHeaders {
		key, own := itemKey(key, i), headerNamed(t.Headers, name)
		isPassed := func(n template.Name) bool { return sameHeader(n.Header, name) }
		r.checkHeaderName(key, name)
		switch kind := headerkind.Of(name); {
		case kind == headerkind.Connection:
			r.refuse(key, ofConnection, name)
		case kind == headerkind.Hub, sameHeader(name, t.GUIDHeader):
			r.refuse(key, "%q is the hub's to read or to set", name)
		case kind == headerkind.Override:
			r.refuse(key, "%q would let a caller show the backend another method or path than the ledger has", name)
		case sameHeader(name, "Content-Type"), sameHeader(name, "Content-Encoding"):
			r.refuse(key, "%q must be stored, since the body cannot be read without it", name)
		case slices.ContainsFunc(t.PassHeaders[:i], func(earlier string) bool { return sameHeader(earlier, name) }):
			r.refuse(key, "is in the list twice")
		case own != "" && !slices.ContainsFunc(namesIn(t.Headers[own].Reveal()), isPassed):
			r.refuse(key, "would never arrive, since headers.%s replaces it", own)
		}
	}
}

func (r *report) checkHeaderNames(key string, headers map[string]Secret) {
	takenBy := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		key, read := childKey(key, name), headerkind.AsBackendsRead(name)
		r.checkHeaderName(key, name)
		if other, taken := takenBy[read]; taken {
			r.refuse(key, "is the same header as %s", other)
		}
		takenBy[read] = name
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
