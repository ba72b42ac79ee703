package admin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/waybill/waybill/internal/admin/job"
	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

// maxNamedUnfit bounds the rows that a Choice names as left out.
const maxNamedUnfit = 100

// Choice is what an action would work on. Choosing changes nothing.
type Choice struct {
	// Rows, for a JobRequest, come oldest first. One of the next three describes them.
	Rows         []job.Row
	Transactions []Transaction
	Messages     []Message
	Parked       []Parked
	// LeftOut counts what the action does not fit, and Unfit names the first of them.
	LeftOut int
	Unfit   []Unfit
	// More is true if further rows may match. RestFrom is the time at which they begin.
	// It is set where a row may still match after its action, since the same choice
	// again would then never get further.
	More     bool
	RestFrom time.Time
}

// Unfit is a row that an action leaves out.
type Unfit struct {
	Subject string `json:"subject"`
	Why     string `json:"why"`
}

// take adds an item to the choice and to its list, unless there is a reason why not.
// It reports whether there was room.
func take[T Item](r *Reader, c *Choice, list *[]T, action RowAction, item T, whyNot string) bool {
	switch row, _ := item.fit(r.service, action); {
	case whyNot != "":
		c.leaveOut(row.Subject, whyNot)
	case len(c.Rows) == MaxJobRows:
		return false
	default:
		c.Rows, *list = append(c.Rows, row), append(*list, item)
	}
	return true
}

func (c *Choice) leaveOut(subject, why string) {
	c.LeftOut++
	if len(c.Unfit) < maxNamedUnfit {
		c.Unfit = append(c.Unfit, Unfit{subject, why})
	}
}

// ChooseTransactions returns those matches of a query that are in a state for the action.
func (r *Reader) ChooseTransactions(ctx context.Context, action RowAction, query TransactionQuery) (Choice, error) {
	return r.chooseTransactions(ctx, action, query, selection{LedgerRequest: &LedgerRequest{}})
}

// chooseTransactions also heeds what a command can ask beside the query.
func (r *Reader) chooseTransactions(ctx context.Context, action RowAction, query TransactionQuery, s selection) (c Choice, err error) {
	wide, err := r.entryFilters(query)
	if err != nil {
		return c, err
	}
	var filters []search.Entries
	for _, state := range action.States {
		for _, filter := range wide {
			if filter.State == "" || filter.State == state {
				filter.State = state
				filters = append(filters, filter)
			}
		}
	}
	complete, err := r.entries(ctx, filters...).each(query.Page, func(e *relay.Entry) bool {
		if e.Seq <= s.After {
			return true
		}
		t := r.TransactionOf(e)
		whyNot := cmp.Or(r.whyNotTransaction(action, t), s.whyTooYoung(e))
		// Only a transaction that is picked by itself is sent beyond its target's attempts.
		if policy, gone := r.Ledger.Policy(e.Target); gone == nil && whyNot == "" && action.sends && e.Attempts >= policy.MaxAttempts {
			whyNot = fmt.Sprintf("it has had %d attempts, which is max_attempts: choose it by itself to send it once more", e.Attempts)
		}
		return take(r, &c, &c.Transactions, action, t, whyNot)
	})
	c.More = !complete
	if n := len(c.Transactions); n > 0 {
		c.RestFrom = c.Transactions[n-1].CreatedAt
	}
	return c, err
}

// PickTransactions returns the transactions of these Seqs that are still at the
// attempts given for them.
func (r *Reader) PickTransactions(ctx context.Context, action RowAction, attempts map[int64]int) (c Choice, err error) {
	gone := len(attempts)
	_, err = r.entries(ctx, search.Entries{Seqs: slices.AppendSeq([]int64{}, maps.Keys(attempts))}).each(Page{}, func(e *relay.Entry) bool {
		t := r.TransactionOf(e)
		whyNot := r.whyNotTransaction(action, t)
		gone--
		if whyNot == "" && e.Attempts != attempts[e.Seq] {
			whyNot = fmt.Sprintf("the list showed attempt %d, but the latest is attempt %d", attempts[e.Seq], e.Attempts)
		}
		return take(r, &c, &c.Transactions, action, t, whyNot)
	})
	for range gone {
		c.leaveOut("", "it has been purged")
	}
	return c, err
}

func (r *Reader) addMessage(c *Choice, action RowAction, m Message) bool {
	var whyNot string
	switch {
	case action.LetsThrough && m.ReplacedBy != "" && r.Fits(action, m):
		whyNot = "a later file has taken its name, so it is probably a part of that one: open it to release it all the same"
	case r.Fits(action, m):
	case action.Name == MarkSeen.Name && m.Seen:
		whyNot = "it is marked as seen already"
	default:
		whyNot = m.stateInWords()
	}
	return take(r, c, &c.Messages, action, m, whyNot)
}

// ChooseMessages returns the matches of a query.
func (r *Reader) ChooseMessages(ctx context.Context, action RowAction, query MessageQuery) (c Choice, err error) {
	filter, err := query.filter()
	if err != nil {
		return c, err
	}
	// Without a status, an action on held messages would have to read every clean one.
	statuses := []exchange.ScanStatus{filter.Status}
	if filter.Status == "" && filter.Direction == exchange.Inbound && action.OnlyHeld {
		statuses = slices.DeleteFunc([]exchange.ScanStatus{exchange.Waiting, exchange.ScanPending, exchange.ScanFailed, exchange.ThreatsFound}, func(status exchange.ScanStatus) bool {
			return !action.fitsMessage(r.service, Message{ScanStatus: status})
		})
	}
	// MES may have left rows of several partners under one id.
	chosen := map[exchange.MessageID]bool{}
	for _, filter.Status = range statuses {
		var unread error
		complete, err := r.messages(ctx, filter).each(query.Page, func(row *search.Message) bool {
			if chosen[row.ID] {
				return true
			}
			chosen[row.ID] = true
			m := listedMessage(row)
			unread = r.addReplacement(ctx, &m)
			return unread == nil && r.addMessage(&c, action, m)
		})
		if err = cmp.Or(err, unread); err != nil {
			return c, err
		}
		c.More = c.More || !complete
	}
	if n := len(c.Messages); n > 0 && !action.OnlyHeld {
		c.RestFrom = c.Messages[n-1].StoredAt
	}
	return c, nil
}

// PickMessages returns the messages of these ids.
func (r *Reader) PickMessages(ctx context.Context, action RowAction, direction exchange.Direction, ids []exchange.MessageID) (c Choice, err error) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		m, err := r.message(ctx, direction, id)
		switch {
		case err != nil:
			return c, err
		case m == nil:
			c.leaveOut(string(id), "it has expired")
		default:
			r.addMessage(&c, action, *m)
		}
	}
	return c, nil
}

func (r *Reader) addParked(c *Choice, action RowAction, p outbox.Parked) {
	var whyNot string
	if action.Name == retryEvent && !r.Outbox.Configured(p.Sink) {
		whyNot = "the sink has left the config"
	}
	take(r, c, &c.Parked, action, Parked(p), whyNot)
}

// ChooseParked returns a sink's parked events, or those of all if sink is empty.
func (r *Reader) ChooseParked(ctx context.Context, action RowAction, sink string) (c Choice, err error) {
	if err := checkText("sink", sink); err != nil {
		return c, err
	}
	parked, err := r.Store.ParkedList(ctx, outbox.ParkedFilter{Sink: outbox.SinkName(sink), Limit: MaxJobRows + 1})
	for _, p := range parked {
		r.addParked(&c, action, p)
	}
	c.More = len(parked) > MaxJobRows
	return c, err
}

// PickParked returns these events, where they are still parked.
func (r *Reader) PickParked(ctx context.Context, action RowAction, refs []outbox.ParkedRef) (c Choice, err error) {
	for _, ref := range refs {
		if err := checkText("sink", string(ref.Sink)); err != nil {
			return c, err
		}
		parked, err := r.parked(ctx, ref)
		switch {
		case err != nil:
			return c, err
		case parked == nil:
			c.leaveOut(string(ref.Sink), "its event "+ref.Cursor.String()+" is no longer parked")
		default:
			r.addParked(&c, action, *parked)
		}
	}
	return c, nil
}

// parked returns nil for an event that is not parked.
func (r *Reader) parked(ctx context.Context, ref outbox.ParkedRef) (*outbox.Parked, error) {
	next, err := r.Store.ParkedList(ctx, outbox.ParkedFilter{Sink: ref.Sink, After: outbox.ParkedRef{Sink: ref.Sink, Cursor: ref.Cursor - 1}, Limit: 1})
	if len(next) == 0 || next[0].Event.Cursor != ref.Cursor {
		return nil, err
	}
	return &next[0], err
}
