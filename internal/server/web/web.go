package web

import (
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
)

// Policy is a Content-Security-Policy under which a page loads nothing from elsewhere, and runs no inline script.
const Policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

var headers = map[string]string{
	"Cache-Control":                "no-store",
	"Cross-Origin-Opener-Policy":   "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin", // no-referrer would also blank a form's Origin
	"X-Content-Type-Options":       "nosniff",
	"X-Frame-Options":              "DENY",
}

// Confine sets the headers that every answer to a browser has.
func Confine(w http.ResponseWriter, policy string) {
	for name, value := range headers {
		w.Header().Set(name, value)
	}
	w.Header().Set("Content-Security-Policy", policy)
}

// Below returns the request with the part of its path that follows root. It returns
// nil for an unclean path, which http.ServeMux would redirect to outside of root.
func Below(root string, r *http.Request) *http.Request {
	below, inside := strings.CutPrefix(r.URL.Path, root)
	if !inside || !strings.HasPrefix(below, "/") || strings.Contains(below, "//") || strings.Contains(below, "/.") {
		return nil
	}
	inner := r.WithContext(r.Context())
	inner.URL = &url.URL{Path: below, RawQuery: r.URL.RawQuery}
	return inner
}

// OverTLS reports whether the browser uses HTTPS, if only as far as a proxy.
func OverTLS(r *http.Request) bool {
	outermost, _, _ := strings.Cut(r.Header.Get("X-Forwarded-Proto"), ",")
	return r.TLS != nil || strings.HasPrefix(r.Header.Get("Origin"), "https://") || strings.EqualFold(strings.TrimSpace(outermost), "https")
}

// staticTypes is fixed, since Windows takes media types from its registry, where a script may be text/plain.
var staticTypes = map[string]string{".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

// ServeStatic sends a file of the folder "static", and reports whether there is one of that name.
func ServeStatic(w http.ResponseWriter, files fs.FS, name string) bool {
	content, err := fs.ReadFile(files, "static/"+name)
	if err != nil {
		return false
	}
	w.Header().Set("Content-Type", staticTypes[path.Ext(name)])
	_, _ = w.Write(content) // a client that has gone cannot be told
	return true
}
