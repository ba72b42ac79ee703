package console

import (
	"time"

	"github.com/waybill/waybill/internal/admin"
)

type overviewView struct {
	admin.Overview
	Tiles []tile
	// Lists has the link to each summary's whole list.
	Lists map[string]string
	Parts []part
	// Waiting counts the items that need a person, and Troubled the parts.
	Waiting, Troubled int
	AtLeast           bool
	Chart             chart
	Day               bool
}

// tile is the head count of one summary.
type tile struct {
	Label, Link string
	Count       int
	AtLeast     bool
	Tone        tone
}

// part is a target, a sink or the scanner.
type part struct {
	Kind, Name, Link string
	Health           badge
}

// tileOf takes the link to the list of exactly what the summary counts.
func tileOf[T any](summary admin.Summary[T], label string, t tone, list string) tile {
	if summary.Count == 0 {
		t = plain
	}
	return tile{label, list, summary.Count, summary.AtLeast, t}
}

func (v *call) overview() error {
	o, err := v.reader.Overview(v.context())
	if err != nil {
		return err
	}
	view := overviewView{Overview: o, Day: v.query("traffic") == "24h", Lists: map[string]string{
		"unknown":     v.link("transactions", "state", "UNKNOWN"),
		"failed":      v.link("transactions", "trouble", string(admin.NoRetry)),
		"failedScans": v.link("messages", "status", "SCAN_FAILED", "seen", "false"),
		"threats":     v.link("messages", "status", "THREATS_FOUND", "seen", "false"),
		"stuckRoutes": v.link("transactions", "trouble", string(admin.StuckRoute)),
		"parked":      v.link("sinks") + "#parked",
		"unscanned":   v.link("messages", "status", "SCAN_PENDING"),
	}}
	view.Tiles = []tile{
		tileOf(o.Unknown, "Unknown outcomes", warn, view.Lists["unknown"]),
		tileOf(o.Failed, "Failed, no retry", bad, view.Lists["failed"]),
		tileOf(o.FailedScans, "Failed scans", warn, view.Lists["failedScans"]),
		tileOf(o.Threats, "Threats", bad, view.Lists["threats"]),
		tileOf(o.StuckRoutes, "Stuck routes", warn, view.Lists["stuckRoutes"]),
		tileOf(o.Parked, "Parked events", warn, view.Lists["parked"]),
	}
	if o.Unscanned.Count > 0 {
		view.Tiles = append(view.Tiles, tileOf(o.Unscanned, "Never scanned", warn, view.Lists["unscanned"]))
	}
	for _, t := range view.Tiles {
		view.Waiting, view.AtLeast = view.Waiting+t.Count, view.AtLeast || t.AtLeast
	}
	var troubled, well []part
	for _, p := range v.partsOf(&o) {
		if p.Health.troubled() {
			troubled = append(troubled, p)
		} else {
			well = append(well, p)
		}
	}
	view.Parts, view.Troubled = append(troubled, well...), len(troubled)
	if view.Day {
		if o.Traffic, err = v.reader.Traffic(v.context(), 24*time.Hour); err != nil {
			return err
		}
	}
	view.Chart = chartOf(o.Traffic)
	title := "Overview"
	if view.Waiting > 0 {
		title = "(" + number(view.Waiting) + ") " + title
	}
	return render(v, page{Template: "overview", Title: title}, view)
}

func (v *call) partsOf(o *admin.Overview) (parts []part) {
	for _, t := range o.Targets {
		parts = append(parts, part{"Target", string(t.Name), v.link("targets"), targetHealth(t)})
	}
	for _, s := range o.Sinks {
		parts = append(parts, part{"Sink", string(s.Name), v.link("sinks"), sinkHealth(s)})
	}
	return append(parts, part{"Gate", "Malware scan", v.link("messages", "status", "SCAN_PENDING"), scannerHealth(o.Scanner, o.PendingScans)})
}
