package schema

import (
	"github.com/waybill/waybill/internal/encryption"
	"github.com/waybill/waybill/internal/store/column"
)

// SealedText begins a reason or a detail that is encrypted. One in clear begins
// with the hub's own words, and never with these.
const SealedText = "encrypted:"

// EntrySealing is what a rotation rewrites in the row of [Entry].
var EntrySealing = Entry.Pick("fingerprint", "path", "reason", "sealed_head", "request_sealed", "answer_sealed",
	"fields", "sealed_fields", "field_keys")

// EntryVersion are the columns of which every write to an entry changes at least one.
var EntryVersion = Entry.Pick("seq", "guid", "state", "attempts", "updated_at", "postponed", "reply")

// DataKey is a data key, wrapped by one of the operator's keys.
var DataKey = column.List[encryption.DataKey]{
	column.Int("number", func(k *encryption.DataKey) *int { return &k.Number }),
	column.Int("id", func(k *encryption.DataKey) *encryption.DataKeyID { return &k.ID }),
	column.Name("made_for", func(k *encryption.DataKey) *encryption.KeyID { return &k.MadeFor }),
	column.Name("wrapped_by", func(k *encryption.DataKey) *encryption.KeyID { return &k.WrappedBy }),
	column.Bytes("wrapped", func(k *encryption.DataKey) *[]byte { return &k.Wrapped }),
	column.Bool("all_sealed", func(k *encryption.DataKey) *bool { return &k.AllSealed }),
}
