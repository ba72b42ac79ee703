package api

import (
	"encoding/base64"
	"errors"
	"regexp"
	"strings"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/server/problem"
)

// maxPassedTokens bounds the signatures that one request has checked.
const maxPassedTokens = 8

// signedToken finds a JWT, whose first part is a JSON object in Base64.
var signedToken = regexp.MustCompile(`ey[\w-]+\.[\w-]+\.[\w-]+`)

// passes reports whether a header is meant for the call's backend, and so is no sign-in.
func (c *call) passes(name string) bool { return c.policy != nil && c.policy.Passes(name) }

// setPolicy names the call's target. A request's id is logged, so it cannot be a passed header.
func (c *call) setPolicy(policy *relay.Policy) {
	if c.policy = policy; c.passes(idHeader) && c.id == c.request.Header.Get(idHeader) {
		c.setID("")
	}
}

// ownHeader returns a header that the hub may sign in by or log, or "" if it is passed on.
func (c *call) ownHeader(name string) string {
	if c.passes(name) {
		return ""
	}
	return c.request.Header.Get(name)
}

// checkPassed refuses a request that would hand its backend a credential of the hub.
func (s *Server) checkPassed(c *call) error {
	if c.policy == nil || len(c.policy.PassHeaders) == 0 {
		return nil
	}
	tokensLeft := maxPassedTokens
	for name, values := range c.request.Header {
		if !c.passes(name) {
			continue
		}
		for _, value := range values {
			text := withBasicDecoded(value)
			tokens := signedToken.FindAllString(text, tokensLeft+1)
			if tokensLeft -= len(tokens); tokensLeft < 0 {
				return problem.New(problem.InvalidRequest, "the headers that are passed on to the backend hold more than %d tokens", maxPassedTokens)
			}
			switch own, err := s.holdsOwnCredential(c, text, tokens); {
			case err != nil:
				return err
			case own:
				return problem.New(problem.InvalidRequest, "the %s header is passed on to the backend, and holds a key or token of this hub, so nothing was sent: "+
					"sign in with %s", name, c.signInPlace())
			}
		}
	}
	return nil
}

func (c *call) signInPlace() string {
	for _, name := range [...]string{"Authorization", "X-Api-Key"} {
		if !c.passes(name) {
			return "the " + name + " header or a certificate"
		}
	}
	return "a certificate"
}

func withBasicDecoded(value string) string {
	if scheme, encoded, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Basic") {
		decoded, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded)) // what was decoded before a mistake counts too
		return value + " " + string(decoded)
	}
	return value
}

// holdsOwnCredential knows a key by its form. A token must also grant something here: a bank's
// customers may have theirs from an issuer that the hub trusts. The error is why that cannot be told.
func (s *Server) holdsOwnCredential(c *call, text string, tokens []string) (bool, error) {
	if account.WithoutKeys(text) != text {
		return true, nil
	}
	for _, token := range tokens {
		principal, err := s.SignIn.Token(c.context(), token)
		_, disabled := errors.AsType[*account.DeniedError](err)
		switch {
		case errors.Is(err, auth.ErrInvalidToken):
		case disabled, errors.Is(err, signin.ErrRevoked):
			return true, nil
		case err != nil:
			return false, err
		case grantsAnything(principal):
			return true, nil
		}
	}
	return false, nil
}

func grantsAnything(p *auth.Principal) bool {
	return p.IsApp() || p.CanAudit() || p.HasRole(auth.InboundWrite) || p.HasRole(auth.OutboundRead)
}
