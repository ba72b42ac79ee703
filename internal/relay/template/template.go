package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/relay/field"
)

var (
	placeholder = regexp.MustCompile(`(\{+)(` + nameSyntax + `)(\}+)`)
	// stray is narrow, so that a message about one quotes no part of a random secret.
	stray = regexp.MustCompile(`\{+ ?(?:[A-Za-z][A-Za-z_.-]{1,40}|[A-Za-z]{4,9}\.[\w.@-]{1,80}) ?\}+`)

	errShape = errors.New("a value does not fit where it stands outside the quotes of the JSON")
)

// literalBrace is a brace that begins no placeholder. No setting can hold its second byte otherwise.
const literalBrace = "{\x00"

// Literal returns the template that gives text as it is.
func Literal(text string) string { return strings.ReplaceAll(text, "{", literalBrace) }

// Template is a parsed text. It is safe for concurrent use. The zero Template gives the empty text.
type Template struct {
	parts []part
	tail  string
	// format is that of a body.
	format field.Format
	// recheck marks JSON with a placeholder outside quotes, whose value may not suit its neighbours.
	recheck bool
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
	var t Template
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
	return t, t.locate(place)
}

// Fill returns the text with its values. If a value is at fault, the error is a *ValueError.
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
		if err != nil {
			return "", &ValueError{p.name, err}
		}
		filled.WriteString(p.before)
		filled.WriteString(value.Text)
	}
	filled.WriteString(t.tail)
	if t.recheck && !json.Valid([]byte(filled.String())) {
		return "", errShape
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

// Sample returns the text with 1 for every value, which shows its shape.
func (t *Template) Sample() string {
	var sample strings.Builder
	for _, p := range t.parts {
		sample.WriteString(p.before + "1")
	}
	return sample.String() + t.tail
}
