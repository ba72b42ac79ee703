package admin

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/config"
	"github.com/waybill/waybill/internal/exchange"
)

// maxNamedRescans bounds each list of messages in the result of an approval.
const maxNamedRescans = 100

// RescanSpan scans the inbound messages of a span of time again, a page at each
// request. An approval holds the span and not its rows, so it has no bound on their number.
var RescanSpan = defineApprovable(Action{
	Name: "rescan-span", Path: "/messages/rescan", Audit: Rescan.Audit, Past: Rescan.Past, Approve: Rescan.Approve,
}, (*RescanRequest).check, func(ctx context.Context, v invocation, span rescanSpan) (Rescans, error) {
	return v.rescanPage(ctx, span)
}, approvable[rescanSpan, rescanSpan]{pin: pinRescans, run: runPinnedRescans})

// RescanRequest asks for one page of RescanSpan.
type RescanRequest struct {
	// Since, such as "2d", or From says where the span begins, and To where it ends: by default now.
	Since string `json:"since,omitempty"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
	// After is the Next of the previous page, and goes with that page's From and To.
	After int64 `json:"after,omitempty,string"`
	WithReason
}

// rescanSpan is a RescanRequest with both its ends fixed. Its JSON is a stored format.
type rescanSpan struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	After int64     `json:"after,omitempty"`
}

func (r *RescanRequest) check(badReason error) (rescanSpan, error) {
	since, err := config.ParseDuration(cmp.Or(r.Since, "0s"))
	if err != nil {
		return rescanSpan{}, invalid("since: %v", err)
	}
	from, badFrom := ParseTime("from", r.From)
	to, badTo := ParseTime("to", r.To)
	if err := cmp.Or(badReason, badFrom, badTo); err != nil {
		return rescanSpan{}, err
	}
	if since == 0 && from.IsZero() {
		return rescanSpan{}, invalid("say where the span begins: with since, which must be above zero, or with from")
	}
	// The span ends now at the latest, or a steady flow of uploads would never let it end.
	if now := time.Now().UTC().Truncate(time.Microsecond); to.IsZero() || to.After(now) {
		to = now
	}
	page, err := Page{Since: since.Std(), From: from, To: to}.span()
	return rescanSpan{page.From, page.To, r.After}, err
}

// Rescans is what became of the messages of one page, or of several.
type Rescans struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Verdicts counts the scanner's verdicts, each of which may have left its message as it was.
	Verdicts map[exchange.ScanStatus]int `json:"verdicts"`
	// Threats and Failed have the messages of those two verdicts.
	Threats []Rescanned `json:"threats"`
	Failed  []Rescanned `json:"failed"`
	// Skipped counts those that are erased, have expired or are WAITING.
	Skipped int `json:"skipped"`
	// Faults counts the scans that met a fault, and NoVerdict has their messages.
	Faults    int     `json:"faults"`
	NoVerdict []Unfit `json:"noVerdict"`
	// Halted says why the span was given up. Otherwise Next is set while there are more pages.
	Halted string `json:"halted,omitempty"`
	Next   int64  `json:"next,omitempty,string"`
	// RestFrom is where a new span would take this one up, while some of it is left.
	RestFrom time.Time `json:"restFrom,omitzero"`
}

// Add takes in the next page. The zero Rescans takes the first.
func (r *Rescans) Add(page Rescans) {
	for verdict, n := range r.Verdicts {
		page.Verdicts[verdict] += n
	}
	if r.Verdicts != nil {
		page.Threats, page.Failed = append(r.Threats, page.Threats...), append(r.Failed, page.Failed...)
		page.NoVerdict = append(r.NoVerdict, page.NoVerdict...)
	}
	page.Skipped, page.Faults = r.Skipped+page.Skipped, r.Faults+page.Faults
	*r = page
}

// Counts says in a sentence how many messages got each verdict.
func (r *Rescans) Counts() string {
	return fmt.Sprintf("%d %s, %d %s, %d %s; %d without a verdict, %d skipped.",
		r.Verdicts[exchange.NoThreatsFound], exchange.NoThreatsFound, r.Verdicts[exchange.ThreatsFound], exchange.ThreatsFound,
		r.Verdicts[exchange.ScanFailed], exchange.ScanFailed, r.Faults, r.Skipped)
}

func pinRescans(ctx context.Context, v invocation, span rescanSpan) (pinned[rescanSpan], error) {
	if !v.Scanner().CanRescan {
		return pinned[rescanSpan]{}, errNoScanner
	}
	found, err := v.Store.MessagesFind(ctx, search.Messages{Direction: exchange.Inbound},
		search.Page{From: span.From, To: span.To, OldestFirst: true, PastSeq: span.After, Count: MaxTotal, Read: readStep})
	count := onlyIf(found.Count == MaxTotal || found.StoppedAt != 0, "at least ") + strconv.Itoa(found.Count)
	return pinned[rescanSpan]{value: span, Shown: Shown{
		Summary: "Rescan the inbound messages since " + TimeText(span.From),
		Effect:  "Each inbound message of the span that has a payload is scanned again. A clean verdict lets a message through, also to its route; a threat blocks it for good.",
		Facts:   []Fact{{Name: "From", Text: TimeText(span.From)}, {Name: "To", Text: TimeText(span.To)}, {Name: "Messages", Text: count}},
	}}, err
}

// runPinnedRescans goes through all pages. If it cannot, its error says how far it has come.
func runPinnedRescans(ctx context.Context, v invocation, span rescanSpan) (string, error) {
	all := Rescans{RestFrom: span.From}
	for {
		page, err := v.rescanPage(ctx, span)
		if err != nil {
			_, all.Halted = v.explain(err)
		} else {
			all.Add(page)
		}
		all.Threats, all.Failed, all.NoVerdict = firstNamed(all.Threats), nil, firstNamed(all.NoVerdict)
		rest := " The rest begins at " + TimeText(all.RestFrom) + "."
		switch {
		case all.Halted != "":
			return "", &unfinishedError{fmt.Sprintf("it has stopped, since %s. So far: %s%s", all.Halted, all.inWords(), rest)}
		case all.Next != 0:
			v.progress("So far: " + all.Counts() + rest)
			span.After = all.Next
		case all.Faults > 0:
			return "", &unfinishedError{"some scans gave no verdict: " + all.inWords()}
		default:
			return all.inWords(), nil
		}
	}
}

func firstNamed[T any](items []T) []T { return items[:min(len(items), maxNamedRescans)] }

func (r *Rescans) inWords() string {
	named := func(what string, count int, ids []string) string {
		return onlyIf(count > 0, " "+what+": "+strings.Join(ids, ", ")+onlyIf(count > len(ids), fmt.Sprintf(" and %d more", count-len(ids)))+".")
	}
	return r.Counts() +
		named("Threats", r.Verdicts[exchange.ThreatsFound], mapped(r.Threats, func(m *Rescanned) string { return string(m.ID) })) +
		named("Without a verdict", r.Faults, mapped(r.NoVerdict, func(u *Unfit) string { return u.Subject }))
}
