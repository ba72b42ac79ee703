package field

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"io"
	"slices"

	"golang.org/x/text/encoding"

	"github.com/waybill/waybill/internal/lib/xmlcheck"
)

// document is a body that parses, held as UTF-8.
type document struct {
	format   Format
	bom      []byte
	encoding encoding.Encoding // nil for UTF-8
	text     []byte
}

// span is a range of a document's text.
type span struct{ start, end int }

// match is a field found in a document.
type match struct {
	value  span   // what Part returns
	whole  span   // what Without cuts: the value with its name and separator
	filler string // what Without puts in its place
	text   string
	scalar bool
	// An element's own attributes and those of its ancestors declare its namespaces.
	ofAncestors, own []xml.Attr
}

func open(body []byte) (document, error) {
	charset, err := xmlcheck.DetectCharset(body)
	if err != nil {
		return document{}, ErrUnparsable
	}
	doc := document{format: FormatOf(body), bom: body[:charset.BOM], encoding: charset.Encoding, text: body[charset.BOM:]}
	switch {
	case doc.format == JSON && json.Valid(doc.text):
		return doc, nil
	case doc.format == XML && wellFormed(doc):
		return doc.decode(body)
	default:
		return document{}, ErrUnparsable
	}
}

// wellFormed checks XML that is not yet decoded. It lets white space before the
// declaration pass, which servers' templates often put there.
func wellFormed(doc document) bool {
	text := doc.text
	if !bytes.Contains(text[:min(len(text), 2)], []byte{0}) { // Not UTF-16.
		text = bytes.TrimLeft(text, whiteSpace)
	}
	return xmlcheck.Check(io.MultiReader(bytes.NewReader(doc.bom), bytes.NewReader(text))) == nil
}

// decode converts the text to UTF-8, provided that no byte of body is lost:
// decoders map different invalid bytes to the same character.
func (d document) decode(body []byte) (document, error) {
	if d.encoding == nil {
		return d, nil
	}
	var err error
	if d.text, err = d.encoding.NewDecoder().Bytes(d.text); err != nil {
		return document{}, ErrUnparsable
	}
	if again, err := d.encode(); err != nil || !bytes.Equal(again, body) {
		return document{}, ErrUnparsable
	}
	return d, nil
}

// encode returns the document in the encoding that it came in.
func (d document) encode() ([]byte, error) {
	if d.encoding == nil {
		return slices.Concat(d.bom, d.text), nil
	}
	text, err := d.encoding.NewEncoder().Bytes(d.text)
	return slices.Concat(d.bom, text), err
}

func (d document) find(path Path) (match, error) {
	if path.IsZero() {
		return match{}, ErrMissing
	}
	steps := path.steps()
	if d.format == JSON {
		return findJSON(d.text, steps)
	}
	return findXML(d.text, steps)
}

func (d document) cut(found match) document {
	d.text = slices.Concat(d.text[:found.whole.start], []byte(found.filler), d.text[found.whole.end:])
	return d
}
