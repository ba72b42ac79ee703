package console

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/waybill/waybill/internal/server/web"
)

const (
	// Browsers drop a cookie above 4096 bytes without a word, so a longer session is kept in parts.
	cookiePart = 4000
	// maxCookieParts leaves half of a request's head to its other headers.
	maxCookieParts = 8
	maxSession     = maxCookieParts * cookiePart
)

// cookieOf returns a cookie's value, which is empty if there is none.
func cookieOf(r *http.Request, name string) string {
	cookie, err := r.Cookie(name)
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie deletes the cookie if value is empty.
func (v *call) setCookie(name, value string) { http.SetCookie(v, v.cookie(name, value)) }

// dropCookie deletes a cookie that the browser has.
func (v *call) dropCookie(name string) {
	if cookieOf(v.request, name) != "" {
		v.setCookie(name, "")
	}
}

// cookie is Lax, so that a link in an alert opens its page and a provider can send the browser
// back. No GET changes anything in the hub.
func (v *call) cookie(name, value string) *http.Cookie {
	cookie := &http.Cookie{Name: name, Value: value, Path: v.root, HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: v.overTLS()}
	if value == "" {
		cookie.MaxAge = -1
	}
	return cookie
}

// overTLS reports whether the browser uses HTTPS, if only as far as a proxy.
func (v *call) overTLS() bool {
	r := v.request
	if web.OverTLS(r) {
		return true
	}
	// A sign-in through the provider has no form, and so no Origin.
	return v.Provider != nil && strings.HasPrefix(r.URL.Path, flowFolder) && strings.HasPrefix(strings.ToLower(v.Provider.RedirectURL()), "https:")
}

// partName names one of the session's cookies.
func partName(part int) string {
	if part == 0 {
		return sessionCookie
	}
	return sessionCookie + "_" + strconv.Itoa(part+1)
}

// sessionOf joins the session's cookies. One that is not full is the last.
func sessionOf(r *http.Request) session {
	var whole strings.Builder
	for part := 0; part < maxCookieParts && whole.Len() == part*cookiePart; part++ {
		whole.WriteString(cookieOf(r, partName(part)))
	}
	return session(whole.String())
}

// setSession takes up to maxSession bytes, and deletes the parts that are left of an earlier session.
func (v *call) setSession(s session) {
	for part := range maxCookieParts {
		length := min(len(s), cookiePart)
		if length > 0 || part == 0 {
			v.setCookie(partName(part), string(s[:length]))
		} else {
			v.dropCookie(partName(part))
		}
		s = s[length:]
	}
}
