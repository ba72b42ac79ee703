// Package xmlcheck tells whether a stream is well-formed XML with namespaces.
//
// It has its own scanner because encoding/xml holds each text, attribute value
// and comment in memory, and lets repeated attributes, unbound prefixes and a
// second root pass. Memory here is bounded by the limits below, to a few
// megabytes, whatever the size of the document.
//
// A DOCTYPE is only skimmed: nothing is fetched, applied or expanded. So any
// named entity is accepted in text, and in attribute values too if there is a
// DOCTYPE that might declare it. XML 1.1 is read like 1.0, except that it may
// refer to control characters and undeclare a prefix.
package xmlcheck

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

// A document that exceeds one of these limits is refused with a *SyntaxError.
const (
	// MaxDepth bounds the nesting of elements.
	MaxDepth = 1000
	// MaxNameLength bounds a name with its prefix, in bytes of UTF-8.
	MaxNameLength = 1000
	// MaxAttributes bounds the attributes of one element.
	MaxAttributes = 1000
	// MaxNamespaces bounds the prefix declarations in scope at once.
	MaxNamespaces = 1000
	// MaxNamespaceLength bounds a namespace's name, in bytes of UTF-8.
	MaxNamespaceLength = 2000
)

const windowSize = 32 << 10

var windows = sync.Pool{New: func() any { return new([windowSize]byte) }}

// Check reads r to its end, or to the first fault. It returns nil for a
// well-formed document, r's own error if reading fails, and otherwise a
// *SyntaxError.
func Check(r io.Reader) error {
	head, charset, err := readHead(r)
	if err != nil {
		return err
	}
	return checkIn(io.MultiReader(bytes.NewReader(head[charset.BOM:]), r), charset)
}

// CheckAs is Check for a document whose media type names a charset. That counts
// where the document does not state its own encoding. Fits reports whether the
// name is true of the document: one that is well-formed without it is not
// refused for it, since senders often name the wrong charset.
func CheckAs(document *io.SectionReader, name string) (fits bool, err error) {
	whole := func() io.Reader { return io.NewSectionReader(document, 0, document.Size()) }
	head, own, err := readHead(whole())
	if err != nil {
		return false, err
	}
	named, unknown := CharsetNamed(name)
	wide := own.Encoding == utf16Little || own.Encoding == utf16Big
	switch {
	case strings.HasPrefix(strings.ToLower(name), "utf-16"):
		return wide, Check(whole())
	case unknown != nil:
		return false, Check(whole())
	case wide || own.BOM > 0 || declaredEncoding.Match(head) || named.Encoding == nil:
		return named.Encoding == own.Encoding, Check(whole())
	}
	if err = checkIn(whole(), named); err != nil && Check(whole()) == nil {
		return false, nil
	}
	return true, err
}

// readHead reads as much of a document as it takes to tell its charset.
func readHead(r io.Reader) (head []byte, charset Charset, err error) {
	if head, err = io.ReadAll(io.LimitReader(r, headSize)); err == nil {
		charset, err = DetectCharset(head)
	}
	return head, charset, err
}

func checkIn(r io.Reader, charset Charset) error {
	window := windows.Get().(*[windowSize]byte)
	defer windows.Put(window)

	source := charset.decode(r)
	s := scanner{input: input{source: source, window: window[:0]}}
	s.document()
	return s.result()
}

// scanner holds the state of one check. Its methods consume the construct that
// they are named after, and report faults through input.fail.
type scanner struct {
	input
	version11  bool
	hasDoctype bool

	open       []element
	openNames  []byte // the names of the open elements, end to end
	attributes []attribute
	tagNames   []byte // the names of the attributes, end to end
	scope      scope
	scratch    []byte // a name that is not needed for long
}

func (s *scanner) document() {
	s.declaration()
	s.misc()
	if s.accept("<!DOCTYPE") {
		s.doctype()
		s.misc()
	}
	if s.atEnd() {
		s.fail("the document is empty: it has no root element")
	}
	if !s.acceptByte('<') {
		s.fail("text before the root element")
	}
	s.startTag()
	s.content()
	s.misc()
	if s.peek() == '<' {
		s.fail("a second root element, or other markup after the root")
	}
	if !s.atEnd() {
		s.fail("text after the root element")
	}
}

// misc consumes what may stand around the root.
func (s *scanner) misc() {
	for {
		s.space()
		switch {
		case s.accept("<!--"):
			s.comment()
		case s.accept("<?"):
			s.instruction()
		default:
			return
		}
	}
}
