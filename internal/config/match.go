package config

import (
	"bytes"
	"slices"
	"strings"
)

// Match recognises a backend's answer. It holds when any of its rules does, so an empty one never holds.
type Match []Rule

// Rule holds when every condition that it has does.
type Rule struct {
	Status       []int    `yaml:"status"`
	Codes        []string `yaml:"codes"`
	BodyContains string   `yaml:"body_contains" config:"verbatim"`
}

// Holds reports whether an answer meets the rule. code is the value of its code field, or empty.
// A rule without conditions never holds.
func (r Rule) Holds(status int, code string, body []byte) bool {
	return !r.empty() &&
		(len(r.Status) == 0 || slices.Contains(r.Status, status)) &&
		(len(r.Codes) == 0 || slices.Contains(r.Codes, code)) &&
		bytes.Contains(body, []byte(r.BodyContains))
}

func (r Rule) empty() bool {
	return len(r.Status) == 0 && len(r.Codes) == 0 && r.BodyContains == ""
}

// Codes returns the codes that the rules name.
func (m Match) Codes() []string {
	var codes []string
	for _, rule := range m {
		codes = append(codes, rule.Codes...)
	}
	return codes
}

// Names reports whether some rule names the code.
func (m Match) Names(code string) bool { return slices.Contains(m.Codes(), code) }

// NamesStatus reports whether some rule names the status.
func (m Match) NamesStatus(status int) bool {
	return slices.ContainsFunc(m, func(r Rule) bool { return slices.Contains(r.Status, status) })
}

func (m Match) check(r *report, key string, codeFields []string) {
	for i, rule := range m {
		key := itemKey(key, i)
		// A condition that is given but empty would silently widen the rule.
		r.checkNotEmptied(key+".status", len(rule.Status))
		r.checkNotEmptied(key+".codes", len(rule.Codes))
		r.checkNotEmptied(key+".body_contains", len(rule.BodyContains))
		for j, status := range rule.Status {
			if status < 200 || status > 599 {
				r.refuse(itemKey(key+".status", j), "%d is not an HTTP status from 200 to 599", status)
			}
		}
		if len(rule.Codes) > 0 && len(codeFields) == 0 {
			r.refuse(key+".codes", "needs a code_field that says where the code is")
		}
		if rule.empty() {
			r.refuse(key, "a rule needs status, codes or body_contains")
		}
	}
}

// covers reports whether some rule of m holds for every answer that other holds for.
func (m Match) covers(other Rule) bool {
	return slices.ContainsFunc(m, func(r Rule) bool {
		return !r.empty() && allows(r.Status, other.Status) && allows(r.Codes, other.Codes) &&
			strings.Contains(other.BodyContains, r.BodyContains)
	})
}

// coversAny reports whether m covers some rule of other.
func (m Match) coversAny(other Match) bool { return slices.ContainsFunc(other, m.covers) }

// allows reports whether the condition wide lets through all that narrow does. An empty one lets through anything.
func allows[T comparable](wide, narrow []T) bool {
	return len(wide) == 0 ||
		len(narrow) > 0 && !slices.ContainsFunc(narrow, func(v T) bool { return !slices.Contains(wide, v) })
}
