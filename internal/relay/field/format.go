package field

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/xml"
	"net/url"
	"strings"

	"github.com/waybill/waybill/internal/lib/xmlcheck"
)

// Format is the syntax of a body.
type Format int

// The formats. Other is treated as a form where something must be escaped.
const (
	Other Format = iota
	JSON
	XML
)

const whiteSpace = " \t\r\n"

// FormatOf tells the format from how body begins. It does not check the rest,
// so it works on templates too.
func FormatOf(body []byte) Format {
	// An unsupported encoding gives the zero charset, which is enough here.
	charset, _ := xmlcheck.DetectCharset(body)
	body = body[charset.BOM:]
	if charset.Encoding != nil {
		if bytes.HasPrefix(bytes.TrimLeft(body, whiteSpace+"\x00"), []byte("<")) {
			return XML
		}
		return Other
	}
	body = bytes.TrimLeft(body, whiteSpace)
	if len(body) == 0 {
		return Other
	}
	switch body[0] {
	case '<':
		return XML
	case '[':
		return JSON
	case '{':
		// A template that begins with a placeholder is not an object.
		rest := bytes.TrimLeft(body[1:], whiteSpace)
		if len(rest) == 0 || rest[0] == '"' || rest[0] == '}' {
			return JSON
		}
	}
	return Other
}

// IsJSON reports whether body is one well-formed JSON object or array.
func IsJSON(body []byte) bool { return FormatOf(body) == JSON && json.Valid(body) }

var mediaTypes = map[Format]string{JSON: "application/json", XML: "application/xml"}

// MediaType names JSON or XML, and returns other for anything else.
func (f Format) MediaType(other string) string { return cmp.Or(mediaTypes[f], other) }

// The media types of SOAP. WCF refuses one that names no charset.
const (
	SOAP11Type = "text/xml; charset=utf-8"
	SOAP12Type = "application/soap+xml; charset=utf-8"
)

// ContentTypeOf is [Format.MediaType] for a UTF-8 body, and knows SOAP's
// envelopes too. It works on templates.
func ContentTypeOf(body []byte, other string) string {
	format := FormatOf(body)
	if format == XML {
		switch rootOf(body) {
		case xml.Name{Space: "http://schemas.xmlsoap.org/soap/envelope/", Local: "Envelope"}:
			return SOAP11Type
		case xml.Name{Space: "http://www.w3.org/2003/05/soap-envelope", Local: "Envelope"}:
			return SOAP12Type
		}
	}
	return format.MediaType(other)
}

// rootOf returns the name of the first element, if there is one.
func rootOf(text []byte) xml.Name {
	decoder := xml.NewDecoder(bytes.NewReader(text[len(declaration.Find(text)):]))
	for {
		token, err := decoder.Token()
		if element, isElement := token.(xml.StartElement); isElement || err != nil {
			return element.Name
		}
	}
}

// Escape makes text safe to stand between the quotes of a JSON string, in XML
// text or an attribute value, or (for Other) as a value in a form.
func Escape(format Format, text string) string {
	switch format {
	case JSON:
		quoted, _ := json.Marshal(text) // A string always marshals.
		return string(quoted[1 : len(quoted)-1])
	case XML:
		var escaped strings.Builder
		_ = xml.EscapeText(&escaped, []byte(text)) // A Builder never fails.
		return escaped.String()
	default:
		return url.QueryEscape(text)
	}
}
