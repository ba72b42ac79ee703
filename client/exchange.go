package client

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/waybill/waybill/internal/exchange"
	"github.com/waybill/waybill/internal/outbox/event"
	"github.com/waybill/waybill/internal/server/api"
)

const (
	partnerPath  = "/api/partner/v4/messages"
	internalPath = "/api/internal/v3"
	pageSize     = 500
	// askFirstSize is where a body starts to wait for the hub's leave, so that a refusal is cheap.
	askFirstSize = 1 << 20
)

// Upload is a message to store. Topic, Group and Metadata are for an outbound one.
type Upload struct {
	ID                                    exchange.MessageID
	Partner, Type, ContentType            string
	PartnerTopic, Reference, Topic, Group string
	Metadata                              map[string]string
	// Content is read again for each attempt, and must not change.
	Content *io.SectionReader
	// SHA256, if set, is the content's digest. The hub then refuses what was damaged on the way.
	SHA256   []byte
	Progress Progress
	// Repeated, if set, is called if the hub had the message already. An older hub does not say so.
	Repeated func(Repeat)
}

// Repeat is what the hub says of a message that it had already.
type Repeat struct {
	StoredAt time.Time `json:"storedAt,omitzero"`
	// LabelsDiffer names the headers and parameters for which the message keeps other values.
	LabelsDiffer []string `json:"labelsDiffer,omitempty"`
}

// idSpace may never change: with another, every file would be a new message.
var idSpace = uuid.MustParse("5d1f0c52-8a7e-4b39-9c64-2e7b1f3a6d08")

// DerivedID is the same whenever the same content is given to the same
// partner, type and topic, which makes sending it again a harmless repeat.
func (u *Upload) DerivedID(contentSHA256 []byte) exchange.MessageID {
	name := fmt.Appendf(nil, "%x/%x/%x/%x", u.Partner, u.Type, u.Topic, contentSHA256)
	return exchange.MessageID(uuid.NewHash(sha256.New(), idSpace, name, 8).String())
}

// KeyedID is DerivedID with a key in place of the content. No key gives the id of any content.
func (u *Upload) KeyedID(key string) exchange.MessageID {
	name := fmt.Appendf(nil, "%x/%x/%x/key/%x", u.Partner, u.Type, u.Topic, key)
	return exchange.MessageID(uuid.NewHash(sha256.New(), idSpace, name, 8).String())
}

func (u *Upload) request(path string) request {
	r := request{
		method: http.MethodPut, path: path + "/" + string(u.ID), body: u.Content, sent: u.Progress, want: http.StatusCreated,
		header: map[string]string{
			"bp-id": u.Partner, "message-type": u.Type, "Content-Type": u.ContentType,
			"partner-topic": u.PartnerTopic, "partner-external-reference": u.Reference,
		},
	}
	if u.Content.Size() > askFirstSize {
		r.header["Expect"] = "100-continue"
	}
	if u.SHA256 != nil {
		r.header["Content-Digest"] = "sha-256=:" + base64.StdEncoding.EncodeToString(u.SHA256) + ":"
	}
	r.read = func(response *http.Response, _ io.Reader) error {
		if header := response.Header; u.Repeated != nil && header.Get(api.ReplayedHeader) == "true" {
			storedAt, _ := time.Parse(time.RFC3339, header.Get(api.StoredAtHeader)) // without it, the message is still stored
			u.Repeated(Repeat{storedAt, strings.Fields(strings.ReplaceAll(header.Get(api.LabelsDifferHeader), ",", " "))})
		}
		return nil
	}
	return r
}

// Send stores a partner's message.
func (c *Client) Send(ctx context.Context, upload Upload) error {
	return c.do(ctx, upload.request(partnerPath))
}

// Publish stores an application's message for a partner.
func (c *Client) Publish(ctx context.Context, upload Upload) error {
	r := upload.request(internalPath + "/messages")
	r.query = url.Values{"topicName": {upload.Topic}, "groupId": {upload.Group}}
	if len(upload.Metadata) > 0 {
		metadata, _ := json.Marshal(upload.Metadata) // a map of strings always encodes
		r.header["mes-metadata"] = base64.StdEncoding.EncodeToString(metadata)
	}
	return c.do(ctx, r)
}

func asPartner(method, partner, path string) request {
	return request{method: method, path: partnerPath + path, header: map[string]string{"bp-id": partner}}
}

// Receipt tells a partner what became of its upload.
func (c *Client) Receipt(ctx context.Context, partner string, id exchange.MessageID) (api.Receipt, error) {
	return decode[api.Receipt](ctx, c, asPartner(http.MethodGet, partner, "/"+string(id)+"/status"))
}

// Poll selects a partner's outbound messages. Blank filters select everything.
type Poll struct {
	Partner                               string
	Topic, Group, PartnerTopic, Reference string
	// Confirmed includes those that the partner has confirmed.
	Confirmed bool
	After     exchange.MessageID
}

// Listed is an outbound message, as its partner sees it.
type Listed struct {
	ID           exchange.MessageID `json:"messageId"`
	Type         string             `json:"messageType"`
	Group        string             `json:"groupId,omitempty"`
	PartnerTopic string             `json:"partnerTopic,omitempty"`
	ContentType  string             `json:"contentType,omitempty"`
	Reference    string             `json:"partnerExternalReference,omitempty"`
	Metadata     map[string]string  `json:"metadata,omitempty"`
}

// List returns the next page, oldest first. The hub waits up to hold for one that is not empty.
func (c *Client) List(ctx context.Context, poll Poll, hold time.Duration) ([]Listed, error) {
	r := asPartner(http.MethodGet, poll.Partner, "")
	r.hold, r.query = hold, url.Values{
		"topicName": {poll.Topic}, "groupId": {poll.Group}, "partnerTopic": {poll.PartnerTopic}, "partnerExternalReference": {poll.Reference},
		"lastMessageId": {string(poll.After)}, "size": {strconv.Itoa(pageSize)},
	}
	if !poll.Confirmed {
		r.query.Set("acked", "false")
	}
	list, err := decode[struct{ Messages []Listed }](ctx, c, r)
	if err != nil {
		return nil, err
	}
	// An id becomes a file's name, so nothing else may pass for one.
	for i, m := range list.Messages {
		if list.Messages[i].ID, err = exchange.ParseMessageID(string(m.ID)); err != nil {
			return nil, fmt.Errorf("the hub lists the id %.60q, which is %w", m.ID, err)
		}
	}
	return list.Messages, nil
}

// Confirm tells the hub that a partner has a message safe.
func (c *Client) Confirm(ctx context.Context, partner string, id exchange.MessageID) error {
	r := asPartner(http.MethodPut, partner, "/"+string(id)+"/ack")
	r.want = http.StatusNoContent
	return c.do(ctx, r)
}

// Download names a message to fetch.
type Download struct {
	ID exchange.MessageID
	// Partner is set for an outbound message, and blank for an inbound one.
	Partner  string
	Progress Progress
}

// fetch makes a message the file's content, and returns its size. After an
// error the file may hold a part.
func (c *Client) fetch(ctx context.Context, download Download, into *os.File) (size int64, err error) {
	r := request{method: http.MethodGet, path: internalPath + "/messages/" + string(download.ID)}
	if download.Partner != "" {
		r = asPartner(http.MethodGet, download.Partner, "/"+string(download.ID))
	}
	r.read = func(response *http.Response, body io.Reader) (err error) {
		if err := into.Truncate(0); err != nil {
			return err
		}
		size, err = io.Copy(io.NewOffsetWriter(into, 0), &meter{reader: body, moved: func(done int64) { download.Progress.report(done, response.ContentLength) }})
		return err
	}
	err = c.do(ctx, r)
	return size, err
}

// Events returns the feed's next page. The hub waits up to hold for one that is not empty.
func (c *Client) Events(ctx context.Context, after event.Cursor, hold time.Duration) ([]event.Event, error) {
	feed, err := decode[struct{ Events []event.Event }](ctx, c, request{
		method: http.MethodGet, path: internalPath + "/events", hold: hold,
		query: url.Values{"after": {after.String()}, "size": {strconv.Itoa(pageSize)}},
	})
	return feed.Events, err
}
