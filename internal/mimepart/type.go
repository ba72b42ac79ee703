// Package mimepart reads what MIME wraps: the parameters of a media type, the
// file of a form, and the parts of a multipart body.
package mimepart

import (
	"mime"
	"regexp"
	"strings"
)

// SplitType returns a Content-Type's media type in lower case, and its parameters
// as they were written. The type is "" if the text names no single one.
func SplitType(contentType string) (bare, parameters string) {
	bare, parameters, _ = strings.Cut(contentType, ";")
	bare, _, err := mime.ParseMediaType(strings.TrimSpace(bare))
	if err != nil || !strings.Contains(bare, "/") || strings.Contains(bare, "*") {
		return "", ""
	}
	if !strings.Contains(parameters, "=") {
		return bare, "" // it says nothing, and a strict receiver would refuse it
	}
	return bare, strings.Trim(parameters, "; \t")
}

// value matches a parameter's value with its equals sign, quoted or not.
var value = regexp.MustCompile(`=\s*"(?:[^"\\]|\\.)*"|=[^";\\\s]+`)

// Parameters reads what SplitType left, with the names in lower case. It returns
// nil if that cannot be done. A value may lack the quotes that it needs, as in
// type=application/xop+xml, since many senders leave them out.
func Parameters(parameters string) map[string]string {
	quoted := value.ReplaceAllStringFunc(parameters, func(v string) string {
		if strings.HasSuffix(v, `"`) {
			return v
		}
		return `="` + v[1:] + `"`
	})
	_, parsed, _ := mime.ParseMediaType("a/b;" + quoted) // nil after an error
	return parsed
}
