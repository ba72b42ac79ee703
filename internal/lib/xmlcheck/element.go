package xmlcheck

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// element is an open element, as the marks to go back to when it ends.
type element struct {
	nameStart int // in scanner.openNames
	bindings  int // in scanner.scope
}

// attribute is a name in the start tag being read.
type attribute struct {
	prefix, local []byte
	namespace     string
}

func (s *scanner) innermost() []byte {
	return s.openNames[s.open[len(s.open)-1].nameStart:]
}

func (s *scanner) startTag() {
	if len(s.open) == MaxDepth {
		s.fail(fmt.Sprintf("elements are nested more than %d deep", MaxDepth))
		return
	}
	s.open = append(s.open, element{len(s.openNames), len(s.scope.bindings)})
	s.openNames = s.appendName(s.openNames, "an element's name after <; write a literal < as &lt;")
	prefix, _ := s.split(s.innermost())

	s.attributes, s.tagNames = s.attributes[:0], s.tagNames[:0]
	for s.space() && s.peek() != '>' && s.peek() != '/' {
		s.attribute()
	}
	// Only now are the tag's own declarations known.
	if string(prefix) == xmlnsPrefix {
		s.fail("an element cannot have the prefix xmlns")
	}
	s.namespaceOf(prefix)
	s.checkAttributes()

	isEmpty := s.acceptByte('/')
	s.require('>', "> or /> to end the tag, or white space before an attribute")
	if isEmpty {
		s.closeElement()
	}
}

func (s *scanner) endTag() {
	name := s.temporaryName("an element's name after </")
	s.space()
	if s.peek() != '>' {
		s.expected("> to end the tag")
	}
	if !bytes.Equal(name, s.innermost()) {
		s.fail("end tag " + short(name) + " does not match start tag " + short(s.innermost()))
	}
	s.acceptByte('>')
	s.closeElement()
}

func (s *scanner) closeElement() {
	closed := s.open[len(s.open)-1]
	s.open = s.open[:len(s.open)-1]
	s.openNames = s.openNames[:closed.nameStart]
	s.scope.unwind(closed.bindings)
}

func (s *scanner) attribute() {
	if len(s.attributes) == MaxAttributes {
		s.fail(fmt.Sprintf("an element has more than %d attributes", MaxAttributes))
		return
	}
	start := len(s.tagNames)
	s.tagNames = s.appendName(s.tagNames, "an attribute's name, > or />")
	prefix, local := s.split(s.tagNames[start:])
	s.attributes = append(s.attributes, attribute{prefix: prefix, local: local})

	s.space()
	s.require('=', "= after the attribute's name")
	s.space()
	quote := s.openQuote()
	switch {
	case string(prefix) == xmlnsPrefix:
		s.declare(local, s.namespaceName(quote))
	case prefix == nil && string(local) == xmlnsPrefix:
		s.declare(nil, s.namespaceName(quote))
	default:
		s.attributeValue(quote)
	}
}

func (s *scanner) openQuote() byte {
	if s.acceptByte('\'') {
		return '\''
	}
	s.require('"', "a value in quotes")
	return '"'
}

func (s *scanner) attributeValue(quote byte) {
	for s.skip(plainValue); s.inValue(quote); s.skip(plainValue) {
		if s.acceptByte('&') {
			s.valueReference()
		} else {
			s.pos++ // The other kind of quote.
		}
	}
}

// inValue reports whether an attribute value goes on. It consumes its end.
func (s *scanner) inValue(quote byte) bool {
	switch s.peek() {
	case quote:
		s.pos++
	case '<':
		s.fail("< in an attribute value; close the quotes, or write &lt;")
	case 0:
		s.fail("the document ends inside an attribute value")
	default:
		return true
	}
	return false
}

func (s *scanner) valueReference() (char rune, entity []byte) {
	char, entity = s.reference()
	if entity != nil && !s.hasDoctype {
		s.fail("entity " + short(entity) + " is not declared")
	}
	return char, entity
}

// checkAttributes refuses unbound prefixes, and two attributes with the same
// local name in the same namespace.
func (s *scanner) checkAttributes() {
	for i := range s.attributes {
		s.attributes[i].namespace = s.namespaceOf(s.attributes[i].prefix)
	}
	if len(s.attributes) < 2 {
		return
	}
	slices.SortFunc(s.attributes, compareAttributes)
	for i := 1; i < len(s.attributes); i++ {
		if compareAttributes(s.attributes[i-1], s.attributes[i]) == 0 {
			s.fail("attribute " + short(s.attributes[i].local) + " is repeated")
			return
		}
	}
}

func compareAttributes(a, b attribute) int {
	if order := bytes.Compare(a.local, b.local); order != 0 {
		return order
	}
	return strings.Compare(a.namespace, b.namespace)
}
