package api

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/mailbox"
	"github.com/waybill/waybill/internal/server/problem"
)

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// consoleCall is the context key under which the console's requests carry their call.
type consoleCall struct{}

// console hands a request to the console, and notes its refusals for the log.
func (s *Server) console(c *call) error {
	s.Console.ServeHTTP(c, c.request.WithContext(context.WithValue(c.context(), consoleCall{}, c)))
	if c.refusal == nil && c.status >= http.StatusBadRequest {
		c.refusal = &problem.Problem{Problem: wire.Problem{Status: c.status, Code: "console", Detail: http.StatusText(c.status)}}
	}
	return nil
}

// Authenticate signs the console's user in, and tells the request's log who that was
// or why it failed.
func (s *Server) Authenticate(ctx context.Context, token string) (*auth.Principal, error) {
	c, logged := ctx.Value(consoleCall{}).(*call)
	if !logged {
		c = new(call)
	}
	err := s.signIn(ctx, c, token)
	if err != nil && token != "" {
		c.refusal = problem.From(err)
	}
	return c.principal, err
}

// signIn sets the call's principal, which is nil after an error.
func (s *Server) signIn(ctx context.Context, c *call, token string) (err error) {
	c.principal, c.who = nil, ""
	if token == "" {
		return problem.New(problem.Unauthenticated, `the request has no token: send "Authorization: Bearer TOKEN"`)
	}
	c.principal, err = s.SignIn.Token(ctx, token)
	if err == nil {
		c.who = c.principal.Subject
	} else if known, ok := errors.AsType[*signin.Error](err); ok {
		c.who = known.Subject
	}
	return err
}

// waiting returns a wait during which the call's token is checked again.
func (s *Server) waiting(c *call, wait time.Duration) mailbox.Wait {
	return mailbox.Wait{For: wait, SignIn: func(ctx context.Context) error {
		_, err := s.Authenticate(ctx, bearer(c.request))
		return err
	}}
}
