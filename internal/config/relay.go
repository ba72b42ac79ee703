package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Relay holds the backends and the limits of the ledger.
type Relay struct {
	Retention Duration          `yaml:"retention" default:"7d"`
	MaxBody   Size              `yaml:"max_body" default:"1MiB"`
	MaxAnswer Size              `yaml:"max_answer" default:"1MiB"`
	Targets   map[string]Target `yaml:"targets"`
}

// LongestCall is how long the answer of the slowest target is awaited.
func (rel Relay) LongestCall() (longest time.Duration) {
	for _, target := range rel.Targets {
		longest = max(longest, target.Timeout.Std()+target.MaxProcessing.Std())
	}
	return longest
}

func (rel *Relay) derive(given origins) {
	for name, target := range rel.Targets {
		target.Name = name
		if target.Mount != "" {
			target.Mount = "/" + strings.Trim(target.Mount, "/")
		}
		if target.Lookup != nil {
			target.Lookup.derive(target)
		}
		if target.Reversal != nil {
			target.Reversal.Automatic = given.has(targetKey(name) + ".reversal.after")
		}
		rel.Targets[name] = target
	}
}

func targetKey(name string) string { return childKey("relay.targets", name) }

// maxStored is below the largest value that SQLite and PostgreSQL keep in a row.
const maxStored = 256 * MiB

var targetSyntax = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

func (rel Relay) check(r *report) {
	checkStored := func(key string, size Size) {
		if size > maxStored {
			r.refuse(key, "must be at most %s, since it is kept in the ledger", maxStored)
		}
	}
	checkStored("relay.max_body", rel.MaxBody)
	checkStored("relay.max_answer", rel.MaxAnswer)
	for _, name := range slices.Sorted(maps.Keys(rel.Targets)) {
		key := targetKey(name)
		rel.Targets[name].check(r, key)
		if !targetSyntax.MatchString(name) {
			r.refuse(key, "a target's name is up to 64 letters, digits and . _ -, and starts with a letter or digit")
		}
	}
}
