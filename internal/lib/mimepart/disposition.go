package mimepart

import (
	"cmp"
	"mime"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
)

// maxDispositionParameters bounds the memory that a long header takes. RFC 2183 has five.
const maxDispositionParameters = 32

// dispositionParameter matches a name and its value, which is quoted, or else runs to the next semicolon.
var dispositionParameter = regexp.MustCompile(`([^\s;=]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))`)

// escapes undoes only what needs quoting, since a Windows path's backslashes come unescaped.
var escapes = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// FileName returns the name in a Content-Disposition (RFC 6266), or "". It also reads what
// senders write against the rules: no type, no quotes, raw bytes, a mail's encoded words.
// The name is as it was meant, with any folders, and need not be UTF-8.
func FileName(disposition string) string {
	var plain, extended string
	for _, found := range dispositionParameter.FindAllStringSubmatch(disposition, maxDispositionParameters) {
		value := escapes.Replace(found[2]) + strings.Trim(found[3], " \t\"")
		switch strings.ToLower(found[1]) {
		case "filename":
			plain = cmp.Or(plain, decodeWords(value))
		case "filename*":
			extended = cmp.Or(extended, decodeExtended(value))
		}
	}
	if name := cmp.Or(extended, plain); name != "" {
		return name
	}
	_, parameters, _ := strings.Cut(disposition, ";")
	return Parameters(parameters)["filename"] // in numbered pieces, as mail libraries write a long one
}

// decodeWords reads =?utf-8?B?…?=, which .NET makes of a name that is not ASCII.
func decodeWords(value string) string {
	if decoded, err := new(mime.WordDecoder).DecodeHeader(value); err == nil {
		return decoded
	}
	return value
}

// decodeExtended reads CHARSET'LANGUAGE'PERCENT-ENCODED (RFC 8187), or returns "".
func decodeExtended(value string) string {
	parts := strings.SplitN(value, "'", 3)
	if len(parts) != 3 {
		return ""
	}
	name, err := url.PathUnescape(parts[2])
	if err != nil {
		return ""
	}
	if strings.EqualFold(parts[0], "utf-8") {
		return name // a decoder would replace what is not UTF-8 after all
	}
	charset, err := htmlindex.Get(parts[0])
	if err != nil {
		return ""
	}
	name, _ = charset.NewDecoder().String(name) // empty after an error
	return name
}
