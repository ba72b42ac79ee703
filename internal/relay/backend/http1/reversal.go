package http1

import (
	"context"
	"net/http"
	"time"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/backend"
)

// reversal is a backend's way to undo a request.
type reversal struct {
	*followUp
	confirmed config.Match
}

func (h *HTTP) newReversal(cfg config.Target) (*reversal, error) {
	settings := cfg.Reversal
	f, err := h.newFollowUp(cfg, followUpSettings{name: "reversal", method: http.MethodPost, url: settings.URL, body: settings.Body, headers: settings.Headers})
	return &reversal{f, settings.Confirmed}, err
}

// Reverse implements [relay.Reverser].
func (h *HTTP) Reverse(ctx context.Context, subject relay.Subject, writeBy time.Time) relay.Outcome {
	r := h.reversal
	if r == nil {
		return backend.Undecided("the target has no reversal")
	}
	answerBy := time.Now().Add(max(r.timeout, time.Until(writeBy)))
	token, err := h.tokenFor(ctx, r.own, writeBy)
	if err != nil {
		return r.failure(err)
	}
	values := h.valuesOf(subject)
	defer release(values)
	got, err := r.send(ctx, r.server, values, token, writeBy, answerBy)
	if err != nil {
		return r.failure(err)
	}
	return h.rules.ClassifyReversal(&got.Answer, r.confirmed)
}

// CheckReversal implements [relay.Reverser].
func (h *HTTP) CheckReversal(subject relay.Subject) error {
	values := h.valuesOf(subject)
	defer release(values)
	req, err := h.reversal.request(h.reversal.server, values)
	if err != nil {
		return err
	}
	return h.checkWritable(req)
}
