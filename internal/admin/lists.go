package admin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/waybill/waybill/internal/admin/search"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/lib/filename"
	"github.com/waybill/waybill/internal/relay"
)

// TransactionQuery selects transactions. Blank members select everything.
type TransactionQuery struct {
	State, Target, Caller, Trouble string
	// Fields have the form NAME=VALUE, and must all hold.
	Fields []string
	Page
}

// TransactionList is one page of transactions.
type TransactionList struct {
	Transactions []Transaction `json:"transactions"`
	Paging
}

// Transactions lists the newest first.
func (r *Reader) Transactions(ctx context.Context, query TransactionQuery) (TransactionList, error) {
	filters, err := r.entryFilters(query)
	if err != nil {
		return TransactionList{}, err
	}
	entries, paging, err := r.entries(ctx, filters...).list(query.Page)
	return TransactionList{mapped(entries, r.TransactionOf), paging}, err
}

// entryFilters returns filters whose matches together are the query's.
func (r *Reader) entryFilters(query TransactionQuery) ([]search.Entries, error) {
	state, badState := oneOf("state", query.State, relay.Received, relay.Sent, relay.Pending, relay.Unknown, relay.Failed, relay.Done)
	trouble, badTrouble := oneOf("trouble", query.Trouble, Troubles...)
	target := relay.TargetName(strings.TrimSpace(query.Target))
	fields, badField := r.parseFields(query.Fields, target)
	if err := cmp.Or(badState, badTrouble, badField, checkText("target", query.Target), checkText("caller", query.Caller)); err != nil {
		return nil, err
	}
	filters := r.troubleFilters(trouble)
	if filters == nil {
		filters = []search.Entries{{State: state}}
	}
	filters = slices.DeleteFunc(filters, func(f search.Entries) bool { return state != "" && f.State != state })
	if len(filters) == 0 {
		return nil, invalid("no %s transaction counts as %s: leave out the state or the trouble", state, trouble)
	}
	for i := range filters {
		filters[i].Target, filters[i].Caller, filters[i].Fields = target, relay.Caller(strings.TrimSpace(query.Caller)), fields
	}
	return filters, nil
}

// entries is the union of filters that share no row.
func (r *Reader) entries(ctx context.Context, filters ...search.Entries) source[relay.Entry] {
	find := func(page search.Page) (all search.Found[relay.Entry], _ error) {
		order := func(a, b int64) int { return cmp.Compare(b, a) }
		if page.OldestFirst {
			order = cmp.Compare[int64]
		}
		for _, filter := range filters {
			found, err := r.Store.EntriesFind(ctx, filter, page)
			if err != nil {
				return all, err
			}
			all.Rows, all.Count = append(all.Rows, found.Rows...), all.Count+found.Count
			if found.StoppedAt != 0 && (all.StoppedAt == 0 || order(found.StoppedAt, all.StoppedAt) < 0) {
				all.StoppedAt = found.StoppedAt
			}
		}
		// The next step starts at the earliest stop, and finds what lies beyond it again.
		beyond := len(all.Rows)
		all.Rows = slices.DeleteFunc(all.Rows, func(e relay.Entry) bool { return all.StoppedAt != 0 && order(e.Seq, all.StoppedAt) > 0 })
		all.Count = max(all.Count-(beyond-len(all.Rows)), 0)
		slices.SortFunc(all.Rows, func(a, b relay.Entry) int { return order(a.Seq, b.Seq) })
		all.Rows = all.Rows[:min(len(all.Rows), page.Limit)]
		return all, nil
	}
	return source[relay.Entry]{find, func(e *relay.Entry) int64 { return e.Seq }}
}

// ScanStatuses are those by which messages can be listed.
var ScanStatuses = []exchange.ScanStatus{
	exchange.ScanPending, exchange.ScanFailed, exchange.NotScanned, exchange.NoThreatsFound, exchange.ThreatsFound, exchange.Waiting, exchange.Erased,
}

// Doors are those by which messages can be listed.
var Doors = []exchange.Door{exchange.DoorHTTP, exchange.DoorSFTP, exchange.DoorPortal, exchange.DoorRoute}

// MessageQuery selects the messages of one direction, by default the inbound ones.
type MessageQuery struct {
	Direction, Partner, Status string
	// Reference is the partner's own, in any letter case.
	Reference string
	// Name is a file's, in any letter case, and loses its folders as a sender's does. With a * at its end it is the beginning of one.
	Name, Door string
	// Records lists the kept records of messages that have expired.
	Records bool
	// Unseen leaves out what an operator has marked as seen, or erased.
	Unseen bool
	Page
}

// MessageList is one page of messages.
type MessageList struct {
	Messages []Message `json:"messages"`
	Paging
}

// ParseDirection reads a direction in any letter case. Blank text is inbound.
func ParseDirection(text string) (exchange.Direction, error) {
	direction, err := oneOf("direction", text, exchange.Inbound, exchange.Outbound)
	return cmp.Or(direction, exchange.Inbound), err
}

// Messages lists the newest first.
func (r *Reader) Messages(ctx context.Context, query MessageQuery) (MessageList, error) {
	filter, err := query.filter()
	if err != nil {
		return MessageList{}, err
	}
	rows, paging, err := r.messages(ctx, filter).list(query.Page)
	return MessageList{mapped(rows, listedMessage), paging}, err
}

func (q MessageQuery) filter() (search.Messages, error) {
	direction, badDirection := ParseDirection(q.Direction)
	status, badStatus := oneOf("status", q.Status, ScanStatuses...)
	door, badDoor := oneOf("door", q.Door, Doors...)
	badText := cmp.Or(checkText("bpId", q.Partner), checkText("partnerExternalReference", q.Reference), checkText("fileName", q.Name))
	if err := cmp.Or(badDirection, badStatus, badDoor, badText); err != nil {
		return search.Messages{}, err
	}
	if direction == exchange.Outbound && (status != "" || q.Unseen) {
		return search.Messages{}, invalid("outbound messages have no scan status, and are not marked as seen")
	}
	if q.Records && q.Unseen {
		return search.Messages{}, invalid("kept records are not marked as seen")
	}
	filter := search.Messages{
		Direction: direction, Records: q.Records, Partner: exchange.PartnerID(strings.TrimSpace(q.Partner)), Reference: strings.TrimSpace(q.Reference),
		Name: cmp.Or(filename.Clean(q.Name), strings.TrimSpace(q.Name)), Door: door, Status: status, Unseen: q.Unseen,
	}
	if prefix, open := strings.CutSuffix(filter.Name, "*"); open {
		if prefix == "" {
			return search.Messages{}, invalid("a * needs the beginning of a name before it")
		}
		filter.Name, filter.NamePrefix = "", prefix
	}
	return filter, nil
}

func (r *Reader) messages(ctx context.Context, filter search.Messages) source[search.Message] {
	return source[search.Message]{
		func(page search.Page) (search.Found[search.Message], error) {
			return r.Store.MessagesFind(ctx, filter, page)
		},
		func(m *search.Message) int64 { return m.Seq },
	}
}

func listedMessage(row *search.Message) Message {
	message := messageOf(&row.Message, nil)
	message.Seen, message.ExpiredAt = row.Seen, row.ExpiredAt
	if row.Digest != (exchange.Digest{}) {
		message.SHA256 = row.Digest.String()
	}
	return message
}

// AuditQuery selects entries of the trail.
type AuditQuery struct {
	Subject string
	Page
}

// AuditList is one page of the trail.
type AuditList struct {
	Entries []audit.Entry `json:"entries"`
	Paging
}

// Audit lists the newest first.
func (r *Reader) Audit(ctx context.Context, query AuditQuery) (AuditList, error) {
	if err := checkText("subject", query.Subject); err != nil {
		return AuditList{}, err
	}
	entries, paging, err := source[audit.Entry]{
		func(page search.Page) (search.Found[audit.Entry], error) {
			return r.Store.AuditFind(ctx, strings.TrimSpace(query.Subject), page)
		},
		func(e *audit.Entry) int64 { return e.Seq },
	}.list(query.Page)
	return AuditList{append([]audit.Entry{}, entries...), paging}, err
}
