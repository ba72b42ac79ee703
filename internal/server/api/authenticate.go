package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/lib/quota"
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
		c.refusal = &problem.Problem{Status: c.status, Code: "console", Detail: http.StatusText(c.status)}
	}
	return nil
}

// Authenticate returns the holder of a token that is valid and not revoked.
func (s *Server) Authenticate(ctx context.Context, token string) (*auth.Principal, error) {
	holder, err := s.holderOf(ctx, token)
	if c, ok := ctx.Value(consoleCall{}).(*call); ok {
		c.principal = holder
		if err != nil && token != "" {
			c.refusal = problem.From(err)
		}
	}
	if err != nil {
		return nil, err
	}
	return holder, nil
}

// holderOf returns the holder of a revoked token beside the error, for the log.
func (s *Server) holderOf(ctx context.Context, token string) (*auth.Principal, error) {
	if token == "" {
		return nil, problem.New(problem.Unauthenticated, `the request has no token: send "Authorization: Bearer TOKEN"`)
	}
	holder, err := s.Verifier.Verify(ctx, token)
	if err != nil {
		return nil, err
	}
	switches, err := s.Hub.Control.View(ctx)
	if err == nil && holder.Revoked(switches) {
		err = problem.New(problem.Unauthenticated, "the token has been revoked")
	}
	return holder, err
}

// appUser keeps applications apart from partners of the same name.
func appUser(c *call) quota.User { return quota.User("\n" + c.principal.Subject) }
