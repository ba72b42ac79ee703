package config

import (
	"reflect"
	"slices"
	"strings"
)

// setting is a key of a struct. Its tags are the whole schema:
//
//	yaml:"name"        the key
//	oneof:"a b"        the allowed values, read in any letter case
//	config:"required"  it has no default
//	config:"path"      a path, which in the file is relative to the file
//	config:"verbatim"  spaces around the value are kept
//	config:"zero"      a duration that may be zero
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
	switch t.Kind() {
	case reflect.Struct, reflect.Map, reflect.Pointer:
		return false
	case reflect.Slice:
		return isLeaf(t.Elem())
	default:
		return true
	}
}

// typeBelow returns the type of a key or entry that t is known to have.
func typeBelow(t reflect.Type, name string) reflect.Type {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return t.Elem()
	}
	settings := settingsOf(t)
	return settings[slices.IndexFunc(settings, func(s setting) bool { return s.name == name })].Type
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
	return slices.MinFunc(known, func(a, b string) int {
		return editDistance(word, strings.ToLower(a)) - editDistance(word, strings.ToLower(b))
	})
}

// editDistance counts insertions and deletions, so that a word is near a longer one that contains it.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			cost := min(row[j], row[j+1]) + 1
			if a[i] == b[j] {
				cost = diagonal
			}
			diagonal, row[j+1] = row[j+1], cost
		}
	}
	return row[len(b)]
}
