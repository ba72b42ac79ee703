package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/waybill/waybill/client/wire"
)

// Transaction tells where one of the caller's own GUIDs stands, and sends nothing
// to a backend. A [*ResponseError] with [wire.ProblemNotFound] does not prove
// that the GUID was never executed: a try may be on its way, or the GUID may
// have been purged.
func (c *Client) Transaction(ctx context.Context, guid wire.GUID) (wire.Transaction, error) {
	return c.AwaitTransaction(ctx, guid, 0)
}

// AwaitTransaction is [Client.Transaction] once the GUID is DONE, or becomes FAILED and
// waits for its caller. When the wait is over, which is after two minutes at most, or when the
// node stops, it returns the present state and no error.
func (c *Client) AwaitTransaction(ctx context.Context, guid wire.GUID, wait time.Duration) (wire.Transaction, error) {
	if err := guid.Validate(); err != nil {
		return wire.Transaction{}, &InputError{err.Error()}
	}
	return getJSON[wire.Transaction](ctx, c, request{method: http.MethodGet, path: transactionPath(guid), wait: wait})
}

// AwaitAnswer returns the stored answer to one of the caller's own GUIDs, and sends
// nothing to a backend. It waits as [Client.AwaitTransaction] does; with zero it asks once.
//
// Its errors are those of [Client.Relay], but a [*NotExecutedError] is always Cancelled:
// it cannot know whether another try at a FAILED request is on its way.
func (c *Client) AwaitAnswer(ctx context.Context, guid wire.GUID, wait time.Duration) (*Answer, error) {
	call := relayCall{client: c, guid: guid, strayTry: true}
	if err := guid.Validate(); err != nil {
		return nil, call.unknown(&InputError{err.Error()})
	}
	var result decision
	var fault error
	err := c.do(ctx, request{
		method: http.MethodGet, path: transactionPath(guid) + "/answer", wait: wait, want: anyStatus,
		read: func(response *http.Response, body io.Reader) error {
			if result, fault = call.decide(response, body); response.Header.Get(wire.HeaderState) != "" {
				return nil // the ledger has spoken, and asking again at once would tell no more
			}
			return fault
		},
	})
	switch {
	case err != nil:
		return nil, call.unknown(err)
	case result == succeeded:
		return call.answer, nil
	case result == notExecuted:
		return nil, call.notExecuted(fault)
	}
	return nil, call.unknown(fault)
}

func transactionPath(guid wire.GUID) string {
	return "/api/relay/v1/transactions/" + url.PathEscape(string(guid))
}
