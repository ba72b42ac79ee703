package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

var configType = reflect.TypeFor[Config]()

// setting is a key of a struct. The package's comment lists the tags that describe it.
type setting struct {
	name string
	reflect.StructField
}

func settingsOf(t reflect.Type) []setting {
	var settings []setting
	for f := range t.Fields() {
		if name := f.Tag.Get("yaml"); name != "" && name != "-" {
			settings = append(settings, setting{name, f})
		}
	}
	return settings
}

func hasOption(tag reflect.StructTag, option string) bool {
	return slices.Contains(strings.Fields(tag.Get("config")), option)
}

// isLeaf reports whether t is a single value or a list of them.
func isLeaf(t reflect.Type) bool {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t.Kind() != reflect.Struct && t.Kind() != reflect.Map && t.Kind() != reflect.Pointer
}

// allKeys lists the keys below t, with "[]" for a list's item and NAME for a map's entry.
func allKeys(t reflect.Type, key string) []string {
	switch {
	case isLeaf(t), t == reflect.TypeFor[Match]():
		return []string{key}
	case t.Kind() == reflect.Pointer:
		return allKeys(t.Elem(), key)
	case t.Kind() == reflect.Slice:
		return allKeys(t.Elem(), key+"[]")
	case t.Kind() == reflect.Map:
		return allKeys(t.Elem(), childKey(key, "NAME"))
	}
	var keys []string
	for _, s := range settingsOf(t) {
		keys = append(keys, allKeys(s.Type, childKey(key, s.name))...)
	}
	return keys
}

// nearest returns the known word that takes the fewest edits to reach from word. known is not empty.
func nearest(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), 100)])
	// A substitution counts as a deletion and an insertion, so that a word is near a longer one that contains it.
	costs := levenshtein.NewParams().SubCost(2)
	distance := func(other string) int { return levenshtein.Distance(word, strings.ToLower(other), costs) }
	return slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
}
