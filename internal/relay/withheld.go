package relay

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/relay/field"
	"github.com/waybill/waybill/internal/relay/headerkind"
)

// This file keeps a target's PassHeaders and NeverStore fields out of the ledger.

var errNotAsync = invalid("this target takes no request for later, since part of each is never stored: send it without Prefer: respond-async")

// withholds reports whether the target's requests may have parts that are not stored.
func (p *Policy) withholds() bool { return len(p.PassHeaders) > 0 || len(p.NeverStore) > 0 }

// Passes reports whether a header is one of PassHeaders. An underscore counts as a
// dash, since many backends do not tell them apart.
func (p *Policy) Passes(name string) bool {
	return slices.ContainsFunc(p.PassHeaders, func(passed string) bool {
		return strings.EqualFold(strings.ReplaceAll(name, "_", "-"), strings.ReplaceAll(passed, "_", "-"))
	})
}

// addPassed copies the passed headers, which a Checker may have dropped as credentials.
func (p *Policy) addPassed(to, sent Header) {
	if len(p.PassHeaders) == 0 {
		return
	}
	for name, values := range sent {
		if p.Passes(name) {
			to[name] = values
		}
	}
}

// withheld is what a stored request lacks. Only the call that brought it has it.
type withheld struct {
	header Header
	// body is the whole body, if fields were cut from it.
	body []byte
}

func (w withheld) isEmpty() bool { return len(w.header) == 0 && w.body == nil }

// restore returns the request to send in place of a stored one.
func (w withheld) restore(stored Request) Request {
	if w.isEmpty() {
		return stored
	}
	header := make(Header, len(stored.Header)+len(w.header))
	maps.Copy(header, stored.Header)
	maps.Copy(header, w.header)
	if stored.Header = header; w.body != nil {
		stored.Body = w.body
	}
	return stored
}

// split parts a request into what may be stored and the rest. With an error, which
// is an *InvalidError, the first may only be compared with what is stored already.
func (p *Policy) split(whole Request) (storable Request, rest withheld, err error) {
	if storable = whole; !p.withholds() {
		return storable, withheld{}, nil
	}
	if storable.Body, err = p.cutNeverStored(&whole); !bytes.Equal(storable.Body, whole.Body) {
		rest.body = whole.Body
	}
	storable.Header, rest.header = make(Header, len(whole.Header)), Header{}
	for name, values := range whole.Header {
		if p.Passes(name) || rest.body != nil && slices.Contains(headerkind.Digests, name) {
			rest.header[name] = values
		} else {
			storable.Header[name] = values
		}
	}
	return storable, rest, err
}

// cutNeverStored returns the body as it is where it cannot be sure of having found every field.
func (p *Policy) cutNeverStored(request *Request) ([]byte, error) {
	if len(p.NeverStore) == 0 {
		return request.Body, nil
	}
	// The path is stored with its query, and is what a resend must match.
	if _, query, _ := strings.Cut(request.Path, "?"); strings.Contains(query, "=") {
		if rest, err := field.Cut([]byte(query), field.FormType, p.NeverStore); err != nil || string(rest) != query {
			return request.Body, invalid("the query is stored, so it must be well-formed and hold none of %v: send those in the body", p.NeverStore)
		}
	}
	if len(request.Body) == 0 {
		return request.Body, nil
	}
	rest, err := field.Cut(request.Body, p.mediaType(request.Header), p.NeverStore)
	if err != nil {
		return request.Body, invalid("%v must not be stored, and cannot be cut from this body: %v; send JSON, XML or a form, not compressed", p.NeverStore, err)
	}
	return rest, nil
}

func (p *Policy) mediaType(header Header) string { return p.wrapping().MediaType(header) }

// wrapping also serves a policy without Rules, whose bodies are what they seem.
func (p *Policy) wrapping() Wrapping {
	if p.Rules == nil {
		return unwrapped{}
	}
	return p.Rules
}

type unwrapped struct{}

func (unwrapped) Unpack(_ Header, body []byte, _ int64) ([]byte, error) { return body, nil }
func (unwrapped) MediaType(Header) string                               { return "" }
