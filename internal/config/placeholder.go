package config

import (
	"regexp"
	"slices"
	"strings"
)

// The placeholders. Both stand in headers, and the GUID's in a lookup's URL and body too.
const (
	GUIDPlaceholder   = "{guid}"
	CallerPlaceholder = "{caller}"
)

// likePlaceholder is narrow, so that a warning quotes no part of a random secret.
var likePlaceholder = regexp.MustCompile(`\{ ?[A-Za-z][A-Za-z_.-]{1,40} ?\}`)

// checkPlaceholders warns of text that would be sent as it is, though it looks
// as if it were to be filled in.
func (r *report) checkPlaceholders(key, text string, known ...string) {
	for _, found := range likePlaceholder.FindAllString(text, -1) {
		switch {
		case slices.Contains(known, found):
			continue
		case len(known) == 0:
			r.warn(key, "%s is sent as that text: no placeholder is filled in here", found)
		default:
			r.warn(key, "%s is sent as that text: the hub fills in only %s here", found, strings.Join(known, " and "))
		}
		return
	}
}
