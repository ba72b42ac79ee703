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

// parse reads a single value of that type. Every count, size and duration must be above zero,
// unless its tag allows zero.
func (d decoder) parse(in input, to reflect.Type) (any, error) {
	if in.kind == list || in.kind == mapping {
		return nil, errors.New("expected a single value; put quotes around one that starts with { or [")
	}
	text, err := d.expand(in)
	if !hasOption(in.tag, "verbatim") {
		text = strings.TrimSpace(text)
	}
	switch {
	case err != nil:
		return nil, err
	case to.Kind() == reflect.String:
		return in.parseText(text)
	case text == "":
		return nil, errors.New("has no value")
	}
	switch reflect.Zero(to).Interface().(type) {
	case bool:
		if word := strings.ToLower(text); slices.Contains([]string{"true", "yes", "on", "1"}, word) {
			return true, nil
		} else if slices.Contains([]string{"false", "no", "off", "0"}, word) {
			return false, nil
		}
		return nil, fmt.Errorf("%q is neither true nor false", text)
	case int:
		if n, err := strconv.ParseInt(text, 10, 32); err == nil && n > 0 {
			return n, nil
		}
		return nil, fmt.Errorf("%q is not a whole number from 1 to %d", text, math.MaxInt32)
	case float64:
		if ratio, err := strconv.ParseFloat(text, 64); err == nil && ratio >= 0 && ratio <= 1 {
			return ratio, nil
		}
		return nil, fmt.Errorf("%q is not a number from 0 to 1", text)
	case Duration:
		duration, err := ParseDuration(text)
		if err == nil && (duration == 0 && !hasOption(in.tag, "zero") || duration > maxDuration) {
			err = fmt.Errorf("must be above zero and at most %s", maxDuration)
		}
		return duration, err
	case Size:
		size, err := ParseSize(text)
		if err == nil && size == 0 {
			err = errors.New("must be above zero")
		}
		return size, err
	}
	return nil, fmt.Errorf("the type %s has no parser", to)
}

func (in input) parseText(text string) (string, error) {
	allowed := strings.Fields(in.tag.Get("oneof"))
	switch {
	case text == "":
	case hasOption(in.tag, "path") && in.isPastedKey(text):
		return "", errPastedKey
	case hasOption(in.tag, "path"):
		text = in.origin.locate(text)
	case len(allowed) > 0:
		i := slices.IndexFunc(allowed, func(s string) bool { return strings.EqualFold(s, text) })
		if i < 0 {
			return "", fmt.Errorf("%q is not one of %s", text, strings.Join(allowed, ", "))
		}
		text = allowed[i]
	}
	return text, nil
}
