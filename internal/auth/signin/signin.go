// Package signin turns what a client presents into a principal, for every door.
// A token counts only if it is valid and has not been revoked, and this is the one
// place that asks both.
package signin

import (
	"context"
	"errors"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/control"
)

// ErrRevoked reports a valid token that an operator has voided.
var ErrRevoked = errors.New("the token has been revoked")

// Error is the failed sign-in of someone whose token is valid. It names them for
// the log, and gives no principal that could be used by mistake.
type Error struct {
	Subject string
	// Cause is ErrRevoked, or the reason why the revocations cannot be read.
	Cause error
}

func (e *Error) Error() string { return e.Cause.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }

// Service signs clients in. It keeps no state of its own.
type Service struct {
	Verifier *auth.Verifier
	Control  *control.Service
}

// Token returns the principal of a bearer token. The error is one of
// [auth.Verifier.Verify], or an *Error.
//
// The answer holds for one request. A door with longer sessions asks again for
// each, which costs no allocation and as a rule no I/O.
func (s Service) Token(ctx context.Context, token string) (*auth.Principal, error) {
	principal, err := s.Verifier.Verify(ctx, token)
	if err != nil {
		return nil, err
	}
	switches, err := s.Control.View(ctx)
	if err == nil && principal.Revoked(switches) {
		err = ErrRevoked
	}
	if err != nil {
		return nil, &Error{Subject: principal.Subject, Cause: err}
	}
	return principal, nil
}
