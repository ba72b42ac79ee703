// Package mimepart reads what MIME wraps: the parameters of a media type, the
// file of a form, and the parts of a multipart body.
package mimepart

import (
	"mime"
	"regexp"
	"strings"
)

// SplitType returns a Content-Type's media type in lower case, and its parameters
// as they were written. The type is "" if the text does not begin with a single one.
// A further type among the parameters is left out: browsers would take that one.
func SplitType(contentType string) (bare, parameters string) {
	bare, parameters, _ = strings.Cut(contentType, ";")
	parameters, _ = cutFurtherType(parameters)
	bare, _, err := mime.ParseMediaType(strings.TrimSpace(bare))
	if err != nil || !strings.Contains(bare, "/") || strings.Contains(bare, "*") {
		return "", ""
	}
	if !strings.Contains(parameters, "=") {
		return bare, "" // it says nothing, and a strict receiver would refuse it
	}
	parameters = strings.Trim(parameters, "; \t")
	// With parts, what cannot be read stays: dropping some of it could change which boundary counts.
	if !HasParts(bare) && Parameters(parameters) == nil {
		return bare, readable(parameters)
	}
	return bare, parameters
}

// maxRetried bounds the parameters that readable tries one by one.
const maxRetried = 8

// readable leaves out the parameters for which a strict receiver would refuse all.
func readable(parameters string) (kept string) {
	for _, one := range strings.SplitN(parameters, ";", maxRetried) {
		if more := strings.Trim(kept+"; "+strings.TrimSpace(one), "; "); Parameters(more) != nil {
			kept = more
		}
	}
	return kept
}

// quotedOrType matches a quoted string, or a comma and the start of a media type.
var quotedOrType = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|,\s*[^\s",;=/]+/`)

func cutFurtherType(text string) (before, further string) {
	for _, at := range quotedOrType.FindAllStringIndex(text, -1) {
		if text[at[0]] == ',' {
			return text[:at[0]], text[at[0]:]
		}
	}
	return text, ""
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
