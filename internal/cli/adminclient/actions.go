package adminclient

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"

	"github.com/waybill/waybill/client"
	"github.com/waybill/waybill/internal/admin"
	"github.com/waybill/waybill/internal/relay"
)

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// Do asks the hub for an action on a subject, and never repeats that. The result is
// of the type that the action's definition names.
func (c *Client) Do(ctx context.Context, action *admin.Action, subject string, request admin.Request) (any, error) {
	path := adminPath + pathParameter.ReplaceAllLiteralString(action.Path, url.PathEscape(subject))
	answer, err := client.Post[json.RawMessage](ctx, c.Client, path, request)
	if err != nil {
		return nil, err
	}
	result, err := action.ParseResult(answer)
	if err != nil {
		return nil, fmt.Errorf("this does not answer as a hub does: check the URL: %w", err)
	}
	return result, nil
}

// Do is the method of that name for an action that has no subject, with its types.
func Do[In admin.Request, Out any](ctx context.Context, c *Client, action admin.Typed[In, Out], request In) (Out, error) {
	return client.Post[Out](ctx, c.Client, adminPath+action.Path, request)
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
