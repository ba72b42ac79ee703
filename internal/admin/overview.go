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
	// pileItems is how many of a pile's items are listed.
	pileItems = 10
	// A pile that the store keeps no count of is counted up to pileCount items, among pileRead rows.
	pileCount = 1000
	pileRead  = 10_000
)

// Overview is what needs a person, and how the hub's parts are doing.
type Overview struct {
	// Stopped is set while the hub refuses work because a store is not its own, or is behind.
	Stopped *identity.Stop `json:"stopped,omitempty"`

	// Unknown, Failed and StuckRoutes list the oldest first. Failed leaves out
	// what the hub will send again by itself.
	Unknown     Pile[Transaction] `json:"unknown"`
	Failed      Pile[Transaction] `json:"failed"`
	StuckRoutes Pile[Transaction] `json:"stuckRoutes"`
	// FailedScans and Threats list the newest first, and leave out what is marked as seen.
	FailedScans Pile[Message] `json:"failedScans"`
	Threats     Pile[Message] `json:"threats"`
	// Unscanned are the pending messages while scanning is off, when no verdict will come.
	Unscanned Pile[Message]       `json:"unscanned"`
	Parked    Pile[outbox.Parked] `json:"parked"`

	PendingScans Waiting  `json:"pendingScans"`
	Scanner      Scanner  `json:"scanner"`
	Targets      []Target `json:"targets"`
	Sinks        []Sink   `json:"sinks"`
	// Traffic covers the last hour.
	Traffic Traffic `json:"traffic"`
}

// Pile is one kind of trouble: how much there is, and its first few items.
type Pile[T any] struct {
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
func (s *Service) Overview(ctx context.Context) (o Overview, err error) {
	o.Stopped = s.Control.Guard.Stop()
	if o.Targets, err = s.Targets(ctx); err != nil {
		return Overview{}, err
	}
	for _, add := range []func(context.Context, *Overview) error{s.addUnknown, s.addFailed, s.addStuckRoutes, s.addScans, s.addOutbox} {
		if err := add(ctx, &o); err != nil {
			return Overview{}, err
		}
	}
	o.Traffic, err = s.Traffic(ctx, time.Hour)
	return o, err
}

// pileOf counts what a list with the same filter shows.
func pileOf[Row, Item any](rows source[Row], oldestFirst bool, describe func(*Row) Item) (Pile[Item], error) {
	found, err := rows.find(search.Page{OldestFirst: oldestFirst, Limit: pileItems, Count: pileCount + 1, Read: pileRead})
	return Pile[Item]{
		Count: max(min(found.Count, pileCount), len(found.Rows)), AtLeast: found.Count > pileCount || found.StoppedAt != 0,
		Items: mapped(found.Rows, describe),
	}, err
}

func (s *Service) addUnknown(ctx context.Context, o *Overview) error {
	for _, target := range o.Targets {
		o.Unknown.Count += target.Unknown.Count
	}
	entries, err := s.Store.EntriesList(ctx, relay.Filter{State: relay.Unknown, OldestFirst: true, Limit: pileItems})
	o.Unknown.Items = mapped(entries, s.TransactionOf)
	o.Unknown.Count = max(o.Unknown.Count, len(entries))
	return err
}

func (s *Service) addFailed(ctx context.Context, o *Overview) error {
	var oldest []relay.Entry
	for _, target := range o.Targets {
		if target.Failed.Count == 0 {
			continue
		}
		count, entries, err := s.Ledger.FailedForGood(ctx, target.Name, pileItems)
		if err != nil {
			return err
		}
		o.Failed.Count, oldest = o.Failed.Count+count, append(oldest, entries...)
	}
	slices.SortFunc(oldest, func(a, b relay.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	o.Failed.Items = mapped(oldest[:min(len(oldest), pileItems)], s.TransactionOf)
	return nil
}

// addStuckRoutes reads each filter apart, so that a backlog in one hides nothing of another.
func (s *Service) addStuckRoutes(ctx context.Context, o *Overview) error {
	all := Pile[Transaction]{Items: []Transaction{}}
	for _, filter := range s.troubleFilters(StuckRoute) {
		pile, err := pileOf(s.entries(ctx, filter), true, s.TransactionOf)
		if err != nil {
			return err
		}
		all.Count, all.AtLeast, all.Items = all.Count+pile.Count, all.AtLeast || pile.AtLeast, append(all.Items, pile.Items...)
	}
	slices.SortFunc(all.Items, func(a, b Transaction) int { return cmp.Compare(a.Seq, b.Seq) })
	all.Items = all.Items[:min(len(all.Items), pileItems)]
	o.StuckRoutes = all
	return nil
}

func (s *Service) addScans(ctx context.Context, o *Overview) error {
	o.Scanner = s.Scanner()
	for status, pile := range map[exchange.ScanStatus]*Pile[Message]{
		exchange.ScanFailed: &o.FailedScans, exchange.ThreatsFound: &o.Threats, exchange.ScanPending: &o.Unscanned,
	} {
		if *pile = (Pile[Message]{Items: []Message{}}); status == exchange.ScanPending && o.Scanner.Scanning {
			continue
		}
		found, err := pileOf(s.messages(ctx, search.Messages{Direction: exchange.Inbound, Status: status, Unseen: CanBeSeen(status)}), false, listedMessage)
		if err != nil {
			return err
		}
		*pile = found
	}
	backlog, err := s.Store.MessagesBacklog(ctx)
	for _, b := range backlog {
		if b.Status == exchange.ScanPending {
			o.PendingScans = Waiting{b.Count, b.Oldest.Seconds()}
		}
	}
	return err
}

func (s *Service) addOutbox(ctx context.Context, o *Overview) error {
	status, err := s.OutboxStatus(ctx)
	o.Sinks, o.Parked.Items = status.Sinks, status.Parked[:min(len(status.Parked), pileItems)]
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
}

// Scanner asks no other part.
func (s *Service) Scanner() Scanner {
	return Scanner{s.Exchange.Scanning, s.Exchange.Scanner != nil, s.Exchange.ScanFault()}
}
