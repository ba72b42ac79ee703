package field

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	declaration = regexp.MustCompile(`^\s*<\?xml\s[^>]*>`)
	attribute   = regexp.MustCompile(`\s+[^\s=]+\s*=\s*("[^"]*"|'[^']*')`)
)

// xmlSearch follows a path through the tokens of a well-formed document.
type xmlSearch struct {
	text      []byte
	elements  []string // the path's steps below the root
	attribute string   // the path's last step without its @, if it has one

	depth   int        // open elements
	onPath  int        // how many of the open elements, from the root, are on the path
	reached int        // the most that onPath has been
	scope   []xml.Attr // the attributes of the open elements on the path
	content []byte
	found   match
}

func findXML(text []byte, steps []string) (match, error) {
	search := xmlSearch{text: text, elements: steps}
	if name, ok := strings.CutPrefix(steps[len(steps)-1], "@"); ok {
		search.elements, search.attribute = steps[:len(steps)-1], name
	}
	// The text is UTF-8 by now, and encoding/xml refuses to hear of version 1.1.
	skipped := len(declaration.Find(text))
	decoder := xml.NewDecoder(bytes.NewReader(text[skipped:]))
	for {
		start := skipped + int(decoder.InputOffset())
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return match{}, ErrUnparsable
		}
		if err := search.take(token, span{start, skipped + int(decoder.InputOffset())}); err != nil {
			return match{}, err
		}
	}
	if search.found.whole.end == 0 {
		return match{}, ErrMissing
	}
	return search.found, nil
}

func (s *xmlSearch) take(token xml.Token, at span) error {
	inField := s.attribute == "" && s.onPath > len(s.elements)
	switch token := token.(type) {
	case xml.StartElement:
		if inField {
			s.found.scalar = false
		}
		return s.enter(token, at)
	case xml.CharData:
		if inField {
			s.content = append(s.content, token...)
		}
	case xml.EndElement:
		if inField && s.depth == s.onPath {
			s.found.value.end = at.end
			s.found.whole = s.found.value
			s.found.text = strings.Trim(string(s.content), whiteSpace)
		}
		s.depth--
		s.onPath = min(s.onPath, s.depth)
	}
	return nil
}

func (s *xmlSearch) enter(element xml.StartElement, tag span) error {
	level := s.depth // The root is at level 0, and on every path.
	s.depth++
	if level != s.onPath || level > len(s.elements) || level > 0 && element.Name.Local != s.elements[level-1] {
		return nil
	}
	if s.reached > level {
		return ErrAmbiguous
	}
	s.onPath, s.reached = s.depth, s.depth
	switch {
	case level < len(s.elements):
		s.scope = append(s.scope, element.Attr...)
		return nil
	case s.attribute != "":
		return s.takeAttribute(element, tag)
	default:
		s.found = match{value: span{start: tag.start}, scalar: true, ofAncestors: s.scope, own: element.Attr}
		return nil
	}
}

func (s *xmlSearch) takeAttribute(element xml.StartElement, tag span) error {
	places := attribute.FindAllSubmatchIndex(s.text[tag.start:tag.end], -1)
	if len(places) != len(element.Attr) {
		return ErrUnparsable
	}
	for i, attr := range element.Attr {
		if attr.Name.Local != s.attribute || attr.Name.Space == "xmlns" {
			continue
		}
		if s.found.scalar {
			return ErrAmbiguous
		}
		s.found = match{
			whole:  span{tag.start + places[i][0], tag.start + places[i][1]},
			value:  span{tag.start + places[i][2] + 1, tag.start + places[i][3] - 1},
			text:   strings.Trim(attr.Value, whiteSpace),
			scalar: true,
		}
	}
	return nil
}

// namespacesIn maps the prefixes that attributes declare to their namespaces. The
// default one has the empty prefix, and a later declaration replaces an earlier.
func namespacesIn(attributes []xml.Attr) map[string]string {
	declared := map[string]string{}
	for _, attr := range attributes {
		if attr.Name.Space == "xmlns" {
			declared[attr.Name.Local] = attr.Value
		} else if attr.Name == (xml.Name{Local: "xmlns"}) {
			declared[""] = attr.Value
		}
	}
	return declared
}

// declare writes the inherited namespaces into an element's start tag. A prefix
// counts as used wherever it stands before a colon, since values such as that
// of xsi:type hold prefixes too.
func declare(element []byte, ofAncestors, own []xml.Attr) []byte {
	inherited := namespacesIn(ofAncestors)
	for prefix := range namespacesIn(own) {
		delete(inherited, prefix)
	}
	var added []byte
	for _, prefix := range slices.Sorted(maps.Keys(inherited)) {
		switch name := Escape(XML, inherited[prefix]); {
		case name == "":
		case prefix == "":
			added = fmt.Appendf(added, ` xmlns="%s"`, name)
		case bytes.Contains(element, []byte(prefix+":")):
			added = fmt.Appendf(added, ` xmlns:%s="%s"`, prefix, name)
		}
	}
	if added == nil {
		return element
	}
	nameEnd := bytes.IndexAny(element, whiteSpace+"/>")
	return slices.Concat(element[:nameEnd], added, element[nameEnd:])
}
