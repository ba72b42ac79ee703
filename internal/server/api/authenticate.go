package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/waybill/waybill/client/wire"
	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/server/problem"
)

// presented is the credential in a request's head.
type presented struct {
	proof signin.Proof
	// token is set if the proof is a JWT.
	token string
	// ambient marks what a browser adds by itself, also to a request that another site has caused.
	ambient bool
}

// presented takes the first that is there of Authorization, X-Api-Key and the client's
// certificate. It never falls back to the next, so a wrong one is not hidden by a right one.
func (c *call) presented() (_ presented, found bool) {
	r := c.request
	scheme, value, _ := strings.Cut(c.ownHeader("Authorization"), " ")
	value = strings.TrimSpace(value)
	switch key := c.ownHeader("X-Api-Key"); {
	case strings.EqualFold(scheme, "Bearer") && looksLikeToken(value):
		return presented{proof: signin.Token(value), token: value}, true
	case strings.EqualFold(scheme, "Bearer"):
		return presented{proof: signin.Key(value)}, value != ""
	case scheme != "":
		name, password, basic := r.BasicAuth()
		if !basic {
			return presented{proof: signin.Unusable("the Authorization header is neither Bearer nor well-formed Basic")}, true
		}
		return presented{proof: signin.Key(strings.TrimSpace(password)).Named(name), ambient: true}, true
	case c.relayed && looksLikeToken(key): // its Authorization may belong to the backend
		return presented{proof: signin.Token(key), token: key}, true
	case key != "":
		return presented{proof: signin.Key(key)}, true
	case r.TLS != nil && len(r.TLS.PeerCertificates) > 0:
		return presented{proof: signin.Certificate(r.TLS.PeerCertificates[0]), ambient: true}, true
	}
	return presented{}, false
}

func looksLikeToken(text string) bool {
	return !account.LooksLikeKey(text) && strings.Contains(text, ".")
}

// sameOrigin lets every request pass that is not a browser's.
var sameOrigin http.CrossOriginProtection

// causedByOtherSite holds a GET to the rule for a POST, since here a read may reach a
// backend, or mark a message as collected.
func causedByOtherSite(r *http.Request) bool {
	return sameOrigin.Check(&http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}) != nil
}

const policyHeader = "Content-Security-Policy"

// sandbox is for answers that a browser may show. A script in a message or a backend's answer
// would else run as the hub's own page, with that browser's credential and its console.
var sandbox = []string{"sandbox"}

// authenticate sets the call's principal, which is nil after an error.
func (s *Server) authenticate(c *call, who callers) (err error) {
	ctx, forStaff := c.context(), who.kind == operators || who.kind == operatorsAndAuditors
	given, found := c.presented()
	switch {
	case !found && (c.passes("Authorization") || c.passes("X-Api-Key")):
		// A caller that has put its key where it always does is told why that will not do.
		return cmp.Or(s.checkPassed(c), error(problem.New(problem.Unauthenticated, "the request has no token or key for the hub: sign in with %s", c.signInPlace())))
	case !found && !forStaff && s.SignIn.HasAccounts(ctx):
		// Some clients send a password only once they are asked for it.
		c.Header().Set("WWW-Authenticate", `Basic realm="waybill", charset="UTF-8"`)
		return problem.New(problem.Unauthenticated, `the request has no token or key: send "Authorization: Bearer TOKEN", with an API key as TOKEN if you have one`)
	case !found:
		return errNoToken()
	case given.ambient && causedByOtherSite(c.request):
		return problem.New(problem.Forbidden, "a page of another site has caused this request, so the browser's password or certificate does not count")
	case given.token != "" && (forStaff || who.kind == nobody):
		c.principal, err = s.SignIn.Token(ctx, given.token)
	default:
		c.session, err = s.SignIn.SignIn(ctx, given.proof, c.request.RemoteAddr)
		c.principal = c.session.Principal
	}
	c.noteWho(err)
	if err == nil && given.ambient {
		c.Header()[policyHeader] = sandbox
	}
	if err == nil && c.namesNoPartner() {
		c.Header()[wire.HeaderPartner] = []string{c.principal.Subject}
	}
	return err
}

func errNoToken() error {
	return problem.New(problem.Unauthenticated, `the request has no token: send "Authorization: Bearer TOKEN"`)
}

// namesNoPartner reports a partner's account that has left bp-id out.
func (c *call) namesNoPartner() bool {
	return c.principal.Account() == auth.Partner && c.in.header("Bp-Id") == ""
}

// noteWho tells the log who has signed in, or who has failed to.
func (c *call) noteWho(err error) {
	if err == nil {
		c.who = c.principal.Subject
	} else if known, ok := errors.AsType[*signin.Error](err); ok {
		c.who = known.Subject
	} else if denied, ok := errors.AsType[*account.DeniedError](err); ok {
		c.who = denied.Name
	}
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
func (s *Server) Authenticate(ctx context.Context, token string) (_ *auth.Principal, err error) {
	c, logged := ctx.Value(consoleCall{}).(*call)
	if !logged {
		c = new(call)
	}
	c.principal, c.who = nil, ""
	if token == "" {
		return nil, errNoToken()
	}
	c.principal, err = s.SignIn.Token(ctx, token)
	if c.noteWho(err); err != nil {
		c.refusal = problem.From(err)
	}
	return c.principal, err
}
