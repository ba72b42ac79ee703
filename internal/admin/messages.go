package admin

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/waybill/waybill/internal/audit"
	"github.com/waybill/waybill/internal/exchange"
)

// MaxPreview is how much of a message's body an operator is shown.
const MaxPreview = 256 << 10

// Message is a message without its body.
type Message struct {
	ID               exchange.MessageID  `json:"messageId"`
	Direction        exchange.Direction  `json:"direction"`
	Partner          exchange.PartnerID  `json:"bpId"`
	Type             string              `json:"messageType"`
	ContentType      string              `json:"contentType"`
	FileName         string              `json:"fileName,omitempty"`
	Door             exchange.Door       `json:"door,omitempty"`
	SentBy           string              `json:"sentBy,omitempty"`
	CollectedBy      string              `json:"collectedBy,omitempty"`
	ScanStatus       exchange.ScanStatus `json:"scanStatus,omitempty"`
	ScanReason       string              `json:"scanReason,omitempty"`
	Topic            string              `json:"topicName,omitempty"`
	Group            string              `json:"groupId,omitempty"`
	PartnerTopic     string              `json:"partnerTopic,omitempty"`
	PartnerReference string              `json:"partnerExternalReference,omitempty"`
	Metadata         map[string]string   `json:"metadata,omitempty"`
	// Route names the route that was assigned to an inbound message, also while the gate holds it.
	Route string `json:"route,omitempty"`
	// Seen marks a threat or a failed scan that an operator has dealt with.
	Seen bool `json:"seen,omitempty"`
	// Size is missing from lists of outbound messages, and SHA256 from all lists, but for those of kept records.
	Size           int64     `json:"size,omitempty"`
	SHA256         string    `json:"sha256,omitempty"`
	StoredAt       time.Time `json:"storedAt"`
	CollectedAt    time.Time `json:"collectedAt,omitzero"`
	AcknowledgedAt time.Time `json:"acknowledgedAt,omitzero"`
	// RepeatedAt is when its sender last sent the same file again.
	RepeatedAt time.Time `json:"repeatedAt,omitzero"`
	// ReplacedBy is a later file that has taken the name of one that waits. It is missing from lists.
	ReplacedBy exchange.MessageID `json:"replacedBy,omitempty"`
	// ErasedBy and ErasedReason are missing from lists.
	ErasedAt     time.Time `json:"erasedAt,omitzero"`
	ErasedBy     string    `json:"erasedBy,omitempty"`
	ErasedReason string    `json:"erasedReason,omitempty"`
	// PayloadExpired marks an inbound message whose row has outlived its payload, as that of
	// a file does for as long as its sender repeats it. It is missing from lists.
	PayloadExpired bool `json:"payloadExpired,omitempty"`
	// ExpiredAt is set in a kept record, which is all that is left of the message. It has no Metadata.
	ExpiredAt time.Time `json:"expiredAt,omitzero"`
}

// Erased reports whether an operator has erased the payload.
func (m Message) Erased() bool { return !m.ErasedAt.IsZero() }

// Expired reports a kept record.
func (m Message) Expired() bool { return !m.ExpiredAt.IsZero() }

// HasPayload reports whether there may still be a payload to act on.
func (m Message) HasPayload() bool { return !m.Erased() && !m.Expired() && !m.PayloadExpired }

// stateInWords says why an action does not fit.
func (m Message) stateInWords() string {
	switch {
	case m.Expired():
		return "it has expired"
	case m.Erased():
		return "it is erased"
	case m.Direction == exchange.Outbound:
		return "it is outbound"
	case m.ScanStatus == "":
		return "it has no scan status"
	}
	return "it is " + string(m.ScanStatus)
}

func messageOf(m *exchange.Message, claim *exchange.Claim) Message {
	message := Message{
		ID: m.ID, Direction: m.Direction, Partner: m.Partner, Type: m.Type, ContentType: m.ContentType,
		ScanStatus: m.Status, ScanReason: m.ScanReason, Topic: m.Topic, Group: m.Group, PartnerTopic: m.PartnerTopic,
		PartnerReference: m.PartnerReference, Metadata: m.Metadata, Size: m.Size,
		StoredAt: m.StoredAt, CollectedAt: m.CollectedAt, AcknowledgedAt: m.AckedAt, RepeatedAt: m.RepeatedAt, ErasedAt: m.ErasedAt,
		FileName: m.FileName, Door: m.Door, SentBy: m.SentBy, CollectedBy: m.CollectedBy,
	}
	if m.Route != nil {
		message.Route = m.Route.Name
	}
	if claim != nil {
		message.Size, message.SHA256 = claim.Size, claim.Digest.String()
	}
	return message
}

// Preview is the start of a message's body.
type Preview struct {
	Content
	Size      int64 `json:"size"`
	Truncated bool  `json:"truncated"`
}

// Preview reads up to MaxPreview bytes of a message, which is audited. The gate
// holds for operators too.
func (r *Reader) Preview(ctx context.Context, key exchange.Key) (Preview, error) {
	if err := CheckOperator(r.principal); err != nil {
		return Preview{}, err
	}
	payload, err := r.open(ctx, key)
	if err != nil {
		return Preview{}, err
	}
	defer payload.Close()
	body, err := io.ReadAll(io.LimitReader(payload, MaxPreview))
	if err == nil {
		err = r.Store.AuditAppend(ctx, audit.Entry{Actor: r.principal.Subject, Action: audit.MessageReadBody, Subject: string(key.ID), Detail: string(key.Direction)})
	}
	if err != nil {
		return Preview{}, err
	}
	return Preview{ContentOf(body), payload.Size, payload.Size > MaxPreview}, nil
}

func (r *Reader) open(ctx context.Context, key exchange.Key) (*exchange.Payload, error) {
	if key.Direction == exchange.Inbound {
		return r.Exchange.OpenInbound(ctx, key.ID, nil)
	}
	record, err := r.Store.MessageGet(ctx, key)
	if err != nil || record.Message == nil {
		return nil, cmp.Or(err, exchange.ErrNotFound)
	}
	return r.Exchange.OpenOutbound(ctx, record.Message.Partner, key.ID, nil)
}
