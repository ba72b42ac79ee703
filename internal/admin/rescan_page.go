package admin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/exchange"
)

const (
	// rescanWidth is how many messages a page scans at once. It leaves the scanner room for new uploads.
	rescanWidth = 4
	// A page starts no further scan after rescanFor, so that it answers before a proxy gives up on it.
	rescanFor = 5 * time.Second
	// After haltAfter scans in a row without a verdict, the scanner counts as away.
	haltAfter = 20
)

// rescanOutcome is what became of one message.
type rescanOutcome struct {
	Rescanned
	skipped bool
	fault   error
}

// rescanPage scans the oldest messages of the span that follow its After.
func (v invocation) rescanPage(ctx context.Context, span rescanSpan) (Rescans, error) {
	if !v.Scanner().CanRescan {
		return Rescans{}, errNoScanner
	}
	found, err := v.Store.MessagesFind(ctx, search.Messages{Direction: exchange.Inbound},
		search.Page{From: span.From, To: span.To, OldestFirst: true, PastSeq: span.After, Limit: MaxPage, Read: readStep})
	if err != nil {
		return Rescans{}, err
	}
	outcomes, halt := v.rescanRows(ctx, found.Rows)
	page := v.sumUp(outcomes)
	page.From, page.To, page.Next = span.From, span.To, found.StoppedAt
	if done := len(outcomes); done < len(found.Rows) || done == MaxPage {
		page.Next = found.Rows[max(done, 1)-1].Seq
	}
	if page.Next == 0 && halt == nil {
		return page, nil
	}
	page.RestFrom = restFrom(span, found)
	if halt != nil {
		_, page.Halted = v.explain(halt)
		page.Next = 0
	}
	return page, nil
}

// restFrom returns a time before a page's rows and all that follow. Rows come by number,
// which follows their time only roughly, and a few that were renewed say nothing of the rest.
func restFrom(span rescanSpan, found search.Found[search.Message]) time.Time {
	if len(found.Rows) == 0 || len(found.Rows) < MaxPage && found.StoppedAt != 0 {
		return span.From
	}
	oldest := slices.MinFunc(found.Rows, func(a, b search.Message) int { return a.StoredAt.Compare(b.StoredAt) })
	return slices.MaxFunc([]time.Time{span.From, oldest.StoredAt.Add(-time.Minute)}, time.Time.Compare)
}

var errNoScanner = refused("no scanner can be asked: a rescan needs scan.clamd")

// rescanRows returns the outcomes of the first rows: of as many as it had time for, and
// of one at least, unless halt says why no more should be scanned.
func (v invocation) rescanRows(ctx context.Context, rows []search.Message) (outcomes []rescanOutcome, halt error) {
	var (
		scans  errgroup.Group
		faults faultRun
	)
	scans.SetLimit(rescanWidth)
	outcomes = make([]rescanOutcome, len(rows))
	started := 0
	for began := time.Now(); started < len(rows) && (started == 0 || time.Since(began) < rescanFor); started++ {
		if halt = cmp.Or(faults.tooLong(), v.mayGoOn(ctx)); halt != nil {
			break
		}
		row, outcome := &rows[started], &outcomes[started]
		scans.Go(func() error {
			*outcome = v.rescanRow(ctx, row)
			faults.note(outcome)
			return nil
		})
	}
	_ = scans.Wait() // the outcomes have the faults
	// Scans that time out are too slow to make a long run within one page.
	if halt == nil && started < len(rows) && faults.length >= rescanWidth && !faults.interrupted {
		halt = faults.latest
	}
	return outcomes[:started], halt
}

func (v invocation) mayGoOn(ctx context.Context) error {
	if v.jobs.stopping.Load() {
		return refused("the node is shutting down")
	}
	return cmp.Or(ctx.Err(), v.Allows(ctx, v.action))
}

func (v invocation) rescanRow(ctx context.Context, row *search.Message) rescanOutcome {
	outcome := rescanOutcome{Rescanned: Rescanned{Message: listedMessage(row)}}
	if !outcome.HasPayload() || outcome.Waits() {
		outcome.skipped = true
		return outcome
	}
	m, verdict, err := v.Exchange.Rescan(ctx, row.ID, v.intent)
	_, noPayload := errors.AsType[*exchange.RefusedError](err)
	switch {
	case noPayload || errors.Is(err, exchange.ErrNotFound) || errors.Is(err, exchange.ErrErased):
		outcome.skipped = true
	case err != nil:
		outcome.fault = err
	default:
		outcome.Rescanned = Rescanned{messageOf(&m, nil), verdict.Status, verdict.Reason}
	}
	return outcome
}

// faultRun counts the scans since the last that gave a verdict. It is safe for concurrent use.
type faultRun struct {
	mu     sync.Mutex
	length int
	latest error
	// interrupted means that some scan gave a verdict.
	interrupted bool
}

func (f *faultRun) note(outcome *rescanOutcome) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if outcome.fault != nil {
		f.length, f.latest = f.length+1, outcome.fault
	} else if !outcome.skipped {
		f.length, f.interrupted = 0, true
	}
}

// tooLong returns the latest fault of a run of haltAfter.
func (f *faultRun) tooLong() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.length < haltAfter {
		return nil
	}
	return f.latest
}

func (v invocation) sumUp(outcomes []rescanOutcome) Rescans {
	page := Rescans{Verdicts: map[exchange.ScanStatus]int{}, Threats: []Rescanned{}, Failed: []Rescanned{}, NoVerdict: []Unfit{}}
	for _, outcome := range outcomes {
		switch {
		case outcome.skipped:
			page.Skipped++
			continue
		case outcome.fault != nil:
			_, why := v.explain(outcome.fault)
			page.Faults, page.NoVerdict = page.Faults+1, append(page.NoVerdict, Unfit{string(outcome.ID), why})
			continue
		case outcome.Verdict == exchange.ThreatsFound:
			page.Threats = append(page.Threats, outcome.Rescanned)
		case outcome.Verdict == exchange.ScanFailed:
			page.Failed = append(page.Failed, outcome.Rescanned)
		}
		page.Verdicts[outcome.Verdict]++
	}
	return page
}
