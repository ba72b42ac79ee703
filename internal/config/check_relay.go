package config

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/waybill/waybill/internal/lib/urlpath"
)

// maxStored is below the largest value that SQLite and PostgreSQL keep in a row.
const maxStored = 256 * MiB

var targetSyntax = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

// transportHeaders describe the connection or the framing, which are the hub's to decide.
var transportHeaders = []string{
	"Connection", "Content-Length", "Expect", "Host", "Keep-Alive", "Proxy-Authenticate",
	"Proxy-Authorization", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade",
}

func (rel Relay) check(r *report) {
	checkStored := func(key string, size Size) {
		if size > maxStored {
			r.refuse(key, "must be at most %s, since it is kept in the ledger", maxStored)
		}
	}
	checkStored("relay.max_body", rel.MaxBody)
	checkStored("relay.max_answer", rel.MaxAnswer)
	for _, name := range slices.Sorted(maps.Keys(rel.Targets)) {
		key := childKey("relay.targets", name)
		rel.Targets[name].check(r, key)
		if !targetSyntax.MatchString(name) {
			r.refuse(key, "a target's name is up to 64 letters, digits and . _ -, and starts with a letter or digit")
		}
	}
}

func (t Target) check(r *report, key string) {
	if u := r.checkURL(key+".url", t.URL); u != nil && strings.Contains(t.URL, "?") {
		r.refuse(key+".url", "must not hold a query, since the caller's path and query are added to it")
	}
	t.TLS.check(r, key+".tls")
	if t.TLS != (ClientTLS{}) && isPlainHTTP(t.URL) && (t.Lookup == nil || isPlainHTTP(t.Lookup.URL)) {
		r.refuse(key+".tls", "would not be used, since url is not https://")
	}
	r.checkPlaceholders(key+".url", t.URL)
	checkHeaderName(r, key+".guid_header", t.GUIDHeader)
	checkHeaders(r, key+".headers", t.Headers, map[string]string{http.CanonicalHeaderKey(t.GUIDHeader): "guid_header"})
	r.checkNotEmptied(key+".callers", len(t.Callers))
	if slices.Contains(t.Callers, "*") {
		r.refuse(key+".callers", "has no wildcard: leave the key out to allow every holder of the relay role")
	}
	r.checkField(key+".guid_field", t.GUIDField)
	r.checkField(key+".code_field", t.CodeField)
	for i, path := range t.IgnoreFields {
		r.checkField(itemKey(key+".ignore_fields", i), path)
	}
	t.NotExecuted.check(r, key+".not_executed", t.CodeField)
	t.Unknown.check(r, key+".unknown", t.CodeField)
	r.checkNotEmptied(key+".approved", len(t.Approved))
	t.Approved.check(r, key+".approved", t.CodeField)
	if slices.ContainsFunc(t.Approved, t.NotExecuted.covers) {
		r.refuse(key+".not_executed", "also matches what approved does, so an approved request would be sent again")
	}
	if t.NotExecuted.covers(Rule{Status: []int{http.StatusOK}}) {
		r.refuse(key+".not_executed", "every answer with status 200 would be sent again: add codes or body_contains")
	}
	if t.Lookup != nil {
		t.Lookup.check(r, key+".lookup")
	}
}

func isPlainHTTP(url string) bool { return strings.HasPrefix(strings.ToLower(url), "http://") }

// checkHeaders is given the canonical names that are taken, and by what.
func checkHeaders(r *report, key string, headers map[string]Secret, owners map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		key, canonical := childKey(key, name), http.CanonicalHeaderKey(name)
		checkHeaderName(r, key, name)
		if owner, taken := owners[canonical]; taken {
			r.refuse(key, "is the same header as %s", owner)
		}
		owners[canonical] = name
		value := headers[name].Reveal()
		r.checkPlaceholders(key, value, GUIDPlaceholder, CallerPlaceholder)
		if value == "" || !httpguts.ValidHeaderFieldValue(value) {
			r.refuse(key, "needs a value without line breaks or control characters")
		}
	}
}

func checkHeaderName(r *report, key, name string) {
	if !httpguts.ValidHeaderFieldName(name) {
		r.refuse(key, "%q is not the name of a header", name)
	} else if slices.Contains(transportHeaders, http.CanonicalHeaderKey(name)) {
		r.refuse(key, "%s belongs to the connection, and only the hub sets it", name)
	}
}

func (l Lookup) check(r *report, key string) {
	r.checkURL(key+".url", l.URL)
	r.checkPlaceholders(key+".url", l.URL, GUIDPlaceholder)
	r.checkPlaceholders(key+".body", l.Body, GUIDPlaceholder)
	checkHeaders(r, key+".headers", l.Headers, map[string]string{})
	templates := []string{l.URL, l.Body}
	for _, value := range l.Headers {
		templates = append(templates, value.Reveal())
	}
	if !slices.ContainsFunc(templates, func(text string) bool { return strings.Contains(text, GUIDPlaceholder) }) {
		r.refuse(key+".url", "neither url nor body holds %s, nor does a header, so every lookup would ask the same", GUIDPlaceholder)
	}
	if l.Method == http.MethodGet && l.Body != "" {
		r.refuse(key+".method", "GET takes no body: use POST")
	}
	if r.given.has(key + ".code_field") {
		r.checkField(key+".code_field", l.CodeField)
	}
	r.checkField(key+".answer_field", l.AnswerField)
	r.checkNotEmptied(key+".found", len(l.Found))
	l.Found.check(r, key+".found", l.CodeField)
	l.Absent.check(r, key+".absent", l.CodeField)
	if slices.ContainsFunc(l.Found, l.Absent.covers) {
		r.refuse(key+".absent", "also matches what found does, so an executed request would count as absent: add codes or body_contains")
	}
}

// checkRoutePath refuses a path that no call could be made with.
func (r *report) checkRoutePath(key, path string) {
	const advice = "write a path below the target's url, such as /transfers"
	r.checkPlaceholders(key, path)
	if err := urlpath.Check(urlpath.Escape(path)); err != nil {
		r.refuse(key, "%v; %s", err, advice)
	} else if strings.HasPrefix(path, "//") || strings.Contains(path, "://") {
		r.refuse(key, advice)
	}
}

func (m Match) check(r *report, key, codeField string) {
	for i, rule := range m {
		key := itemKey(key, i)
		// A condition that is given but empty would silently widen the rule.
		r.checkNotEmptied(key+".status", len(rule.Status))
		r.checkNotEmptied(key+".codes", len(rule.Codes))
		r.checkNotEmptied(key+".body_contains", len(rule.BodyContains))
		for j, status := range rule.Status {
			if status < 200 || status > 599 {
				r.refuse(itemKey(key+".status", j), "%d is not an HTTP status from 200 to 599", status)
			}
		}
		if len(rule.Codes) > 0 && codeField == "" {
			r.refuse(key+".codes", "needs a code_field that says where the code is")
		}
		if rule.empty() {
			r.refuse(key, "a rule needs status, codes or body_contains")
		}
	}
}

// covers reports whether some rule of m holds for every answer that other holds for.
func (m Match) covers(other Rule) bool {
	return slices.ContainsFunc(m, func(r Rule) bool {
		return !r.empty() && allows(r.Status, other.Status) && allows(r.Codes, other.Codes) &&
			strings.Contains(other.BodyContains, r.BodyContains)
	})
}

// allows reports whether the condition wide lets through all that narrow does. An empty one lets through anything.
func allows[T comparable](wide, narrow []T) bool {
	return len(wide) == 0 ||
		len(narrow) > 0 && !slices.ContainsFunc(narrow, func(v T) bool { return !slices.Contains(wide, v) })
}
