package admin

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
	"github.com/waybill/waybill/internal/store/identity"
)

const (
	// summaryItems is how many items a Summary lists.
	summaryItems = 10
	// What the store keeps no count of is counted up to summaryCount items, among summaryRead rows.
	summaryCount = 1000
	summaryRead  = 10_000
)

// Overview is what needs a person, and how the hub's parts are doing.
type Overview struct {
	// Stopped is set while the hub refuses work because a store is not its own, or is behind.
	Stopped *identity.Stop `json:"stopped,omitempty"`

	// Unknown, Failed, StuckPending and StuckRoutes list the oldest first. Unknown includes
	// those that are being reversed. Failed leaves out what the hub will send again by itself.
	Unknown      Summary[Transaction] `json:"unknown"`
	Failed       Summary[Transaction] `json:"failed"`
	StuckPending Summary[Transaction] `json:"stuckPending"`
	StuckRoutes  Summary[Transaction] `json:"stuckRoutes"`
	// FailedScans and Threats list the newest first, and leave out what is marked as seen or erased.
	FailedScans Summary[Message] `json:"failedScans"`
	Threats     Summary[Message] `json:"threats"`
	// Unscanned are the pending messages while scanning is off, when no verdict will come.
	Unscanned Summary[Message] `json:"unscanned"`
	// WaitingFiles have been WAITING for longer than WaitingTooLong, and list the oldest first.
	WaitingFiles Summary[Message]       `json:"waitingFiles"`
	Parked       Summary[outbox.Parked] `json:"parked"`
	AccountTroubles
	// ApprovalsWaiting counts the actions that wait for a second person.
	ApprovalsWaiting int `json:"approvalsWaiting"`

	PendingScans Waiting  `json:"pendingScans"`
	Scanner      Scanner  `json:"scanner"`
	Targets      []Target `json:"targets"`
	Sinks        []Sink   `json:"sinks"`
	// Traffic covers the last hour.
	Traffic Traffic `json:"traffic"`
}

// Summary is one kind of trouble: how much there is, and its first few items.
type Summary[T any] struct {
	Count int `json:"count"`
	// AtLeast marks a count that stopped at a bound.
	AtLeast bool `json:"atLeast,omitempty"`
	Items   []T  `json:"items"`
}

// Waiting counts unfinished items of one kind.
type Waiting struct {
	Count         int     `json:"count"`
	OldestSeconds float64 `json:"oldestSeconds"`
}

// Overview reads a bounded number of rows, however many the hub holds.
func (r *Reader) Overview(ctx context.Context) (o Overview, err error) {
	o.Stopped = r.Control.Guard.Stop()
	if o.Targets, err = r.Targets(ctx); err != nil {
		return Overview{}, err
	}
	for _, add := range []func(context.Context, *Overview) error{r.addUnknown, r.addFailed, r.addStuckPending, r.addStuckRoutes, r.addScans, r.addWaitingFiles, r.addOutbox} {
		if err := add(ctx, &o); err != nil {
			return Overview{}, err
		}
	}
	if o.AccountTroubles, err = r.AccountTroubles(ctx, summaryItems); err != nil {
		return Overview{}, err
	}
	if o.ApprovalsWaiting, _, err = r.ApprovalsWaiting(ctx); err != nil {
		return Overview{}, err
	}
	o.Traffic, err = r.Traffic(ctx, time.Hour)
	return o, err
}

// summaryOf counts what a list with the same filter shows.
func summaryOf[Row, Item any](rows source[Row], oldestFirst bool, describe func(*Row) Item) (Summary[Item], error) {
	found, err := rows.find(search.Page{OldestFirst: oldestFirst, Limit: summaryItems, Count: summaryCount + 1, Read: summaryRead})
	return Summary[Item]{
		Count: max(min(found.Count, summaryCount), len(found.Rows)), AtLeast: found.Count > summaryCount || found.StoppedAt != 0,
		Items: mapped(found.Rows, describe),
	}, err
}

func (r *Reader) addUnknown(ctx context.Context, o *Overview) error {
	for _, target := range o.Targets {
		o.Unknown.Count += target.Unknown.Count
	}
	entries, err := r.Store.EntriesList(ctx, relay.Filter{State: relay.Unknown, OldestFirst: true, Limit: summaryItems})
	o.Unknown.Items = mapped(entries, r.TransactionOf)
	o.Unknown.Count = max(o.Unknown.Count, len(entries))
	return err
}

func (r *Reader) addFailed(ctx context.Context, o *Overview) error {
	o.Failed.Items = []Transaction{}
	for _, target := range o.Targets {
		if target.Failed.Count == 0 {
			continue
		}
		count, entries, err := r.Ledger.FailedForGood(ctx, target.Name, summaryItems)
		if err != nil {
			return err
		}
		summary := Summary[Transaction]{Count: count, Items: mapped(entries, r.TransactionOf)}
		// That count goes by attempts alone. Of the others, the schedule skips those that only their callers can send.
		if count < target.Failed.Count {
			filter := r.troubleFilters(NoRetry)[0]
			filter.Target = target.Name
			if found, err := summaryOf(r.entries(ctx, filter), true, r.TransactionOf); err != nil {
				return err
			} else if found.Count > count {
				summary = found
			}
		}
		addOldest(&o.Failed, summary)
	}
	return nil
}

// addStuckPending searches only the targets that have some, so that the healthy
// ones of another neither cost a read nor hide them.
func (r *Reader) addStuckPending(ctx context.Context, o *Overview) error {
	o.StuckPending.Items = []Transaction{}
	filter := r.troubleFilters(StuckPending)[0]
	for _, target := range o.Targets {
		if !target.HasStuckPending() {
			continue
		}
		filter.Target = target.Name
		summary, err := summaryOf(r.entries(ctx, filter), true, r.TransactionOf)
		if err != nil {
			return err
		}
		summary.Count = max(summary.Count, target.Denied) // which is exact, where the search may have stopped
		addOldest(&o.StuckPending, summary)
	}
	return nil
}

// addOldest adds a part to a summary, and keeps the oldest items of both.
func addOldest(all *Summary[Transaction], part Summary[Transaction]) {
	items := append(all.Items, part.Items...)
	slices.SortFunc(items, func(a, b Transaction) int { return cmp.Compare(a.Seq, b.Seq) })
	*all = Summary[Transaction]{all.Count + part.Count, all.AtLeast || part.AtLeast, items[:min(len(items), summaryItems)]}
}

// addStuckRoutes reads each filter apart, so that a backlog in one hides nothing of another.
func (r *Reader) addStuckRoutes(ctx context.Context, o *Overview) error {
	o.StuckRoutes.Items = []Transaction{}
	for _, filter := range r.troubleFilters(StuckRoute) {
		summary, err := summaryOf(r.entries(ctx, filter), true, r.TransactionOf)
		if err != nil {
			return err
		}
		addOldest(&o.StuckRoutes, summary)
	}
	return nil
}

func (r *Reader) addScans(ctx context.Context, o *Overview) error {
	o.Scanner = r.Scanner()
	for status, summary := range map[exchange.ScanStatus]*Summary[Message]{
		exchange.ScanFailed: &o.FailedScans, exchange.ThreatsFound: &o.Threats, exchange.ScanPending: &o.Unscanned,
	} {
		summary.Items = []Message{}
		if status == exchange.ScanPending && o.Scanner.Scanning {
			continue
		}
		found, err := summaryOf(r.messages(ctx, search.Messages{Direction: exchange.Inbound, Status: status, Unseen: canBeSeen(status)}), false, listedMessage)
		if err != nil {
			return err
		}
		*summary = found
	}
	backlog, err := r.Store.MessagesBacklog(ctx)
	for _, b := range backlog {
		if b.Status == exchange.ScanPending {
			o.PendingScans = Waiting{b.Count, b.Oldest.Seconds()}
		}
	}
	return err
}

func (r *Reader) addWaitingFiles(ctx context.Context, o *Overview) (err error) {
	waiting := r.messages(ctx, search.Messages{Direction: exchange.Inbound, Status: exchange.Waiting, OlderThan: WaitingTooLong})
	o.WaitingFiles, err = summaryOf(waiting, true, listedMessage)
	return err
}

func (r *Reader) addOutbox(ctx context.Context, o *Overview) error {
	status, err := r.OutboxStatus(ctx)
	o.Sinks, o.Parked.Items = status.Sinks, status.Parked[:min(len(status.Parked), summaryItems)]
	for _, sink := range o.Sinks {
		o.Parked.Count += sink.Parked
	}
	return err
}

// Scanner is how the malware gate looks from this node.
type Scanner struct {
	// Scanning is true while the gate waits for verdicts.
	Scanning  bool   `json:"scanning"`
	CanRescan bool   `json:"canRescan"`
	Fault     string `json:"fault,omitempty"`
	// GateOpen is true where messages are served without a verdict.
	GateOpen bool `json:"-"`
}

// Scanner asks no other part.
func (s *Service) Scanner() Scanner {
	return Scanner{s.Exchange.Scanning, s.Exchange.Scanner != nil, s.Exchange.ScanFault(), s.Exchange.GateOpen}
}
