package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
)

// decode fills a section from the tree. mapstructure does the filling, and asks
// [decoder.read] about each value on its way.
func decode[Section any](root *node, env map[string]string, r *report) (section Section) {
	filler, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{Result: &section, TagName: "yaml", DecodeHook: decoder{r, env}.read})
	if err == nil {
		err = filler.Decode(input{node: root})
	}
	if err != nil {
		r.refuseAt(root.origin, "", "%v", err)
	}
	r.sort() // the library visits a map's entries in any order
	return section
}

// withDefaults returns a section of which nothing was given. Its required keys are left empty.
func withDefaults[Section any]() Section { return decode[Section](&node{}, nil, newReport()) }

// input is a node with what the library does not tell a hook: its key, and the tags of its field.
type input struct {
	*node
	key string
	tag reflect.StructTag
	// omitted marks a default, or the empty node of a section that was not given.
	omitted bool
	isItem  bool
}

// decoder notes mistakes in its report and returns no error, so that one pass finds them all. The
// report also learns where each key was given, so that later checks can name the line too.
type decoder struct {
	*report
	env map[string]string
}

func (d decoder) read(_, to reflect.Type, data any) (any, error) {
	in, ok := data.(input)
	if !ok || to.Kind() == reflect.Pointer { // a map's key, or an optional part, which comes again
		return data, nil
	}
	if !in.omitted {
		d.given[in.key] = in.origin
	}
	switch to.Kind() {
	case reflect.Struct:
		return d.fields(in, to), nil
	case reflect.Map:
		return d.members(in), nil
	case reflect.Slice:
		return d.items(in, to), nil
	}
	return d.value(in, to), nil
}

// members refuses a value or a list. A key with nothing after it counts as an empty mapping.
func (d decoder) members(in input) map[string]input {
	members := map[string]input{}
	if in.kind == scalar || in.kind == list {
		d.refuseAt(in.origin, in.key, `expected keys and values ("key: value")`)
		return members
	}
	for _, member := range in.children {
		members[member.name] = input{node: member, key: childKey(in.key, member.name), tag: in.tag}
	}
	return members
}

// fields matches a mapping with a struct's keys, and adds the defaults of those that it omits.
func (d decoder) fields(in input, section reflect.Type) map[string]input {
	unknown, fields := d.members(in), map[string]input{}
	var names []string
	for _, s := range settingsOf(section) {
		names = append(names, s.name)
		field, given := unknown[s.name]
		delete(unknown, s.name)
		field.key, field.tag, field.omitted = childKey(in.key, s.name), s.Tag, !given
		switch text := s.Tag.Get("default"); {
		case given:
		case text != "":
			field.node = textNode(text, s, origin{})
		case s.Type.Kind() == reflect.Struct || hasOption(s.Tag, "required"):
			field.node = &node{}
		default:
			continue
		}
		fields[s.name] = field
	}
	for _, member := range unknown {
		d.refuseAt(member.origin, member.key, "unknown key; the nearest known one is %q", nearest(member.name, names))
	}
	return fields
}

func (d decoder) items(in input, to reflect.Type) []input {
	items := []input{}
	switch {
	case in.kind != scalar || !hasOption(in.tag, "single"):
		for i, item := range in.items() {
			items = append(items, input{item, itemKey(in.key, i), in.tag, in.omitted, true})
		}
	case strings.TrimSpace(in.text) != "":
		items = append(items, in)
	}
	if len(items) == 0 && hasOption(in.tag, "required") {
		d.refuse(in.key, "is required")
	}
	if isLeaf(to) && slices.ContainsFunc(items, func(item input) bool { return d.looksLikeSeveral(item, in.kind == list) }) {
		d.warn(in.key, `what looks like several values is taken as one: write them in brackets, as [a, b], or a single one as ["a, b"]`)
	}
	return items
}

// looksLikeSeveral reports whether a list's item holds a separator that its writer has not plainly
// meant as text. Within brackets a space is plain, and so is whatever stands in quotes.
func (d decoder) looksLikeSeveral(item input, inList bool) bool {
	separators := ",; "
	if inList {
		separators = ",;"
	}
	if inList && item.quoted && strings.ContainsAny(item.text, separators) {
		return false
	}
	text, _ := d.expand(item) // reading the item reports the error
	if hasOption(item.tag, "single") && strings.Count(text, "://") == 1 {
		return false
	}
	return strings.ContainsAny(strings.TrimSpace(text), separators)
}

// value returns a single value. In place of one that is blank or wrong it returns the key's
// default, so that the later checks see no zero that nobody wrote.
func (d decoder) value(in input, to reflect.Type) any {
	value, err := d.parse(in, to)
	switch {
	case err != nil:
		d.refuse(in.key, "%v", err)
	case value != "":
		return value
	case in.isItem:
		d.refuse(in.key, "is empty")
	case hasOption(in.tag, "required"):
		d.refuse(in.key, "is required")
	}
	if in.omitted || in.isItem {
		return nil
	}
	in.node = &node{kind: scalar, text: in.tag.Get("default")}
	if value, err = d.parse(in, to); err != nil { // there is no default
		return nil
	}
	return value
}
