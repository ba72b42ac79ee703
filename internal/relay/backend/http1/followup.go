package http1

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
	"github.com/waybill/waybill/internal/relay/field"
	"github.com/waybill/waybill/internal/relay/template"
)

const (
	formType = "application/x-www-form-urlencoded"
	// minFollowUpTimeout gives a lookup or a reversal time where callers get little.
	minFollowUpTimeout = 5 * time.Second
)

// followUp is a request that the hub makes by itself about a transaction: a lookup or a reversal.
type followUp struct {
	name    string
	server  *server
	timeout time.Duration

	method string
	body   template.Template
	// repeatsBody marks the body that is {body} alone.
	repeatsBody bool
	header      relay.Header // what own may replace
	own         ownHeaders
	signer      *signer
}

// followUpSettings are what a lookup's config has in common with a reversal's.
type followUpSettings struct {
	name, method, url, body string
	headers                 map[string]config.Secret
}

func (h *HTTP) newFollowUp(cfg config.Target, settings followUpSettings) (f *followUp, err error) {
	f = &followUp{
		name: settings.name, timeout: max(cfg.Timeout.Std(), minFollowUpTimeout), method: settings.method,
		header: relay.Header{}, own: h.headers.withoutGUID(), signer: h.signer,
	}
	if f.server, err = h.newTemplateServer(cfg, settings.name+".url", settings.url); err != nil {
		return nil, err
	}
	if f.body, err = template.Parse(settings.body, template.InBody); err != nil {
		return nil, fmt.Errorf("body: %w", err)
	}
	f.repeatsBody = f.body.Uses(template.Body) && strings.TrimSpace(f.body.Sample()) == "1"
	if settings.body != "" {
		describeBody(f.header, field.ContentTypeOf([]byte(f.body.Sample()), formType))
	}
	own, err := newOwnHeaders(settings.headers, cfg.Sign)
	maps.Copy(f.own, own)
	return f, err
}

func (h *HTTP) newTemplateServer(cfg config.Target, key, text string) (*server, error) {
	addresses, err := templateAddresses(key, text, cfg.URLs)
	if err != nil {
		return nil, err
	}
	return newServer(addresses, cfg, h.server.maxAnswer)
}

func describeBody(header relay.Header, contentType string) {
	header["Content-Type"] = []string{contentType}
	if contentType == field.SOAP11Type {
		header["SOAPAction"] = []string{`""`} // SOAP 1.1 demands one; this one names no action
	}
}

func (h *HTTP) followUps() (all []*followUp) {
	if h.lookup != nil {
		all = append(all, h.lookup.followUp)
	}
	if h.reversal != nil {
		all = append(all, h.reversal.followUp)
	}
	return all
}

// request returns the request, as yet without its token and its deadlines. It has no
// guid_header: a backend that honours that might take it for the transaction itself.
func (f *followUp) request(to *server, values template.Values) (*request, error) {
	body, err := f.body.Fill(values)
	if err != nil {
		return nil, fmt.Errorf("its body: %w", err)
	}
	header := f.header
	if f.repeatsBody {
		header = maps.Clone(header)
		describeBody(header, field.ContentTypeOf([]byte(body), formType))
		for _, name := range [...]string{"Content-Type", "Content-Encoding"} {
			if value, err := values.Value(template.Name{Source: template.Header, Header: name}); err == nil {
				header[name] = []string{value.Text}
			}
		}
	}
	return &request{
		Call:   relay.Call{Request: relay.Request{Method: f.method, Header: header, Body: []byte(body)}},
		server: to, own: f.own, signer: f.signer, values: values,
	}, nil
}

// send makes the request. No byte leaves after writeBy.
func (f *followUp) send(ctx context.Context, to *server, values template.Values, token *token, writeBy, answerBy time.Time) (response, error) {
	req, err := f.request(to, values)
	if err != nil {
		return response{}, backend.Unwritable(err)
	}
	req.token, req.WriteBy, req.AnswerBy = token, writeBy, answerBy
	return req.roundTrip(ctx)
}

// failure is the outcome of a lookup or a reversal without an answer. That it was
// not sent says nothing about its transaction.
func (f *followUp) failure(err error) relay.Outcome {
	if backend.Failure(err).Blame == relay.BlameRequest {
		return backend.Undecided("the %s cannot carry this transaction: ask the backend, then use waybill ledger settle (%v)", f.name, err)
	}
	return backend.Undecided("the %s failed: %v", f.name, err)
}
