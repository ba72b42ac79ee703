package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// section is a part of the manual's page on performance, which has its tables between two lines.
type section struct {
	begin, end string
	sftp       bool
}

// SFTP has tables of its own, so that it can be measured again by itself.
var sections = []section{
	{"<!-- The benchmark writes from here. -->\n", "<!-- The benchmark writes up to here. -->\n", false},
	{"<!-- The benchmark writes SFTP from here. -->\n", "<!-- The benchmark writes SFTP up to here. -->\n", true},
}

func (s section) has(n name) bool { return strings.Contains(n.work, "SFTP") == s.sftp }

// page is the text of that page.
type page string

// around returns the text around a section's tables.
func (p page) around(s section) (before, after string, found bool) {
	before, rest, _ := strings.Cut(string(p), s.begin)
	_, after, found = strings.Cut(rest, s.end)
	return before + s.begin, s.end + after, found
}

func readPage(path string) (page, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for _, s := range sections {
		if _, _, found := page(content).around(s); !found {
			return "", fmt.Errorf("%s needs the line %q, and below it %q", path, s.begin, s.end)
		}
	}
	return page(content), nil
}

// with returns the page with these results, and leaves a section alone in which nothing has run.
// The manual gives figures and ratios, and leaves targets and verdicts to the report.
func (p page) with(results []result, skipped []skip) page {
	for _, s := range sections {
		own := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return !s.has(r.name) })
		if len(own) == 0 {
			continue
		}
		var tables strings.Builder
		fmt.Fprintln(&tables, "| Work | Contender | Against | Ratio |\n|---|---|---|--:|")
		writeGoals(&tables, own, goal.ratioRow)
		fmt.Fprintln(&tables)
		writeFigures(&tables, own)
		writeSkipped(&tables, slices.DeleteFunc(slices.Clone(skipped), func(k skip) bool { return !s.has(k.name) }))
		before, after, _ := p.around(s)
		p = page(before + "\n" + tables.String() + "\n" + after)
	}
	return p
}
