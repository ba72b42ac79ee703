package sim

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/exchange/blob"
)

// content is a kind of payload. All have one length, so only a digest tells them apart.
type content string

const (
	clean     content = "clean"
	other     content = "other" // clean too
	infected  content = "virus"
	encrypted content = "crypt" // its scan fails
	novel     content = "novel" // clean until the scanner has learnt of it
)

// maxReceives is how often a report is tried before the queue drops it.
const maxReceives = 8

// scanner gives verdicts when asked, and queues them as reports.
type scanner struct {
	history *history

	mu      sync.Mutex
	learnt  bool
	reports []queuedReport
}

type queuedReport struct {
	exchange.Report
	receives int
}

func (s *scanner) learn() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.learnt = true
}

func (s *scanner) scan(body string) exchange.Verdict {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch kind, _, _ := strings.Cut(body, " "); {
	case content(kind) == infected, content(kind) == novel && s.learnt:
		return exchange.Verdict{Status: exchange.ThreatsFound, Reason: "Test.Virus"}
	case content(kind) == encrypted:
		return exchange.Verdict{Status: exchange.ScanFailed, Reason: "it is encrypted"}
	}
	h := s.history
	h.add(func(now moment) { h.clearances = append(h.clearances, clearance{now, digestOf(body)}) })
	return exchange.Verdict{Status: exchange.NoThreatsFound}
}

func (s *scanner) report(id exchange.MessageID, etag blob.ETag, body string) {
	verdict := s.scan(body)
	s.enqueue(queuedReport{Report: exchange.Report{ID: id, ETag: etag, Verdict: verdict, Result: string(verdict.Status)}})
}

func (s *scanner) enqueue(report queuedReport) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reports = append(s.reports, report)
}

func (s *scanner) queued() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.reports)
}

// take removes the report at a place in the queue.
func (s *scanner) take(place int) queuedReport {
	s.mu.Lock()
	defer s.mu.Unlock()
	report := s.reports[place]
	s.reports = slices.Delete(s.reports, place, place+1)
	return report
}

// apply hands a report to the hub, and puts it back unless the hub is done with it.
func (n *node) apply(report queuedReport) error {
	err := n.hub.Exchange.Apply(n.life, report.Report)
	finished := !n.stopped() && (err == nil || errors.Is(err, exchange.ErrReportVoid))
	if report.receives++; !finished && report.receives < maxReceives {
		n.world.scanner.enqueue(report)
	}
	return err
}

// applyReports tries each queued report once, oldest first.
func (n *node) applyReports() {
	for range n.world.scanner.queued() {
		_ = n.apply(n.world.scanner.take(0)) // it is queued again if it should be
	}
}
