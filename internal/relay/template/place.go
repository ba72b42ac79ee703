package template

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/waybill/waybill/internal/lib/xmlcheck"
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
	headerString // within quotes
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

// origin is what stands before the path of a URL.
var origin = regexp.MustCompile(`^[^/?]+//[^/?]*`)

// locate gives each placeholder its spot.
func (t *Template) locate() error {
	sample, whole := t.Sample(), anyShape
	spotAfter := everywhere(anyText)
	switch t.place {
	case InGUID:
		spotAfter = everywhere(guidPart)
	case InURL:
		if len(t.parts) > 0 && !reachesPath(t.parts[0].before) {
			return fmt.Errorf("%v stands before the path: a value cannot choose the host", t.parts[0].name)
		}
		spotAfter, whole = everywhere(urlPart), urlShape
	case InHeader:
		spotAfter, whole = (&quoteScanner{outside: headerValue, inside: headerString}).after, headerShape
	case InBody:
		t.format = field.FormatOf([]byte(sample))
		spotAfter = t.bodyScanner(sample)
	}
	for i := range t.parts {
		t.parts[i].spot = spotAfter(t.parts[i].before)
		if t.parts[i].spot == jsonValue {
			whole = jsonShape
		}
	}
	if whole.check(sample) == nil { // otherwise the fault is the template's, and no value's
		t.recheck = whole
	}
	if t.format == field.XML {
		charset, _ := xmlcheck.DetectCharset([]byte(sample)) // Check reports one that is not known
		t.asciiOnly = charset.Encoding != nil
	}
	return nil
}

func everywhere(s spot) func(string) spot { return func(string) spot { return s } }

func reachesPath(start string) bool {
	if host := origin.FindString(start); host != "" {
		return len(start) > len(host)
	}
	return strings.HasPrefix(start, "/")
}

// bodyScanner returns a function that is given the text before each placeholder in turn.
func (t *Template) bodyScanner(sample string) func(text string) spot {
	switch {
	case t.format == field.JSON:
		return (&quoteScanner{outside: jsonValue, inside: jsonString}).after
	case t.format == field.XML:
		return new(xmlScanner).after
	case strings.TrimSpace(sample) == sampleValue && t.Uses(Body, Answer): // a document that is handed on whole
		return everywhere(anyText)
	case strings.Contains(sample, "="):
		return everywhere(formValue)
	default:
		return everywhere(plainBody)
	}
}
