// Package config reads and checks Waybill's settings, so that the rest of the program sees plain
// values. docs/configuration.md describes each key.
//
// Start at [Load]. It reads the file into a tree (file.go), lays flags and WAYBILL_* variables over
// it (env.go), and decodes the tree into a [Config] (decode.go). Every value keeps the place where
// it was given, and every step goes on after a mistake, so one error lists all problems with their lines.
//
// # Adding a key
//
// Each section has a file, such as exchange.go, with its struct, its derive method and its check
// method. A key is a field of that struct. Its variable, and its place among the suggestions for a
// misspelt name, follow from the tags:
//
//	yaml:"name"        the key
//	default:"30s"      its default, written as in a variable: a list has commas
//	oneof:"a b"        the allowed values, read in any letter case
//	config:"required"  it must be given; only for text and lists
//	config:"path"      a path, which in the file is relative to the file
//	config:"rawkey"    with path: its file holds only a key, which someone may write here instead
//	config:"pemkey"    with path: the same for a key in PEM
//	config:"verbatim"  spaces around the value are kept
//	config:"template"  a template, in which the content of a ${file:PATH} stays text
//	config:"single"    a list that is mostly one value: that may be empty, or hold a comma
//	config:"zero"      a duration that may be zero
//
// A field is a string, [Secret], bool, int (above zero), float64 (0 to 1), [Duration], [Size] or
// struct, or a list or map of these. A pointer to a struct makes a part optional. A default that
// depends on another setting belongs in derive, and any further rule in check. A target's rules are
// spread over target*.go, and a new template of its needs a line in [Target.templates].
package config
