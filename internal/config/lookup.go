package config

import (
	"cmp"
	"net/http"
	"slices"
)

// Lookup says how to ask a backend whether it has executed a request.
type Lookup struct {
	URL            string            `yaml:"url" config:"required template"`
	PendingURL     string            `yaml:"pending_url" config:"template"` // for a PENDING transaction; empty: URL
	Method         string            `yaml:"method" oneof:"GET POST PUT"`
	Headers        map[string]Secret `yaml:"headers" config:"template"` // beside the target's, which they replace by name
	Body           string            `yaml:"body" config:"verbatim template"`
	CodeFields     []string          `yaml:"code_field" config:"single"` // the target's, unless given
	AnswerField    string            `yaml:"answer_field"`
	AnswerTemplate string            `yaml:"answer_template" config:"verbatim template"`
	Found          Match             `yaml:"found"`
	Pending        Match             `yaml:"pending"`
	Absent         Match             `yaml:"absent"`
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

func (l Lookup) check(r *report, key string, target Target) {
	hasPending := len(target.Pending)+len(l.Pending) > 0
	if l.PendingURL != "" && !hasPending {
		r.warn(key+".pending_url", "is only for PENDING transactions, and neither the target nor its lookup has pending")
	}
	switch {
	case len(l.Absent) > 0:
	case hasPending || target.Reversal != nil: // the lookup has other work
		r.warn(key+".absent", "is not given, so the lookup cannot settle a request that never arrived")
	default:
		r.refuse(key+".absent", "is required")
	}
	if l.Method == http.MethodGet && l.Body != "" {
		r.refuse(key+".method", "GET takes no body: use POST")
	}
	if !slices.Equal(l.CodeFields, target.CodeFields) {
		r.checkAtMost(key+".code_field", len(l.CodeFields), maxCodeFields)
		r.checkFields(key+".code_field", l.CodeFields)
	}
	r.checkField(key+".answer_field", l.AnswerField)
	if l.AnswerField != "" && l.AnswerTemplate != "" {
		r.refuse(key+".answer_template", "cannot stand beside answer_field, since each gives the whole answer: keep one")
	}
	l.checkMatches(r, key)
}

func (l Lookup) checkMatches(r *report, key string) {
	r.checkNotEmptied(key+".found", len(l.Found))
	l.Found.check(r, key+".found", l.CodeFields)
	r.checkNotEmptied(key+".pending", len(l.Pending))
	l.Pending.check(r, key+".pending", l.CodeFields)
	l.Absent.check(r, key+".absent", l.CodeFields)
	switch {
	case l.Absent.coversAny(l.Found):
		r.refuse(key+".absent", "also matches what found does, so an executed request would count as absent: add codes or body_contains")
	case l.Absent.coversAny(l.Pending):
		r.refuse(key+".absent", "also matches what pending does, so a pending request would count as absent: add codes or body_contains")
	case l.Pending.coversAny(l.Found):
		r.refuse(key+".pending", "also matches what found does, so a decided request would stay pending: add codes or body_contains")
	}
}
