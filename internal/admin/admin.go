// Package admin is what operators can see and do. The API, the console and the
// command line share it, so they follow the same rules and show the same JSON.
package admin

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/route"
	"github.com/waybill/waybill/internal/store"
)

// The bounds of an operator's request.
const (
	DefaultPage = 100
	MaxPage     = 1000
	MaxText     = 2000
	// MaxOrder, in bytes, has room for a settlement with many answers.
	MaxOrder = 32 << 20
)

// Service carries out operators' requests. The actor of each is a token's subject.
type Service struct {
	Store    store.Store
	Ledger   *relay.Ledger
	Exchange *exchange.Exchange
	Outbox   *outbox.Outbox
	Control  *control.Service
	Routes   route.Routes

	jobs runningJobs
}

// InvalidError reports a request that can never succeed as it is. Nothing was changed.
type InvalidError struct{ Cause string }

func (e *InvalidError) Error() string { return e.Cause }

func invalid(format string, args ...any) error { return &InvalidError{fmt.Sprintf(format, args...)} }

// refused reports an action that the present state of its subject does not allow.
func refused(format string, args ...any) error {
	return &relay.RefusedError{Reason: fmt.Sprintf(format, args...)}
}

// Why is the reason for a deed, as the audit trail keeps it.
type Why struct {
	Reason string `json:"reason,omitempty"`
}

func (w Why) intent(actor string) (audit.Intent, error) {
	return audit.Intent{Actor: actor, Reason: strings.TrimSpace(w.Reason)}, checkText("reason", w.Reason)
}

// decision is intent for a deed that needs a reason.
func (w Why) decision(actor string) (audit.Intent, error) {
	if strings.TrimSpace(w.Reason) == "" {
		return audit.Intent{}, invalid("reason is missing: say why, for the audit trail")
	}
	return w.intent(actor)
}

// checkText refuses what no database column can hold.
func checkText(name, text string) error {
	if len(text) > MaxText || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return invalid("%s must be UTF-8 text of up to %d bytes, without NUL", name, MaxText)
	}
	return nil
}

// oneOf reads a choice in any letter case. Blank text is no choice.
func oneOf[T ~string](name, text string, choices ...T) (T, error) {
	text = strings.TrimSpace(text)
	for _, choice := range choices {
		if strings.EqualFold(text, string(choice)) {
			return choice, nil
		}
	}
	if text == "" {
		return "", nil
	}
	return "", invalid("%s must be one of %v", name, choices)
}

// Content is a body in JSON: text where it is UTF-8, and Base64 otherwise.
type Content struct {
	Body       string `json:"body,omitempty"`
	BodyBase64 []byte `json:"bodyBase64,omitempty"`
}

// ContentOf chooses the form that keeps every byte.
func ContentOf(body []byte) Content {
	if utf8.Valid(body) {
		return Content{Body: string(body)}
	}
	return Content{BodyBase64: body}
}

// Bytes is the inverse of ContentOf.
func (c Content) Bytes() []byte {
	if len(c.BodyBase64) > 0 {
		return c.BodyBase64
	}
	return []byte(c.Body)
}
