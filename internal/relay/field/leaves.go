package field

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
)

// Leaf is a single value, with the last two names on the way to it. An index is no name.
type Leaf struct{ Parent, Name, Value string }

// step returns the place below l that has these names.
func (l Leaf) step(names ...string) Leaf {
	for _, name := range names {
		if strings.Trim(name, "0123456789") != "" {
			l = Leaf{Parent: l.Name, Name: strings.TrimPrefix(name, "@")}
		}
	}
	return l
}

// leaves collects the values that are not blank, until it has limit of them.
type leaves struct {
	found []Leaf
	limit int
}

func (l *leaves) add(at Leaf, value string) {
	if at.Value = strings.Trim(value, whiteSpace); at.Value != "" && len(l.found) < l.limit {
		l.found = append(l.found, at)
	}
}

// Leaves returns up to limit of the texts and numbers that [Cut] takes out with the
// field: its own, or those within it. The body is as [Document] gives it.
func (p Path) Leaves(body []byte, limit int) []Leaf {
	all, steps := leaves{limit: limit}, p.steps()
	if form, marked := bytes.CutPrefix(body, []byte(formMark)); marked {
		parsed, _ := parseForm(form)
		for _, pair := range parsed {
			if related := pair.relationTo(steps); related == exact || related == below {
				all.add(Leaf{}.step(pair.steps...), pair.value)
			}
		}
		return all.found
	}
	doc, found, err := p.locate(body)
	switch part := doc.text[found.value.start:found.value.end]; {
	case err != nil:
	case doc.format == JSON:
		decoder := json.NewDecoder(bytes.NewReader(part))
		decoder.UseNumber()
		all.inJSON(decoder, Leaf{}.step(steps...))
	case found.value != found.whole: // an attribute
		all.add(Leaf{}.step(steps...), found.text)
	default:
		all.inXML(xml.NewDecoder(bytes.NewReader(part)), Leaf{}.step(steps[:len(steps)-1]...))
	}
	return all.found
}

// inJSON reads one value. The document was valid, which also bounds its depth.
func (l *leaves) inJSON(decoder *json.Decoder, at Leaf) {
	switch token, _ := decoder.Token(); token := token.(type) {
	case string, json.Number:
		l.add(at, fmt.Sprint(token))
	case json.Delim:
		for len(l.found) < l.limit && decoder.More() {
			inner := at
			if token == '{' {
				key, _ := decoder.Token()
				inner = at.step(fmt.Sprint(key))
			}
			l.inJSON(decoder, inner)
		}
		_, _ = decoder.Token() // the closing bracket
	}
}

// inXML reads one element. It passes over the attributes that declare a namespace
// or have one, such as xsi:type, since an answer has the same for its own reasons.
func (l *leaves) inXML(decoder *xml.Decoder, parent Leaf) {
	for open := []Leaf{parent}; len(l.found) < l.limit; {
		token, err := decoder.RawToken()
		if err != nil {
			return
		}
		switch at := open[len(open)-1]; token := token.(type) {
		case xml.StartElement:
			at = at.step(token.Name.Local)
			open = append(open, at)
			for _, attr := range slices.DeleteFunc(token.Attr, func(a xml.Attr) bool { return a.Name.Space != "" || a.Name.Local == "xmlns" }) {
				l.add(at.step(attr.Name.Local), attr.Value)
			}
		case xml.CharData:
			l.add(at, string(token))
		case xml.EndElement:
			open = open[:len(open)-1]
		}
	}
}
