package kafka

import (
	"bytes"
	_ "embed" // for the schemas
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/avro"

	"github.com/waybill/waybill/internal/outbox/event"
)

// The schemas say avro.java.string as Java's do. It changes no byte of a record,
// but a registry takes a schema without it for another one.
var (
	//go:embed received.avsc
	receivedSchema []byte
	//go:embed sent.avsc
	sentSchema []byte

	receivedFormat = newFormat(namespace+"received."+receivedName, receivedSchema, newReceived)
	sentFormat     = newFormat(namespace+"sent."+sentName, sentSchema, newSent)
)

const (
	namespace          = "ch.admin.bit.jeap.messageexchange.event.message."
	receivedName       = "B2BMessageReceivedEvent"
	receivedVersion    = "1.3.0"
	sentName           = "B2BMessageSentEvent"
	sentVersion        = "1.1.0"
	domainEventVersion = "1.3.0"
)

// format is one Avro event.
type format struct {
	fullName string
	// text is the schema without spaces, as Java writes it.
	text string
	// encode returns a record's value: a zero, the schema's id and the Avro binary.
	encode func(schemaID int, from publisher, e event.Event) ([]byte, error)
}

func newFormat[T any](fullName string, schema []byte, build func(publisher, event.Event) *T) format {
	var text bytes.Buffer
	if err := json.Compact(&text, schema); err != nil {
		panic(err)
	}
	codec := avro.MustParse(text.String())
	return format{
		fullName: fullName,
		text:     text.String(),
		encode: func(schemaID int, from publisher, e event.Event) ([]byte, error) {
			frame := binary.BigEndian.AppendUint32(make([]byte, 1, 512), uint32(schemaID))
			return codec.AppendEncode(frame, build(from, e))
		},
	}
}

type envelope[Payload any] struct {
	Identity           identity   `avro:"identity"`
	Type               kind       `avro:"type"`
	Publisher          publisher  `avro:"publisher"`
	References         references `avro:"references"`
	Payload            Payload    `avro:"payload"`
	DomainEventVersion string     `avro:"domainEventVersion"`
}

type identity struct {
	EventID       string    `avro:"eventId"`
	IdempotenceID string    `avro:"idempotenceId"`
	Created       time.Time `avro:"created"`
}

type kind struct {
	Name    string  `avro:"name"`
	Version string  `avro:"version"`
	Variant *string `avro:"variant"`
}

type publisher struct {
	System  string `avro:"system"`
	Service string `avro:"service"`
}

type references struct {
	Message reference `avro:"messageReference"`
}

// reference serves both events. The sent event's schema leaves out the last two fields.
type reference struct {
	MessageID                string  `avro:"messageId"`
	BpID                     string  `avro:"bpId"`
	Type                     string  `avro:"type"`
	ContentType              string  `avro:"contentType"`
	PartnerExternalReference *string `avro:"partnerExternalReference"`
	PartnerTopic             *string `avro:"partnerTopic"`
}

type receivedPayload struct {
	ScanStatus string `avro:"scanStatus"`
}

type sentPayload struct {
	TopicName    string  `avro:"topicName"`
	PartnerTopic *string `avro:"partnerTopic"`
	GroupID      *string `avro:"groupId"`
}

func newReceived(from publisher, e event.Event) *envelope[*receivedPayload] {
	return newEnvelope(receivedName, receivedVersion, from, e, &receivedPayload{ScanStatus: e.ScanStatus})
}

func newSent(from publisher, e event.Event) *envelope[sentPayload] {
	payload := sentPayload{TopicName: e.TopicName, PartnerTopic: optional(e.PartnerTopic), GroupID: optional(e.GroupID)}
	return newEnvelope(sentName, sentVersion, from, e, payload)
}

func newEnvelope[Payload any](name, version string, from publisher, e event.Event, payload Payload) *envelope[Payload] {
	return &envelope[Payload]{
		Identity:  identity{EventID: uuid.NewString(), IdempotenceID: e.IdempotenceID, Created: e.Time},
		Type:      kind{Name: name, Version: version, Variant: optional(e.MessageType)},
		Publisher: from,
		References: references{Message: reference{
			MessageID: e.MessageID, BpID: e.BpID, Type: e.MessageType, ContentType: e.ContentType,
			PartnerExternalReference: optional(e.PartnerExternalReference), PartnerTopic: optional(e.PartnerTopic),
		}},
		Payload:            payload,
		DomainEventVersion: domainEventVersion,
	}
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
