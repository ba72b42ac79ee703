package config

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/relay/template"
)

// The first release knew {caller} in headers and {guid} in a lookup, and sent all other braces as
// they were. This file keeps its configs working.

// firstKeys are what that release had below a target.
var firstKeys = strings.Fields(`url tls.ca_file tls.cert_file tls.key_file headers.NAME callers guid_header guid_field timeout
	max_processing max_attempts max_concurrent idle_timeout reprocess_every code_field ignore_fields not_executed unknown keep_request pass_reads
	lookup.url lookup.method lookup.body lookup.code_field lookup.answer_field lookup.found lookup.absent lookup.every`)

// fitsFirstRelease reports whether a target uses only that release's keys and placeholders.
func (t Target) fitsFirstRelease(given origins, key string) bool {
	for _, each := range t.templates() {
		if slices.ContainsFunc(namesIn(each.text), func(n template.Name) bool { return n.Source != template.GUID && n.Source != template.Caller }) {
			return false
		}
	}
	later := slices.DeleteFunc(allKeys(reflect.TypeFor[Target](), ""), func(k string) bool { return slices.Contains(firstKeys, k) })
	later = append(later, "url[0]", "code_field[0]", "lookup.code_field[0]") // it took no lists there
	return !slices.ContainsFunc(later, func(k string) bool { return given.has(key + "." + strings.TrimSuffix(k, ".NAME")) })
}

// inBraces matches a word in any number of braces. Two pairs gave the value in braces in that release.
var inBraces = regexp.MustCompile(`(\{+)(guid|caller)(\}+)`)

// rebraced returns text with the third pair that now gives a word's value in braces.
func rebraced(text, word string) string {
	return inBraces.ReplaceAllStringFunc(text, func(found string) string {
		if strings.Trim(found, "{}") == word && min(strings.Count(found, "{"), strings.Count(found, "}")) == 2 {
			return "{" + found + "}"
		}
		return found
	})
}

// keepGUIDsInBraces keeps the meaning of {{guid}} in a lookup. As text it would be found absent,
// and the request would be executed again.
func (rel Relay) keepGUIDsInBraces(r *report) {
	keep := func(key string, text *string) {
		if kept := rebraced(*text, "guid"); kept != *text {
			r.warn(key, "{{guid}} gives the GUID in braces only in a lookup's url and body: write {{{guid}}}, which does so everywhere")
			*text = kept
		}
	}
	for _, name := range slices.Sorted(maps.Keys(rel.Targets)) {
		if l := rel.Targets[name].Lookup; l != nil {
			keep(targetKey(name)+".lookup.url", &l.URL)
			keep(targetKey(name)+".lookup.body", &l.Body)
		}
	}
}

func (t Target) warnOfCallerInBraces(r *report, key string) {
	for _, name := range slices.Sorted(maps.Keys(t.Headers)) {
		if value := t.Headers[name].Reveal(); rebraced(value, "caller") != value {
			r.warn(key+".headers."+name, "{{caller}} gives the text {caller}: write {{{caller}}} for the caller's name in braces")
		}
	}
}
