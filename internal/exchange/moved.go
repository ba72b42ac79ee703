package exchange

import (
	"strconv"

	"github.com/waybill/waybill/internal/exchange/blob"
)

// StoredAttributes returns what a stored message's object carries, for a copy
// of it in another store: what its upload wrote, with its present status.
func (x *Exchange) StoredAttributes(m *Message) blob.Attributes {
	attributes := x.attributes(m)
	if _, tagged := attributes.Tags[tagSaved]; tagged {
		attributes.Tags[tagSaved] = strconv.FormatInt(m.StoredAt.UnixMilli(), 10)
	}
	return attributes
}

// Expired reports whether a record's message is past its retention, so that its
// object may be gone although its row is still there.
func (x *Exchange) Expired(record Record) bool {
	return record.Now.Sub(record.Message.StoredAt) > x.Retention
}
