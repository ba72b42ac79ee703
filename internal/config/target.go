package config

import (
	"net/http"
	"slices"
	"strings"
)

// Target is one backend. Fields are dotted paths that field.Parse accepts; empty means not set.
type Target struct {
	Name           string            `yaml:"-"`                     // its key in Relay.Targets
	URLs           []string          `yaml:"url" config:"required"` // of one book, in the order in which they are tried
	TLS            ClientTLS         `yaml:"tls"`
	Headers        map[string]Secret `yaml:"headers" config:"template"`
	OAuth2         *OAuth2           `yaml:"oauth2"`
	Sign           *Sign             `yaml:"sign"`
	Callers        []string          `yaml:"callers"` // empty: everyone with the relay role
	Mount          string            `yaml:"mount"`
	GUIDHeader     string            `yaml:"guid_header" default:"Idempotency-Key"`
	GUIDField      string            `yaml:"guid_field"`
	GUIDFrom       string            `yaml:"guid_from" config:"template"`
	GUIDChange     *GUIDChange       `yaml:"confirm_guid_change"`
	Timeout        Duration          `yaml:"timeout" default:"3s"`
	MaxProcessing  Duration          `yaml:"max_processing" default:"30s"`
	MaxAttempts    int               `yaml:"max_attempts" default:"5"`
	MaxConcurrent  int               `yaml:"max_concurrent" default:"256"`
	IdleTimeout    Duration          `yaml:"idle_timeout" default:"4s"`
	ReprocessEvery Duration          `yaml:"reprocess_every"` // zero: only on command
	ExpireFailed   Duration          `yaml:"expire_failed"`   // zero: never
	InProgress     string            `yaml:"in_progress" default:"refuse" oneof:"refuse wait"`
	Errors         string            `yaml:"errors" default:"problem" oneof:"problem soap11 soap12"`
	CodeFields     []string          `yaml:"code_field"` // the first that is there counts
	IgnoreFields   []string          `yaml:"ignore_fields"`
	PassHeaders    []string          `yaml:"pass_headers"`
	NeverStore     []string          `yaml:"never_store"`
	IndexFields    map[string]string `yaml:"index_fields"`
	Approved       Match             `yaml:"approved"`
	NotExecuted    Match             `yaml:"not_executed"`
	Unknown        Match             `yaml:"unknown"`
	Pending        Match             `yaml:"pending"`
	KeepRequest    bool              `yaml:"keep_request" default:"true"`
	ReadThrough    bool              `yaml:"pass_reads"`
	Lookup         *Lookup           `yaml:"lookup"`
	Reversal       *Reversal         `yaml:"reversal"`
}

// GUIDChange is an operator's word that guid_from may change while the ledger holds the target's GUIDs.
type GUIDChange struct {
	// Was is the earlier guid_from, or "none". It keeps the word from covering a later change too.
	Was    string `yaml:"was" config:"required template"`
	Reason string `yaml:"reason" config:"required"`
}

// NewTarget returns a target with every default filled in.
func NewTarget(name, url string) Target {
	t := withDefaults[Target]()
	t.Name, t.URLs = name, []string{url}
	return t
}

func (t Target) check(r *report, key string) {
	for _, address := range t.URLs {
		if u := r.checkURL(key+".url", address); u != nil && strings.Contains(address, "?") {
			r.refuse(key+".url", "must not hold a query, since the caller's path and query are added to it")
		}
		r.checkPlaceholders(key+".url", address)
	}
	t.TLS.check(r, key+".tls")
	if t.TLS != (ClientTLS{}) && slices.ContainsFunc(t.URLs, isPlainHTTP) && (t.Lookup == nil || isPlainHTTP(t.Lookup.URL)) {
		r.refuse(key+".tls", "would not be used, since url is not https://")
	}
	r.checkHeaderName(key+".guid_header", t.GUIDHeader)
	r.checkHeaders(key+".headers", t.Headers, map[string]string{http.CanonicalHeaderKey(t.GUIDHeader): "guid_header"})
	r.checkNotEmptied(key+".callers", len(t.Callers))
	if slices.Contains(t.Callers, "*") {
		r.refuse(key+".callers", "has no wildcard: leave the key out to allow every holder of the relay role")
	}
	r.checkField(key+".guid_field", t.GUIDField)
	for _, path := range t.CodeFields {
		r.checkField(key+".code_field", path)
	}
	for i, path := range t.IgnoreFields {
		r.checkField(itemKey(key+".ignore_fields", i), path)
	}
	t.NotExecuted.check(r, key+".not_executed", t.CodeFields)
	t.Unknown.check(r, key+".unknown", t.CodeFields)
	r.checkNotEmptied(key+".approved", len(t.Approved))
	t.Approved.check(r, key+".approved", t.CodeFields)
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
