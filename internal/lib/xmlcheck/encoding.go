package xmlcheck

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

// headSize is how much of a document is searched for its encoding.
const headSize = 1024

var declaredEncoding = regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([A-Za-z][\w.-]*)["']`)

var (
	utf16Little = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16Big    = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
)

// Charset says how the bytes of a document stand for characters.
type Charset struct {
	// Encoding is nil for UTF-8.
	Encoding encoding.Encoding
	// BOM is the length in bytes of the byte order mark, or 0.
	BOM int
}

// DetectCharset works out a document's charset from its first kilobyte. What
// the bytes show (a byte order mark, UTF-16) beats the declaration, because
// editors save in a new encoding and leave the declaration as it was. The
// error is a *SyntaxError that names an unsupported encoding.
func DetectCharset(head []byte) (Charset, error) {
	head = head[:min(len(head), headSize)]
	switch {
	case bytes.HasPrefix(head, []byte("\xEF\xBB\xBF")):
		return Charset{BOM: 3}, nil
	case bytes.HasPrefix(head, []byte("\xFF\xFE")):
		return Charset{Encoding: utf16Little, BOM: 2}, nil
	case bytes.HasPrefix(head, []byte("\xFE\xFF")):
		return Charset{Encoding: utf16Big, BOM: 2}, nil
	case len(head) >= 2 && head[1] == 0 && opensDocument.has(head[0]):
		return Charset{Encoding: utf16Little}, nil
	case len(head) >= 2 && head[0] == 0 && opensDocument.has(head[1]):
		return Charset{Encoding: utf16Big}, nil
	}
	match := declaredEncoding.FindSubmatch(head)
	if match == nil {
		return Charset{}, nil
	}
	return CharsetNamed(string(match[1]))
}

// CharsetNamed returns the charset that a label names, in a declaration or in a
// Content-Type. The labels of UTF-16 give UTF-8, since only its bytes show UTF-16.
func CharsetNamed(name string) (Charset, error) {
	label := strings.ToLower(name)
	switch label {
	case "utf-8", "utf8", "utf-16", "utf-16le", "utf-16be":
		// A declaration of UTF-16 that was legible byte by byte is untrue.
		// .NET writes such documents when it serialises through a string.
		return Charset{}, nil
	case "ascii":
		label = "us-ascii"
	}
	if enc, err := ianaindex.IANA.Encoding(label); err == nil && enc != nil {
		return Charset{Encoding: enc}, nil
	}
	// The web's table knows common aliases that IANA's lacks, such as cp1252.
	if enc, err := htmlindex.Get(label); err == nil && enc != encoding.Replacement {
		return Charset{Encoding: enc}, nil
	}
	return Charset{}, &SyntaxError{Line: 1, Column: 1, Cause: "encoding " + short([]byte(name)) + " is not supported; use UTF-8"}
}
