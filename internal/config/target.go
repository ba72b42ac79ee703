package config

import (
	"net/http"
	"slices"
	"strings"
)

// Target is one backend. Fields are dotted paths that field.Parse accepts; empty means not set.
type Target struct {
	Name           string            `yaml:"-"`                            // its key in Relay.Targets
	URLs           []string          `yaml:"url" config:"required single"` // of one book, in the order in which they are tried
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
	CodeFields     []string          `yaml:"code_field" config:"single"` // the first that is there counts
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

// The bounds of a target's lists.
const (
	maxURLs        = 8
	maxCodeFields  = 8
	maxPassHeaders = 16
	maxNeverStore  = 32
	maxIndexFields = 8
	maxScopes      = 64
	maxParameters  = 16
)

func (t Target) check(r *report, key string) {
	t.checkURLs(r, key)
	t.checkHeaders(r, key)
	t.checkFields(r, key)
	t.checkMatches(r, key)
	r.checkNotEmptied(key+".callers", len(t.Callers))
	if slices.Contains(t.Callers, "*") {
		r.refuse(key+".callers", "has no wildcard: leave the key out to allow every holder of the relay role")
	}
	if withheld := t.withholds(); withheld != "" && t.ReprocessEvery > 0 {
		r.warn(key+".reprocess_every", "skips each request that is stored without its %s: only the caller can send that again", withheld)
	}
	t.checkTemplates(r, key)
	t.checkGUIDFrom(r, key)
	if t.OAuth2 != nil {
		t.OAuth2.check(r, key+".oauth2")
	}
	if t.Sign != nil {
		t.Sign.check(r, key+".sign", t)
	}
	if t.Lookup != nil {
		t.Lookup.check(r, key+".lookup", t)
	}
	if t.Reversal != nil {
		t.Reversal.Confirmed.check(r, key+".reversal.confirmed", t.CodeFields)
	}
}

// withholds names a key by which a part of each request stays out of the ledger, if the target has one.
func (t Target) withholds() string {
	switch {
	case len(t.PassHeaders) > 0:
		return "pass_headers"
	case len(t.NeverStore) > 0:
		return "never_store"
	}
	return ""
}

func (t Target) checkURLs(r *report, key string) {
	r.checkAtMost(key+".url", len(t.URLs), maxURLs)
	seen := map[string]bool{}
	for i, address := range t.URLs {
		key := r.given.item(key+".url", i)
		u := r.checkURL(key, address)
		if u == nil {
			continue
		}
		normal := u.Scheme + "://" + strings.ToLower(u.Host) + strings.TrimSuffix(u.EscapedPath(), "/")
		switch {
		case strings.Contains(address, "?"):
			r.refuse(key, "must not hold a query, since the caller's path and query are added to it")
		case strings.ContainsAny(u.Host, ",;"):
			r.refuse(key, "write several addresses in brackets, as [a, b]")
		case seen[normal]:
			r.warn(key, "is in the list twice")
		case isPlainHTTP(address) != isPlainHTTP(t.URLs[0]):
			r.warn(key, "the list has both http:// and https://, so some requests travel unencrypted")
		}
		seen[normal] = true
	}
	t.TLS.check(r, key+".tls")
	if t.TLS != (ClientTLS{}) && !slices.ContainsFunc(t.allURLs(), func(url string) bool { return url != "" && !isPlainHTTP(url) }) {
		r.refuse(key+".tls", "would not be used, since url is not https://")
	}
}

// allURLs lists where the hub connects for the target. One that is not given is empty.
func (t Target) allURLs() []string {
	urls := slices.Clone(t.URLs)
	if t.OAuth2 != nil {
		urls = append(urls, t.OAuth2.TokenURL)
	}
	if t.Lookup != nil {
		urls = append(urls, t.Lookup.URL, t.Lookup.PendingURL)
	}
	if t.Reversal != nil {
		urls = append(urls, t.Reversal.URL)
	}
	return urls
}

func isPlainHTTP(url string) bool { return strings.HasPrefix(strings.ToLower(url), "http://") }

func (t Target) checkMatches(r *report, key string) {
	t.NotExecuted.check(r, key+".not_executed", t.CodeFields)
	t.Unknown.check(r, key+".unknown", t.CodeFields)
	r.checkNotEmptied(key+".approved", len(t.Approved))
	t.Approved.check(r, key+".approved", t.CodeFields)
	r.checkNotEmptied(key+".pending", len(t.Pending))
	t.Pending.check(r, key+".pending", t.CodeFields)
	if t.NotExecuted.coversAny(t.Approved) {
		r.refuse(key+".not_executed", "also matches what approved does, so an approved request would be sent again")
	}
	if t.NotExecuted.covers(Rule{Status: []int{http.StatusOK}}) {
		r.refuse(key+".not_executed", "every answer with status 200 would be sent again: add codes or body_contains")
	}
	switch {
	case len(t.Pending) == 0:
	case t.Lookup == nil || !r.given.has(key+".lookup.found"):
		r.refuse(key+".pending", "needs a lookup with its own found, which tells a decided request from one that is still pending")
	case t.Unknown.coversAny(t.Pending):
		r.refuse(key+".pending", "would never hold, since unknown is tried first and matches the same answers")
	case t.NotExecuted.coversAny(t.Pending):
		r.refuse(key+".pending", "not_executed is tried first and matches the same answers, so a pending request would be sent again")
	case t.Pending.coversAny(t.Approved):
		r.refuse(key+".pending", "also matches what approved does, so an approved request would count as pending: add codes or body_contains")
	}
}
