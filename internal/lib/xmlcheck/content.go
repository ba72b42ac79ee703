package xmlcheck

import (
	"bytes"
	"fmt"
	"unicode"
	"unicode/utf8"
)

// content consumes everything up to the end of the root element.
func (s *scanner) content() {
	for len(s.open) > 0 && s.fault == nil {
		s.skip(plainText)
		switch {
		case s.acceptByte('<'):
			s.markup()
		case s.acceptByte('&'):
			s.reference()
		case s.accept("]]>"):
			s.fail("]]> in text; write ]]&gt;")
		case !s.acceptByte(']'):
			s.fail("the document ends inside element " + short(s.innermost()))
		}
	}
}

// markup consumes what follows a < in content.
func (s *scanner) markup() {
	switch {
	case s.acceptByte('/'):
		s.endTag()
	case s.acceptByte('?'):
		s.instruction()
	case !s.acceptByte('!'):
		s.startTag()
	case s.accept("--"):
		s.comment()
	case s.accept("[CDATA["):
		s.skipPast("]]>", "a CDATA section")
	default:
		s.expected("a comment or a CDATA section after <!")
	}
}

func (s *scanner) comment() {
	s.skipPast("--", "a comment")
	s.require('>', "> after -- in a comment")
}

func (s *scanner) instruction() {
	if bytes.EqualFold(s.temporaryName("a name after <?"), []byte("xml")) {
		s.fail("the XML declaration must begin with <?xml version, and nothing may come before it, not even white space")
	}
	if s.accept("?>") {
		return
	}
	if !s.space() {
		s.expected("white space or ?> after the name of a processing instruction")
	}
	s.skipPast("?>", "a processing instruction")
}

// reference consumes what follows an &. For an entity that is not predefined
// it returns no character, but the name, which is valid until the next name.
func (s *scanner) reference() (char rune, entity []byte) {
	if s.acceptByte('#') {
		return s.characterReference(), nil
	}
	name := s.temporaryName("a name after &; write a literal & as &amp;")
	s.require(';', "; to end the reference; write a literal & as &amp;")
	switch string(name) {
	case "lt":
		return '<', nil
	case "gt":
		return '>', nil
	case "amp":
		return '&', nil
	case "apos":
		return '\'', nil
	case "quot":
		return '"', nil
	default:
		return 0, name
	}
}

func (s *scanner) characterReference() rune {
	var char rune
	base := rune(10)
	if s.acceptByte('x') {
		base = 16
	}
	for digit := digitValue(s.peek()); digit < base; digit = digitValue(s.peek()) {
		char = min(char*base+digit, unicode.MaxRune+1) // Saturate rather than overflow.
		s.pos++
	}
	s.require(';', "digits and ; in a character reference")
	if control := s.version11 && 0 < char && char < ' '; !control && !isChar(char) {
		s.fail("a reference to a character that is not allowed in XML")
	}
	return char
}

// digitValue returns 16 for what is not a hexadecimal digit.
func digitValue(b byte) rune {
	switch {
	case '0' <= b && b <= '9':
		return rune(b - '0')
	case 'a' <= b && b <= 'f':
		return rune(b-'a') + 10
	case 'A' <= b && b <= 'F':
		return rune(b-'A') + 10
	default:
		return 16
	}
}

// temporaryName consumes a name, which is valid until the next call.
func (s *scanner) temporaryName(what string) []byte {
	s.scratch = s.appendName(s.scratch[:0], what)
	return s.scratch
}

// appendName consumes a name and appends it to names. What describes it for
// the error, should there be none.
func (s *scanner) appendName(names []byte, what string) []byte {
	if s.atEnd() || !startsName(s.rest()) {
		s.expected(what)
		return names
	}
	// With this much in the window, a name that reaches its end is too long.
	s.need(MaxNameLength + 1)
	start := s.pos
	for {
		s.pos += s.span(asciiName)
		if s.pos == len(s.window) || s.window[s.pos] < utf8.RuneSelf {
			break
		}
		r, size := utf8.DecodeRune(s.rest())
		if !isWideNameChar(r) {
			break
		}
		s.pos += size
	}
	if s.pos-start > MaxNameLength {
		s.pos = start
		s.fail(fmt.Sprintf("a name is longer than %d bytes", MaxNameLength))
		return names
	}
	return append(names, s.window[start:s.pos]...)
}
