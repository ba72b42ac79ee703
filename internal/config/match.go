package config

import (
	"bytes"
	"slices"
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
