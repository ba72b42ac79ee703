package main

import (
	"fmt"
	"io"
	"slices"
)

// figure is one of a sample's numbers.
type figure func(sample) float64

func rate(s sample) float64      { return s.rate }
func p50(s sample) float64       { return s.p50.Seconds() * 1e3 }
func p99(s sample) float64       { return s.p99.Seconds() * 1e3 }
func cpu(s sample) float64       { return s.cpu.Seconds() * 1e6 }
func megabytes(s sample) float64 { return s.memory / 1e6 }

func (r result) sorted(of figure) []float64 {
	values := make([]float64, len(r.samples))
	for i, s := range r.samples {
		values[i] = of(s)
	}
	slices.Sort(values)
	return values
}

func (r result) median(of figure) float64 {
	values := r.sorted(of)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// goal compares a median with that of another trial, or with a fixed number.
type goal struct {
	of, against name
	figure      figure
	reach, aim  float64
}

func goals() []goal {
	limit := name{newGUIDs, proxy}
	all := []goal{
		{name{newGUIDs, waybillOn(sqlite)}, limit, rate, 0.5, 0.8},
		{name{newGUIDs, waybillOn(sqlite)}, name{newGUIDs, textbookOn(sqlite)}, rate, 3, 3},
		{name{newGUIDs, waybillOn(postgres)}, name{newGUIDs, textbookOn(postgres)}, rate, 1.3, 2},
		{name{emptyPolls, waybillOn(sqlite)}, name{emptyPolls, bareHandler}, rate, 0.4, 0.8},
		{name{emptyPolls, waybillOn(postgres)}, name{emptyPolls, bareHandler}, rate, 0.15, 0.8},
		{name{smallUploads, waybillOn(postgres)}, name{smallUploads, plainPuts}, rate, 0.7, 0.9},
		{name{largeUpload, waybillOn(sqlite)}, name{largeUpload, bareHandler}, rate, 0.6, 0.9},
		{name{largeDownload, waybillOn(sqlite)}, name{largeDownload, bareHandler}, rate, 0.6, 0.9},
		{name{largeDownload, encryptedOn(sqlite)}, name{largeDownload, waybillOn(sqlite)}, rate, 0.7, 0.9},
		{name{parallelUpload, waybillOn(sqlite)}, name{}, megabytes, 250, 120},
		{name{sftpParallelUpload, waybillOn(sqlite)}, name{}, megabytes, 150, 120},
	}
	for _, with := range []cipher{aesGCM, clientsChoice} {
		for _, work := range []string{sftpUpload, sftpDownload} {
			all = append(all, goal{name{work, with.contender(waybillOn(sqlite))}, name{work, with.contender(openSSH)}, rate, 0.7, 1})
		}
	}
	for _, db := range databases {
		all = append(all,
			goal{name{newGUIDs, waybillOn(db)}, name{newGUIDs, releasedOn(db)}, rate, 0.9, 1},
			goal{name{newGUIDs, waybillOn(db)}, name{newGUIDs, dbosOn(db)}, rate, 5, 15},
			goal{name{newGUIDs, encryptedOn(db)}, name{newGUIDs, waybillOn(db)}, rate, 0.85, 0.95},
			goal{name{newGUIDs, indexedOn(db)}, name{newGUIDs, waybillOn(db)}, rate, 0.75, 0.9},
			goal{name{replays, waybillOn(db)}, limit, rate, 1, 2},
			// A replay does the least beside signing in. Rounds of one contender differ by more than a twentieth.
			goal{name{replays, withKeyOn(db)}, name{replays, waybillOn(db)}, rate, 0.95, 1},
			goal{name{oneConnection, waybillOn(db)}, name{oneConnection, textbookOn(db)}, p50, 1.2, 1},
			goal{name{growingLedger, withMany(db)}, name{growingLedger, withFew(db)}, rate, 0.7, 0.9},
			goal{name{growingLedger, whilePurging(db)}, name{growingLedger, withFew(db)}, rate, 0.7, 0.9},
			goal{name{growingMessages, withMany(db)}, name{growingMessages, withFew(db)}, rate, 0.7, 0.9},
			goal{name{waitingPolls, waybillOn(db)}, name{}, megabytes, 250, 120},
			goal{name{sftpSmallFiles, waybillOn(db)}, name{sftpSmallFiles, openSSH}, rate, 0.5, 1},
			// A listing's rate is in files, so it stays the same if the time is in proportion to what is listed.
			goal{name{listing, longList(db)}, name{listing, shortList(db)}, rate, 0.7, 0.9},
			goal{name{listing, amongConfirmed(db)}, name{listing, fewAlone(db)}, rate, 0.7, 0.9},
		)
	}
	return all
}

// measured returns the goal's figure, as a ratio if the goal compares two trials.
// It reports false if one of them did not run.
func (g goal) measured(results map[name]result) (float64, bool) {
	of, ran := results[g.of]
	against, compared := results[g.against]
	switch {
	case ran && compared:
		return of.median(g.figure) / against.median(g.figure), true
	case ran && !g.compares():
		return of.median(g.figure), true
	}
	return 0, false
}

func (g goal) compares() bool { return g.against != name{} }

// row words a goal with its verdict as a line of a table, or returns "" if its trials did not run.
func (g goal) row(results map[name]result) string {
	value, ran := g.measured(results)
	if !ran {
		return ""
	}
	format := "%.0f MB"
	if g.compares() {
		format = "%.2f×"
	}
	sign, meets := "≥", func(bound float64) bool { return value >= bound }
	if g.aim < g.reach {
		sign, meets = "≤", func(bound float64) bool { return value <= bound }
	}
	verdict := "**missed**"
	if meets(g.aim) {
		verdict = "aim"
	} else if meets(g.reach) {
		verdict = "target"
	}
	return fmt.Sprintf("| %s | %s | %s | "+format+" | %s "+format+" | "+format+" | %s |\n",
		g.of.work, g.of.contender, g.against.contender, value, sign, g.reach, g.aim, verdict)
}

// ratioRow words only the ratio that a goal is about, or returns "" if there is none.
func (g goal) ratioRow(results map[name]result) string {
	ratio, ran := g.measured(results)
	if !ran || !g.compares() {
		return ""
	}
	return fmt.Sprintf("| %s | %s | %s | %.2f× |\n", g.of.work, g.of.contender, g.against.contender, ratio)
}

// report writes the results, and how they compare with the goals, as Markdown tables.
func report(out io.Writer, results []result) {
	writeFigures(out, results)
	fmt.Fprintln(out, "\n| Work | Contender | Against | Result | Target | Aim | Meets |\n|---|---|---|--:|--:|--:|---|")
	writeGoals(out, results, goal.row)
}

func writeFigures(out io.Writer, results []result) {
	fmt.Fprintln(out, "| Work | Contender | Per second | Slowest to fastest round | p50, ms | p99, ms | CPU, µs | Peak MB |\n|---|---|--:|--:|--:|--:|--:|--:|")
	for _, r := range results {
		rates := r.sorted(rate)
		spread := ""
		if rates[0] > 0 {
			spread = number(rates[0]) + " to " + number(rates[len(rates)-1])
		}
		fmt.Fprintf(out, "| %s | %s | %s | %s | %s | %s | %s | %s |\n", r.work, r.contender,
			number(r.median(rate)), spread, number(r.median(p50)), number(r.median(p99)), number(r.median(cpu)), number(r.median(megabytes)))
	}
}

func writeSkipped(out io.Writer, skipped []skip) {
	if len(skipped) > 0 {
		fmt.Fprintln(out, "\n| Skipped | Contender | Needs |\n|---|---|---|")
	}
	for _, s := range skipped {
		fmt.Fprintf(out, "| %s | %s | `%s` |\n", s.work, s.contender, s.program)
	}
}

// writeGoals writes a row for each goal, in the order of the results.
func writeGoals(out io.Writer, results []result, row func(goal, map[name]result) string) {
	byName := map[name]result{}
	for _, r := range results {
		byName[r.name] = r
	}
	all := goals()
	for _, r := range results {
		for _, g := range all {
			if g.of == r.name {
				fmt.Fprint(out, row(g, byName))
			}
		}
	}
}

// number keeps about three digits, and leaves out what was not measured.
func number(value float64) string {
	switch {
	case value == 0:
		return ""
	case value < 10:
		return fmt.Sprintf("%.2f", value)
	case value < 999.5:
		return fmt.Sprintf("%.0f", value)
	}
	whole := int(value/10+0.5) * 10
	text := fmt.Sprintf("%03d", whole%1000)
	for whole /= 1000; whole >= 1000; whole /= 1000 {
		text = fmt.Sprintf("%03d,%s", whole%1000, text)
	}
	return fmt.Sprint(whole, ",", text)
}
