package http1

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/urlpath"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
	"github.com/waybill/waybill/internal/relay/field"
)

const (
	formType = "application/x-www-form-urlencoded"
	// guidInURL is the GUID's placeholder in a form that net/url leaves alone.
	guidInURL = "%7Bguid%7D"
	// minLookupTimeout gives an inquiry time where callers get little.
	minLookupTimeout = 5 * time.Second
)

// lookup is a backend's inquiry.
type lookup struct {
	*server
	rules   *backend.LookupRules
	timeout time.Duration

	method, uri, body string
	format            field.Format
	header            relay.Header // what own may replace
	own               ownHeaders
}

func (h *HTTP) newLookup(cfg config.Target) (*lookup, error) {
	l := &lookup{
		timeout: max(cfg.Timeout.Std(), minLookupTimeout),
		body:    cfg.Lookup.Body,
		format:  field.FormatOf([]byte(cfg.Lookup.Body)),
		// A cached "absent" would let a request run twice.
		header: relay.Header{"Cache-Control": {"no-cache"}},
	}
	l.method = cmp.Or(cfg.Lookup.Method, http.MethodGet)
	if l.body != "" {
		l.method = cmp.Or(cfg.Lookup.Method, http.MethodPost)
		contentType := field.ContentTypeOf([]byte(l.body), formType)
		l.header["Content-Type"] = []string{contentType}
		if contentType == field.SOAP11Type {
			l.header["SOAPAction"] = []string{`""`} // SOAP 1.1 demands one; this one names no action
		}
	}
	own, err := newOwnHeaders(cfg.Lookup.Headers)
	if err != nil {
		return nil, err
	}
	l.own = h.headers.withoutGUID()
	maps.DeleteFunc(l.own, func(_ string, header ownHeader) bool { return header.withheld })
	maps.Copy(l.own, own)
	if l.server, err = newServer(strings.ReplaceAll(cfg.Lookup.URL, config.GUIDPlaceholder, guidInURL), cfg, h.maxAnswer); err != nil {
		return nil, err
	}
	l.uri = l.url.RequestURI()
	if err := urlpath.Check(l.uri); err != nil {
		return nil, err
	}
	l.rules, err = h.rules.ForLookup(cfg)
	return l, err
}

// Lookup implements [relay.Inquirer].
func (h *HTTP) Lookup(ctx context.Context, subject relay.Subject) relay.Outcome {
	l, guid, caller := h.lookup, subject.GUID, subject.Caller
	if l == nil {
		return backend.Undecided("the target has no lookup: ask the backend, then use waybill ledger settle")
	}
	uri, body, exact := l.fill(string(guid))
	if !exact {
		return backend.Undecided("the lookup's url or body cannot carry this GUID: ask the backend, then use waybill ledger settle")
	}
	by := time.Now().Add(l.timeout)
	// No guid_header: a backend that honours it might take the inquiry for the request itself.
	answer, err := l.roundTrip(ctx, &request{uri: uri, own: l.own, Call: relay.Call{
		GUID: guid, Caller: caller, WriteBy: by, AnswerBy: by,
		Request: relay.Request{Method: l.method, Header: l.header, Body: []byte(body)},
	}})
	if err != nil {
		return backend.Undecided("the lookup failed: %v", err)
	}
	return l.rules.Classify(&answer.Answer)
}

// CheckValues refuses a GUID that the target's lookup could not ask for, such as
// ".." in a path. Only an operator could settle it once it was UNKNOWN.
func (h *HTTP) CheckValues(subject relay.Subject) error {
	guid := subject.GUID
	// The usual GUID, of letters, digits and dashes, needs no escape anywhere and is spared the templates.
	plain := guid != "" && url.QueryEscape(string(guid)) == string(guid) && !strings.ContainsAny(string(guid), "._~")
	if h.lookup == nil || plain {
		return nil
	}
	if _, _, exact := h.lookup.fill(string(guid)); !exact {
		return errors.New("the target's lookup cannot ask for this GUID: use letters, digits and dashes")
	}
	return nil
}

// fill puts guid into the templates. It is not exact if the backend might read
// another GUID out of them, and then truthfully call that one absent.
func (l *lookup) fill(guid string) (uri, body string, exact bool) {
	uri = strings.ReplaceAll(l.uri, guidInURL, backend.PercentEncode(guid))
	escaped := field.Escape(l.format, guid)
	body = strings.ReplaceAll(l.body, config.GUIDPlaceholder, escaped)

	literal := l.format == field.Other && !strings.Contains(l.body, "=") ||
		l.format == field.XML && strings.Contains(l.body, "<![CDATA[")
	misread := literal && escaped != guid && body != l.body
	return uri, body, guid != "" && !misread && urlpath.Check(uri) == nil
}
