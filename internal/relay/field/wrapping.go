package field

import (
	"bytes"
	"errors"
	"io"
	"mime/multipart"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/waybill/waybill/internal/lib/mimepart"
	"github.com/waybill/waybill/internal/lib/xmlcheck"
)

// ErrTooLarge means that a body unpacks to more than the limit.
var ErrTooLarge = errors.New("the body unpacks to more than its limit")

// Document returns the part of an unpacked body in which fields are looked for:
// all of it, or the root of a multipart/related, as MTOM has one. It is decoded
// as by [Decode]. A form gets a mark before it, by which a Path knows it for one.
func Document(body []byte, contentType string) []byte {
	if IsForm(body, contentType) {
		return slices.Concat([]byte(formMark), body)
	}
	return Decode(rootPart(body, contentType))
}

// rootPart returns a body that has no root part as it is.
func rootPart(body []byte, contentType string) (root []byte, rootType string) {
	mediaType, written := mimepart.SplitType(contentType)
	if mediaType != "multipart/related" {
		return body, contentType
	}
	parameters := mimepart.Parameters(written)
	start := strings.Trim(parameters["start"], "<>")
	for parts := multipart.NewReader(bytes.NewReader(body), parameters["boundary"]); ; {
		part, err := parts.NextPart()
		if err != nil {
			return body, contentType
		}
		if start != "" && start != strings.Trim(part.Header.Get("Content-Id"), "<>") {
			continue
		}
		if root, err = io.ReadAll(part); err != nil {
			return body, contentType
		}
		return root, part.Header.Get("Content-Type")
	}
}

const utf8Mark = "\uFEFF"

// Decode returns a body's text in UTF-8, or the body as it is if no charset
// fits. A byte order mark counts first, then the charset of the Content-Type,
// then an XML declaration (RFC 7303). One in which the bytes are not valid is
// passed over.
//
// The result may begin with a byte order mark, which overrules the declaration
// that is still in it.
func Decode(body []byte, contentType string) []byte {
	for _, charset := range charsetsOf(body, contentType) {
		if charset == nil {
			if !utf8.Valid(body) {
				continue
			}
			if own, err := xmlcheck.DetectCharset(body); err == nil && own.Encoding == nil {
				return body
			}
			return slices.Concat([]byte(utf8Mark), body)
		}
		// Decoders put the replacement character for what is not valid.
		if text, err := charset.NewDecoder().Bytes(body); err == nil && !bytes.ContainsRune(text, utf8.RuneError) {
			return slices.Concat([]byte(utf8Mark), bytes.TrimPrefix(text, []byte(utf8Mark)))
		}
	}
	return body
}

// charsetsOf lists the charsets that a body may have, the likeliest first. Nil
// stands for UTF-8.
func charsetsOf(body []byte, contentType string) []encoding.Encoding {
	own, ownErr := xmlcheck.DetectCharset(body)
	if own.BOM > 0 {
		return []encoding.Encoding{own.Encoding}
	}
	var label string
	if _, parameters, found := strings.Cut(contentType, ";"); found {
		label = mimepart.Parameters(parameters)["charset"]
	}
	if wide := unmarkedUTF16(body, label); wide != nil {
		return []encoding.Encoding{wide}
	}
	var charsets []encoding.Encoding
	if ownErr == nil {
		charsets = append(charsets, own.Encoding)
	}
	if label == "" {
		return charsets
	}
	named, err := xmlcheck.CharsetNamed(label)
	switch {
	case err != nil:
		return charsets
	case named.Encoding == charmap.ISO8859_1:
		// Servers say this when nobody told them, and any bytes are valid in it.
		// So it yields to a body that is valid in its own charset.
		return append(charsets, named.Encoding)
	default:
		return slices.Insert(charsets, 0, named.Encoding)
	}
}

// unmarkedUTF16 knows UTF-16 by the zero byte of its first character.
func unmarkedUTF16(body []byte, label string) encoding.Encoding {
	if len(body) < 2 || (body[0] == 0) == (body[1] == 0) {
		return nil
	}
	opensDocument := strings.IndexByte("<{["+whiteSpace, body[0]|body[1]) >= 0
	switch {
	case !opensDocument && !strings.HasPrefix(strings.ToLower(label), "utf-16"):
		return nil
	case body[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	default:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
}
