// Package adminclient calls the operators' API for the commands.
package adminclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/outbox"
	"github.com/waybill/waybill/internal/relay"
)

const adminPath = "/api/admin/v1"

// Client adds the operators' calls to the public client.
type Client struct{ *client.Client }

// Get reads an endpoint, whose path is below that of the operators' API.
func Get[Answer any](ctx context.Context, c *Client, path string, query url.Values) (Answer, error) {
	return client.Get[Answer](ctx, c.Client, adminPath+path, query)
}

// errOldHub reports a hub that would ignore a filter, and so list too much.
var errOldHub = errors.New("the hub is older than this command, and would ignore a filter: upgrade it, or leave the filter out")

// newerFilters came with the totals of lists.
var newerFilters = []string{"caller", "trouble", "field", "partnerExternalReference", "seen", "from", "to", "fileName", "door", "records"}

// listPage is a page of any of the lists, each of which has its own name for its items.
type listPage[Item any] struct {
	Transactions, Messages, Entries []Item
	admin.Paging
}

// getPages follows a list across pages, up to want.Size items or, if that is zero,
// to its end. The paging's Next is where the rest begins.
func getPages[Item any](ctx context.Context, c *Client, path string, query url.Values, want admin.Page) ([]Item, admin.Paging, error) {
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
		list, err := Get[listPage[Item]](ctx, c, path, query)
		if err != nil {
			return nil, admin.Paging{}, err
		}
		page, paging := slices.Concat(list.Transactions, list.Messages, list.Entries), list.Paging
		if needsNewerHub && paging.Total < len(page) {
			return nil, admin.Paging{}, errOldHub
		}
		if first {
			all = paging
		}
		if full && (len(page) > 0 || paging.Next != 0) {
			return items, all, nil
		}
		items, all.Next = append(items, page...), paging.Next
		if all.Next == 0 {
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
	if len(query.Fields) > 0 {
		filters["field"] = query.Fields
	}
	list.Transactions, list.Paging, err = getPages[admin.Transaction](ctx, c, "/transactions", filters, query.Page)
	return list, err
}

// Messages lists up to query.Size messages, or all if that is zero.
func (c *Client) Messages(ctx context.Context, query admin.MessageQuery) (list admin.MessageList, err error) {
	filters := url.Values{"direction": {query.Direction}, "bpId": {query.Partner}, "partnerExternalReference": {query.Reference}, "status": {query.Status}}
	filters.Set("fileName", query.Name)
	filters.Set("door", query.Door)
	if query.Records {
		filters.Set("records", "true")
	}
	if query.Unseen {
		filters.Set("seen", "false")
	}
	list.Messages, list.Paging, err = getPages[admin.Message](ctx, c, "/messages", filters, query.Page)
	return list, err
}

// Audit lists up to query.Size entries of the trail, or all if that is zero.
func (c *Client) Audit(ctx context.Context, query admin.AuditQuery) (list admin.AuditList, err error) {
	list.Entries, list.Paging, err = getPages[audit.Entry](ctx, c, "/audit", url.Values{"subject": {query.Subject}}, query.Page)
	return list, err
}

// Transaction returns one transaction. Asking for its bodies is audited.
func (c *Client) Transaction(ctx context.Context, guid relay.GUID, withBodies bool) (admin.TransactionDetail, error) {
	query := url.Values{}
	if withBodies {
		query.Set("body", "true")
	}
	return Get[admin.TransactionDetail](ctx, c, "/transactions/"+url.PathEscape(string(guid)), query)
}

// ParkedEvents lists the first limit parked events of a sink, or of all. A limit of zero is none.
func (c *Client) ParkedEvents(ctx context.Context, sink string, limit int) (admin.ParkedList, error) {
	all := admin.ParkedList{Parked: []outbox.Parked{}}
	for {
		size := admin.MaxPage
		if limit > 0 {
			size = min(size, limit-len(all.Parked))
		}
		query := url.Values{"size": {strconv.Itoa(size)}, "sink": {sink}, "after": {all.Next}}
		page, err := Get[admin.ParkedList](ctx, c, "/outbox/parked", query)
		if err != nil {
			return admin.ParkedList{}, err
		}
		all = admin.ParkedList{Parked: append(all.Parked, page.Parked...), Total: page.Total, Next: page.Next}
		if all.Next == "" || len(all.Parked) == limit {
			return all, nil
		}
	}
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// WaitingError reports an action that the hub has stored for approval, and has not run.
type WaitingError struct{ admin.Asked }

func (e *WaitingError) Error() string {
	return fmt.Sprintf("nothing has changed yet: a second person must run `waybill approvals approve %s` by %s", e.ApprovalID, admin.TimeText(e.ExpiresAt))
}

// Do asks the hub for an action on a subject, and never repeats that. The result is
// of the type that the action's definition names. If there is none yet, the error is a *WaitingError.
func (c *Client) Do(ctx context.Context, action *admin.Action, subject string, request admin.Request) (any, error) {
	path := adminPath + pathParameter.ReplaceAllLiteralString(action.Path, url.PathEscape(subject))
	answer, err := client.Post[json.RawMessage](ctx, c.Client, path, request)
	if err != nil {
		return nil, err
	}
	var waiting admin.Asked
	if json.Unmarshal(answer, &waiting) == nil && waiting.ApprovalID != "" {
		return nil, &WaitingError{waiting}
	}
	result, err := action.ParseResult(answer)
	if err != nil {
		return nil, fmt.Errorf("this does not answer as a hub does: check the URL: %w", err)
	}
	return result, nil
}

// Do is the method of that name for an action that has no subject, with its types.
func Do[In admin.Request, Out any](ctx context.Context, c *Client, action admin.Typed[In, Out], request In) (Out, error) {
	result, err := c.Do(ctx, action.Action, "", request)
	typed, _ := result.(Out) // there is none after an error
	return typed, err
}

// DoPages asks for page after page of an action on the ledger. With an error it
// returns the changes made so far.
func (c *Client) DoPages(ctx context.Context, action admin.Typed[*admin.LedgerRequest, admin.Changes], request *admin.LedgerRequest) (admin.Changes, error) {
	all := admin.Changes{Changes: []relay.Change{}, DryRun: request.DryRun}
	for {
		page, err := Do(ctx, c, action, request)
		all.Changes = append(all.Changes, page.Changes...)
		if err != nil || page.Next <= request.After {
			return all, err
		}
		request.After = page.Next
	}
}

// RescanSpan asks for page after page, and shows progress the sum so far before each further
// one. With an error it returns that sum too.
func (c *Client) RescanSpan(ctx context.Context, request admin.RescanRequest, progress func(*admin.Rescans)) (all admin.Rescans, _ error) {
	for {
		page, err := Do(ctx, c, admin.RescanSpan, &request)
		if err != nil {
			return all, err
		}
		if all.Add(page); page.Next <= request.After {
			return all, nil
		}
		progress(&all)
		// The span stays where the first page has fixed it.
		request.Since, request.From, request.To, request.After = "", page.From.Format(time.RFC3339Nano), page.To.Format(time.RFC3339Nano), page.Next
	}
}
