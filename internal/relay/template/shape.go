package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/waybill/waybill/internal/lib/urlpath"
	"github.com/waybill/waybill/internal/lib/xmlcheck"
	"github.com/waybill/waybill/internal/relay/field"
)

// shape is what a filled text must be as a whole.
type shape int

const (
	anyShape shape = iota
	// urlShape has no "..", which no escape hides from every server.
	urlShape
	// headerShape has no space at either end, which its reader would drop.
	headerShape
	jsonShape
)

var (
	errPadded  = errors.New("a value would put a space at the start or the end of a header")
	errOutside = errors.New("a value does not fit where it stands outside the quotes of the JSON")
)

func (s shape) check(text string) error {
	switch {
	case s == urlShape:
		uri := text[len(origin.FindString(text)):]
		return urlpath.Check(urlpath.Escape(uri))
	case s == headerShape && strings.Trim(text, " ") != text:
		return errPadded
	case s == jsonShape && !json.Valid([]byte(text)):
		return errOutside
	}
	return nil
}

var (
	openPercent   = regexp.MustCompile(`%[0-9A-Fa-f]?$`)
	openBackslash = regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*\\(?:u[0-9A-Fa-f]{0,3})?$`)
	openReference = regexp.MustCompile(`&#?\w*$`)
	// openEscape matches a text that ends within an escape, which a value would then complete.
	openEscape = map[spot]*regexp.Regexp{
		urlPart: openPercent, formValue: openPercent,
		jsonString: openBackslash, headerString: openBackslash,
		xmlText: openReference, xmlAttribute: openReference,
	}
	// endOfData matches what the brackets of a value would turn into "]]>".
	endOfData = regexp.MustCompile(`^\]?>`)
)

// Check reports a template that is not well-formed, or in which a placeholder stands where no escape
// keeps the shape. Parse takes those, since some backends do. The error quotes only placeholders.
func (t *Template) Check() error {
	for i, p := range t.parts {
		after := t.tail
		if i+1 < len(t.parts) {
			after = t.parts[i+1].before
		}
		switch open := openEscape[p.spot]; {
		case open != nil && open.MatchString(p.before):
			return fmt.Errorf("%v stands within an escape", p.name)
		case p.spot == xmlMarkup:
			return fmt.Errorf("%v stands in the markup: put it into an element's text or an attribute's value", p.name)
		case (p.spot == xmlText || p.spot == xmlData) && endOfData.MatchString(after):
			return fmt.Errorf(`%v stands before ">", with which a value could make "]]>"`, p.name)
		}
	}
	sample := t.Sample()
	switch {
	case t.format == field.XML && xmlcheck.Check(strings.NewReader(sample)) != nil:
		return errors.New("is not well-formed XML: check its tags, the declarations of its prefixes, and that nothing stands before <?xml")
	case (t.format == field.JSON || t.likeJSON(sample)) && !json.Valid([]byte(sample)):
		return errors.New("is not well-formed JSON: check its double quotes, commas and braces")
	}
	return nil
}

// likeJSON reports a body that begins as an object does, but for the quotes of its first key.
func (t *Template) likeJSON(sample string) bool {
	return t.place == InBody && strings.HasPrefix(strings.TrimSpace(sample), "{") && strings.Contains(sample, ":")
}
