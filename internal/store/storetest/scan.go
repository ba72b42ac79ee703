package storetest

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/waybill/waybill/internal/exchange"
)

var scanChecks = checks{
	"BacklogCountsBlockedMessages": backlogCountsBlockedMessages,
	"PendingRowsAreDueAtOnce":      pendingRowsAreDueAtOnce,
	"ScansAreLeasedByPartner":      scansAreLeasedByPartner,
	"ScanLeasesBackOff":            scanLeasesBackOff,
	"ConcurrentScanLeasesDiffer":   concurrentScanLeasesDiffer,
	"ScanStepsCommitWithTheirRow":  scanStepsCommitWithTheirRow,
	"ScanStepsAreBounded":          scanStepsAreBounded,
	"OverdueScansArePaged":         overdueScansArePaged,
}

var pending = withStatus(exchange.ScanPending)

func (f *fixture) lease(limit int) (leased []exchange.MessageID) {
	f.Helper()
	for _, due := range must(f.store.ScansLease(f.ctx, "", limit))(f) {
		leased = append(leased, due.ID)
	}
	return leased
}

func backlogCountsBlockedMessages(f *fixture) {
	lists(f, "an empty backlog", must(f.store.MessagesBacklog(f.ctx))(f))
	for n, status := range []exchange.ScanStatus{exchange.ScanPending, exchange.ThreatsFound, exchange.NotScanned, exchange.NoThreatsFound, ""} {
		f.put(inbound(n, withStatus(status)))
	}
	f.put(inbound(10, pending, storedAt(f.now().Add(-long))))
	counts := func() map[exchange.ScanStatus]int {
		counts := map[exchange.ScanStatus]int{}
		for _, backlog := range must(f.store.MessagesBacklog(f.ctx))(f) {
			counts[backlog.Status] = backlog.Count
			equal(f, "an hour old", backlog.Oldest.Truncate(long) == long, backlog.Status == exchange.ScanPending)
		}
		return counts
	}
	equal(f, "counts", counts(), map[exchange.ScanStatus]int{exchange.ScanPending: 2, exchange.ThreatsFound: 1})
	f.put(inbound(11, withStatus(exchange.ScanFailed)))
	equal(f, "failed scans", counts()[exchange.ScanFailed], 1)
}

func pendingRowsAreDueAtOnce(f *fixture) {
	f.put(inbound(9))
	rows := map[int]*exchange.Message{}
	for _, n := range []int{3, 1, 2, 4} {
		rows[n] = f.put(inbound(n, pending))
		tick()
	}
	rewrite := func(n int, status exchange.ScanStatus) {
		rows[n].Status = status
		f.write(exchange.Write{Key: rows[n].Key(), Expect: firstVersion, Claim: claim(2), Message: rows[n], ExpectStatus: exchange.ScanPending})
	}
	rewrite(4, exchange.NoThreatsFound)
	lists(f, "the longest due", f.lease(1), id(3))
	lists(f, "the next", f.lease(2), ids(1, 2)...)
	rewrite(1, exchange.ScanPending)
	// On a slow machine the other leases may have run out by now.
	again := f.lease(many)
	f.holds("a rewritten row is due", slices.Contains(again, id(1)))
	f.holds("only pending rows are due", !slices.Contains(again, id(4)) && !slices.Contains(again, id(9)))
}

func scansAreLeasedByPartner(f *fixture) {
	// In byte order, which is not that of a language.
	partners := []exchange.PartnerID{"", "Zeta", "acme", "acme 2", "ärger"}
	var want []exchange.DueScan
	for n, partner := range partners {
		want = append(want, exchange.DueScan{Partner: partner, ID: id(n)})
	}
	for n, partner := range slices.Backward(partners) {
		f.put(inbound(n, pending, ofPartner(partner)))
	}
	lease := func(from exchange.PartnerID, limit int) []exchange.DueScan {
		return must(f.store.ScansLease(f.ctx, from, limit))(f)
	}
	lists(f, "after the last partner", lease(partners[4].Next(), many))
	lists(f, "after a partner", lease(partners[2].Next(), many), want[3:]...)
	lists(f, "from a partner on", lease(partners[2], 1), want[2])
	lists(f, "from the start", lease("", 2), want[:2]...)
}

func scanLeasesBackOff(f *fixture) {
	f.put(inbound(1, pending))
	start := f.now()
	for _, earliest := range []time.Duration{0, time.Second, 3 * time.Second} {
		f.eventually("the row is due", func() bool { return len(f.lease(1)) == 1 })
		f.holds("the lease before has run out", f.now().Sub(start) >= earliest)
	}
}

func concurrentScanLeasesDiffer(f *fixture) {
	const callers, each = 8, 5
	f.ok(errors.Join(together(callers*each, func(n int) error { return f.store.MessageWrite(f.ctx, creation(inbound(n, pending))) })...))
	leased := make([][]exchange.DueScan, callers)
	f.ok(errors.Join(together(callers, func(i int) (err error) {
		leased[i], err = f.store.ScansLease(f.ctx, "", each)
		return err
	})...))
	all := slices.Concat(leased...)
	slices.SortFunc(all, func(a, b exchange.DueScan) int { return cmp.Compare(a.ID, b.ID) })
	equal(f, "different rows", len(slices.Compact(all)), callers*each)
}

func scanStepsCommitWithTheirRow(f *fixture) {
	row, other := f.put(inbound(1, pending, storedAt(f.now().Add(-2*long)))), f.put(inbound(2, pending))
	start := f.now()
	void := exchange.ScanStep{Kind: exchange.StepVoid, Status: exchange.NoThreatsFound, Reason: awkward}
	verdict := exchange.ScanStep{Kind: exchange.StepVerdict, Status: exchange.ScanFailed, Reason: "too large", Applied: true}
	f.ok(f.store.ScanNote(f.ctx, row.Seq, void))
	row.Status = exchange.ScanFailed
	write := exchange.Write{Key: row.Key(), Expect: firstVersion, Claim: claim(2), Message: row, ExpectStatus: exchange.ScanPending, Step: &verdict}
	f.write(write)
	f.fails("a repeat", f.store.MessageWrite(f.ctx, write), exchange.ErrStale)

	steps := must(f.store.ScanSteps(f.ctx, row.Seq))(f)
	for i := range steps {
		f.since("At", steps[i].At, start)
		steps[i].At = time.Time{}
	}
	lists(f, "steps", steps, void, verdict)
	lists(f, "another row's steps", must(f.store.ScanSteps(f.ctx, other.Seq))(f))

	equal(f, "deleted", must(f.store.MessagesDelete(f.ctx, long, []exchange.Expiry{{Message: *row, Expect: 2}}))(f), 1)
	f.ok(f.store.ScanNote(f.ctx, row.Seq, void))
	lists(f, "an expired row's steps", must(f.store.ScanSteps(f.ctx, row.Seq))(f))
}

func scanStepsAreBounded(f *fixture) {
	row := f.put(inbound(1, pending))
	for n := range exchange.MaxScanSteps + 2 {
		f.ok(f.store.ScanNote(f.ctx, row.Seq, exchange.ScanStep{Kind: exchange.StepRescan, Reason: strconv.Itoa(n)}))
	}
	steps := must(f.store.ScanSteps(f.ctx, row.Seq))(f)
	equal(f, "steps", len(steps), exchange.MaxScanSteps)
	equal(f, "the oldest that is kept", steps[0].Reason, "2")
}

func overdueScansArePaged(f *fixture) {
	old := f.now().Add(-2 * long)
	f.put(inbound(1, pending))
	f.put(inbound(2, pending, storedAt(old)))
	f.put(inbound(3, withStatus(exchange.ScanFailed), storedAt(old)))
	f.put(inbound(4, pending, storedAt(old)))
	f.put(inbound(5, pending, storedAt(old.Add(-long))))
	idOf := func(row exchange.OverdueScan) exchange.MessageID { return row.ID }
	first := must(f.store.ScansOverdue(f.ctx, long, exchange.OverdueScan{}, 2))(f)
	lists(f, "the first page", pluck(first, idOf), ids(5, 2)...)
	lists(f, "the second", pluck(must(f.store.ScansOverdue(f.ctx, long, first[1], many))(f), idOf), id(4))
}
