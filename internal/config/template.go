package config

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/waybill/waybill/internal/relay/template"
)

// The placeholders. Both stand in headers, and the GUID's in a lookup's URL and body too.
const (
	GUIDPlaceholder   = "{guid}"
	CallerPlaceholder = "{caller}"
)

// likePlaceholder is narrow, so that a warning quotes no part of a random secret.
var likePlaceholder = regexp.MustCompile(`\{ ?[A-Za-z][A-Za-z_.-]{1,40} ?\}`)

// checkPlaceholders warns of text that would be sent as it is, though it looks
// as if it were to be filled in.
func (r *report) checkPlaceholders(key, text string, known ...string) {
	for _, found := range likePlaceholder.FindAllString(text, -1) {
		switch {
		case slices.Contains(known, found):
			continue
		case len(known) == 0:
			r.warn(key, "%s is sent as that text: no placeholder is filled in here", found)
		default:
			r.warn(key, "%s is sent as that text: the hub fills in only %s here", found, strings.Join(known, " and "))
		}
		return
	}
}

func (r *report) checkStrays(key, text string) {
	if parsed, err := template.Parse(text, template.InText); err == nil && len(parsed.Strays()) > 0 {
		r.warn(key, "%s is sent as that text: it is no placeholder", parsed.Strays()[0])
	}
}

func namesRequest(text string) bool {
	parsed, _ := template.Parse(text, template.InText)
	return parsed.Uses(template.GUID, template.Path, template.Body, template.Header, template.Request)
}

// transportHeaders describe the connection or the framing, which are the hub's to decide.
var transportHeaders = []string{
	"Connection", "Content-Length", "Expect", "Host", "Keep-Alive", "Proxy-Authenticate",
	"Proxy-Authorization", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

// checkHeaders checks the headers that are sent to a backend. takenBy maps each canonical name
// that is in use already to the setting that uses it.
func (r *report) checkHeaders(key string, headers map[string]Secret, takenBy map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		key, canonical := childKey(key, name), http.CanonicalHeaderKey(name)
		r.checkHeaderName(key, name)
		if other, taken := takenBy[canonical]; taken {
			r.refuse(key, "is the same header as %s", other)
		}
		takenBy[canonical] = name
		value := headers[name].Reveal()
		r.checkStrays(key, value)
		if value == "" || !httpguts.ValidHeaderFieldValue(value) {
			r.refuse(key, "needs a value without line breaks or control characters")
		}
	}
}

func (r *report) checkHeaderName(key, name string) {
	if !httpguts.ValidHeaderFieldName(name) {
		r.refuse(key, "%q is not the name of a header", name)
	} else if slices.Contains(transportHeaders, http.CanonicalHeaderKey(name)) {
		r.refuse(key, "%s belongs to the connection, and only the hub sets it", name)
	}
}
