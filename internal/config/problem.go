package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/waybill/waybill/internal/lib/plaintext"
)

// maxProblems bounds the report on a file that is not a configuration at all.
const maxProblems = 50

// Problem is one reason why settings were refused, or draw a warning.
type Problem struct {
	Source  string // a file, a variable or a flag; empty for a default
	Line    int    // zero outside a file
	Key     string // such as relay.targets.bank.url or routes[0].path
	Message string
}

// String writes the problem on one line, as "source:line: key: message".
func (p Problem) String() string {
	source := p.Source
	if p.Line > 0 {
		source += ":" + strconv.Itoa(p.Line)
	}
	parts := slices.DeleteFunc([]string{source, p.Key, p.Message}, func(s string) bool { return s == "" })
	return strings.Map(func(r rune) rune {
		if plaintext.Legible(r) {
			return r
		}
		return unicode.ReplacementChar // keys are the user's text, and this goes to a terminal
	}, strings.Join(parts, ": "))
}

// Problems is the error that [Load] returns: everything that is wrong, in the order of the file.
type Problems []Problem

// Error writes one problem a line.
func (ps Problems) Error() string {
	var lines []string
	for _, p := range ps[:min(len(ps), maxProblems)] {
		lines = append(lines, p.String())
	}
	if more := len(ps) - maxProblems; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

// report collects the problems of one Load.
type report struct {
	given    origins
	refused  map[string]bool
	problems Problems
	warnings []Problem
	files    secretFiles
}

func newReport() *report {
	return &report{given: origins{}, refused: map[string]bool{}, files: secretFiles{contents: map[string]string{}}}
}

// refuse records a problem at the place where key was given. It records none if the key or a
// parent has one already, since the second would only follow from the first.
func (r *report) refuse(key, format string, args ...any) {
	for k := key; k != ""; k = parentKey(k) {
		if r.refused[k] {
			return
		}
	}
	r.refuseAt(r.given.of(key), key, format, args...)
}

func (r *report) refuseAt(at origin, key, format string, args ...any) {
	r.refused[key] = true
	r.problems = append(r.problems, Problem{at.source, at.line, key, r.files.hide(key, fmt.Sprintf(format, args...))})
}

// warn records a setting that is taken as it is, but looks like a mistake.
func (r *report) warn(key, format string, args ...any) {
	at := r.given.of(key)
	r.warnings = append(r.warnings, Problem{at.source, at.line, key, r.files.hide(key, fmt.Sprintf(format, args...))})
}

// excuse turns one problem of a key that is not in use into a warning.
func (r *report) excuse(key string, cause error) {
	if at := slices.IndexFunc(r.problems, func(p Problem) bool { return p.Key == key && p.Message == cause.Error() }); at >= 0 {
		r.warnings = append(r.warnings, r.problems[at])
		r.problems = slices.Delete(r.problems, at, at+1)
	}
}

func (r *report) sort() {
	for _, found := range [][]Problem{r.problems, r.warnings} {
		slices.SortStableFunc(found, func(a, b Problem) int { return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Key, b.Key)) })
	}
}

func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	// A warning about a list may be the cause of its item's refusal.
	for _, warning := range r.warnings {
		if r.refused[itemKey(warning.Key, 0)] {
			r.problems = append(r.problems, warning)
		}
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return r.problems
}

// origins holds the keys that were given, and where.
type origins map[string]origin

func (o origins) has(key string) bool {
	_, ok := o[key]
	return ok
}

// of returns where key was given or, if it is missing, where its nearest parent was.
func (o origins) of(key string) origin {
	for ; key != ""; key = parentKey(key) {
		if o.has(key) {
			return o[key]
		}
	}
	return origin{source: o[""].source}
}

// item returns the key of a list's item, or the list's own where one value stands for the list.
func (o origins) item(list string, i int) string {
	if key := itemKey(list, i); o.has(key) {
		return key
	}
	return list
}

func parentKey(key string) string { return key[:max(0, strings.LastIndexAny(key, ".["))] }

func childKey(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

func itemKey(list string, i int) string { return list + "[" + strconv.Itoa(i) + "]" }
