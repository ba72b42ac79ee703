package http1

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/lib/urlpath"
	"github.com/waybill/waybill/internal/relay"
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
	pool    *pool
	timeout time.Duration

	method, uri, body string
	format            field.Format
	header            relay.Header // what own may replace
	own               ownHeaders

	absent, found          config.Match
	codeField, answerField field.Path
}

func newLookup(cfg config.Target, ofTarget ownHeaders) (*lookup, error) {
	l := &lookup{
		timeout: max(cfg.Timeout.Std(), minLookupTimeout),
		body:    cfg.Lookup.Body,
		format:  field.FormatOf([]byte(cfg.Lookup.Body)),
		// A cached "absent" would let a request run twice.
		header: relay.Header{"Cache-Control": {"no-cache"}},
		absent: cfg.Lookup.Absent,
		found:  cfg.Lookup.Found,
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
	l.own = ofTarget.withoutGUID()
	maps.DeleteFunc(l.own, func(_ string, header ownHeader) bool { return header.withheld })
	maps.Copy(l.own, own)
	if len(l.found) == 0 {
		l.found = config.Match{{Status: []int{http.StatusOK}}}
	}
	u, err := parseURL(strings.ReplaceAll(cfg.Lookup.URL, config.GUIDPlaceholder, guidInURL))
	if err != nil {
		return nil, err
	}
	l.uri = u.RequestURI()
	if err := urlpath.Check(l.uri); err != nil {
		return nil, err
	}
	if l.codeField, err = parseField("code_field", cmp.Or(cfg.Lookup.CodeField, cfg.CodeField)); err != nil {
		return nil, err
	}
	if l.answerField, err = parseField("answer_field", cfg.Lookup.AnswerField); err != nil {
		return nil, err
	}
	l.pool, err = newPool(u, cfg)
	return l, err
}

// Lookup implements [relay.Backend].
func (h *HTTP) Lookup(ctx context.Context, guid relay.GUID, caller relay.Caller) relay.Outcome {
	l := h.lookup
	if l == nil {
		return undecided("the target has no lookup: ask the backend, then use waybill ledger settle")
	}
	uri, body, exact := l.fill(string(guid))
	if !exact {
		return undecided("the lookup's url or body cannot carry this GUID: ask the backend, then use waybill ledger settle")
	}
	by := time.Now().Add(l.timeout)
	// No guid_header: a backend that honours it might take the inquiry for the request itself.
	answer, err := l.pool.roundTrip(ctx, &request{uri: uri, own: l.own, Call: relay.Call{
		GUID: guid, Caller: caller, WriteBy: by, AnswerBy: by,
		Request: relay.Request{Method: l.method, Header: l.header, Body: []byte(body)},
	}}, h.maxAnswer)
	if err != nil {
		return undecided("the lookup failed: %v", err)
	}
	return l.classify(&answer.Answer, h.rules)
}

// CheckGUID refuses a GUID that the target's lookup could not ask for, such as
// ".." in a path. Only an operator could settle it once it was UNKNOWN.
func (h *HTTP) CheckGUID(guid relay.GUID) error {
	if h.lookup == nil || isPlain(guid) {
		return nil
	}
	if _, _, exact := h.lookup.fill(string(guid)); !exact {
		return errors.New("the target's lookup cannot ask for this GUID: use letters, digits and dashes")
	}
	return nil
}

// isPlain spares the usual GUID, which needs no escape anywhere, the templates.
func isPlain(guid relay.GUID) bool {
	return guid != "" && !strings.ContainsFunc(string(guid), func(r rune) bool { return r != '-' && !isAlphanumeric(r) })
}

// fill puts guid into the templates. It is not exact if the backend might read
// another GUID out of them, and then truthfully call that one absent.
func (l *lookup) fill(guid string) (uri, body string, exact bool) {
	uri = strings.ReplaceAll(l.uri, guidInURL, percentEncode(guid, ""))
	escaped := field.Escape(l.format, guid)
	body = strings.ReplaceAll(l.body, config.GUIDPlaceholder, escaped)

	literal := l.format == field.Other && !strings.Contains(l.body, "=") ||
		l.format == field.XML && strings.Contains(l.body, "<![CDATA[")
	misread := literal && escaped != guid && body != l.body
	return uri, body, guid != "" && !misread && urlpath.Check(uri) == nil
}
