package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// maxNamedUnfit bounds the rows that a Choice names as left out.
const maxNamedUnfit = 100

// Choice is what an action would work on. Choosing changes nothing.
type Choice[Item any] struct {
	// Rows, for a JobOrder, and Items describe the same things, oldest first.
	Rows  []job.Row
	Items []Item
	// LeftOut counts what the action does not fit, and Unfit names the first of them.
	LeftOut int
	Unfit   []Unfit
	// More is true if further rows may match.
	More bool
}

// Unfit is a row that an action leaves out.
type Unfit struct{ Subject, Why string }

// add takes a row unless there is a reason why not. It reports whether there was room.
func (c *Choice[Item]) add(row job.Row, item Item, whyNot string) bool {
	switch {
	case whyNot != "":
		c.leaveOut(row.Subject, whyNot)
	case len(c.Rows) == MaxJobRows:
		return false
	default:
		c.Rows, c.Items = append(c.Rows, row), append(c.Items, item)
	}
	return true
}

func (c *Choice[Item]) leaveOut(subject, why string) {
	if c.LeftOut++; len(c.Unfit) < maxNamedUnfit {
		c.Unfit = append(c.Unfit, Unfit{subject, why})
	}
}

// StatesOf returns the states of the transactions that an action can work on.
func StatesOf(action job.Action) []relay.State {
	switch action {
	case Resolve, SettleDone, SettleFailed:
		return []relay.State{relay.Unknown}
	case Reprocess:
		return []relay.State{relay.Failed}
	case Cancel:
		return []relay.State{relay.Failed, relay.Received}
	default:
		return nil
	}
}

// ChooseTransactions returns those matches of a query that are in a state for the action.
func (s *Service) ChooseTransactions(ctx context.Context, action job.Action, query TransactionQuery) (c Choice[Transaction], err error) {
	wide, err := s.entryFilters(query)
	if err != nil {
		return c, err
	}
	var filters []search.Entries
	for _, state := range StatesOf(action) {
		for _, filter := range wide {
			if filter.State == "" || filter.State == state {
				filter.State = state
				filters = append(filters, filter)
			}
		}
	}
	complete, err := s.entries(ctx, filters...).each(query.Page, func(e *relay.Entry) bool {
		whyNot := s.whyNotTransaction(action, e)
		if policy, _ := s.Ledger.Policy(e.Target); whyNot == "" && action == Reprocess && e.Attempts >= policy.MaxAttempts {
			whyNot = fmt.Sprintf("it has had %d attempts, which is max_attempts: choose it by itself to send it once more", e.Attempts)
		}
		return c.add(job.Row{Subject: string(e.GUID), Attempt: new(e.Attempts)}, s.TransactionOf(e), whyNot)
	})
	c.More = !complete
	return c, err
}

// PickTransactions returns the transactions of these Seqs that are still at the
// attempts given for them.
func (s *Service) PickTransactions(ctx context.Context, action job.Action, attempts map[int64]int) (c Choice[Transaction], err error) {
	gone := len(attempts)
	_, err = s.entries(ctx, search.Entries{Seqs: slices.AppendSeq([]int64{}, maps.Keys(attempts))}).each(Page{}, func(e *relay.Entry) bool {
		whyNot := s.whyNotTransaction(action, e)
		if gone--; whyNot == "" && e.Attempts != attempts[e.Seq] {
			whyNot = fmt.Sprintf("the list showed attempt %d, but the latest is attempt %d", attempts[e.Seq], e.Attempts)
		}
		return c.add(job.Row{Subject: string(e.GUID), Attempt: new(e.Attempts)}, s.TransactionOf(e), whyNot)
	})
	for range gone {
		c.leaveOut("", "it has been purged")
	}
	return c, err
}

// whyNotTransaction foresees the ledger's refusal, which has the last word.
func (s *Service) whyNotTransaction(action job.Action, e *relay.Entry) string {
	policy, unconfigured := s.Ledger.Policy(e.Target)
	switch {
	case !slices.Contains(StatesOf(action), e.State):
		return "it is " + string(e.State)
	case unconfigured != nil && (action == Resolve || action == Reprocess):
		return "its target is no longer configured"
	case action == Resolve && policy.LookupEvery == 0:
		return "its target has no lookup"
	case (action == Resolve || action == SettleFailed) && e.Now.Before(e.ResolveAfter):
		return "the backend can still execute it"
	default:
		return ""
	}
}

// FitsMessage reports whether an action can work on a message.
func (s *Service) FitsMessage(action job.Action, m *Message) bool {
	if m.Direction != exchange.Inbound {
		return false
	}
	switch action {
	case Rescan:
		return s.Scanner().CanRescan && m.ScanStatus != exchange.ThreatsFound
	case Release:
		return s.Exchange.Releasable(m.ScanStatus)
	case MarkSeen:
		return CanBeSeen(m.ScanStatus) && !m.Seen
	default:
		return false
	}
}

func (s *Service) addMessage(c *Choice[Message], action job.Action, m Message) bool {
	var whyNot string
	switch {
	case s.FitsMessage(action, &m):
	case action == MarkSeen && m.Seen:
		whyNot = "it is marked as seen already"
	case m.ScanStatus == "":
		whyNot = "it has no scan status"
	default:
		whyNot = "it is " + string(m.ScanStatus)
	}
	return c.add(job.Row{Subject: string(m.ID), ScanStatus: m.ScanStatus}, m, whyNot)
}

// ChooseMessages returns the matches of a query.
func (s *Service) ChooseMessages(ctx context.Context, action job.Action, query MessageQuery) (c Choice[Message], err error) {
	filter, err := query.filter()
	if err != nil {
		return c, err
	}
	// Without a status, these actions would pass over every clean message.
	statuses := []exchange.ScanStatus{filter.Status}
	if filter.Status == "" && filter.Direction == exchange.Inbound && action != Rescan {
		statuses = slices.DeleteFunc([]exchange.ScanStatus{exchange.ScanPending, exchange.ScanFailed, exchange.ThreatsFound}, func(status exchange.ScanStatus) bool {
			return !s.FitsMessage(action, &Message{Direction: exchange.Inbound, ScanStatus: status})
		})
	}
	// MES may have left rows of several partners under one id.
	chosen := map[exchange.MessageID]bool{}
	for _, filter.Status = range statuses {
		complete, err := s.messages(ctx, filter).each(query.Page, func(m *search.Message) bool {
			again := chosen[m.ID]
			chosen[m.ID] = true
			return again || s.addMessage(&c, action, listedMessage(m))
		})
		if err != nil {
			return c, err
		}
		c.More = c.More || !complete
	}
	return c, nil
}

// PickMessages returns the inbound messages of these ids.
func (s *Service) PickMessages(ctx context.Context, action job.Action, ids []exchange.MessageID) (c Choice[Message], err error) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		m, err := s.message(ctx, exchange.Inbound, id)
		switch {
		case err != nil:
			return c, err
		case m == nil:
			c.leaveOut(string(id), "it has expired")
		default:
			s.addMessage(&c, action, *m)
		}
	}
	return c, nil
}

func (s *Service) addParked(c *Choice[outbox.Parked], action job.Action, p outbox.Parked) {
	var whyNot string
	if action == RetryEvent && !s.Outbox.Configured(p.Sink) {
		whyNot = "the sink has left the config"
	}
	c.add(job.Row{Subject: string(p.Sink), Cursor: p.Event.Cursor}, p, whyNot)
}

// ChooseParked returns a sink's parked events, or those of all if sink is empty.
func (s *Service) ChooseParked(ctx context.Context, action job.Action, sink string) (c Choice[outbox.Parked], err error) {
	if err := checkText("sink", sink); err != nil {
		return c, err
	}
	parked, err := s.Store.ParkedList(ctx, outbox.ParkedFilter{Sink: outbox.SinkName(sink), Limit: MaxJobRows + 1})
	for _, p := range parked {
		s.addParked(&c, action, p)
	}
	c.More = len(parked) > MaxJobRows
	return c, err
}

// PickParked returns these events, where they are still parked.
func (s *Service) PickParked(ctx context.Context, action job.Action, refs []ParkedRef) (c Choice[outbox.Parked], err error) {
	for _, ref := range refs {
		if err := checkText("sink", string(ref.Sink)); err != nil {
			return c, err
		}
		next, err := s.Store.ParkedList(ctx, outbox.ParkedFilter{Sink: ref.Sink, After: ParkedRef{Sink: ref.Sink, Cursor: ref.Cursor - 1}, Limit: 1})
		switch {
		case err != nil:
			return c, err
		case len(next) == 0 || next[0].Event.Cursor != ref.Cursor:
			c.leaveOut(string(ref.Sink), "its event "+ref.Cursor.String()+" is no longer parked")
		default:
			s.addParked(&c, action, next[0])
		}
	}
	return c, nil
}
