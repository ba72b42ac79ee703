package backend

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/field"
)

var errTwoCodes = errors.New("its code is an approval's, and that at the target's code_field is not: name the call's own answer in answer_field")

// LookupRules say what the answers to a target's inquiry mean.
type LookupRules struct {
	calls                  *Rules // for the answers to the target's calls
	absent, found          config.Match
	codeField, answerField field.Path
}

// ForLookup returns the rules of the lookup, which the target must have.
func (r *Rules) ForLookup(cfg config.Target) (l *LookupRules, err error) {
	l = &LookupRules{calls: r, absent: cfg.Lookup.Absent, found: cfg.Lookup.Found}
	if len(l.found) == 0 {
		l.found = config.Match{{Status: []int{r.SuccessStatus()}}}
	}
	if l.codeField, err = parseField("code_field", cmp.Or(slices.Concat(cfg.Lookup.CodeFields, cfg.CodeFields)...)); err != nil {
		return nil, err
	}
	l.answerField, err = parseField("answer_field", cfg.Lookup.AnswerField)
	return l, err
}

// Classify decides what the answer to an inquiry says. Absent comes first, and an
// answer that might match it is never taken for found.
func (l *LookupRules) Classify(answer *relay.Answer) relay.Outcome {
	got := l.calls.read(answer, l.codeField)
	switch {
	case got.matches(l.absent):
		return notExecuted("the lookup answered %v, which matches absent", got)
	case got.mightMatch(l.absent, got.codeErr != nil && !got.lacksCode()):
		return Undecided("the lookup answered %v, and absent cannot be ruled out: %s", got, got.whyUnread())
	case got.matches(l.found):
		outcome, err := l.replay(answer, got)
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

// replay makes the answer that callers get for a request that was found.
func (l *LookupRules) replay(answer *relay.Answer, got reading) (relay.Outcome, error) {
	calls := l.calls
	answer.Status = calls.SuccessStatus()
	got.status, got.Signal = answer.Status, calls.Signal(answer.Status)
	// original is what is known of the answer that the call itself had.
	original := got
	switch {
	case !l.answerField.IsZero():
		var err error
		if original, err = l.originalIn(got, calls.codeField); err != nil {
			return relay.Outcome{}, err
		}
		// The inquiry's header describes its whole answer, and not this part.
		answer.Header, answer.Body = calls.HeaderFor(partType(got.text, original.text)), original.text
	case !l.codeField.IsZero() && got.mayHaveCode():
		return relay.Outcome{}, unreadable("code_field", l.codeField, got.codeErr)
	case isPage(got.text) && !namesText(l.found):
		return relay.Outcome{}, errPage
	case l.codeField != calls.codeField:
		// Either code may be about the inquiry alone, so neither tells an approval from a decline.
		if other, err := readCode(got.text, calls.codeField); err == nil && calls.approved.Names(got.code) && !calls.approved.Names(other) {
			return relay.Outcome{}, errTwoCodes
		}
		original.code, original.codeErr = "", field.ErrMissing
	}
	class := calls.classOfFound(original)
	if class == relay.ClassDeclined && l.answerField.IsZero() && namesText(calls.approved) {
		class = relay.ClassExecuted // an inquiry's answer need not have the words of a call's
	}
	if original.code == "" {
		original.code = got.code
	}
	return relay.Outcome{Result: relay.Executed, Answer: answer, Code: codeOf(original, class), Class: class}, nil
}

// originalIn reads answer_field, which holds what the call would have answered.
func (l *LookupRules) originalIn(got reading, callCodeField field.Path) (reading, error) {
	if got.bodyErr != nil {
		return reading{}, unreadable("answer_field", l.answerField, got.bodyErr)
	}
	part, err := l.answerField.Part(got.text)
	if err == nil && string(part) == "null" {
		err = field.ErrMissing
	}
	if err != nil {
		return reading{}, unreadable("answer_field", l.answerField, err)
	}
	original := reading{Signal: got.Signal, status: got.status, body: part, text: part, codeErr: field.ErrMissing}
	// Inquiries often hand back the stored answer as a string, or in CDATA.
	text, err := l.answerField.Text(got.text)
	nested := err == nil && field.FormatOf([]byte(text)) != field.Other
	if nested {
		part = []byte(text)
		original.body = part // rules search it too
	}
	// The part is the call's whole answer, or what that has inside an envelope.
	// Failing both, the lookup's own code_field may point into it.
	for _, path := range []field.Path{callCodeField, callCodeField.Below(l.answerField), l.codeField.Below(l.answerField)} {
		switch code, err := readCode(part, path); {
		case err == nil:
			original.code, original.codeErr = code, nil
			return original, nil
		case errors.Is(err, field.ErrAmbiguous), errors.Is(err, field.ErrNotScalar), nested && errors.Is(err, field.ErrUnparsable):
			return reading{}, unreadable("code_field", path, err)
		}
	}
	return original, nil
}

func unreadable(key string, path field.Path, cause error) error {
	return fmt.Errorf("%s %v cannot be read: %w", key, path, cause)
}

func partType(whole, part []byte) string {
	if field.FormatOf(whole) == field.JSON {
		return "application/json"
	}
	return field.ContentTypeOf(part, "text/plain; charset=utf-8") // an attribute is text
}
