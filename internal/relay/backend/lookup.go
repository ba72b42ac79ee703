package backend

import (
	"fmt"
	"slices"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/field"
	"github.com/waybill/waybill/internal/relay/template"
)

// LookupRules say what the answers to a target's inquiry mean.
type LookupRules struct {
	calls                  *Rules // for the answers to the target's calls
	absent, pending, found config.Match
	codeFields             codeFields
	answerField            field.Path
	answerTemplate         *template.Template // nil if there is none
}

// ForLookup returns the rules of the lookup, which the target must have.
func (r *Rules) ForLookup(cfg config.Target) (l *LookupRules, err error) {
	l = &LookupRules{calls: r, absent: cfg.Lookup.Absent, pending: cfg.Lookup.Pending, found: cfg.Lookup.Found}
	if len(l.found) == 0 {
		l.found = config.Match{{Status: []int{r.SuccessStatus()}}}
	}
	if l.codeFields, err = parseCodeFields(cfg.Lookup.CodeFields); err != nil {
		return nil, err
	}
	if len(l.codeFields) == 0 {
		l.codeFields = r.codeFields
	}
	if dotted := cfg.Lookup.AnswerField; dotted != "" {
		if l.answerField, err = field.Parse(dotted); err != nil {
			return nil, fmt.Errorf("answer_field: %w", err)
		}
	}
	if text := cfg.Lookup.AnswerTemplate; text != "" {
		parsed, err := template.Parse(text, template.InBody)
		if err != nil {
			return nil, fmt.Errorf("answer_template: %w", err)
		}
		l.answerTemplate = &parsed
	}
	return l, nil
}

// Classify decides what the answer to an inquiry says. Absent comes first and then
// pending, and an answer that might match either is never taken for found. Values
// are the transaction's, for answer_template.
func (l *LookupRules) Classify(answer *relay.Answer, endedByClose bool, values template.Values) relay.Outcome {
	got := l.calls.read(answer, l.codeFields)
	codeUnread := got.codeErr != nil && !got.lacksCode()
	switch {
	case got.matches(l.absent):
		return notExecuted("the lookup answered %v, which matches absent", got)
	case got.mightMatch(l.absent, codeUnread):
		return Undecided("the lookup answered %v, and absent cannot be ruled out: %s", got, got.whyUnread())
	case got.matches(l.pending) && isPage(got.text) && !namesText(l.pending):
		return Undecided("the lookup answered %v, which matches pending, but %v", got, errPage)
	case got.matches(l.pending):
		return taken(l.pendingAnswer(answer, got), "the lookup answered %v, which matches pending", got)
	case got.mightMatch(l.pending, codeUnread):
		return Undecided("the lookup answered %v, and pending cannot be ruled out: %s", got, got.whyUnread())
	case endedByClose && got.mightMatchIfWhole(l.pending):
		return Undecided("the lookup answered %v, and pending cannot be ruled out: the body was cut short", got)
	case got.matches(l.found):
		outcome, err := l.replay(answer, got, values)
		if err != nil {
			return Undecided("the lookup answered %v, which matches found, but %v", got, err)
		}
		return outcome
	case got.mightMatch(l.found, got.codeErr != nil):
		return Undecided("the lookup answered %v, and found cannot be checked: %s", got, got.whyUnread())
	case got.NotFound:
		return Undecided("the lookup answered %v, which does not match absent: check lookup.url and lookup.absent", got)
	default:
		return Undecided("the lookup answered %v, which matches neither absent nor found: the request may still be pending", got)
	}
}

// pendingAnswer makes the answer that callers get while the backend decides. It does
// without answer_template, whose fixed text may well tell of a success.
func (l *LookupRules) pendingAnswer(answer *relay.Answer, got reading) *relay.Answer {
	answer.Status = l.calls.statusOfPending()
	if !l.answerField.IsZero() {
		if original, err := l.originalIn(got); err == nil {
			l.replaceBody(answer, original)
		}
	}
	return answer
}

// statusOfPending returns a status that says "pending" by itself: the backend's own, if it has one.
func (r *Rules) statusOfPending() int {
	for _, rule := range r.pending {
		byStatusAlone := len(rule.Codes) == 0 && rule.BodyContains == ""
		if i := slices.IndexFunc(rule.Status, func(status int) bool {
			return !r.Signal(status).Success || byStatusAlone && status != r.SuccessStatus()
		}); i >= 0 {
			return rule.Status[i]
		}
	}
	return r.PendingStatus()
}

// AnswerTemplate returns the lookup's answer_template, or nil.
func (l *LookupRules) AnswerTemplate() *template.Template { return l.answerTemplate }
