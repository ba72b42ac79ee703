package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"
)

// EventType says what happened.
type EventType string

// The types of event.
const (
	EventMessageReceived     EventType = "message.received"     // a partner's upload has a verdict, or needs none
	EventMessageSent         EventType = "message.sent"         // a message was published for a partner
	EventMessageAcknowledged EventType = "message.acknowledged" // its partner has confirmed it
	EventMessageExpired      EventType = "message.expired"      // it expired neither downloaded nor confirmed
	// EventTransactionDone tells the end of a transaction that was async, PENDING or UNKNOWN. Only those who ask for it get it.
	EventTransactionDone EventType = "transaction.done"
)

// Event is one announcement, as the feed and webhooks carry it. It comes at least once. Its JSON is
// also what the hub stores.
type Event struct {
	Cursor Cursor    `json:"cursor"`
	Type   EventType `json:"type"`
	// IdempotenceID is the same for every repeat of one announcement.
	IdempotenceID string     `json:"idempotenceId"`
	Time          time.Time  `json:"time"`
	MessageID     MessageID  `json:"messageId"`
	Partner       string     `json:"bpId"`
	MessageType   string     `json:"messageType"`
	ContentType   string     `json:"contentType"`
	ScanStatus    ScanStatus `json:"scanStatus,omitempty"`
	Topic         string     `json:"topicName,omitempty"`
	Group         string     `json:"groupId,omitempty"`
	PartnerTopic  string     `json:"partnerTopic,omitempty"`
	Reference     string     `json:"partnerExternalReference,omitempty"`
	FileName      string     `json:"fileName,omitempty"`
	// TraceParent is the W3C trace context of the message's upload or publish.
	TraceParent string `json:"traceparent,omitempty"`

	// These are set for EventTransactionDone, which is about no message.
	GUID    GUID       `json:"guid,omitempty"`
	Target  TargetName `json:"target,omitempty"`
	Caller  Caller     `json:"caller,omitempty"`
	Code    Code       `json:"code,omitempty"`
	Outcome Outcome    `json:"outcome,omitempty"`
}

// About names the event's message or transaction in words, as in "message 3f2b…".
func (e Event) About() string {
	if e.Type == EventTransactionDone {
		return "transaction " + string(e.GUID)
	}
	return "message " + string(e.MessageID)
}

// MarshalJSON leaves the members of a message out of an event that is about none.
func (e Event) MarshalJSON() ([]byte, error) {
	type members Event // without this method
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // the caller's encoder escapes it, or not
	if e.Type != EventTransactionDone {
		err := encoder.Encode(members(e))
		return text.Bytes(), err
	}
	// The outer members hide those of the same name.
	err := encoder.Encode(struct {
		members
		MessageID   MessageID `json:"messageId,omitempty"`
		Partner     string    `json:"bpId,omitempty"`
		MessageType string    `json:"messageType,omitempty"`
		ContentType string    `json:"contentType,omitempty"`
	}{members(e), e.MessageID, e.Partner, e.MessageType, e.ContentType})
	return text.Bytes(), err
}

// Cursor is an event's place in the feed. Cursors rise in commit order and are
// never used again; zero lies before the first event.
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

// String is the inverse of [ParseCursor].
func (c Cursor) String() string { return strconv.FormatInt(int64(c), 10) }

// MarshalText writes the cursor as a string, which no JSON reader rounds.
func (c Cursor) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(c), 10), nil }

// UnmarshalText is the inverse of MarshalText.
func (c *Cursor) UnmarshalText(text []byte) (err error) {
	*c, err = ParseCursor(string(text))
	return err
}
