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

// inBraces matches a word in any number of braces.
var inBraces = regexp.MustCompile(`(\{+)(guid|caller)(\}+)`)

// keepValuesInBraces keeps the meaning of {{caller}} in a target's header and of {{guid}} in a lookup:
// the value in braces. As text, a GUID would be found absent, and its request executed again.
func (rel Relay) keepValuesInBraces(r *report) {
	keep := func(key, word, text string) string {
		kept := inBraces.ReplaceAllStringFunc(text, func(found string) string {
			if strings.Trim(found, "{}") == word && min(strings.Count(found, "{"), strings.Count(found, "}")) == 2 {
				return "{" + found + "}"
			}
			return found
		})
		if kept != text {
			r.warn(key, "{{%s}} gives the value in braces only here: write {{{%[1]s}}}, which does so everywhere", word)
		}
		return kept
	}
	for _, name := range slices.Sorted(maps.Keys(rel.Targets)) {
		key, t := targetKey(name), rel.Targets[name]
		for _, header := range slices.Sorted(maps.Keys(t.Headers)) {
			t.Headers[header] = Secret(keep(key+".headers."+header, "caller", t.Headers[header].Reveal()))
		}
		if l := t.Lookup; l != nil {
			l.URL, l.Body = keep(key+".lookup.url", "guid", l.URL), keep(key+".lookup.body", "guid", l.Body)
		}
	}
}
