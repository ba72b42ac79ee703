package config

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// maxDuration keeps sums of durations far from overflow.
const maxDuration = 36500 * Day

// decoder fills a struct from the tree. It goes on after a mistake, and remembers where each key
// was given, so that later checks can name the line too.
//
// The libraries cannot do that. The YAML library's decoder names a line but no key, quotes the
// value, which may be a secret, and reads the number 010 as 8. mapstructure (in koanf and viper too)
// shows a hook neither the key nor its tags, and visits maps in random order: making up for that
// takes more code than this walk.
type decoder struct {
	*report
	env map[string]string
}

// decode sets v, the value of key, from n. tag is that of the field which holds v.
func (d decoder) decode(key string, n *node, v reflect.Value, tag reflect.StructTag) {
	d.given[key] = n.origin
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.decode(key, n, v.Elem(), tag)
	case reflect.Struct:
		setDefaults(v)
		if d.isMapping(key, n) {
			d.decodeStruct(key, n, v)
		}
	case reflect.Map:
		if d.isMapping(key, n) {
			d.decodeMap(key, n, v)
		}
	case reflect.Slice:
		d.decodeList(key, n, v, tag)
	default:
		if err := d.decodeScalar(n, v, tag); err != nil {
			d.refuse(key, "%v", err)
		}
	}
}

// isMapping refuses a value or a list. A key with nothing after it counts as an empty mapping.
func (d decoder) isMapping(key string, n *node) bool {
	if n.kind == scalar || n.kind == list {
		d.refuseAt(n.origin, key, `expected keys and values ("key: value")`)
		return false
	}
	return true
}

func (d decoder) decodeStruct(key string, n *node, v reflect.Value) {
	settings := settingsOf(v.Type())
	var names []string
	for _, s := range settings {
		names = append(names, s.name)
	}
	for _, member := range n.children {
		if i := slices.Index(names, member.name); i >= 0 {
			d.decode(childKey(key, member.name), member, v.FieldByIndex(settings[i].Index), settings[i].Tag)
		} else {
			d.refuseAt(member.origin, childKey(key, member.name), "unknown key; the nearest known one is %q", nearest(member.name, names))
		}
	}
	for _, s := range settings {
		if hasOption(s.Tag, "required") && v.FieldByIndex(s.Index).Len() == 0 {
			d.refuse(childKey(key, s.name), "is required")
		}
	}
}

func (d decoder) decodeMap(key string, n *node, v reflect.Value) {
	v.Set(reflect.MakeMap(v.Type()))
	for _, member := range n.children {
		entry := reflect.New(v.Type().Elem()).Elem()
		d.decode(childKey(key, member.name), member, entry, "")
		v.SetMapIndex(reflect.ValueOf(member.name), entry)
	}
}

func (d decoder) decodeList(key string, n *node, v reflect.Value, tag reflect.StructTag) {
	items := n.items()
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		key, slot := itemKey(key, i), v.Index(i)
		d.decode(key, item, slot, tag)
		if slot.Kind() == reflect.String && slot.Len() == 0 {
			d.refuse(key, "is empty")
		}
	}
	if isLeaf(v.Type()) && slices.ContainsFunc(items, func(item *node) bool { return d.looksLikeSeveral(item, n.kind == list) }) {
		d.warn(key, `what looks like several values is taken as one: write them in brackets, as [a, b], or a single one as ["a, b"]`)
	}
}

// looksLikeSeveral reports whether a list's item holds a separator that its writer has not plainly
// meant as text. Within brackets a space is plain, and so is whatever stands in quotes.
func (d decoder) looksLikeSeveral(item *node, inList bool) bool {
	text, separators := item.text, ",; "
	if inList {
		separators = ",;"
	}
	if inList && item.quoted && strings.ContainsAny(text, separators) {
		return false
	}
	if item.origin.inFile() {
		text, _ = expand(text, d.env) // decoding the item has reported an error
	}
	return strings.ContainsAny(strings.TrimSpace(text), separators)
}

// decodeScalar expands ${NAME} only in the file: what a variable or flag holds is taken as it is.
func (d decoder) decodeScalar(n *node, v reflect.Value, tag reflect.StructTag) error {
	if n.kind == list || n.kind == mapping {
		return errors.New("expected a single value; put quotes around one that starts with { or [")
	}
	text := n.text
	if n.origin.inFile() {
		var err error
		if text, err = expand(text, d.env); err != nil {
			return err
		}
	}
	if !hasOption(tag, "verbatim") {
		text = strings.TrimSpace(text)
	}
	switch {
	case text == "" && v.Kind() == reflect.String:
		return nil // the default stays
	case text == "":
		return errors.New("has no value")
	case v.Kind() != reflect.String:
		return parseInto(v.Addr().Interface(), text, hasOption(tag, "zero"))
	case hasOption(tag, "path"):
		text = n.origin.locate(text)
	case tag.Get("oneof") != "":
		allowed := strings.Fields(tag.Get("oneof"))
		i := slices.IndexFunc(allowed, func(s string) bool { return strings.EqualFold(s, text) })
		if i < 0 {
			return fmt.Errorf("%q is not one of %s", text, strings.Join(allowed, ", "))
		}
		text = allowed[i]
	}
	v.SetString(text)
	return nil
}

// parseInto reads a value that is not text. Every count, size and duration must be above zero,
// but for a duration that mayBeZero.
func parseInto(target any, text string, mayBeZero bool) error {
	switch target := target.(type) {
	case *bool:
		switch strings.ToLower(text) {
		case "true", "yes", "on", "1":
			*target = true
		case "false", "no", "off", "0":
			*target = false
		default:
			return fmt.Errorf("%q is neither true nor false", text)
		}
	case *int:
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n <= 0 {
			return fmt.Errorf("%q is not a whole number from 1 to %d", text, math.MaxInt32)
		}
		*target = int(n)
	case *float64:
		ratio, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(ratio) || ratio < 0 || ratio > 1 {
			return fmt.Errorf("%q is not a number from 0 to 1", text)
		}
		*target = ratio
	case *Duration:
		duration, err := ParseDuration(text)
		if err != nil {
			return err
		}
		if duration == 0 && !mayBeZero || duration > maxDuration {
			return fmt.Errorf("must be above zero and at most %s", maxDuration)
		}
		*target = duration
	case *Size:
		size, err := ParseSize(text)
		if err != nil {
			return err
		}
		if size == 0 {
			return errors.New("must be above zero")
		}
		*target = size
	default:
		panic(fmt.Sprintf("config: no parser for %T", target))
	}
	return nil
}
