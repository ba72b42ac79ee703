package kafka

import (
	"bytes"
	_ "embed" // for the schemas
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/avro"

	"github.com/waybill/waybill/client/wire"
)

// The schemas say avro.java.string as Java's do. It changes no byte of a record,
// but a registry takes a schema without it for another one.
var (
	//go:embed received.avsc
	receivedSchema []byte
	//go:embed sent.avsc
	sentSchema []byte

	receivedFormat = newFormat("received", "B2BMessageReceivedEvent", "1.3.0", receivedSchema)
	sentFormat     = newFormat("sent", "B2BMessageSentEvent", "1.1.0", sentSchema)
)

const (
	namespace          = "ch.admin.bit.jeap.messageexchange.event.message."
	domainEventVersion = "1.3.0"
)

// format is one Avro event.
type format struct {
	fullName, name, version string
	// schema was parsed from text without spaces, as Java writes it, and prints as that.
	schema *avro.Schema
}

func newFormat(group, name, version string, schema []byte) format {
	var text bytes.Buffer
	if err := json.Compact(&text, schema); err != nil {
		panic(err)
	}
	return format{fullName: namespace + group + "." + name, name: name, version: version, schema: avro.MustParse(text.String())}
}

// encode returns a record's value: a zero, the schema's id and the Avro binary.
func (f format) encode(schemaID int, from publisher, e wire.Event) ([]byte, error) {
	frame := binary.BigEndian.AppendUint32(make([]byte, 1, 512), uint32(schemaID))
	return f.schema.AppendEncode(frame, &envelope{
		Identity:  identity{EventID: uuid.NewString(), IdempotenceID: e.IdempotenceID, Created: e.Time},
		Type:      kind{Name: f.name, Version: f.version, Variant: e.MessageType},
		Publisher: from,
		References: references{Message: reference{
			MessageID: string(e.MessageID), BpID: e.Partner, Type: e.MessageType, ContentType: e.ContentType,
			PartnerExternalReference: e.Reference, PartnerTopic: e.PartnerTopic,
		}},
		Payload:            payload{ScanStatus: string(e.ScanStatus), TopicName: e.Topic, PartnerTopic: e.PartnerTopic, GroupID: e.Group},
		DomainEventVersion: domainEventVersion,
	})
}

// envelope serves both events: each schema takes the fields that it names. An empty
// text in a field marked omitzero is written as null.
type envelope struct {
	Identity           identity   `avro:"identity"`
	Type               kind       `avro:"type"`
	Publisher          publisher  `avro:"publisher"`
	References         references `avro:"references"`
	Payload            payload    `avro:"payload"`
	DomainEventVersion string     `avro:"domainEventVersion"`
}

type identity struct {
	EventID       string    `avro:"eventId"`
	IdempotenceID string    `avro:"idempotenceId"`
	Created       time.Time `avro:"created"`
}

type kind struct {
	Name    string `avro:"name"`
	Version string `avro:"version"`
	Variant string `avro:"variant,omitzero"`
}

type publisher struct {
	System  string `avro:"system"`
	Service string `avro:"service"`
}

type references struct {
	Message reference `avro:"messageReference"`
}

type reference struct {
	MessageID                string `avro:"messageId"`
	BpID                     string `avro:"bpId"`
	Type                     string `avro:"type"`
	ContentType              string `avro:"contentType"`
	PartnerExternalReference string `avro:"partnerExternalReference,omitzero"`
	PartnerTopic             string `avro:"partnerTopic,omitzero"`
}

type payload struct {
	ScanStatus   string `avro:"scanStatus"`
	TopicName    string `avro:"topicName"`
	PartnerTopic string `avro:"partnerTopic,omitzero"`
	GroupID      string `avro:"groupId,omitzero"`
}
