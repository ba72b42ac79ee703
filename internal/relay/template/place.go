package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/waybill/waybill/internal/relay/field"
)

// Place says what a template builds.
type Place int

// The places.
const (
	// InText escapes nothing. It is for what is signed.
	InText Place = iota
	// InGUID escapes nothing either, and takes no empty value.
	InGUID
	// InURL is a whole URL, or a path that begins with a slash.
	InURL
	InHeader
	// InBody is JSON, XML or a form, by how the text begins.
	InBody
)

// spot is where within its place a placeholder stands.
type spot int

const (
	anyText spot = iota
	guidPart
	urlPart
	headerValue
	jsonString
	jsonValue // outside quotes
	xmlText
	xmlAttribute
	// xmlData is CDATA, which often holds a document of its own with escapes of its own.
	xmlData
	// xmlMarkup is a name, a comment or an instruction.
	xmlMarkup
	formValue
	// plainBody is text of no known syntax, so nothing can be escaped in it.
	plainBody
)

// maxInLine bounds a value in a URL or a header. Servers refuse longer lines.
const maxInLine = 8 << 10

var (
	errEmpty     = errors.New("the value is empty")
	errLong      = fmt.Errorf("the value is longer than %d bytes", maxInLine)
	errControl   = errors.New("the value holds a line break or another control character")
	errNotText   = errors.New("the value is not UTF-8")
	errNoEscapes = errors.New("the value holds a character that cannot be escaped where it stands")

	afterHost = regexp.MustCompile(`^(?:/|[^/?]*//[^/?]*[/?])`)
)

// locate gives each placeholder its spot.
func (t *Template) locate(place Place) error {
	spotAfter := func(string) spot {
		return map[Place]spot{InGUID: guidPart, InURL: urlPart, InHeader: headerValue}[place]
	}
	switch sample := t.Sample(); {
	case place == InURL && len(t.parts) > 0 && !afterHost.MatchString(t.parts[0].before):
		return fmt.Errorf("%v stands before the path: a value cannot choose the host", t.parts[0].name)
	case place != InBody, sample == "1" && t.Uses(Body): // a body that is the request's own
	default:
		t.format = field.FormatOf([]byte(sample))
		spotAfter = bodyScanner(t.format, sample)
	}
	for i := range t.parts {
		t.parts[i].spot = spotAfter(t.parts[i].before)
		t.recheck = t.recheck || t.parts[i].spot == jsonValue
	}
	t.recheck = t.recheck && json.Valid([]byte(t.Sample()))
	return nil
}

// bodyScanner returns a function that is given the text before each placeholder in turn.
func bodyScanner(format field.Format, sample string) func(text string) spot {
	switch {
	case format == field.JSON:
		return new(jsonScanner).after
	case format == field.XML:
		return new(xmlScanner).after
	case strings.Contains(sample, "="):
		return func(string) spot { return formValue }
	default:
		return func(string) spot { return plainBody }
	}
}

// keptInCaller gives back the characters that are common in subjects, and harmless in a header.
var keptInCaller = strings.NewReplacer("%3A", ":", "%40", "@", "%2F", "/", "%7C", "|", "%2B", "+")

// PercentEncode escapes every byte but the unreserved ones of URLs.
func PercentEncode(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

var (
	jsonLiteral = regexp.MustCompile(`^(?:true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$`)
	xmlWord     = regexp.MustCompile(`^\w+(?:[.-]\w+)*$`)
)

func (s spot) escape(name Name, value Value) (string, error) {
	text := value.Text
	if name.Source == Caller && (s == anyText || s == guidPart || s == headerValue) {
		text = keptInCaller.Replace(PercentEncode(text))
	}
	if err := s.check(text); err != nil {
		return "", err
	}
	switch {
	case s == urlPart:
		return PercentEncode(text), nil
	case s == formValue:
		return field.Escape(field.Other, text), nil
	case s == jsonString:
		return field.Escape(field.JSON, text), nil
	case s == jsonValue && value.Whole != field.JSON && !jsonLiteral.MatchString(text):
		return `"` + field.Escape(field.JSON, text) + `"`, nil
	case s == xmlAttribute, s == xmlText && value.Whole != field.XML:
		return field.Escape(field.XML, text), nil
	}
	return text, nil
}

// check refuses a value that no escape would bring to the backend as it is.
func (s spot) check(text string) error {
	inLine, inXML := s == urlPart || s == headerValue, s == xmlText || s == xmlAttribute || s == xmlData
	switch {
	case text == "" && (s == guidPart || s == urlPart):
		return errEmpty
	case inLine && len(text) > maxInLine:
		return errLong
	case s == headerValue && strings.ContainsFunc(text, unicode.IsControl), inXML && strings.ContainsFunc(text, notInXML):
		return errControl
	case (inXML || s == jsonString || s == jsonValue) && !utf8.ValidString(text):
		return errNotText
	case s == xmlData && (field.Escape(field.XML, text) != text || strings.Contains(text, "]]")),
		s == xmlMarkup && !xmlWord.MatchString(text),
		s == plainBody && field.Escape(field.Other, text) != text:
		return errNoEscapes
	}
	return nil
}

func notInXML(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
}
