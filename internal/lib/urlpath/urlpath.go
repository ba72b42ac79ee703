// Package urlpath checks a path from outside before it is added to a base URL,
// so that no server can read the result as lying above that URL.
package urlpath

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/waybill/waybill/internal/lib/ascii"
)

const (
	maxPath = 8 << 10
	// maxDecodings is more than any chain of proxies and frameworks applies to a path.
	maxDecodings = 8
)

// Escape percent-encodes the bytes beyond ASCII, as a browser does, and leaves
// all others as they are.
func Escape(path string) string {
	if ascii.Printable(path) {
		return path
	}
	var escaped []byte
	for _, b := range []byte(path) {
		if b < utf8.RuneSelf {
			escaped = append(escaped, b)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02X", b)
		}
	}
	return string(escaped)
}

// Check refuses a path that some server might read as lying outside the
// base URL. What it accepts is sent byte for byte, %2F and // included. The
// query only has to fit into a request line. Errors do not quote the input.
func Check(escapedPathAndQuery string) error {
	path, _, _ := strings.Cut(escapedPathAndQuery, "?")
	switch {
	case len(escapedPathAndQuery) > maxPath:
		return fmt.Errorf("the path and query are longer than %d bytes", maxPath)
	case !ascii.Visible(escapedPathAndQuery) || strings.Contains(escapedPathAndQuery, "#"):
		return errors.New("the path or query holds a space, a #, a control character or a non-ASCII byte: percent-encode it")
	case path != "" && path[0] != '/':
		return errors.New("the path does not begin with /")
	case strings.Contains(path, `\`):
		return errors.New("the path holds a backslash")
	}
	decoded, err := url.PathUnescape(path)
	if err != nil {
		return errors.New("the path holds a % without two hex digits: write it as %25")
	}
	// Lax decoders read overlong UTF-8 as dots and slashes.
	if !utf8.ValidString(decoded) || strings.ContainsFunc(decoded, unicode.IsControl) {
		return errors.New("the path encodes a control character, or bytes that are not UTF-8")
	}
	for range maxDecodings {
		again := decodeLeniently(decoded)
		if again == decoded {
			return checkSegments(decoded)
		}
		decoded = again
	}
	return errors.New("the path is percent-encoded too many times over")
}

func checkSegments(decoded string) error {
	// Servers end a segment's name at any of these.
	for segment := range strings.FieldsFuncSeq(decoded, func(r rune) bool { return r == '/' || r == '\\' }) {
		if end := strings.IndexAny(segment, ";?#\x00"); end >= 0 {
			segment = segment[:end]
		}
		segment = strings.TrimSpace(segment)
		if segment == "." || segment == ".." {
			return errors.New(`the path holds a "." or ".." segment, plain or encoded`)
		}
	}
	return nil
}

// decodeLeniently undoes the valid escapes and keeps the rest.
func decodeLeniently(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	decoded := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		b := s[i]
		if b == '%' && i+2 < len(s) {
			if value, err := strconv.ParseUint(s[i+1:i+3], 16, 8); err == nil {
				b, i = byte(value), i+2
			}
		}
		decoded = append(decoded, b)
	}
	return string(decoded)
}
