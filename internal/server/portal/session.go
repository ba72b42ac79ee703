package portal

import (
	"crypto/hmac"
	"errors"
	"net/http"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/auth/websession"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/server/problem"
	"github.com/waybill/waybill/internal/server/web"
)

const (
	sessionCookie   = "waybill_portal"
	formTokenField  = "form_token"
	formTokenHeader = "Portal-Form-Token"
)

var errSessionEnded = problem.New(problem.Unauthenticated, "%v", websession.ErrEnded)

// signedIn admits a browser whose session, and the credential behind it, still hold.
// A handler that changes anything also calls checkFormToken.
func signedIn(serve func(*call) error) func(*call) error {
	return func(c *call) error {
		secret := secretOf(c.request)
		if secret == "" {
			return c.askToSignIn()
		}
		kept, err := c.resume(secret)
		if err != nil {
			return err
		}
		// Another tab may have signed in to another mailbox, whose files must not show under this page's name.
		if c.fromScript() && c.checkFormToken(c.request.Header.Get(formTokenHeader)) != nil {
			return errOtherSession
		}
		if c.request.Header.Get(scriptHeader) != unattended {
			if err := c.portal.Sessions.Use(c.context(), kept); err != nil {
				return err
			}
		}
		return serve(c)
	}
}

// resume signs a session's proof in again, and opens its mailbox.
func (c *call) resume(secret websession.Secret) (websession.Session, error) {
	kept, err := c.portal.Sessions.Find(c.context(), secret)
	if errors.Is(err, websession.ErrEnded) {
		return kept, errSessionEnded
	} else if err != nil {
		return kept, err
	}
	c.NoteWho(kept.Partner)
	var proof signin.Proof
	if proof.UnmarshalBinary(kept.Proof) != nil {
		return kept, errSessionEnded
	}
	session, err := c.portal.SignIn.SignIn(c.context(), proof, c.request.RemoteAddr)
	if err == nil && !opens(session.Principal, kept.Partner) {
		err = account.Deny(kept.Partner, "the session's credential is no longer this partner's")
	}
	if err == nil {
		c.secret = secret
		c.open(session, kept.Partner)
	}
	return kept, err
}

func (c *call) open(session signin.Session, partner string) {
	c.session, c.partner = session, partner
	c.mailbox = c.portal.Mailboxes.Partner(session.Principal, exchange.PartnerID(partner))
	c.NoteWho(session.Principal.Subject)
}

// opens reports whether a principal is that partner. An application may act in a partner's place in the API, but not here.
func opens(principal *auth.Principal, partner string) bool {
	return !principal.IsApp() && !principal.CanAudit() &&
		(principal.CanPartner(auth.InboundWrite, partner) || principal.CanPartner(auth.OutboundRead, partner))
}

func (c *call) maySend() bool { return c.session.Principal.CanPartner(auth.InboundWrite, c.partner) }

func (c *call) mayReceive() bool { return c.session.Principal.CanPartner(auth.OutboundRead, c.partner) }

// checkMailbox asks the mailbox for nothing, to learn whether it opens. A token of several
// partners signs in while any of them is enabled.
func (c *call) checkMailbox() (err error) {
	if c.maySend() {
		_, err = c.mailbox.Uploads(c.context(), 0, 0)
	} else {
		_, err = c.mailbox.Files(c.context(), 0, 0)
	}
	return err
}

func (c *call) checkFormToken(token string) error {
	if !hmac.Equal([]byte(token), []byte(c.secret.FormToken())) {
		return errOtherSession
	}
	return nil
}

// endsSession reports a problem that says that the credential no longer holds.
func endsSession(p *problem.Problem) bool {
	return p.Status == http.StatusUnauthorized || p.Denied != nil
}

// askToSignIn ends what is left of the browser's session, so that enabling its partner again does not
// bring it back. The cookie stays: an answer that comes late would delete that of a newer sign-in.
func (c *call) askToSignIn() error {
	var why ending
	if secret := secretOf(c.request); secret != "" {
		_ = c.portal.Sessions.End(c.context(), secret) // every request checks the credential anyway
		why = timedOut
	}
	c.secret = ""
	switch {
	case c.request.Method == http.MethodPost && !c.fromScript():
		return c.redirect("/signin?ended=" + string(interrupted))
	case c.fromScript() || c.request.PathValue("messageId") != "":
		// A browser that resumes a download would follow a redirect, and save the page as the file.
		return c.renderSignIn(http.StatusUnauthorized, signInView{Notice: endings[why]})
	case why == "":
		return c.redirect("/signin")
	default:
		return c.redirect("/signin?ended=" + string(why))
	}
}

func secretOf(r *http.Request) websession.Secret {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return ""
	}
	return websession.Secret(cookie.Value)
}

// setSecret deletes the cookie if the secret is empty. The cookie is Lax, so that a link in a mail opens the mailbox.
func (c *call) setSecret(secret websession.Secret) {
	cookie := &http.Cookie{
		Name: sessionCookie, Value: string(secret), Path: c.portal.root, HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: web.OverTLS(c.request),
	}
	if secret == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(c, cookie)
}
