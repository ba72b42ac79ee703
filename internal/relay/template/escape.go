package template

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/waybill/waybill/internal/relay/field"
)

// maxInLine bounds a value in a URL or a header. Servers refuse longer lines.
const maxInLine = 8 << 10

var (
	errEmpty     = errors.New("the value is empty")
	errLong      = fmt.Errorf("the value is longer than %d bytes", maxInLine)
	errControl   = errors.New("the value holds a line break or another control character")
	errNotText   = errors.New("the value is not UTF-8")
	errNoEscapes = errors.New("the value holds a character that cannot be escaped where it stands")
)

// keptInCaller gives back the characters that are common in subjects, and harmless in a header.
var keptInCaller = strings.NewReplacer("%3A", ":", "%40", "@", "%2F", "/", "%7C", "|", "%2B", "+")

// PercentEncode escapes every byte but the unreserved ones of URLs.
func PercentEncode(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

var (
	quotedPairs = strings.NewReplacer(`"`, `\"`, `\`, `\\`)
	jsonLiteral = regexp.MustCompile(`^(?:true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)$`)
	xmlWord     = regexp.MustCompile(`^\w+(?:[.-]\w+)*$`)
)

func (s spot) escape(name Name, value Value) (string, error) {
	text := value.Text
	if name.Source == Caller && (s == anyText || s == guidPart || s.inHeader()) {
		text = keptInCaller.Replace(PercentEncode(text))
	}
	if err := s.check(text); err != nil {
		return "", err
	}
	switch {
	case s == urlPart:
		return PercentEncode(text), nil
	case s == headerString:
		return quotedPairs.Replace(text), nil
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
	inLine, inXML := s == urlPart || s.inHeader(), s == xmlText || s == xmlAttribute || s == xmlData
	switch {
	case text == "" && (s == guidPart || s == urlPart):
		return errEmpty
	case inLine && len(text) > maxInLine:
		return errLong
	case s.inHeader() && strings.ContainsFunc(text, unicode.IsControl), inXML && strings.ContainsFunc(text, notInXML):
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

func (s spot) inHeader() bool { return s == headerValue || s == headerString }

// toASCII writes an escaped value of XML so that it reads the same in any declared encoding.
// A character reference means nothing in CDATA, or in the names of a whole element.
func (s spot) toASCII(value Value) (string, error) {
	var written strings.Builder
	for _, r := range value.Text {
		switch {
		case r <= unicode.MaxASCII:
			written.WriteRune(r)
		case s == xmlAttribute, s == xmlText && value.Whole != field.XML:
			fmt.Fprintf(&written, "&#%d;", r)
		default:
			return "", errNoEscapes
		}
	}
	return written.String(), nil
}
