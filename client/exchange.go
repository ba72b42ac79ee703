package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/waybill/waybill/client/wire"
)

const (
	partnerMessages  = "/api/partner/v4/messages"
	internalMessages = "/api/internal/v3/messages"
	pageSize         = 500
)

// The headers that label a message, as MES spells them.
const (
	headerPartner      = "bp-id"
	headerMessageID    = "message-id"
	headerType         = "message-type"
	headerPartnerTopic = "partner-topic"
	headerReference    = "partner-external-reference"
	headerMetadata     = "mes-metadata"
)

// parseID keeps anything but a UUID out of a path, where it could name another endpoint.
func parseID(id wire.MessageID) (wire.MessageID, error) {
	parsed, err := wire.ParseMessageID(string(id))
	if err != nil {
		return "", inputError("the message id %.60q is %v", id, err)
	}
	return parsed, nil
}

// partnerRequest is a GET of an endpoint below a partner's message.
func partnerRequest(partner string, id wire.MessageID, below string) (request, error) {
	id, err := parseID(id)
	return request{method: http.MethodGet, path: partnerMessages + "/" + string(id) + below, header: http.Header{headerPartner: {partner}}}, err
}

// Receipt tells a partner what became of its upload.
func (c *Client) Receipt(ctx context.Context, partner string, id wire.MessageID) (wire.Receipt, error) {
	r, err := partnerRequest(partner, id, "/status")
	if err != nil {
		return wire.Receipt{}, err
	}
	return getJSON[wire.Receipt](ctx, c, r)
}

// Confirm tells the hub that a partner has a message safe, which takes it off the partner's list.
func (c *Client) Confirm(ctx context.Context, partner string, id wire.MessageID) error {
	r, err := partnerRequest(partner, id, "/ack")
	if err != nil {
		return err
	}
	r.method, r.want = http.MethodPut, http.StatusNoContent
	return c.do(ctx, r)
}

// ListQuery selects a partner's outbound messages. A blank filter selects all.
type ListQuery struct {
	Partner string
	// After is the last id of the page before, or blank for the first page.
	After wire.MessageID

	Topic        string
	Group        string
	PartnerTopic string
	Reference    string
	// IncludeConfirmed adds the messages that the partner has confirmed.
	IncludeConfirmed bool

	// Wait is how long the hub waits for a page that is not empty: two minutes at most.
	Wait time.Duration
}

// List returns a page of a partner's messages, the oldest first. An empty page is the list's end.
func (c *Client) List(ctx context.Context, query ListQuery) ([]wire.ListedMessage, error) {
	r := request{method: http.MethodGet, path: partnerMessages, header: http.Header{headerPartner: {query.Partner}}, wait: query.Wait}
	r.query = url.Values{
		"topicName": {query.Topic}, "groupId": {query.Group}, "partnerTopic": {query.PartnerTopic}, "partnerExternalReference": {query.Reference},
		"lastMessageId": {string(query.After)}, "size": {strconv.Itoa(pageSize)},
	}
	if !query.IncludeConfirmed {
		r.query.Set("acked", "false")
	}
	list, err := getJSON[struct{ Messages []wire.ListedMessage }](ctx, c, r)
	if err != nil {
		return nil, err
	}
	// Callers name files after these ids, so each must be a UUID and nothing else.
	for i, m := range list.Messages {
		if list.Messages[i].MessageID, err = wire.ParseMessageID(string(m.MessageID)); err != nil {
			return nil, fmt.Errorf("the hub lists the id %.60q, which is %w", m.MessageID, err)
		}
	}
	return list.Messages, nil
}
