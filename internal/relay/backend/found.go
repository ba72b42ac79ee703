package backend

import (
	"errors"
	"fmt"
	"slices"

	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/field"
	"github.com/waybill/waybill/internal/relay/template"
)

var errTwoCodes = errors.New("its code is an approval's, and that at the target's code_field is not: name the call's own answer in answer_field")

// original is what a lookup shows of the answer that the call itself had, or would have had.
type original struct {
	reading
	// mediaType is set where text is that answer, and not the inquiry's whole one.
	mediaType string
}

// replay makes the answer that callers get for a request that was found.
func (l *LookupRules) replay(answer *relay.Answer, got reading, values template.Values) (_ relay.Outcome, err error) {
	calls := l.calls
	answer.Status = calls.SuccessStatus()
	got.status, got.Signal = answer.Status, calls.Signal(answer.Status)
	var own original
	switch {
	case l.answerTemplate != nil:
		own, err = l.originalFromTemplate(answer, got, values)
	case !l.answerField.IsZero():
		own, err = l.originalIn(got)
	default:
		own, err = l.originalAsWhole(got)
	}
	if err != nil {
		return relay.Outcome{}, err
	}
	l.replaceBody(answer, own)
	if l.stillPending(own.reading) {
		answer.Status = calls.statusOfPending()
		return taken(answer, "the lookup found an answer %v, which matches the target's pending", own.reading), nil
	}
	class := calls.classOfFound(own.reading)
	if class == relay.ClassDeclined && own.mediaType == "" && namesText(calls.approved) {
		class = relay.ClassExecuted // an inquiry's answer need not have the words of a call's
	}
	if own.code == "" {
		own.code = got.code
	}
	return relay.Outcome{Result: relay.Executed, Answer: answer, Code: codeOf(own.reading, class), Class: class}, nil
}

// replaceBody also replaces the header, which describes the inquiry's whole answer.
func (l *LookupRules) replaceBody(answer *relay.Answer, own original) {
	if own.mediaType != "" {
		answer.Header, answer.Body = l.calls.HeaderFor(own.mediaType), own.text
	}
}

// stillPending reports whether a found answer has a code that means "pending" in a
// call's answer of any status. As a final answer it would be taken for a decline.
func (l *LookupRules) stillPending(own reading) bool {
	byCode := slices.DeleteFunc(slices.Clone(l.calls.pending), func(rule config.Rule) bool { return len(rule.Status) > 0 || len(rule.Codes) == 0 })
	return own.matches(byCode) && !l.found.Names(own.code)
}

// originalAsWhole takes the inquiry's answer for the call's.
func (l *LookupRules) originalAsWhole(got reading) (original, error) {
	switch {
	case len(l.codeFields) > 0 && got.mayHaveCode():
		return original{}, unreadable("code_field", l.codeFields, got.codeErr)
	case isPage(got.text) && !namesText(l.found):
		return original{}, errPage
	case slices.Equal(l.codeFields, l.calls.codeFields):
		return original{reading: got}, nil
	}
	other, at, err := l.calls.codeFields.read(got.text)
	if err == nil && at == got.codeAt {
		return original{reading: got}, nil
	}
	// Either code may be about the inquiry alone, so neither tells an approval from a decline.
	if approved := l.calls.approved; err == nil && approved.Names(got.code) && !approved.Names(other) {
		return original{}, errTwoCodes
	}
	got.code, got.codeErr = "", field.ErrMissing
	return original{reading: got}, nil
}

// originalIn reads answer_field, which holds what the call would have answered.
func (l *LookupRules) originalIn(got reading) (original, error) {
	if got.bodyErr != nil {
		return original{}, unreadable("answer_field", l.answerField, got.bodyErr)
	}
	part, err := l.answerField.Part(got.text)
	if err == nil && string(part) == "null" {
		err = field.ErrMissing
	}
	if err != nil {
		return original{}, unreadable("answer_field", l.answerField, err)
	}
	own := original{got.withBody(part), partType(got.text, part)}
	// Inquiries often hand back the stored answer as a string, or in CDATA.
	text, err := l.answerField.Text(got.text)
	nested := err == nil && field.FormatOf([]byte(text)) != field.Other
	if nested {
		part = []byte(text)
		own.body = part // rules search it too
	}
	// The part is the call's whole answer, or what that has inside an envelope.
	// Failing both, the lookup's own code_field may point into it.
	ofCalls := l.calls.codeFields
	for _, fields := range []codeFields{ofCalls, ofCalls.below(l.answerField), l.codeFields.below(l.answerField)} {
		switch code, at, err := fields.read(part); {
		case err == nil:
			own.code, own.codeErr = code, nil
			return own, nil
		case errors.Is(err, field.ErrAmbiguous), errors.Is(err, field.ErrNotScalar), nested && errors.Is(err, field.ErrUnparsable):
			return original{}, unreadable("code_field", at, err)
		}
	}
	return own, nil
}

// originalFromTemplate builds the call's answer. Its code is at the target's
// code_field, or else is the inquiry's, as if there were no template.
func (l *LookupRules) originalFromTemplate(answer *relay.Answer, got reading, values template.Values) (original, error) {
	if isPage(got.text) && !namesText(l.found) {
		return original{}, errPage
	}
	inquiry := &relay.Values{Subject: relay.Subject{Answer: answer}, Wrapping: l.calls, Limit: l.calls.maxAnswer}
	filled, err := l.answerTemplate.Fill(withAnswer{values, inquiry})
	if err == nil && int64(len(filled)) > l.calls.maxAnswer {
		err = errTooLarge
	}
	if err != nil {
		return original{}, fmt.Errorf("answer_template cannot be filled in: %w", err)
	}
	text := []byte(filled)
	own := original{got.withBody(text), field.ContentTypeOf(text, plainText)}
	code, at, err := l.calls.codeFields.read(text)
	switch {
	case err == nil:
		own.code, own.codeErr = code, nil
		return own, nil
	case !errors.Is(err, field.ErrMissing) && field.FormatOf(text) != field.Other:
		return original{}, unreadable("in what answer_template gives, code_field", at, err)
	}
	whole, err := l.originalAsWhole(got)
	own.code, own.codeErr = whole.code, whole.codeErr
	return own, err
}

// withAnswer gives {answer.FIELD} from another source than the rest.
type withAnswer struct{ others, answer template.Values }

func (v withAnswer) Value(name template.Name) (template.Value, error) {
	if name.Source == template.Answer {
		return v.answer.Value(name)
	}
	return v.others.Value(name)
}

// withBody returns the reading of another text under the same status, as yet without a code.
func (r reading) withBody(text []byte) reading {
	return reading{Signal: r.Signal, status: r.status, body: text, text: text, codeErr: field.ErrMissing}
}

func unreadable(key string, where fmt.Stringer, cause error) error {
	return fmt.Errorf("%s %v cannot be read: %w", key, where, cause)
}

const plainText = "text/plain; charset=utf-8"

func partType(whole, part []byte) string {
	if field.FormatOf(whole) == field.JSON {
		return "application/json"
	}
	return field.ContentTypeOf(part, plainText) // an attribute is text
}
