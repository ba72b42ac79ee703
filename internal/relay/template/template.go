package template

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/relay/field"
)

var (
	placeholder = regexp.MustCompile(`(\{+)(` + nameSyntax + `)(\}+)`)
	// stray is a word, a misspelt source with its field, or a source with an option. It is
	// narrow, so that a message about one quotes no part of a random secret.
	// Only a source counts between spaces, since GraphQL puts its own words there.
	stray = regexp.MustCompile(`\{+(?:[A-Za-z][A-Za-z_.-]{1,40}|[a-z]{2,20}\d{1,4}|[A-Za-z]{4,9}\.[\w.@-]{1,80}|` +
		` ?(?:` + plainSources + `|` + dottedSources + `)(?:[.:|/\[][^{}"\s]{1,80})? ?)\}+`)
)

// literalBrace is a brace that begins no placeholder. Text has no use for its second byte.
const literalBrace = "{\x00"

// Literal returns the template that gives text as it is.
func Literal(text string) string { return strings.ReplaceAll(text, "{", literalBrace) }

// Template is a parsed text. It is safe for concurrent use. The zero Template gives the empty text.
type Template struct {
	parts []part
	tail  string
	place Place
	// format is that of a body.
	format field.Format
	// asciiOnly marks XML that declares another encoding than UTF-8.
	asciiOnly bool
	// recheck is set where a value may be sound by itself, and yet not suit its neighbours.
	recheck shape
	strays  []string
}

// part is a placeholder, with the text before it.
type part struct {
	before string
	name   Name
	spot   spot
}

// Parse reads a template for a place. Braces that are doubled around a placeholder
// make it text, so {{path}} gives {path}, and {{{guid}}} gives the GUID in braces.
func Parse(text string, place Place) (Template, error) {
	t := Template{place: place}
	var literal strings.Builder
	keep := func(between string) {
		for _, found := range stray.FindAllString(between, -1) {
			if !strings.HasPrefix(found, "{{") || !strings.HasSuffix(found, "}}") {
				t.strays = append(t.strays, "{"+strings.Trim(found, "{}")+"}")
			}
		}
		literal.WriteString(between)
	}
	take := func() string {
		defer literal.Reset()
		return strings.ReplaceAll(literal.String(), literalBrace, "{")
	}
	end := 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(text, -1) {
		keep(text[end:at[0]])
		end = at[1]
		opening, name, closing := at[3]-at[2], text[at[4]:at[5]], at[7]-at[6]
		pairs := min(opening, closing)
		dropped := (pairs + 1) / 2
		literal.WriteString(strings.Repeat("{", opening-dropped))
		if pairs%2 == 0 {
			literal.WriteString(name)
		} else if parsed, err := parseName(name); err != nil {
			return Template{}, fmt.Errorf("{%s}: %w", name, err)
		} else {
			t.parts = append(t.parts, part{before: take(), name: parsed})
		}
		literal.WriteString(strings.Repeat("}", closing-dropped))
	}
	keep(text[end:])
	t.tail = take()
	return t, t.locate()
}

// Fill returns the text with its values. If one value is at fault by itself, the error
// is a *ValueError. No error quotes a value.
func (t *Template) Fill(values Values) (string, error) {
	if len(t.parts) == 0 {
		return t.tail, nil
	}
	var filled strings.Builder
	for _, p := range t.parts {
		value, err := values.Value(p.name)
		if err == nil {
			value.Text, err = p.spot.escape(p.name, value)
		}
		if err == nil && t.asciiOnly {
			value.Text, err = p.spot.toASCII(value)
		}
		if err != nil {
			return "", &ValueError{p.name, err}
		}
		filled.WriteString(p.before)
		filled.WriteString(value.Text)
	}
	filled.WriteString(t.tail)
	if err := t.recheck.check(filled.String()); err != nil {
		return "", err
	}
	return filled.String(), nil
}

// Names lists the placeholders in their order.
func (t *Template) Names() []Name {
	names := make([]Name, len(t.parts))
	for i, p := range t.parts {
		names[i] = p.name
	}
	return names
}

// Uses reports whether some placeholder has one of the sources.
func (t *Template) Uses(sources ...Source) bool {
	return slices.ContainsFunc(t.parts, func(p part) bool { return slices.Contains(sources, p.name.Source) })
}

// Strays lists what looks like a placeholder, but is none and stays text.
func (t *Template) Strays() []string { return t.strays }

// Format returns the syntax of a body.
func (t *Template) Format() field.Format { return t.format }

const sampleValue = "1"

// Sample returns the text with 1 for every value, which shows its shape.
func (t *Template) Sample() string {
	var sample strings.Builder
	for _, p := range t.parts {
		sample.WriteString(p.before + sampleValue)
	}
	return sample.String() + t.tail
}
