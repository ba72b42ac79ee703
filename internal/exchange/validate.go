package exchange

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/waybill/waybill/client/wire"
)

// The longest texts, in bytes. MaxPartnerID fits between the slashes of a key in
// MinIO, and MaxText into an index entry of PostgreSQL.
const (
	MaxPartnerID = 255
	MaxText      = 2000
)

// InvalidError reports a request that can never succeed as it is. Nothing was written.
type InvalidError struct{ Cause string }

func (e *InvalidError) Error() string { return e.Cause }

// text is one value of a request, under the name that its sender knows.
type text struct {
	name, value string
	limit       int
	required    bool
}

func checkTexts(texts ...text) error {
	for _, t := range texts {
		var fault string
		switch {
		case t.required && strings.TrimSpace(t.value) == "":
			fault = "is missing or blank"
		case len(t.value) > t.limit:
			fault = fmt.Sprintf("is longer than %d bytes", t.limit)
		case !utf8.ValidString(t.value):
			fault = "is not UTF-8"
		case strings.ContainsFunc(t.value, func(r rune) bool { return unicode.IsControl(r) && (r != '\t' || t.limit == MaxPartnerID) }):
			fault = "holds a control character"
		default:
			continue
		}
		return &InvalidError{t.name + " " + fault}
	}
	return nil
}

// Check refuses a partner id that no message can have.
func (p PartnerID) Check() error { return checkTexts(text{"bp-id", string(p), MaxPartnerID, true}) }

// checkID refuses an id that no door has parsed, since it is about to name an object.
func checkID(id MessageID) error {
	if parsed, _ := wire.ParseMessageID(string(id)); parsed != id || id == "" {
		return &InvalidError{"the message id is not a UUID in lower case"}
	}
	return nil
}

// Check refuses a message that could not be stored or announced. Put calls it
// too; calling it first spares reading the body.
func (x *Exchange) Check(m *Message) error {
	if err := cmp.Or(checkID(m.ID), m.Partner.Check()); err != nil {
		return err
	}
	if err := checkTexts(
		text{"message-type", m.Type, MaxText, true},
		text{"Content-Type", m.FullType(), MaxText, true},
		text{"partner-topic", m.PartnerTopic, MaxText, false},
		text{"partner-external-reference", m.PartnerReference, MaxText, false},
		text{"topicName", m.Topic, MaxText, m.Direction == Outbound},
		text{"groupId", m.Group, MaxText, false},
	); err != nil {
		return err
	}
	for name, value := range m.Metadata {
		if strings.ContainsRune(name+value, 0) {
			return &InvalidError{`mes-metadata holds the character \u0000`}
		}
	}
	if x.CheckObject != nil {
		if err := x.CheckObject(m.Object(), x.Legacy.Tags(m, time.Now())); err != nil {
			return &InvalidError{err.Error()}
		}
	}
	return nil
}

func (p *Poll) check() error {
	if err := p.Partner.Check(); err != nil {
		return err
	}
	return checkTexts(
		text{"topicName", p.Topic, MaxText, false},
		text{"groupId", p.Group, MaxText, false},
		text{"partnerTopic", p.PartnerTopic, MaxText, false},
		text{"partnerExternalReference", p.PartnerReference, MaxText, false},
	)
}
