package console

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/waybill/waybill/internal/lib/plaintext"
	"github.com/waybill/waybill/internal/server/problem"
)

const (
	sessionCookie  = "waybill_session"
	formTokenField = "form_token"

	// Browsers drop a cookie above 4096 bytes without a word.
	maxToken = 4000
)

// session is a random word, a dot and the operator's token. The word gives each
// sign-in its own form token.
type session string

func sessionOf(r *http.Request) session {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return ""
	}
	return session(cookie.Value)
}

func (s session) token() string {
	_, token, _ := strings.Cut(string(s), ".")
	return token
}

// sign proves that text comes from a page of this session, on whichever node.
func (s session) sign(text string) string {
	mac := hmac.New(sha256.New, []byte(s))
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (s session) signed(text, signature string) bool {
	return hmac.Equal([]byte(s.sign(text)), []byte(signature))
}

func (s session) formToken() string { return s.sign(formTokenField) }

// signedIn admits an operator whose token is still good, and a form only from
// that operator's own page.
func signedIn(serve func(*call) error) func(*call) error {
	return func(v *call) error {
		here := v.request.URL.RequestURI()
		if v.session == "" {
			return v.redirect(v.link("signin", "next", here))
		}
		if err := v.admit(v.session.token()); err != nil {
			if problem.From(err).Status >= http.StatusInternalServerError {
				return err // the token may well be good
			}
			v.setCookie(sessionCookie, "")
			return v.redirect(v.link("signin", "next", here, "ended", "1"))
		}
		if v.posted() {
			if err := v.readOwnForm(); err != nil {
				return err
			}
		}
		return serve(v)
	}
}

// admit sets the call's principal and reader, if the token is an operator's.
func (v *call) admit(token string) error {
	principal, err := v.Authenticate(v.context(), token)
	if err != nil {
		return err
	}
	if v.reader, err = v.Hub.Reader(principal); err != nil {
		return problem.New(problem.Forbidden, "this token is not an operator's: it needs a subject and the role @admin")
	}
	v.principal = principal
	return nil
}

func (v *call) readOwnForm() error {
	limit := int64(maxForm)
	if strings.HasPrefix(v.request.URL.Path, "/bulk/") {
		limit = maxBulkForm
	}
	if err := v.readForm(limit); err != nil {
		return err
	}
	if !v.session.signed(formTokenField, v.field(formTokenField)) {
		return problem.New(problem.Forbidden, "the form is not from this session, so nothing was changed: open its page again")
	}
	return nil
}

type signInView struct{ Next, Error string }

func (v *call) signInPage() error {
	view := signInView{Next: v.query("next")}
	if v.query("ended") != "" {
		view.Error = "your token has expired or was revoked: sign in again"
	}
	return render(v, page{Template: "signin", Title: "Sign in"}, view)
}

func (v *call) signIn() error {
	if err := v.startSession(); err != nil {
		p := v.problemOf(err)
		if challenge := p.Challenge(); challenge != "" {
			v.Header().Set("WWW-Authenticate", challenge)
		}
		return render(v, page{Template: "signin", Title: "Sign in", Status: p.Status}, signInView{v.field("next"), p.Detail})
	}
	return v.redirect(v.root + ownPage(v.field("next")))
}

func (v *call) startSession() error {
	if err := v.readForm(maxSignInForm); err != nil {
		return err
	}
	// A pasted token may bring its scheme, and the line ends of a terminal.
	words := strings.Fields(plaintext.Decode(v.field("token")))
	if len(words) > 0 && strings.EqualFold(words[0], "Bearer") {
		words = words[1:]
	}
	token := strings.Join(words, "")
	switch {
	case token == "":
		return problem.New(problem.InvalidRequest, "paste an operator's token")
	case len(token) > maxToken:
		return problem.New(problem.InvalidRequest, "the token has %d bytes, and a browser's cookie holds %d: use one with fewer claims", len(token), maxToken)
	}
	if err := v.admit(token); err != nil {
		return err
	}
	v.setCookie(sessionCookie, rand.Text()+"."+token)
	return nil
}

var pagePath = regexp.MustCompile(`^(/[a-z-]+)+$`)

// ownPage returns next if it is a path below the console, and else the overview's.
func ownPage(next string) string {
	target, err := url.Parse(next)
	if err != nil || !pagePath.MatchString(target.Path) {
		return "/"
	}
	return (&url.URL{Path: target.Path, RawQuery: target.Query().Encode()}).RequestURI()
}

// signOut asks nothing of the hub, so that it works while the database is down.
// Nor does it ask for the form token: that of a tab is out of date once another
// has signed in, and the check of the origin keeps other sites away.
func (v *call) signOut() error {
	v.setCookie(sessionCookie, "")
	return v.redirect(v.link("signin"))
}

// setCookie deletes the cookie if value is empty. It is Lax, so that a link in
// an alert opens its page; no GET changes anything.
func (v *call) setCookie(name, value string) {
	r := v.request
	cookie := &http.Cookie{
		Name: name, Value: value, Path: v.root, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://") || strings.EqualFold(r.Header.Get("X-Forwarded-Proto"), "https"),
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(v, cookie)
}

const (
	noticeCookie = "waybill_notice"
	// maxNotice keeps the cookie within what browsers take.
	maxNotice = 1000
)

// notice tells the next page what an action did.
type notice struct {
	Tone tone
	Text string
}

func (v *call) leaveNotice(n notice) {
	text := base64.RawURLEncoding.EncodeToString([]byte(string(n.Tone) + " " + n.Text[:min(len(n.Text), maxNotice)]))
	v.setCookie(noticeCookie, text+"."+v.session.sign(noticeCookie+text))
}

func (v *call) takeNotice() *notice {
	cookie, err := v.request.Cookie(noticeCookie)
	if err != nil {
		return nil
	}
	v.setCookie(noticeCookie, "")
	text, signature, _ := strings.Cut(cookie.Value, ".")
	decoded, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || !v.session.signed(noticeCookie+text, signature) {
		return nil
	}
	kind, words, _ := strings.Cut(string(decoded), " ")
	return &notice{tone(kind), words}
}
