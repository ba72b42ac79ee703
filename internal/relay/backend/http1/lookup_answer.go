package http1

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/relay/field"
)

var errTwoCodes = errors.New("its code is an approval's, and that at the target's code_field is not: name the call's own answer in answer_field")

// classify decides what the answer to an inquiry says. calls are the rules for
// the target's own answers.
func (l *lookup) classify(answer *relay.Answer, calls *Rules) relay.Outcome {
	got := read(answer, l.codeField, calls.maxAnswer)
	switch {
	case got.matches(l.absent):
		return notExecuted("the lookup answered %v, which matches absent", got)
	case got.mightMatch(l.absent, got.codeErr != nil && !got.lacksCode()):
		return undecided("the lookup answered %v, and absent cannot be ruled out: %s", got, got.doubt())
	case got.matches(l.found):
		outcome, err := l.replay(answer, got, calls)
		if err != nil {
			return undecided("the lookup answered %v, which matches found, but %v", got, err)
		}
		return outcome
	case got.mightMatch(l.found, got.codeErr != nil):
		return undecided("the lookup answered %v, and found cannot be checked: %s", got, got.doubt())
	case got.status == http.StatusNotFound:
		return undecided("the lookup answered %v, which does not match absent: check lookup.url and lookup.absent", got)
	default:
		return undecided("the lookup answered %v, which matches neither absent nor found: the request may still be pending", got)
	}
}

// replay makes the answer that callers get for a request that was found.
func (l *lookup) replay(answer *relay.Answer, got reading, calls *Rules) (relay.Outcome, error) {
	answer.Status, got.status = http.StatusOK, http.StatusOK
	// original is what is known of the answer that the call itself had.
	original := got
	switch {
	case !l.answerField.IsZero():
		var err error
		if original, err = l.originalIn(got, calls.codeField); err != nil {
			return relay.Outcome{}, err
		}
		// The other headers describe the envelope.
		answer.Header, answer.Body = relay.Header{"Content-Type": {partType(got.text, original.text)}}, original.text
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
func (l *lookup) originalIn(got reading, callCodeField field.Path) (reading, error) {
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
	original := reading{status: got.status, body: part, text: part, codeErr: field.ErrMissing}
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
