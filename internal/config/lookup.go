package config

import (
	"cmp"
	"net/http"
	"slices"
)

// Lookup says how to ask a backend whether it has executed a GUID. URL, Body or Headers hold {guid}.
type Lookup struct {
	URL            string            `yaml:"url" config:"required template"`
	PendingURL     string            `yaml:"pending_url" config:"template"` // for a PENDING transaction; empty: URL
	Method         string            `yaml:"method" oneof:"GET POST PUT"`
	Headers        map[string]Secret `yaml:"headers" config:"template"` // beside the target's, which they replace by name
	Body           string            `yaml:"body" config:"verbatim template"`
	CodeFields     []string          `yaml:"code_field"` // the target's, unless given
	AnswerField    string            `yaml:"answer_field"`
	AnswerTemplate string            `yaml:"answer_template" config:"verbatim template"`
	Found          Match             `yaml:"found"`
	Pending        Match             `yaml:"pending"`
	Absent         Match             `yaml:"absent" config:"required"`
	Every          Duration          `yaml:"every" default:"5s"`
	MaxPerSecond   int               `yaml:"max_per_second" default:"200"` // on all nodes together
}

func (l *Lookup) derive(target Target) {
	if len(l.CodeFields) == 0 {
		l.CodeFields = target.CodeFields
	}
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
	r.checkStrays(key+".url", l.URL)
	r.checkStrays(key+".body", l.Body)
	r.checkHeaders(key+".headers", l.Headers, map[string]string{})
	templates := []string{l.URL, l.Body}
	for _, value := range l.Headers {
		templates = append(templates, value.Reveal())
	}
	if !slices.ContainsFunc(templates, namesRequest) {
		r.refuse(key+".url", "no url, body or header holds {guid} or another value of the request, so every lookup would ask the same")
	}
	if l.Method == http.MethodGet && l.Body != "" {
		r.refuse(key+".method", "GET takes no body: use POST")
	}
	if r.given.has(key + ".code_field") {
		for _, path := range l.CodeFields {
			r.checkField(key+".code_field", path)
		}
	}
	r.checkField(key+".answer_field", l.AnswerField)
	r.checkNotEmptied(key+".found", len(l.Found))
	l.Found.check(r, key+".found", l.CodeFields)
	l.Absent.check(r, key+".absent", l.CodeFields)
	if slices.ContainsFunc(l.Found, l.Absent.covers) {
		r.refuse(key+".absent", "also matches what found does, so an executed request would count as absent: add codes or body_contains")
	}
}

// Reversal says how to undo whatever an UNKNOWN request may have done. URL, Headers and Body are templates.
type Reversal struct {
	URL       string            `yaml:"url" config:"required template"`
	Headers   map[string]Secret `yaml:"headers" config:"template"` // beside the target's, which they replace by name
	Body      string            `yaml:"body" config:"verbatim template"`
	Confirmed Match             `yaml:"confirmed" config:"required"`
	// After is the wait from resolve_after until a reversal begins by itself, if Automatic.
	After     Duration `yaml:"after" config:"zero"`
	Automatic bool     `yaml:"-"` // after was given
}
