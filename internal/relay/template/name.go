package template

import (
	"fmt"
	"net/textproto"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/waybill/waybill/internal/relay/field"
)

// Source is the first word of a placeholder.
type Source string

// The sources. Those from Header on take a name or a field after a dot.
const (
	GUID      Source = "guid"
	Caller    Source = "caller"
	Partner   Source = "partner"
	Method    Source = "method"
	Path      Source = "path"
	Body      Source = "body"
	Timestamp Source = "timestamp"
	Header    Source = "header"
	Request   Source = "request"
	Answer    Source = "answer"
	Item      Source = "item"
	Parent    Source = "parent"
)

const (
	plainSources  = `guid|caller|partner|method|path|body|timestamp`
	dottedSources = `header|request|answer|item|parent`
	// nameSyntax matches what stands between a placeholder's braces.
	nameSyntax = plainSources + `|(?:` + dottedSources + `)\.[^{}"\x00-\x1f]+`
)

// Name is what a placeholder asks for. Names can be compared.
type Name struct {
	Source Source
	// Header is set for that source, in its canonical form.
	Header string
	// Field is set for the sources that are documents.
	Field field.Path
}

func parseName(text string) (name Name, err error) {
	source, rest, dotted := strings.Cut(text, ".")
	name.Source = Source(source)
	switch {
	case !dotted:
	case name.Source != Header:
		name.Field, err = field.Parse(rest)
	case httpguts.ValidHeaderFieldName(rest):
		name.Header = textproto.CanonicalMIMEHeaderKey(rest)
	default:
		err = fmt.Errorf("%q is not the name of a header", rest)
	}
	return name, err
}

// String returns the placeholder, with its braces.
func (n Name) String() string {
	if key := n.Header + n.Field.String(); key != "" {
		return "{" + string(n.Source) + "." + key + "}"
	}
	return "{" + string(n.Source) + "}"
}

// Value is what a placeholder stands for.
type Value struct {
	Text string
	// Whole is set if Text is a well-formed JSON value or XML element, which may
	// then stand unescaped where a document of that format takes one.
	Whole field.Format
}

// Values answers placeholders. An error says why there is no value, and quotes none.
type Values interface {
	Value(Name) (Value, error)
}

// ValueError reports a placeholder that could not be filled in. It quotes no value.
type ValueError struct {
	Name  Name
	Cause error
}

func (e *ValueError) Error() string { return fmt.Sprintf("%v: %v", e.Name, e.Cause) }

func (e *ValueError) Unwrap() error { return e.Cause }
