package xmlcheck

import (
	"regexp"
	"slices"
)

var (
	opensDeclaration = regexp.MustCompile(`^<\?xml\s`)
	wholeDeclaration = regexp.MustCompile(`^<\?xml` +
		pseudoAttribute("version", `(1\.\d+)`) +
		pseudoAttribute("encoding", `[A-Za-z][\w.-]*`) + `?` +
		pseudoAttribute("standalone", `(?:yes|no)`) + `?\s*\?>`)

	publicID = setOf(alphanumerics + " \r\n-()+,./:=?;!*#@$_%")
)

func pseudoAttribute(name, value string) string {
	return `(?:\s+` + name + `\s*=\s*(?:"` + value + `"|'` + value + `'))`
}

// declaration consumes the XML declaration, if any. It must lie within the
// head, or DetectCharset might have missed its encoding.
func (s *scanner) declaration() {
	s.need(headSize)
	head := s.window[:min(len(s.window), headSize)]
	if !opensDeclaration.Match(head) {
		return
	}
	match := wholeDeclaration.FindSubmatch(head)
	if match == nil {
		s.fail(`the XML declaration is malformed; it should read like <?xml version="1.0" encoding="UTF-8"?>`)
		return
	}
	s.version11 = string(match[1]) == "1.1" || string(match[2]) == "1.1"
	s.pos = len(match[0])
}

func (s *scanner) doctype() {
	s.hasDoctype = true
	s.doctypeSpace()
	s.temporaryName("the root element's name after <!DOCTYPE")
	s.space()
	switch {
	case s.accept("PUBLIC"):
		s.doctypeSpace()
		s.publicLiteral()
		fallthrough
	case s.accept("SYSTEM"):
		s.doctypeSpace()
		s.literal()
		s.space()
	}
	if s.acceptByte('[') {
		s.internalSubset()
		s.space()
	}
	s.require('>', "> to end the DOCTYPE")
}

func (s *scanner) doctypeSpace() {
	if !s.space() {
		s.expected("white space in the DOCTYPE")
	}
}

func (s *scanner) literal() {
	s.skipPast(string(rune(s.openQuote())), "a quoted value of the DOCTYPE")
}

func (s *scanner) publicLiteral() {
	quote := s.openQuote()
	for s.skip(publicID); !s.acceptByte(quote); s.skip(publicID) {
		if !s.acceptByte('\'') {
			s.expected("a closing quote, or a character that is allowed in a public id")
			return
		}
	}
}

func (s *scanner) internalSubset() {
	for s.misc(); !s.acceptByte(']'); s.misc() {
		switch {
		case s.acceptByte('%'):
			s.temporaryName("a name after %")
			s.require(';', "; to end the reference")
		case slices.ContainsFunc([]string{"<!ELEMENT", "<!ATTLIST", "<!ENTITY", "<!NOTATION"}, s.accept):
			s.markupDeclaration()
		default:
			s.expected("a declaration or ] in the DOCTYPE")
			return
		}
	}
}

// markupDeclaration finds the end of a declaration without interpreting it.
func (s *scanner) markupDeclaration() {
	s.doctypeSpace()
	for s.skip(plainDTDMarkup); s.peek() == '"' || s.peek() == '\''; s.skip(plainDTDMarkup) {
		s.literal()
	}
	s.require('>', "> to end the declaration")
}
