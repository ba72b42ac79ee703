package portal

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/waybill/waybill/internal/auth"
	"github.com/waybill/waybill/internal/auth/account"
	"github.com/waybill/waybill/internal/auth/signin"
	"github.com/waybill/waybill/internal/lib/plaintext"
	"github.com/waybill/waybill/internal/server/problem"
)

// ending tells the sign-in page why the browser is there. It is no text, which any link could set.
type ending string

const (
	timedOut    ending = "session"
	interrupted ending = "form"
	signedOut   ending = "out"
)

var endings = map[ending]notice{
	timedOut:    {warn, "Your session has ended. Please sign in again."},
	interrupted: {warn, "Your session ended before that was finished. Sign in again, and look at the list to see what was done."},
	signedOut:   {good, "You have signed out."},
}

var (
	errNoKey        = refusal(problem.InvalidRequest, "Paste your access key to sign in.")
	errNotPartner   = refusal(problem.Forbidden, "This key does not open a partner’s mailbox. Ask your contact for a partner’s access key.")
	errWhichPartner = refusal(problem.InvalidRequest, "This key opens several mailboxes. Enter the partner name of the one that you want.")
	errOtherPartner = refusal(problem.Forbidden, "This key is not for that partner name. Check the name, or leave it empty.")
)

type signInView struct {
	Notice notice
	Name   string
	// Current is the mailbox that is open already, which a link must not replace unnoticed.
	Current string
}

func (c *call) signInPage() error {
	view := signInView{Notice: endings[ending(c.query("ended"))]}
	if secret := secretOf(c.request); secret != "" {
		if kept, err := c.portal.Sessions.Find(c.context(), secret); err == nil {
			view = signInView{Current: kept.Partner}
		}
	}
	return c.renderSignIn(http.StatusOK, view)
}

func (c *call) renderSignIn(status int, view signInView) error {
	if status == http.StatusUnauthorized {
		c.Header().Set("WWW-Authenticate", errSessionEnded.Challenge())
	}
	return render(c, page{Template: "signin", Title: "Sign in", Status: status}, view)
}

func (c *call) signIn() error {
	form, err := c.readForm()
	name := strings.TrimSpace(form.Get("partner"))
	if err == nil {
		err = c.beginSession(pasted(form.Get("key")), name)
	}
	if err == nil {
		return c.redirect("/")
	}
	p := c.problemOf(err)
	return c.renderSignIn(p.Status, signInView{Notice: notice{bad, wordSignInRefusal(err, p)}, Name: account.WithoutKeys(name)})
}

// pasted returns a credential without what comes along from a mail or a terminal.
func pasted(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || plaintext.Invisible(r) || strings.ContainsRune(`"'“”‘’`, r) {
			return -1
		}
		return r
	}, plaintext.Decode(text))
	return strings.TrimPrefix(text, "Bearer")
}

func proofOf(credential string) signin.Proof {
	if isToken := strings.Count(credential, ".") == 2; isToken {
		return signin.Token(credential)
	}
	return signin.Key(strings.ToLower(credential))
}

func (c *call) beginSession(credential, name string) error {
	if credential == "" {
		return errNoKey
	}
	proof := proofOf(credential)
	session, err := c.portal.SignIn.SignIn(c.context(), proof, c.request.RemoteAddr)
	if denied, ok := errors.AsType[*account.DeniedError](err); ok {
		c.NoteWho(denied.Name)
	}
	if err != nil {
		return err
	}
	c.NoteWho(session.Principal.Subject)
	partner, err := choosePartner(session.Principal, name)
	if err != nil {
		return err
	}
	c.open(session, partner)
	if err := c.checkMailbox(); err != nil {
		return err
	}
	return c.keepSession(proof)
}

// keepSession replaces any session that the browser has.
func (c *call) keepSession(proof signin.Proof) error {
	kept, err := proof.MarshalBinary()
	if err != nil {
		return err
	}
	if earlier := secretOf(c.request); earlier != "" {
		if err := c.portal.Sessions.End(c.context(), earlier); err != nil {
			return err
		}
	}
	secret, err := c.portal.Sessions.Begin(c.context(), c.partner, kept)
	if err == nil {
		c.setSecret(secret)
	}
	return err
}

// choosePartner needs a name only for a token of several partners. The name's letter case counts only where it tells two apart.
func choosePartner(principal *auth.Principal, name string) (string, error) {
	partners := slices.Collect(principal.Partners())
	if principal.Account() == auth.Partner {
		partners = []string{principal.Subject}
	}
	partners = slices.DeleteFunc(partners, func(partner string) bool { return !opens(principal, partner) })
	if len(partners) == 0 {
		return "", errNotPartner
	}
	if slices.Contains(partners, name) {
		return name, nil
	}
	partners = slices.DeleteFunc(partners, func(partner string) bool { return name != "" && !strings.EqualFold(partner, name) })
	switch len(partners) {
	case 0:
		return "", errOtherPartner
	case 1:
		return partners[0], nil
	default:
		return "", errWhichPartner
	}
}

// signOut asks for no form token: that of a tab is out of date once another has
// signed in, and the check of the origin keeps other sites away.
func (c *call) signOut() error {
	c.setSecret("") // also while the database is away
	if secret := secretOf(c.request); secret != "" {
		if err := c.portal.Sessions.End(c.context(), secret); err != nil {
			// Without the cookie, trying again would do nothing.
			return wordedError{problem.New(problem.Unavailable, "This browser is signed out, but the service could not end its session. "+
				"If somebody else may have used this browser, ask your contact for a new access key.").Because(err)}
		}
	}
	return c.redirect("/signin?ended=" + string(signedOut))
}
