// Package adminclient calls the operators' API, for the commands and the demo.
package adminclient

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

const adminPath = "/api/admin/v1"

// Client adds the operators' calls to the public client.
type Client struct{ *client.Client }

func look[Answer any](ctx context.Context, c *Client, path string, query url.Values) (Answer, error) {
	return client.Get[Answer](ctx, c.Client, adminPath+path, query)
}

func order[Answer, Order any](ctx context.Context, c *Client, path string, order Order) (Answer, error) {
	return client.Post[Answer](ctx, c.Client, adminPath+path, order)
}

// errOldHub reports a hub that would ignore a filter, and so list too much.
var errOldHub = errors.New("the hub is older than this command, and would ignore a filter: upgrade it, or leave the filter out")

// newerFilters came with the totals of lists.
var newerFilters = []string{"caller", "trouble", "partnerExternalReference", "seen", "from", "to"}

// gather follows a list across pages, up to want.Size items or, if that is zero,
// to its end. The paging's Next is where the rest begins.
func gather[List, Item any](ctx context.Context, c *Client, path string, query url.Values, want admin.Page, open func(List) ([]Item, admin.Paging)) ([]Item, admin.Paging, error) {
	if want.Since > 0 {
		query.Set("since", want.Since.String())
	}
	for name, t := range map[string]time.Time{"from": want.From, "to": want.To} {
		if !t.IsZero() {
			query.Set(name, t.Format(time.RFC3339Nano))
		}
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	needsNewerHub := slices.ContainsFunc(newerFilters, query.Has)
	items, all := []Item{}, admin.Paging{Next: want.Before}
	for first := true; ; first = false {
		size, full := admin.MaxPage, want.Size > 0 && len(items) >= want.Size
		if want.Size > 0 {
			// An older hub gives a full page a next even at the list's end, so one more item is asked for.
			size = max(min(size, want.Size-len(items)), 1)
		}
		query.Set("size", strconv.Itoa(size))
		query.Set("before", strconv.FormatInt(all.Next, 10))
		list, err := look[List](ctx, c, path, query)
		if err != nil {
			return nil, admin.Paging{}, err
		}
		page, paging := open(list)
		if needsNewerHub && paging.Total < len(page) {
			return nil, admin.Paging{}, errOldHub
		}
		if first {
			all = paging
		}
		if full && (len(page) > 0 || paging.Next != 0) {
			return items, all, nil
		}
		if items, all.Next = append(items, page...), paging.Next; all.Next == 0 {
			all.Total, all.TotalAtLeast = len(items), false
			return items, all, nil
		}
		if !all.From.IsZero() { // or the span would move on while the pages are read
			query.Del("since")
			query.Set("from", all.From.Format(time.RFC3339Nano))
		}
	}
}

// Transactions lists up to query.Size transactions, or all if that is zero.
func (c *Client) Transactions(ctx context.Context, query admin.TransactionQuery) (list admin.TransactionList, err error) {
	filters := url.Values{"state": {query.State}, "target": {query.Target}, "caller": {query.Caller}, "trouble": {query.Trouble}}
	list.Transactions, list.Paging, err = gather(ctx, c, "/transactions", filters, query.Page,
		func(page admin.TransactionList) ([]admin.Transaction, admin.Paging) {
			return page.Transactions, page.Paging
		})
	return list, err
}

// Messages lists up to query.Size messages, or all if that is zero.
func (c *Client) Messages(ctx context.Context, query admin.MessageQuery) (list admin.MessageList, err error) {
	filters := url.Values{"direction": {query.Direction}, "bpId": {query.Partner}, "partnerExternalReference": {query.Reference}, "status": {query.Status}}
	if query.Unseen {
		filters.Set("seen", "false")
	}
	list.Messages, list.Paging, err = gather(ctx, c, "/messages", filters, query.Page,
		func(page admin.MessageList) ([]admin.Message, admin.Paging) { return page.Messages, page.Paging })
	return list, err
}

// Audit lists up to query.Size entries of the trail, or all if that is zero.
func (c *Client) Audit(ctx context.Context, query admin.AuditQuery) (list admin.AuditList, err error) {
	list.Entries, list.Paging, err = gather(ctx, c, "/audit", url.Values{"subject": {query.Subject}}, query.Page,
		func(page admin.AuditList) ([]audit.Entry, admin.Paging) { return page.Entries, page.Paging })
	return list, err
}

// Search returns what a piece of text may stand for.
func (c *Client) Search(ctx context.Context, text string) (admin.Candidates, error) {
	return look[admin.Candidates](ctx, c, "/search", url.Values{"q": {text}})
}

// Transaction returns one transaction. Asking for its bodies is audited.
func (c *Client) Transaction(ctx context.Context, guid relay.GUID, withBodies bool) (admin.TransactionDetail, error) {
	query := url.Values{}
	if withBodies {
		query.Set("body", "true")
	}
	return look[admin.TransactionDetail](ctx, c, "/transactions/"+url.PathEscape(string(guid)), query)
}

// sweep takes every step. With an error it returns the changes made so far.
func (c *Client) sweep(ctx context.Context, path string, sweep admin.Sweep) (admin.Changes, error) {
	all := admin.Changes{Changes: []relay.Change{}, DryRun: sweep.DryRun}
	for {
		step, err := order[admin.Changes](ctx, c, path, sweep)
		all.Changes = append(all.Changes, step.Changes...)
		if err != nil || step.Next <= sweep.After {
			return all, err
		}
		sweep.After = step.Next
	}
}

// Resolve looks UNKNOWN transactions up. With an error it returns the changes made so far.
func (c *Client) Resolve(ctx context.Context, sweep admin.Sweep) (admin.Changes, error) {
	return c.sweep(ctx, "/ledger/resolve", sweep)
}

// Reprocess sends FAILED transactions again. With an error it returns the changes made so far.
func (c *Client) Reprocess(ctx context.Context, sweep admin.Sweep) (admin.Changes, error) {
	return c.sweep(ctx, "/ledger/reprocess", sweep)
}

// Purge deletes the DONE transactions that are older than the retention.
func (c *Client) Purge(ctx context.Context, sweep admin.Sweep) (admin.Purged, error) {
	return order[admin.Purged](ctx, c, "/ledger/purge", sweep)
}

// Settle applies findings only if all of them pass the hub's check.
func (c *Client) Settle(ctx context.Context, settlement admin.Settlement) (admin.SettleReport, error) {
	return order[admin.SettleReport](ctx, c, "/ledger/settle", settlement)
}

// Cancel ends a FAILED or RECEIVED transaction for good.
func (c *Client) Cancel(ctx context.Context, guid relay.GUID, why admin.Why) (relay.Change, error) {
	return order[relay.Change](ctx, c, "/transactions/"+url.PathEscape(string(guid))+"/cancel", why)
}

// Pause holds back a target's new work.
func (c *Client) Pause(ctx context.Context, target string, why admin.Why) (admin.Paused, error) {
	return order[admin.Paused](ctx, c, "/targets/"+url.PathEscape(target)+"/pause", why)
}

// Resume ends a pause.
func (c *Client) Resume(ctx context.Context, target string, why admin.Why) (admin.Paused, error) {
	return order[admin.Paused](ctx, c, "/targets/"+url.PathEscape(target)+"/resume", why)
}

// Story returns all that the hub knows about a message.
func (c *Client) Story(ctx context.Context, id exchange.MessageID) (admin.Story, error) {
	return look[admin.Story](ctx, c, "/messages/"+string(id), nil)
}

// Rescan asks the scanner about an inbound message again.
func (c *Client) Rescan(ctx context.Context, id exchange.MessageID, why admin.Why) (admin.Rescanned, error) {
	return order[admin.Rescanned](ctx, c, "/messages/"+string(id)+"/rescan", why)
}

// Release lets an inbound message through whose scan has failed.
func (c *Client) Release(ctx context.Context, id exchange.MessageID, why admin.Why) (admin.Message, error) {
	return order[admin.Message](ctx, c, "/messages/"+string(id)+"/release", why)
}

// MarkSeen takes a threat or a failed scan off the overview.
func (c *Client) MarkSeen(ctx context.Context, id exchange.MessageID, why admin.Why) (admin.Message, error) {
	return order[admin.Message](ctx, c, "/messages/"+string(id)+"/seen", why)
}

// OutboxStatus tells what waits for which sink.
func (c *Client) OutboxStatus(ctx context.Context) (admin.OutboxStatus, error) {
	return look[admin.OutboxStatus](ctx, c, "/outbox", nil)
}

// RetrySink sends a sink's parked events again.
func (c *Client) RetrySink(ctx context.Context, sink string, why admin.Why) (admin.Retried, error) {
	return order[admin.Retried](ctx, c, "/outbox/retry", admin.SinkOrder{Sink: sink, Why: why})
}

// DropSink forgets a sink that has left the config, or a configured one's parked events.
func (c *Client) DropSink(ctx context.Context, sink string, why admin.Why) (outbox.Dropped, error) {
	return order[outbox.Dropped](ctx, c, "/outbox/drop", admin.SinkOrder{Sink: sink, Why: why})
}

// Revoke voids a holder's tokens so far.
func (c *Client) Revoke(ctx context.Context, holder admin.Holder) (admin.Revoked, error) {
	return order[admin.Revoked](ctx, c, "/tokens/revoke", holder)
}
