// Package event defines what the hub announces.
package event

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Type says what happened.
type Type string

// The types of event.
const (
	MessageReceived     Type = "message.received"
	MessageSent         Type = "message.sent"
	MessageAcknowledged Type = "message.acknowledged"
	MessageExpired      Type = "message.expired"
)

// Event is one announcement. Its JSON form is public: the feed and webhooks
// carry it, and the stores keep it.
type Event struct {
	// Cursor is set by the store when the event is read.
	Cursor Cursor `json:"cursor"`
	Type   Type   `json:"type"`
	// IdempotenceID is the same for every repeat of one announcement.
	IdempotenceID            string    `json:"idempotenceId"`
	Time                     time.Time `json:"time"`
	MessageID                string    `json:"messageId"`
	BpID                     string    `json:"bpId"`
	MessageType              string    `json:"messageType"`
	ContentType              string    `json:"contentType"`
	ScanStatus               string    `json:"scanStatus,omitempty"`
	TopicName                string    `json:"topicName,omitempty"`
	GroupID                  string    `json:"groupId,omitempty"`
	PartnerTopic             string    `json:"partnerTopic,omitempty"`
	PartnerExternalReference string    `json:"partnerExternalReference,omitempty"`
	// TraceParent is the W3C trace context of the message's upload or publish.
	TraceParent string `json:"traceparent,omitempty"`
}

// Cursor is an event's place in the outbox. Cursors rise in commit order and
// are never used again; zero lies before the first event.
type Cursor int64

// ErrBadCursor reports text that the feed never gave out.
var ErrBadCursor = errors.New("a cursor is the decimal text of an event's cursor member")

// ParseCursor reads a cursor. Blank text is the start of the feed.
func ParseCursor(text string) (Cursor, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, ErrBadCursor
	}
	return Cursor(n), nil
}

func (c Cursor) String() string { return strconv.FormatInt(int64(c), 10) }

// MarshalText writes the cursor as a string, which no JSON reader rounds.
func (c Cursor) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(c), 10), nil }

// UnmarshalText is the inverse of MarshalText.
func (c *Cursor) UnmarshalText(text []byte) (err error) {
	*c, err = ParseCursor(string(text))
	return err
}
