package http1

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/template"
)

// templates are some of a target's.
type templates []*template.Template

func (ts templates) use(sources ...template.Source) bool {
	return slices.ContainsFunc(ts, func(t *template.Template) bool { return t.Uses(sources...) })
}

func (ts templates) useOtherThan(sources ...template.Source) bool {
	return slices.ContainsFunc(ts, func(t *template.Template) bool {
		return slices.ContainsFunc(t.Names(), func(name template.Name) bool { return !slices.Contains(sources, name.Source) })
	})
}

// needs is what a target's templates ask for. It is worked out once, so that a
// target pays only for what it uses.
type needs struct {
	values bool // a call has some placeholder
	body   bool // see relay.Abilities.ReadsBody
	recall bool // see relay.Abilities.Recalls
	check  bool // some value other than the GUID may be missing, or unfit for its place
}

func (h *HTTP) findNeeds() needs {
	// later are filled in after the call, and pendingURL may go without its values.
	var signed, later, laterHeaders, pendingURL, answer templates
	for _, f := range h.followUps() {
		later = append(later, f.server.addresses[0].template, &f.body)
		laterHeaders = append(laterHeaders, f.own.templates()...)
	}
	if l := h.lookup; l != nil && l.whilePending != nil {
		pendingURL = templates{l.whilePending.addresses[0].template}
	}
	if l := h.lookup; l != nil && l.rules.AnswerTemplate() != nil {
		answer = templates{l.rules.AnswerTemplate()}
	}
	if h.signer != nil {
		signed = templates{&h.signer.text}
	}
	headers := h.headers.templates()
	return needs{
		values: h.signer != nil || headers.useOtherThan(),
		body:   slices.Concat(headers, signed, later, laterHeaders, pendingURL, answer).use(template.Body, template.Request),
		recall: slices.Concat(later, laterHeaders, pendingURL).use(template.Header, template.Body, template.Request, template.Answer) ||
			answer.use(template.Header, template.Body, template.Request) || len(later) > 0 && signed.use(template.Request),
		check: slices.Concat(headers, laterHeaders).useOtherThan(template.GUID, template.Caller, template.Timestamp) ||
			slices.Concat(later, answer).useOtherThan(template.GUID, template.Timestamp, template.Answer) ||
			signed.use(template.Partner, template.Header, template.Request),
	}
}

// spareValues saves each call an allocation.
var spareValues = sync.Pool{New: func() any { return new(relay.Values) }}

// valuesOf returns the values for one send, which has one timestamp. They may be given to release.
func (h *HTTP) valuesOf(subject relay.Subject) *relay.Values {
	values := spareValues.Get().(*relay.Values)
	*values = relay.Values{Subject: subject, At: time.Now(), Wrapping: Protocol{}, Limit: h.maxUnpacked}
	return values
}

func release(values *relay.Values) {
	*values = relay.Values{}
	spareValues.Put(values)
}

// CheckValues implements [relay.Checker]. It writes each request that the transaction
// may need, and sends none. Only an operator could settle an UNKNOWN one whose lookup
// cannot be written, as with the GUID ".." in a path.
func (h *HTTP) CheckValues(subject relay.Subject) error {
	if !h.needs.check && (h.lookup == nil && h.reversal == nil || isPlain(subject.GUID)) {
		return nil
	}
	known := h.valuesOf(subject)
	defer release(known)
	values := beforeAnswer{known}
	if h.needs.check {
		call := h.requestFor(relay.Call{GUID: subject.GUID, Request: subject.Request})
		call.values = values
		if err := h.checkWritable(&call); err != nil {
			return fmt.Errorf("this request cannot be sent to the target: %w", err)
		}
	}
	for _, f := range h.followUps() {
		req, err := f.request(f.server, values)
		if err == nil {
			err = h.checkWritable(req)
		}
		if err != nil && !h.needs.check {
			return fmt.Errorf("the target's %s cannot ask for this GUID: use letters, digits and dashes", f.name)
		} else if err != nil {
			return fmt.Errorf("the target's %s could not be made for this request: %w", f.name, err)
		}
	}
	if h.lookup != nil && h.lookup.rules.AnswerTemplate() != nil {
		if _, err := h.lookup.rules.AnswerTemplate().Fill(values); err != nil {
			return fmt.Errorf("the target's answer_template could not be filled in for this request: %w", err)
		}
	}
	return nil
}

// isPlain reports whether a GUID is the usual one, of letters, digits and dashes, which needs no escape.
func isPlain(guid relay.GUID) bool {
	return guid != "" && url.QueryEscape(string(guid)) == string(guid) && !strings.ContainsAny(string(guid), "._~")
}

// anyToken stands for the token of a request that is only checked.
var anyToken = &token{header: "Bearer 1"}

func (h *HTTP) checkWritable(req *request) error {
	if h.needsToken(req.own) {
		req.token = anyToken
	}
	_, err := req.appendHead(0, make([]byte, 0, 1<<10), int64(len(req.Request.Body)))
	return err
}

// beforeAnswer takes the fields of an answer for granted, since a request cannot lack them.
type beforeAnswer struct{ template.Values }

func (v beforeAnswer) Value(name template.Name) (template.Value, error) {
	if name.Source == template.Answer {
		return template.Value{Text: "1"}, nil
	}
	return v.Values.Value(name)
}
