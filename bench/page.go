package main

import (
	"fmt"
	"os"
	"strings"
)

// The manual's page on performance has the benchmark's tables between these lines.
const (
	tablesBegin = "<!-- The benchmark writes from here. -->\n"
	tablesEnd   = "<!-- The benchmark writes up to here. -->\n"
)

// page is the text around the tables.
type page struct{ before, after string }

func readPage(path string) (page, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return page{}, err
	}
	before, rest, _ := strings.Cut(string(content), tablesBegin)
	_, after, found := strings.Cut(rest, tablesEnd)
	if !found {
		return page{}, fmt.Errorf("%s needs the line %q, and below it %q", path, tablesBegin, tablesEnd)
	}
	return page{before, after}, nil
}

// with returns the page with these results. The manual gives figures and ratios,
// and leaves targets and verdicts to the report.
func (p page) with(results []result, skipped []skip) []byte {
	var tables strings.Builder
	fmt.Fprintln(&tables, "| Work | Contender | Against | Ratio |\n|---|---|---|--:|")
	writeGoals(&tables, results, goal.ratioRow)
	fmt.Fprintln(&tables)
	writeFigures(&tables, results)
	writeSkipped(&tables, skipped)
	return []byte(p.before + tablesBegin + "\n" + tables.String() + "\n" + tablesEnd + p.after)
}
