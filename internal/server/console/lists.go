package console

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/admin/approval"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
)

const pageSize = 50

// list is one page of rows, with the filters that chose them.
type list[T any] struct {
	Rows []T
	admin.Paging
	Filters, Times []filter
	// Noun names one row.
	Noun string
	// fits, if set, says which actions are offered with a row.
	fits func(admin.RowAction, T) bool
	// Notes say which filters were left out, and Error why there are no rows.
	Notes []string
	Error string

	Count    string
	Filtered bool
	// Typed is a filter's text, which the search may know in another spelling.
	Typed string
	// Stopped is true if the search ended before the page was full.
	Stopped bool
	// Newest and Older are links, where there is such a page.
	Newest, Older string
	Bulk          *bulkBar
}

// spanNotes decides the one clash that the form's fields for time allow.
func (v *call) spanNotes() []string {
	if v.query("from") != "" && v.dropFilter("since") {
		return []string{"“From” takes the place of “Within”."}
	}
	return nil
}

// renderList shows a mistake in the filters beside their form, where it can be mended.
func renderList[T any](v *call, title string, view list[T], err error) error {
	p := page{Template: strings.ToLower(title), Title: title}
	if err != nil {
		refusal := v.problemOf(err)
		if refusal.Status != http.StatusBadRequest {
			return refusal.Because(nil) // it is logged already
		}
		p.Status, view.Error = refusal.Status, refusal.Detail
	}
	view.Times = v.timeFilters()
	for _, f := range view.Filters {
		if f.Type == "text" && f.Name != "caller" {
			view.Typed = cmp.Or(view.Typed, f.Value)
		}
	}
	filters := v.pinned(view.From)
	view.Filtered, view.Stopped = len(filters) > 0, view.Next != 0 && len(view.Rows) < pageSize
	view.Count = count(view.Total, view.Noun)
	if view.TotalAtLeast {
		view.Count = "At least " + view.Count
	}
	if v.query("before") != "" {
		view.Newest, view.Filtered = v.linkWith(p.Template, filters), true
	}
	if view.Next != 0 {
		older := v.pinned(view.From)
		older.Set("before", strconv.FormatInt(view.Next, 10))
		view.Older = v.linkWith(p.Template, older)
	}
	if view.fits != nil {
		view.Bulk = bulkBarOf(v, filters, allOf(view.Total, view.TotalAtLeast), view.Rows, view.fits)
	}
	return render(v, p, view)
}

func allOf(total int, atLeast bool) string {
	if atLeast {
		return "All that match"
	}
	return "All that match (" + number(total) + ")"
}

func (v *call) transactions() error {
	targets, err := v.reader.Targets(v.context())
	if err != nil {
		return err
	}
	var names []string
	for _, t := range targets {
		names = append(names, string(t.Name))
	}
	view := list[admin.Transaction]{Noun: "transaction", Notes: v.spanNotes(), Filters: []filter{
		v.choice("state", "State", "any state", "UNKNOWN", "FAILED", "PENDING", "RECEIVED", "SENT", "DONE"),
		v.labelledChoice("trouble", "Trouble", option{Label: "any or none"},
			option{Value: string(admin.NoRetry), Label: "Failed, no retry"}, option{Value: string(admin.StuckRoute), Label: "Stuck routes"},
			option{Value: string(admin.StuckPending), Label: "Stuck PENDING"}, option{Value: string(admin.Reversing), Label: "Being reversed"}),
		v.choice("target", "Target", "any target", names...), v.text("caller", "Caller"),
	}}
	for _, name := range v.reader.FieldNames("") {
		view.Filters = append(view.Filters, v.text(fieldPrefix+name, name))
	}
	query, err := v.transactionQuery()
	if err != nil {
		return renderList(v, "Transactions", view, err)
	}
	found, err := v.reader.Transactions(v.context(), query)
	view.Rows, view.Paging = found.Transactions, found.Paging
	// A list offers more than an item's page: the action's own page says which rows it leaves out, and why.
	view.fits = v.Hub.MayFit
	return renderList(v, "Transactions", view, err)
}

func (v *call) messages() error {
	view := list[admin.Message]{Noun: "inbound message", Notes: v.spanNotes()}
	if direction, _ := admin.ParseDirection(v.query("direction")); direction == exchange.Outbound {
		view.Noun = "outbound message"
		if status, seen := v.dropFilter("status"), v.dropFilter("seen"); status || seen {
			view.Notes = append(view.Notes, "Outbound messages are not scanned, so the filter by scan is left out.")
		}
	}
	if v.query("records") != "" {
		view.Noun = strings.Replace(view.Noun, "message", "record", 1)
		if v.dropFilter("seen") {
			view.Notes = append(view.Notes, "Kept records are not marked as seen, so that filter is left out.")
		}
	}
	view.Filters = []filter{
		v.choice("direction", "Direction", "inbound", "outbound"), v.text("partner", "Partner"), v.text("name", "Name"), v.text("reference", "Reference"),
		v.choice("door", "Door", "any door", admin.Texts(admin.Doors)...),
		v.choice("status", "Scan (inbound)", "any status", admin.Texts(admin.ScanStatuses)...),
		v.labelledChoice("seen", "Seen", option{Label: "or not"}, option{Value: "false", Label: "not yet"}),
		v.labelledChoice("records", "Show", option{Label: "messages"}, option{Value: "true", Label: "kept records"}),
	}
	query, err := v.messageQuery()
	if err != nil {
		return renderList(v, "Messages", view, err)
	}
	found, err := v.reader.Messages(v.context(), query)
	view.Rows, view.Paging = found.Messages, found.Paging
	view.fits = func(a admin.RowAction, m admin.Message) bool { return v.Hub.Fits(a, m) }
	return renderList(v, "Messages", view, err)
}

// auditRow is an entry with a link to its subject, if that has a page.
type auditRow struct {
	audit.Entry
	Link string
}

func (v *call) audit() error {
	view := list[auditRow]{Noun: "record", Notes: v.spanNotes(), Filters: []filter{v.text("subject", "Subject")}}
	part, err := v.listPage("subject")
	if err != nil {
		return renderList(v, "Audit", view, err)
	}
	found, err := v.reader.Audit(v.context(), admin.AuditQuery{Subject: v.name("subject"), Page: part})
	view.Rows, view.Paging = make([]auditRow, len(found.Entries)), found.Paging
	for i, entry := range found.Entries {
		view.Rows[i].Entry = entry
		switch kind, _, _ := strings.Cut(string(entry.Action), "."); {
		case kind == "message" || kind == "ledger" && entry.Action != audit.LedgerPurge:
			view.Rows[i].Link = v.itemLink(entry.Subject)
		case kind == "approval" && time.Since(entry.At) < approval.Retention:
			view.Rows[i].Link = v.approvalLink(approval.ID(entry.Subject))
		case kind == "account" || kind == "credential":
			view.Rows[i].Link = v.link("search", "q", entry.Subject)
		}
	}
	return renderList(v, "Audit", view, err)
}

func (v *call) targets() error {
	targets, err := v.reader.Targets(v.context())
	if err != nil {
		return err
	}
	return render(v, page{Template: "targets", Title: "Targets"}, targets)
}

type sinksView struct {
	Sinks []admin.Sink
	admin.ParkedList
	// Sink is the one whose parked events are listed, or empty for all.
	Sink, After string
	Bulk        *bulkBar
}

func (v *call) sinks() (err error) {
	if err := v.checkQuery("sink", "after"); err != nil {
		return err
	}
	view := sinksView{Sink: v.query("sink"), After: v.query("after")}
	if view.Sinks, err = v.reader.Sinks(v.context()); err != nil {
		return err
	}
	if view.ParkedList, err = v.reader.ParkedEvents(v.context(), admin.ParkedQuery{Sink: view.Sink, After: view.After, Size: pageSize}); err != nil {
		return err
	}
	view.Bulk = bulkBarOf(v, v.queryWithout("after"), allOf(view.Total, false), view.Parked, func(a admin.RowAction, _ outbox.Parked) bool { return a.OnParked() })
	return render(v, page{Template: "sinks", Title: "Sinks"}, view)
}
