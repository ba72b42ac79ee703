package console

import (
	"slices"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/exchange"
)

type overviewView struct {
	admin.Overview
	// Tiles show the troubles' counts, and Sections their first items.
	Tiles, Sections []trouble
	Parts           []part
	// Waiting counts the items that need a person, and Troubled the parts.
	Waiting, Troubled int
	AtLeast           bool
	Chart             chart
	Day               bool
	// Unrotated says why the encryption needs a rotation, if it does.
	Unrotated string
}

// trouble is one kind of item that needs a person.
type trouble struct {
	ID, Label, Note string
	Tone            tone
	// Link leads to the list of exactly what is counted.
	Link    string
	Count   int
	AtLeast bool
	Table   table
}

// part is a target, a sink or the scanner.
type part struct {
	Kind, Name, Link string
	Health           badge
}

func troubleOf[T any](summary admin.Summary[T], of admin.Kind, id, label string, t tone, link, note string) trouble {
	if summary.Count == 0 {
		t = plain
	}
	return trouble{id, label, note, t, link, summary.Count, summary.AtLeast, table{Of: of, Rows: summary.Items}}
}

func (v *call) troublesOf(o *admin.Overview) []trouble {
	return []trouble{
		troubleOf(o.Unknown, admin.OnTransaction, "unknown", "Unknown outcomes", warn, v.link("transactions", "state", "UNKNOWN"),
			"The backend may have executed these. Oldest first."),
		troubleOf(o.StuckPending, admin.OnTransaction, "stuck-pending", "Stuck PENDING", warn, v.link("transactions", "trouble", string(admin.StuckPending)),
			"The backend took these, and the hub does not learn its decision. Oldest first."),
		troubleOf(o.Failed, admin.OnTransaction, "failed", "Failed, no retry", bad, v.link("transactions", "trouble", string(admin.NoRetry)),
			"Not executed, and the hub will not send them by itself."),
		troubleOf(o.FailedScans, admin.OnMessage, "failed-scans", "Failed scans", warn, v.link("messages", "status", "SCAN_FAILED", "seen", "false"),
			"No verdict: rescan or release them, or mark them as seen."),
		troubleOf(o.Threats, admin.OnMessage, "threats", "Threats", bad, v.link("messages", "status", "THREATS_FOUND", "seen", "false"),
			"Blocked for good, and listed until they are marked as seen."),
		troubleOf(o.Unscanned, admin.OnMessage, "unscanned", "Never scanned", warn, v.link("messages", "status", "SCAN_PENDING"),
			"Scanning is off, so no verdict will come. They are not announced or routed until they are released."),
		troubleOf(o.WaitingFiles, admin.OnMessage, "waiting-files", "Files that wait", warn,
			v.link("messages", "status", string(exchange.Waiting), "to", time.Now().Add(-admin.WaitingTooLong).UTC().Format(time.RFC3339Nano)),
			"Not known to be whole, for over an hour: ask the partner, then release or erase them. Oldest first."),
		troubleOf(o.StuckRoutes, admin.OnTransaction, "stuck-routes", "Stuck routes", warn, v.link("transactions", "trouble", string(admin.StuckRoute)),
			"The message does not reach its backend, or the reply does not get out."),
		troubleOf(o.Parked, admin.OnEvent, "parked", "Parked events", warn, v.link("sinks")+"#parked",
			"Set aside, so that their sink could go on."),
	}
}

// accessTiles show only while they count something, since many hubs have neither accounts nor approvals.
func (v *call) accessTiles(o *admin.Overview) []trouble {
	return slices.DeleteFunc([]trouble{
		{Label: "Overdue partners", Tone: warn, Link: v.link("accounts", "state", string(admin.Overdue)), Count: o.Overdue.Count},
		{Label: "Expiring credentials", Tone: warn, Link: v.link("accounts", "state", string(admin.Expiring)), Count: o.Expiring.Count},
		{Label: "Waiting for approval", Tone: busy, Link: v.link("approvals"), Count: o.ApprovalsWaiting},
	}, func(t trouble) bool { return t.Count == 0 })
}

func (v *call) overview() error {
	o, err := v.reader.Overview(v.context())
	if err != nil {
		return err
	}
	view := overviewView{Overview: o, Day: v.query("traffic") == "24h", Sections: v.troublesOf(&o)}
	// Many hubs never meet these, so their tiles come last, and only when they count something.
	var rare []trouble
	for _, t := range view.Sections {
		if t.ID != "unscanned" && t.ID != "stuck-pending" && t.ID != "waiting-files" {
			view.Tiles = append(view.Tiles, t)
		} else if t.Count > 0 {
			rare = append(rare, t)
		}
	}
	view.Tiles = append(view.Tiles, rare...)
	view.Tiles = append(view.Tiles, v.accessTiles(&o)...)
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
	if view.Unrotated, err = v.adviseOnEncryption(); err != nil {
		return err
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
