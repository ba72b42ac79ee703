package admin

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/control"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store"
)

// The bounds of an operator's request.
const (
	DefaultPage = 100
	MaxPage     = 1000
	MaxText     = 2000
	// MaxRequest, in bytes, has room for a settlement with many answers.
	MaxRequest = 32 << 20
)

// Service holds the parts of a hub that operators work on.
type Service struct {
	Store      store.Store
	Ledger     *relay.Ledger
	Exchange   *exchange.Exchange
	Outbox     *outbox.Outbox
	Control    *control.Service
	Accounts   *account.Service
	Encryption Encryption
	Operators  config.Operators
	SignIn     SignInSettings

	jobs runningJobs
}

// ErrNotOperator reports a principal without the role for a read or an action.
var ErrNotOperator = errors.New("the token lacks the role @admin, or a subject")

// ErrOtherIssuer reports an operator who may not ask for an approval or give one.
var ErrOtherIssuer = errors.New("only the people of operators.issuer may ask for an approval or give one, and this token is of another issuer")

// Reader shows the hub to an operator or an auditor, in whose name it audits each reading of a body.
type Reader struct {
	*service
	principal *auth.Principal
}

// service lets Reader embed a Service that no other package can set.
type service = Service

// Reader returns ErrNotOperator for a principal who may not look into the hub.
func (s *Service) Reader(principal *auth.Principal) (*Reader, error) {
	if !principal.CanAudit() {
		return nil, ErrNotOperator
	}
	return &Reader{s, principal}, nil
}

// CanAct is false for an auditor, who changes nothing and is shown no body.
func (r *Reader) CanAct() bool { return r.principal.CanAdmin() }

// CheckOperator returns ErrNotOperator for a principal who may neither act nor read bodies.
func CheckOperator(principal *auth.Principal) error {
	switch {
	case principal.CanAdmin():
		return nil
	case principal.CanAudit():
		return fmt.Errorf("an auditor changes nothing, and reads no body: %w", ErrNotOperator)
	}
	return ErrNotOperator
}

// InvalidError reports a request that can never succeed as it is. Nothing was changed.
type InvalidError struct{ Cause string }

func (e *InvalidError) Error() string { return e.Cause }

func invalid(format string, args ...any) error { return &InvalidError{fmt.Sprintf(format, args...)} }

// refused reports an action that the present state of its subject does not allow.
func refused(format string, args ...any) error {
	return &relay.RefusedError{Reason: fmt.Sprintf(format, args...)}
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

// Texts returns choices as a form or a flag offers them.
func Texts[T ~string](choices []T) []string {
	return mapped(choices, func(choice *T) string { return string(*choice) })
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
