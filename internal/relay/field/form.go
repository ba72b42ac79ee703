package field

import (
	"bytes"
	"errors"
	"net/url"
	"slices"
	"strings"
)

// FormType is the media type of a form.
const FormType = "application/x-www-form-urlencoded"

// formMark is put before a form by Document. Any text with an equals sign looks
// like a form, so only the media type tells one, and the mark carries that on.
const formMark = utf8Mark + "\uFFFF"

// pair is one name and value of a form.
type pair struct {
	written string
	// steps are those of the name: card[cvc] and card.cvc both have card and cvc.
	steps []string
	value string
}

type form []pair

var asDotted = strings.NewReplacer("[", ".", "]", "")

// IsForm reports whether a body is a well-formed form, and is declared as one.
// JSON and XML are what they are under any media type: curl calls everything a form.
func IsForm(body []byte, contentType string) bool {
	_, isForm := declaredForm(body, contentType)
	return isForm
}

func declaredForm(body []byte, contentType string) (_ form, isForm bool) {
	mediaType, _, _ := strings.Cut(contentType, ";")
	if !strings.EqualFold(strings.TrimSpace(mediaType), FormType) {
		return nil, false
	}
	return parseForm(body)
}

// maxPairs bounds the memory of a parsed form.
const maxPairs = 10_000

// parseForm takes no control character but in a line end after the last value,
// which keeps packed and multipart bodies out.
func parseForm(body []byte) (parsed form, wellFormed bool) {
	isControl := func(r rune) bool { return r < ' ' }
	if FormatOf(body) != Other || !bytes.Contains(body, []byte("=")) || bytes.Count(body, []byte("&")) >= maxPairs ||
		bytes.ContainsFunc(bytes.TrimRight(body, "\r\n"), isControl) {
		return nil, false
	}
	for written := range strings.SplitSeq(string(body), "&") {
		escapedName, escapedValue, _ := strings.Cut(strings.TrimRight(written, "\r\n"), "=")
		name, nameErr := url.QueryUnescape(escapedName)
		value, valueErr := url.QueryUnescape(escapedValue)
		_, afterSemicolon, _ := strings.Cut(written, ";")
		// These characters in a name are a sign of broken JSON or XML. To some backends, a=1;b=2 is two pairs.
		if nameErr != nil || valueErr != nil || strings.ContainsAny(name, `{"<`+utf8Mark) || strings.Contains(afterSemicolon, "=") {
			return nil, false
		}
		parsed = append(parsed, pair{written, strings.SplitN(asDotted.Replace(name), ".", maxSteps+1), value})
	}
	return parsed, true
}

// relation says how a pair stands to a path.
type relation int

const (
	apart relation = iota
	above          // its name is a step on the way
	exact
	below
	// unnumbered has empty brackets where the path has an index. Backends differ on what that is.
	unnumbered
)

func (p pair) relationTo(steps []string) relation {
	numbered := true
	for i := range min(len(steps), len(p.steps)) {
		switch own := strings.TrimSpace(p.steps[i]); {
		case own == steps[i]:
		case own == "" && i > 0 && strings.Trim(steps[i], "0123456789") == "":
			numbered = false
		default:
			return apart
		}
	}
	switch {
	case len(p.steps) < len(steps):
		return above
	case !numbered:
		return unnumbered
	case len(p.steps) > len(steps):
		return below
	}
	return exact
}

// find gives ErrNotScalar for a field that has fields of its own.
func (f form) find(steps []string) (value string, err error) {
	var count [unnumbered + 1]int
	for _, p := range f {
		related := p.relationTo(steps)
		if count[related]++; related == exact {
			value = p.value
		}
	}
	switch {
	case count[exact]+count[below]+count[unnumbered] == 0:
		return "", ErrMissing
	case count[unnumbered] > 0, count[above] > 0, count[exact] > 0 && count[exact]+count[below] > 1:
		return "", ErrAmbiguous
	case count[exact] == 0:
		return "", ErrNotScalar
	}
	return value, nil
}

// locateInForm gives the value as a document of its own, without its escapes.
func locateInForm(body []byte, path Path) (document, match, error) {
	parsed, wellFormed := parseForm(body)
	switch {
	case !wellFormed:
		return document{}, match{}, ErrUnparsable
	case path.IsZero():
		return document{}, match{}, ErrMissing
	}
	value, err := parsed.find(path.steps())
	return document{text: []byte(value)}, match{value: span{0, len(value)}, text: value, scalar: true}, err
}

func (f form) cut(paths []Path) ([]byte, error) {
	for _, path := range paths {
		steps := path.steps()
		if _, err := f.find(steps); errors.Is(err, ErrAmbiguous) {
			return nil, err
		}
		f = slices.DeleteFunc(f, func(p pair) bool {
			related := p.relationTo(steps)
			return !path.IsZero() && (related == exact || related == below)
		})
	}
	written := make([]string, len(f))
	for i, p := range f {
		written[i] = p.written
	}
	rest := []byte(strings.Join(written, "&"))
	if FormatOf(rest) != Other { // what is left of t=1&[2] would pass for JSON
		return nil, ErrUnparsable
	}
	return rest, nil
}
