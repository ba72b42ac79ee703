package config

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Relay holds the backends and the limits of the ledger.
type Relay struct {
	Retention Duration          `yaml:"retention" default:"7d"`
	MaxBody   Size              `yaml:"max_body" default:"1MiB"`
	MaxAnswer Size              `yaml:"max_answer" default:"1MiB"`
	Targets   map[string]Target `yaml:"targets"`
}

// LongestCall is how long the answer of the slowest target is awaited.
func (rel Relay) LongestCall() (longest time.Duration) {
	for _, target := range rel.Targets {
		longest = max(longest, target.Timeout.Std()+target.MaxProcessing.Std())
	}
	return longest
}

func (rel *Relay) derive() {
	for name, target := range rel.Targets {
		target.Name = name
		if target.Lookup != nil {
			target.Lookup.derive(target)
		}
		rel.Targets[name] = target
	}
}

// maxStored is below the largest value that SQLite and PostgreSQL keep in a row.
const maxStored = 256 * MiB

var targetSyntax = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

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

// Target is one backend. Fields are dotted paths that field.Parse accepts; empty means not set.
type Target struct {
	Name           string            `yaml:"-"` // its key in Relay.Targets
	URL            string            `yaml:"url" config:"required"`
	TLS            ClientTLS         `yaml:"tls"`
	Headers        map[string]Secret `yaml:"headers"` // values may hold {guid} and {caller}
	Callers        []string          `yaml:"callers"` // empty: everyone with the relay role
	GUIDHeader     string            `yaml:"guid_header" default:"Idempotency-Key"`
	GUIDField      string            `yaml:"guid_field"`
	Timeout        Duration          `yaml:"timeout" default:"3s"`
	MaxProcessing  Duration          `yaml:"max_processing" default:"30s"`
	MaxAttempts    int               `yaml:"max_attempts" default:"5"`
	MaxConcurrent  int               `yaml:"max_concurrent" default:"256"`
	IdleTimeout    Duration          `yaml:"idle_timeout" default:"4s"`
	ReprocessEvery Duration          `yaml:"reprocess_every"` // zero: only on command
	CodeField      string            `yaml:"code_field"`
	IgnoreFields   []string          `yaml:"ignore_fields"`
	Approved       Match             `yaml:"approved"`
	NotExecuted    Match             `yaml:"not_executed"`
	Unknown        Match             `yaml:"unknown"`
	KeepRequest    bool              `yaml:"keep_request" default:"true"`
	ReadThrough    bool              `yaml:"pass_reads"`
	Lookup         *Lookup           `yaml:"lookup"`
}

// NewTarget returns a target with every default filled in.
func NewTarget(name, url string) Target {
	t := withDefaults[Target]()
	t.Name, t.URL = name, url
	return t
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
	r.checkHeaderName(key+".guid_header", t.GUIDHeader)
	r.checkHeaders(key+".headers", t.Headers, map[string]string{http.CanonicalHeaderKey(t.GUIDHeader): "guid_header"})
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

// Lookup says how to ask a backend whether it has executed a GUID. URL, Body or Headers hold {guid}.
type Lookup struct {
	URL          string            `yaml:"url" config:"required"`
	Method       string            `yaml:"method" oneof:"GET POST PUT"`
	Headers      map[string]Secret `yaml:"headers"` // beside the target's, which they replace by name
	Body         string            `yaml:"body" config:"verbatim"`
	CodeField    string            `yaml:"code_field"` // the target's, unless given
	AnswerField  string            `yaml:"answer_field"`
	Found        Match             `yaml:"found"`
	Absent       Match             `yaml:"absent" config:"required"`
	Every        Duration          `yaml:"every" default:"5s"`
	MaxPerSecond int               `yaml:"max_per_second" default:"200"` // on all nodes together
}

func (l *Lookup) derive(target Target) {
	l.CodeField = cmp.Or(l.CodeField, target.CodeField)
	if l.Body != "" {
		l.Method = cmp.Or(l.Method, http.MethodPost)
	}
	l.Method = cmp.Or(l.Method, http.MethodGet)
	if l.Found == nil { // one that is given but empty stays so, and is refused
		l.Found = Match{{Status: []int{http.StatusOK}}}
	}
}

func (l Lookup) check(r *report, key string) {
	r.checkURL(key+".url", l.URL)
	r.checkPlaceholders(key+".url", l.URL, GUIDPlaceholder)
	r.checkPlaceholders(key+".body", l.Body, GUIDPlaceholder)
	r.checkHeaders(key+".headers", l.Headers, map[string]string{})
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
